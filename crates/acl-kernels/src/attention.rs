//! The two products of attention for a few queries, straight from a cache of `f32`, f16 or bf16.
//!
//! Each key and each value is read once, so packing them for a GEMM would cost more than the
//! products do. Elements of 16 bits are widened in registers.

use std::ops::Range;

use acl_core::DataType;

use crate::block::{Block, BlockMut, RowStarts};
use crate::chunks::chunks;
use crate::prefetch::prefetch;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{MAX_LANES, Span, Vector, for_each_group, for_each_span};

/// How many rows of the cache ahead are prefetched. Those of one head lie apart, in pieces too
/// short for the hardware to follow.
const AHEAD: usize = 48;
const LINE_BYTES: usize = 64;

/// The queries whose sums stay in registers together.
const MAX_ROWS: usize = 3;

#[derive(Clone, Copy)]
enum Product {
    Scores,
    Sums,
}

/// `dst = lhs * cacheᵀ`, or `dst = lhs * cache`.
#[derive(Clone, Copy)]
pub struct CacheJob {
    product: Product,
    element: DataType,
    queries: usize,
    /// The rows and the columns of the cache.
    keys: usize,
    size: usize,
    /// Those rows and the ones after them, which are worth prefetching.
    reach: usize,
    lhs: RowStarts,
    cache: RowStarts<u8>,
    dst: RowStarts,
}

/// A variant of [`CACHE_PRODUCTS`].
pub type CacheKernel = Kernel<unsafe fn(CacheJob)>;

/// Products of a few rows with a block of a KV cache.
pub static CACHE_PRODUCTS: Family<unsafe fn(CacheJob)> =
    portable_family!("attention_cache", multiply(job: CacheJob));

impl CacheKernel {
    /// Asks for the first of some `rows` of a cache, which a product cannot ask for in time.
    pub fn prefetch_start(cache: Block<'_>, rows: Range<usize>) {
        rows.take(AHEAD).for_each(|row| prefetch(cache.row_bytes(row)));
    }

    /// Writes the dot product of each query with some `rows` of the keys. All rows are dense.
    pub fn scores(
        self,
        queries: Block<'_>,
        keys: Block<'_>,
        rows: Range<usize>,
        dst: &mut BlockMut<'_>,
    ) {
        self.run(Product::Scores, queries, keys, rows, dst);
    }

    /// Writes the sum of some `rows` of the values times each row of weights. All rows are dense.
    pub fn sums(
        self,
        weights: Block<'_>,
        values: Block<'_>,
        rows: Range<usize>,
        dst: &mut BlockMut<'_>,
    ) {
        self.run(Product::Sums, weights, values, rows, dst);
    }

    fn run(
        self,
        product: Product,
        lhs: Block<'_>,
        cache: Block<'_>,
        rows: Range<usize>,
        dst: &mut BlockMut<'_>,
    ) {
        let (element, [all, size], keys) = (cache.data_type(), cache.shape(), rows.len());
        let ([queries, written], dst) = dst.f32_rows();
        let [depth, width] =
            if let Product::Scores = product { [size, keys] } else { [keys, size] };
        assert!(matches!(element, DataType::F32 | DataType::F16 | DataType::Bf16));
        assert!(cache.has_dense_rows() && rows.start + keys <= all && written == width);
        let stride = cache.strides()[0] * element.size() as isize;
        let (cache, reach) =
            (RowStarts::new(cache.row_address(rows.start), stride), all - rows.start);
        let lhs = lhs.f32_rows([queries, depth], false);
        let job = CacheJob { product, element, queries, keys, size, reach, lhs, cache, dst };
        // SAFETY: a `Kernel` has its features, and the job is of blocks that are borrowed.
        unsafe { self.function()(job) }
    }
}

/// A type of element of a cache.
trait Cached {
    const BYTES: usize;

    /// # Safety
    /// The span's elements of `row` must be readable.
    unsafe fn load<V: Vector>(v: V, span: Span<V>, row: *const u8) -> V::F32;
}

struct F32;
struct F16;
struct Bf16;

impl Cached for F32 {
    const BYTES: usize = 4;

    #[inline(always)]
    unsafe fn load<V: Vector>(v: V, span: Span<V>, row: *const u8) -> V::F32 {
        // SAFETY: the caller's contract.
        unsafe { v.load_up_to(row.cast::<f32>().add(span.start()), span.len()) }
    }
}

impl Cached for F16 {
    const BYTES: usize = 2;

    #[inline(always)]
    unsafe fn load<V: Vector>(v: V, span: Span<V>, row: *const u8) -> V::F32 {
        // SAFETY: the caller's contract, and `load_with` gives a whole vector.
        unsafe {
            span.load_with(
                row.cast(),
                #[inline(always)]
                |from| v.load_f16(from),
            )
        }
    }
}

impl Cached for Bf16 {
    const BYTES: usize = 2;

    #[inline(always)]
    unsafe fn load<V: Vector>(v: V, span: Span<V>, row: *const u8) -> V::F32 {
        // SAFETY: the caller's contract, and `load_with` gives a whole vector.
        let halves = unsafe {
            span.load_with(
                row.cast(),
                #[inline(always)]
                |from| v.load_u16(from),
            )
        };
        v.as_float(v.shl(halves, 16))
    }
}

/// # Safety
/// The job's elements are valid, here and below.
#[inline(always)]
unsafe fn multiply<V: Vector>(v: V, job: CacheJob) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match job.element {
            DataType::F16 => multiply_of::<V, F16>(v, job),
            DataType::Bf16 => multiply_of::<V, Bf16>(v, job),
            _ => multiply_of::<V, F32>(v, job),
        }
    }
}

#[inline(always)]
unsafe fn multiply_of<V: Vector, T: Cached>(v: V, job: CacheJob) {
    if let Product::Scores = job.product {
        // SAFETY: the caller's promise is passed on.
        return unsafe { scores::<V, T>(v, job) };
    }
    for rows in chunks(0..job.queries, MAX_ROWS) {
        let job = CacheJob { lhs: job.lhs.skip(rows.start), dst: job.dst.skip(rows.start), ..job };
        // SAFETY: the caller's promise holds for these rows.
        unsafe {
            match rows.len() {
                1 => sums::<V, T, 1>(v, job),
                2 => sums::<V, T, 2>(v, job),
                _ => sums::<V, T, MAX_ROWS>(v, job),
            }
        }
    }
}

/// A vector of keys at a time. One transposition adds up the lanes of all their products.
#[inline(always)]
unsafe fn scores<V: Vector, T: Cached>(v: V, job: CacheJob) {
    for keys in chunks(0..job.keys, V::LANES) {
        // A short last group repeats its last key.
        let rows = each!(key in ..MAX_LANES => job.cache.at((keys.start + key).min(keys.end - 1)));
        let share = keys.len().div_ceil(job.queries.max(1));
        for query in 0..job.queries {
            // Each query asks for its share of the rows ahead, so that memory is never idle.
            for key in keys.clone().skip(query * share).take(share) {
                for byte in (0..job.size * T::BYTES).step_by(LINE_BYTES) {
                    prefetch_ahead(v, job, key, byte);
                }
            }
            let mut products = [v.zero(); MAX_LANES];
            for_each_span(
                v,
                job.size,
                #[inline(always)]
                |span| {
                    // SAFETY: the span is within the query and within each key.
                    let factor = unsafe { F32::load(v, span, job.lhs.at(query).cast()) };
                    unrolled!(key in ..MAX_LANES => if key < V::LANES {
                        // SAFETY: as above.
                        let elements = unsafe { T::load(v, span, rows[key]) };
                        products[key] = v.mul_add(factor, elements, products[key]);
                    });
                },
            );
            v.transpose(&mut products);
            let mut totals = products[0];
            unrolled!(lane in ..MAX_LANES => if (1..V::LANES).contains(&lane) {
                totals = v.add(totals, products[lane]);
            });
            // SAFETY: the query has a score for each of these keys.
            unsafe { v.store_up_to(job.dst.at(query).add(keys.start), keys.len(), totals) };
        }
    }
}

/// The sums of the first `ROWS` queries, a few vectors of columns at a time.
#[inline(always)]
unsafe fn sums<V: Vector, T: Cached, const ROWS: usize>(v: V, job: CacheJob) {
    // SAFETY: the spans are within the values and the sums, and each key has its weights.
    for_each_group!(v: V, job.size, |spans| unsafe {
        let mut totals = [each!(_i in spans => v.zero()); ROWS];
        for key in 0..job.keys {
            let values = each!(i in spans => {
                if (i * V::LANES * T::BYTES).is_multiple_of(LINE_BYTES) {
                    prefetch_ahead(v, job, key, spans[i].start() * T::BYTES);
                }
                T::load(v, spans[i], job.cache.at(key))
            });
            unrolled!(row in ..ROWS => {
                let weight = v.splat(*job.lhs.at(row).add(key));
                totals[row] = each!(i in spans => v.mul_add(weight, values[i], totals[row][i]));
            });
        }
        unrolled!(row in ..ROWS => {
            each!(i in spans => {
                v.store_up_to(job.dst.at(row).add(spans[i].start()), spans[i].len(), totals[row][i])
            })
        });
    });
}

#[inline(always)]
fn prefetch_ahead<V: Vector>(v: V, job: CacheJob, key: usize, byte: usize) {
    v.prefetch_l2(job.cache.at((key + AHEAD).min(job.reach - 1)).wrapping_add(byte).cast());
}
