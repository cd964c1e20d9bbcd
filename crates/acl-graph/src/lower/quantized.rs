//! Nodes that deal in quantised tensors.

use std::sync::Arc;

use acl_core::internal::{try_vec, unordered_quantization};
use acl_core::{
    DataType, Element, Granularity, Quantization, Result, Tensor, TensorInfo, TensorPack,
    TensorView, ensure, validate,
};
use acl_runtime::ops::{Cast, Dequantize, DynamicQuantize, Quantize};
use acl_runtime::{Context, Operator};
use smallvec::SmallVec;

use super::{Inputs, block_product, dispatch};
use crate::ir::{Op, QuantizedOp, RESULT_PARAMETERS, SOURCE_PARAMETERS, Sharing};
use crate::plan::trace::{Role, Slot, Trace};

pub(super) fn lower(
    trace: &mut Trace<'_>,
    op: &QuantizedOp,
    inputs: Inputs<'_>,
) -> Result<Vec<Slot>> {
    let (ctx, src) = (trace.ctx, inputs.get(0)?);
    let type_at = |position| inputs.optional_info(position).map(TensorInfo::data_type);
    let annotated = |sharing| -> Result<Slot> {
        let own = src.info.data_type();
        ensure!(
            type_at(2).is_none_or(|it| it == own),
            "the zero points must be {own}, as the input is"
        );
        Ok(src.viewed(src.info.clone().with_quantization(parameters(ctx, inputs, 1, sharing)?)?))
    };
    match *op {
        QuantizedOp::Annotate(sharing) => Ok(vec![annotated(sharing)?]),
        QuantizedOp::Dequantize(sharing, to) => {
            let src = annotated(sharing)?;
            trace.step(
                Dequantize::new(ctx, &src.info, to.or(type_at(1)).unwrap_or(DataType::F32))?,
                &[&src],
            )
        }
        QuantizedOp::Quantize(sharing, to) => {
            let (to, target) =
                (type_at(2).or(to).unwrap_or(DataType::U8), parameters(ctx, inputs, 1, sharing)?);
            if (src.info.data_type(), src.info.quantization()) == (to, Some(&target)) {
                return plain(src);
            }
            plain(&trace.step(Quantize::new(ctx, &src.info, to, &target)?, &[src])?[0])
        }
        QuantizedOp::DynamicQuantize => trace.step(DynamicQuantize::new(ctx, &src.info)?, &[src]),
        QuantizedOp::Apply { ref op, to } => {
            apply(trace, op, inputs, to.or(type_at(RESULT_PARAMETERS + 1)))
        }
        QuantizedOp::BlockProduct(format) => block_product::lower(trace, format, inputs),
    }
}

/// The same integers, without their meaning.
fn plain(slot: &Slot) -> Result<Vec<Slot>> {
    Ok(vec![slot.viewed(slot.info.reinterpret(slot.info.data_type())?)])
}

/// The scales at `position` and the zero points after them, for the first input.
fn parameters(
    ctx: &Context,
    inputs: Inputs<'_>,
    position: usize,
    sharing: Sharing,
) -> Result<Quantization> {
    let read = |at| inputs.optional(at).map(|_| inputs.parameter(at)).transpose();
    let (scales, zero_points) = (read(position)?, read(position + 1)?);
    let count = scales.as_ref().or(zero_points.as_ref()).map_or(1, |it| it.info.element_count());
    let scales = scales.map_or_else(|| repeated(1.0, count), |it| elements(ctx, &it.view()))?;
    let zero_points =
        zero_points.map_or_else(|| repeated(0, count), |it| elements(ctx, &it.view()))?;
    if let (0, &[scale], &[zero_point]) = (sharing.block_size, &scales[..], &zero_points[..]) {
        return unordered_quantization(scale, zero_point);
    }
    let axis = validate::axis(sharing.axis, inputs.get(0)?.info.rank())?;
    let granularity = match sharing.block_size {
        0 => Granularity::PerChannel { axis },
        size => Granularity::PerBlock { axis, size },
    };
    // Where there is one of either, all share it.
    let count = if count == 1 { zero_points.len() } else { count };
    let scales = if let [shared] = scales[..] { repeated(shared, count)? } else { scales };
    let zero_points =
        if let [shared] = zero_points[..] { repeated(shared, count)? } else { zero_points };
    Quantization::new(granularity, scales, zero_points)
}

/// The count may be that of a broadcast constant, and so beyond any memory.
fn repeated<T: Clone>(item: T, count: usize) -> Result<Vec<T>> {
    let mut items = try_vec(count)?;
    items.resize(count, item);
    Ok(items)
}

/// The elements, cast to `T`.
fn elements<T: Element>(ctx: &Context, view: &TensorView<'_>) -> Result<Vec<T>> {
    let mut cast = Tensor::zeros(TensorInfo::new(view.shape(), T::DATA_TYPE)?)?;
    Cast::new(ctx, view.info(), T::DATA_TYPE)?.run(ctx, view.clone(), cast.view_mut())?;
    cast.to_vec()
}

fn apply(
    trace: &mut Trace<'_>,
    op: &Op,
    inputs: Inputs<'_>,
    to: Option<DataType>,
) -> Result<Vec<Slot>> {
    // The node's one step is taken over from a trace of its own.
    let mut own = Trace::new(trace.ctx, 0);
    let usual =
        dispatch(&mut own, op, Inputs(&inputs.0[..inputs.0.len().min(SOURCE_PARAMETERS)]), 1)?
            .remove(0)
            .info;
    let to = to.unwrap_or(DataType::U8);
    let mut result = usual.dense_like(usual.shape(), to)?.reinterpret(to)?;
    if inputs.optional(RESULT_PARAMETERS).is_some() {
        let count = inputs.get(RESULT_PARAMETERS)?.info.element_count();
        ensure!(count == 1, "the result must have one scale, not {count}");
        result = result.with_quantization(parameters(
            trace.ctx,
            inputs,
            RESULT_PARAMETERS,
            Sharing::default(),
        )?)?;
    }
    let Some(step) = own.steps.pop().filter(|_| own.steps.is_empty()) else {
        ensure!(result.is_empty(), "{op:?} cannot be applied to quantised tensors");
        return plain(&trace.allocate(result));
    };
    let run_time = [SOURCE_PARAMETERS, SOURCE_PARAMETERS + 1].map(|at| inputs.optional(at));
    for Slot { info, .. } in run_time.into_iter().flatten() {
        ensure!(
            info.element_count() == 1,
            "the first input must have one scale and zero point, not {info}"
        );
    }
    let operator = match run_time.map(|slot| slot.is_some()) {
        [false, false] => step.operator,
        given => Arc::new(WithRunTimeParameters { operator: step.operator, given }),
    };
    let reads: Vec<_> = step.reads.iter().chain(run_time.into_iter().flatten()).collect();
    plain(&trace.step_into(operator, Role::Compute, &reads, vec![result])?[0])
}

/// An operator whose last inputs are the scale and the zero point of its first.
#[derive(Debug)]
struct WithRunTimeParameters {
    operator: Arc<dyn Operator>,
    given: [bool; 2],
}

impl WithRunTimeParameters {
    /// The operator's own inputs, and the parameters.
    fn split<'i, T>(&self, inputs: &'i [T]) -> (&'i [T], [Option<&'i T>; 2]) {
        let count = self.given.iter().filter(|&&given| given).count();
        let (own, parameters) = inputs.split_at(inputs.len() - count);
        (
            own,
            [
                parameters.first().filter(|_| self.given[0]),
                parameters.last().filter(|_| self.given[1]),
            ],
        )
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
        self.operator.output_infos(self.split(inputs).0)
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        self.operator.workspace_size(self.split(inputs).0, outputs, threads)
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        self.operator.flops(self.split(inputs).0)
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        let (own, [scale, zero_point]) = self.split(pack.inputs);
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
