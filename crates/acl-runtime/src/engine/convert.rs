//! Copying values between any two encodings.

use acl_core::internal::{PerAxis, bail};
use acl_core::{DataType, Granularity, Quantization, Result, TensorView, TensorViewMut, ensure};
use acl_kernels::internal::{Block, BlockMut, Encoding};

use super::map::{Map, present, zip3_rows};
use crate::Context;
use crate::numeric::convert;

/// Adding this to a smaller number, and taking it away again, rounds with ties to even.
const ROUNDER: f32 = 12_582_912.0;

/// Writes the values of `src` to `dst`, dequantising and quantising as their infos say.
pub(crate) fn convert_values(
    ctx: &Context,
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
) -> Result<()> {
    let varying = |info: &acl_core::TensorInfo| {
        info.quantization().filter(|it| it.as_per_tensor().is_none()).cloned()
    };
    match (varying(src.info()), varying(dst.info())) {
        (None, None) => {
            let (from, to) = (Encoding::of(src.info()), Encoding::of(dst.info()));
            Map::plain([from.data_type], to.data_type).run(ctx, [Some(src)], dst, &|src, dst| {
                let [src] = present(src);
                convert(src.with_affine(from.affine), &mut dst.with_affine(to.affine));
            })
        }
        (Some(quantization), None) => with_parameters(ctx, &quantization, src, dst, &|src, dst| {
            zip3_rows(src, dst, |stored: f32, scale: f32, zero_point| (stored - zero_point) * scale)
        }),
        (from, Some(quantization)) => {
            ensure!(from.is_none(), "only one of src and dst can have several scales");
            let range = dst.info().data_type().quantized_range();
            let Some(range) = range.filter(|range| *range.end() < 1 << 16) else {
                bail!("dst is {}, but must have 8 or 16 bits", dst.info());
            };
            let (least, most) = (*range.start() as f32, *range.end() as f32);
            let quantize = |x: f32, scale: f32, zero_point: f32| {
                let steps = x / scale;
                let steps = if steps.is_nan() { 0.0 } else { steps };
                let steps = steps.max(least - zero_point).min(most - zero_point);
                steps + ROUNDER - ROUNDER + zero_point
            };
            with_parameters(ctx, &quantization, src, dst, &|src, dst| zip3_rows(src, dst, quantize))
        }
    }
}

/// Converts the elements of `src` as they are stored to the type of `dst`, and broadcasts them.
pub(crate) fn cast(ctx: &Context, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
    let (from, to) = (src.info().data_type(), dst.info().data_type());
    convert_values(ctx, &src.reinterpret(from)?, dst.reinterpret(to)?)
}

type Kernel<'a> = &'a (dyn Fn([Option<Block<'_>>; 3], &mut BlockMut<'_>) + Sync);

/// Runs `kernel` on the elements of `src`, their scales and their zero points, all as `f32`.
fn with_parameters(
    ctx: &Context,
    quantization: &Quantization,
    src: &TensorView<'_>,
    mut dst: TensorViewMut<'_>,
    kernel: Kernel<'_>,
) -> Result<()> {
    let (map, shape) = (Map::plain([DataType::F32; 3], DataType::F32), dst.shape());
    let mut dims = PerAxis::from(&*shape);
    let (axis, size) = match quantization.granularity() {
        Granularity::PerBlock { axis, size } => (axis, size),
        Granularity::PerChannel { axis } => {
            (0..dims.len()).filter(|&other| other != axis).for_each(|other| dims[other] = 1);
            (axis, 1)
        }
        _ => (0, 1),
    };
    dims[axis] = dims[axis].div_ceil(size);
    let scales = TensorView::new(quantization.scales(), dims)?;
    let zero_points = TensorView::new(quantization.zero_points(), dims)?;
    if size == 1 {
        return map.run(ctx, [src, &scales, &zero_points].map(Some), dst, kernel);
    }
    let whole = shape[axis] / size;
    // The whole blocks, and then what is left, each get an axis that the parameters broadcast along.
    for (blocks, len) in [(0..whole, size), (whole..dims[axis], shape[axis] % size)] {
        let elements = blocks.start * size..blocks.start * size + blocks.len() * len;
        let mut split = PerAxis::from(&*src.insert_axis(axis)?.shape());
        (split[axis], split[axis + 1]) = (blocks.len(), len);
        let [scales, zero_points] = [&scales, &zero_points]
            .map(|view| view.narrow(axis, blocks.clone())?.insert_axis(axis + 1));
        let src = src.narrow(axis, elements.clone())?.reshape(split)?;
        let dst = dst.view_mut().narrow(axis, elements)?.reshape(split)?;
        map.run(ctx, [Some(&src), Some(&scales?), Some(&zero_points?)], dst, kernel)?;
    }
    Ok(())
}
