//! ElementwiseActivation.

use super::activate_f64;
use crate::engine::{Map, RowKernels, map_rows, map_values};
use crate::numeric::{Number, compute_type, for_number_type, value_type};
use crate::operator::prelude::*;

/// Applies an [`Activation`] to each element.
///
/// All take [floats](crate::ops#real-types) and f64. Those that only clamp also take integers, for
/// which the bounds are rounded towards zero.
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
    kernels: RowKernels,
}

typed_methods! {
    ElementwiseActivation(src; function: Activation),
    |cpu| Self { function, kernels: RowKernels::select(cpu_for(cpu, src)) },
    with run_in_place
}

impl Definition for ElementwiseActivation {
    const NAME: &str = "Activation";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = DataType;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DataType> {
        let [src] = planner.inputs()?;
        if self.function.as_clamp().is_none() || src.data_type() == DataType::Bool {
            expect_real("src", src)?;
        }
        planner.output_like("dst", src)?;
        Ok(compute_type(value_type(src)))
    }

    fn compute(&self, &data_type: &DataType, run: &mut Run<'_>) -> Result<()> {
        let (tensors, kernel) = (run.in_out(Alias::FIRST), self.kernels.activation);
        if data_type == DataType::F32 {
            return map_values(run.ctx, tensors, &|src, dst| kernel.run(&self.function, src, dst));
        }
        Map::plain([data_type], data_type).run(run.ctx, [tensors.src], tensors.dst, &|src, dst| {
            let Some((min, max)) = self.function.as_clamp() else {
                return map_rows(src, dst, |x| activate_f64(&self.function, x));
            };
            for_number_type!(data_type, T => {
                let (min, max): (T, T) = (min.cast(), max.cast());
                map_rows(src, dst, |x: T| x.larger(min).smaller(max))
            })
        })
    }

    fn variant(&self) -> String {
        self.kernels.activation.name().into()
    }
}
