//! The boxes of object detectors: making priors, applying deltas, and suppressing overlaps.

mod candidates;
mod detection_output;
mod detector;
mod geometry;
mod nms;
mod options;
mod prior_box;
mod proposals;
mod transform;

pub use detection_output::{DetectionOutput, DetectionOutputOptions};
pub use geometry::{BoxCoding, BoxFormat};
pub use nms::{NonMaxSuppression, NonMaxSuppressionOptions};
pub use options::{Suppression, SuppressionOptions};
pub use prior_box::{PriorBox, PriorBoxOptions};
pub use proposals::{GenerateProposals, GenerateProposalsOptions};
pub use transform::{BoxTransform, BoxTransformOptions};
