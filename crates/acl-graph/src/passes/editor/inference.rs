//! What is known of values before a run.
//!
//! Each node is lowered once, on inputs of assumed sizes, which gives a *sample* of its outputs.
//! No pass can look into a sample. It gets those parts of one that hold in every run, and
//! only the passes that choose methods can ask for the guess.

use acl_core::TensorInfo;
use acl_runtime::Context;

use super::certainty::{self, Certainty, Extent, Observed};
use crate::ir::ports::squeeze;
use crate::ir::{Constant, Node, Op, Program, QuantizedOp, ValueId};
use crate::lower::lower;
use crate::signature::Dim;
use crate::slot::{Slot, Storage, contiguous};
use crate::trace::{FOLD_LIMIT, Trace};

/// The largest constant that folding makes, in bytes.
const CONSTANT_LIMIT: usize = 1 << 30;

/// A value in a run on inputs of the assumed sizes.
#[derive(Clone)]
pub(super) struct Sample {
    slot: Slot,
    certainty: Certainty,
}

impl Sample {
    /// The sample as it arrives in a body, as the input at `position`.
    pub(super) fn passed(&self, position: usize) -> Option<Self> {
        let Self { slot, certainty } = self;
        Some(Self {
            slot: Slot { info: contiguous(&slot.info).ok()?, storage: Storage::Input(position) },
            certainty: Certainty { extent: certainty.extent.min(Extent::Shape), ..*certainty },
        })
    }
}

/// The samples of a program's values. Its constants need none.
pub(super) struct Samples<'a> {
    ctx: &'a Context,
    pub by_value: Vec<Option<Sample>>,
}

impl<'a> Samples<'a> {
    pub(super) fn new(ctx: &'a Context, program: &Program) -> Self {
        Self { ctx, by_value: vec![None; program.value_count()] }
    }

    /// The value's info, if so much of it holds in every run.
    pub(super) fn info<'s>(
        &'s self,
        program: &'s Program,
        value: ValueId,
        extent: Extent,
    ) -> Option<&'s TensorInfo> {
        let sample = self.by_value[value.0].as_ref();
        let sampled = sample.filter(|it| it.certainty.extent >= extent).map(|it| &it.slot.info);
        program.constant(value).map(|constant| &constant.info).or(sampled)
    }

    /// The outputs of `node`, if they are the same in every run.
    pub(super) fn evaluate(&self, program: &Program, node: &Node) -> Option<Vec<Constant>> {
        let is_settled = |value| match node.op {
            Op::Shape { .. } => self.info(program, value, Extent::Shape).is_some(),
            _ => program.constant(value).is_some(),
        };
        if !node.operands().all(is_settled) {
            return None;
        }
        self.lower(program, node, CONSTANT_LIMIT)?.iter().map(Slot::constant).collect()
    }

    /// Samples the inputs, with `size` for each symbolic dimension given its name, its axis and
    /// the input's rank.
    pub(super) fn assume_inputs(
        &mut self,
        program: &Program,
        mut size: impl FnMut(&str, usize, usize) -> usize,
    ) {
        for (at, (input, value)) in program.inputs.iter().enumerate() {
            let Some(dims) = input.dims() else { continue };
            let shape = dims.iter().enumerate().map(|(axis, dim)| match dim {
                Dim::Fixed(size) => *size,
                Dim::Symbolic(name) => size(name, axis, dims.len()),
            });
            let info = TensorInfo::new(Vec::from_iter(shape), input.data_type()).ok();
            let slot = info.map(|info| Slot { info, storage: Storage::Input(at) });
            let certainty = Certainty {
                extent: if input.has_fixed_shape() { Extent::Shape } else { Extent::Rank },
                last_size: !matches!(dims.last(), Some(Dim::Symbolic(_))),
            };
            self.by_value[value.0] = slot.map(|slot| Sample { slot, certainty });
        }
    }

    /// Samples the outputs of `node`, and tells whether it could.
    pub(super) fn infer(&mut self, program: &Program, node: &Node) -> bool {
        let samples = self.of_outputs(program, node);
        for (at, output) in node.outputs.iter().enumerate() {
            self.by_value[output.0] = samples.as_ref().map(|all| all[at].clone());
        }
        samples.is_some()
    }

    fn of_outputs(&self, program: &Program, node: &Node) -> Option<Vec<Sample>> {
        // Scales that follow from a guessed size would pass for facts in the info.
        let is_fixed = |value| self.info(program, value, Extent::Elements).is_some();
        if matches!(node.op, Op::Quantized(QuantizedOp::Annotate(_)))
            && !node.parameters().all(is_fixed)
        {
            return None;
        }
        let slots = self.lower(program, node, FOLD_LIMIT)?;
        let inputs = node.inputs.map_all(|&input| Some(self.get(program, input)?.certainty))?;
        let observed = self.observe(program, node, &slots[0].info);
        let certainty = certainty::of_outputs(&node.op, &inputs, observed);
        Some(slots.into_iter().map(|slot| Sample { slot, certainty }).collect())
    }

    fn observe(&self, program: &Program, node: &Node, output: &TensorInfo) -> Observed {
        let list = node.input(squeeze::AXES).and_then(|list| Some(self.get(program, list)?.slot));
        let axes = || list.as_ref()?.constant()?.integers().ok();
        let is_last = |&axis: &i64| axis == -1 || axis + 1 == output.rank() as i64;
        Observed {
            appends_axis: node.op == Op::Unsqueeze
                && axes().is_some_and(|it| it.iter().any(is_last)),
            lists_axes: node.op == Op::Squeeze && list.is_some_and(|list| !list.info.is_empty()),
        }
    }

    fn lower(&self, program: &Program, node: &Node, fold_limit: usize) -> Option<Vec<Slot>> {
        let inputs = node.inputs.map_all(|&input| Some(self.get(program, input)?.slot))?;
        lower(&mut Trace::new(self.ctx, fold_limit), node, &inputs).ok()
    }

    fn get(&self, program: &Program, value: ValueId) -> Option<Sample> {
        let known = |constant: &Constant| Sample {
            slot: constant.clone().into(),
            certainty: Extent::Elements.into(),
        };
        program.constant(value).map(known).or_else(|| self.by_value[value.0].clone())
    }
}
