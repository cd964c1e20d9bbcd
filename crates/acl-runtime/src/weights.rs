//! Operands that may be known when an operator is configured.

use acl_core::{Result, TensorInfo, TensorView};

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
