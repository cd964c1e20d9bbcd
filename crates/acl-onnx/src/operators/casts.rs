//! Operators that change the type of elements.

use acl_core::{Error, Result};
use acl_graph::internal::Op;

use super::table::{Table, direct};
use crate::node::Node;
use crate::tensors::data_type;

pub(super) const OPERATORS: Table = &[
    direct("Cast", cast),
    direct("CastLike", |node| ignore_float8_options(node).map(|()| Op::CastLike)),
];

fn cast(node: &mut Node<'_, '_>) -> Result<Op> {
    ignore_float8_options(node)?;
    let to_elements = |error: Error| Error::new(error.kind(), format_args!("to {error}"));
    Ok(Op::Cast(data_type(node.required("to")?).map_err(to_elements)?))
}

fn ignore_float8_options(node: &mut Node<'_, '_>) -> Result<()> {
    node.ignore::<i64>("saturate")?;
    node.ignore::<&[u8]>("round_mode")
}
