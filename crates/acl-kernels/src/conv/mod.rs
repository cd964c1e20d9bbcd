//! Convolution of one part of an output on one thread, by any of several methods.

mod cost;
mod depthwise;
mod depthwise_bytes;
mod dilated;
mod direct;
mod indirect;
mod part;
mod shape;
mod tiled;
mod windows;

use std::fmt;

use acl_core::internal::ensure;
use acl_core::{Error, Result, TensorView, bail, validate};

pub(crate) use self::depthwise::DEPTHWISE;
use self::depthwise::Depthwise;
pub use self::depthwise_bytes::ByteDepthwise;
pub(crate) use self::depthwise_bytes::DEPTHWISE_BYTES;
use self::part::CheckedPart;
pub use self::part::ConvPart;
pub use self::shape::{ConvParams, ConvShape};
use self::tiled::Tiled;
pub(crate) use self::tiled::{INPUT_TRANSFORM, OUTPUT_TRANSFORM};
pub use self::windows::WordWindows;
use crate::cpu::CpuInfo;
use crate::gemm::GemmKernel;
use crate::image::Image;

/// A way to compute a convolution.
///
/// The transform methods, Winograd and FFT, round differently from the others. They leave a tile
/// with an infinity, a NaN or values of very different sizes to `Indirect`, so that no input reaches
/// an output that does not read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConvMethod {
    /// A plain matrix product. It needs a kernel of one element.
    Gemm,
    /// A matrix product that reads each window in place, through pointers. It takes any shape.
    Indirect,
    /// Copies bands of the input with their padding, so that each row of a window is one run.
    /// It suits few channels, and needs one group and no dilation along the width.
    Direct,
    /// Vectors across the channels. It needs groups of 1, 2, 4 or 8 channels in and out.
    Depthwise,
    /// Winograd's minimal filtering, with `tile` outputs along each filtered axis. It needs one
    /// group, no stride or dilation, and one of these kernels and tiles: 3x3 with 2 or 4, 5x5
    /// with 2, and along one axis 3 with 6, 5 with 4, or 7 with 2.
    Winograd {
        /// The outputs along a side of a tile.
        tile: usize,
    },
    /// Products of 16x16 Fourier transforms. It needs one group, no stride or dilation, and a
    /// two-dimensional kernel of at most 15x15.
    Fft,
}

impl ConvMethod {
    /// Every method that some convolution can use.
    pub const ALL: &[Self] = &[
        Self::Gemm,
        Self::Indirect,
        Self::Direct,
        Self::Depthwise,
        Self::Winograd { tile: 2 },
        Self::Winograd { tile: 4 },
        Self::Winograd { tile: 6 },
        Self::Fft,
    ];
}

impl fmt::Display for ConvMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gemm => f.write_str("gemm"),
            Self::Indirect => f.write_str("indirect"),
            Self::Direct => f.write_str("direct"),
            Self::Depthwise => f.write_str("depthwise"),
            Self::Winograd { tile } => write!(f, "winograd-{tile}"),
            Self::Fft => f.write_str("fft"),
        }
    }
}

/// A method with the kernels that it runs on. It holds no weights.
#[derive(Clone, Debug)]
pub struct ConvKernel {
    shape: ConvShape,
    method: ConvMethod,
    gemm: GemmKernel,
    engine: Engine,
}

#[derive(Clone, Debug)]
enum Engine {
    Indirect,
    Direct,
    Depthwise(Depthwise),
    Tiled(Tiled),
}

impl ConvKernel {
    /// The method that should be fastest for outputs of `[batch, depth, height, width]`, among
    /// those that transform the weights into no more than `room` elements, or not at all.
    pub fn choose_method(
        cpu: &CpuInfo,
        shape: &ConvShape,
        outputs: [usize; 4],
        room: usize,
    ) -> ConvMethod {
        cost::cheapest(&GemmKernel::select(cpu), shape, outputs, room)
    }

    /// The best variants of `method` for `cpu`.
    pub fn new(cpu: &CpuInfo, shape: ConvShape, method: ConvMethod) -> Result<Self> {
        if !shape.allows(method) {
            return Err(Error::unsupported(format_args!(
                "the {method} method cannot compute {shape:?}"
            )));
        }
        let engine = match (method, tiled::Scheme::of(&shape, method)) {
            (_, Some(scheme)) => Engine::Tiled(Tiled::new(cpu, scheme)),
            (ConvMethod::Direct, _) => Engine::Direct,
            (ConvMethod::Depthwise, _) => Engine::Depthwise(Depthwise::new(cpu)),
            _ => Engine::Indirect,
        };
        Ok(Self { shape, method, gemm: GemmKernel::select(cpu), engine })
    }

    fn indirect(gemm: GemmKernel, shape: ConvShape) -> Self {
        Self { shape, method: ConvMethod::Indirect, gemm, engine: Engine::Indirect }
    }

    /// Whether the method is Winograd's or the FFT.
    pub fn is_transformed(&self) -> bool {
        matches!(self.engine, Engine::Tiled(_))
    }

    /// The indirect method, if this is a transform that would be far slower for these outputs.
    /// [`recover`](Self::recover) gives its weights.
    pub fn fallback_for(&self, outputs: [usize; 4]) -> Option<Self> {
        let Engine::Tiled(tiled) = &self.engine else { return None };
        cost::is_wasteful(&self.gemm, &self.shape, &tiled.scheme, outputs)
            .then(|| Self::indirect(self.gemm, self.shape))
    }

    /// Turns this transform's weights into those of the indirect method, up to rounding.
    pub fn recover(&self, packed: &[f32], plain: &mut [f32]) -> Result<()> {
        let (Engine::Tiled(tiled), layout) = (&self.engine, self.group_layout()) else {
            bail!("the weights of the {} method are not transformed", self.method);
        };
        ensure!(
            [packed.len(), plain.len()] == [self.packed_len(), layout.storage_len()],
            "the packed weights have the wrong size"
        );
        for first in (0..self.shape.group_outputs).step_by(layout.width()) {
            tiled.recover_panel(self, packed, first, &mut plain[layout.locate(0, first).0..]);
        }
        Ok(())
    }

    /// What is computed.
    pub fn shape(&self) -> &ConvShape {
        &self.shape
    }

    /// How it is computed.
    pub fn method(&self) -> ConvMethod {
        self.method
    }

    /// The name of the variant that does the multiplications.
    pub fn variant(&self) -> &'static str {
        match &self.engine {
            Engine::Depthwise(depthwise) => depthwise.name(),
            _ => self.gemm.name(),
        }
    }

    /// Whether the channels of `src` must be adjacent in memory.
    pub fn needs_adjacent_channels(&self) -> bool {
        !matches!(self.engine, Engine::Direct)
    }

    /// Parts start at multiples of these, along each axis of the output.
    pub fn steps(&self) -> [usize; 5] {
        let ConvParams { groups, group_outputs, .. } = *self.shape;
        let panel = self.gemm.layout(0, group_outputs).width();
        match &self.engine {
            Engine::Depthwise(_) => [1, 1, 1, 1, depthwise::CHANNEL_BLOCK],
            Engine::Tiled(tiled) => [1, 1, tiled.outputs()[0], tiled.outputs()[1], panel],
            _ => [1, 1, 1, 1, if groups > 1 { group_outputs.max(1) } else { panel }],
        }
    }

    /// The elements of the packed weights.
    pub fn packed_len(&self) -> usize {
        match &self.engine {
            Engine::Indirect | Engine::Direct => {
                self.group_layout().storage_len().saturating_mul(self.shape.groups)
            }
            Engine::Depthwise(_) => depthwise::packed_len(&self.shape),
            Engine::Tiled(tiled) => tiled.layout(self).storage_len(),
        }
    }

    /// Packs weights of shape `[outputs, depth, height, width, group inputs]` and any strides.
    pub fn pack(&self, weights: &TensorView<'_>, packed: &mut [f32]) -> Result<()> {
        let ConvParams { kernel: [depth, height, width], group_inputs, .. } = *self.shape;
        let dims = [self.shape.outputs(), depth, height, width, group_inputs];
        validate::shape("weights", weights.info(), &dims)?;
        ensure!(packed.len() == self.packed_len(), "the packed weights have the wrong size");
        let weights = Image::new("weights", weights)?;
        // SAFETY: the shape of the weights and the size of `packed` were checked.
        unsafe {
            match &self.engine {
                Engine::Indirect | Engine::Direct => return self.pack_groups(&weights, packed),
                Engine::Depthwise(_) => depthwise::pack(&self.shape, &weights, packed),
                Engine::Tiled(tiled) => tiled.pack(self, &weights, packed),
            }
        }
        Ok(())
    }

    /// The elements of scratch memory for a part of at most `width` outputs across.
    pub fn scratch_len(&self, width: usize) -> usize {
        match &self.engine {
            Engine::Indirect if dilated::suits(&self.shape) => dilated::scratch_len(&self.shape),
            Engine::Indirect | Engine::Depthwise(_) => 0,
            Engine::Direct => direct::scratch_len(&self.shape, width),
            Engine::Tiled(tiled) => tiled.scratch_len(self),
        }
    }

    /// Computes a part. The bits do not depend on how parts are cut, if that is at [`steps`](Self::steps).
    pub fn run(&self, packed: &[f32], part: ConvPart<'_>, scratch: &mut [f32]) -> Result<()> {
        if part.dst.info().is_empty() {
            return Ok(());
        }
        let src = part.src.clone();
        let part = CheckedPart::new(part, &self.shape, self.needs_adjacent_channels())?;
        ensure!(
            packed.len() == self.packed_len() && part.first_channel.is_multiple_of(self.steps()[4]),
            "the weights or the channels do not suit the kernel"
        );
        // SAFETY: `part` and `packed` were checked against this kernel.
        unsafe {
            match &self.engine {
                Engine::Indirect if dilated::suits(&self.shape) && part.addend.is_none() => {
                    self.run_dilated(packed, part, scratch)
                }
                Engine::Indirect => self.run_indirect(packed, part, false),
                Engine::Direct => self.run_direct(packed, part, &src, scratch),
                Engine::Depthwise(depthwise) => {
                    depthwise.run(self, packed, part);
                    Ok(())
                }
                Engine::Tiled(tiled) => tiled.run(self, packed, part, scratch),
            }
        }
    }
}
