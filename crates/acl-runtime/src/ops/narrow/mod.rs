//! Products and convolutions that multiply 8- or 16-bit elements as they are.
//!
//! A matrix product is taken as a convolution of one tap, so one filter serves every such operator.

mod depthwise;
mod output;
mod types;
mod words;

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use acl_core::internal::Buffer;
use acl_core::{DataType, Result, Shape, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{ConvShape, WordGemm};
use acl_kernels::{Activation, ConvMethod};

use self::depthwise::Depthwise;
use self::output::{Corrections, Output};
pub(crate) use self::types::{check_factors, check_result, check_term, same_kind};
use self::words::Words;
use super::{Adjacent, InF32, staging};
use crate::Context;
use crate::workspace::{Workspace, bytes_for, with_temporary};

/// What a filter reads: `activation(scale * (src * weights) + bias + addend)`. Views are
/// `[batch, depth, height, width, channels]`, with the outputs as the weights' batch.
#[derive(Clone)]
pub(crate) struct Operands<'a> {
    pub(crate) src: TensorView<'a>,
    /// Unless the filter has its own.
    pub(crate) weights: Option<TensorView<'a>>,
    /// Where in `src` the window of the first output starts.
    pub(crate) origin: [isize; 3],
    pub(crate) bias: Option<TensorView<'a>>,
    pub(crate) addend: Option<TensorView<'a>>,
    pub(crate) activation: Activation,
}

/// One bank of narrow filters. It takes any strides, and converts what it must.
#[derive(Debug)]
pub(crate) struct NarrowFilter {
    method: AnyMethod,
    shape: ConvShape,
    scale: f32,
    /// Constant weights, with their info.
    packed: Option<(Arc<Buffer<f32>>, TensorInfo)>,
}

/// A way to compute a filter.
trait Method: fmt::Debug + Send + Sync {
    fn kind(&self) -> ConvMethod;

    /// The type of element and the variant.
    fn kernel(&self) -> String;

    fn packed_len(&self) -> usize;

    fn pack(
        &self,
        ctx: &Context,
        weights: &TensorView<'_>,
        packed: &mut [f32],
        scratch: Workspace<'_>,
    ) -> Result<()>;

    fn corrections<'a>(
        &self,
        _packed: &'a [f32],
        _src: &TensorInfo,
        _weights: &TensorInfo,
    ) -> Corrections<'a> {
        Corrections::NONE
    }

    fn workspace_size(&self, dst: &[usize], threads: usize) -> usize;

    /// Computes `dst`, whose strides give it a row for each pixel.
    fn run(
        &self,
        ctx: &Context,
        job: &Job<'_, '_>,
        dst: TensorViewMut<'_>,
        workspace: Workspace<'_>,
    ) -> Result<()>;
}

/// Products make a filter of words in each run, so that is held without an allocation. The box
/// keeps the kernels of other methods out of a program that has no convolution.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "the large one must not allocate")]
enum AnyMethod {
    Words(Words),
    Other(Box<dyn Method>),
}

impl Deref for AnyMethod {
    type Target = dyn Method;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Words(words) => words,
            Self::Other(method) => &**method,
        }
    }
}

/// The kernel for factors of these types, unless they are better multiplied as `f32`.
pub(crate) fn word_kernel(ctx: &Context, src: DataType, weights: DataType) -> Option<WordGemm> {
    use DataType::*;
    match (src, weights, ctx.fast_math()) {
        (U8 | I8, ..) => Some(WordGemm::integer(ctx.cpu())),
        (Bf16, Bf16, _) | (Bf16 | F32, Bf16 | F32, true) => WordGemm::float(ctx.cpu(), Bf16),
        (F16, F16, true) => WordGemm::float(ctx.cpu(), F16),
        _ => None,
    }
}

impl NarrowFilter {
    /// A filter of the best method, whose weights come with each run.
    pub(crate) fn new(ctx: &Context, gemm: WordGemm, shape: ConvShape) -> Result<Self> {
        let mut filter = Self::of_words(gemm, shape, 1.0)?;
        if gemm.elements()[0].is_integer() && Depthwise::suits(&shape) {
            filter.method = AnyMethod::Other(Box::new(Depthwise::new(ctx, shape)?));
        }
        Ok(filter)
    }

    /// Likewise, of the method that takes any shape.
    pub(crate) fn of_words(gemm: WordGemm, shape: ConvShape, scale: f32) -> Result<Self> {
        Ok(Self { method: AnyMethod::Words(Words::new(gemm, shape)?), shape, scale, packed: None })
    }

    /// Packs the weights, if they are constant.
    pub(crate) fn with_weights(
        mut self,
        ctx: &Context,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        if let Some(weights) = weights {
            let mut packed = Buffer::zeroed(self.method.packed_len())?;
            with_temporary(self.packing_bytes(), |scratch| {
                self.method.pack(ctx, weights, &mut packed, scratch)
            })?;
            self.packed = Some((Arc::new(packed), weights.info().clone()));
        }
        Ok(self)
    }

    /// Shares the weights of a filter that differs only in its strides and dilations.
    pub(crate) fn with_weights_of(self, other: &Self) -> Self {
        Self { packed: other.packed.clone(), ..self }
    }

    pub(crate) fn shape(&self) -> &ConvShape {
        &self.shape
    }

    pub(crate) fn is_packed(&self) -> bool {
        self.packed.is_some()
    }

    pub(crate) fn method(&self) -> ConvMethod {
        self.method.kind()
    }

    /// The method, the type of element and the variant.
    pub(crate) fn describe(&self) -> String {
        format!("{} {}", self.method.kind(), self.method.kernel())
    }

    /// Room for the weights in whole words, or as `f32`.
    fn packing_bytes(&self) -> usize {
        let inputs = self.shape.group_inputs.next_multiple_of(8);
        bytes_for::<f32>(
            (self.shape.outputs() + 1).saturating_mul(self.shape.taps()).saturating_mul(inputs),
        )
    }

    /// The most workspace for a result of these five dimensions, whatever the types and strides.
    pub(crate) fn workspace_size(&self, dst: &[usize], threads: usize) -> usize {
        if dst.contains(&0) {
            return 0;
        }
        let weights = if self.is_packed() {
            0
        } else {
            bytes_for::<f32>(self.method.packed_len()) + self.packing_bytes()
        };
        let own = self.method.workspace_size(dst, threads);
        // The addend, the result, and the bias.
        let staged = 2 * bytes_for::<f32>(dst.iter().product()) + bytes_for::<f32>(dst[4]);
        weights + own + staged + Output::workspace_size(dst[4])
    }

    pub(crate) fn run<'a>(
        &self,
        ctx: &Context,
        operands: &Operands<'a>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
        threads: usize,
    ) -> Result<()> {
        if dst.info().is_empty() {
            return Ok(());
        }
        let (packed, weights): (&[f32], _) = match (&operands.weights, &self.packed) {
            (None, Some((packed, info))) => (packed, info),
            (weights, _) => {
                let weights =
                    weights.as_ref().expect("a filter has weights of its own, or is given them");
                let packed = workspace.take(self.method.packed_len())?;
                self.method.pack(ctx, weights, packed, workspace.reborrow())?;
                (packed, weights.info())
            }
        };
        let corrections = self.method.corrections(packed, operands.src.info(), weights);

        // Both methods see the addend and the result as a row for each pixel.
        let dims = dst.shape();
        let matrix = Shape::new([dims.element_count() / dims[4], dims[4]])?;
        let has_rows = |info: &TensorInfo| {
            info.try_reshape(matrix).is_some_and(|it| Adjacent::Rows.bytes(&it) == 0)
        };
        let addend = operands.addend.clone().map(|addend| {
            let staging = if has_rows(addend.info()) { InF32::ANY } else { InF32::ALL };
            staging.read(ctx, addend, &mut workspace)?.reshape(matrix)
        });
        let addend = addend.transpose()?;
        let output =
            Output::new(ctx, self, operands, (weights, corrections), dst.info(), &mut workspace)?;

        let staging = if has_rows(dst.info()) { Adjacent::Nothing } else { Adjacent::All };
        staging.write(ctx, dst, workspace, |dst, workspace| {
            let job = Job { operands, packed, addend, output, dims, threads };
            self.method.run(ctx, &job, dst, workspace)
        })
    }
}

/// One run of a filter, ready for either method.
struct Job<'r, 'a> {
    operands: &'r Operands<'a>,
    packed: &'r [f32],
    /// `f32`, with a row for each pixel.
    addend: Option<TensorView<'r>>,
    output: Output<'r>,
    /// Those of the result.
    dims: Shape,
    threads: usize,
}

/// Along `axis`, the part of `src` that `outputs` read, and how much padding comes before it.
fn reach<'a>(
    shape: &ConvShape,
    src: &TensorView<'a>,
    origin: [isize; 3],
    axis: usize,
    outputs: Range<usize>,
) -> Result<(TensorView<'a>, usize)> {
    let start = origin[axis] + (outputs.start * shape.strides[axis]) as isize;
    let (span, size) = (shape.span(axis, outputs.len()) as isize, src.shape()[1 + axis] as isize);
    let [first, end] = [start, start + span].map(|at| at.clamp(0, size) as usize);
    Ok((src.narrow(1 + axis, first..end)?, (-start).clamp(0, span) as usize))
}

/// A contiguous tensor of unspecified contents.
fn blank<'a>(
    dims: &[usize],
    data_type: DataType,
    workspace: &mut Workspace<'a>,
) -> Result<TensorViewMut<'a>> {
    staging::temporary(&TensorInfo::new(dims, data_type)?, workspace)
}
