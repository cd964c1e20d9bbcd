//! From the scores of all images and classes to one list of detections. Every operator that
//! suppresses boxes is this engine and a way to locate a box.

use super::SuppressionOptions;
use super::candidates::{Candidate, best, candidate, number, score};
use super::geometry::Corners;
use crate::operator::prelude::*;

/// Gives the box of an image, a class and an index.
pub(super) type Locate<'a> = &'a (dyn Fn([usize; 3]) -> Corners + Sync);

/// The dimensions of three-dimensional `scores`.
pub(super) fn score_dims(scores: &TensorInfo) -> Result<[usize; 3]> {
    expect_float("scores", scores)?;
    let [a, b, c] = *scores.shape() else { bail!("scores are {scores}, but must have rank 3") };
    Ok([a, b, c])
}

/// Options and sizes. Within an image, a candidate's number is `class * boxes + index`.
#[derive(Clone, Copy)]
struct Detector {
    options: SuppressionOptions,
    classes: usize,
    boxes: usize,
}

/// The plan of an operator that suppresses boxes.
pub(crate) struct DetectionPlan {
    detector: Detector,
    lists: Reservation<Candidate>,
    /// The winners of each contest.
    counts: Reservation<usize>,
    corners: SlotReservation<Corners>,
    /// The rows past the count are left as they are, so the two outputs cannot be staged whole.
    kept_scores: Staged,
    kept_boxes: Staged,
}

impl DetectionPlan {
    /// Declares the outputs, whose scores and boxes have the types of the last two arguments.
    pub(super) fn new(
        planner: &mut Planner<'_>,
        options: SuppressionOptions,
        [images, classes, boxes]: [usize; 3],
        [like_scores, like_boxes]: [&TensorInfo; 2],
    ) -> Result<Self> {
        options.check()?;
        ensure!(u32::try_from(classes * boxes).is_ok(), "an image has over 2^32 scores");
        let detector = Detector { options, classes, boxes };
        let per_class = boxes.min(options.max_candidates).min(options.max_per_class);
        let rows = images * options.max_per_image.min(detector.classes_per_box() * per_class);
        planner.output("indices", TensorInfo::new([rows, 3], DataType::I64)?)?;
        let kept_scores = planner.output("scores", encoded_like([rows], like_scores)?)?;
        let kept_boxes = planner.output("boxes", encoded_like([rows, 4], like_boxes)?)?;
        planner.output("count", TensorInfo::new([], DataType::I64)?)?;

        let (budget, scores) = (&mut planner.budget, images * classes * boxes);
        Ok(Self {
            detector,
            lists: budget.reserve(scores),
            counts: budget.reserve(scores / detector.contest_len().max(1)),
            corners: budget.reserve_for_work(boxes, scores.saturating_mul(4)),
            kept_scores: Staging::F32_CONTIGUOUS.reserve(&kept_scores, budget),
            kept_boxes: Staging::F32_CONTIGUOUS.reserve(&kept_boxes, budget),
        })
    }

    /// Fills the first rows of the outputs, given scores of `[images, classes, boxes]`.
    pub(super) fn run(&self, run: &mut Run<'_>, scores: &[f32], locate: Locate<'_>) -> Result<()> {
        let ([], [mut indices, kept_scores, kept_boxes, mut count]) = run.operands();
        if indices.info().is_empty() {
            return count.set(&[], 0i64);
        }
        let detector @ Detector { options, classes, boxes } = self.detector;
        let (per_image, len) = (classes * boxes, detector.contest_len());
        let (lists, counts) = (run.claim(&self.lists)?, run.claim(&self.counts)?);
        let slots = run.claim(&self.corners)?;
        let contests = (Chunks::new(lists, len), Chunks::new(counts, 1));
        run.ctx.for_each_with(slots, contests, |((at, list), (_, count)), scratch| {
            let (image, class) = (at * len / per_image, at * len % per_image / boxes);
            let scores = &scores[image * per_image..][..per_image];
            let locate = |number| locate([image, number / boxes, number % boxes]);
            count[0] = detector.contest(scores, class, list, locate, scratch);
            Ok(())
        })?;

        // Each image's winners are moved to the front of its lists, and its count to the first.
        let images = lists.chunks_mut(per_image).zip(counts.chunks_mut(per_image / len));
        for (lists, counts) in images {
            let total = counts.iter().enumerate().fold(0, |total, (at, &count)| {
                lists.copy_within(at * len..at * len + count, total);
                total + count
            });
            let kept = best(&mut lists[..total], options.max_per_image);
            let group = |kept| if options.sort_by_score { 0 } else { number(kept) / boxes };
            kept.sort_unstable_by_key(|&kept| (group(kept), kept));
            counts[0] = kept.len();
        }
        let found = || {
            let images = lists.chunks(per_image).zip(counts.iter().step_by(per_image / len));
            images.enumerate().flat_map(|(image, (list, &count))| {
                let place = move |at| [image, at / boxes, at % boxes];
                list[..count].iter().map(move |&kept| (place(number(kept)), score(kept)))
            })
        };
        let rows = found().count();
        count.set(&[], rows as i64)?;
        for (mut row, (place, _)) in indices.rows_mut::<i64>()?.zip(found()) {
            row.iter_mut().zip(place).for_each(|(to, index)| *to = index as i64);
        }
        let mut write =
            |staged: &Staged, dst: TensorViewMut<'_>, values: &mut dyn Iterator<Item = f32>| {
                staged.write(run.ctx, dst.narrow(0, 0..rows)?, &mut run.workspace, |dst, _| {
                    dst.into_slice()?.iter_mut().zip(values).for_each(|(to, value)| *to = value);
                    Ok(())
                })
            };
        write(&self.kept_scores, kept_scores, &mut found().map(|(_, score)| score))?;
        write(&self.kept_boxes, kept_boxes, &mut found().flat_map(|(place, _)| locate(place)))
    }
}

impl Detector {
    /// A contest is among the boxes of one class, or of all classes of an image.
    fn contest_len(&self) -> usize {
        if self.options.classes_per_box.is_some() { self.classes * self.boxes } else { self.boxes }
    }

    fn classes_per_box(&self) -> usize {
        let classes = self.foreground().count();
        self.options.classes_per_box.map_or(classes, |limit| limit.min(classes))
    }

    fn foreground(&self) -> impl Iterator<Item = usize> {
        (0..self.classes).filter(|&class| Some(class) != self.options.background)
    }

    /// Leaves the winners at the front of `list`, and counts them. `scores` are one image's.
    fn contest(
        &self,
        scores: &[f32],
        class: usize,
        list: &mut [Candidate],
        locate: impl Fn(usize) -> Corners,
        scratch: &mut [Corners],
    ) -> usize {
        let (options, boxes) = (self.options, self.boxes);
        let mut len = 0;
        let mut enter = |score: f32, number| {
            if score > options.score_threshold {
                list[len] = candidate(score, number);
                len += 1;
            }
        };
        if options.classes_per_box.is_none() {
            if Some(class) != options.background {
                (class * boxes..(class + 1) * boxes).for_each(|at| enter(scores[at], at));
            }
            return options.suppress(&mut list[..len], locate, scratch);
        }

        let classes_of = |index: usize| {
            let numbers = self.foreground().map(move |class| class * boxes + index);
            numbers.filter(|&at| !scores[at].is_nan()).map(|at| candidate(scores[at], at))
        };
        let tops = (0..boxes).filter_map(|index| classes_of(index).min());
        tops.for_each(|top| enter(score(top), number(top)));
        let kept = options.suppress(&mut list[..len], locate, scratch);
        len = kept;
        for at in 0..kept {
            let mut previous = candidate(scores[number(list[at])], number(list[at]));
            for _ in 1..self.classes_per_box() {
                let runners_up =
                    classes_of(number(previous) % boxes).filter(|&other| other > previous);
                let Some(next) = runners_up.min() else { break };
                (list[len], previous) = (next, next);
                len += 1;
            }
        }
        len
    }
}
