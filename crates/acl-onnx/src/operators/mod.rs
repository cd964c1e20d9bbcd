//! What each ONNX operator becomes. A family's file answers `None` to the others' operators.

mod attention;
mod decoders;
mod elementwise;
mod layers;
mod losses;
mod movement;
mod normalization;
mod quantized;
mod recurrent;
mod reduction;
mod selection;
mod tensors;
mod vision;

use acl_core::{Error, Result};
use acl_graph::Value;

use crate::node::{Node, Translation};

type Family = fn(&str, &mut Node<'_, '_>) -> Translation;

/// The domain of ONNX Runtime's own operators.
pub(crate) const MICROSOFT: &str = "com.microsoft";

const MICROSOFT_FAMILIES: &[Family] = &[decoders::translate, quantized::translate_microsoft];

const FAMILIES: &[Family] = &[
    attention::translate,
    elementwise::translate,
    layers::translate,
    losses::translate,
    movement::translate,
    normalization::translate,
    quantized::translate,
    recurrent::translate,
    reduction::translate,
    selection::translate,
    tensors::translate,
    vision::translate,
];

pub(crate) fn translate(
    domain: &str,
    operator: &str,
    node: &mut Node<'_, '_>,
) -> Result<Vec<Value>> {
    let families = if domain == MICROSOFT { MICROSOFT_FAMILIES } else { FAMILIES };
    let outputs = families.iter().find_map(|family| family(operator, node).transpose());
    outputs.unwrap_or_else(|| Err(Error::unsupported("")))
}
