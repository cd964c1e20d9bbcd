//! Which positions of a decoder's cache hold tokens, and which hold padding.

#[derive(Debug, Default)]
pub(super) struct History {
    batch: usize,
    /// Position after position, with an entry for each sequence.
    is_token: Vec<bool>,
}

impl History {
    /// The entries that lists start with room for, so that they seldom grow.
    pub(super) const ROOM: usize = 8192;

    pub(super) fn len(&self) -> usize {
        self.is_token.len().checked_div(self.batch).unwrap_or(0)
    }

    /// The number of sequences, once there are positions.
    pub(super) fn batch(&self) -> Option<usize> {
        (!self.is_token.is_empty()).then_some(self.batch)
    }

    /// Adds `count` positions, in which each sequence has padding and then its tokens.
    pub(super) fn extend(&mut self, tokens: &[&[u32]], count: usize) {
        self.batch = tokens.len();
        self.is_token.reserve(Self::ROOM.saturating_sub(self.is_token.len()));
        for position in 0..count {
            self.is_token.extend(tokens.iter().map(|own| position + own.len() >= count));
        }
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.is_token.truncate(length * self.batch);
    }

    pub(super) fn mask(&self, sequence: usize) -> impl Iterator<Item = bool> {
        self.is_token.iter().copied().skip(sequence).step_by(self.batch)
    }
}
