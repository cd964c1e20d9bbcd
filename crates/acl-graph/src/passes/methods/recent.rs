//! Finding the layer that was just packed from the same weights.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::ir::Constant;

/// Enough for the few ways in which layers use one tensor: transposed or not, or at two strides.
const CAPACITY: usize = 4;
/// How much of either end of a tensor's memory its fingerprint covers.
const FINGERPRINT_BYTES: usize = 256;

/// The tensors that are packed together, with `None` for those that are left out.
pub(super) type Sources = Vec<Option<Constant>>;

/// An order in which equal weights are neighbours. Weights are held twice while they are packed,
/// and some grow, so the largest go first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Order {
    likeness: (Reverse<usize>, u64),
    view: (usize, Vec<isize>),
    address: usize,
}

impl Order {
    pub(super) fn of(weights: &Constant) -> Self {
        let (info, bytes) = (&weights.info, weights.storage.as_bytes());
        let (ends, mut hasher) = (bytes.len().min(FINGERPRINT_BYTES), DefaultHasher::new());
        (&bytes[..ends], &bytes[bytes.len() - ends..]).hash(&mut hasher);
        Self {
            likeness: (Reverse(info.element_count()), hasher.finish()),
            view: (info.offset(), info.strides().into()),
            address: Arc::as_ptr(&weights.storage).addr(),
        }
    }
}

/// What was last packed, beside its sources, for as long as equal ones may follow.
pub(super) struct Recent<T> {
    likeness: Option<(Reverse<usize>, u64)>,
    entries: Vec<(Sources, T)>,
}

impl<T> Recent<T> {
    pub(super) fn new() -> Self {
        Self { likeness: None, entries: Vec::new() }
    }

    /// Lets go of the sources that cannot equal any from `order` on.
    pub(super) fn advance(&mut self, order: &Order) {
        if self.likeness.replace(order.likeness) != Some(order.likeness) {
            self.entries.clear();
        }
    }

    pub(super) fn packed_from<'s>(&'s self, sources: &'s Sources) -> impl Iterator<Item = &'s T> {
        let equal = |pair: (&Option<Constant>, &Option<Constant>)| match pair {
            (Some(a), Some(b)) => a.is_same_as(b),
            (a, b) => a.is_none() && b.is_none(),
        };
        let matches =
            move |own: &Sources| own.len() == sources.len() && own.iter().zip(sources).all(equal);
        self.entries.iter().filter(move |(own, _)| matches(own)).map(|(_, packed)| packed)
    }

    pub(super) fn remember(&mut self, sources: Sources, packed: T) {
        self.entries.truncate(CAPACITY - 1);
        self.entries.insert(0, (sources, packed));
    }
}
