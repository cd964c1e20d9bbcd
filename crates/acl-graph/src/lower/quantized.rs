//! Nodes that deal in quantised tensors.

use acl_core::internal::{try_vec, unordered_quantization};
use acl_core::{
    DataType, Element, Granularity, Quantization, Result, Tensor, TensorInfo, TensorView, bail,
    ensure, validate,
};
use acl_runtime::Context;
use acl_runtime::internal::{DequantizeBlocks, LookUp};
use acl_runtime::ops::{Cast, Dequantize, DynamicQuantize, Quantize};
use smallvec::smallvec;

use super::block_matmul;
use crate::ir::ports::quantize::{SCALES, ZERO_POINTS};
use crate::ir::ports::{Port, SRC};
use crate::ir::{Inputs, QuantizedOp, ScaleGranularity};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

pub(super) fn lower(
    trace: &mut Trace<'_>,
    op: QuantizedOp,
    inputs: &Inputs<Slot>,
) -> Result<Slots> {
    let (ctx, src) = (trace.ctx, inputs.required(SRC)?);
    let type_of = |port| inputs.optional_info(port).map(TensorInfo::data_type);
    let quantization = |granularity| {
        ScalesAndZeroPoints::read(ctx, inputs, SCALES, ZERO_POINTS)?
            .quantization(granularity, &src.info)
    };
    let annotated = |granularity| -> Result<Slot> {
        let own = src.info.data_type();
        ensure!(
            type_of(ZERO_POINTS).is_none_or(|it| it == own),
            "the zero points must be {own}, as the input is"
        );
        Ok(src.viewed(src.info.clone().with_quantization(quantization(granularity)?)?))
    };
    match op {
        QuantizedOp::Annotate(granularity) => {
            trace.make_rigid();
            Ok(smallvec![annotated(granularity)?])
        }
        QuantizedOp::Dequantize(granularity, to) => {
            let src = annotated(granularity)?;
            let to = to.or(type_of(SCALES)).unwrap_or(DataType::F32);
            trace.sized_step(Dequantize::new(ctx, &src.info, to)?, &[&src])
        }
        QuantizedOp::Quantize(granularity, to) => {
            let to = type_of(ZERO_POINTS).or(to).unwrap_or(DataType::U8);
            let target = quantization(granularity)?;
            if src.info.data_type() == to && src.info.quantization() == Some(&target) {
                return Ok(smallvec![plain(src)?]);
            }
            let src = &match src.info.data_type() {
                DataType::I32 if src.info.quantization().is_none() => {
                    trace.step(|| Cast::new(ctx, &src.info, DataType::F32), &[src])?.swap_remove(0)
                }
                _ => src.clone(),
            };
            let outputs = trace.sized_step(Quantize::new(ctx, &src.info, to, &target)?, &[src])?;
            Ok(smallvec![plain(&outputs[0])?])
        }
        QuantizedOp::LookUp => trace.step(|| Ok(LookUp), &inputs.all()),
        QuantizedOp::Round(rounding) => trace.step(|| Ok(rounding), &[src]),
        QuantizedOp::DynamicQuantize => trace.step(|| DynamicQuantize::new(ctx, &src.info), &[src]),
        QuantizedOp::BlockMatMul(format, activation) => {
            block_matmul::lower(trace, format, activation, inputs)
        }
        QuantizedOp::DequantizeBlocks { bits, block_size } => {
            let has_zero_points = inputs.has(ZERO_POINTS);
            trace.step(|| Ok(DequantizeBlocks { bits, block_size, has_zero_points }), &inputs.all())
        }
    }
}

/// The same integers, without their meaning.
pub(super) fn plain(slot: &Slot) -> Result<Slot> {
    Ok(slot.viewed(slot.info.reinterpret(slot.info.data_type())?))
}

pub(super) struct ScalesAndZeroPoints {
    scales: Vec<f32>,
    zero_points: Vec<i32>,
}

impl ScalesAndZeroPoints {
    /// Those that are left out are ones and zeros.
    pub(super) fn read(
        ctx: &Context,
        inputs: &Inputs<Slot>,
        scales: Port,
        zero_points: Port,
    ) -> Result<Self> {
        let read = |port| inputs.get(port).map(|_| inputs.parameter(port)).transpose();
        let (scales, zero_points) = (read(scales)?, read(zero_points)?);
        let given = scales.as_ref().or(zero_points.as_ref());
        let count = given.map_or(1, |it| it.info.element_count());
        Ok(Self {
            scales: scales.map_or_else(|| repeated(1.0, count), |it| elements(ctx, &it.view()))?,
            zero_points: zero_points
                .map_or_else(|| repeated(0, count), |it| elements(ctx, &it.view()))?,
        })
    }

    /// Their meaning for a tensor of the rank of `src`.
    pub(super) fn quantization(
        self,
        granularity: ScaleGranularity,
        src: &TensorInfo,
    ) -> Result<Quantization> {
        let Self { mut scales, mut zero_points } = self;
        if let (&[scale], &[zero_point]) = (&scales[..], &zero_points[..])
            && !granularity.is_per_block()
        {
            return unordered_quantization(scale, zero_point);
        }
        let granularity = match granularity {
            ScaleGranularity::PerTensor => bail!(
                "a whole tensor has one scale and one zero point, not {} and {}",
                scales.len(),
                zero_points.len()
            ),
            ScaleGranularity::PerChannel { axis } => {
                Granularity::PerChannel { axis: validate::axis(axis, src.rank())? }
            }
            ScaleGranularity::PerBlock { axis, size } => {
                Granularity::PerBlock { axis: validate::axis(axis, src.rank())?, size }
            }
        };
        // Where there is one of either, all share it.
        if let [shared] = scales[..] {
            scales = repeated(shared, zero_points.len())?;
        } else if let [shared] = zero_points[..] {
            zero_points = repeated(shared, scales.len())?;
        }
        Quantization::new(granularity, scales, zero_points)
    }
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
