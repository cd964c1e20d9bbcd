//! Operators on codes of less than a byte.

use acl_core::{DataType, Error, Result, bail, ensure};
use acl_graph::internal::ports::SRC;
use acl_graph::internal::{Op, PackingOp};
use acl_graph::ops::{CodeFormat, GgufFormat};

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("DequantizePacked", dequantize_packed),
    direct("Pack", |node| {
        let word = node.element_type("output_type")?.unwrap_or(DataType::U8);
        Ok(Op::Packing(PackingOp::Pack(code_format(node)?, word)))
    }),
    direct("Unpack", |node| Ok(Op::Packing(PackingOp::Unpack(code_format(node)?)))),
];

fn code_format(node: &mut Node<'_, '_>) -> Result<CodeFormat> {
    // A radix or a group size that is left over is refused as an unknown attribute.
    let format = match node.attribute::<i64>("bits")? {
        Some(bits @ 1..=8) => CodeFormat::new(1 << bits),
        Some(bits) => bail!("bits is {bits}, but must be from 1 to 8"),
        None => {
            CodeFormat::new(node.size("radix", None)?).group_size(node.size("group_size", None)?)
        }
    };
    Ok(format.axis(node.int("axis", -1)?))
}

fn dequantize_packed(node: &mut Node<'_, '_>) -> Translation {
    let name = String::from_utf8_lossy(node.required("format")?);
    let format = name.strip_prefix("gguf:").and_then(GgufFormat::named);
    let format = format.ok_or_else(|| Error::unsupported(format_args!("with format {name:?}")))?;
    let (shape, block) = (node.sizes("shape")?, format.block_len());
    let has_blocks = shape.last().is_some_and(|last| last % block == 0);
    ensure!(has_blocks, "shape {shape:?} must end in a multiple of {block}");
    let to = node.element_type("output_dtype")?.unwrap_or(DataType::F32);
    ensure!(to.is_float(), "output_dtype is {to}, but must be a type of floats");

    let bytes = node.input(SRC)?;
    let values = node.graph.dequantize_gguf(bytes, format);
    let shape = node.graph.list(&Vec::from_iter(shape.into_iter().map(|size| size as i64)));
    let values = node.add(Op::Reshape { allow_zero: true }, &[values, shape]);
    Ok(vec![node.graph.cast(values, to)])
}
