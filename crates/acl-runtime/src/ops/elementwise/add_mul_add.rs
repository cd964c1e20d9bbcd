//! AddMulAdd.

use acl_core::internal::ResultExt;
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_kernels::Activation;
use acl_kernels::internal::{
    ACTIVATION, ActivationKernel, Arithmetic, BINARY, BinaryKernel, NORMALIZE, NormalizeKernel,
};

use super::operands::broadcast_info;
use super::{Map, Operands, expect_float, expect_output, scalar};
use crate::operator::{configured, expect_infos, named};
use crate::{Context, Operator};

const NAME: &str = "AddMulAdd";

/// Options of [`AddMulAdd`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AddMulAddOptions {
    /// Applied last.
    pub activation: Activation,
    /// Whether `a + b` is a second output.
    pub sum: bool,
}

setters!(AddMulAddOptions { activation: Activation, sum: bool });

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
    binary: BinaryKernel,
    normalize: NormalizeKernel,
    activate: ActivationKernel,
}

fn check([a, b, scale, offset]: [&TensorInfo; 4]) -> Result<TensorInfo> {
    expect_float("a", a)?;
    expect_float("b", b)?;
    let dst = broadcast_info([a, b], a.data_type())?;
    for (name, parameter) in [("scale", scale), ("offset", offset)] {
        expect_float(name, parameter)?;
        parameter.broadcast_to(dst.shape()).within(name)?;
    }
    Ok(dst)
}

impl AddMulAdd {
    /// Describes the result, and the sum.
    pub fn validate(inputs: [&TensorInfo; 4], _options: &AddMulAddOptions) -> Result<TensorInfo> {
        named(NAME, || check(inputs))
    }

    /// Picks the kernels.
    pub fn new(
        ctx: &Context,
        inputs: [&TensorInfo; 4],
        options: &AddMulAddOptions,
    ) -> Result<Self> {
        Self::validate(inputs, options)?;
        let cpu = ctx.cpu();
        let operator = Self {
            options: *options,
            binary: BINARY.select(cpu),
            normalize: NORMALIZE.select(cpu),
            activate: ACTIVATION.select(cpu),
        };
        configured(operator, (inputs, options))
    }

    /// Writes the result to `dst`, and `a + b` to `sum`, which is given if the options say so.
    pub fn run<'a>(
        &self,
        ctx: &Context,
        inputs: [TensorView<'a>; 4],
        dst: TensorViewMut<'a>,
        sum: Option<TensorViewMut<'a>>,
    ) -> Result<()> {
        match sum {
            Some(sum) => self.execute(ctx, TensorPack::new(&inputs, &mut [dst, sum])),
            None => self.execute(ctx, TensorPack::new(&inputs, &mut [dst])),
        }
    }

    fn outputs(&self) -> usize {
        1 + usize::from(self.options.sum)
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let operands = Operands::new(pack, in_place, [4, self.outputs()])?;
        let [b, scale, offset] = [0, 1, 2].map(|at| &operands.rest[at]);
        let expected = check([operands.src().info(), b.info(), scale.info(), offset.info()])?;
        let Operands { src: a, dst, extra, .. } = operands;
        expect_output("dst", dst.info(), &expected)?;
        if let [sum] = extra {
            expect_output("sum", sum.info(), &expected)?;
            let a = a.map_or_else(|| dst.view(), TensorView::clone);
            Map::vector(1).run(ctx, [Some(&a), Some(b)], sum.view_mut(), &|src, sum| {
                self.binary.run(Arithmetic::Add, src, sum);
            })?;
        }
        // Adding again keeps the rounding of a narrow sum out of the result.
        let zero = scalar(&0.0)?;
        let sources = [a, Some(b), Some(&zero), Some(scale), Some(offset)];
        Map::vector(2).run(ctx, sources, dst, &|[a, b, zero, scale, offset], dst| {
            self.binary.run(Arithmetic::Add, [a, b], dst);
            self.normalize.run([None, zero, scale, offset], dst);
            if self.options.activation != Activation::Identity {
                self.activate.run(&self.options.activation, None, dst);
            }
        })
    }
}

impl Operator for AddMulAdd {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.binary.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || Ok(vec![check(expect_infos(inputs)?.each_ref())?; self.outputs()]))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack, false))
    }

    fn can_run_in_place(&self) -> bool {
        true
    }

    fn execute_in_place(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack, true))
    }
}
