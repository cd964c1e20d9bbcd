//! The one interface of all operators, for graphs and for users' own operators.

use std::fmt;

use acl_core::{Error, Result, TensorInfo, TensorPack};

use crate::Context;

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

/// The infos of the inputs, which must number `N`.
pub(crate) fn expect_infos<const N: usize>(inputs: &[TensorInfo]) -> Result<&[TensorInfo; N]> {
    let given = inputs.len();
    inputs
        .try_into()
        .map_err(|_| Error::invalid(format_args!("expected {N} inputs, but got {given}")))
}
