//! Operators on integers whose scales and zero points are computed by the run.

use std::sync::Arc;

use acl_core::internal::{computed_quantization, unordered_quantization};
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView};
use acl_runtime::{Context, Operator};
use smallvec::SmallVec;

/// An operator whose last inputs are the scales and zero points of its first two.
#[derive(Debug)]
pub(super) struct WithRunTimeScales {
    pub operator: Arc<dyn Operator>,
    /// Which of the [`FACTOR_PARAMETERS`](crate::ir::ports::FACTOR_PARAMETERS) there are.
    pub given: [bool; 4],
}

impl WithRunTimeScales {
    /// The inputs of the operator itself.
    fn own<'i, T>(&self, inputs: &'i [T]) -> &'i [T] {
        &inputs[..inputs.len() - self.given.iter().filter(|&&is_given| is_given).count()]
    }
}

impl Operator for WithRunTimeScales {
    fn name(&self) -> &str {
        self.operator.name()
    }

    fn kernel(&self) -> String {
        self.operator.kernel()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        self.operator.output_infos(self.own(inputs))
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        self.operator.workspace_size(self.own(inputs), outputs, threads)
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        self.operator.flops(self.own(inputs))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        let mut inputs = SmallVec::<[_; 4]>::from(self.own(pack.inputs));
        let mut parameters = pack.inputs[inputs.len()..].iter();
        let parameters = self.given.map(|is_given| is_given.then(|| parameters.next())?);
        for (factor, &[scale, zero_point]) in inputs.iter_mut().zip(parameters.as_chunks().0) {
            if scale.or(zero_point).is_none() {
                continue;
            }
            let scale = scale.map_or(Ok(1.0f32), |view| view.reshape([])?.get(&[]))?;
            let zero_point = zero_point.map_or(Ok(0), |view| integer(view, factor.info()))?;
            let quantization = match &*pack.outputs {
                [dst] if dst.info().data_type().is_float() => {
                    computed_quantization(scale, zero_point)
                }
                _ => unordered_quantization(scale, zero_point)?,
            };
            *factor = factor.with_quantization(quantization)?;
        }
        let mut own_pack = TensorPack::new(&inputs, pack.outputs);
        own_pack.workspace = pack.workspace;
        self.operator.execute(ctx, own_pack)
    }
}

/// The one element of a view, which has the type of `like`.
fn integer(view: &TensorView<'_>, like: &TensorInfo) -> Result<i32> {
    let scalar = view.reshape([])?;
    Ok(match like.data_type() {
        DataType::I8 => scalar.get::<i8>(&[])?.into(),
        _ => scalar.get::<u8>(&[])?.into(),
    })
}
