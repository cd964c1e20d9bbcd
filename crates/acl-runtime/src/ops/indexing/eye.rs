//! EyeLike.

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{for_element_type, validate};

use super::mark_positions;
use crate::numeric::Convert;
use crate::operator::configured;
use crate::ops::{Adjacent, FixedArity, Run, fixed_arity_operator};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

/// Makes a matrix of any type with ones on a diagonal and zeros elsewhere. Diagonal zero is the
/// main one, and positive ones lie above it.
///
/// ```
/// use acl_runtime::ops::EyeLike;
/// use acl_runtime::{Context, DataType, Tensor, TensorInfo};
///
/// let (ctx, like) = (Context::default(), TensorInfo::new([2, 3], DataType::I32)?);
/// let mut dst = Tensor::zeros(EyeLike::validate(&like, 1)?)?;
/// EyeLike::new(&ctx, &like, 1)?.run(&ctx, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [0, 1, 0, 0, 0, 1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EyeLike {
    like: TensorInfo,
    diagonal: i64,
}

impl EyeLike {
    /// Describes the result, which has the shape and type of `like`.
    pub fn validate(like: &TensorInfo, diagonal: i64) -> Result<TensorInfo> {
        Self { like: like.clone(), diagonal }.check([]).map(|[dst]| dst)
    }

    /// Keeps the shape, the type and the diagonal.
    pub fn new(_: &Context, like: &TensorInfo, diagonal: i64) -> Result<Self> {
        configured(Self { like: Self::validate(like, diagonal)?, diagonal }, (like, diagonal))
    }

    /// Writes the matrix to `dst`.
    pub fn run(&self, ctx: &Context, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[], &mut [dst]))
    }
}

impl FixedArity<0, 1> for EyeLike {
    const NAME: &str = "EyeLike";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, []: [&TensorInfo; 0]) -> Result<[TensorInfo; 1]> {
        validate::rank("like", &self.like, 2)?;
        Ok([TensorInfo::new(self.like.shape(), self.like.data_type())?])
    }

    fn workspace(&self, []: [&TensorInfo; 0], dst: [&TensorInfo; 1], _: usize) -> Result<usize> {
        Ok(bytes_for::<i64>(self.like.shape()[0]) + Adjacent::All.total(dst))
    }

    fn compute<'a>(
        &self,
        mut run: Run<'a>,
        []: &[TensorView<'a>; 0],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        let cols = run.workspace.take::<i64>(dst.shape()[0])?;
        for (row, col) in (0..).zip(&mut *cols) {
            // A column left of the matrix must not count from the end.
            *col =
                Some(self.diagonal.saturating_add(row)).filter(|&col| col >= 0).unwrap_or(i64::MAX);
        }
        for_element_type!(self.like.data_type(), T => {
            mark_positions::<T>(run, cols, 1, [0u8, 1].map(Convert::cast), dst)
        })
    }
}

fixed_arity_operator!(EyeLike);
