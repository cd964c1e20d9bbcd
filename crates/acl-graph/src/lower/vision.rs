//! Nodes that resample or transform images and signals.

use acl_core::{Error, Result, TensorInfo, ensure};
use acl_runtime::ops::*;

use super::{Inputs, sizes};
use crate::plan::trace::{Slot, Trace};

/// What such a node computes. Inputs are in the order of the ONNX operator of the same name.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum VisionOp {
    Col2Im(Sliding),
    Dft {
        inverse: bool,
        one_sided: bool,
    },
    GridSample(GridSampleOptions),
    /// The pooling that it undoes decides the size, unless an input gives the shape.
    MaxUnpool(PoolOptions),
    Normalize(NormalizeOptions),
    /// A pooling that is refused for shapes at which `ceil_mode` adds a window.
    PoolWithoutOverhang(PoolOptions),
    RoiAlign(RoiPoolOptions),
}

impl VisionOp {
    /// See [`Op::parameter_positions`](crate::ir::Op::parameter_positions).
    pub(crate) fn parameter_positions(&self) -> std::ops::Range<usize> {
        match self {
            Self::Col2Im(_) | Self::Dft { .. } => 1..3,
            Self::MaxUnpool(_) => 2..3,
            _ => 0..0,
        }
    }

    pub(super) fn lower(&self, trace: &mut Trace<'_>, inputs: Inputs<'_>) -> Result<Vec<Slot>> {
        let (ctx, src, all) = (trace.ctx, inputs.get(0)?, inputs.present());
        let (x, info) = (&src.info, |at| inputs.get(at).map(|slot| &slot.info));
        match self {
            Self::Col2Im(sliding) => {
                let (size, kernel) = (sizes(&inputs.integers(1)?)?, sizes(&inputs.integers(2)?)?);
                let options = Col2ImOptions::new(size, kernel).sliding(sliding.clone());
                trace.step(Col2Im::new(ctx, x, &options)?, &[src])
            }
            &Self::Dft { inverse, one_sided } => {
                let axis = inputs.optional(2).map_or(Ok(-2), |_| inputs.integer(2))?;
                let lens = sizes(&inputs.optional_integers(1)?.unwrap_or_default())?;
                let options = FftOptions::new([axis]).lens(lens).inverse(inverse);
                trace.step(Fft::new(ctx, x, &options.one_sided(one_sided))?, &[src])
            }
            Self::GridSample(options) => {
                trace.step(GridSample::new(ctx, x, info(1)?, options)?, &all)
            }
            Self::MaxUnpool(pooling) => {
                let size = match inputs.optional_integers(2)? {
                    Some(shape) => spatial_size(x, &sizes(&shape)?)?,
                    None => unpooled_size(x, pooling)?,
                };
                trace.step(MaxUnpool::new(ctx, x, info(1)?, &size)?, &[src, inputs.get(1)?])
            }
            Self::Normalize(options) => trace.step(Normalize::new(ctx, x, options)?, &all),
            Self::PoolWithoutOverhang(options) => {
                let floored = options.clone().sliding(options.sliding.clone().ceil_mode(false));
                let shape = Pool::validate(x, options)?.shape();
                let covers =
                    |floored: TensorInfo| floored.shape().iter().zip(&*shape).all(|(a, b)| a >= b);
                if !Pool::validate(x, &floored).is_ok_and(covers) {
                    return Err(Error::unsupported(
                        "the divisor of a dilated window that hangs over the padding is disputed",
                    ));
                }
                trace.step(Pool::new(ctx, x, options)?, &all)
            }
            Self::RoiAlign(options) => {
                trace.step(RoiPool::new(ctx, [x, info(1)?, info(2)?], options)?, &all)
            }
        }
    }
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
