//! How much of a node's result, in a run on assumed sizes, is the same in every run.

use super::size::Size;
use crate::ir::ports::{Port, SRC};
use crate::ir::{Inputs, Op, RankFrom, ShapeRule};

/// What is the same in every run. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    Type,
    Rank,
    Shape,
    Elements,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Certainty {
    pub extent: Extent,
    /// The size of the last axis is fixed, even if the others are not. A gather by coordinates
    /// takes its rank from that.
    pub last_size: bool,
}

impl From<Extent> for Certainty {
    fn from(extent: Extent) -> Self {
        Self { extent, last_size: extent >= Extent::Shape }
    }
}

impl Certainty {
    pub(super) fn of_sizes(sizes: &[Size]) -> Self {
        let is_fixed = |size: &Size| size.fixed().is_some();
        let extent = if sizes.iter().all(is_fixed) { Extent::Shape } else { Extent::Rank };
        Self { extent, last_size: sizes.last().is_none_or(is_fixed) }
    }

    /// What the two tell together.
    pub(super) fn and(self, other: Self) -> Self {
        Self { extent: self.extent.max(other.extent), last_size: self.last_size || other.last_size }
    }
}

impl Inputs<Certainty> {
    fn least(&self) -> Extent {
        self.present().map(|input| input.extent).min().unwrap_or(Extent::Elements)
    }

    /// An input that is left out is so in every run.
    fn certainty(&self, port: Port) -> Certainty {
        self.get(port).copied().unwrap_or(Extent::Elements.into())
    }

    fn reaches(&self, port: Port, extent: Extent) -> bool {
        self.certainty(port).extent >= extent
    }
}

/// What a sample of a node shows of its inputs and its first output.
#[derive(Clone, Copy)]
pub(super) struct Observed {
    /// Whether a squeeze is given any axes.
    pub lists_axes: bool,
    /// Whether the node gives its output a last axis of size one.
    pub appends_axis: bool,
}

pub(super) fn of_outputs(op: &Op, inputs: &Inputs<Certainty>, observed: Observed) -> Certainty {
    let ShapeRule { parameters, rank } = ShapeRule::of(op);
    let has_fixed_parameters =
        parameters.iter().all(|&port| inputs.reaches(port, Extent::Elements));
    let extent = match (op, inputs.least()) {
        (Op::Shape { .. }, Extent::Rank) | (Op::Random(_), Extent::Elements) => Extent::Shape,
        (Op::Shape { .. }, Extent::Shape) | (_, Extent::Elements) => Extent::Elements,
        (_, Extent::Shape) if has_fixed_parameters => Extent::Shape,
        _ if has_fixed_rank(rank, inputs, observed) => Extent::Rank,
        _ => Extent::Type,
    };
    let last_size = match op {
        Op::Unsqueeze => has_fixed_parameters && observed.appends_axis,
        Op::Identity | Op::Cast(_) => inputs.certainty(SRC).last_size,
        Op::Concat { .. } => inputs.present().all(|input| input.last_size),
        _ => false,
    };
    Certainty { extent, last_size: last_size || extent >= Extent::Shape }
}

fn has_fixed_rank(rule: RankFrom, inputs: &Inputs<Certainty>, observed: Observed) -> bool {
    let ranks = inputs.least() >= Extent::Rank;
    match rule {
        RankFrom::Nothing => true,
        RankFrom::Ranks => ranks,
        RankFrom::Length(list) => inputs.reaches(list, Extent::Shape),
        RankFrom::RanksAndLength(list) => ranks && inputs.reaches(list, Extent::Shape),
        RankFrom::RanksAndLengthOrSizes(list) => {
            observed.lists_axes && ranks && inputs.reaches(list, Extent::Shape)
        }
        RankFrom::RanksAndElements(list) => ranks && inputs.reaches(list, Extent::Elements),
        RankFrom::RanksAndLastSize(port) => ranks && inputs.certainty(port).last_size,
        RankFrom::Sizes => false,
    }
}
