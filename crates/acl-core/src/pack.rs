//! The tensors of one run of an operator or a kernel.

use crate::{Result, TensorView, TensorViewMut, bail};

/// Inputs, outputs and an optional workspace, each in the order that the operator documents.
///
/// It borrows lists that the caller made, so making one allocates nothing.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct TensorPack<'p, 'a> {
    /// The tensors to read.
    pub inputs: &'p [TensorView<'a>],
    /// The tensors to write.
    pub outputs: &'p mut [TensorViewMut<'a>],
    /// Scratch memory. Without it, an operator borrows what it needs from the context.
    pub workspace: Option<&'p mut [u8]>,
}

impl<'p, 'a> TensorPack<'p, 'a> {
    /// A pack without a workspace.
    pub fn new(inputs: &'p [TensorView<'a>], outputs: &'p mut [TensorViewMut<'a>]) -> Self {
        Self { inputs, outputs, workspace: None }
    }

    /// Lends scratch memory, of any alignment and contents.
    #[must_use]
    pub fn with_workspace(self, workspace: &'p mut [u8]) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// The inputs, which must number `N`.
    pub fn expect_inputs<const N: usize>(&self) -> Result<&'p [TensorView<'a>; N]> {
        match self.inputs.try_into() {
            Ok(inputs) => Ok(inputs),
            Err(_) => bail!("expected {N} inputs, but got {}", self.inputs.len()),
        }
    }

    /// Takes the outputs out of the pack. They must number `N`.
    pub fn take_outputs<const N: usize>(&mut self) -> Result<[TensorViewMut<'p>; N]> {
        let given = self.outputs.len();
        match <&mut [_; N]>::try_from(std::mem::take(&mut self.outputs)) {
            Ok(outputs) => Ok(outputs.each_mut().map(TensorViewMut::view_mut)),
            Err(_) => bail!("expected {N} outputs, but got {given}"),
        }
    }
}
