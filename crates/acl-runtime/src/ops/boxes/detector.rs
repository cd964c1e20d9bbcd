//! From the scores of all images and classes to one list of detections. Every operator that
//! suppresses boxes is this engine and a way to locate a box.

use acl_core::internal::Chunks;
use acl_core::{DataType, Result, TensorInfo, TensorViewMut, bail, ensure};

use super::SuppressionOptions;
use super::candidates::{Candidate, best, candidate, number, score};
use super::geometry::Corners;
use crate::numeric::encoded_like;
use crate::ops::{InF32, Run, expect_float};
use crate::workspace::bytes_for;

pub(super) const OUTPUTS: [&str; 4] = ["indices", "scores", "boxes", "count"];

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
pub(super) struct Detector<'a> {
    options: &'a SuppressionOptions,
    images: usize,
    classes: usize,
    boxes: usize,
}

impl<'a> Detector<'a> {
    pub(super) fn new(
        options: &'a SuppressionOptions,
        [images, classes, boxes]: [usize; 3],
    ) -> Result<Self> {
        options.check()?;
        ensure!(u32::try_from(classes * boxes).is_ok(), "an image has over 2^32 scores");
        Ok(Self { options, images, classes, boxes })
    }

    /// The infos of the [`OUTPUTS`], whose scores and boxes are of the types of these.
    pub(super) fn describe(
        &self,
        scores: &TensorInfo,
        boxes: &TensorInfo,
    ) -> Result<[TensorInfo; 4]> {
        let SuppressionOptions { max_candidates, max_per_class, max_per_image, .. } = *self.options;
        let per_class = self.boxes.min(max_candidates).min(max_per_class);
        let rows = self.images * max_per_image.min(self.classes_per_box() * per_class);
        Ok([
            TensorInfo::new([rows, 3], DataType::I64)?,
            encoded_like([rows], scores)?,
            encoded_like([rows, 4], boxes)?,
            TensorInfo::new([], DataType::I64)?,
        ])
    }

    /// What [`detect`](Self::detect) takes.
    pub(super) fn workspace(
        &self,
        [_, scores, boxes, _]: [&TensorInfo; 4],
        threads: usize,
    ) -> usize {
        bytes_for::<Candidate>(self.images * self.classes * self.boxes)
            + bytes_for::<usize>(self.images * self.classes)
            + bytes_for::<Corners>(self.boxes.saturating_mul(threads))
            + InF32::ALL.total([scores, boxes])
    }

    fn classes_per_box(&self) -> usize {
        let classes = self.foreground().count();
        self.options.classes_per_box.map_or(classes, |limit| limit.min(classes))
    }

    fn foreground(&self) -> impl Iterator<Item = usize> {
        (0..self.classes).filter(|&class| Some(class) != self.options.background)
    }

    /// Fills the first rows of the outputs, given scores of `[images, classes, boxes]`.
    pub(super) fn detect(
        &self,
        mut run: Run<'_>,
        scores: &[f32],
        locate: Locate<'_>,
        outputs: [TensorViewMut<'_>; 4],
    ) -> Result<()> {
        let [mut indices, kept_scores, kept_boxes, mut count] = outputs;
        if indices.info().is_empty() {
            return count.set(&[], 0i64);
        }
        // A contest is among the boxes of one class, or of all classes of an image.
        let per_image = self.classes * self.boxes;
        let len = if self.options.classes_per_box.is_some() { per_image } else { self.boxes };
        let lists = run.workspace.take::<Candidate>(scores.len())?;
        let counts = run.workspace.take::<usize>(scores.len() / len)?;
        let slots = run.slots(self.boxes, 4 * scores.len())?;
        let contests = (Chunks::new(lists, len), Chunks::new(counts, 1));
        run.ctx.for_each_with(slots, contests, |((at, list), (_, count)), scratch| {
            let (image, class) = (at * len / per_image, at * len % per_image / self.boxes);
            let scores = &scores[image * per_image..][..per_image];
            let locate = |number| locate([image, number / self.boxes, number % self.boxes]);
            count[0] = self.contest(scores, class, list, locate, scratch);
            Ok(())
        })?;

        // Each image's winners are moved to the front of its lists, and its count to the first.
        let images = lists.chunks_mut(per_image).zip(counts.chunks_mut(per_image / len));
        for (lists, counts) in images {
            let total = counts.iter().enumerate().fold(0, |total, (at, &count)| {
                lists.copy_within(at * len..at * len + count, total);
                total + count
            });
            let kept = best(&mut lists[..total], self.options.max_per_image);
            let classes = usize::from(!self.options.sort_by_score);
            kept.sort_unstable_by_key(|&kept| (classes * number(kept) / self.boxes, kept));
            counts[0] = kept.len();
        }
        let found = || {
            let images = lists.chunks(per_image).zip(counts.iter().step_by(per_image / len));
            images.enumerate().flat_map(|(image, (list, &count))| {
                let place = move |at| [image, at / self.boxes, at % self.boxes];
                list[..count].iter().map(move |&kept| (place(number(kept)), score(kept)))
            })
        };
        let rows = found().count();
        count.set(&[], rows as i64)?;
        for (mut row, (place, _)) in indices.rows_mut::<i64>()?.zip(found()) {
            row.iter_mut().zip(place).for_each(|(to, index)| *to = index as i64);
        }
        let mut write = |dst: TensorViewMut<'_>, values: &mut dyn Iterator<Item = f32>| {
            run.write_floats(dst.narrow(0, 0..rows)?, |dst| {
                dst.iter_mut().zip(values).for_each(|(to, value)| *to = value);
                Ok(())
            })
        };
        write(kept_scores, &mut found().map(|(_, score)| score))?;
        write(kept_boxes, &mut found().flat_map(|(place, _)| locate(place)))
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
                (class * boxes..)
                    .zip(&scores[class * boxes..][..boxes])
                    .for_each(|(at, &x)| enter(x, at));
            }
            return options.suppress(&mut list[..len], locate, scratch);
        }

        let classes_of = |index: usize| {
            let numbers = self.foreground().map(move |class| class * boxes + index);
            numbers.filter(|&at| !scores[at].is_nan()).map(|at| candidate(scores[at], at))
        };
        (0..boxes)
            .filter_map(|index| classes_of(index).min())
            .for_each(|top| enter(score(top), number(top)));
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
