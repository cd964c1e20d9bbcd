//! ONNX Runtime's operators, in terms of the nodes that standard files have, so that they fuse alike.

mod attention;
mod blocks;
mod decoders;
mod dynamic;
mod embeddings;
mod fused;
mod qlinear;

use super::linear_quantization;
use super::table::Table;

pub(super) const FAMILIES: &[Table] = &[
    attention::OPERATORS,
    blocks::OPERATORS,
    decoders::OPERATORS,
    dynamic::OPERATORS,
    embeddings::OPERATORS,
    fused::OPERATORS,
    linear_quantization::CONVERSIONS,
    qlinear::OPERATORS,
];
