//! A block of one head's queries, and the keys that each of them sees.

use std::ops::Range;

use acl_kernels::internal::{Block, Mask};

use super::formula::{Formula, ScoreStep};

/// The most queries in a block. Packing a block of keys then costs a few percent.
pub(super) const QUERY_BLOCK: usize = 256;

/// The mask of each step of the formula that has one.
pub(super) type Masks<'a> = [Option<Mask<'a>>; ScoreStep::LIMIT];

/// The matrices of one block of queries.
#[derive(Clone, Copy)]
pub(super) struct Head<'a> {
    pub(super) formula: &'a Formula<'a>,
    pub(super) q: Block<'a>,
    pub(super) k: Block<'a>,
    pub(super) v: Block<'a>,
    /// They have a row for each query.
    pub(super) masks: Masks<'a>,
    /// The position of the first query.
    pub(super) position: isize,
    /// Whether the rows are one query of several heads, and so all have that position.
    pub(super) is_group: bool,
    /// The keys that are filled, and that no mask is too short for.
    pub(super) length: usize,
    /// The result of a query that sees no key.
    pub(super) blind_result: f32,
}

impl<'a> Head<'a> {
    /// The keys that `query` may see, the masks' values aside.
    pub(super) fn visible(&self, query: usize) -> Range<usize> {
        let options = self.formula.options;
        let position = self.position + if self.is_group { 0 } else { query as isize };
        let clamp = |key: isize| key.clamp(0, self.length as isize) as usize;
        let right = if options.causal { Some(0) } else { options.right_window };
        let end =
            right.map_or(self.length, |right| clamp((position + 1).saturating_add_unsigned(right)));
        options.left_window.map_or(0, |left| clamp(position.saturating_sub_unsigned(left)))..end
    }

    /// A block of `query` alone.
    pub(super) fn only(&self, query: usize) -> Self {
        let row = |all: Block<'a>| all.part(&[query..query + 1, 0..all.shape()[1]]);
        let masks = self.masks.map(|it| it.map(|it| Mask { elements: row(it.elements), ..it }));
        Self { q: row(self.q), masks, position: self.position + query as isize, ..*self }
    }
}
