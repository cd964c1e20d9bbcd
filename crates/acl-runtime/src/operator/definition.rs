//! The one way to write an operator, and the one implementation of [`Operator`] for them all.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use acl_core::{Error, Result, TensorInfo, TensorPack};

use super::interface::{Alias, Operator, Prepared};
use super::planner::{Described, Detours, Infos, MakePlan, Outputs, Planner};
use super::run::{self, Run};
use crate::Context;
use crate::workspace::Budget;

/// How an operator plans a run and how it computes it.
pub(crate) trait Definition: fmt::Debug + Send + Sync + Sized + 'static {
    /// The name that errors and profiles use.
    const NAME: &str;

    /// The pairs that `compute` takes from [`Run::in_out`], and so may find in one place.
    const ALIASES: &[Alias] = &[];

    /// What `plan` hands to `compute`: what it worked out, and the workspace that it reserved.
    type Plan: Send + Sync;

    /// Checks the inputs, and tells `planner` of the outputs and of all that `compute` will need.
    /// It is called for every run that is not prepared, so it must not allocate.
    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan>;

    /// Fills the outputs, whose shapes, types and staging are as planned. Not all are empty.
    fn compute(&self, plan: &Self::Plan, run: &mut Run<'_>) -> Result<()>;

    /// The name, for an operator that goes by several.
    fn display_name(&self) -> &str {
        Self::NAME
    }

    /// The method and the kernel variant that were chosen.
    fn variant(&self) -> String {
        "portable".into()
    }

    /// [`ALIASES`](Self::ALIASES), for an operator whose options decide them.
    fn allowed_aliases(&self) -> &[Alias] {
        Self::ALIASES
    }

    /// The body of `validate`: checks the inputs and describes the first output, or several.
    fn describe<D: Description, I: AsRef<TensorInfo>>(&self, inputs: &[I]) -> Result<D> {
        Ok(D::of(described(&inputs, &|planner| ask(self, planner))?.0))
    }

    /// The end of `new`: checks the inputs, and logs the operator.
    fn configure<I: AsRef<TensorInfo> + fmt::Debug>(self, inputs: &[I]) -> Result<Self> {
        described(&inputs, &|planner| ask(&self, planner))?;
        log_configuration(&self, &(inputs, &self));
        Ok(self)
    }
}

/// What `validate` returns of a plan's outputs.
pub(crate) trait Description {
    fn of(outputs: Described) -> Self;
}

impl<const N: usize> Description for [TensorInfo; N] {
    fn of(outputs: Described) -> Self {
        std::array::from_fn(|index| outputs[index].clone())
    }
}

impl Description for TensorInfo {
    fn of(mut outputs: Described) -> Self {
        outputs.swap_remove(0)
    }
}

/// Plans for a question, whose answer the planner then has.
fn ask(operator: &impl Definition, planner: &mut Planner<'_>) -> Result<()> {
    named(operator.display_name(), || operator.plan(planner).and(planner.expect_all_outputs()))
}

/// The outputs of a plan, and its floating-point operations.
fn described(inputs: &dyn Infos, plan: MakePlan<'_>) -> Result<(Described, u64)> {
    let mut outputs = Described::default();
    let mut planner = Planner::new(inputs, Outputs::ToDescribe(&mut outputs));
    let flops = plan(&mut planner).map(|()| planner.flops)?;
    Ok((outputs, flops))
}

impl<T: Definition> Operator for T {
    fn name(&self) -> &str {
        self.display_name()
    }

    fn kernel(&self) -> String {
        self.variant()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        Ok(described(&inputs, &|planner| ask(self, planner))?.0.to_vec())
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        let mut planner = Planner::new(&inputs, Outputs::Given(&outputs, threads));
        ask(self, &mut planner).map(|()| planner.budget.bytes())
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        described(&inputs, &|planner| ask(self, planner)).map_or(0, |(_, flops)| flops)
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        self.execute_aliased(ctx, pack, &[])
    }

    fn can_run_in_place(&self) -> bool {
        self.allowed_aliases().contains(&Alias::FIRST)
    }

    fn execute_in_place(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        self.execute_aliased(ctx, pack, &[Alias::FIRST])
    }

    fn aliases(&self) -> &[Alias] {
        self.allowed_aliases()
    }

    fn execute_aliased(
        &self,
        ctx: &Context,
        pack: TensorPack<'_, '_>,
        aliases: &[Alias],
    ) -> Result<()> {
        let plan = OnceCell::new();
        let make_plan: MakePlan<'_> = &|planner| self.plan(planner).map(|made| _ = plan.set(made));
        named(self.display_name(), || {
            expect_allowed(aliases, self.allowed_aliases())?;
            run::execute(ctx, pack, aliases, make_plan, &|run| {
                self.compute(plan.get().expect("a run is planned first"), run)
            })
        })
    }

    fn describe_outputs(
        &self,
        inputs: &[&TensorInfo],
        take: &mut dyn FnMut(TensorInfo),
    ) -> Result<()> {
        describe_each(inputs, &|planner| ask(self, planner), take)
    }

    fn prepare(self: Arc<Self>) -> Option<Box<dyn Prepared>> {
        Some(Box::new(WithPlan { operator: self, plan: None, needs: None }))
    }
}

fn describe_each(
    inputs: &[&TensorInfo],
    plan: MakePlan<'_>,
    take: &mut dyn FnMut(TensorInfo),
) -> Result<()> {
    let mut outputs = Described::default();
    plan(&mut Planner::new(&inputs, Outputs::ToDescribe(&mut outputs)))?;
    outputs.drain(..).for_each(take);
    Ok(())
}

struct WithPlan<T: Definition> {
    operator: Arc<T>,
    plan: Option<T::Plan>,
    /// Absent if there is nothing to compute.
    needs: Option<(Budget, Detours)>,
}

impl<T: Definition> Prepared for WithPlan<T> {
    fn plan(&mut self, [inputs, outputs]: [&[&TensorInfo]; 2], threads: usize) -> Result<usize> {
        let Self { operator, plan, needs } = self;
        *needs = None;
        named(operator.display_name(), || {
            let mut planner = Planner::new(&inputs, Outputs::Given(&outputs, threads));
            *plan = Some(operator.plan(&mut planner)?);
            *needs = planner.finish()?;
            Ok(needs.as_ref().map_or(0, |(budget, _)| budget.bytes()))
        })
    }

    fn run(&self, ctx: &Context, pack: TensorPack<'_, '_>, aliases: &[Alias]) -> Result<()> {
        let Self { operator, plan: Some(plan), needs: Some(needs) } = self else { return Ok(()) };
        let result = run::launch(ctx, pack, aliases, needs, &|run| operator.compute(plan, run));
        named(operator.display_name(), || result)
    }
}

fn expect_allowed(aliases: &[Alias], allowed: &[Alias]) -> Result<()> {
    let is_new = |(at, alias)| allowed.contains(alias) && !aliases[..at].contains(alias);
    match aliases {
        _ if aliases.iter().enumerate().all(is_new) => Ok(()),
        [Alias::FIRST] => Err(Error::unsupported("it cannot run in place")),
        _ => Err(Error::unsupported(format_args!("it cannot run with {aliases:?}"))),
    }
}

/// Runs `body` and puts the operator's name before any error.
#[inline]
pub(crate) fn named<T>(name: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    body().map_err(|error| error.within(name))
}

/// Logs a newly configured operator with its parameters, and passes it on.
pub(crate) fn configured<O: Operator>(operator: O, parameters: impl fmt::Debug) -> Result<O> {
    log_configuration(&operator, &parameters);
    Ok(operator)
}

fn log_configuration(operator: &dyn Operator, parameters: &dyn fmt::Debug) {
    tracing::debug!(
        target: "acl",
        operator = operator.name(),
        kernel = operator.kernel(),
        ?parameters,
        "configured"
    );
}
