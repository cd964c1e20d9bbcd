//! Nodes that deal in quantised tensors.

use acl_core::internal::for_element_type;
use acl_core::{DataType, Error, Granularity, Result, Tensor, TensorView, ensure};
use acl_runtime::ops::{Activation, BlockWeights};

use super::graph::{Graph, Value};
use crate::ir::ports::block_matmul::{BIAS, CODES, SCALES, ZERO_POINTS};
use crate::ir::{BlockFormat, Inputs, Op, QuantizedOp, ScaleGranularity};

/// Quantisation.
///
/// As in ONNX, a quantised value is plain integers, and its scales and zero points are other
/// values. Layers are written in floats, between a [`dequantize`](Self::dequantize) of their inputs
/// and a [`quantize`](Self::quantize) of their result. The optimiser then computes them on the
/// integers.
impl Graph {
    /// `round(src / scales) + zero_points`, saturated to the type of the zero points.
    ///
    /// ```
    /// use acl_graph::{Context, DataType, Granularity, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::F32, [3]);
    /// let (scale, zero_point) = (graph.scalar(0.5f32), graph.scalar(10u8));
    /// let codes = graph.quantize(x, scale, zero_point, Granularity::PerTensor);
    /// let rounded = graph.dequantize(codes, scale, Some(zero_point), Granularity::PerTensor);
    /// graph.output("codes", codes);
    /// graph.output("rounded", rounded);
    ///
    /// let x = TensorView::new(&[-100.0f32, 0.0, 1.1], [3])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<u8>()?, [0, 10, 12]);
    /// assert_eq!(outputs[1].as_slice::<f32>()?, [-5.0, 0.0, 1.0]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn quantize(
        &mut self,
        src: Value,
        scales: Value,
        zero_points: Value,
        granularity: Granularity,
    ) -> Value {
        let op = QuantizedOp::Quantize(self.scale_granularity(granularity), None);
        self.add(Op::Quantized(op), [src, scales, zero_points])
    }

    /// `scales * (src - zero_points)`, in the type of the scales. Zero points have that of `src`.
    pub fn dequantize(
        &mut self,
        src: Value,
        scales: Value,
        zero_points: Option<Value>,
        granularity: Granularity,
    ) -> Value {
        let op = QuantizedOp::Dequantize(self.scale_granularity(granularity), None);
        self.add(Op::Quantized(op), [src, scales].into_iter().chain(zero_points))
    }

    /// The integers, their scale and their zero point. See
    /// [`DynamicQuantize`](acl_runtime::ops::DynamicQuantize).
    pub fn dynamic_quantize(&mut self, src: Value) -> [Value; 3] {
        self.add_many(Op::Quantized(QuantizedOp::DynamicQuantize), Inputs::of([src]))
    }

    /// Like [`fully_connected`](Self::fully_connected), with weights of 4 or 8 bits that have a
    /// scale for each block. The graph keeps a copy of them until they are packed.
    pub fn fully_connected_from_blocks(
        &mut self,
        src: Value,
        weights: &BlockWeights<'_>,
        bias: Option<Value>,
    ) -> Value {
        let inputs = Inputs::of([src]).with(BIAS, bias);
        self.try_block_matmul(inputs, weights).unwrap_or_else(|error| {
            self.refuse(error);
            // The graph will not compile, so any value will do.
            src
        })
    }

    fn try_block_matmul(
        &mut self,
        mut inputs: Inputs<Value>,
        weights: &BlockWeights<'_>,
    ) -> Result<Value> {
        let outputs = weights.info()?.shape()[0];
        let block_size = weights.codes.shape()[2] * 8 / weights.bits;
        ensure!(
            block_size.is_multiple_of(8),
            "a block must have a multiple of 8 codes, not {block_size}"
        );
        let format = BlockFormat {
            codebook: weights.codebook,
            outputs,
            inputs: weights.inputs,
            bits: weights.bits,
            block_size,
            int8_activations: weights.int8_activations,
        };
        inputs.set(CODES, self.constant(copied(&weights.codes)?));
        inputs.set(SCALES, self.constant(copied(&weights.scales)?));
        if let Some(zero_points) = &weights.zero_points {
            let is_packed = weights.bits == 4 && zero_points.info().data_type() == DataType::U8;
            let zero_points = if is_packed { nibbles(zero_points) } else { copied(zero_points) };
            inputs.set(ZERO_POINTS, self.constant(zero_points?));
        }
        Ok(self.add_with_gaps(
            Op::Quantized(QuantizedOp::BlockMatMul(format, Activation::Identity)),
            inputs,
        ))
    }

    fn scale_granularity(&mut self, granularity: Granularity) -> ScaleGranularity {
        let signed = |axis| isize::try_from(axis).unwrap_or(isize::MAX);
        match granularity {
            Granularity::PerTensor => ScaleGranularity::PerTensor,
            Granularity::PerChannel { axis } => ScaleGranularity::PerChannel { axis: signed(axis) },
            Granularity::PerBlock { axis, size } => {
                ScaleGranularity::PerBlock { axis: signed(axis), size }
            }
            other => {
                self.refuse(Error::unsupported(format_args!("graphs do not take {other:?}")));
                ScaleGranularity::PerTensor
            }
        }
    }
}

fn copied(view: &TensorView<'_>) -> Result<Tensor> {
    for_element_type!(view.info().data_type(), T => match view.as_slice::<T>() {
        Ok(elements) => Tensor::from_slice(elements, view.shape()),
        Err(_) => Tensor::from_slice(&view.to_vec::<T>()?, view.shape()),
    })
}

/// Zero points of `[outputs, blocks]` at two to a byte, the low half first. Each output's start at
/// a byte.
fn nibbles(zero_points: &TensorView<'_>) -> Result<Tensor> {
    let (blocks, numbers) = (zero_points.shape()[1], zero_points.to_vec::<u8>()?);
    ensure!(numbers.iter().all(|&number| number < 16), "zero points of 4 bits must be below 16");
    let pairs = numbers.chunks(blocks.max(1)).flat_map(|output| output.chunks(2));
    let bytes = Vec::from_iter(pairs.map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << 4)));
    Tensor::from_slice(&bytes, [bytes.len()])
}
