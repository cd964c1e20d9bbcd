//! What is known of values before a run.
//!
//! Each node is lowered once, on inputs of assumed sizes, which gives a *sample* of its outputs.
//! Samples do not leave this module. A pass gets those parts of one that hold in every run, and
//! only the passes that choose methods can ask for the guess.

use acl_core::{DataType, Quantization, Shape, TensorInfo};

use super::Editor;
use super::certainty::{self, Certainty, Extent, Inputs, Observed};
use crate::Dim;
use crate::execute::contiguous;
use crate::ir::{Constant, Node, Op, Program, QuantizedOp, Value};
use crate::lower::lower;
use crate::passes::methods::Guessing;
use crate::plan::FOLD_LIMIT;
use crate::plan::trace::{Home, Slot, Trace};

/// The largest constant that folding makes, in bytes.
const CONSTANT_LIMIT: usize = 1 << 30;

/// A value in a run on inputs of the assumed sizes.
#[derive(Clone)]
pub(super) struct Sample {
    slot: Slot,
    certainty: Certainty,
}

impl Editor<'_> {
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        self.program.constant(value)
    }

    pub fn integers(&self, value: Value) -> Option<Vec<i64>> {
        self.constant(value)?.integers().ok()
    }

    /// It is `None` also for the result of a node that refuses its inputs.
    pub fn type_of(&self, value: Value) -> Option<DataType> {
        self.info(value, Extent::Type).map(TensorInfo::data_type)
    }

    pub fn is_f32(&self, value: Value) -> bool {
        self.type_of(value) == Some(DataType::F32)
    }

    /// Whether it is f32, or a narrower float that layers widen to f32.
    pub fn is_float(&self, value: Value) -> bool {
        matches!(self.type_of(value), Some(DataType::F32 | DataType::F16 | DataType::Bf16))
    }

    /// The rank, if it is the same in every run.
    pub fn rank(&self, value: Value) -> Option<usize> {
        self.info(value, Extent::Rank).map(TensorInfo::rank)
    }

    /// The shape, if it is the same in every run.
    pub fn fixed_shape(&self, value: Value) -> Option<Shape> {
        self.info(value, Extent::Shape).map(TensorInfo::shape)
    }

    /// The scales and zero points of an annotated value, if they are the same in every run.
    pub fn quantization(&self, value: Value) -> Option<&Quantization> {
        self.info(value, Extent::Rank)?.quantization()
    }

    /// The info for the assumed sizes. It may decide how a result is computed, but never what.
    pub fn guess(&self, value: Value, _: &Guessing) -> Option<&TensorInfo> {
        self.info(value, Extent::Type)
    }

    /// The outputs, if they are the same in every run. A node that fails is left for planning,
    /// which reports why.
    pub fn evaluate(&self, node: &Node) -> Option<Vec<Constant>> {
        let settled = |value| match node.op {
            Op::Shape { .. } => self.fixed_shape(value).is_some(),
            _ => self.constant(value).is_some(),
        };
        let outputs = node.operands().all(settled).then(|| self.lower(node, CONSTANT_LIMIT))??;
        outputs.iter().map(Slot::constant).collect()
    }

    /// Samples all values, with `size` for each symbolic dimension given its name, its axis and
    /// the input's rank. It counts the nodes for which that fails.
    pub fn assume(&mut self, mut size: impl FnMut(&str, usize, usize) -> usize) -> usize {
        for (at, (input, value)) in self.program.inputs.iter().enumerate() {
            let Some(dims) = input.dims() else { continue };
            let shape = dims.iter().enumerate().map(|(axis, dim)| match dim {
                Dim::Fixed(size) => *size,
                Dim::Symbolic(name) => size(name, axis, dims.len()),
            });
            let info = TensorInfo::new(Vec::from_iter(shape), input.data_type()).ok();
            let certainty = Certainty {
                extent: if input.has_fixed_shape() { Extent::Shape } else { Extent::Rank },
                last_size: !matches!(dims.last(), Some(Dim::Symbolic(_))),
            };
            self.values[value.0].sample =
                info.map(|info| Sample { slot: Slot { info, home: Home::Input(at) }, certainty });
        }
        let nodes: Vec<_> = self.nodes.iter().flatten().cloned().collect();
        nodes.iter().filter(|node| !self.infer(node)).count()
    }

    /// An editor for a body whose last inputs stand for the `captured` values of this graph. Those
    /// that are constant become its own, and it knows as much of the others as this one does.
    pub fn for_body(&self, mut body: Program, captured: &[Value]) -> Self {
        let inputs = body.inputs.split_off(body.inputs.len() - captured.len());
        let mut samples = Vec::new();
        for ((input, inner), &outer) in inputs.into_iter().zip(captured) {
            body.constants[inner.0] = self.constant(outer).cloned();
            if self.constant(outer).is_none() {
                samples.push((inner, self.passed(outer, body.inputs.len())));
                body.inputs.push((input, inner));
            }
        }
        let mut editor = Self::new(self.ctx, body);
        samples.into_iter().for_each(|(value, sample)| editor.values[value.0].sample = sample);
        editor
    }

    /// The sample of `value` as it arrives in a body.
    fn passed(&self, value: Value, position: usize) -> Option<Sample> {
        let Sample { slot, certainty } = self.values[value.0].sample.as_ref()?;
        Some(Sample {
            slot: Slot { info: contiguous(&slot.info).ok()?, home: Home::Input(position) },
            certainty: Certainty { extent: certainty.extent.min(Extent::Shape), ..*certainty },
        })
    }

    /// Samples the outputs of `node`, and tells whether it could.
    pub(super) fn infer(&mut self, node: &Node) -> bool {
        let samples = self.samples(node);
        for (at, output) in node.outputs.iter().enumerate() {
            self.values[output.0].sample = samples.as_ref().map(|all| all[at].clone());
        }
        samples.is_some()
    }

    fn samples(&self, node: &Node) -> Option<Vec<Sample>> {
        // Scales that follow from a guessed size would pass for facts in the info.
        let is_fixed = |value| self.info(value, Extent::Elements).is_some();
        if matches!(node.op, Op::Quantized(QuantizedOp::Annotate(_)))
            && !node.parameters().all(is_fixed)
        {
            return None;
        }
        let slots = self.lower(node, FOLD_LIMIT)?;
        let inputs = node.inputs.iter().map(|input| Some(self.sample((*input)?)?.certainty));
        let observed = self.observe(node, &slots[0].info);
        let certainty = certainty::of_outputs(node, Inputs(&Vec::from_iter(inputs)), observed);
        Some(slots.into_iter().map(|slot| Sample { slot, certainty }).collect())
    }

    fn observe(&self, node: &Node, output: &TensorInfo) -> Observed {
        let list = node.input(1).and_then(|list| self.sample(list)).map(|list| list.slot);
        let axes = || list.as_ref()?.constant()?.integers().ok();
        let is_last = |&axis: &i64| axis == -1 || axis + 1 == output.rank() as i64;
        Observed {
            appends_axis: node.op == Op::Unsqueeze
                && axes().is_some_and(|it| it.iter().any(is_last)),
            lists_axes: list.is_some_and(|list| !list.info.is_empty()),
        }
    }

    fn lower(&self, node: &Node, fold_limit: usize) -> Option<Vec<Slot>> {
        let slot = |value| self.sample(value).map(|sample| Some(sample.slot));
        let inputs = node.inputs.iter().map(|input| input.map_or(Some(None), slot));
        let inputs: Vec<_> = inputs.collect::<Option<_>>()?;
        lower(&mut Trace::new(self.ctx, fold_limit), node, &inputs).ok()
    }

    fn sample(&self, value: Value) -> Option<Sample> {
        let known = |constant: &Constant| Sample {
            slot: constant.clone().into(),
            certainty: Extent::Elements.into(),
        };
        self.constant(value).map(known).or_else(|| self.values[value.0].sample.clone())
    }

    /// The sample's info, if so much of it holds in every run.
    fn info(&self, value: Value, extent: Extent) -> Option<&TensorInfo> {
        let sample = self.values[value.0].sample.as_ref();
        let sampled = sample.filter(|it| it.certainty.extent >= extent).map(|it| &it.slot.info);
        self.constant(value).map(|constant| &constant.info).or(sampled)
    }
}
