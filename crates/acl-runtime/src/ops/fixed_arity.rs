//! What [`Operator`](crate::Operator) comes to for a fixed number of inputs and outputs: counting
//! and checking them, leasing the workspace, and naming errors.

use acl_core::internal::Slots;
use acl_core::{Element, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use bytemuck::Pod;

use super::{Adjacent, InF32, expect_output};
use crate::Context;
use crate::operator::{expect_infos, named};
use crate::parallel::threads_for;
use crate::workspace::Workspace;

/// An operator with `I` inputs and `O` outputs. [`fixed_arity_operator`] does the rest.
pub(crate) trait FixedArity<const I: usize, const O: usize> {
    const NAME: &str;
    /// What errors call the outputs.
    const OUTPUTS: [&str; O];

    /// Checks the inputs and describes the outputs.
    fn describe(&self, inputs: [&TensorInfo; I]) -> Result<[TensorInfo; O]>;

    /// The bytes that `compute` takes, for inputs that `describe` accepts.
    fn workspace(
        &self,
        inputs: [&TensorInfo; I],
        outputs: [&TensorInfo; O],
        threads: usize,
    ) -> Result<usize>;

    /// The outputs have the described shapes and types, and not all are empty.
    fn compute<'a>(
        &self,
        run: Run<'a>,
        inputs: &[TensorView<'a>; I],
        outputs: [TensorViewMut<'_>; O],
    ) -> Result<()>;

    /// [`describe`](Self::describe), with the operator's name on any error.
    fn check(&self, inputs: [&TensorInfo; I]) -> Result<[TensorInfo; O]> {
        named(Self::NAME, || self.describe(inputs))
    }

    fn check_list(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(Self::NAME, || Ok(self.describe(expect_infos(inputs)?.each_ref())?.into()))
    }

    fn measure(&self, [inputs, outputs]: [&[TensorInfo]; 2], threads: usize) -> Result<usize> {
        named(Self::NAME, || {
            let inputs = expect_infos(inputs)?.each_ref();
            self.describe(inputs)?;
            self.workspace(inputs, expect_infos(outputs)?.each_ref(), threads)
        })
    }

    fn check_and_compute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(Self::NAME, || {
            let (inputs, outputs) = (pack.expect_inputs::<I>()?, pack.take_outputs::<O>()?);
            let ctx = &*crate::context::hold_threads(ctx);
            let (infos, threads) = (inputs.each_ref().map(TensorView::info), ctx.threads());
            for (at, expected) in self.describe(infos)?.iter().enumerate() {
                expect_output(Self::OUTPUTS[at], outputs[at].info(), expected)?;
            }
            if outputs.iter().all(|output| output.info().is_empty()) {
                return Ok(());
            }
            let bytes =
                self.workspace(infos, outputs.each_ref().map(TensorViewMut::info), threads)?;
            let mut lease = ctx.lease(pack.workspace, bytes)?;
            self.compute(Run { ctx, threads, workspace: lease.workspace() }, inputs, outputs)
        })
    }
}

/// Implements [`Operator`](crate::Operator) for a type that implements [`FixedArity`].
macro_rules! fixed_arity_operator {
    ($type:ty) => {
        impl $crate::Operator for $type {
            fn name(&self) -> &str {
                Self::NAME
            }

            fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
                self.check_list(inputs)
            }

            fn workspace_size(
                &self,
                inputs: &[TensorInfo],
                outputs: &[TensorInfo],
                threads: usize,
            ) -> Result<usize> {
                self.measure([inputs, outputs], threads)
            }

            fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
                self.check_and_compute(ctx, pack)
            }
        }
    };
}

pub(crate) use fixed_arity_operator;

/// The means of one run.
pub(crate) struct Run<'a> {
    pub ctx: &'a Context,
    /// As many as the workspace was measured for.
    pub threads: usize,
    pub workspace: Workspace<'a>,
}

impl<'a> Run<'a> {
    /// The elements in row-major order, by way of [`Adjacent::All`].
    pub(crate) fn elements<T: Element>(&mut self, view: &TensorView<'a>) -> Result<&'a [T]> {
        Adjacent::All.read(self.ctx, view.clone(), &mut self.workspace)?.as_slice()
    }

    /// The values in row-major order, by way of [`InF32::ALL`].
    pub(crate) fn floats(&mut self, view: &TensorView<'a>) -> Result<&'a [f32]> {
        InF32::ALL.read(self.ctx, view.clone(), &mut self.workspace)?.as_slice()
    }

    /// Has `fill` give the values of `dst` in row-major order, by way of [`InF32::ALL`].
    pub(crate) fn write_floats(
        &mut self,
        dst: TensorViewMut<'_>,
        fill: impl FnOnce(&mut [f32]) -> Result<()>,
    ) -> Result<()> {
        InF32::ALL.write(self.ctx, dst, self.workspace.reborrow(), |dst, _| fill(dst.into_slice()?))
    }

    /// `len` items of scratch memory for each of the threads that `work` deserves.
    pub(crate) fn slots<T: Pod + Send>(&mut self, len: usize, work: usize) -> Result<Slots<'a, T>> {
        let threads = threads_for(work, self.threads);
        Ok(Slots::new(self.workspace.take(len.saturating_mul(threads))?, len, threads))
    }
}
