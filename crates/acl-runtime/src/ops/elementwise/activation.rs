//! ElementwiseActivation.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_kernels::Activation;
use acl_kernels::internal::{ACTIVATION, ActivationKernel};

use super::engine::map_values;
use super::{Map, Operands, expect_float, expect_output, map_rows};
use crate::numeric::{Convert, Number, compute_type, cpu_for, for_number_type, value_type};
use crate::operator::{configured, expect_infos, named};
use crate::{Context, Operator};

const NAME: &str = "Activation";

/// Applies an [`Activation`] to each element.
///
/// All take [floats](crate::ops#real-types). Those that only clamp also take f64 and integers, for which the
/// bounds are rounded towards zero.
///
/// ```
/// use acl_runtime::ops::{Activation, ElementwiseActivation};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mut tensor = Tensor::from_slice(&[-4.0f32, 3.0], [2])?;
/// let leaky = Activation::LeakyRelu { slope: 0.25 };
/// ElementwiseActivation::new(&ctx, tensor.info(), leaky)?.run_in_place(&ctx, tensor.view_mut())?;
/// assert_eq!(tensor.as_slice::<f32>()?, [-1.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ElementwiseActivation {
    function: Activation,
    kernel: ActivationKernel,
}

fn output_info(src: &TensorInfo, function: Activation) -> Result<TensorInfo> {
    if function.as_clamp().is_none() || src.data_type() == DataType::Bool {
        expect_float("src", src)?;
    }
    src.dense_like(src.shape(), src.data_type())
}

impl ElementwiseActivation {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, function: Activation) -> Result<TensorInfo> {
        named(NAME, || output_info(src, function))
    }

    /// Picks the kernel.
    pub fn new(ctx: &Context, src: &TensorInfo, function: Activation) -> Result<Self> {
        Self::validate(src, function)?;
        configured(Self { function, kernel: ACTIVATION.select(cpu_for(ctx, src)) }, (src, function))
    }

    /// Writes the activation of `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Replaces each element by its activation.
    pub fn run_in_place(&self, ctx: &Context, tensor: TensorViewMut<'_>) -> Result<()> {
        self.execute_in_place(ctx, TensorPack::new(&[], &mut [tensor]))
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let operands = Operands::new(pack, in_place, [1, 1])?;
        let expected = output_info(operands.src().info(), self.function)?;
        let Operands { src, dst, .. } = operands;
        expect_output("dst", dst.info(), &expected)?;
        let data_type = compute_type(value_type(&expected));
        match self.function.as_clamp() {
            Some((min, max)) if data_type != DataType::F32 => Map::plain([data_type], data_type)
                .run(ctx, [src], dst, &|src, dst| {
                    for_number_type!(data_type, T => {
                        let (min, max): (T, T) = (min.cast(), max.cast());
                        map_rows(src, dst, |x: T| x.larger(min).smaller(max))
                    })
                }),
            _ => map_values(ctx, src, dst, &|src, dst| self.kernel.run(&self.function, src, dst)),
        }
    }
}

impl Operator for ElementwiseActivation {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.kernel.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, self.function)?])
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
