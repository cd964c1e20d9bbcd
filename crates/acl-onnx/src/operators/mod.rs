//! What each ONNX operator becomes. A family's file answers `None` to the others' operators.

mod attention;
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

pub(crate) use self::quantized::MICROSOFT;
use crate::node::{Node, Translation};

const FAMILIES: &[fn(&str, &mut Node<'_, '_>) -> Translation] = &[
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

pub(crate) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let outputs = FAMILIES.iter().find_map(|family| family(operator, node).transpose());
    outputs.unwrap_or_else(|| Err(Error::unsupported("")))
}
