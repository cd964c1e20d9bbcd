//! ONNX Runtime's operators, in terms of the nodes that standard files have, so that they fuse alike.

mod decoders;

use super::quantized;
use super::table::Table;

pub(super) const FAMILIES: &[Table] = &[decoders::OPERATORS, quantized::OF_MICROSOFT];
