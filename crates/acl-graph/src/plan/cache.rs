//! The segments that were planned most recently for one place in a run.

use acl_core::Result;

use super::entry::Entry;
use super::segment::Segment;
use super::walk::Planning;

/// The one that was used last comes first.
#[derive(Debug, Default)]
pub(crate) struct SegmentCache(Vec<Segment>);

impl SegmentCache {
    /// The segment for `entry`. It is one that is there, as it is or reshaped, if any suits. At
    /// most `capacity` stay, or one.
    pub(crate) fn get(
        &mut self,
        planning: Planning<'_>,
        entry: &Entry,
        capacity: usize,
    ) -> Result<&mut Segment> {
        let found = self.0.iter().position(|segment| segment.is_for(entry));
        let at = match found.or_else(|| self.reshape(planning, entry, capacity)) {
            Some(at) => at,
            None => self.add(Segment::new(planning, entry)?, capacity),
        };
        self.0[..=at].rotate_right(1);
        Ok(&mut self.0[0])
    }

    pub(crate) fn last_used(&mut self) -> Option<&mut Segment> {
        self.0.first_mut()
    }

    /// The position of a segment that has been reshaped for `entry`.
    fn reshape(&mut self, planning: Planning<'_>, entry: &Entry, capacity: usize) -> Option<usize> {
        // The shapes of a growing state do not come back. Others may, and must then allocate
        // nothing, so a segment that cannot be reshaped back for free is left as it is.
        let shapes_recur = planning.binding.states.iter().all(|it| it.growth_axis.is_none());
        let mut has_duplicated = false;
        for at in 0..self.0.len() {
            let segment = &mut self.0[at];
            if !segment.may_suit(entry) {
                continue;
            }
            if !(segment.is_rigid() && shapes_recur) {
                if segment.reshape(planning, entry) {
                    return Some(at);
                }
            } else if !std::mem::replace(&mut has_duplicated, true) {
                let mut duplicate = segment.duplicate();
                if duplicate.reshape(planning, entry) {
                    return Some(self.add(duplicate, capacity));
                }
            }
        }
        None
    }

    fn add(&mut self, segment: Segment, capacity: usize) -> usize {
        self.0.truncate(capacity.saturating_sub(1));
        self.0.push(segment);
        self.0.len() - 1
    }
}
