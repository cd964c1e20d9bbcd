//! Operands that may be known when an operator is configured.

use acl_core::internal::Buffer;
use acl_core::{Result, TensorInfo, TensorView, bail};

use super::Adjacent;
use crate::Context;
use crate::workspace::Workspace;

/// Weights or a bias. A view converts to `Constant`, and a reference to an info to `RunTime`.
#[derive(Clone, Debug)]
#[non_exhaustive]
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

/// What an operator keeps of its bias.
#[derive(Debug)]
pub(crate) enum Bias {
    Absent,
    Constant(Buffer<f32>),
    RunTime,
}

impl Bias {
    pub(crate) fn new(bias: Option<Weights<'_>>) -> Result<Self> {
        Ok(match bias {
            None => Self::Absent,
            Some(Weights::Constant(view)) => Self::Constant(Buffer::copy_of(&view.to_vec()?)?),
            Some(Weights::RunTime(_)) => Self::RunTime,
        })
    }

    pub(crate) fn is_run_time(&self) -> bool {
        matches!(self, Self::RunTime)
    }

    /// The kept bias, or else the one `given` to this run.
    pub(crate) fn view<'a>(
        &'a self,
        given: Option<&TensorView<'a>>,
    ) -> Result<Option<TensorView<'a>>> {
        match self {
            Self::Constant(values) => TensorView::new(values, [values.len()]).map(Some),
            _ => Ok(given.cloned()),
        }
    }

    /// [`view`](Self::view) as a slice, staged if need be.
    pub(crate) fn values<'a>(
        &'a self,
        ctx: &Context,
        given: Option<&TensorView<'a>>,
        workspace: &mut Workspace<'a>,
    ) -> Result<Option<&'a [f32]>> {
        self.view(given)?
            .map(|view| Adjacent::Rows.read(ctx, view, workspace)?.as_slice())
            .transpose()
    }
}

/// Sorts a list of inputs, or of their infos, into `REQUIRED` leading ones and optional ones,
/// of which those that are `present` follow in order.
pub(crate) fn sort_inputs<T, const REQUIRED: usize, const OPTIONAL: usize>(
    inputs: &[T],
    present: [bool; OPTIONAL],
) -> Result<(&[T; REQUIRED], [Option<&T>; OPTIONAL])> {
    let expected = REQUIRED + present.iter().filter(|&&present| present).count();
    let Some((required, rest)) = inputs.split_first_chunk().filter(|_| inputs.len() == expected)
    else {
        bail!("expected {expected} inputs, but got {}", inputs.len());
    };
    let mut rest = rest.iter();
    Ok((required, present.map(|present| if present { rest.next() } else { None })))
}
