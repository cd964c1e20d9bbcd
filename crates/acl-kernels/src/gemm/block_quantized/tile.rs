//! The portable microkernel for quantised rows times block-quantised panels.

use std::ops::Range;

use super::layout::{Format, STEP, ScaleType, USUAL_BLOCK};
use super::quantize::{Header, UNIT, quantized_len};
use crate::block::RowStarts;
use crate::gemm::compressed::prefetch_ahead;
use crate::gemm::microkernel::Word;
use crate::gemm::tile::LINE;
use crate::vector::Vector;

/// A row of the table of microkernels.
pub struct BlockMicrokernel {
    /// For codes of 4 bits, and of 8.
    pub(super) run: [unsafe fn(&BlockJob); 2],
    /// The columns of a panel. A function, for the sake of scalable vectors.
    pub(super) width: fn() -> usize,
    /// The rows of its tallest tile.
    pub(super) mr: usize,
    /// Whether it wants rows [interleaved](super::quantize::interleave) in pairs, but for an odd last.
    pub(super) pairs_rows: bool,
}

/// One call of a microkernel: `sums = inputs * panels`, for any rows and columns.
#[derive(Clone, Copy)]
pub(super) struct BlockJob {
    pub rows: usize,
    pub cols: usize,
    /// Along the depth.
    pub blocks: usize,
    /// With the microkernel's width.
    pub format: Format,
    /// Quantised rows.
    pub inputs: RowStarts<Word>,
    /// As many whole panels as the columns need.
    pub panels: *const Word,
    pub sums: RowStarts,
}

/// The steps after which sums of 16 bits must be carried: 16 products of 15 and 127 just fit.
const RUN: usize = 4;

const _: () = assert!(USUAL_BLOCK == RUN * STEP);

/// How an instruction set multiplies a vector of columns by a group of rows, a step at a time.
///
/// The methods are unsafe because the CPU must have the instructions, and pointers must cover a
/// unit for each row of the group.
pub(super) trait Dot<V: Vector> {
    /// The bits of a code.
    const BITS: usize;

    /// The rows in a group: one, or an interleaved pair.
    const ROWS: usize = 1;

    /// Whether it takes codes as unsigned, so that sums start from the [offset](Header::offset).
    const IS_UNSIGNED: bool = Self::BITS == 4;

    /// The group's sums, in any form.
    type Sums: Copy;

    /// Sums that start from each row's [`offset`](Self::offset).
    unsafe fn start(v: V, headers: *const Header) -> Self::Sums;

    /// Adds one step. Each lane of `codes` has four bytes to go with each word of a row's unit.
    unsafe fn add(v: V, sums: Self::Sums, codes: [V::I32; 2], inputs: *const Word) -> Self::Sums;

    /// The sums of one row, once they have been carried.
    unsafe fn finish(v: V, sums: Self::Sums, row: usize) -> V::I32;

    inlined! {
        /// What the sums of a row start from.
        unsafe fn offset(header: *const Header) -> i32 {
            // SAFETY: the caller's contract.
            if Self::IS_UNSIGNED { unsafe { (*header).offset } } else { 0 }
        }

        /// Makes room for another [`RUN`] of steps.
        unsafe fn carry(_: V, sums: Self::Sums) -> Self::Sums {
            sums
        }
    }
}

/// Runs `job` on panels of `WIDTH` vectors. Most rows take tiles of `GROUPS` groups of `D` by
/// `VECTORS` vectors. An odd last one takes `One` across the whole panel.
///
/// # Safety
/// The CPU has the instructions, and the job is what its documentation says.
#[inline(always)]
pub(super) unsafe fn panels<
    V: Vector,
    D: Dot<V>,
    One: Dot<V>,
    const GROUPS: usize,
    const VECTORS: usize,
    const WIDTH: usize,
>(
    v: V,
    job: &BlockJob,
) {
    const { assert!((GROUPS * D::ROWS).is_multiple_of(2) && WIDTH.is_multiple_of(VECTORS)) };
    let (tall, even) = (job.rows - job.rows % (GROUPS * D::ROWS), job.rows - job.rows % 2);
    let last = even..job.rows;
    // The fields of a format that are constants leave no branches in its loops.
    let format = Format { bits: D::BITS, width: WIDTH * V::LANES, ..job.format };
    let one_run = Format { block_size: USUAL_BLOCK, ..format };
    let plain = |scale_type| Format { scale_type, has_zero_points: false, ..one_run };
    // SAFETY: each call has the job's format, and whole tiles of its rows.
    unsafe {
        if const { V::LANES > 1 } && format == one_run {
            sweep::<V, D, GROUPS, VECTORS, true>(v, job, one_run, 0..tall);
        } else {
            sweep::<V, D, GROUPS, VECTORS, false>(v, job, format, 0..tall);
        }
        if const { D::ROWS == 2 } {
            sweep::<V, D, 1, VECTORS, false>(v, job, format, tall..even);
        } else if const { GROUPS > 2 } {
            sweep::<V, D, 2, VECTORS, false>(v, job, format, tall..even);
        }
        // A block of one row on the shortest vectors is so little work that each branch counts.
        if const { V::LANES == 4 } && format == plain(ScaleType::Bf16) {
            sweep::<V, One, 1, WIDTH, true>(v, job, plain(ScaleType::Bf16), last);
        } else if const { V::LANES == 4 } && format == plain(ScaleType::F16) {
            sweep::<V, One, 1, WIDTH, true>(v, job, plain(ScaleType::F16), last);
        } else if const { V::LANES > 1 } && format == one_run {
            sweep::<V, One, 1, WIDTH, true>(v, job, one_run, last);
        } else {
            sweep::<V, One, 1, WIDTH, false>(v, job, format, last);
        }
    }
}

/// Multiplies `rows`, which are whole tiles, by each panel in turn.
#[inline(always)]
unsafe fn sweep<
    V: Vector,
    D: Dot<V>,
    const GROUPS: usize,
    const VECTORS: usize,
    const IS_ONE_RUN: bool,
>(
    v: V,
    job: &BlockJob,
    format: Format,
    rows: Range<usize>,
) {
    let mut col = 0;
    while col < job.cols && !rows.is_empty() {
        let panel = job.panels.wrapping_add(col / format.width * job.blocks * format.block_len());
        let mut row = rows.start;
        while row < rows.end {
            // SAFETY: the tile lies within the job.
            unsafe { tile::<V, D, GROUPS, VECTORS, IS_ONE_RUN>(v, job, format, panel, [row, col]) };
            row += GROUPS * D::ROWS;
        }
        col += VECTORS * V::LANES;
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the tile in registers")]
unsafe fn tile<
    V: Vector,
    D: Dot<V>,
    const GROUPS: usize,
    const VECTORS: usize,
    const IS_ONE_RUN: bool,
>(
    v: V,
    job: &BlockJob,
    format: Format,
    mut block: *const Word,
    [row, col]: [usize; 2],
) {
    let within = col % format.width;
    let mut inputs = job.inputs.skip(row);
    let mut totals = [[[v.zero(); VECTORS]; 2]; GROUPS];
    // SAFETY: every access is to the tile's rows and to whole vectors of its panel, but for the
    // stores, which stop at the job's last column.
    unsafe {
        for _ in 0..job.blocks {
            // The branches come first. The compiler would put off the dot products until after
            // them, and keep all their operands on the stack.
            prefetch_ahead(v, block.wrapping_add(within));
            let scales = format.scale_type.load::<V, VECTORS>(v, block, within);
            if format.has_zero_points {
                let row = block.add(format.scales_len());
                let zero_points = format.scale_type.load::<V, VECTORS>(v, row, within);
                // How many more offsets they call for than the middle does.
                let (inverse, one) = (v.splat(1.0 / format.middle()), v.splat(1.0));
                let more = each!(j in ..VECTORS => v.mul(v.sub(v.mul(zero_points[j], inverse), one), scales[j]));
                add_scaled::<V, D, GROUPS, VECTORS>(
                    v,
                    &mut totals,
                    inputs,
                    more,
                    #[inline(always)]
                    |group, i, _| v.splat_int(header::<V, D>(inputs, group, i).offset),
                );
            }
            let codes = block.add(format.header_len() + within);
            let codes = RowStarts::new(codes, format.width as isize);
            let steps = format.block_size / STEP;
            let sums = dot_products::<V, D, GROUPS, VECTORS, IS_ONE_RUN>(v, inputs, codes, steps);
            add_scaled::<V, D, GROUPS, VECTORS>(
                v,
                &mut totals,
                inputs,
                scales,
                #[inline(always)]
                |group, i, j| D::finish(v, sums[group][j], i),
            );
            block = block.add(format.block_len());
            inputs.first = inputs.first.add(D::ROWS * quantized_len(format.block_size));
        }
        unrolled!(j in ..VECTORS => {
            let col = col + j * V::LANES;
            let lanes = job.cols.saturating_sub(col).min(V::LANES);
            for group in 0..GROUPS {
                for i in 0..D::ROWS {
                    let to = job.sums.at(row + group * D::ROWS + i).wrapping_add(col);
                    v.store_up_to(to, lanes, totals[group][i][j]);
                }
            }
        });
    }
}

/// Adds `sums(group, row, vector)`, times the scales of its row and its columns, to each total.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the tile in registers")]
unsafe fn add_scaled<V: Vector, D: Dot<V>, const GROUPS: usize, const VECTORS: usize>(
    v: V,
    totals: &mut [[[V::F32; VECTORS]; 2]; GROUPS],
    inputs: RowStarts<Word>,
    scales: [V::F32; VECTORS],
    sums: impl Fn(usize, usize, usize) -> V::I32,
) {
    for group in 0..GROUPS {
        for i in 0..D::ROWS {
            // SAFETY: the caller's tile has that row.
            let scale = v.splat(unsafe { header::<V, D>(inputs, group, i) }.scale);
            for j in 0..VECTORS {
                let term = v.mul(v.to_float(sums(group, i, j)), scales[j]);
                totals[group][i][j] = v.mul_add(term, scale, totals[group][i][j]);
            }
        }
    }
}

/// That of row `i` of a group, in the block at `inputs`.
#[inline(always)]
unsafe fn header<V: Vector, D: Dot<V>>(inputs: RowStarts<Word>, group: usize, i: usize) -> Header {
    // SAFETY: the caller's tile has that row.
    unsafe { inputs.at(group * D::ROWS).cast::<Header>().add(i).read() }
}

/// The dot products of one block with codes around zero.
#[inline(always)]
unsafe fn dot_products<
    V: Vector,
    D: Dot<V>,
    const GROUPS: usize,
    const VECTORS: usize,
    const IS_ONE_RUN: bool,
>(
    v: V,
    inputs: RowStarts<Word>,
    codes: RowStarts<Word>,
    steps: usize,
) -> [[D::Sums; VECTORS]; GROUPS] {
    // SAFETY: the caller's block has these rows and steps.
    unsafe {
        let mut sums =
            each!(group in ..GROUPS => [D::start(v, inputs.at(group * D::ROWS).cast()); VECTORS]);
        let mut first = 0;
        loop {
            if IS_ONE_RUN {
                unrolled!(step in ..RUN => add_step::<V, D, GROUPS, VECTORS>(v, &mut sums, inputs, codes, step));
            } else {
                for step in first..steps.min(first + RUN) {
                    add_step::<V, D, GROUPS, VECTORS>(v, &mut sums, inputs, codes, step);
                }
            }
            sums = each!(group in ..GROUPS => each!(j in ..VECTORS => D::carry(v, sums[group][j])));
            first += RUN;
            if IS_ONE_RUN || first >= steps {
                return sums;
            }
        }
    }
}

#[inline(always)]
unsafe fn add_step<V: Vector, D: Dot<V>, const GROUPS: usize, const VECTORS: usize>(
    v: V,
    sums: &mut [[D::Sums; VECTORS]; GROUPS],
    inputs: RowStarts<Word>,
    codes: RowStarts<Word>,
    step: usize,
) {
    let rows = D::BITS / 4;
    // SAFETY: the caller's block has this step.
    unsafe {
        let columns = each!(j in ..VECTORS => {
            let words = each!(half in ..2 => {
                let from = codes.at(step * rows + half % rows).add(j * V::LANES);
                if half < rows && (j * V::LANES).is_multiple_of(LINE) {
                    prefetch_ahead(v, from);
                }
                v.as_int(v.load(from.cast()))
            });
            if D::BITS == 4 { v.nibbles(words[0]) } else { words }
        });
        *sums = each!(group in ..GROUPS => {
            let unit = inputs.at(group * D::ROWS).add((1 + step) * D::ROWS * UNIT);
            each!(j in ..VECTORS => D::add(v, sums[group][j], columns[j], unit))
        });
    }
}

/// A table row for this tile. `dots` are the arithmetic for 4 and 8 bits, and `last` that of an odd
/// last row. Its cost is the inverse of its rate.
macro_rules! block_tiled {
    (
        $name:literal, $isa:ident $(+ $extension:literal)*, dots: [$four:ty, $eight:ty],
        $($rest:ident: $a:literal $(x $b:literal)?),+
    ) => {
        block_tiled!(
            $name, $isa $(+ $extension)*, dots: [$four, $eight], last: [$four, $eight], group: 1,
            $($rest: $a $(x $b)?),+
        )
    };
    (
        $name:literal, $isa:ident $(+ $extension:literal)*,
        dots: [$four:ty, $eight:ty], last: [$last_four:ty, $last_eight:ty],
        group: $rows:literal, tile: $groups:literal x $vectors:literal, panel: $width:literal x $lanes:literal,
        rate: $rate:literal
    ) => {{
        use $crate::gemm::block_quantized::tile::{BlockJob, BlockMicrokernel, panels};
        use $crate::registry::entry_point;
        $crate::registry::Variant {
            name: $name,
            requires: $crate::Isa::$isa.required()$(.with($crate::Feature::named($extension)))*,
            function: BlockMicrokernel {
                run: [
                    entry_point!(
                        $isa $(+ $extension)*,
                        panels::<_, $four, $last_four, $groups, $vectors, $width>(job: &BlockJob)
                    ),
                    entry_point!(
                        $isa $(+ $extension)*,
                        panels::<_, $eight, $last_eight, $groups, $vectors, $width>(job: &BlockJob)
                    ),
                ],
                width: || $width * $lanes,
                mr: $groups * $rows,
                pairs_rows: $rows == 2,
            },
            cost: |_| 1.0 / $rate,
        }
    }};
}

pub(super) use block_tiled;
