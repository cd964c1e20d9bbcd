//! The memory that runs take, and reuse.

use acl_core::{Result, Tensor, TensorInfo};
use acl_runtime::Context;
use acl_runtime::internal::{ScratchBuffer, Spares};

/// What a model shares with the bodies inside it.
#[derive(Clone, Copy)]
pub(crate) struct Resources<'r> {
    pub ctx: &'r Context,
    pub buffers: &'r Spares<ScratchBuffer>,
}

/// Makes the tensor at `position`, which may be the next, match `info`. One that does is kept.
pub(super) fn provide<'t>(
    tensors: &'t mut Vec<Tensor>,
    position: usize,
    info: &TensorInfo,
) -> Result<&'t mut Tensor> {
    match tensors.get_mut(position) {
        Some(tensor) if tensor.info() == info => {}
        Some(tensor) => *tensor = Tensor::zeros(info.clone())?,
        None => tensors.push(Tensor::zeros(info.clone())?),
    }
    Ok(&mut tensors[position])
}
