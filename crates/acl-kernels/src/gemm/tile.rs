//! The innermost loops of every product: some rows times one panel, a register tile at a time.

use std::ops::Range;

use crate::encoding::Requantization;
use crate::vector::{Span, Vector};

/// What a 32-bit word of each operand holds, and how a lane sums their products.
///
/// The tile is written for `f32`, and narrower elements pass through it as the bits of one.
pub(super) trait Arithmetic<V: Vector> {
    /// Whether a job may have a start, a clamp or a partial vector, as only those of `f32` do.
    const HAS_EPILOGUE: bool = false;

    /// Whether a job may have a requantisation, as only those of integers do.
    const REQUANTIZES: bool = false;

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

pub(super) struct Floats;

impl<V: Vector> Arithmetic<V> for Floats {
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

/// `c = clamp(start + a * b + addend)` for any number of rows and one panel of columns.
///
/// A row of `a` is `segments` runs of `depth` adjacent elements, found through pointers. That
/// is how one kernel reads matrices, and the windows of a convolution, in place. Each element of
/// `c` is one chain of multiply-adds in the order of `b`'s rows, however the rows are tiled.
///
/// Strides are in elements.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PanelJob {
    /// At least one.
    pub(crate) rows: usize,
    /// From one to the kernel's width.
    pub(crate) cols: usize,
    /// `a[segment * rows + row]` points to `depth` elements, which need not be aligned.
    pub(crate) a: *const *const f32,
    /// At least one.
    pub(crate) segments: usize,
    /// It may be zero.
    pub(crate) depth: usize,
    /// `segments * depth` rows, each readable up to `cols` rounded up to whole vectors.
    pub(crate) b: *const f32,
    pub(crate) b_stride: isize,
    pub(crate) c: *mut f32,
    pub(crate) c_stride: isize,
    /// Null for zeros. A bias has a stride of zero.
    pub(crate) start: *const f32,
    pub(crate) start_stride: isize,
    /// Null for none, or `c` itself to add to earlier sums.
    pub(crate) addend: *const f32,
    pub(crate) addend_stride: isize,
    /// Memory that the next job will want, to prefetch bit by bit. It need not be valid.
    pub(crate) upcoming: *const f32,
    pub(crate) upcoming_len: usize,
    pub(crate) low: f32,
    pub(crate) high: f32,
    /// Null, or what takes the sums instead of `c`, for a kernel whose row says that it can.
    pub(crate) requantization: *const Requantization<'static>,
}

impl PanelJob {
    /// `c = a * b` for a `[rows, depth, cols]` product with one segment and no epilogue.
    #[inline]
    pub(crate) fn plain(
        [rows, depth, cols]: [usize; 3],
        a: *const *const f32,
        (b, b_stride): (*const f32, isize),
        (c, c_stride): (*mut f32, isize),
    ) -> Self {
        let (start, addend) = (std::ptr::null(), std::ptr::null());
        Self {
            rows,
            cols,
            a,
            segments: 1,
            depth,
            b,
            b_stride,
            c,
            c_stride,
            start,
            start_stride: 0,
            addend,
            addend_stride: 0,
            upcoming: b,
            upcoming_len: 0,
            low: f32::NEG_INFINITY,
            high: f32::INFINITY,
            requantization: std::ptr::null(),
        }
    }
}

/// More rows would run out of general registers for their pointers.
const MAX_ROWS: usize = 8;

/// The elements in a cache line.
const LINE: usize = 16;

/// Steps along the depth in one trip of the inner loop.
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
    job: &PanelJob,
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
    job: &PanelJob,
) {
    let tallest = const { if SUMS / VECTORS < MAX_ROWS { SUMS / VECTORS } else { MAX_ROWS } };
    let count = job.rows.div_ceil(tallest);
    let (height, taller) = (job.rows / count, job.rows % count);
    let prefetches =
        count * job.segments * (job.depth / UNROLL) * (VECTORS * V::LANES).div_ceil(LINE);
    let step = job.upcoming_len.div_ceil(prefetches.max(1)).min(LINE);
    let mut ahead = Prefetcher { next: job.upcoming, step };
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
    job: &PanelJob,
    rows: Range<usize>,
) {
    // SAFETY: the caller's contract.
    let requantization = unsafe { job.requantization.as_ref() }.filter(|_| A::REQUANTIZES);
    for row in rows.map(|row| row as isize) {
        if let Some(&Requantization { first, stride, .. }) = requantization {
            v.prefetch_l1(first.wrapping_offset(row * stride).cast());
            continue;
        }
        for col in (0..VECTORS * V::LANES).step_by(LINE) {
            v.prefetch_l1(job.c.wrapping_offset(row * job.c_stride).wrapping_add(col));
            if !job.addend.is_null() {
                v.prefetch_l2(
                    job.addend.wrapping_offset(row * job.addend_stride).wrapping_add(col),
                );
            }
        }
    }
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
    job: &PanelJob,
    row: usize,
    ahead: &mut Prefetcher,
) {
    let last = if A::HAS_EPILOGUE { job.cols - (VECTORS - 1) * V::LANES } else { V::LANES };
    let at = |first: *const f32, stride: isize, i: usize, j: usize| {
        let corner = first.wrapping_offset(row as isize * stride);
        corner.wrapping_offset(i as isize * stride).wrapping_add(j * V::LANES)
    };
    let mut sums: Sums<V, ROWS, VECTORS> = [[v.zero(); VECTORS]; ROWS];
    // SAFETY: every access is to rows `row..row + ROWS` and to columns below `cols`, except in
    // `b`, whose rows are whole vectors.
    unsafe {
        if A::HAS_EPILOGUE && !job.start.is_null() {
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    let lanes = if j + 1 < VECTORS { V::LANES } else { last };
                    sums[i][j] = v.load_up_to(at(job.start, job.start_stride, i, j), lanes);
                }
            }
        }

        let mut b = job.b;
        for segment in 0..job.segments {
            let a = job.a.add(segment * job.rows + row).cast::<[*const f32; ROWS]>().read();
            let mut k = 0;
            // A scalar tile gains too little from unrolling to be worth five times the code.
            while V::LANES > 1 && k + UNROLL <= job.depth {
                for step in 0..UNROLL {
                    if step < (VECTORS * V::LANES).div_ceil(LINE) {
                        v.prefetch_l2(ahead.next);
                        ahead.next = ahead.next.wrapping_add(ahead.step);
                    }
                    // A small tile has no load slots to spare.
                    for line in
                        0..if ROWS * VECTORS > MAX_ROWS { VECTORS * V::LANES / LINE } else { 0 }
                    {
                        v.prefetch_l1(
                            b.wrapping_offset(AHEAD * job.b_stride).wrapping_add(line * LINE),
                        );
                    }
                    outer_product::<V, A, ROWS, VECTORS>(v, &mut sums, &a, k + step, b);
                    b = b.wrapping_offset(job.b_stride);
                }
                k += UNROLL;
            }
            for k in k..job.depth {
                outer_product::<V, A, ROWS, VECTORS>(v, &mut sums, &a, k, b);
                b = b.wrapping_offset(job.b_stride);
            }
        }

        if !job.addend.is_null() {
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    let lanes = if j + 1 < VECTORS { V::LANES } else { last };
                    let addend = v.load_up_to(at(job.addend, job.addend_stride, i, j), lanes);
                    sums[i][j] = A::add(v, sums[i][j], addend);
                }
            }
        }
        if let Some(&stage) = job.requantization.as_ref().filter(|_| A::REQUANTIZES) {
            let to = (stage.first.offset(row as isize * stage.stride), stage.stride);
            unrolled!(j in ..VECTORS => {
                let mut column = [v.splat_int(0); ROWS];
                for i in 0..ROWS {
                    column[i] = v.as_int(sums[i][j]);
                }
                stage.of_span(v, Span::whole(v, j * V::LANES), 0).store(column, ROWS, to);
            });
            return;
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
        let (c, c_stride) = (job.c, job.c_stride);
        for i in 0..ROWS {
            for j in 0..VECTORS {
                let lanes = if j + 1 < VECTORS { V::LANES } else { last };
                v.store_up_to(at(c, c_stride, i, j).cast_mut(), lanes, sums[i][j]);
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
