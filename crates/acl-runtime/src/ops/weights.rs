//! Operands that may be known when an operator is configured.

use std::sync::Arc;

use acl_core::{DataType, Result, Tensor, TensorInfo, TensorView};

use super::convert_values;
use crate::Context;

/// Weights or a bias. A view converts to `Constant`, and a reference to an info to `RunTime`.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "an operator has one")]
pub enum Weights<'a> {
    /// Packed once into the operator, which does not borrow them afterwards.
    Constant(TensorView<'a>),
    /// Given to each [`execute`](crate::Operator::execute) as an input, after `src`.
    RunTime(&'a TensorInfo),
}

impl Weights<'_> {
    /// The description.
    pub fn info(&self) -> &TensorInfo {
        match self {
            Self::Constant(view) => view.info(),
            Self::RunTime(info) => info,
        }
    }

    pub(crate) fn constant(&self) -> Option<&TensorView<'_>> {
        if let Self::Constant(view) = self { Some(view) } else { None }
    }
}

impl<'a> From<TensorView<'a>> for Weights<'a> {
    fn from(view: TensorView<'a>) -> Self {
        Self::Constant(view)
    }
}

impl<'a> From<&'a TensorInfo> for Weights<'a> {
    fn from(info: &'a TensorInfo) -> Self {
        Self::RunTime(info)
    }
}

/// A layer whose packed weights can serve other layers too.
pub trait SharesWeights: Sized {
    /// What `new` takes.
    type Options;

    /// The layer that `new` would make with this one's constant weights, which are not packed
    /// again. It is `None` if the way in which they are packed does not suit it.
    fn sibling(
        &self,
        ctx: &Context,
        src: &TensorInfo,
        bias: Option<Weights<'_>>,
        options: &Self::Options,
    ) -> Result<Option<Self>>;
}

/// What an operator keeps of its bias.
#[derive(Clone, Debug)]
pub(crate) enum Bias {
    Absent,
    /// Contiguous, and `f32` unless it was `i32`.
    Constant(Arc<Tensor>),
    RunTime,
}

impl Bias {
    pub(crate) fn new(ctx: &Context, bias: Option<Weights<'_>>) -> Result<Self> {
        let Some(Weights::Constant(view)) = bias else {
            return Ok(if bias.is_some() { Self::RunTime } else { Self::Absent });
        };
        let given = view.info().data_type();
        let kept = if given.is_float() { DataType::F32 } else { given };
        let mut tensor = Tensor::zeros(TensorInfo::new(view.shape(), kept)?)?;
        convert_values(ctx, &view, tensor.view_mut())?;
        Ok(Self::Constant(Arc::new(tensor)))
    }

    pub(crate) fn is_run_time(&self) -> bool {
        matches!(self, Self::RunTime)
    }

    /// Whether the kept bias, or else the one `given`, is of floats.
    pub(crate) fn is_float(&self, given: Option<&TensorView<'_>>) -> bool {
        let kept = if let Self::Constant(tensor) = self { Some(tensor.info()) } else { None };
        kept.or(given.map(TensorView::info)).is_some_and(|info| info.data_type().is_float())
    }

    /// The kept bias, or else the one `given` to this run.
    pub(crate) fn view<'a>(&'a self, given: Option<&TensorView<'a>>) -> Option<TensorView<'a>> {
        if let Self::Constant(tensor) = self { Some(tensor.view()) } else { given.cloned() }
    }
}
