//! The memory of a constant.

use std::sync::Arc;

use acl_core::internal::return_pages;
use acl_core::{Result, Tensor, TensorInfo};

/// The bytes that need no allocation: enough for a shape of the highest rank.
pub(crate) const INLINE_BYTES: usize = 64;

/// Arithmetic on shapes is redone for each new shape, so short lists stay off the heap.
#[derive(Clone, Debug)]
pub(crate) enum Elements {
    Inline { words: [u64; INLINE_BYTES / 8], bytes: u8 },
    Shared(Arc<Owned>),
}

/// Compiling drops most weights one by one, and the peak of memory falls only if their pages go.
#[derive(Debug)]
pub(crate) struct Owned(Tensor);

impl Drop for Owned {
    fn drop(&mut self) {
        return_pages(self.0.as_bytes_mut());
    }
}

impl Elements {
    /// Zeros for a tensor of `info`.
    pub(crate) fn zeros(info: &TensorInfo) -> Result<Self> {
        Ok(match info.storage_bytes() {
            bytes @ ..=INLINE_BYTES => {
                Self::Inline { words: Default::default(), bytes: bytes as u8 }
            }
            _ => Self::Shared(Arc::new(Owned(Tensor::zeros(info.clone())?))),
        })
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Inline { words, bytes } => &bytemuck::bytes_of(words)[..usize::from(*bytes)],
            Self::Shared(tensor) => tensor.0.as_bytes(),
        }
    }

    /// For filling elements that are new.
    pub(crate) fn as_bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Inline { words, bytes } => &mut bytemuck::bytes_of_mut(words)[..(*bytes).into()],
            Self::Shared(tensor) => Arc::get_mut(tensor).expect("they are new").0.as_bytes_mut(),
        }
    }

    /// The constants that view these very bytes.
    pub(crate) fn holders(&self) -> usize {
        if let Self::Shared(tensor) = self { Arc::strong_count(tensor) } else { 1 }
    }
}

impl From<Tensor> for Elements {
    fn from(tensor: Tensor) -> Self {
        let (given, mut words) = (tensor.as_bytes(), Default::default());
        match bytemuck::bytes_of_mut(&mut words).get_mut(..given.len()) {
            Some(room) => {
                room.copy_from_slice(given);
                Self::Inline { words, bytes: given.len() as u8 }
            }
            None => Self::Shared(Arc::new(Owned(tensor))),
        }
    }
}

/// The same bytes, wherever they lie.
impl PartialEq for Elements {
    fn eq(&self, other: &Self) -> bool {
        let (own, other) = (self.as_bytes(), other.as_bytes());
        std::ptr::eq(own, other) || own == other
    }
}
