//! A method of convolution in floats with its kernels, behind one safe interface.

use acl_core::internal::{Buffer, ensure};
use acl_core::{DataType, Error, Result, TensorInfo, TensorView, bail, validate};

use super::depthwise::{self, Depthwise};
use super::indirect::Indirect;
use super::method::ConvMethod;
use super::part::{CheckedPart, ConvPart};
use super::shape::{ConvParams, ConvShape};
use super::tiled::{Scheme, Tiled};
use super::{cost, dilated, direct, half};
use crate::cpu::CpuInfo;
use crate::gemm::GemmKernel;
use crate::image::Image;

/// A method with the kernels that it runs on, in `f32` or in half precision. It holds no
/// weights.
#[derive(Clone, Debug)]
pub struct ConvKernel {
    method: ConvMethod,
    shape: ConvShape,
    /// The shape in words and the GEMM, which every method is built on.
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
        cost::cheapest(&GemmKernel::select(cpu), shape, |it| shape.allows(it), outputs, room)
    }

    /// The same in half precision, if that can take the shape. `room` is in words.
    pub fn choose_half_method(
        cpu: &CpuInfo,
        shape: &ConvShape,
        outputs: [usize; 4],
        room: usize,
    ) -> Option<ConvMethod> {
        let (gemm, words) = (GemmKernel::select_half(cpu), half::in_words(shape)?);
        Some(cost::cheapest(&gemm, &words, |it| half::allows(shape, it), outputs, room))
    }

    /// Whether half precision multiplies faster than `f32` on `cpu`.
    pub fn gains_by_half(cpu: &CpuInfo) -> bool {
        2.0 * GemmKernel::select_half(cpu).micro.rate > GemmKernel::select(cpu).micro.rate
    }

    /// The best variants of `method` for `cpu`.
    pub fn new(cpu: &CpuInfo, shape: ConvShape, method: ConvMethod) -> Result<Self> {
        Self::on(cpu, Indirect { shape, gemm: GemmKernel::select(cpu) }, shape, method)
    }

    /// The same for images of f16, with weights and sums in f16 too. It is `None` if that cannot
    /// take the shape or the method.
    pub fn half(cpu: &CpuInfo, shape: ConvShape, method: ConvMethod) -> Option<Self> {
        let words = half::in_words(&shape).filter(|_| half::allows(&shape, method))?;
        let indirect = Indirect { shape: words, gemm: GemmKernel::select_half(cpu) };
        Self::on(cpu, indirect, shape, method).ok()
    }

    fn on(cpu: &CpuInfo, indirect: Indirect, shape: ConvShape, method: ConvMethod) -> Result<Self> {
        if !shape.allows(method) {
            return Err(Error::unsupported(format_args!(
                "the {method} method cannot compute {shape:?}"
            )));
        }
        let algorithm = match (method, Scheme::of(&shape, method)) {
            (_, Some(scheme)) => Algorithm::Tiled(Tiled::new(cpu, indirect, shape, scheme)),
            (ConvMethod::Direct, _) => Algorithm::Direct,
            (ConvMethod::Depthwise, _) => Algorithm::Depthwise(Depthwise::new(cpu, indirect)),
            _ => Algorithm::Indirect,
        };
        Ok(Self { method, shape, indirect, algorithm })
    }

    /// The type of the images' elements.
    pub fn element(&self) -> DataType {
        if self.indirect.gemm.micro.is_half { DataType::F16 } else { DataType::F32 }
    }

    /// The channels in a word.
    fn per_word(&self) -> usize {
        size_of::<f32>() / self.element().size()
    }

    /// Whether it leaves out the taps in the padding, zone by zone.
    fn has_zones(&self) -> bool {
        self.per_word() == 1 && dilated::suits(self.shape())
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
            shape: self.shape,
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
        for first in (0..self.indirect.shape.group_outputs).step_by(layout.width()) {
            tiled.recover_panel(packed, first, &mut plain[layout.locate(0, first).0..]);
        }
        Ok(())
    }

    /// How many times as large as the given weights the packed ones are, padding aside.
    pub fn growth(&self) -> f64 {
        match &self.algorithm {
            Algorithm::Tiled(tiled) => tiled.scheme.points() as f64 / self.shape.taps() as f64,
            _ => 1.0,
        }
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
        let ConvParams { groups, group_outputs, .. } = *self.indirect.shape;
        let panel = self.indirect.gemm.layout(0, group_outputs).width();
        let [batch, depth, height, width, words] = match &self.algorithm {
            Algorithm::Depthwise(_) => [1, 1, 1, 1, depthwise::CHANNEL_BLOCK],
            Algorithm::Tiled(tiled) => [1, 1, tiled.outputs()[0], tiled.outputs()[1], panel],
            _ => [1, 1, 1, 1, if groups > 1 { group_outputs.max(1) } else { panel }],
        };
        [batch, depth, height, width, words * self.per_word()]
    }

    /// The words of the packed weights.
    pub fn packed_len(&self) -> usize {
        match &self.algorithm {
            Algorithm::Indirect | Algorithm::Direct => {
                self.indirect.group_layout().storage_len().saturating_mul(self.shape().groups)
            }
            Algorithm::Depthwise(_) => depthwise::packed_len(&self.indirect.shape),
            Algorithm::Tiled(tiled) => tiled.layout().storage_len(),
        }
    }

    /// Packs `f32` weights of shape `[outputs, depth, height, width, group inputs]` and any
    /// strides. In half precision, it allocates.
    pub fn pack(&self, weights: &TensorView<'_>, packed: &mut [f32]) -> Result<()> {
        let ConvParams { kernel: [depth, height, width], group_inputs, .. } = **self.shape();
        let dims = [self.shape().outputs(), depth, height, width, group_inputs];
        validate::shape("weights", weights.info(), &dims)?;
        ensure!(packed.len() == self.packed_len(), "the packed weights have the wrong size");
        let weights = Image::new("weights", weights)?;
        // SAFETY: the shape of the weights and the size of `packed` were checked.
        let pack_elements =
            |elements: &mut [f32]| unsafe { self.pack_elements(&weights, elements) };
        if self.per_word() == 1 {
            return pack_elements(packed);
        }
        let mut elements = Buffer::zeroed(2 * packed.len())?;
        pack_elements(&mut elements)?;
        half::round_to_pairs(&elements, packed);
        Ok(())
    }

    /// # Safety
    /// `weights` has the convolution's shape, and `packed` has an `f32` for each packed element.
    unsafe fn pack_elements(&self, weights: &Image<'_>, packed: &mut [f32]) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match &self.algorithm {
                Algorithm::Indirect | Algorithm::Direct => {
                    let layout = self.indirect.group_layout().of_elements();
                    return Indirect { shape: self.shape, ..self.indirect }
                        .pack(weights, layout, packed);
                }
                Algorithm::Depthwise(_) => {
                    let block = depthwise::CHANNEL_BLOCK * self.per_word();
                    depthwise::pack(self.shape(), block, weights, packed)
                }
                Algorithm::Tiled(tiled) => tiled.pack(weights, packed),
            }
        }
        Ok(())
    }

    /// The words of scratch memory for a part of at most `width` outputs across.
    pub fn scratch_len(&self, width: usize) -> usize {
        let own = match &self.algorithm {
            Algorithm::Indirect if self.has_zones() => dilated::scratch_len(self.shape()),
            Algorithm::Indirect | Algorithm::Depthwise(_) => 0,
            Algorithm::Direct => direct::scratch_len(&self.indirect.shape, width),
            Algorithm::Tiled(tiled) => tiled.scratch_len(),
        };
        own.saturating_add(self.rounded_bias_len())
    }

    /// The scratch memory for the bias in half precision, in whole cache lines.
    fn rounded_bias_len(&self) -> usize {
        if self.per_word() == 1 { 0 } else { self.indirect.shape.outputs().next_multiple_of(16) }
    }

    /// Computes a part. The bits do not depend on how parts are cut, if that is at [`steps`](Self::steps).
    pub fn run(&self, packed: &[f32], part: ConvPart<'_>, scratch: &mut [f32]) -> Result<()> {
        if part.dst.info().is_empty() {
            return Ok(());
        }
        ensure!(
            packed.len() == self.packed_len()
                && part.first_channel.is_multiple_of(self.steps()[4])
                && part.bias.is_none_or(|bias| bias.len() == self.shape.outputs()),
            "the weights, the bias or the channels do not suit the kernel"
        );
        ensure!(scratch.len() >= self.rounded_bias_len(), "the workspace is too small");
        let (rounded_bias, scratch) = scratch.split_at_mut(self.rounded_bias_len());
        let bias = match part.bias {
            Some(bias) if self.per_word() > 1 => Some(half::round_to_pairs(bias, rounded_bias)),
            bias => bias,
        };
        let (src, first_channel) = (part.src.clone(), part.first_channel / self.per_word());
        let (words, adjacent) = (&self.indirect.shape, self.needs_adjacent_channels());
        let mut part = ConvPart { first_channel, bias, ..part };
        if !adjacent && self.per_word() > 1 {
            // The direct method reads `src` only to copy it, so its channels need not make pairs.
            // The part takes just its batch.
            let channels = self.shape.group_inputs;
            validate::data_type("src", src.info(), &[self.element()])?;
            validate::rank("src", src.info(), 5)?;
            ensure!(src.shape()[4] == channels, "src must have {channels} channels");
            let dims = [src.shape()[0], 0, 0, 0, words.group_inputs * self.per_word()];
            part.src = TensorView::from_bytes(&[], TensorInfo::new(dims, self.element())?)?;
        }
        let part = CheckedPart::new(part, words, self.element(), adjacent)?;
        // SAFETY: `part` and `packed` were checked against this kernel.
        unsafe {
            match &self.algorithm {
                Algorithm::Indirect if self.has_zones() && part.addend.is_none() => {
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
