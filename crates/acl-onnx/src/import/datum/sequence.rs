//! A list of tensors, in the cheapest of three forms that can hold it.

use acl_core::{DataType, Result};
use acl_graph::ops::BinaryOp;
use acl_graph::{Iteration, Value};

use super::{Packed, Split};
use crate::node::Node;

/// The most items that inserting or splitting lists. Each insertion copies the list.
pub(in crate::import) const MAX_LISTED: usize = 1024;

pub(in crate::import) enum Sequence {
    /// One whose length the importer knows. It leaves no trace in the graph.
    Listed {
        items: Vec<Value>,
        /// A tensor of their element type.
        like: Value,
    },
    Split(Split),
    Packed(Packed),
}

impl Sequence {
    pub fn empty(node: &mut Node<'_, '_>, data_type: DataType) -> Self {
        Self::Listed { items: Vec::new(), like: node.no_elements(data_type) }
    }

    pub fn listed(&self) -> Option<&[Value]> {
        if let Self::Listed { items, .. } = self { Some(items) } else { None }
    }

    pub fn packed(&self, node: &mut Node<'_, '_>) -> Result<Packed> {
        Ok(match self {
            Self::Listed { items, like } if items.is_empty() => Packed::empty(node, *like),
            Self::Listed { items, .. } => Packed::of(node, items),
            Self::Split(split) => {
                let (count, empty) = (split.len(node), Packed::empty(node, split.whole));
                let filled = node.repeat(count, empty.parts(), |node, position, parts| {
                    let item = split.at(node, position)?;
                    Ok(Iteration::new(Packed::from(parts).with(node, item, None).parts()))
                })?;
                filled.carried.into()
            }
            Self::Packed(packed) => *packed,
        })
    }

    /// As a scalar.
    pub fn len(&self, node: &mut Node<'_, '_>) -> Value {
        let len = match self {
            Self::Listed { items, .. } => return node.graph.scalar(items.len() as i64),
            Self::Split(split) => split.len(node),
            Self::Packed(packed) => packed.len(node),
        };
        node.reshaped(len, &[])
    }

    pub fn at(&self, node: &mut Node<'_, '_>, position: Value) -> Result<Value> {
        if let Some(item) = self.known_item(node, position) {
            return Ok(item);
        }
        let position = as_scalar(node, position);
        match self {
            // A branch is what checks the position, and a single item would need none.
            Self::Listed { items, .. } if items.len() > 1 => {
                let positions = node.graph.list(&Vec::from_iter(0..items.len() as i64));
                let position = node.item(positions, position);
                chosen(node, items, 0, position)
            }
            Self::Split(split) => split.at(node, position),
            _ => Ok(self.packed(node)?.at(node, position)),
        }
    }

    /// The item at a position, if the importer can tell which that is.
    pub fn known_item(&self, node: &Node<'_, '_>, position: Value) -> Option<Value> {
        let items = self.listed()?;
        items.get(known_index(node, position, items.len())?).copied()
    }

    /// Without a position, the item comes last.
    pub fn with(
        &self,
        node: &mut Node<'_, '_>,
        item: Value,
        position: Option<Value>,
    ) -> Result<Self> {
        if let Some(items) = self.listed().filter(|items| items.len() < MAX_LISTED)
            && let len = items.len()
            && let Some(index) = position.map_or(Some(len), |it| known_index(node, it, len))
            && let Some((before, after)) = items.split_at_checked(index)
        {
            return Ok(Self::Listed { items: [before, &[item], after].concat(), like: item });
        }
        let position = position.map(|position| as_scalar(node, position));
        Ok(Self::Packed(self.packed(node)?.with(node, item, position)))
    }

    /// Without a position, the last item goes.
    pub fn without(&self, node: &mut Node<'_, '_>, position: Option<Value>) -> Result<Self> {
        let position = position.unwrap_or_else(|| node.graph.scalar(-1i64));
        if let Some(items) = self.listed()
            && let Some(index) = known_index(node, position, items.len())
            && let Some((before, [gone, after @ ..])) = items.split_at_checked(index)
        {
            return Ok(Self::Listed { items: [before, after].concat(), like: *gone });
        }
        let position = as_scalar(node, position);
        Ok(Self::Packed(self.packed(node)?.without(node, position)))
    }

    /// The items joined along an axis, which they first gain if it `is_new`.
    pub fn joined(&self, node: &mut Node<'_, '_>, axis: isize, is_new: bool) -> Result<Value> {
        let part = |node: &mut Node<'_, '_>, item| match is_new {
            true => node.graph.unsqueeze(item, &[axis]),
            false => item,
        };
        if let Some(items @ [_, ..]) = self.listed() {
            let parts = Vec::from_iter(items.iter().map(|&item| part(node, item)));
            return Ok(node.graph.concat(&parts, axis));
        }
        let (zero, len) = (node.graph.scalar(0i64), self.len(node));
        let has_items = node.with_integer(BinaryOp::Greater, len, 0);
        let start = node.checked(zero, has_items, "the sequence is empty");
        let (first, others) = (self.at(node, start)?, node.with_integer(BinaryOp::Sub, len, 1));
        let first = part(node, first);
        let whole = node.repeat(others, [first], |node, number, [so_far]| {
            let position = node.with_integer(BinaryOp::Add, number, 1);
            let next = self.at(node, position)?;
            let next = part(node, next);
            Ok(Iteration::new([node.graph.concat(&[so_far, next], axis)]))
        })?;
        Ok(whole.carried[0])
    }
}

/// Where a constant position lies among so many items. One that is outside them is left to fail
/// in a run, since it may be in a branch that none takes.
fn known_index(node: &Node<'_, '_>, position: Value, len: usize) -> Option<usize> {
    node.constant(position).filter(|it| it.view().info().element_count() == 1)?;
    let position = node.constant_integers(position)?[0];
    usize::try_from(if position < 0 { position + len as i64 } else { position }).ok()
}

fn as_scalar(node: &mut Node<'_, '_>, position: Value) -> Value {
    let position = node.graph.cast(position, DataType::I64);
    node.reshaped(position, &[])
}

/// The one of `items`, which start at position `first`, that a run asks for. Branches find it by
/// halving, so none is copied.
fn chosen(
    node: &mut Node<'_, '_>,
    items: &[Value],
    first: usize,
    position: Value,
) -> Result<Value> {
    let (lower, upper) = items.split_at(items.len() / 2);
    if lower.is_empty() {
        return Ok(upper[0]);
    }
    let middle = first + lower.len();
    let is_lower = node.with_integer(BinaryOp::Less, position, middle as i64);
    let [item] = node.either(is_lower, &|node, is_lower| match is_lower {
        true => Ok([chosen(node, lower, first, position)?]),
        false => Ok([chosen(node, upper, middle, position)?]),
    })?;
    Ok(item)
}
