//! Matmuls whose weights are dequantised block by block, as layers that keep them in 4 or 8 bits.

use acl_core::{DataType, Tensor};
use acl_runtime::ops::Activation;

use crate::ir::ports::{SRC, block_matmul, mat_mul, quantize};
use crate::ir::{BlockFormat, Inputs, Node, Op, QuantizedOp, ScaleGranularity, ValueId};
use crate::passes::editor::Editor;
use crate::slot::resolved;

pub(super) fn on_codes(graph: &mut Editor<'_>, matmul: &Node) -> Option<ValueId> {
    let (src, matrix) = (matmul.input(mat_mul::LEFT)?, matmul.input(mat_mul::RIGHT)?);
    let mut dequantize = graph.producer(matrix)?;
    let is_transposed = match &dequantize.op {
        Op::TransposeMatrices | Op::Transpose(None) => true,
        op => *op == Op::Transpose(Some(vec![1, 0])),
    };
    if is_transposed {
        dequantize = graph.producer(dequantize.input(SRC)?)?;
    }
    let Op::Quantized(QuantizedOp::Dequantize(ScaleGranularity::PerBlock { axis, size }, _)) =
        dequantize.op
    else {
        return None;
    };
    let [inputs, outputs] = graph.fixed_shape(matrix)?[..] else { return None };
    let runs_along_depth = resolved(axis, 2)? == usize::from(is_transposed);
    // The codes are padded to whole blocks, which must not make them much longer.
    let suits_kernels = size.is_multiple_of(8) && (1..=2 * inputs).contains(&size) && outputs > 0;
    if !runs_along_depth || !suits_kernels || !graph.is_float(matrix) {
        return None;
    }

    let blocks = inputs.div_ceil(size);
    let mut by_output = |port, width: usize| {
        let mut part = graph.folded(dequantize.input(port)?)?;
        if !is_transposed {
            part = graph.add(Op::Transpose(None), &[part]);
        }
        (graph.fixed_shape(part)? == [outputs, width]).then_some(part)
    };
    let (codes, scales) = (by_output(SRC, inputs)?, by_output(quantize::SCALES, blocks)?);
    let zero_points = match dequantize.inputs.has(quantize::ZERO_POINTS) {
        true => Some(by_output(quantize::ZERO_POINTS, blocks)?),
        false => None,
    };
    let codes = Codes::of(graph, codes)?;
    let zero_points = match zero_points {
        Some(given) => graph.add(Op::Cast(DataType::F32), &[given]),
        None => graph.number(0.0)?,
    };
    let zero_points = graph.constant(zero_points)?.view().to_vec::<f32>().ok()?;
    let zero_points = zero_points.iter().map(|zero| zero + f32::from(codes.shift));
    let middle = f32::from(1u8 << (codes.bits - 1));
    let zero_points = match zero_points.clone().all(|zero| zero == middle) {
        true => None,
        false => {
            let all = Vec::from_iter(zero_points.cycle().take(outputs * blocks));
            Some(graph.tensor(Tensor::from_slice(&all, [outputs, blocks]).ok()?))
        }
    };

    let packed = graph.tensor(codes.packed([outputs, inputs], blocks * size)?);
    let parts = Inputs::of([src])
        .with(block_matmul::CODES, packed)
        .with(block_matmul::SCALES, scales)
        .with(block_matmul::ZERO_POINTS, zero_points);
    let format = BlockFormat::new(outputs, inputs, codes.bits, size);
    let op = Op::Quantized(QuantizedOp::BlockMatMul(format, Activation::Identity));
    Some(graph.add_with_gaps(op, parts))
}

/// Integers, one to a byte.
struct Codes {
    bytes: Vec<u8>,
    /// What makes them unsigned.
    shift: u8,
    /// The fewest that the kernels take, and that hold them all.
    bits: usize,
}

impl Codes {
    fn of(graph: &Editor<'_>, integers: ValueId) -> Option<Self> {
        let view = graph.constant(integers)?.view();
        let shifts = match view.info().data_type() {
            DataType::U8 => [0, 0],
            DataType::I8 => [8, 128],
            _ => return None,
        };
        let bytes = view.reinterpret(DataType::U8).ok()?.to_vec::<u8>().ok()?;
        let are_nibbles = bytes.iter().all(|byte| byte.wrapping_add(shifts[0]) < 16);
        let (shift, bits) = if are_nibbles { (shifts[0], 4) } else { (shifts[1], 8) };
        Some(Self { bytes, shift, bits })
    }

    /// Rows of `padded` codes.
    fn packed(&self, [outputs, inputs]: [usize; 2], padded: usize) -> Option<Tensor> {
        let per_byte = 8 / self.bits;
        let mut packed = vec![0u8; outputs * padded / per_byte];
        for (to, row) in packed.chunks_mut(padded / per_byte).zip(self.bytes.chunks(inputs)) {
            for (byte, codes) in to.iter_mut().zip(row.chunks(per_byte)) {
                let codes = codes.iter().rev().map(|code| code.wrapping_add(self.shift));
                *byte = codes.reduce(|high, low| high << 4 | low)?;
            }
        }
        Tensor::from_slice(&packed, [packed.len()]).ok()
    }
}
