//! What every product operator holds: its kernels, and its right-hand side if that is constant.

use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut, Window};
use acl_kernels::internal::{BlockMatrix, ConvParams, ConvShape, WordGemm};
use acl_kernels::{GemmKernel, Matrix, PackedMatrix};

use super::engine::{self, Multiplication, Right};
use crate::Context;
use crate::ops::InF32;
use crate::ops::narrow::{NarrowFilter, Operands, same_kind, word_kernel};
use crate::workspace::Workspace;

#[derive(Debug)]
pub(super) struct Multiplier {
    method: Method,
    lhs_type: DataType,
    scale: f32,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "all are large")]
enum Method {
    Float(GemmKernel, Option<PackedMatrix>),
    Blocks(GemmKernel, BlockMatrix),
    Narrow(WordGemm, Option<NarrowFilter>),
}

/// A product as a convolution, without its weights.
fn one_tap(gemm: WordGemm, [depth, cols]: [usize; 2], scale: f32) -> Result<NarrowFilter> {
    let [kernel, strides, dilations] = [[1; 3]; 3];
    let params = ConvParams {
        kernel,
        strides,
        dilations,
        groups: 1,
        group_inputs: depth,
        group_outputs: cols,
    };
    NarrowFilter::of_words(gemm, ConvShape::new(params)?, scale)
}

/// `[rows, cols]` as an image of one line.
fn as_pixels<'a>(matrix: &TensorView<'a>) -> Result<TensorView<'a>> {
    (0..3).try_fold(matrix.clone(), |view, _| view.insert_axis(0))
}

/// `[depth, cols]` as filters of one tap.
fn as_filters<'a>(rhs: &TensorView<'a>) -> Result<TensorView<'a>> {
    (0..3).try_fold(rhs.permute(&[1, 0])?, |view, _| view.insert_axis(1))
}

impl Multiplier {
    /// For `scale * lhs * rhs` with factors of these types. A constant `rhs` is `[depth, cols]`.
    pub(super) fn new(
        ctx: &Context,
        [lhs_type, rhs_type]: [DataType; 2],
        rhs: Option<&TensorView<'_>>,
        scale: f32,
    ) -> Result<Self> {
        let method = match word_kernel(ctx, lhs_type, rhs_type) {
            Some(gemm) => {
                let pack = |rhs: &TensorView<'_>| {
                    let filter = one_tap(gemm, [rhs.shape()[0], rhs.shape()[1]], scale)?;
                    filter.with_weights(ctx, Some(&as_filters(rhs)?))
                };
                Method::Narrow(gemm, rhs.map(pack).transpose()?)
            }
            None => {
                let kernel = GemmKernel::select(ctx.cpu());
                let pack =
                    |rhs| InF32::with(ctx, rhs, |rhs| kernel.pack(Matrix::from_view(rhs)?, scale));
                Method::Float(kernel, rhs.map(pack).transpose()?)
            }
        };
        Ok(Self { method, lhs_type, scale })
    }

    /// For a right-hand side that was packed for `kernel`, with any factor in its scales.
    pub(super) fn of_blocks(kernel: GemmKernel, lhs_type: DataType, rhs: BlockMatrix) -> Self {
        Self { method: Method::Blocks(kernel, rhs), lhs_type, scale: 1.0 }
    }

    /// Whether the kernels are for a left-hand side of this type.
    pub(super) fn accepts(&self, lhs: &TensorInfo) -> bool {
        same_kind(lhs, self.lhs_type).is_ok()
    }

    pub(super) fn is_packed(&self) -> bool {
        !matches!(self.method, Method::Float(_, None) | Method::Narrow(_, None))
    }

    pub(super) fn describe(&self) -> String {
        match &self.method {
            Method::Float(kernel, _) => format!("gemm {}", kernel.name()),
            Method::Blocks(kernel, rhs) => {
                format!("blocks {}, gemm {}", rhs.variant(), kernel.name())
            }
            Method::Narrow(gemm, _) => format!("gemm {gemm}"),
        }
    }

    /// The workspace of [`run`](Self::run), with the same operands.
    pub(super) fn workspace_size(
        &self,
        (lhs, rhs): (&TensorInfo, Option<&TensorInfo>),
        terms: [Option<&TensorInfo>; 2],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let (kernel, own_scratch) = match &self.method {
            Method::Float(kernel, packed) => (kernel, packed.is_some().then_some(0)),
            Method::Blocks(kernel, rhs) => {
                (kernel, Some(engine::block_scratch_len(kernel, rhs, lhs)))
            }
            Method::Narrow(gemm, packed) => {
                let last = |info: &TensorInfo| info.shape().last().map_or(1, |&len| len);
                let dims = [1, 1, 1, dst.element_count() / last(dst).max(1), last(dst)];
                return Ok(match packed {
                    Some(filter) => filter.workspace_size(&dims, threads),
                    None => {
                        one_tap(*gemm, [last(lhs), last(dst)], 1.0)?.workspace_size(&dims, threads)
                    }
                });
            }
        };
        Ok(InF32::ANY.total(rhs)
            + engine::workspace_size(kernel, lhs, own_scratch, terms, dst, threads)?)
    }

    /// Computes `dst`, of rank two or more. `rhs` is `[.., depth, cols]`, unless it was packed.
    pub(super) fn run<'a>(
        &'a self,
        ctx: &Context,
        product: Multiplication<'a, Option<TensorView<'a>>>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
        threads: usize,
    ) -> Result<()> {
        same_kind(product.lhs.info(), self.lhs_type)?;
        let given = product.rhs.clone().map(|rhs| Right::Scaled(rhs, self.scale));
        let (kernel, rhs) = match (&self.method, given) {
            (Method::Narrow(gemm, packed), given) => {
                let product = product.with_rhs(given.unwrap_or(Right::Elsewhere));
                return self.run_narrow(
                    ctx,
                    (*gemm, packed.as_ref()),
                    product,
                    dst,
                    workspace,
                    threads,
                );
            }
            (Method::Blocks(kernel, rhs), _) => (kernel, Right::Blocks(rhs)),
            (Method::Float(kernel, Some(packed)), _) => (kernel, Right::Packed(packed)),
            (Method::Float(kernel, None), _) => {
                let rhs = product.rhs.clone().expect("the inputs were counted");
                (kernel, Right::Scaled(InF32::ANY.read(ctx, rhs, &mut workspace)?, self.scale))
            }
        };
        product.with_rhs(rhs).run(ctx, kernel, dst, workspace, threads)
    }

    /// Runs a filter for each product of the batch.
    fn run_narrow(
        &self,
        ctx: &Context,
        (gemm, packed): (WordGemm, Option<&NarrowFilter>),
        mut product: Multiplication<'_>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
        threads: usize,
    ) -> Result<()> {
        // A bias has one value for each column, which is how filters take it.
        let bias = product.bias.take();
        product.broadcast_to(&dst.shape())?;
        let mut dst = product.merge_batches(dst)?;
        let (shape, last) = (dst.shape(), dst.info().rank() - 1);
        let unpacked = one_tap(gemm, [product.lhs.shape()[last], shape[last]], self.scale)?;
        Window::new(&Window::from(shape)[..last - 1])?.indices().try_for_each(|batch| {
            let pixels = |view| as_pixels(&engine::matrix_at(view, &batch)?);
            let weights = match &product.rhs {
                Right::Scaled(rhs, _) => Some(as_filters(&engine::matrix_at(rhs, &batch)?)?),
                _ => None,
            };
            let operands = Operands {
                src: pixels(&product.lhs)?,
                weights,
                origin: [0; 3],
                bias: bias.clone(),
                addend: product.addend.as_ref().map(pixels).transpose()?,
                activation: product.activation,
            };
            let part =
                batch.iter().try_fold(dst.view_mut(), |view, &index| view.select(0, index))?;
            let part = (0..3).try_fold(part, |view, _| view.insert_axis(0))?;
            packed.unwrap_or(&unpacked).run(ctx, &operands, part, workspace.reborrow(), threads)
        })
    }
}
