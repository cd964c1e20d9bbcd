//! Moves what follows a layer into it: batch normalisation and constant scales and shifts into its
//! weights and bias, then a residual, then an activation.

use acl_runtime::ops::{Activation, BinaryOp, ConvOptions, UnaryOp};

use super::editor::Editor;
use crate::ir::{BIAS, Node, Op, RESIDUAL, Value, WEIGHTS};

/// An element-wise step after a layer.
#[derive(Clone, Copy)]
enum Tail {
    With(BinaryOp, Value),
    Activate(Activation),
}

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let src = node.input(0)?;
        match node.op {
            Op::Activation(function) => absorb(graph, src, Tail::Activate(function)),
            Op::Binary(options) if options.activation == Activation::Identity => {
                let other = node.input(1)?;
                absorb(graph, src, Tail::With(options.op, other)).or_else(|| {
                    node.op
                        .is_commutative()
                        .then(|| absorb(graph, other, Tail::With(options.op, src)))?
                })
            }
            Op::BatchNorm(options) if options.momentum.is_none() => {
                fold_batch_norm(graph, node, options.epsilon)
            }
            _ => None,
        }
    });
}

/// The result of `tail` on `src`, computed by the layer that makes `src`.
fn absorb(graph: &mut Editor<'_>, src: Value, tail: Tail) -> Option<Value> {
    let node = graph.sole_producer(src)?;
    let Op::Transpose(Some(order)) = &node.op else {
        return Layer::behind(graph, src)?.absorb(graph, tail);
    };
    let layer = Layer::behind(graph, node.input(0)?)?;
    let tail = match tail {
        Tail::Activate(_) => tail,
        Tail::With(op, other) => {
            let missing = order.len().checked_sub(graph.info(other)?.rank())? as i64;
            let other = graph.with_list(Op::Unsqueeze, other, &Vec::from_iter(0..missing))?;
            let inverse = (0..order.len()).map(|axis| order.iter().position(|&from| from == axis));
            Tail::With(
                op,
                graph.add(Op::Transpose(Some(inverse.collect::<Option<_>>()?)), &[other]),
            )
        }
    };
    let result = layer.absorb(graph, tail)?;
    Some(graph.add(node.op.clone(), &[result]))
}

fn fold_batch_norm(graph: &mut Editor<'_>, node: &Node, epsilon: f32) -> Option<Value> {
    let src = node.input(0)?;
    let has_channels =
        |layer: &Layer| layer.channels(graph).is_some_and(|channels| channels.axis == 1);
    let mut layer =
        Layer::behind(graph, src).filter(has_channels).or_else(|| Layer::identity(graph, src))?;
    let count = layer.channels(graph)?.count;
    let parameter = |at| {
        let fits =
            |&value: &Value| graph.constant(value).is_some_and(|c| c.info.shape() == [count]);
        node.input(at).filter(fits).filter(|&value| graph.is_f32(value))
    };
    let [scale, bias, mean, variance] =
        [parameter(1)?, parameter(2)?, parameter(3)?, parameter(4)?];
    let epsilon = graph.number(epsilon)?;
    let variance = graph.binary(variance, epsilon, BinaryOp::Add);
    let deviation = graph.add(Op::Unary(UnaryOp::Sqrt), &[variance]);
    let factor = graph.binary(scale, deviation, BinaryOp::Div);
    for (op, operand) in [(BinaryOp::Sub, mean), (BinaryOp::Mul, factor), (BinaryOp::Add, bias)] {
        layer.fold(graph, op, operand)?;
    }
    Some(layer.add(graph))
}

/// A copy of a node, to be changed and added in its place.
struct Layer {
    op: Op,
    inputs: Vec<Option<Value>>,
    output: Value,
}

/// The axis of a layer's output that the first axis of its weights, and its bias, run along.
#[derive(Clone, Copy)]
struct Channels {
    axis: usize,
    rank: usize,
    count: usize,
}

impl Layer {
    /// The float node that makes `output` for one user, and applies no activation yet.
    fn behind(graph: &Editor<'_>, output: Value) -> Option<Self> {
        let node = graph.sole_producer(output).filter(|_| graph.is_float(output))?;
        let mut layer = Self { op: node.op.clone(), inputs: node.inputs.clone(), output };
        let finished = layer.op.activation_mut().is_some_and(|set| *set != Activation::Identity);
        (!finished).then_some(layer)
    }

    /// A depthwise layer that changes nothing, for images whose channels are innermost. With a
    /// normalisation folded into it, it can run in bands with the layer that follows.
    fn identity(graph: &mut Editor<'_>, src: Value) -> Option<Self> {
        let info = graph.info(src).filter(|info| info.rank() == 4 && graph.is_f32(src))?;
        let channels =
            Some(info.shape()[1]).filter(|&count| count > 1 && info.strides()[1] == 1)?;
        let one = graph.number(1.0)?;
        let ones = graph.with_list(Op::Expand, one, &[channels as i64, 1, 1, 1])?;
        let op = Op::Conv(ConvOptions::default().groups(channels));
        Some(Self { op, inputs: vec![Some(src), Some(ones)], output: src })
    }

    fn input(&self, position: usize) -> Option<Value> {
        self.inputs.get(position).copied().flatten()
    }

    fn set_input(&mut self, position: usize, value: Value) {
        self.inputs.resize(self.inputs.len().max(position + 1), None);
        self.inputs[position] = Some(value);
    }

    fn add(self, graph: &mut Editor<'_>) -> Value {
        graph.add_with_gaps(self.op, self.inputs)
    }

    fn absorb(mut self, graph: &mut Editor<'_>, tail: Tail) -> Option<Value> {
        match tail {
            Tail::Activate(function) => *self.op.activation_mut()? = function,
            Tail::With(op, other) => match self.per_channel(graph, other) {
                Some(operand) => self.fold(graph, op, operand)?,
                None if op == BinaryOp::Add && self.takes_residual(graph, other) => {
                    self.set_input(RESIDUAL, other);
                }
                None => return None,
            },
        }
        Some(self.add(graph))
    }

    fn is_product(&self) -> bool {
        matches!(self.op, Op::Conv(_) | Op::FullyConnected(_))
    }

    fn shares_type(&self, graph: &Editor<'_>, value: Value) -> bool {
        graph.type_of(value) == graph.type_of(self.output)
    }

    fn takes_residual(&self, graph: &Editor<'_>, residual: Value) -> bool {
        let (Some(own), Some(other)) = (graph.info(self.output), graph.info(residual)) else {
            return false;
        };
        // In another run the addition may broadcast. Planning can stretch the residual, and the
        // layer's batch, but no other axis of the layer's output: so none may be a one that grows.
        let batch_axes = if let Op::Conv(_) = self.op { 1 } else { own.rank().saturating_sub(1) };
        let may_grow = own.shape().iter().skip(batch_axes).any(|&size| size == 1);
        self.is_product()
            && self.input(RESIDUAL).is_none()
            && self.shares_type(graph, residual)
            && own.shape() == other.shape()
            && (!may_grow || graph.fixed_info(residual).is_some())
    }

    /// `Some` if the output is `weights * something + bias` with constant weights and bias of its type.
    fn channels(&self, graph: &Editor<'_>) -> Option<Channels> {
        let shape = graph.info(self.output)?.shape();
        let (rank, last) = (shape.rank(), shape.rank().checked_sub(1)?);
        let is_list = |at| self.input(at).and_then(|v| graph.info(v)).is_none_or(|v| v.rank() <= 1);
        let axis = match self.op {
            Op::Conv(_) | Op::BatchNorm(_) if rank > 1 => 1,
            Op::FullyConnected(_) => last,
            Op::LayerNorm(options) if options.axis == -1 && is_list(WEIGHTS) && is_list(BIAS) => {
                last
            }
            _ => return None,
        };
        let known = |value| graph.constant(value).is_some() && self.shares_type(graph, value);
        let open = !(self.is_product() && self.input(RESIDUAL).is_some());
        (open && known(self.input(WEIGHTS)?) && self.input(BIAS).is_none_or(known))
            .then_some(Channels { axis, rank, count: shape[axis] })
    }

    /// A constant that varies only from channel to channel, as a list with an element for each.
    fn per_channel(&self, graph: &mut Editor<'_>, value: Value) -> Option<Value> {
        let Channels { axis, rank, count } = self.channels(graph)?;
        let shape = graph.constant(value).filter(|_| self.shares_type(graph, value))?.info.shape();
        let mut axes = (rank.checked_sub(shape.rank())?..).zip(shape.iter());
        axes.all(|(at, &size)| size == 1 || (at, size) == (axis, count)).then_some(())?;
        let list = graph.reshape(value, &[-1])?;
        match self.op {
            // The length of its rows may differ from run to run, and its parameters broadcast.
            Op::LayerNorm(_) => Some(list),
            _ => graph.with_list(Op::Expand, list, &[count as i64]),
        }
    }

    /// Applies `op` with a list of one operand for each channel to the weights and the bias.
    fn fold(&mut self, graph: &mut Editor<'_>, op: BinaryOp, operand: Value) -> Option<()> {
        if !graph.is_f32(self.output) {
            // Arithmetic on narrower parameters would round them, so they only gain a bias.
            let is_bias = op == BinaryOp::Add && self.input(BIAS).is_none();
            return is_bias.then(|| self.set_input(BIAS, operand));
        }
        let bias = match (op, self.input(BIAS)) {
            (BinaryOp::Add | BinaryOp::Sub, bias) => Some(bias.or_else(|| graph.number(0.0))?),
            (BinaryOp::Mul | BinaryOp::Div, bias) => {
                // An infinite factor would make NaN of weights of zero, and of mixed signs.
                let usable =
                    |n: &f32| if op == BinaryOp::Div { n.is_normal() } else { n.is_finite() };
                graph.constant(operand)?.view().to_vec().ok()?.iter().all(usable).then_some(())?;
                let weights = self.input(WEIGHTS)?;
                let mut column = vec![1; graph.info(weights)?.rank().max(1)];
                column[0] = -1;
                let column = graph.reshape(operand, &column)?;
                self.set_input(WEIGHTS, graph.binary(weights, column, op));
                bias
            }
            _ => return None,
        };
        if let Some(bias) = bias {
            self.set_input(BIAS, graph.binary(bias, operand, op));
        }
        Some(())
    }
}
