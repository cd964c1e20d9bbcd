//! What each ONNX operator becomes. Each family's file has a table of its operators.

mod attention;
mod casts;
mod causal_conv;
mod elementwise;
mod gates;
mod grouped_mat_mul;
mod integer_layers;
mod layers;
mod linear_attention;
mod linear_quantization;
mod losses;
mod microsoft;
mod movement;
mod normalization;
mod packing;
mod random;
mod recurrent;
mod reduction;
mod selection;
mod signal;
mod table;
mod tensors;
mod vision;

use std::collections::HashMap;
use std::sync::LazyLock;

use acl_core::{Error, Result};
use table::{Row, Table};

/// The domain of ONNX's own operators, which a file may also leave empty.
pub(crate) const STANDARD: &str = "ai.onnx";
/// The domain of ONNX Runtime's own operators.
pub(crate) const MICROSOFT: &str = "com.microsoft";

const DOMAINS: &[(&str, &[Table])] = &[(STANDARD, FAMILIES), (MICROSOFT, microsoft::FAMILIES)];

const FAMILIES: &[Table] = &[
    attention::OPERATORS,
    casts::OPERATORS,
    causal_conv::OPERATORS,
    elementwise::OPERATORS,
    gates::OPERATORS,
    grouped_mat_mul::OPERATORS,
    integer_layers::OPERATORS,
    layers::OPERATORS,
    linear_attention::OPERATORS,
    linear_quantization::CONVERSIONS,
    linear_quantization::DYNAMIC,
    losses::OPERATORS,
    movement::OPERATORS,
    normalization::OPERATORS,
    packing::OPERATORS,
    random::OPERATORS,
    recurrent::OPERATORS,
    reduction::OPERATORS,
    selection::OPERATORS,
    signal::OPERATORS,
    tensors::OPERATORS,
    vision::OPERATORS,
];

/// The domain and the name of each operator.
#[cfg(test)]
pub(crate) fn names() -> impl Iterator<Item = [&'static str; 2]> {
    rows().map(|(domain, row)| [domain, row.name])
}

/// Every row, with its domain.
fn rows() -> impl Iterator<Item = (&'static str, &'static Row)> {
    DOMAINS.iter().flat_map(|&(domain, families)| {
        families.iter().copied().flatten().map(move |row| (domain, row))
    })
}

pub(crate) fn find(domain: &str, operator: &str) -> Result<&'static Row> {
    static BY_NAME: LazyLock<HashMap<[&str; 2], &Row>> =
        LazyLock::new(|| rows().map(|(domain, row)| ([domain, row.name], row)).collect());
    let domain = if domain.is_empty() { STANDARD } else { domain };
    BY_NAME.get(&[domain, operator]).copied().ok_or_else(|| Error::unsupported(""))
}
