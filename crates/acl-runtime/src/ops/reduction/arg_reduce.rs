//! ArgMax and ArgMin.

use std::hint::select_unpredictable;

use acl_core::Row;
use acl_kernels::internal::{Block, BlockMut, Direction, Fold, REDUCE, ReduceKernel};

use crate::engine::{AxisSet, SHORT_ROW, for_each_line_tile};
use crate::numeric::{TileBuffer, tiles};
use crate::operator::prelude::*;

options! {
    /// What an [`ArgReduce`] looks for.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct ArgReduceOptions {
        /// Whether it is the largest element, rather than the smallest.
        pub largest: bool = true,
        /// The axis, counted from the end if it is negative.
        pub axis: isize,
        /// Whether the result keeps what it reduces as axes of size one.
        pub keep_dims: bool = true,
        /// Whether the last of equals wins, rather than the first.
        pub last_index: bool = false,
    }

    /// ArgMax along `axis`, which is kept. The first of equals wins.
    pub fn max(axis: isize);
}

impl ArgReduceOptions {
    /// ArgMin, otherwise as [`max`](Self::max).
    pub fn min(axis: isize) -> Self {
        Self { largest: false, ..Self::max(axis) }
    }
}

/// Finds the index, as i64, of the largest or smallest element along an axis. NaN always wins.
///
/// ```
/// use acl_runtime::ops::{ArgReduce, ArgReduceOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[0.1f32, 0.7, 0.2], [3])?;
/// let options = ArgReduceOptions::max(0);
/// let mut dst = Tensor::zeros(ArgReduce::validate(src.info(), &options)?)?;
/// ArgReduce::new(&ctx, src.info(), &options)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i64>()?, [1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArgReduce {
    options: ArgReduceOptions,
    kernel: ReduceKernel,
}

typed_methods!(ArgReduce(src; options: &ArgReduceOptions), |cpu| Self::select(cpu, *options));

impl ArgReduce {
    pub(super) fn select(cpu: &CpuInfo, options: ArgReduceOptions) -> Self {
        Self { options, kernel: REDUCE.select(cpu) }
    }

    fn find<T: Convert>(&self, line: Row<'_, T>) -> usize {
        let ArgReduceOptions { largest, last_index, .. } = self.options;
        if let (DataType::F32, Some(values)) = (T::DATA_TYPE, line.as_slice()) {
            return self.find_dense(bytemuck::cast_slice(values));
        }
        let is_nan = |x: T| x.widen().partial_cmp(&x.widen()).is_none();
        let beats = |a: T, b: T| {
            (if largest { a.widen() > b.widen() } else { a.widen() < b.widen() })
                || is_nan(a) && !is_nan(b)
        };
        let best = line.iter().enumerate().reduce(|best, next| {
            let wins = if last_index { !beats(best.1, next.1) } else { beats(next.1, best.1) };
            if wins { next } else { best }
        });
        best.map_or(0, |(index, _)| index)
    }

    /// Searches many lines of floats side by side. They are the rows of `src`.
    fn find_abreast(&self, src: Block<'_>, dst: &mut BlockMut<'_>, buffer: &mut TileBuffer) {
        const LINES: usize = 256;
        let ArgReduceOptions { largest, last_index, .. } = self.options;
        let ([count, len], sign) = (src.shape(), if largest { 1.0 } else { -1.0 });
        let is_direct = src.data_type() == DataType::F32 && src.has_dense_columns();
        for [lines, _] in tiles([count, 1], [LINES, 1]) {
            let best = &mut [f32::NEG_INFINITY; LINES][..lines.len()];
            let indices = &mut [0u32; LINES][..lines.len()];
            let height = if is_direct { len } else { TileBuffer::CAPACITY / lines.len() };
            for [places, _] in tiles([len, 1], [height, 1]) {
                let tile = src.part(&[lines.clone(), places.clone()]).transposed();
                let tile = if is_direct { tile } else { buffer.load(tile, DataType::F32) };
                for (row, place) in places.enumerate() {
                    // With no branch in it, the loop is vectorised.
                    for ((best, index), x) in
                        best.iter_mut().zip(&mut *indices).zip(tile.row::<f32>(row))
                    {
                        let x = sign * x;
                        let beats = (x > *best) | (x.is_nan() & !best.is_nan());
                        let wins = beats | (last_index & ((x == *best) | x.is_nan()));
                        *index = select_unpredictable(wins, place as u32, *index);
                        *best = select_unpredictable(wins, x, *best);
                    }
                }
            }
            let mut dst = dst.part(&[lines, 0..1]);
            dst.transposed()
                .elements(0)
                .zip(indices)
                .for_each(|(to, index)| *to = i64::from(*index));
        }
    }

    /// Finds the extreme with the vector kernel, and then where it is.
    fn find_dense(&self, values: &[f32]) -> usize {
        const CHUNK: usize = 32;
        let fold = if self.options.largest { Fold::Max } else { Fold::Min };
        let mut extreme = [fold.identity()];
        self.kernel.run(fold, Direction::AlongRows, Block::row_of(values), None, &mut extreme);
        let is_it = |x: &f32| (*x == extreme[0]) | x.is_nan();
        // A test of a whole chunk, with no early exit, is vectorised.
        let has_it = |chunk: &[f32]| chunk.iter().fold(false, |found, x| found | is_it(x));
        let found = if self.options.last_index {
            let end = values.chunks(CHUNK).rposition(has_it).map_or(0, |chunk| (chunk + 1) * CHUNK);
            values[..end.min(values.len())].iter().rposition(is_it)
        } else {
            let start = values.chunks(CHUNK).position(has_it).unwrap_or(0) * CHUNK;
            values[start..].iter().position(is_it).map(|index| start + index)
        };
        found.unwrap_or(0)
    }
}

impl Definition for ArgReduce {
    const NAME: &str = "ArgReduce";
    type Plan = usize;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<usize> {
        let [src] = planner.inputs()?;
        let axis = validate::axis(self.options.axis, src.rank())?;
        let dst = AxisSet::one(axis).output_info(src, DataType::I64, self.options.keep_dims)?;
        ensure!(dst.is_empty() || !src.is_empty(), "src is {src}, with nothing along axis {axis}");
        planner.output("dst", dst)?;
        Ok(axis)
    }

    fn compute(&self, &axis: &usize, run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let dst = AxisSet::one(axis).restore(dst, src.info().rank())?;
        for_each_line_tile(run.ctx, src, dst, axis, src.shape()[axis], &|src, mut dst| {
            let is_narrow =
                matches!(src.info().data_type(), DataType::F32 | DataType::F16 | DataType::Bf16);
            let suits = |lines: Block<'_>| {
                let ([count, len], is_dense) = (lines.shape(), lines.has_dense_rows());
                count >= 8 && (len < 3 * SHORT_ROW || !is_dense && len <= u32::MAX as usize)
            };
            if is_narrow && Block::all(&src).next().is_some_and(suits) {
                let mut buffer = TileBuffer::default();
                for (lines, mut indices) in Block::all(&src).zip(BlockMut::all(&mut dst)) {
                    self.find_abreast(lines, &mut indices, &mut buffer);
                }
                return Ok(());
            }
            for_element_type!(src.info().data_type(), T => {
                for (line, mut index) in src.rows::<T>()?.zip(dst.rows_mut::<i64>()?) {
                    *index.at_mut(0) = self.find(line) as i64;
                }
            });
            Ok(())
        })
    }

    fn variant(&self) -> String {
        self.kernel.name().into()
    }
}
