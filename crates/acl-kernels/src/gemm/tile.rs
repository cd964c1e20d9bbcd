//! The portable microkernel: some rows times one panel, a register tile at a time.

use std::ops::Range;

use super::microkernel::{GemmJob, Word};
use crate::block::RowStarts;
use crate::lowp::Requantization;
use crate::vector::{Vector, opaque};

/// What a [`Word`] of each operand holds, and how a lane sums their products.
///
/// The tile only loads, broadcasts and stores its registers, whatever their lanes mean.
pub(super) trait Arithmetic<V: Vector> {
    /// Whether a job may have a start, a clamp or a partial vector, as only those of `f32` do.
    const HAS_EPILOGUE: bool = false;

    /// Whether a job may have a plain requantisation, as only those of integers do.
    const REQUANTIZES: bool = false;

    /// Steps along the depth in one trip of the inner loop. Fewer make far less code, and are as
    /// fast where a step leaves the front end idle.
    const UNROLL: usize = UNROLL;

    /// The height of the tallest tile. Narrow ones need it only to hide a long latency.
    const MAX_ROWS: usize = MAX_ROWS;

    /// Adds the dot product of two words to each lane of `sum`.
    ///
    /// # Safety
    /// The CPU has the instruction.
    unsafe fn multiply_add(v: V, a: V::F32, b: V::F32, sum: V::F32) -> V::F32;

    /// Adds sums, which unless this is replaced are integers.
    #[inline(always)]
    fn add(v: V, a: V::F32, b: V::F32) -> V::F32 {
        v.as_float(v.add_int(v.as_int(a), v.as_int(b)))
    }
}

pub(super) struct FmaF32;

impl<V: Vector> Arithmetic<V> for FmaF32 {
    const HAS_EPILOGUE: bool = true;

    inlined! {
        unsafe fn multiply_add(v: V, a: V::F32, b: V::F32, sum: V::F32) -> V::F32 {
            v.mul_add(a, b, sum)
        }

        fn add(v: V, a: V::F32, b: V::F32) -> V::F32 {
            v.add(a, b)
        }
    }
}

/// A table row for this tile: `tiled!("name", Level + "extension", Arithmetic of Element, ..)`.
/// Its cost is the inverse of its rate.
macro_rules! tiled {
    (
        $name:literal, $isa:ident $(+ $extension:literal)?, $arithmetic:ident of $element:ident,
        mr: $mr:literal, nr: $vectors:literal x $lanes:literal, rate: $rate:literal
    ) => {{
        use $crate::gemm::microkernel::{GemmJob, Microkernel, Tile};
        $crate::registry::Variant {
            name: $name,
            requires: $crate::Isa::$isa.required()$(.with($crate::Feature::named($extension)))?,
            function: Microkernel {
                run: $crate::registry::entry_point!(
                    $isa $(+ $extension)?,
                    super::tile::panel::<_, $arithmetic, $vectors, { $mr * $vectors }>(job: &GemmJob)
                ),
                element: acl_core::DataType::$element,
                tile: || Tile { mr: $mr, lanes: $lanes, vectors: $vectors },
                kr: 4 / acl_core::DataType::$element.size(),
                pack_rhs: None,
                pack_lhs: None,
                excess: |_| 0,
                requantizes: |stage| {
                    acl_core::DataType::$element.is_integer() && $lanes > 1 && stage.is_plain()
                },
                rate: |_| $rate,
            },
            cost: |_| 1.0 / $rate,
        }
    }};
}

pub(super) use tiled;

/// More rows would run out of general registers for their pointers.
const MAX_ROWS: usize = 8;

/// So many rows of three vectors hide every latency. Taller tiles would only be more code.
const MAX_WIDE_ROWS: usize = 6;

/// Taller scalar tiles would only serve the last columns, and every program would carry their code.
const MAX_SCALAR_ROWS: usize = 3;

/// The words in a cache line.
pub(super) const LINE: usize = 16;

/// The usual [`Arithmetic::UNROLL`].
pub(super) const UNROLL: usize = 4;

/// The steps between a row of `b` and the one that is prefetched. A panel streams from L2, faster
/// than some cores' own prefetchers follow.
const AHEAD: isize = 4;

/// Runs `job` on tiles of at most `VECTORS` vectors' width and `SUMS` accumulators.
///
/// # Safety
/// The job's pointers cover what its documentation says.
#[inline(always)]
pub(super) unsafe fn panel<V: Vector, A: Arithmetic<V>, const VECTORS: usize, const SUMS: usize>(
    v: V,
    job: &GemmJob,
) {
    // SAFETY: the caller's promise is passed on, with the width that `cols` needs.
    unsafe {
        match job.cols.div_ceil(V::LANES) {
            1 => tiles::<V, A, 1, SUMS>(v, job),
            2 if VECTORS > 2 => tiles::<V, A, 2, SUMS>(v, job),
            3 if VECTORS > 3 => tiles::<V, A, 3, SUMS>(v, job),
            _ => tiles::<V, A, VECTORS, SUMS>(v, job),
        }
    }
}

/// Cuts the rows into tiles of nearly equal height, so that none is left with too few
/// accumulators to hide the latency of a multiply-add.
#[inline(always)]
unsafe fn tiles<V: Vector, A: Arithmetic<V>, const VECTORS: usize, const SUMS: usize>(
    v: V,
    job: &GemmJob,
) {
    let tallest = const {
        let most = if V::LANES == 1 { MAX_SCALAR_ROWS } else { A::MAX_ROWS };
        let most = if VECTORS > 2 && most > MAX_WIDE_ROWS { MAX_WIDE_ROWS } else { most };
        if SUMS / VECTORS < most { SUMS / VECTORS } else { most }
    };
    let count = job.rows.div_ceil(tallest);
    let (height, taller) =
        if count == 1 { (job.rows, 0) } else { (job.rows / count, job.rows % count) };
    let each_trip = prefetching_steps(job.rows, VECTORS * V::LANES).min(A::UNROLL);
    let prefetches = count * job.segments * (job.depth / A::UNROLL) * each_trip;
    // Left to itself, the compiler may move the division into the inner loop.
    let step = match job.upcoming_len {
        0 => 0,
        len => opaque(len.div_ceil(prefetches.max(1)).min(LINE) as isize) as usize,
    };
    let mut ahead = Prefetcher { next: job.upcoming.cast(), step };
    let mut row = 0;
    for index in 0..count {
        let height = height + usize::from(index < taller);
        // SAFETY: the heights add up to the job's rows.
        unsafe {
            prefetch_results::<V, A, VECTORS>(v, job, row..row + height);
            match height {
                1 => tile::<V, A, 1, VECTORS>(v, job, row, &mut ahead),
                2 if tallest >= 2 => tile::<V, A, 2, VECTORS>(v, job, row, &mut ahead),
                3 if tallest >= 3 => tile::<V, A, 3, VECTORS>(v, job, row, &mut ahead),
                4 if tallest >= 4 => tile::<V, A, 4, VECTORS>(v, job, row, &mut ahead),
                5 if tallest >= 5 => tile::<V, A, 5, VECTORS>(v, job, row, &mut ahead),
                6 if tallest >= 6 => tile::<V, A, 6, VECTORS>(v, job, row, &mut ahead),
                7 if tallest >= 7 => tile::<V, A, 7, VECTORS>(v, job, row, &mut ahead),
                8 if tallest >= 8 => tile::<V, A, 8, VECTORS>(v, job, row, &mut ahead),
                _ => unreachable!(),
            }
        }
        row += height;
    }
}

/// With a short depth, the wait for the lines that a tile ends with would be much of its time.
///
/// # Safety
/// The job's requantisation is null or valid.
#[inline(always)]
unsafe fn prefetch_results<V: Vector, A: Arithmetic<V>, const VECTORS: usize>(
    v: V,
    job: &GemmJob,
    rows: Range<usize>,
) {
    // SAFETY: the caller's contract.
    let requantization = unsafe { job.requantization.as_ref() }.filter(|_| A::REQUANTIZES);
    for row in rows {
        if let Some(Requantization { dst, .. }) = requantization {
            v.prefetch_l1(dst.at(row).cast());
            continue;
        }
        for col in (0..VECTORS * V::LANES).step_by(LINE) {
            v.prefetch_l1(job.c.at(row).wrapping_add(col).cast());
            if !job.addend.first.is_null() {
                v.prefetch_l2(job.addend.at(row).wrapping_add(col).cast());
            }
        }
    }
}

/// The steps of a trip that prefetch a line of the upcoming memory. Several rows take long enough
/// for one in each line of a panel's width, but a single row is as quick as memory.
#[inline(always)]
fn prefetching_steps(rows: usize, width: usize) -> usize {
    if rows == 1 { UNROLL } else { width.div_ceil(LINE) }
}

/// Walks the upcoming memory at a pace that reaches its end when the job does.
struct Prefetcher {
    next: *const f32,
    step: usize,
}

type Sums<V, const ROWS: usize, const VECTORS: usize> =
    [[<V as crate::vector::Lanewise>::F32; VECTORS]; ROWS];

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the tile in registers")]
unsafe fn tile<V: Vector, A: Arithmetic<V>, const ROWS: usize, const VECTORS: usize>(
    v: V,
    job: &GemmJob,
    row: usize,
    ahead: &mut Prefetcher,
) {
    let last = if A::HAS_EPILOGUE { job.cols - (VECTORS - 1) * V::LANES } else { V::LANES };
    let at = |matrix: RowStarts<Word>, i: usize, j: usize| {
        matrix.skip(row).at(i).wrapping_add(j * V::LANES).cast::<f32>()
    };
    let mut sums: Sums<V, ROWS, VECTORS> = [[v.zero(); VECTORS]; ROWS];
    // SAFETY: every access is to rows `row..row + ROWS` and to columns below `cols`, except in
    // `b`, whose rows are whole vectors.
    unsafe {
        if A::HAS_EPILOGUE && !job.start.first.is_null() {
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    let lanes = if j + 1 < VECTORS { V::LANES } else { last };
                    sums[i][j] = v.load_up_to(at(job.start, i, j), lanes);
                }
            }
        }

        let requantization = job.requantization.as_ref().filter(|_| A::REQUANTIZES);
        if let Some(stage) = requantization {
            sums = [each!(j in ..VECTORS => stage.offsets(v, j)); ROWS];
        }

        let mut b = job.b.first.cast_const().cast::<f32>();
        for segment in 0..job.segments {
            let a = job.a.add(segment * job.rows + row).cast::<[*const f32; ROWS]>().read();
            let mut k = 0;
            // A scalar tile gains too little from unrolling to be worth five times the code.
            while V::LANES > 1 && k + A::UNROLL <= job.depth {
                for step in 0..A::UNROLL {
                    if step < prefetching_steps(ROWS, VECTORS * V::LANES) {
                        v.prefetch_l2(ahead.next);
                        ahead.next = ahead.next.wrapping_add(ahead.step);
                    }
                    // A small tile has no load slots to spare.
                    for line in
                        0..if ROWS * VECTORS > MAX_ROWS { VECTORS * V::LANES / LINE } else { 0 }
                    {
                        v.prefetch_l1(
                            b.wrapping_offset(AHEAD * job.b.stride).wrapping_add(line * LINE),
                        );
                    }
                    outer_product::<V, A, ROWS, VECTORS>(v, &mut sums, &a, k + step, b);
                    b = b.wrapping_offset(job.b.stride);
                }
                k += A::UNROLL;
            }
            for k in (k..job.depth).filter(|_| A::UNROLL > 1) {
                outer_product::<V, A, ROWS, VECTORS>(v, &mut sums, &a, k, b);
                b = b.wrapping_offset(job.b.stride);
            }
        }

        if !job.addend.first.is_null() {
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    let lanes = if j + 1 < VECTORS { V::LANES } else { last };
                    let addend = v.load_up_to(at(job.addend, i, j), lanes);
                    sums[i][j] = A::add(v, sums[i][j], addend);
                }
            }
        }
        if let Some(stage) = requantization {
            return stage.store_tile(v, row, sums);
        }
        if A::HAS_EPILOGUE && job.low != f32::NEG_INFINITY {
            let low = v.splat(job.low);
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    sums[i][j] = v.at_least(sums[i][j], low);
                }
            }
        }
        if A::HAS_EPILOGUE && job.high != f32::INFINITY {
            let high = v.splat(job.high);
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    sums[i][j] = v.at_most(sums[i][j], high);
                }
            }
        }
        let c = job.c;
        for i in 0..ROWS {
            for j in 0..VECTORS {
                let lanes = if j + 1 < VECTORS { V::LANES } else { last };
                v.store_up_to(at(c, i, j), lanes, sums[i][j]);
            }
        }
    }
}

/// One step along the depth: the outer product of column `k` of `a` and the row at `b`.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the tile in registers")]
unsafe fn outer_product<V: Vector, A: Arithmetic<V>, const ROWS: usize, const VECTORS: usize>(
    v: V,
    sums: &mut Sums<V, ROWS, VECTORS>,
    a: &[*const f32; ROWS],
    k: usize,
    b: *const f32,
) {
    let mut weights = [v.zero(); VECTORS];
    for j in 0..VECTORS {
        // SAFETY: a row of `b` has `VECTORS` whole vectors.
        weights[j] = unsafe { v.load(b.add(j * V::LANES)) };
    }
    for i in 0..ROWS {
        // SAFETY: `k` is below the depth that each pointer covers.
        let factor = v.splat(unsafe { a[i].add(k).read_unaligned() });
        for j in 0..VECTORS {
            // SAFETY: the entry point that names this arithmetic has its features.
            sums[i][j] = unsafe { A::multiply_add(v, factor, weights[j], sums[i][j]) };
        }
    }
}
