//! AddMulAdd.

use acl_kernels::internal::Arithmetic;

use crate::engine::{Map, RowKernels, broadcast_info, scalar};
use crate::operator::prelude::*;

options! {
    /// Options of [`AddMulAdd`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct AddMulAddOptions {
        /// Applied last.
        pub activation: Activation = Activation::Identity,
        /// Whether `a + b` is a second output.
        pub sum: bool = false,
    }
}

/// `activation((a + b) * scale + offset)` in one pass: the end of a residual block and the batch
/// normalisation after it.
///
/// The inputs are `a`, `b`, `scale` and `offset`, of f32, f16 or bf16. The first two broadcast
/// against each other, and the last two to their sum.
///
/// ```
/// use acl_runtime::ops::{Activation, AddMulAdd, AddMulAddOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), AddMulAddOptions::default().activation(Activation::Relu));
/// let [a, b, scale, offset] = [&[1.0f32, 2.0], &[3.0, 4.0], &[2.0, -1.0], &[0.5, 0.5]]
///     .map(|values| TensorView::new(values, [2]));
/// let inputs = [a?, b?, scale?, offset?];
/// let infos = inputs.each_ref().map(TensorView::info);
/// let mut dst = Tensor::zeros(AddMulAdd::validate(infos, &options)?)?;
/// AddMulAdd::new(&ctx, infos, &options)?.run(&ctx, inputs, dst.view_mut(), None)?;
/// assert_eq!(dst.as_slice::<f32>()?, [8.5, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AddMulAdd {
    options: AddMulAddOptions,
    kernels: RowKernels,
}

typed_methods! {
    /// The `sum`, which a run is given if the options say so, is like `dst`.
    AddMulAdd(inputs: [_; 4]; options: &AddMulAddOptions) -> (dst, sum: Option<_>): TensorInfo,
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu) }
}

impl Definition for AddMulAdd {
    const NAME: &str = "AddMulAdd";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [a, b, scale, offset] = planner.inputs()?;
        expect_float("a", a)?;
        expect_float("b", b)?;
        let dst = broadcast_info(&[a, b], a.data_type())?;
        for (name, parameter) in [("scale", scale), ("offset", offset)] {
            expect_float(name, parameter)?;
            parameter.broadcast_to(dst.shape()).within(name)?;
        }
        planner.output("dst", dst.clone())?;
        if self.options.sum {
            planner.output("sum", dst)?;
        }
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (a, [b, scale, offset]) = (run.in_out(Alias::FIRST), [1, 2, 3].map(|at| run.input(at)));
        if let Some(sum) = run.optional_output(1) {
            Map::vector(1).run(run.ctx, [Some(&a.src()), Some(b)], sum, &|src, sum| {
                self.kernels.binary.run(Arithmetic::Add, src, sum);
            })?;
        }
        // Adding again keeps the rounding of a low-precision sum out of the result.
        let zero = scalar(&0.0)?;
        let sources = [a.src, Some(b), Some(&zero), Some(scale), Some(offset)];
        Map::vector(2).run(run.ctx, sources, a.dst, &|[a, b, zero, scale, offset], dst| {
            self.kernels.binary.run(Arithmetic::Add, [a, b], dst);
            let terms = [None, zero, scale, offset];
            self.kernels.normalize_and_activate(terms, self.options.activation, dst);
        })
    }

    fn variant(&self) -> String {
        self.kernels.binary.name().into()
    }
}
