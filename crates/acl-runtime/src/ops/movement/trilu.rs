//! Trilu.

use acl_core::internal::ensure;
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, for_element_type};
use acl_kernels::internal::CopyKernel;

use crate::operator::{configured, named};
use crate::ops::sort_inputs;
use crate::{Context, Operator};

const NAME: &str = "Trilu";

/// The part of a matrix on one side of a diagonal, which is included. Diagonal zero is the main
/// one, and positive ones lie above it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// On and above the diagonal.
    Upper(i64),
    /// On and below the diagonal.
    Lower(i64),
}

/// Keeps a triangle of each matrix in the last two axes, and zeroes the rest. It takes any type.
///
/// ```
/// use acl_runtime::ops::{Triangle, Trilu};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[1, 2, 3, 4i64], [2, 2])?);
/// let mut dst = Tensor::zeros(Trilu::validate(src.info(), Triangle::Lower(0))?)?;
/// Trilu::new(&ctx, src.info(), Triangle::Lower(0))?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i64>()?, [1, 0, 3, 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Trilu {
    triangle: Triangle,
}

impl Trilu {
    /// Checks the rank and describes the result.
    pub fn validate(src: &TensorInfo, triangle: Triangle) -> Result<TensorInfo> {
        named(NAME, || Self { triangle }.describe(&[src]))
    }

    /// Keeps the triangle.
    pub fn new(_ctx: &Context, src: &TensorInfo, triangle: Triangle) -> Result<Self> {
        Self::validate(src, triangle)?;
        configured(Self { triangle }, (src, triangle))
    }

    /// Writes the triangles to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    fn describe(&self, inputs: &[impl AsRef<TensorInfo>]) -> Result<TensorInfo> {
        let src = sort_inputs::<_, 1, 0>(inputs, [])?.0[0].as_ref();
        ensure!(src.rank() >= 2, "src is {src}, but must have a rank of at least two");
        TensorInfo::new(src.shape(), src.data_type())
    }

    fn compute(
        &self,
        ctx: &Context,
        inputs: &[TensorView<'_>],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let (copy, last) = (CopyKernel::select(ctx.cpu()), dst.info().rank() - 1);
        let cols = dst.shape()[last];
        let zeroed = |row: usize| {
            let column =
                |diagonal: i64| diagonal.saturating_add(row as i64).clamp(0, cols as i64) as usize;
            match self.triangle {
                Triangle::Upper(diagonal) => 0..column(diagonal),
                Triangle::Lower(diagonal) => column(diagonal.saturating_add(1))..cols,
            }
        };
        ctx.for_each_tile(dst, &[last], 1, &|cell, mut tile| {
            copy.run(&inputs[0].window(cell)?, tile.view_mut())?;
            for_element_type!(tile.info().data_type(), T => {
                for (index, mut row) in cell[last - 1].range().cycle().zip(tile.rows_mut::<T>()?) {
                    match row.as_mut_slice() {
                        Some(row) => row[zeroed(index)].fill(T::default()),
                        None => zeroed(index).for_each(|col| *row.at_mut(col) = T::default()),
                    }
                }
            });
            Ok(())
        })
    }
}

single_output_operator!(Trilu, NAME);
