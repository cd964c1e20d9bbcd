//! Nodes that compute on annotated integers, and give a result of another type.

use std::sync::Arc;

use acl_core::{DataType, Quantization, Result, TensorInfo, TensorPack, ensure};
use acl_runtime::{Context, Operator};
use smallvec::SmallVec;

use super::quantized::{ScalesAndZeroPoints, plain};
use crate::ir::ports::SRC;
use crate::ir::ports::on_quantized::*;
use crate::ir::{Inputs, ScaleGranularity};
use crate::slot::{Slot, Slots};
use crate::trace::{Licence, Recording, Role, Trace};

/// Takes over the one step that `lower_inner` makes of the inner node, in a trace of its own.
pub(super) fn lower(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    to: Option<DataType>,
    lower_inner: impl FnOnce(&mut Trace<'_>, &Inputs<Slot>) -> Result<Slots>,
) -> Result<Slot> {
    trace.make_rigid();
    let mut recording = Recording::default();
    let mut inner = Trace::new(trace.ctx, trace.node, Licence::default(), &mut recording, None);
    let usual = lower_inner(&mut inner, &inputs.before(SOURCE_SCALE))?.remove(0).info;
    let result = result_info(trace.ctx, inputs, &usual, to)?;
    let Some(step) = recording.steps.pop().filter(|_| recording.steps.is_empty()) else {
        ensure!(result.is_empty(), "it cannot be applied to quantised tensors");
        return plain(&trace.allocate(result)?);
    };
    let (scale, zero_point) = (inputs.get(SOURCE_SCALE), inputs.get(SOURCE_ZERO_POINT));
    let run_time = || scale.into_iter().chain(zero_point);
    for Slot { info, .. } in run_time() {
        ensure!(
            info.element_count() == 1,
            "the first input must have one scale and zero point, not {info}"
        );
    }
    let mut operator = step.operator;
    let (has_scale, has_zero_point) = (scale.is_some(), zero_point.is_some());
    if has_scale || has_zero_point {
        operator = Arc::new(WithRunTimeParameters { operator, has_scale, has_zero_point });
    }
    let reads: Vec<_> = step.reads.iter().chain(run_time()).collect();
    plain(&trace.step_into(operator, Role::Compute, &reads, &[result])?[0])
}

/// The inner node's `usual` result, with the type and the quantisation that this node gives it.
fn result_info(
    ctx: &Context,
    inputs: &Inputs<Slot>,
    usual: &TensorInfo,
    to: Option<DataType>,
) -> Result<TensorInfo> {
    let of_zero_point = inputs.optional_info(RESULT_ZERO_POINT).map(TensorInfo::data_type);
    let to = to.or(of_zero_point).unwrap_or(DataType::U8);
    let result = usual.dense_like(usual.shape(), to)?.reinterpret(to)?;
    let Some(scale) = inputs.optional_info(RESULT_SCALE) else { return Ok(result) };
    let count = scale.element_count();
    ensure!(count == 1, "the result must have one scale, not {count}");
    let parameters = ScalesAndZeroPoints::read(ctx, inputs, RESULT_SCALE, RESULT_ZERO_POINT)?;
    result
        .with_quantization(parameters.quantization(ScaleGranularity::PerTensor, inputs.info(SRC)?)?)
}

/// An operator whose last inputs are the scale and the zero point of its first.
#[derive(Debug)]
struct WithRunTimeParameters {
    operator: Arc<dyn Operator>,
    has_scale: bool,
    has_zero_point: bool,
}

impl WithRunTimeParameters {
    /// The inputs of the operator itself.
    fn own<'i, T>(&self, inputs: &'i [T]) -> &'i [T] {
        &inputs[..inputs.len() - usize::from(self.has_scale) - usize::from(self.has_zero_point)]
    }
}

impl Operator for WithRunTimeParameters {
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
        let own = self.own(pack.inputs);
        let scale = pack.inputs.get(own.len()).filter(|_| self.has_scale);
        let zero_point = pack.inputs.last().filter(|_| self.has_zero_point);
        let scale = scale.map_or(Ok(1.0), |view| view.reshape([])?.get(&[]))?;
        let zero_point = match zero_point.map(|view| view.reshape([])).transpose()? {
            Some(view) if own[0].info().data_type() == DataType::I8 => view.get::<i8>(&[])?.into(),
            Some(view) => view.get::<u8>(&[])?.into(),
            None => 0,
        };
        let mut inputs = SmallVec::<[_; 4]>::from(own);
        inputs[0] = own[0].with_quantization(Quantization::per_tensor(scale, zero_point)?)?;
        let mut own_pack = TensorPack::new(&inputs, pack.outputs);
        own_pack.workspace = pack.workspace;
        self.operator.execute(ctx, own_pack)
    }
}
