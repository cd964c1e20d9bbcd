//! Nodes that resample or transform images and signals.

use acl_core::{Error, Result, TensorInfo, bail, ensure};
use acl_runtime::ops::*;

use super::lists::sizes;
use crate::ir::ports::{
    SRC, affine_grid, col2im, deform, dft, grid_sample, max_unpool, mel, roi_pool, stft,
};
use crate::ir::{Inputs, List, VisionOp};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

pub(super) fn lower(trace: &mut Trace<'_>, op: &VisionOp, inputs: &Inputs<Slot>) -> Result<Slots> {
    let (ctx, src, all) = (trace.ctx, inputs.required(SRC)?, inputs.all());
    let x = &src.info;
    match op {
        VisionOp::AffineGrid { align_corners } => {
            let images = inputs.sizes(affine_grid::SIZE)?;
            let has_batch = images.len() > 2 && images.first() == x.shape().first();
            ensure!(has_batch, "size {images:?} must be that of images with the batch of {x}");
            let options = AffineGridOptions::new(&images[2..]).align_corners(*align_corners);
            trace.sized_step(AffineGrid::new(ctx, x, &options)?, &[src])
        }
        VisionOp::Col2Im(sliding) => {
            let (size, kernel) = (inputs.sizes(col2im::IMAGE_SIZE)?, inputs.sizes(col2im::KERNEL)?);
            let options = Col2ImOptions::new(&*size, &*kernel).sliding(sliding.clone());
            trace.sized_step(Col2Im::new(ctx, x, &options)?, &[src])
        }
        VisionOp::DeformedWindows(options) => {
            let (offsets, mask) = (inputs.required(deform::OFFSETS)?, inputs.get(deform::MASK));
            let configure = || {
                let mut options = options.clone();
                options.kernel = inputs.sizes(deform::KERNEL)?.into_vec();
                DeformedWindows::new(ctx, x, &offsets.info, mask.map(|it| &it.info), &options)
            };
            trace.parametric_step(
                configure,
                &List::from_iter([src, offsets].into_iter().chain(mask)),
            )
        }
        VisionOp::Dft(options) => {
            let mut options = options.clone();
            if let Some(axis) = inputs.optional_integer(dft::AXIS)? {
                options.axes = vec![axis];
            }
            if inputs.has(dft::LENGTH) {
                options.lens = inputs.sizes(dft::LENGTH)?.into_vec();
            }
            trace.sized_step(Fft::new(ctx, x, &options)?, &[src])
        }
        VisionOp::GridSample(options) => {
            trace.step(|| GridSample::new(ctx, x, inputs.info(grid_sample::GRID)?, options), &all)
        }
        VisionOp::MaxUnpool(pooling) => {
            let size = match inputs.optional_integers(max_unpool::SHAPE)? {
                Some(shape) => spatial_size(x, &sizes(&shape)?)?,
                None => unpooled_size(x, pooling)?,
            };
            let indices = inputs.required(max_unpool::INDICES)?;
            trace.sized_step(MaxUnpool::new(ctx, x, &indices.info, &size)?, &[src, indices])
        }
        VisionOp::MelWeights(data_type) => {
            let hertz = |port| match inputs.floats(port)?[..] {
                [number] => Ok(number),
                _ => bail!("{port} must be one number"),
            };
            let [bands, dft_len, rate] =
                [mel::BANDS, mel::DFT_LENGTH, mel::SAMPLE_RATE].map(|port| inputs.size(port));
            let options = MelWeightsOptions::new(bands?, dft_len?, rate?).data_type(*data_type);
            let options = options.lowest(hertz(mel::LOWEST)?).highest(hertz(mel::HIGHEST)?);
            trace.sized_step(MelWeights::new(ctx, &options)?, &[])
        }
        VisionOp::Normalize(options) => trace.step(|| Normalize::new(ctx, x, options), &all),
        VisionOp::PoolWithoutOverhang(options) => {
            let floored = options.clone().sliding(options.sliding.clone().ceil_mode(false));
            let shape = Pool::validate(x, options)?.shape();
            let covers =
                |floored: TensorInfo| floored.shape().iter().zip(&*shape).all(|(a, b)| a >= b);
            if !Pool::validate(x, &floored).is_ok_and(covers) {
                return Err(Error::unsupported(
                    "the divisor of a dilated window that hangs over the padding is disputed",
                ));
            }
            trace.sized_step(Pool::new(ctx, x, options)?, &all)
        }
        VisionOp::RoiAlign(options) => {
            let (boxes, images) = (inputs.info(roi_pool::BOXES)?, inputs.info(roi_pool::IMAGES)?);
            trace.sized_step(RoiPool::new(ctx, [x, boxes, images], options)?, &all)
        }
        VisionOp::Stft { one_sided } => short_time_transform(trace, inputs, *one_sided),
    }
}

fn short_time_transform(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    one_sided: bool,
) -> Result<Slots> {
    let (mut signal, window) = (inputs.required(SRC)?.clone(), inputs.get(stft::WINDOW));
    // PyTorch's exporter leaves out the axis of a real signal's one part.
    if signal.info.rank() == 2 {
        signal.info = signal.info.insert_axis(2)?;
    }
    let frame_len = match window {
        _ if inputs.has(stft::FRAME_LENGTH) => inputs.size(stft::FRAME_LENGTH)?,
        Some(window) => window.info.element_count(),
        None => signal.info.shape().get(1).copied().unwrap_or_default(),
    };
    let options = StftOptions::new(frame_len, inputs.size(stft::HOP)?).one_sided(one_sided);
    let operator = Stft::new(trace.ctx, &signal.info, window.map(|it| &it.info), &options)?;
    trace.sized_step(operator, &List::from_iter([&signal].into_iter().chain(window)))
}

/// The spatial axes of `shape`, whose others must be those of `src`.
fn spatial_size(src: &TensorInfo, shape: &[usize]) -> Result<Vec<usize>> {
    ensure!(
        shape.len() >= 2 && src.shape().starts_with(&shape[..2]),
        "shape {shape:?} must have the batch and the channels of {src}"
    );
    Ok(shape[2..].to_vec())
}

/// The smallest size that `pooling` turns into that of `src`.
fn unpooled_size(src: &TensorInfo, pooling: &PoolOptions) -> Result<Vec<usize>> {
    let (PoolOptions { kernel, sliding, .. }, spatial) = (pooling, pooling.kernel.len());
    let pads = if let Pads::Explicit(pads) = &sliding.pads { pads } else { &vec![0; 2 * spatial] };
    let strides = if sliding.strides.is_empty() { &vec![1; spatial] } else { &sliding.strides };
    ensure!(
        (src.rank(), strides.len(), pads.len()) == (spatial + 2, spatial, 2 * spatial),
        "kernel {kernel:?}, strides {strides:?} and pads {pads:?} do not suit {src}"
    );
    let size = |axis: usize| {
        let starts = src.shape()[2 + axis].checked_sub(1)?.checked_mul(strides[axis])?;
        starts.checked_add(kernel[axis])?.checked_sub(pads[axis])?.checked_sub(pads[spatial + axis])
    };
    let size = (0..spatial).map(size).collect::<Option<_>>();
    size.ok_or_else(|| Error::invalid(format_args!("no size is pooled to that of {src}")))
}
