//! Suppression among the boxes of one class.

use super::geometry::{Corners, overlap, sides};
use super::{Suppression, SuppressionOptions};

/// A score above a 32-bit number, so that the smallest is the best, and the first of equals.
pub(super) type Candidate = u64;

/// Maps the bits of floats to numbers in the opposite order, and back.
fn flipped(bits: u32) -> u32 {
    if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits }
}

pub(super) fn candidate(score: f32, number: usize) -> Candidate {
    // Adding zero makes the two zeros one.
    u64::from(flipped((score + 0.0).to_bits())) << 32 | number as u64
}

pub(super) fn score(candidate: Candidate) -> f32 {
    f32::from_bits(flipped((candidate >> 32) as u32))
}

pub(super) fn number(candidate: Candidate) -> usize {
    candidate as u32 as usize
}

/// Moves the best `count` to the front, in any order, and returns them.
pub(super) fn best(list: &mut [Candidate], count: usize) -> &mut [Candidate] {
    if count < list.len() { list.select_nth_unstable(count).0 } else { list }
}

impl SuppressionOptions {
    /// Moves the candidates that are kept to the front, best first, and counts them. `boxes` is
    /// scratch memory for as many. A box is only located if it has to be.
    pub(super) fn suppress(
        &self,
        list: &mut [Candidate],
        locate: impl Fn(usize) -> Corners,
        boxes: &mut [Corners],
    ) -> usize {
        let list = best(list, self.max_candidates);
        let locate = |candidate| {
            let corners = locate(number(candidate));
            (!sides(corners, self.extra()).iter().any(|&side| side < self.min_size))
                .then_some(corners)
        };
        match self.method {
            Suppression::Hard { iou } => self.hard(list, locate, boxes, [iou, 1.0]),
            Suppression::Adaptive { iou, eta } => self.hard(list, locate, boxes, [iou, eta]),
            Suppression::Linear { iou, min_score } => {
                self.soft(list, locate, boxes, min_score, |x| if x > iou { 1.0 - x } else { 1.0 })
            }
            Suppression::Gaussian { sigma, min_score } => {
                self.soft(list, locate, boxes, min_score, |x| (-x * x / sigma).exp())
            }
        }
    }

    fn extra(&self) -> f32 {
        self.inclusive.into()
    }

    fn hard(
        &self,
        list: &mut [Candidate],
        locate: impl Fn(Candidate) -> Option<Corners>,
        boxes: &mut [Corners],
        [mut iou, eta]: [f32; 2],
    ) -> usize {
        let (mut kept, mut sorted, extra) = (0, 0, self.extra());
        for at in 0..list.len() {
            if kept == self.max_per_class {
                break;
            }
            // The limit is often reached early, so the list is sorted in growing instalments.
            if at == sorted {
                let next = best(&mut list[at..], (3 * at).max(self.max_per_class).max(64));
                next.sort_unstable();
                sorted += next.len();
            }
            let Some(corners) = locate(list[at]) else { continue };
            if !boxes[..kept].iter().any(|&other| overlap(corners, other, extra) > iou) {
                (list[kept], boxes[kept]) = (list[at], corners);
                kept += 1;
                iou *= if iou > 0.5 { eta } else { 1.0 };
            }
        }
        kept
    }

    fn soft(
        &self,
        list: &mut [Candidate],
        locate: impl Fn(Candidate) -> Option<Corners>,
        boxes: &mut [Corners],
        min_score: f32,
        decay: impl Fn(f32) -> f32,
    ) -> usize {
        let (mut kept, mut len) = (0, 0);
        for at in 0..list.len() {
            if let Some(corners) = locate(list[at]) {
                (list[len], boxes[len]) = (list[at], corners);
                len += 1;
            }
        }
        while kept < self.max_per_class {
            let Some(winner) = (kept..len).min_by_key(|&at| list[at]) else { break };
            list.swap(kept, winner);
            boxes.swap(kept, winner);
            let corners = boxes[kept];
            kept += 1;
            for at in kept..std::mem::replace(&mut len, kept) {
                let decayed = score(list[at]) * decay(overlap(corners, boxes[at], self.extra()));
                if decayed >= min_score {
                    (list[len], boxes[len]) = (candidate(decayed, number(list[at])), boxes[at]);
                    len += 1;
                }
            }
        }
        kept
    }
}
