//! Folding a constant factor or term for each channel into a layer's weights and bias.
//!
//! That is an identity only while the new parameters are of moderate size. With weights near the
//! ends of the range, products overflow or vanish where the layer's own did not. A large bias may
//! cancel with the sums, and take their digits with it.

use acl_core::DataType;
use acl_runtime::ops::{BinaryOp, ReduceOp, UnaryOp};

use super::editor::Editor;
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::ports::norm;
use crate::ir::{Node, Op, QuantizedOp, ValueId};

// A normalisation's scale and bias are treated as a layer's weights and bias.
const _: () = assert!(norm::SCALE.position() == WEIGHTS.position());
const _: () = assert!(norm::BIAS.position() == BIAS.position());

/// The most that folding raises a channel's [`Gain`] to.
const MAX_GAIN: f64 = (1 << 20) as f64;
/// The least that it lowers one to, short of zero. Weights stay far above the subnormal numbers.
const MIN_GAIN: f64 = 1e-30;
/// The most that it raises a bias to.
const MAX_BIAS: f32 = (1 << 16) as f32;

/// A copy of a node whose output is `weights * something + bias`, with constant weights and bias.
pub(super) struct Affine {
    node: Node,
    rank: usize,
    /// The axis of the output that the first axis of the weights, and the bias, run along.
    axis: usize,
    /// The size of that axis, unless the parameters broadcast along it.
    channels: Option<usize>,
}

impl Affine {
    pub(super) fn of(graph: &Editor<'_>, node: &Node) -> Option<Self> {
        let (output, weights) = (node.outputs[0], node.input(WEIGHTS)?);
        let is_known = |value| {
            graph.constant(value).is_some() && graph.type_of(value) == graph.type_of(output)
        };
        // Codes take no factor, but their layer takes a bias.
        let blocks = match node.op {
            Op::Quantized(QuantizedOp::BlockMatMul(format, _)) => Some(format),
            _ => None,
        };
        if !is_known(weights) && blocks.is_none() || !node.input(BIAS).is_none_or(is_known) {
            return None;
        }
        // These have at least the axis that they work along, and a list adds none to that.
        let is_along_rows = node.op.is_fully_connected() || matches!(node.op, Op::LayerNorm(_));
        let rank = graph.rank(output).or(is_along_rows.then_some(1))?;
        let channels = blocks.map(|it| it.outputs).or(graph.fixed_shape(weights)?.first().copied());
        let is_list =
            |port| node.input(port).and_then(|it| graph.rank(it)).is_none_or(|it| it <= 1);
        let (axis, channels) = match node.op {
            Op::Conv(_) if node.inputs.has(RESIDUAL) => return None,
            Op::Conv(_) | Op::BatchNorm(_) if rank > 1 => (1, Some(channels?)),
            _ if node.op.is_fully_connected() && !node.inputs.has(RESIDUAL) => {
                (rank.checked_sub(1)?, Some(channels?))
            }
            Op::LayerNorm(options) if options.axis == -1 && is_list(WEIGHTS) && is_list(BIAS) => {
                (rank.checked_sub(1)?, None)
            }
            _ => return None,
        };
        Some(Self { node: node.clone(), rank, axis, channels })
    }

    /// A constant that varies only from channel to channel, as a list.
    pub(super) fn per_channel(&self, graph: &mut Editor<'_>, value: ValueId) -> Option<ValueId> {
        let info = &graph.constant(value)?.info;
        let shape = info.shape();
        let fits = |(axis, &size): (usize, &usize)| {
            size == 1 || axis == self.axis && self.channels.is_none_or(|count| count == size)
        };
        let mut axes = (self.rank.checked_sub(shape.rank())?..).zip(shape.iter());
        if !axes.all(fits) || graph.type_of(self.node.outputs[0]) != Some(info.data_type()) {
            return None;
        }
        let list = graph.reshape(value, &[shape.element_count() as i64])?;
        self.channels.map_or(Some(list), |count| graph.with_list(Op::Expand, list, &[count as i64]))
    }

    /// The layer's result after `op` with a list that is [`per_channel`](Self::per_channel).
    pub(super) fn with(
        mut self,
        graph: &mut Editor<'_>,
        op: BinaryOp,
        list: ValueId,
    ) -> Option<ValueId> {
        if matches!(op, BinaryOp::Add | BinaryOp::Sub) {
            // The sums start from the bias, so a large one would round each product away.
            let terms = graph.add(Op::Cast(DataType::F32), &[list]);
            let terms = graph.constant(terms)?.view().to_vec::<f32>().ok()?;
            terms.iter().all(|term| term.abs() <= MAX_BIAS).then_some(())?;
        }
        self.fold(graph, op, list)?;
        Some(graph.add_node(self.node))
    }

    /// The layer's result after `norm`, which is a batch normalisation.
    pub(super) fn with_batch_norm(
        mut self,
        graph: &mut Editor<'_>,
        norm: &Node,
    ) -> Option<ValueId> {
        let Op::BatchNorm(options) = norm.op else { return None };
        let count = self.channels.filter(|_| self.axis == 1 && options.momentum.is_none())?;
        let fits = |&value: &ValueId| {
            graph.is_f32(value)
                && graph.constant(value).is_some_and(|it| it.info.shape() == [count])
        };
        let [scale, bias, mean, variance] = [norm::SCALE, norm::BIAS, norm::MEAN, norm::VARIANCE]
            .map(|port| norm.input(port).filter(fits));
        let epsilon = graph.number(options.epsilon)?;
        let variance = graph.binary(variance?, epsilon, BinaryOp::Add);
        let deviation = graph.add(Op::Unary(UnaryOp::Sqrt), &[variance]);
        let factor = graph.binary(scale?, deviation, BinaryOp::Div);
        self.fold(graph, BinaryOp::Sub, mean?)?;
        self.fold(graph, BinaryOp::Mul, factor)?;
        self.fold(graph, BinaryOp::Add, bias?)?;
        *self.node.op.activation_mut()? = options.activation;
        Some(graph.add_node(self.node))
    }

    fn fold(&mut self, graph: &mut Editor<'_>, op: BinaryOp, list: ValueId) -> Option<()> {
        let (weights, bias) = (self.node.input(WEIGHTS)?, self.node.input(BIAS));
        let is_bare_norm = matches!(self.node.op, Op::LayerNorm(_))
            && bias.is_none()
            && graph.constant(weights)?.as_f32() == Some(1.0)
            && graph.rank(weights) == Some(0);
        if is_bare_norm && op == BinaryOp::Mul && !graph.is_f32(weights) {
            self.node.inputs.set(WEIGHTS, list);
            return Some(());
        }
        let bias = match (op, bias) {
            (BinaryOp::Add, None) => Some(list),
            // Arithmetic on low-precision parameters would round them.
            _ if !graph.is_f32(weights) => return None,
            (BinaryOp::Sub, None) => Some(graph.add(Op::Unary(UnaryOp::Neg), &[list])),
            (BinaryOp::Mul | BinaryOp::Div, None) => None,
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, Some(bias)) => {
                Some(folded_bias(graph, bias, op, list)?)
            }
            _ => return None,
        };
        if matches!(op, BinaryOp::Mul | BinaryOp::Div) {
            let scaled = self.scaled_weights(graph, weights, op, list)?;
            self.node.inputs.set(WEIGHTS, scaled);
        }
        self.node.inputs.set(BIAS, bias);
        Some(())
    }

    /// Unless the gains become extreme, or the weights are shared and a copy would add to memory.
    fn scaled_weights(
        &self,
        graph: &mut Editor<'_>,
        weights: ValueId,
        op: BinaryOp,
        factors: ValueId,
    ) -> Option<ValueId> {
        let rank = graph.rank(weights).filter(|_| !graph.is_shared(weights))?;
        let sum = Op::Reduce { op: ReduceOp::L1, keep_dims: false, empty_means_all: false };
        let gains = graph.with_list(sum, weights, &Vec::from_iter(1..rank as i64))?;
        let pairs = magnitudes(graph, gains, factors)?;
        let gains = Vec::from_iter(pairs.map(|[before, factor]| Gain::new(before, op, factor)));
        // Training leaves dead channels, which are as good as zero before and after. And normalised
        // values are never large enough to make up for a vanishing scale. But if all channels
        // vanish, they are on a scale that the input or a later factor may undo.
        let has_live_channel = gains.iter().any(|gain| gain.after >= MIN_GAIN);
        let is_norm = matches!(self.node.op, Op::LayerNorm(_));
        let is_harmless = |gain: &Gain| has_live_channel && (is_norm || gain.was_dead());
        let suits = |gain: &Gain| gain.stays_bounded() && (!gain.vanishes() || is_harmless(gain));
        gains.iter().all(suits).then_some(())?;

        let mut column = vec![1; rank.max(1)];
        column[0] = graph.fixed_shape(factors)?.element_count() as i64;
        let column = graph.reshape(factors, &column)?;
        Some(graph.binary(weights, column, op))
    }
}

fn folded_bias(
    graph: &mut Editor<'_>,
    bias: ValueId,
    op: BinaryOp,
    list: ValueId,
) -> Option<ValueId> {
    let folded = graph.binary(bias, list, op);
    let is_moderate = |[before, after]: [f32; 2]| match op {
        // A term that cancels a large bias would bring back the digits that the bias took.
        BinaryOp::Add | BinaryOp::Sub => before <= MAX_BIAS && after <= MAX_BIAS,
        _ => after.is_finite() && after <= before.max(MAX_BIAS),
    };
    magnitudes(graph, bias, folded)?.all(is_moderate).then_some(folded)
}

/// The sum of the magnitudes of one channel's weights, before and after a factor.
struct Gain {
    before: f64,
    after: f64,
}

impl Gain {
    fn new(before: f32, op: BinaryOp, operand: f32) -> Self {
        let [before, operand] = [before, operand].map(f64::from);
        Self {
            before,
            after: if op == BinaryOp::Div { before / operand } else { before * operand },
        }
    }

    fn stays_bounded(&self) -> bool {
        self.after.is_finite() && self.after <= self.before.max(MAX_GAIN)
    }

    fn vanishes(&self) -> bool {
        0.0 < self.after && self.after < MIN_GAIN
    }

    fn was_dead(&self) -> bool {
        self.before < MAX_GAIN.recip()
    }
}

/// The magnitudes of two constant lists in pairs. Either may broadcast.
fn magnitudes(
    graph: &Editor<'_>,
    a: ValueId,
    b: ValueId,
) -> Option<impl Iterator<Item = [f32; 2]>> {
    let [a, b] = [a, b].map(|it| graph.constant(it)?.view().to_vec::<f32>().ok());
    let (a, b) = (a?, b?);
    let count = a.len().max(b.len());
    let pairs = a.into_iter().cycle().zip(b.into_iter().cycle()).take(count);
    Some(pairs.map(|(a, b)| [a.abs(), b.abs()]))
}
