//! What a name in a graph stands for. acl's graphs have only tensors, so a sequence or an optional
//! is several of those.

mod kind;
mod packed;
mod sequence;
mod split;

use std::rc::Rc;

use acl_core::{Result, bail};
use acl_graph::Value;
pub(super) use kind::Kind;
pub(super) use packed::Packed;
pub(super) use sequence::{MAX_LISTED, Sequence};
pub(super) use split::Split;

use crate::node::Node;

/// An optional that is sure to hold something is just that thing, as ONNX allows from opset 18.
#[derive(Clone)]
pub(super) enum Datum {
    Tensor(Value),
    Sequence(Rc<Sequence>),
    Optional(Rc<Optional>),
}

pub(super) struct Optional {
    /// One `Bool`.
    pub is_present: Value,
    /// A tensor or a sequence, which is empty when there is none.
    pub content: Datum,
}

impl From<Value> for Datum {
    fn from(value: Value) -> Self {
        Self::Tensor(value)
    }
}

impl From<Sequence> for Datum {
    fn from(sequence: Sequence) -> Self {
        Self::Sequence(sequence.into())
    }
}

impl From<Optional> for Datum {
    fn from(optional: Optional) -> Self {
        Self::Optional(optional.into())
    }
}

impl Datum {
    /// What an optional holds, and anything else as it is. A run fails if it needs what is absent.
    pub(super) fn content(&self, node: &mut Node<'_, '_>) -> Result<Self> {
        const ABSENT: &str = "the optional has no element";
        let Self::Optional(optional) = self else { return Ok(self.clone()) };
        Ok(match &optional.content {
            Self::Tensor(value) => {
                let shape = node.shape_of(*value);
                let shape = node.checked(shape, optional.is_present, ABSENT);
                node.with_sizes(*value, &[shape]).into()
            }
            sequence => {
                let mut packed = sequence.sequence(node)?.packed(node)?;
                packed.bounds = node.checked(packed.bounds, optional.is_present, ABSENT);
                Sequence::Packed(packed).into()
            }
        })
    }

    pub(super) fn tensor(&self, node: &mut Node<'_, '_>) -> Result<Value> {
        let Self::Tensor(value) = self.content(node)? else {
            bail!("a sequence is given where a tensor is needed")
        };
        Ok(value)
    }

    pub(super) fn sequence(&self, node: &mut Node<'_, '_>) -> Result<Rc<Sequence>> {
        let Self::Sequence(sequence) = self.content(node)? else {
            bail!("a tensor is given where a sequence is needed")
        };
        Ok(sequence)
    }

    /// How many items it has that are tensors of their own. Working on them all takes as many nodes.
    pub(super) fn listed_count(&self) -> usize {
        match self {
            Self::Tensor(_) => 0,
            Self::Sequence(sequence) => sequence.listed().map_or(0, <[_]>::len),
            Self::Optional(optional) => optional.content.listed_count(),
        }
    }
}
