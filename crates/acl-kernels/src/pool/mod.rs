//! Pooling with vectors across the channels, or along the width where those are few.

mod axis;
mod line;
mod pixels;

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorView, TensorViewMut};

pub use self::axis::{PoolAxis, PoolAxisParams};
use self::line::Line;
use self::pixels::PixelJob;
pub(crate) use self::pixels::{MAX_POOL_HALF, POOL};
use crate::cpu::CpuInfo;
use crate::image::{CHANNELS, Image, ImageMut};
use crate::registry::Kernel;

/// What is made of the elements in a window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolKind {
    /// The largest, or NaN if any is. Padding is ignored.
    #[default]
    Max,
    /// The mean.
    Average,
    /// The square root of the mean of the squares.
    L2,
    /// The `p`th root of the sum of the `p`th powers of the magnitudes: ONNX's LpPool.
    Norm {
        /// The order, at least one.
        p: u32,
    },
}

impl PoolKind {
    /// The result for a window whose terms add up to `total`.
    fn finish(self, total: f64, divisor: f64) -> f64 {
        match self {
            Self::Max | Self::Norm { p: 1 } => total,
            Self::Average => total / divisor,
            Self::L2 => (total / divisor).sqrt(),
            Self::Norm { p } => total.powf(1.0 / f64::from(p)),
        }
    }
}

/// Pools `f32` images, or takes the maxima of f16.
#[derive(Clone, Copy, Debug)]
pub struct PoolKernel(Kernel<unsafe fn(&PixelJob)>, DataType);

impl PoolKernel {
    /// The best variant for `cpu`.
    pub fn select(cpu: &CpuInfo) -> Self {
        Self(POOL.select(cpu), DataType::F32)
    }

    /// The same for maxima of f16, whose channels must make [pairs](crate::image::has_paired_channels).
    pub fn select_half(cpu: &CpuInfo) -> Self {
        Self(MAX_POOL_HALF.select(cpu), DataType::F16)
    }

    /// The variant's name.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Computes `dst`, which starts at output `first` of the whole. Both views are
    /// `[batch, depth, height, width, channels]` with the same batch and adjacent channels.
    pub fn run(
        self,
        kind: PoolKind,
        axes: &[PoolAxis; 3],
        src: &TensorView<'_>,
        first: [usize; 3],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let element = self.1;
        ensure!(element == DataType::F32 || kind == PoolKind::Max, "{kind:?} needs f32");
        let (src, mut dst) = (Image::of("src", src, element)?, ImageMut::of("dst", dst, element)?);
        let [batches, depth, height, width, channels] = dst.dims;
        ensure!(
            (src.dims[0], src.dims[CHANNELS]) == (batches, channels)
                && src.strides[CHANNELS] == 1
                && (0..3).all(|i| axes[i].reaches(first[i].saturating_add(dst.dims[1 + i]))),
            "{:?} cannot be pooled to {:?} from {first:?} on",
            *src,
            *dst
        );
        if channels == 0 {
            return Ok(());
        }
        let strides = [0, 1, 2].map(|i| src.strides[1 + i].wrapping_mul(axes[i].dilation as isize));
        let window =
            |axis: usize, output| axes[axis].reach(first[axis] + output, src.dims[1 + axis]);
        let is_separable = line::is_separable(kind, axes, &src);
        for (batch, z) in (0..batches).flat_map(|batch| (0..depth).map(move |z| (batch, z))) {
            let front = window(0, z);
            for y in 0..height {
                let top = window(1, y);
                let line = Line {
                    axis: &axes[2],
                    src_width: src.dims[3],
                    outputs: first[2]..first[2] + width,
                    first_column: PixelJob {
                        kind,
                        src: src.pixel(batch, [front.start, top.start, 0]),
                        taps: [front.taps, top.taps, 1],
                        strides,
                        divisor: front.counted * top.counted,
                        is_partial: false,
                        dst: dst.pixel(batch, [z as isize, y as isize, 0]),
                        channels,
                        pixels: 1,
                        steps: [src.strides[3], dst.strides[3]],
                    },
                };
                // SAFETY: the taps were cut to `src`, and the line is one of `dst`.
                unsafe { if is_separable { line.run_in_two_passes(self) } else { line.run(self) } }
            }
        }
        Ok(())
    }
}
