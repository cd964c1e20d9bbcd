//! CausalConvWithState: a depthwise convolution over a signal that arrives in chunks.

use acl_core::ensure;
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::ops::{Activation, BinaryOp, ConvOptions, Indexing, Sliding};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[expanded("CausalConvWithState", causal_conv)];

const TIME: isize = 2;
const SILU: Activation = Activation::Swish { beta: 1.0 };

struct Filter {
    weights: Value,
    bias: Option<Value>,
    dilation: usize,
    activation: Option<Activation>,
}

fn causal_conv(node: &mut Node<'_, '_>) -> Translation {
    let ([src, weights], [.., bias, past]) = (node.required_inputs()?, node.leading_inputs::<4>());
    let dilation = node.size("dilation", Some(1))?;
    ensure!(dilation > 0, "dilation cannot be 0");
    let activations = [("none", None), ("silu", Some(SILU)), ("swish", Some(SILU))];
    let filter =
        Filter { weights, bias, dilation, activation: node.choice("activation", &activations)? };

    let (taps, mut length) = (node.size_at(weights, TIME), node.size_at(src, TIME));
    let gaps = node.with_integer(BinaryOp::Sub, taps, 1);
    let history = node.with_integer(BinaryOp::Mul, gaps, dilation as i64);
    let rows = node.add(Op::Shape { start: 0, end: TIME }, &[src]);
    if let Some(past) = past {
        let given = node.size_at(past, TIME);
        let fits = node.graph.binary(given, history, BinaryOp::Equal);
        length = node.checked(length, fits, "the state is not as long as the kernel's reach");
    }
    let past = past.unwrap_or_else(|| node.zeros(src, &[rows, history]));
    // A convolution needs one whole window, which an empty chunk lacks.
    let extra = node.one_if_zero(length);
    let extra = node.zeros(src, &[rows, extra]);
    let signal = node.graph.concat(&[past, src, extra], TIME);

    let channels = node.constant(weights).and_then(|it| it.view().shape().first().copied());
    let result = match channels {
        Some(channels) => filter.convolve(node, signal, channels),
        None => filter.multiply_windows(node, signal, [length, taps]),
    };
    let (start, end) =
        (node.graph.list(&[0i64]), node.graph.binary(length, history, BinaryOp::Add));
    let result = node.graph.slice(result, start, length, &[TIME]);
    Ok(vec![result, node.graph.slice(signal, length, end, &[TIME])])
}

impl Filter {
    fn convolve(&self, node: &mut Node<'_, '_>, signal: Value, channels: usize) -> Value {
        let options = ConvOptions::default()
            .sliding(Sliding::default().dilations([self.dilation]))
            .groups(channels)
            .activation(self.activation.unwrap_or(Activation::Identity));
        node.graph.conv(signal, self.weights, self.bias, &options)
    }

    /// For weights that are computed, since a convolution must be told the number of its groups.
    fn multiply_windows(
        &self,
        node: &mut Node<'_, '_>,
        signal: Value,
        [length, taps]: [Value; 2],
    ) -> Value {
        let (starts, taps) = (node.count_to(length), node.count_to(taps));
        let starts = node.graph.unsqueeze(starts, &[1]);
        let offsets = node.with_integer(BinaryOp::Mul, taps, self.dilation as i64);
        let places = node.graph.binary(starts, offsets, BinaryOp::Add);
        let [wide, weights] = [signal, self.weights].map(|it| node.add(Op::Widen, &[it]));
        let windows = node.graph.gather(wide, places, Indexing::Slices { axis: TIME });
        let columns = node.graph.transpose(weights);
        let sums = node.graph.mat_mul(windows, columns);
        let mut result = node.graph.squeeze(sums, &[-1]);
        if let Some(bias) = self.bias {
            let bias = node.add(Op::Widen, &[bias]);
            let bias = node.graph.unsqueeze(bias, &[1]);
            result = node.graph.binary(result, bias, BinaryOp::Add);
        }
        let result = self.activation.map_or(result, |it| node.graph.activation(result, it));
        node.graph.cast_like(result, signal)
    }
}
