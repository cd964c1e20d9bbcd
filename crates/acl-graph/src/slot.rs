//! Tensors as lowering and planning see them: an info, and the memory that it describes.

use std::sync::Arc;

use acl_core::{Result, Tensor, TensorInfo};

use crate::ir::Constant;

/// The memory that holds a tensor.
#[derive(Clone, Debug)]
pub(crate) enum Storage {
    Constant(Arc<Tensor>),
    /// One of the caller's inputs.
    Input(usize),
    /// One of the caller's outputs.
    Output(usize),
    /// A result of the If or Loop that followed a segment of the plan.
    Call {
        segment: usize,
        result: usize,
    },
    /// An allocation of the arena, which has no address until all steps are known.
    Arena(usize),
}

/// A tensor while planning: a view of some memory.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub info: TensorInfo,
    pub storage: Storage,
}

impl Slot {
    /// Another view of the same memory.
    pub(crate) fn viewed(&self, info: TensorInfo) -> Self {
        Self { info, storage: self.storage.clone() }
    }

    pub(crate) fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(self.viewed(self.info.broadcast_to(shape)?))
    }

    pub(crate) fn constant(&self) -> Option<Constant> {
        let Storage::Constant(storage) = &self.storage else { return None };
        Some(Constant { storage: storage.clone(), info: self.info.clone() })
    }

    pub(crate) fn allocation(&self) -> Option<usize> {
        if let Storage::Arena(allocation) = self.storage { Some(allocation) } else { None }
    }
}

impl From<Constant> for Slot {
    fn from(constant: Constant) -> Self {
        Self { info: constant.info, storage: Storage::Constant(constant.storage) }
    }
}

/// The same shape and type, in row-major order.
pub(crate) fn contiguous(info: &TensorInfo) -> Result<TensorInfo> {
    TensorInfo::new(info.shape(), info.data_type())
}
