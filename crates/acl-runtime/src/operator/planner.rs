//! What an operator's plan talks to.
//!
//! One plan serves every question about a run. Given inputs alone, the planner collects the
//! outputs that the plan describes. Given outputs too, it checks them, and adds up the workspace.

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure};
use arrayvec::ArrayVec;

use super::checks::expect_output;
use super::interface::Alias;
use crate::staging::{Staged, Staging};
use crate::workspace::Budget;

/// The most inputs that an operator which stages any can have.
pub(super) const MAX_STAGED_INPUTS: usize = 12;
/// The most outputs that an operator can have.
pub(super) const MAX_OUTPUTS: usize = 4;

/// The infos of a list of tensors, however it holds them.
pub(super) trait Infos {
    fn count(&self) -> usize;
    fn at(&self, index: usize) -> &TensorInfo;

    /// Whether an output is known to hold this input.
    fn is_aliased(&self, _index: usize) -> bool {
        false
    }
}

impl<T: AsRef<TensorInfo>> Infos for &[T] {
    fn count(&self) -> usize {
        self.len()
    }

    fn at(&self, index: usize) -> &TensorInfo {
        self[index].as_ref()
    }
}

/// The inputs of a pack, with those that its outputs hold back in their places.
pub(super) struct PackInputs<'a> {
    listed: &'a [TensorView<'a>],
    outputs: &'a [TensorViewMut<'a>],
    aliases: &'a [Alias],
}

impl<'a> PackInputs<'a> {
    pub(super) fn new(pack: &'a TensorPack<'_, '_>, aliases: &'a [Alias]) -> Result<Self> {
        let inputs = Self { listed: pack.inputs, outputs: &*pack.outputs, aliases };
        for &Alias { input, output } in aliases {
            let exists = output < inputs.outputs.len();
            ensure!(exists, "there is no output {output} to hold input {input}");
            ensure!(input < inputs.count(), "the inputs before input {input} are missing");
        }
        Ok(inputs)
    }
}

impl Infos for PackInputs<'_> {
    fn count(&self) -> usize {
        self.listed.len() + self.aliases.len()
    }

    fn at(&self, index: usize) -> &TensorInfo {
        match self.aliases.iter().find(|alias| alias.input == index) {
            Some(alias) => self.outputs[alias.output].info(),
            None => self.listed[place_in_pack(index, self.aliases)].info(),
        }
    }

    fn is_aliased(&self, index: usize) -> bool {
        self.aliases.iter().any(|alias| alias.input == index)
    }
}

/// Where an input is listed in a pack that leaves out those of `aliases`.
pub(super) fn place_in_pack(input: usize, aliases: &[Alias]) -> usize {
    input - aliases.iter().filter(|alias| alias.input < input).count()
}

/// The index and the detour of each operand that takes one.
#[derive(Default)]
pub(super) struct Detours {
    pub inputs: ArrayVec<(usize, Staged), MAX_STAGED_INPUTS>,
    pub outputs: ArrayVec<(usize, Staged), MAX_OUTPUTS>,
}

/// The outputs of a plan that describes them, in order.
pub(crate) type Described = ArrayVec<TensorInfo, MAX_OUTPUTS>;

pub(super) enum Outputs<'a> {
    ToDescribe(&'a mut Described),
    /// For a run on so many threads.
    Given(&'a dyn Infos, usize),
}

/// Has an operator make its plan, so that what surrounds that is compiled once for them all.
pub(super) type MakePlan<'a> = &'a dyn Fn(&mut Planner<'_>) -> Result<()>;

/// Gives a plan its inputs, and takes its outputs and its needs.
pub(crate) struct Planner<'a> {
    /// Where a plan reserves its scratch memory.
    pub budget: Budget,
    inputs: &'a dyn Infos,
    outputs: Outputs<'a>,
    output_count: usize,
    detours: Detours,
    pub(super) flops: u64,
    runs_when_empty: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn new(inputs: &'a dyn Infos, outputs: Outputs<'a>) -> Self {
        let threads = if let Outputs::Given(_, threads) = outputs { threads } else { 1 };
        let (budget, detours) = (Budget::new(threads), Detours::default());
        Self { budget, inputs, outputs, output_count: 0, detours, flops: 0, runs_when_empty: false }
    }

    /// The inputs, which must number `N`.
    pub(crate) fn inputs<const N: usize>(&self) -> Result<[&'a TensorInfo; N]> {
        Ok(self.sorted_inputs([])?.0)
    }

    /// The inputs, which must be `REQUIRED` leading ones and then the optional ones that are
    /// `present`.
    pub(crate) fn sorted_inputs<const REQUIRED: usize, const OPTIONAL: usize>(
        &self,
        present: [bool; OPTIONAL],
    ) -> Result<Sorted<&'a TensorInfo, REQUIRED, OPTIONAL>> {
        self.expect_inputs(REQUIRED + present.iter().filter(|&&present| present).count())?;
        let inputs = self.inputs;
        Ok(sort(|index| inputs.at(index), present))
    }

    /// Checks the number of inputs.
    pub(crate) fn expect_inputs(&self, expected: usize) -> Result<()> {
        let given = self.inputs.count();
        ensure!(given == expected, "expected {expected} inputs, but got {given}");
        Ok(())
    }

    /// One of the inputs, which have been counted.
    pub(crate) fn input(&self, index: usize) -> &'a TensorInfo {
        self.inputs.at(index)
    }

    /// The inputs, however many there are.
    pub(crate) fn all_inputs(
        &self,
    ) -> impl ExactSizeIterator<Item = &'a TensorInfo> + Clone + use<'a> {
        let inputs = self.inputs;
        (0..inputs.count()).map(move |index| inputs.at(index))
    }

    /// Declares the next output, which errors call `name`. It must have the shape and the type of
    /// `usual`, and be quantised if that is. Returns the info that it really has.
    pub(crate) fn output(&mut self, name: &str, usual: TensorInfo) -> Result<TensorInfo> {
        self.output_checked_by(usual, &|given, usual| expect_output(name, given, usual))
    }

    /// Declares a next output with the shape, the type and the memory order of `input`.
    pub(crate) fn output_like(&mut self, name: &str, input: &TensorInfo) -> Result<TensorInfo> {
        self.output(name, input.dense_like(input.shape(), input.data_type())?)
    }

    /// Like [`output`](Self::output), but it may be anything that `check` accepts beside `usual`.
    pub(crate) fn output_checked_by(
        &mut self,
        usual: TensorInfo,
        check: &dyn Fn(&TensorInfo, &TensorInfo) -> Result<()>,
    ) -> Result<TensorInfo> {
        let index = self.output_count;
        self.output_count += 1;
        if let Outputs::ToDescribe(described) = &mut self.outputs {
            described.push(usual.clone());
        }
        let Some(given) = self.given_output(index) else { return Ok(usual) };
        check(given, &usual)?;
        Ok(given.clone())
    }

    fn given_output(&self, index: usize) -> Option<&'a TensorInfo> {
        let Outputs::Given(outputs, _) = self.outputs else { return None };
        (index < outputs.count()).then(|| outputs.at(index))
    }

    /// Has `compute` find an input as `staging` says. If it is that of an allowed alias, the output
    /// must be staged alike.
    pub(crate) fn stage_input(&mut self, index: usize, staging: Staging) {
        if self.inputs.is_aliased(index) {
            return;
        }
        let staged = staging.reserve(self.inputs.at(index), &mut self.budget);
        self.detours.inputs.extend(staged.takes_detour().then_some((index, staged)));
    }

    /// Has `compute` find an output, which has been declared, as `staging` says.
    pub(crate) fn stage_output(&mut self, index: usize, staging: Staging) {
        let staged = self.given_output(index).map(|info| staging.reserve(info, &mut self.budget));
        self.detours.outputs.extend(staged.filter(Staged::takes_detour).map(|it| (index, it)));
    }

    /// Stages every input.
    pub(crate) fn stage_inputs(&mut self, staging: Staging) {
        (0..self.inputs.count()).for_each(|index| self.stage_input(index, staging));
    }

    /// Stages every input, and the outputs declared so far.
    pub(crate) fn stage_all(&mut self, staging: Staging) {
        self.stage_inputs(staging);
        (0..self.output_count).for_each(|index| self.stage_output(index, staging));
    }

    /// Adds to the run's [floating-point operations](super::Operator::flops).
    pub(crate) fn count_flops(&mut self, flops: u64) {
        self.flops = self.flops.saturating_add(flops);
    }

    /// Has `compute` called even if every output is empty, because it checks the inputs' values.
    pub(crate) fn run_when_empty(&mut self) {
        self.runs_when_empty = true;
    }

    pub(super) fn expect_all_outputs(&self) -> Result<()> {
        let Outputs::Given(outputs, _) = self.outputs else { return Ok(()) };
        let (expected, given) = (self.output_count, outputs.count());
        ensure!(given == expected, "expected {expected} outputs, but got {given}");
        Ok(())
    }

    /// What the run needs, unless it has nothing to compute.
    pub(super) fn finish(self) -> Result<Option<(Budget, Detours)>> {
        self.expect_all_outputs()?;
        let mut outputs = (0..self.output_count).filter_map(|index| self.given_output(index));
        let has_work = self.runs_when_empty || outputs.any(|output| !output.is_empty());
        Ok(has_work.then_some((self.budget, self.detours)))
    }
}

/// The inputs that an operator always has, and those that it may have.
pub(crate) type Sorted<T, const REQUIRED: usize, const OPTIONAL: usize> =
    ([T; REQUIRED], [Option<T>; OPTIONAL]);

pub(super) fn sort<T, const REQUIRED: usize, const OPTIONAL: usize>(
    input: impl Fn(usize) -> T,
    present: [bool; OPTIONAL],
) -> Sorted<T, REQUIRED, OPTIONAL> {
    let mut rest = (REQUIRED..).map(&input);
    (std::array::from_fn(&input), present.map(|present| if present { rest.next() } else { None }))
}
