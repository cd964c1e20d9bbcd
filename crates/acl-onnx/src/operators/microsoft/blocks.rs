//! Matmuls and lookups whose weights have a scale for each block.

use acl_core::{DataType, Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{SRC, block_matmul, quantize};
use acl_graph::internal::{BlockFormat, Inputs, Op, QuantizedOp, ScaleGranularity};
use acl_graph::ops::{Activation, BinaryOp, Codebook, Indexing};

use crate::node::{Node, Translation};
use crate::operators::linear_quantization::scaled;
use crate::operators::table::{Table, expanded};
use crate::tensors::SmallType;

pub(super) const OPERATORS: Table = &[
    expanded("GatherBlockQuantized", gather_blocks),
    expanded("MatMulBnb4", codebook_matmul),
    expanded("MatMulNBits", n_bit_matmul),
];

/// The most inputs or outputs of a layer, which keeps products of sizes within `i64`.
const MAX_SIZE: usize = i32::MAX as usize;

fn format(node: &mut Node<'_, '_>, bits: usize) -> Result<BlockFormat> {
    let [outputs, inputs, size] = ["N", "K", "block_size"].map(|name| node.size(name, None));
    let (outputs, inputs, size) = (outputs?, inputs?, size?);
    ensure!(outputs.max(inputs) <= MAX_SIZE, "its weights cannot be {outputs} by {inputs}");
    ensure!(size.is_multiple_of(8) && (1..MAX_SIZE).contains(&size), "block_size cannot be {size}");
    Ok(BlockFormat::new(outputs, inputs, bits, size))
}

fn layer(node: &mut Node<'_, '_>, format: BlockFormat, inputs: Inputs<Value>) -> Translation {
    let op = QuantizedOp::BlockMatMul(format, Activation::Identity);
    Ok(vec![node.add_with(Op::Quantized(op), inputs)])
}

/// Bytes with each of their codes replaced by its entry in `table`.
fn looked_up<T: acl_core::Element>(node: &mut Node<'_, '_>, bytes: Value, table: &[T]) -> Value {
    let table = node.graph.list(table);
    node.add(Op::Quantized(QuantizedOp::LookUp), &[bytes, table])
}

/// Codes of 2 bits as codes of 4.
fn widened(node: &mut Node<'_, '_>, bytes: Value) -> Value {
    looked_up(node, bytes, &Vec::from_iter((0..16u8).map(|pair| pair & 3 | (pair >> 2) << 4)))
}

/// The first `count` codes of each row of bytes, as floats.
fn unpacked(node: &mut Node<'_, '_>, bytes: Value, bits: usize, count: Value) -> Value {
    let codes = looked_up(node, bytes, &Vec::from_iter((0..1 << bits).map(|code| code as f32)));
    let [start, axis] = [0i64, -1].map(|it| node.graph.list(&[it]));
    node.add(Op::Slice, &[codes, start, count, axis])
}

fn bits(node: &mut Node<'_, '_>) -> Result<usize> {
    match node.size("bits", Some(4))? {
        bits @ (2 | 4 | 8) => Ok(bits),
        bits => Err(Error::unsupported(format_args!("with {bits} bits"))),
    }
}

fn n_bit_matmul(node: &mut Node<'_, '_>) -> Translation {
    if node.flag("weight_prepacked", false)? {
        return Err(Error::unsupported("with prepacked weights"));
    }
    let bits = bits(node)?;
    // Levels 2 and 3 allow 16-bit floats, which would gain nothing.
    let int8_activations = node.int("accuracy_level", 0)? == 4;
    let format = BlockFormat { int8_activations, ..format(node, bits.max(4))? };
    let [src, mut codes, scales] = node.required_inputs()?;
    let [_, _, _, mut zero_points, groups, bias] = node.leading_inputs();
    let (outputs, blocks) = (format.outputs as i64, format.inputs.div_ceil(format.block_size));
    let by_output = |node: &mut Node<'_, '_>, part| node.reshaped(part, &[outputs, -1]);

    if bits == 2 || groups.is_some() {
        let shape = node.graph.list(&[outputs, blocks as i64]);
        zero_points = Some(match zero_points {
            Some(given) if node.constant_type(given).is_some_and(DataType::is_float) => given,
            Some(packed) => {
                let (rows, count) = (by_output(node, packed), node.graph.list(&[blocks as i64]));
                unpacked(node, rows, bits, count)
            }
            None => {
                let middle = node.graph.scalar((1 << (bits - 1)) as f32);
                node.add(Op::Expand, &[middle, shape])
            }
        });
    }
    let Some((groups, zero_points)) = groups.zip(zero_points) else {
        if bits == 2 {
            codes = widened(node, codes);
        }
        let inputs = Inputs::of([src, codes])
            .with(block_matmul::SCALES, scales)
            .with(block_matmul::ZERO_POINTS, zero_points)
            .with(block_matmul::BIAS, bias);
        return layer(node, format, inputs);
    };

    // The inputs that share a scale are not neighbours, so the weights become floats.
    let groups = node.part(groups, 0, [0, format.inputs]);
    let [scales, zero_points] = [scales, zero_points].map(|part| {
        let floats = node.add(Op::Widen, &[part]);
        let rows = by_output(node, floats);
        node.add(Op::Gather(Indexing::Slices { axis: 1 }), &[rows, groups])
    });
    let (rows, count) = (by_output(node, codes), node.graph.list(&[format.inputs as i64]));
    let codes = unpacked(node, rows, bits, count);
    let steps = node.graph.binary(codes, zero_points, BinaryOp::Sub);
    let weights = node.graph.binary(steps, scales, BinaryOp::Mul);
    let weights = node.add(Op::CastLike, &[weights, src]);
    Ok(vec![node.graph.fully_connected(src, weights, bias)])
}

/// The blocks run through the whole matrix, and the first code of a byte is its high half.
fn codebook_matmul(node: &mut Node<'_, '_>) -> Translation {
    node.ignore::<i64>("training_mode")?;
    let codebook = match node.required::<i64>("quant_type")? {
        0 => Codebook::Fp4,
        1 => Codebook::Nf4,
        other => return Err(Error::unsupported(format_args!("with quant_type {other}"))),
    };
    let format @ BlockFormat { outputs, inputs, block_size, .. } = format(node, 4)?;
    let [src, codes, scales] = node.required_inputs()?;
    let codes = looked_up(node, codes, &Vec::from_iter((0..=u8::MAX).map(|it| it.rotate_left(4))));
    let (count, is_by_output) = (outputs as i64 * inputs as i64, node.flag("transB", true)?);
    // The scale of each run of so many elements, which must divide a block.
    let scales_of_runs = |node: &mut Node<'_, '_>, size: usize| {
        let [zero, end, step] = [0, count, size as i64].map(|it| node.graph.scalar(it));
        let starts = node.add(Op::Range, &[zero, end, step]);
        let blocks = node.with_integer(BinaryOp::Div, starts, block_size as i64);
        node.item(scales, blocks)
    };
    let size = 1 << (inputs | block_size).trailing_zeros();
    if size >= 8 && is_by_output {
        let scales = scales_of_runs(node, size);
        let format = BlockFormat { block_size: size, codebook: Some(codebook), ..format };
        return layer(node, format, Inputs::of([src, codes]).with(block_matmul::SCALES, scales));
    }
    let (levels, scales) = (looked_up(node, codes, codebook.levels()), scales_of_runs(node, 1));
    let levels = node.part(levels, 0, [0, count as usize]);
    let weights = scaled(node, levels, scales, ScaleGranularity::PerTensor);
    let weights = node.reshaped(weights, &[outputs as i64, inputs as i64]);
    Ok(vec![match is_by_output {
        true => node.graph.fully_connected(src, weights, None),
        false => node.graph.mat_mul(src, weights),
    }])
}

/// An embedding. A table of rows of integers stays as small as it is.
fn gather_blocks(node: &mut Node<'_, '_>) -> Translation {
    let (bits, block_size) = (bits(node)?, node.size("block_size", Some(128))?);
    let [gather_axis, axis] = [node.int("gather_axis", 0)?, node.int("quantize_axis", 1)?];
    let [table, indices, scales] = node.required_inputs()?;
    let zero_points = node.optional_input(SRC.nth(3));
    let small = node.tensors.small(table);
    let stored = small.and_then(|it| it.stored);
    let rank = stored.map(|(_, shape)| shape.rank());
    let rank = rank.or(node.constant(scales).map(|it| it.view().info().rank())).unwrap_or(2);
    let has_rows = rank >= 2
        && [gather_axis, axis].map(|it| it.rem_euclid(rank as isize) as usize) == [0, rank - 1];
    let pick = |node: &mut Node<'_, '_>, table| {
        node.add(Op::Gather(Indexing::Slices { axis: gather_axis }), &[table, indices])
    };
    let is_float = small.is_some_and(|it| it.kind.range().is_none());
    ensure!(block_size > 0 || is_float, "block_size cannot be 0");

    let (codes, zero_points) = match (small.map(|it| it.kind), stored) {
        (None, _) if !has_rows => {
            return Err(Error::unsupported("of bytes, other than by rows that have the blocks"));
        }
        (None, _) if bits == 2 => {
            let (codes, count) = (pick(node, table), node.size_along(scales, rank as isize - 1));
            let zero_points = match zero_points.map(|it| pick(node, it)) {
                Some(packed) => unpacked(node, packed, bits, count),
                None => filled_like(node, scales, 2.0, pick),
            };
            (widened(node, codes), Some(zero_points))
        }
        (None, _) => (pick(node, table), zero_points.map(|it| pick(node, it))),
        (Some(SmallType::Integer { bits: 4, is_signed }), Some((bytes, shape)))
            if has_rows && shape[rank - 1].is_multiple_of(2) =>
        {
            let mut dims = Vec::from_iter(shape.iter().map(|&size| size as i64));
            dims[rank - 1] /= 2;
            let rows = node.reshaped(bytes, &dims);
            // Flipping the sign of each code adds eight to it.
            let (flips, shift) = if is_signed { (0x88u8, 8.0) } else { (0, 0.0) };
            let (codes, flips) = (pick(node, rows), node.graph.scalar(flips));
            let zero_points = match zero_points.map(|it| pick(node, it)) {
                Some(given) => {
                    let given = node.add(Op::Cast(DataType::F32), &[given]);
                    Some(node.with_number(BinaryOp::Add, given, shift))
                }
                None => (!is_signed).then(|| filled_like(node, scales, 0.0, pick)),
            };
            (node.graph.binary(codes, flips, BinaryOp::Xor), zero_points)
        }
        _ => {
            let size = if block_size == 0 { MAX_SIZE } else { block_size };
            let granularity = ScaleGranularity::PerBlock { axis, size };
            let values = match is_float {
                true => scaled(node, table, scales, granularity),
                false => {
                    let inputs = Inputs::from_iter([Some(table), Some(scales), zero_points]);
                    node.add_with(Op::Quantized(QuantizedOp::Dequantize(granularity, None)), inputs)
                }
            };
            return Ok(vec![pick(node, values)]);
        }
    };
    let inputs = Inputs::of([codes, pick(node, scales)]).with(quantize::ZERO_POINTS, zero_points);
    let bits = if small.is_some() { 4 } else { bits.max(4) };
    let op = QuantizedOp::DequantizeBlocks { bits, block_size };
    Ok(vec![node.add_with(Op::Quantized(op), inputs)])
}

/// `number` for each of the scales that `pick` takes.
fn filled_like(
    node: &mut Node<'_, '_>,
    scales: Value,
    number: f32,
    pick: impl Fn(&mut Node<'_, '_>, Value) -> Value,
) -> Value {
    let picked = pick(node, scales);
    let operands = [node.graph.scalar(number), node.shape_of(picked)];
    node.add(Op::Expand, &operands)
}
