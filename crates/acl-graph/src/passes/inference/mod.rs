//! What is known of values before a run.
//!
//! Each node is lowered once, on inputs of assumed sizes, which gives a *sample* of its outputs.
//! Beside it go formulas for the sizes, which hold in every run. No pass can look into a sample.
//! It gets those parts of one that hold in every run, and only the passes that choose methods can
//! ask for the guess.

mod bodies;
mod certainty;
mod forms;
mod layers;
mod lists;
mod sample;
mod size;
mod types;

use std::rc::Rc;

use acl_core::TensorInfo;
use acl_runtime::Context;
pub(super) use certainty::Extent;
use certainty::{Certainty, Observed};
use forms::{Form, Rules};
pub(super) use layers::typical_shape;
use sample::{Sample, Source, fixed_sizes};
pub(super) use size::Size;
use size::Unknowns;
use types::type_despite_gaps;

use crate::ir::ports::{SRC, layer, squeeze};
use crate::ir::{Constant, Inputs, Node, Op, Program, QuantizedOp, ValueId};
use crate::lower::lower;
use crate::signature::Dim;
use crate::slot::{Slot, Slots};
use crate::trace::{FOLD_LIMIT, Licence, Recording, Trace};

/// The largest constant that folding makes, in bytes.
const CONSTANT_LIMIT: usize = 1 << 30;

/// The samples of a program's values. Its constants need none.
pub(super) struct Samples<'a> {
    ctx: &'a Context,
    unknowns: Rc<Unknowns>,
    /// The loops around the program that are being settled.
    loop_depth: usize,
    pub by_value: Vec<Option<Sample>>,
}

/// One colour image, or one short sequence.
pub(super) fn typical_size(axis: usize, rank: usize) -> usize {
    match (axis, rank) {
        (0, _) => 1,
        (1, 4) => 3,
        (_, 4) => 224,
        _ => 64,
    }
}

impl<'a> Samples<'a> {
    pub(super) fn new(ctx: &'a Context, program: &Program) -> Self {
        let by_value = vec![None; program.value_count()];
        Self { ctx, unknowns: Rc::default(), loop_depth: 0, by_value }
    }

    /// None yet, for a body of this program.
    pub(super) fn for_body(&self, body: &Program) -> Self {
        Self { unknowns: self.unknowns.clone(), by_value: vec![None; body.value_count()], ..*self }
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

    pub(super) fn sizes(&self, program: &Program, value: ValueId) -> Option<Rc<[Size]>> {
        self.get(program, value)?.sizes
    }

    pub(super) fn elements(&self, program: &Program, value: ValueId) -> Option<Rc<[Size]>> {
        self.get(program, value)?.elements
    }

    /// Whether the node that makes `value` has accepted its inputs.
    pub(super) fn is_accepted(&self, program: &Program, value: ValueId) -> bool {
        self.get(program, value).is_some_and(|sample| sample.source == Source::Lowering)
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
        let inputs = node.inputs.map_all(|&input| self.get(program, input))?;
        self.lower(node, &inputs, CONSTANT_LIMIT)?.iter().map(Slot::constant).collect()
    }

    /// Samples the inputs, with `size` for each symbolic dimension given its name, its axis and
    /// the input's rank.
    pub(super) fn assume_inputs(
        &mut self,
        program: &Program,
        mut size: impl FnMut(&str, usize, usize) -> usize,
    ) {
        for (input, value) in &program.inputs {
            let Some(dims) = input.dims() else { continue };
            // A run may give two dimensions of one name different sizes.
            let axes = dims.iter().enumerate().map(|(axis, dim)| match dim {
                Dim::Fixed(size) => (*size, Size::from(*size)),
                Dim::Symbolic(name) => (size(name, axis, dims.len()), self.unknowns.fresh()),
            });
            let (guess, sizes): (Vec<_>, Vec<_>) = axes.unzip();
            let guess = TensorInfo::new(guess, input.data_type()).ok();
            self.by_value[value.0] = guess.map(|guess| Sample::new(guess, Some(sizes.into())));
        }
    }

    /// Samples the outputs of `node`, and tells whether it has accepted its inputs as they were.
    pub(super) fn infer(&mut self, program: &Program, node: &Node) -> bool {
        let is_accepted = self.sample(program, node);
        if !is_accepted && self.guess_again(program, node) {
            self.sample(program, node);
        }
        is_accepted
    }

    /// Gives the source of a layer a guess that suits its weights, if that is another.
    fn guess_again(&mut self, program: &Program, node: &Node) -> bool {
        let suited = || {
            let (src, weights) = (node.input(SRC)?, node.input(layer::WEIGHTS)?);
            let weights = self.info(program, weights, Extent::Shape)?.shape();
            Some((src, layers::suited(&node.op, self.by_value[src.0].as_ref()?, &weights)?))
        };
        suited().map(|(src, sample)| self.by_value[src.0] = Some(sample)).is_some()
    }

    fn sample(&mut self, program: &Program, node: &Node) -> bool {
        let samples = match &node.op {
            Op::Control(control) => self.of_control(program, node, control),
            _ => self.of_outputs(program, node).into_iter().flatten().map(Some).collect(),
        };
        let mut samples = samples.into_iter();
        node.outputs.iter().for_each(|output| self.by_value[output.0] = samples.next().flatten());
        self.is_accepted(program, node.outputs[0])
    }

    fn of_outputs(&self, program: &Program, node: &Node) -> Option<Vec<Sample>> {
        let known = node.inputs.map(|&input| self.get(program, input));
        let Some(inputs) = known.map_all(Option::clone) else {
            return Some(vec![Sample::scalar(type_despite_gaps(&node.op, &known)?)?.of_any_rank()]);
        };
        let rules = Rules { inputs: &inputs, unknowns: &self.unknowns };
        let forms = rules.forms(&node.op, node.outputs.len());
        let is_fixed = |value| self.info(program, value, Extent::Elements).is_some();
        let has_fixed_parameters = node.parameters().all(is_fixed);
        // Scales that follow from a guessed size would pass for facts in the info.
        let lacks_scales =
            matches!(node.op, Op::Quantized(QuantizedOp::Annotate(_))) && !has_fixed_parameters;
        let reads_unknown_scales = inputs.present().any(|it| it.source == Source::UnknownScales);

        let can_lower = !lacks_scales && !reads_unknown_scales;
        let mut samples = match can_lower.then(|| self.lower(node, &inputs, FOLD_LIMIT)).flatten() {
            Some(slots) => self.lowered(node, &inputs, slots, forms),
            None => {
                let is_guessed = inputs.present().any(|it| it.certainty.extent < Extent::Shape);
                // A node that refuses inputs which are certain fails in every run.
                let may_run = is_guessed || !has_fixed_parameters || !can_lower;
                let source = if lacks_scales { Source::UnknownScales } else { Source::Rule };
                let sample = |form| Some(Sample { source, ..conjectured(form, &inputs)? });
                may_run.then_some(forms)?.into_iter().map(sample).collect::<Option<Vec<_>>>()?
            }
        };
        let first = samples.first_mut()?;
        if first.certainty.extent >= Extent::Shape && lists::is_short_list(&first.slot.info) {
            let known =
                first.slot.constant().filter(|_| first.certainty.extent == Extent::Elements);
            let count = first.slot.info.element_count();
            let elements = known.as_ref().and_then(lists::of_constant);
            let elements = elements.or_else(|| lists::of_output(&node.op, &inputs, count));
            first.elements = elements.filter(|it| it.len() == count).map(Rc::from);
            let is_constant = |list: &Rc<[Size]>| list.iter().all(|it| it.fixed().is_some());
            if first.slot.is_constant() && first.elements.as_ref().is_some_and(is_constant) {
                first.certainty = Extent::Elements.into();
            }
        }
        Some(samples)
    }

    /// The samples of the `slots` that lowering has given. They have such `forms` as there are.
    fn lowered(
        &self,
        node: &Node,
        inputs: &Inputs<Sample>,
        slots: Slots,
        forms: Vec<Form>,
    ) -> Vec<Sample> {
        let observed = observe(node, inputs, &slots[0].info);
        let shown = certainty::of_outputs(&node.op, &inputs.map(|it| it.certainty), observed);
        let mut forms = forms.into_iter();
        let sample = |slot: Slot| {
            let shape = slot.info.shape();
            let agrees = |sizes: &Vec<Size>| {
                let is_met = |(size, &guess): (&Size, &usize)| {
                    size.fixed().is_none_or(|it| it == guess as i64)
                };
                sizes.len() == shape.rank() && sizes.iter().zip(&*shape).all(is_met)
            };
            let unknown = |axis: usize| match shown.last_size && axis + 1 == shape.rank() {
                true => shape[axis].into(),
                false => self.unknowns.fresh(),
            };
            let sizes =
                match (shown.extent, forms.next().and_then(|form| form.sizes).filter(agrees)) {
                    (Extent::Shape | Extent::Elements, _) => Some(fixed_sizes(&slot.info)),
                    (_, Some(sizes)) => Some(sizes.into()),
                    (Extent::Rank, None) => Some((0..shape.rank()).map(unknown).collect()),
                    (Extent::Type, None) => None,
                };
            let certainty = sizes.as_deref().map_or(shown, |it| shown.and(Certainty::of_sizes(it)));
            Sample { slot, certainty, sizes, elements: None, source: Source::Lowering }
        };
        slots.into_iter().map(sample).collect()
    }

    fn lower(&self, node: &Node, inputs: &Inputs<Sample>, fold_limit: usize) -> Option<Slots> {
        let (licence, mut recording) =
            (Licence { fold_limit, ..Licence::default() }, Recording::default());
        let mut trace = Trace::new(self.ctx, &node.name, licence, &mut recording, None);
        lower(&mut trace, node, &inputs.map(|input| input.slot.clone())).ok()
    }

    fn get(&self, program: &Program, value: ValueId) -> Option<Sample> {
        program.constant(value).map(Sample::from).or_else(|| self.by_value[value.0].clone())
    }
}

/// A sample of this form. Its sizes are guessed as they are for the inputs, if those have them.
fn conjectured(Form { data_type, sizes }: Form, inputs: &Inputs<Sample>) -> Option<Sample> {
    let src = inputs.get(SRC).map(|src| &src.slot.info);
    let Some(sizes) = sizes else {
        return Some(Sample::new(TensorInfo::new(src?.shape(), data_type).ok()?, None));
    };
    let src = src.filter(|src| src.rank() == sizes.len());
    let guess = |(axis, size): (usize, &Size)| {
        let in_input = |input: &Sample| {
            Some(input.slot.info.shape()[input.sizes.as_ref()?.iter().position(|it| it == size)?])
        };
        let guessed = || inputs.present().find_map(in_input).or(src.map(|src| src.shape()[axis]));
        match size.fixed() {
            Some(size) => usize::try_from(size).ok(),
            None => Some(guessed().unwrap_or(typical_size(axis, sizes.len()))),
        }
    };
    let guess = sizes.iter().enumerate().map(guess).collect::<Option<Vec<_>>>()?;
    Some(Sample::new(TensorInfo::new(guess, data_type).ok()?, Some(sizes.into())))
}

fn observe(node: &Node, inputs: &Inputs<Sample>, output: &TensorInfo) -> Observed {
    let list = inputs.get(squeeze::AXES).map(|list| &list.slot);
    let axes = || list?.constant()?.integers().ok();
    let is_last = |&axis: &i64| axis == -1 || axis + 1 == output.rank() as i64;
    Observed {
        appends_axis: node.op == Op::Unsqueeze && axes().is_some_and(|it| it.iter().any(is_last)),
        lists_axes: node.op == Op::Squeeze && list.is_some_and(|list| !list.info.is_empty()),
    }
}
