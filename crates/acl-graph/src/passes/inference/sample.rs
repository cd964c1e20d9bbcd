//! What inference knows of one value.

use std::rc::Rc;

use acl_core::{DataType, TensorInfo};

use super::certainty::{Certainty, Extent};
use super::lists;
use super::size::{Size, Unknowns};
use crate::ir::Constant;
use crate::slot::{Slot, Storage, contiguous};

/// A value in a run on inputs of the assumed sizes, and how much of that holds in every run.
#[derive(Clone)]
pub(crate) struct Sample {
    pub(super) slot: Slot,
    pub(super) certainty: Certainty,
    /// They are there if the rank is certain.
    pub(super) sizes: Option<Rc<[Size]>>,
    /// Those of a [short list](lists::is_short_list), if they are known.
    pub(super) elements: Option<Rc<[Size]>>,
    pub(super) source: Source,
}

/// What a sample's slot came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// Its node has accepted its inputs, or it has no node.
    Lowering,
    /// A rule, since its node could not be lowered.
    Rule,
    /// A rule, and a run will add scales and zero points.
    UnknownScales,
}

impl From<&Constant> for Sample {
    fn from(constant: &Constant) -> Self {
        Self {
            slot: constant.clone().into(),
            certainty: Extent::Elements.into(),
            sizes: Some(fixed_sizes(&constant.info)),
            elements: lists::of_constant(constant).map(Rc::from),
            source: Source::Lowering,
        }
    }
}

pub(super) fn fixed_sizes(info: &TensorInfo) -> Rc<[Size]> {
    info.shape().iter().map(|&size| size.into()).collect()
}

impl Sample {
    /// A tensor of unknown elements. Without sizes, only its type is certain.
    pub(super) fn new(guess: TensorInfo, sizes: Option<Rc<[Size]>>) -> Self {
        let slot = Slot { info: guess, storage: Storage::Input(0) };
        let certainty = sizes.as_deref().map_or(Extent::Type.into(), Certainty::of_sizes);
        Self { slot, certainty, sizes, elements: None, source: Source::Lowering }
    }

    pub(super) fn scalar(data_type: DataType) -> Option<Self> {
        Some(Self::new(TensorInfo::new([], data_type).ok()?, Some([].into())))
    }

    /// One of which a rule tells the type, and nothing else.
    pub(super) fn of_any_rank(self) -> Self {
        Self { source: Source::Rule, ..Self::new(self.slot.info, None) }
    }

    /// The sample as it arrives in a body, or leaves one.
    pub(crate) fn passed(&self) -> Option<Self> {
        Some(Self::new(contiguous(&self.slot.info).ok()?, self.sizes.clone()))
    }

    /// What is certain of a value that is this in some runs, and `other` in the rest. A size of this
    /// one that `is_loose` may be anything already.
    pub(super) fn or(
        &self,
        other: &Self,
        unknowns: &Unknowns,
        is_loose: impl Fn(&Size) -> bool,
    ) -> Option<Self> {
        let (own, others) = (&self.slot.info, &other.slot.info);
        let both =
            self.sizes.as_ref().zip(other.sizes.as_ref()).filter(|(a, b)| a.len() == b.len());
        let size = |(a, b): (&Size, &Size)| {
            if a == b || is_loose(a) { a.clone() } else { unknowns.fresh() }
        };
        let sizes = both.map(|(a, b)| a.iter().zip(&**b).map(size).collect());
        let guess = contiguous(if own.is_empty() { others } else { own }).ok()?;
        (own.data_type() == others.data_type()).then(|| Self::new(guess, sizes))
    }
}
