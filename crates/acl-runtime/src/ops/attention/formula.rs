//! What becomes of the products of queries and keys on their way to being weights.

use acl_kernels::internal::MaskRule;

use super::AttentionOptions;

/// The scores are multiplied by a factor, and then masked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoreStep {
    /// The factor.
    pub factor: f32,
    /// What the step's mask does, if it has one.
    pub mask: Option<MaskRule>,
}

impl ScoreStep {
    /// The most steps that one attention takes: enough for four masks between five factors.
    pub const LIMIT: usize = 5;
}

/// The settings that all the heads of a run share.
pub(super) struct Formula<'a> {
    pub(super) options: &'a AttentionOptions,
    /// The factor on the queries.
    pub(super) query_scale: f32,
    /// The factor on the products, before the soft cap.
    pub(super) product_scale: f32,
    /// What follows the soft cap.
    pub(super) steps: &'a [ScoreStep],
    /// Whether zeros replace the softmax of a query where it is NaN, as it is if a score is NaN or
    /// infinity, or if all are minus infinity.
    pub(super) nan_weights_are_zero: bool,
}
