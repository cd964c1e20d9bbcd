//! What each ONNX operator becomes. Each family's file has a table of its operators.

mod attention;
mod casts;
mod elementwise;
mod layers;
mod losses;
mod microsoft;
mod movement;
mod normalization;
mod quantized;
mod recurrent;
mod reduction;
mod selection;
mod table;
mod tensors;
mod vision;

use std::collections::HashMap;
use std::sync::LazyLock;

use acl_core::Error;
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
    layers::OPERATORS,
    losses::OPERATORS,
    movement::OPERATORS,
    normalization::OPERATORS,
    quantized::OPERATORS,
    recurrent::OPERATORS,
    reduction::OPERATORS,
    selection::OPERATORS,
    tensors::OPERATORS,
    vision::OPERATORS,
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
    BY_NAME.get(&[domain, operator]).ok_or_else(|| Error::unsupported(""))?.translate(node)
}
