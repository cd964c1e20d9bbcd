//! Finding the layer that was just packed from the same weights.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};

use acl_core::Result;

use crate::ir::Constant;

/// Enough for the few ways in which layers use one tensor: transposed or not, or at two strides.
const CAPACITY: usize = 4;
/// How much of either end of a tensor's memory its fingerprint covers.
const FINGERPRINT_BYTES: usize = 256;

/// The tensors that are packed together, with `None` for those that are left out.
type Sources = Vec<Option<Constant>>;

/// An order in which equal weights are neighbours. Weights are held twice while they are packed,
/// and some grow, so the largest go first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Order {
    likeness: Likeness,
    offset: usize,
    strides: Vec<isize>,
    address: usize,
}

/// What equal weights have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    elements: Reverse<usize>,
    fingerprint: u64,
}

impl Order {
    pub(super) fn of(weights: &Constant) -> Self {
        let (info, bytes) = (&weights.info, weights.storage.as_bytes());
        let (ends, mut hasher) = (bytes.len().min(FINGERPRINT_BYTES), DefaultHasher::new());
        (&bytes[..ends], &bytes[bytes.len() - ends..]).hash(&mut hasher);
        Self {
            likeness: Likeness {
                elements: Reverse(info.element_count()),
                fingerprint: hasher.finish(),
            },
            offset: info.offset(),
            strides: info.strides().into(),
            address: bytes.as_ptr().addr(),
        }
    }
}

/// What was last packed, beside its sources, for as long as equal ones may follow.
pub(super) struct Recent<T> {
    likeness: Option<Likeness>,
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

    /// The first `sibling` of what was packed from equal sources. If there is none, it is what
    /// `pack` makes, which is remembered as `hold` wraps it.
    pub(super) fn share_or_pack<L: Clone>(
        &mut self,
        sources: &[Option<&Constant>],
        sibling: impl Fn(&T) -> Result<Option<L>>,
        pack: impl FnOnce() -> Result<L>,
        hold: impl FnOnce(L) -> T,
    ) -> Result<L> {
        let mut equal = self.entries.iter().filter(|(own, _)| are_equal(own, sources));
        if let Some(sibling) = equal.find_map(|(_, held)| sibling(held).transpose()) {
            return sibling;
        }
        let (layer, sources) = (pack()?, sources.iter().map(|source| source.cloned()).collect());
        self.entries.truncate(CAPACITY - 1);
        self.entries.insert(0, (sources, hold(layer.clone())));
        Ok(layer)
    }
}

fn are_equal(a: &Sources, b: &[Option<&Constant>]) -> bool {
    let is_equal = |pair| match pair {
        (Some(a), Some(b)) => Constant::is_same_as(a, b),
        (a, b) => a.is_none() && b.is_none(),
    };
    a.len() == b.len() && a.iter().map(Option::as_ref).zip(b.iter().copied()).all(is_equal)
}
