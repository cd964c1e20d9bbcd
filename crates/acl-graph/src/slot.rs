//! Tensors as lowering and planning see them: an info, and the memory that it describes.

use acl_core::internal::PerAxis;
use acl_core::{DataType, Result, TensorInfo};
use smallvec::SmallVec;

use crate::ir::{Constant, Elements};

/// The memory that holds a tensor.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Storage {
    Constant(Elements),
    /// One of the caller's inputs.
    Input(usize),
    /// One of the caller's outputs.
    Output(usize),
    /// A tensor that outlives the run, such as a KV cache. It may grow in place.
    State(usize),
    /// Where a state's next value goes if it is a new tensor.
    NextState(usize),
    /// A result of the Loop that followed a segment of the plan.
    Call {
        segment: usize,
        result: usize,
    },
    /// An allocation of the arena, which has no address until all steps are known.
    Arena(usize),
}

impl Storage {
    /// Whether both are the same memory, or both are constants, whatever their elements.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Constant(_), Self::Constant(_))) || self == other
    }

    pub(crate) fn allocation(&self) -> Option<usize> {
        if let Self::Arena(allocation) = *self { Some(allocation) } else { None }
    }
}

/// A tensor while planning: a view of some memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot {
    pub info: TensorInfo,
    pub storage: Storage,
}

/// The outputs of a node or a step.
pub(crate) type Slots = SmallVec<[Slot; 3]>;

impl Slot {
    /// A tensor that is read only for its shape and its type.
    pub(crate) fn placeholder(like: &TensorInfo) -> Result<Self> {
        let info = TensorInfo::new([], like.data_type())?;
        let storage = Storage::Constant(Elements::zeros(&info)?);
        Ok(Self { info: info.broadcast_to(like.shape())?, storage })
    }

    /// Another view of the same memory.
    pub(crate) fn viewed(&self, info: TensorInfo) -> Self {
        Self { info, storage: self.storage.clone() }
    }

    pub(crate) fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(self.viewed(self.info.broadcast_to(shape)?))
    }

    pub(crate) fn is_constant(&self) -> bool {
        matches!(self.storage, Storage::Constant(_))
    }

    pub(crate) fn constant(&self) -> Option<Constant> {
        let Storage::Constant(storage) = &self.storage else { return None };
        Some(Constant { storage: storage.clone(), info: self.info.clone() })
    }

    pub(crate) fn allocation(&self) -> Option<usize> {
        self.storage.allocation()
    }

    /// Whether an operator that was configured for one of the two serves the other.
    pub(crate) fn has_type_and_rank_of(&self, other: &Self) -> bool {
        (self.info.data_type(), self.info.rank()) == (other.info.data_type(), other.info.rank())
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

/// How a state of these dimensions lies in its memory. The axis that it grows along, if it has that,
/// is outermost. So the elements that it has stay where they are, and new ones follow them.
pub(crate) fn state_info(
    dims: impl AsRef<[usize]>,
    data_type: DataType,
    growth_axis: Option<isize>,
) -> Result<TensorInfo> {
    let info = TensorInfo::new(dims, data_type)?;
    let Some(axis) = growth_axis.and_then(|axis| resolved(axis, info.rank())) else {
        return Ok(info);
    };
    let mut order: PerAxis<usize> = (0..info.rank()).collect();
    order[..=axis].rotate_right(1);
    info.with_memory_order(&order)
}

/// An axis counted from the start, if a tensor of `rank` has it. Unlike `validate::axis`, it makes
/// no message for one that is missing, so a warm run may ask.
pub(crate) fn resolved(axis: isize, rank: usize) -> Option<usize> {
    usize::try_from(axis).ok().or(rank.checked_add_signed(axis)).filter(|&axis| axis < rank)
}
