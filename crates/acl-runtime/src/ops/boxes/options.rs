//! Which boxes a detector keeps.

use crate::operator::prelude::*;

/// What a kept box does to those with lower scores, by their intersection over union (IoU).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Suppression {
    /// It removes them.
    Hard {
        /// The largest overlap that is spared.
        iou: f32,
    },
    /// Like `Hard`, but stricter for each box that is kept, as in Caffe's SSD.
    Adaptive {
        /// The largest overlap that is spared at first.
        iou: f32,
        /// A factor on that bound for each kept box, while the bound is above one half.
        eta: f32,
    },
    /// It multiplies their scores by `1 - IoU`.
    Linear {
        /// The largest overlap that is spared.
        iou: f32,
        /// A box whose score falls below this is removed.
        min_score: f32,
    },
    /// It multiplies their scores by `exp(-IoU² / sigma)`.
    Gaussian {
        /// The width of the curve.
        sigma: f32,
        /// A box whose score falls below this is removed.
        min_score: f32,
    },
}

options! {
    /// Which boxes are kept. The limits apply in the order of the fields, and by default there are
    /// none. Of equal scores, the lower class and then the lower index come first.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct SuppressionOptions {
        /// A class that is never detected.
        pub background: Option<usize> = None,
        /// Makes all classes one: each box competes with its best score, and one that is kept is
        /// then listed with this many of its best classes. It is TensorFlow Lite's fast NMS.
        pub classes_per_box: Option<usize> = None,
        /// Only scores above this count.
        pub score_threshold: f32 = f32::NEG_INFINITY,
        /// How many of the best boxes of each class compete.
        pub max_candidates: usize = usize::MAX,
        /// A box with a side shorter than this is passed over.
        pub min_size: f32 = f32::NEG_INFINITY,
        /// How they compete.
        pub method: Suppression,
        /// How many of each class are kept.
        pub max_per_class: usize = usize::MAX,
        /// How many of the best detections of each image are kept.
        pub max_per_image: usize = usize::MAX,
        /// Whether an image's detections are ordered by score alone, rather than by class first.
        pub sort_by_score: bool = false,
        /// Whether both corners are pixels of a box, which makes its sides one longer, as in
        /// Caffe2.
        pub inclusive: bool = false,
    }

    /// Suppression within each class, and no other limit.
    pub fn new(method: Suppression);
}

impl SuppressionOptions {
    pub(super) fn check(&self) -> Result<()> {
        let (method, fraction) = (self.method, |x: f32| (0.0..=1.0).contains(&x));
        let valid = match method {
            Suppression::Hard { iou } | Suppression::Linear { iou, .. } => fraction(iou),
            Suppression::Adaptive { iou, eta } => fraction(iou) && fraction(eta),
            Suppression::Gaussian { sigma, .. } => sigma > 0.0,
        };
        ensure!(
            valid,
            "the method is {method:?}, but iou and eta must be from 0 to 1, and sigma positive"
        );
        Ok(())
    }
}
