//! The one interface of all operators, for graphs and for users' own operators.

use std::fmt;
use std::sync::Arc;

use acl_core::{Error, Result, TensorInfo, TensorPack};

use crate::Context;

/// An input, and the output that may hold it when a run starts. Each is given by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    /// The input, which is overwritten.
    pub input: usize,
    /// The output, which must have that input's shape and type.
    pub output: usize,
}

impl Alias {
    /// The first input and the first output: the alias of a run in place.
    pub const FIRST: Self = Self { input: 0, output: 0 };
}

/// An operator with its plan for tensors of certain infos, which saves each run from making one.
pub trait Prepared: Send + Sync {
    /// Plans for these inputs and outputs instead, without allocating. It returns the bytes of
    /// workspace that a run needs.
    fn plan(&mut self, tensors: [&[&TensorInfo]; 2], threads: usize) -> Result<usize>;

    /// Like [`Operator::execute_aliased`], for tensors of exactly the infos of the last plan.
    fn run(&self, ctx: &Context, pack: TensorPack<'_, '_>, aliases: &[Alias]) -> Result<()>;
}

/// A configured operator. It is immutable and holds no tensor but its packed weights.
///
/// Inputs and outputs are in the order of the operator's `run` method. They may have any strides,
/// and any shapes that the operator accepts: the shapes given when it was configured only guide
/// its choice of method.
pub trait Operator: fmt::Debug + Send + Sync {
    /// The name that errors and profiles use, such as `Conv2d`.
    fn name(&self) -> &str;

    /// The method and the kernel variant that were chosen.
    fn kernel(&self) -> String {
        "portable".into()
    }

    /// Checks the inputs and describes the outputs, without gaps and in the memory order that is
    /// fastest to write.
    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>>;

    /// The bytes of workspace that a run on these tensors needs, on up to `threads` threads.
    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        let _ = (inputs, outputs, threads);
        Ok(0)
    }

    /// The floating-point operations in the products of a run, by their definition and whatever
    /// the method. A multiply-add counts as two.
    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let _ = inputs;
        0
    }

    /// Checks the tensors and computes the outputs.
    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()>;

    /// Whether [`execute_in_place`](Self::execute_in_place) works, given a first input of the
    /// first output's shape and type.
    fn can_run_in_place(&self) -> bool {
        false
    }

    /// Like [`execute`](Self::execute), but the first input is left out of the pack: the first
    /// output holds it, and is overwritten.
    fn execute_in_place(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        let _ = (ctx, pack);
        Err(Error::unsupported("it cannot run in place").within(self.name()))
    }

    /// Which outputs may hold which inputs. The default is [`Alias::FIRST`] if the operator
    /// [can run in place](Self::can_run_in_place).
    fn aliases(&self) -> &[Alias] {
        if self.can_run_in_place() { &[Alias::FIRST] } else { &[] }
    }

    /// Like [`execute`](Self::execute), but the inputs of `aliases`, which are any of the
    /// operator's [own](Self::aliases), are left out of the pack: their outputs hold them.
    fn execute_aliased(
        &self,
        ctx: &Context,
        pack: TensorPack<'_, '_>,
        aliases: &[Alias],
    ) -> Result<()> {
        match aliases {
            [] => self.execute(ctx, pack),
            [Alias::FIRST] => self.execute_in_place(ctx, pack),
            _ => Err(Error::unsupported(format_args!("it cannot run with {aliases:?}"))
                .within(self.name())),
        }
    }

    /// [`output_infos`](Self::output_infos) for a graph, which has its own room for them.
    #[doc(hidden)]
    fn describe_outputs(
        &self,
        inputs: &[&TensorInfo],
        take: &mut dyn FnMut(TensorInfo),
    ) -> Result<()> {
        let inputs = Vec::from_iter(inputs.iter().copied().cloned());
        self.output_infos(&inputs).map(|outputs| outputs.into_iter().for_each(take))
    }

    /// For a graph, which runs it many times on the same infos. It has no plan yet.
    #[doc(hidden)]
    fn prepare(self: Arc<Self>) -> Option<Box<dyn Prepared>> {
        None
    }
}
