//! A realistic shape for each family of operators.

use std::hint::black_box;
use std::sync::Arc;

use acl_graph::networks::ResNet;
use acl_runtime::ops::*;
use acl_runtime::scheduler::{Rayon, Scheduler, SchedulerExt, ThreadPool, Workload};
use acl_runtime::{Context, DataType, Result, Tensor};

use crate::case::{random, random_bytes, random_of};
use crate::limits::LARGE;
use crate::{Case, Limit, Work};

/// Builds a case for a context.
type Recipe = fn(&Context) -> Result<Case>;

/// Every case, by `family/shape`.
pub const CASES: &[(&str, Recipe)] = &[
    ("gemm/198x768x3072", |ctx| gemm(ctx, [198, 768, 3072])),
    ("gemm/128x384x384", |ctx| gemm(ctx, [128, 384, 384])),
    ("gemm/1x4096x4096", |ctx| gemm(ctx, [1, 4096, 4096])),
    ("gemm/fast-math-198x768x3072", |ctx| {
        gemm(
            &Context::builder().scheduler(ctx.scheduler().clone()).fast_math(true).build()?,
            [198, 768, 3072],
        )
    }),
    ("gemm/int8-198x768x3072", |ctx| {
        let (a, b) =
            (random_bytes(&[198, 768], DataType::U8)?, random_bytes(&[768, 3072], DataType::I8)?);
        let gemm = Gemm::new(ctx, a.info(), b.view(), None, &GemmOptions::default())?;
        Ok(Case::operator(ctx, gemm, [a])?.reading(&b).held_to(Limit::IntegerPeak))
    }),
    ("gemm/4-bit-1x4096x49152", |ctx| blocks(ctx, [1, 4096, 49152], 4, DataType::F32)),
    ("gemm/4-bit-128x4096x1024", |ctx| blocks(ctx, [128, 4096, 1024], 4, DataType::F32)),
    ("gemm/4-bit-by-int8-1x4096x49152", |ctx| blocks(ctx, [1, 4096, 49152], 4, DataType::I8)),
    ("gemm/4-bit-by-int8-128x4096x1024", |ctx| blocks(ctx, [128, 4096, 1024], 4, DataType::I8)),
    ("gemm/8-bit-by-int8-1x4096x32768", |ctx| blocks(ctx, [1, 4096, 32768], 8, DataType::I8)),
    ("gemm/int8-1x4096x32768", |ctx| one_row(ctx, [4096, 32768], DataType::I8)),
    ("gemm/f16-1x4096x16384", |ctx| one_row(ctx, [4096, 16384], DataType::F16)),
    ("gemm/bf16-1x4096x16384", |ctx| one_row(ctx, [4096, 16384], DataType::Bf16)),
    ("gemm/f32-1x4096x8192", |ctx| one_row(ctx, [4096, 8192], DataType::F32)),
    ("matmul/1024x1024x1024", |ctx| {
        let [a, b] = [random(&[1024, 1024])?, random(&[1024, 1024])?];
        Case::operator(
            ctx,
            MatMul::new(ctx, a.info(), b.info(), &MatMulOptions::default())?,
            [a, b],
        )
    }),
    ("conv/first-7x7", |ctx| conv(ctx, [3, 224], [64, 3, 7], 2)),
    ("conv/1x1-28x28", |ctx| conv(ctx, [512, 28], [128, 512, 1], 1)),
    ("conv/3x3-56x56", |ctx| conv(ctx, [64, 56], [64, 64, 3], 1)),
    ("conv/3x3-14x14", |ctx| conv(ctx, [256, 14], [256, 256, 3], 1)),
    ("conv/3x3-stride-2", |ctx| conv(ctx, [128, 56], [128, 128, 3], 2)),
    ("conv/grouped-3x3", |ctx| conv(ctx, [256, 28], [256, 8, 3], 1)),
    ("depthwise/3x3", |ctx| conv(ctx, [144, 56], [144, 1, 3], 1)),
    ("depthwise/7x7", |ctx| conv(ctx, [384, 14], [384, 1, 7], 1)),
    ("attention/causal-1024", |ctx| {
        let heads = || random(&[1, 12, 1024, 64]);
        let ([q, k, v], options) =
            ([heads()?, heads()?, heads()?], AttentionOptions::default().causal(true));
        Case::operator(
            ctx,
            Attention::new(ctx, q.info(), k.info(), v.info(), None, &options)?,
            [q, k, v],
        )
    }),
    ("pool/max-3x3", |ctx| {
        let src = images(64, 512)?;
        let options = PoolOptions::default()
            .kernel([3, 3])
            .sliding(Sliding::default().strides([2, 2]).pads([1; 4]));
        Case::operator(ctx, Pool::new(ctx, src.info(), &options)?, [src])
    }),
    ("movement/fill", |ctx| {
        let mut dst = random(&[LARGE])?;
        let case = Case::operator(ctx, Fill::new(ctx, dst.info(), 1.5f32)?, [])?;
        Ok(case.against("slice::fill", move || black_box(floats(&mut dst)).fill(1.5)))
    }),
    ("movement/copy", |ctx| {
        let (mut src, mut dst) = (random(&[LARGE])?, random(&[LARGE])?);
        let case = Case::operator(ctx, TensorCopy::new(ctx, src.info())?, [src.try_clone()?])?;
        Ok(case.against("copy_from_slice", move || {
            black_box(floats(&mut dst)).copy_from_slice(floats(&mut src))
        }))
    }),
    ("movement/transpose", |ctx| {
        let src = random(&[4000, 4000])?;
        let transposed = src.info().permute(&[1, 0])?;
        Case::operator(ctx, TensorCopy::new(ctx, &transposed)?, [src.with_info(transposed)?])
    }),
    ("movement/gather-rows", |ctx| {
        let (table, rows) = (random(&[LARGE / 1024, 1024])?, (LARGE / 1024) as i64);
        let indices: Vec<_> = (0..rows).map(|row| row * 7919 % rows).collect();
        let indices = Tensor::from_slice(&indices, [indices.len()])?;
        Case::operator(
            ctx,
            Gather::new(ctx, table.info(), indices.info(), Indexing::Slices { axis: 0 })?,
            [table, indices],
        )
    }),
    ("movement/pad", |ctx| {
        let (src, options) = (images(64, 512)?, PadOptions::new([[0; 2], [0; 2], [1; 2], [1; 2]]));
        Case::operator(ctx, Pad::new(ctx, src.info(), None, &options)?, [src])
    }),
    ("movement/depth-to-space", |ctx| {
        let src = images(256, 256)?;
        Case::operator(ctx, DepthToSpace::new(ctx, src.info(), 2, BlockOrder::default())?, [src])
    }),
    ("elementwise/quantize", |ctx| {
        let (src, target) = (random(&[LARGE])?, acl_runtime::Quantization::per_tensor(0.01, 3)?);
        Case::operator(ctx, Quantize::new(ctx, src.info(), DataType::I8, &target)?, [src])
    }),
    ("resize/bilinear-2x", |ctx| {
        let (src, axes) = (images(64, 256)?, [2, 3].map(|axis| ResizeAxis::by_scale(axis, 2.0)));
        Case::operator(
            ctx,
            Resize::new(ctx, src.info(), &ResizeOptions::new(axes, Interpolation::Linear))?,
            [src],
        )
    }),
    ("elementwise/exp-in-cache", |ctx| {
        let (mut src, mut dst) = (random(&[32 << 10])?, random(&[32 << 10])?);
        let case = Case::operator(
            ctx,
            ElementwiseUnary::new(ctx, src.info(), UnaryOp::Exp)?,
            [src.try_clone()?],
        )?;
        Ok(case.against("f32::exp", move || {
            black_box(floats(&mut dst))
                .iter_mut()
                .zip(floats(&mut src))
                .for_each(|(y, x)| *y = x.exp());
        }))
    }),
    ("elementwise/gelu", |ctx| {
        let src = random(&[LARGE])?;
        Case::operator(ctx, ElementwiseActivation::new(ctx, src.info(), Activation::Gelu)?, [src])
    }),
    ("elementwise/add-row", |ctx| {
        let [a, b] = [random(&[LARGE / 1024, 1024])?, random(&[1024])?];
        Case::operator(ctx, ElementwiseBinary::new(ctx, a.info(), b.info(), BinaryOp::Add)?, [a, b])
    }),
    ("normalization/softmax", |ctx| {
        let src = random(&[LARGE / 1024, 1024])?;
        Case::operator(ctx, Softmax::new(ctx, src.info(), &SoftmaxOptions::new(-1))?, [src])
    }),
    ("normalization/layer-norm", |ctx| {
        let [src, scale] = [random(&[LARGE / 1024, 1024])?, random(&[1024])?];
        Case::operator(
            ctx,
            LayerNorm::new(ctx, src.info(), scale.info(), None, &LayerNormOptions::new(-1))?,
            [src, scale],
        )
    }),
    ("reduction/spatial-mean", |ctx| {
        let src = images(256, 256)?;
        Case::operator(
            ctx,
            Reduce::new(ctx, src.info(), &ReduceOptions::new(ReduceOp::Mean).axes([2, 3]))?,
            [src],
        )
    }),
    ("scheduler/dispatch", |_| {
        let run = Box::new(dispatch(Arc::new(ThreadPool::new(2)?)));
        Ok(Case { work: Work::default(), run, rival: None }
            .against("rayon", dispatch(Arc::new(Rayon::new()))))
    }),
    ("network/resnet18", |ctx| Case::network(ctx, ResNet::Depth18, 11_689_512)),
    ("network/resnet50", |ctx| Case::network(ctx, ResNet::Depth50, 25_557_032)),
];

fn floats(tensor: &mut Tensor) -> &mut [f32] {
    bytemuck::cast_slice_mut(tensor.as_bytes_mut())
}

/// One square NCHW image with its channels innermost, as it lies inside a network.
fn images(channels: usize, side: usize) -> Result<Tensor> {
    let tensor = random(&[1, side, side, channels])?;
    let info = tensor.info().permute(&[0, 3, 1, 2])?;
    tensor.with_info(info)
}

fn gemm(ctx: &Context, [rows, depth, cols]: [usize; 3]) -> Result<Case> {
    let (a, b) = (random(&[rows, depth])?, random(&[depth, cols])?);
    Ok(Case::operator(
        ctx,
        Gemm::new(ctx, a.info(), b.view(), None, &GemmOptions::default())?,
        [a],
    )?
    .reading(&b))
}

/// One row times weights of its own type, which are larger than the cache.
fn one_row(ctx: &Context, [depth, cols]: [usize; 2], element: DataType) -> Result<Case> {
    let (src, weights) = (random_of(&[1, depth], element)?, random_of(&[cols, depth], element)?);
    let layer = FullyConnected::new(ctx, src.info(), weights.view(), None, &Default::default())?;
    Ok(Case::operator(ctx, layer, [src])?.reading(&weights).held_to(Limit::ReadBandwidth))
}

/// A layer with weights in blocks of 32 and scales of 16 bits, which it multiplies by its source
/// in `f32` or in `i8`.
fn blocks(
    ctx: &Context,
    [rows, depth, cols]: [usize; 3],
    bits: usize,
    activations: DataType,
) -> Result<Case> {
    let (src, scales) = (random(&[rows, depth])?, random_of(&[cols, depth / 32], DataType::Bf16)?);
    let (codes, is_int8) =
        (random_bytes(&[cols, depth / 32, 4 * bits], DataType::U8)?, activations == DataType::I8);
    let weights =
        BlockWeights::new(depth, bits, codes.view(), scales.view()).int8_activations(is_int8);
    let layer = FullyConnected::from_blocks(ctx, src.info(), &weights, None, &Default::default())?;
    let limit = match (rows, is_int8) {
        (1, _) => Limit::ReadBandwidth,
        (_, true) => Limit::IntegerPeak,
        (_, false) => Limit::Peak,
    };
    Ok(Case::operator(ctx, layer, [src])?.reading(&codes).reading(&scales).held_to(limit))
}

fn conv(
    ctx: &Context,
    [channels, side]: [usize; 2],
    [outputs, inputs, taps]: [usize; 3],
    stride: usize,
) -> Result<Case> {
    let (src, weights, bias) =
        (images(channels, side)?, random(&[outputs, inputs, taps, taps])?, random(&[outputs])?);
    let sliding = Sliding::default().strides([stride; 2]).pads([taps / 2; 4]);
    let options = ConvOptions::default()
        .sliding(sliding)
        .groups(channels / inputs)
        .activation(Activation::Relu);
    let conv = Conv::new(ctx, src.info(), weights.view(), Some(bias.view().into()), &options)?;
    Ok(Case::operator(ctx, conv, [src])?.reading(&weights))
}

/// Runs a job of two empty parts.
fn dispatch(scheduler: Arc<dyn Scheduler>) -> impl FnMut() {
    let mut parts: [Workload<'static>; 2] = [Box::new(|_| {}), Box::new(|_| {})];
    move || scheduler.run_workloads(&mut parts).expect("empty parts do not fail")
}
