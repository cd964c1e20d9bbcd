//! A method of `f32` convolution with its kernels, behind one safe interface.

use acl_core::internal::ensure;
use acl_core::{Error, Result, TensorView, bail, validate};

use super::depthwise::{self, Depthwise};
use super::indirect::Indirect;
use super::method::ConvMethod;
use super::part::{CheckedPart, ConvPart};
use super::shape::{ConvParams, ConvShape};
use super::tiled::{Scheme, Tiled};
use super::{cost, dilated, direct};
use crate::cpu::CpuInfo;
use crate::gemm::GemmKernel;
use crate::image::Image;

/// A method with the kernels that it runs on. It holds no weights.
#[derive(Clone, Debug)]
pub struct ConvKernel {
    method: ConvMethod,
    /// The shape and the GEMM, which every method but the depthwise one is built on.
    indirect: Indirect,
    algorithm: Algorithm,
}

#[derive(Clone, Debug)]
enum Algorithm {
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
        let gemm = GemmKernel::select(cpu);
        let algorithm = match (method, Scheme::of(&shape, method)) {
            (_, Some(scheme)) => Algorithm::Tiled(Tiled::new(cpu, gemm, shape, scheme)),
            (ConvMethod::Direct, _) => Algorithm::Direct,
            (ConvMethod::Depthwise, _) => Algorithm::Depthwise(Depthwise::new(cpu, shape)),
            _ => Algorithm::Indirect,
        };
        Ok(Self { method, indirect: Indirect { shape, gemm }, algorithm })
    }

    /// Whether the method is Winograd's or the FFT.
    pub fn is_transformed(&self) -> bool {
        matches!(self.algorithm, Algorithm::Tiled(_))
    }

    /// The indirect method, if this is a transform that would be far slower for these outputs.
    /// [`recover`](Self::recover) gives its weights.
    pub fn fallback_for(&self, outputs: [usize; 4]) -> Option<Self> {
        let Algorithm::Tiled(tiled) = &self.algorithm else { return None };
        let (method, indirect) = (ConvMethod::Indirect, self.indirect);
        cost::is_wasteful(&indirect.gemm, &indirect.shape, &tiled.scheme, outputs).then_some(Self {
            method,
            indirect,
            algorithm: Algorithm::Indirect,
        })
    }

    /// Turns this transform's weights into those of the indirect method, up to rounding.
    pub fn recover(&self, packed: &[f32], plain: &mut [f32]) -> Result<()> {
        let (Algorithm::Tiled(tiled), layout) = (&self.algorithm, self.indirect.group_layout())
        else {
            bail!("the weights of the {} method are not transformed", self.method);
        };
        ensure!(
            [packed.len(), plain.len()] == [self.packed_len(), layout.storage_len()],
            "the packed weights have the wrong size"
        );
        for first in (0..self.shape().group_outputs).step_by(layout.width()) {
            tiled.recover_panel(packed, first, &mut plain[layout.locate(0, first).0..]);
        }
        Ok(())
    }

    /// What is computed.
    pub fn shape(&self) -> &ConvShape {
        &self.indirect.shape
    }

    /// How it is computed.
    pub fn method(&self) -> ConvMethod {
        self.method
    }

    /// The name of the variant that does the multiplications.
    pub fn variant(&self) -> &'static str {
        match &self.algorithm {
            Algorithm::Depthwise(depthwise) => depthwise.name(),
            _ => self.indirect.gemm.name(),
        }
    }

    /// Whether the channels of `src` must be adjacent in memory.
    pub fn needs_adjacent_channels(&self) -> bool {
        !matches!(self.algorithm, Algorithm::Direct)
    }

    /// Parts start at multiples of these, along each axis of the output.
    pub fn steps(&self) -> [usize; 5] {
        let ConvParams { groups, group_outputs, .. } = **self.shape();
        let panel = self.indirect.gemm.layout(0, group_outputs).width();
        match &self.algorithm {
            Algorithm::Depthwise(_) => [1, 1, 1, 1, depthwise::CHANNEL_BLOCK],
            Algorithm::Tiled(tiled) => [1, 1, tiled.outputs()[0], tiled.outputs()[1], panel],
            _ => [1, 1, 1, 1, if groups > 1 { group_outputs.max(1) } else { panel }],
        }
    }

    /// The elements of the packed weights.
    pub fn packed_len(&self) -> usize {
        match &self.algorithm {
            Algorithm::Indirect | Algorithm::Direct => {
                self.indirect.group_layout().storage_len().saturating_mul(self.shape().groups)
            }
            Algorithm::Depthwise(_) => depthwise::packed_len(self.shape()),
            Algorithm::Tiled(tiled) => tiled.layout().storage_len(),
        }
    }

    /// Packs weights of shape `[outputs, depth, height, width, group inputs]` and any strides.
    pub fn pack(&self, weights: &TensorView<'_>, packed: &mut [f32]) -> Result<()> {
        let ConvParams { kernel: [depth, height, width], group_inputs, .. } = **self.shape();
        let dims = [self.shape().outputs(), depth, height, width, group_inputs];
        validate::shape("weights", weights.info(), &dims)?;
        ensure!(packed.len() == self.packed_len(), "the packed weights have the wrong size");
        let weights = Image::new("weights", weights)?;
        // SAFETY: the shape of the weights and the size of `packed` were checked.
        unsafe {
            match &self.algorithm {
                Algorithm::Indirect | Algorithm::Direct => {
                    return self.indirect.pack(&weights, packed);
                }
                Algorithm::Depthwise(_) => depthwise::pack(self.shape(), &weights, packed),
                Algorithm::Tiled(tiled) => tiled.pack(&weights, packed),
            }
        }
        Ok(())
    }

    /// The elements of scratch memory for a part of at most `width` outputs across.
    pub fn scratch_len(&self, width: usize) -> usize {
        match &self.algorithm {
            Algorithm::Indirect if dilated::suits(self.shape()) => {
                dilated::scratch_len(self.shape())
            }
            Algorithm::Indirect | Algorithm::Depthwise(_) => 0,
            Algorithm::Direct => direct::scratch_len(self.shape(), width),
            Algorithm::Tiled(tiled) => tiled.scratch_len(),
        }
    }

    /// Computes a part. The bits do not depend on how parts are cut, if that is at [`steps`](Self::steps).
    pub fn run(&self, packed: &[f32], part: ConvPart<'_>, scratch: &mut [f32]) -> Result<()> {
        if part.dst.info().is_empty() {
            return Ok(());
        }
        let src = part.src.clone();
        let part = CheckedPart::new(part, self.shape(), self.needs_adjacent_channels())?;
        ensure!(
            packed.len() == self.packed_len() && part.first_channel.is_multiple_of(self.steps()[4]),
            "the weights or the channels do not suit the kernel"
        );
        // SAFETY: `part` and `packed` were checked against this kernel.
        unsafe {
            match &self.algorithm {
                Algorithm::Indirect if dilated::suits(self.shape()) && part.addend.is_none() => {
                    self.indirect.run_dilated(packed, part, scratch)
                }
                Algorithm::Indirect => self.indirect.run(packed, part, false),
                Algorithm::Direct => self.indirect.run_direct(packed, part, &src, scratch),
                Algorithm::Depthwise(depthwise) => {
                    depthwise.run(packed, part);
                    Ok(())
                }
                Algorithm::Tiled(tiled) => tiled.run(packed, part, scratch),
            }
        }
    }
}
