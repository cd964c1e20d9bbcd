//! What each ONNX operator becomes. Each family's file has a table of its operators.

mod attention;
mod casts;
mod elementwise;
mod integer_layers;
mod layers;
mod linear_quantization;
mod losses;
mod microsoft;
mod movement;
mod normalization;
mod recurrent;
mod reduction;
mod selection;
mod table;
mod tensors;
mod vision;

use std::collections::HashMap;
use std::sync::LazyLock;

use acl_core::Error;
use acl_graph::internal::ports::SRC;
use table::{Row, Table};

use crate::node::{Node, Translation};

/// The domain of ONNX's own operators, which a file may also leave empty.
pub(crate) const STANDARD: &str = "ai.onnx";
/// The domain of ONNX Runtime's own operators.
pub(crate) const MICROSOFT: &str = "com.microsoft";

const DOMAINS: &[(&str, &[Table])] = &[(STANDARD, FAMILIES), (MICROSOFT, microsoft::FAMILIES)];

const FAMILIES: &[Table] = &[
    attention::OPERATORS,
    casts::OPERATORS,
    elementwise::OPERATORS,
    integer_layers::OPERATORS,
    layers::OPERATORS,
    linear_quantization::CONVERSIONS,
    linear_quantization::DYNAMIC,
    losses::OPERATORS,
    movement::OPERATORS,
    normalization::OPERATORS,
    recurrent::OPERATORS,
    reduction::OPERATORS,
    selection::OPERATORS,
    tensors::OPERATORS,
    vision::OPERATORS,
];

/// The operators whose outputs have the [small type](crate::tensors::SmallType) of their input.
const MOVE_ELEMENTS: &[&str] = &[
    "Concat",
    "Expand",
    "Flatten",
    "Gather",
    "Pad",
    "Reshape",
    "Slice",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
];

/// Every row, with its domain.
fn rows() -> impl Iterator<Item = (&'static str, &'static Row)> {
    DOMAINS.iter().flat_map(|&(domain, families)| {
        families.iter().copied().flatten().map(move |row| (domain, row))
    })
}

pub(crate) fn translate(domain: &str, operator: &str, node: &mut Node<'_, '_>) -> Translation {
    static BY_NAME: LazyLock<HashMap<[&str; 2], &Row>> =
        LazyLock::new(|| rows().map(|(domain, row)| ([domain, row.name], row)).collect());
    let domain = if domain.is_empty() { STANDARD } else { domain };
    let row = BY_NAME.get(&[domain, operator]).ok_or_else(|| Error::unsupported(""))?;
    let small = node.optional_input(SRC).and_then(|src| node.small_type(src));
    let outputs = row.translate(node)?;
    Ok(match small.filter(|_| MOVE_ELEMENTS.contains(&operator)) {
        Some(kind) => outputs.into_iter().map(|output| node.mark_small(output, kind)).collect(),
        None => outputs,
    })
}
