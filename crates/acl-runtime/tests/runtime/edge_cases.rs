//! Small inputs of the kinds that other libraries have got wrong, on every instruction set.
//!
//! Short rows are repeated to every length up to 70, as are the channels of images, to reach the
//! bodies and the tails of vector loops.

use acl_runtime::DataType::{self, *};
use acl_runtime::ops::*;
use acl_runtime::{
    Context, CpuInfo, Isa, Operator, Result, Tensor, TensorInfo, TensorPack, TensorView,
    TensorViewMut,
};

use crate::array::{Array, POISON, full_of, values};
use crate::low_precision::{per_tensor, retyped};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// Calls `case` with a context for each level of the host, and with each of `sizes`.
fn on_every_isa(
    sizes: impl IntoIterator<Item = usize> + Clone,
    case: impl Fn(&Context, usize) -> Result<()>,
) -> Result<()> {
    let host = CpuInfo::host();
    for &isa in Isa::ALL.iter().filter(|isa| host.features().includes(isa.required())) {
        let ctx = Context::builder().cpu(host.clone().capped(isa)).build()?;
        sizes.clone().into_iter().try_for_each(|size| case(&ctx, size))?;
    }
    Ok(())
}

/// Runs `op` on channels-last inputs, into an output that starts as NaN.
#[track_caller]
fn expect_as(
    (ctx, op): (&Context, impl Operator),
    inputs: &[&Array],
    retype: impl Fn(&TensorInfo) -> TensorInfo,
    expected: &[f64],
    tolerance: f64,
) -> Result<()> {
    let tensors: Vec<_> =
        inputs.iter().map(|it| it.tensor(usize::from(it.shape.len() > 2))).collect();
    let infos: Vec<_> = tensors.iter().map(|tensor| tensor.info().clone()).collect();
    let mut dst = full_of(POISON, retype(&op.output_infos(&infos)?[0]));
    let views: Vec<_> = tensors.iter().map(Tensor::view).collect();
    op.execute(ctx, TensorPack::new(&views, &mut [dst.view_mut()]))?;
    let got = values(&dst);
    let agree =
        |(y, e): (&f64, &f64)| y == e || (y - e).abs() <= tolerance || y.is_nan() && e.is_nan();
    let is_right = got.len() == expected.len() && got.iter().zip(expected).all(agree);
    assert!(is_right, "{op:?} on {} gave {got:?}, not {expected:?}", ctx.cpu().isa());
    Ok(())
}

#[track_caller]
fn expect(run: (&Context, impl Operator), inputs: &[&Array], expected: &[f64]) -> Result<()> {
    expect_as(run, inputs, TensorInfo::clone, expected, 0.0)
}

fn cycled(values: &[f64], len: usize) -> Vec<f64> {
    values.iter().copied().cycle().take(len).collect()
}

/// A tensor that repeats `values`.
fn filled(data_type: DataType, shape: &[usize], values: &[f64]) -> Array {
    Array::new(data_type, shape, &cycled(values, shape.iter().product()))
}

#[test]
fn depthwise_windows_may_be_mostly_padding() -> Result<()> {
    on_every_isa(1..=70, |ctx, channels| {
        let check = |src: Array, [height, width]: [usize; 2], sliding, expected: &[f64]| {
            let weights = filled(F32, &[channels, 1, height, width], &[1.0]).tensor(0);
            let options = ConvOptions::default().sliding(sliding).groups(channels);
            let conv = Conv::new(
                ctx,
                &src.info(),
                weights.view(),
                None,
                &options.method(ConvMethod::Depthwise),
            )?;
            expect((ctx, conv), &[&src], &expected.repeat(channels))
        };
        let row = filled(F32, &[1, channels, 1, 2], &[1.0, 2.0]);
        check(row, [1, 7], Sliding::default().pads([0, 3, 0, 3]), &[3.0, 3.0])?;
        let side = [2.0, 2.0, 3.0, 2.0, 2.0];
        let sliding = Sliding::default().dilations([2, 2]).pads(Pads::SameUpper);
        let ones = filled(F32, &[1, channels, 5, 5], &[1.0]);
        check(ones, [3, 3], sliding, &side.map(|y| side.map(|x| x * y)).concat())
    })
}

fn check_pool(options: PoolOptions, row: &[f64], expected: &[f64]) -> Result<()> {
    on_every_isa(1..=70, |ctx, channels| {
        let src = filled(F32, &[1, channels, row.len()], row);
        expect((ctx, Pool::new(ctx, &src.info(), &options)?), &[&src], &expected.repeat(channels))
    })
}

#[test]
fn ceil_mode_leaves_overhang_out_of_the_divisor() -> Result<()> {
    let sliding = Sliding::default().strides([2]).ceil_mode(true);
    let options = PoolOptions::default().kind(PoolKind::Average).kernel([2]).sliding(sliding);
    check_pool(options.count_padding(true), &[2.0, 4.0, 6.0, 8.0, 10.0], &[3.0, 7.0, 10.0])
}

#[test]
fn max_pooling_keeps_nan_and_minus_infinity() -> Result<()> {
    let options = PoolOptions::default().kernel([2]).sliding(Sliding::default().strides([2]));
    check_pool(options, &[NAN, NAN, 1.0, NAN, -INF, -INF], &[NAN, NAN, -INF])
}

#[test]
fn functions_of_extreme_values_saturate() -> Result<()> {
    let ends: [&[f64]; 2] = [&[-2000.0, -50.0, 50.0, 2000.0], &[0.0, 0.0, 50.0, 2000.0]];
    let cases: [(_, _, [&[f64]; 2]); _] = [
        (Activation::Logistic, F32, [&[-200.0, -111.0, 111.0], &[0.0, 0.0, 1.0]]),
        (Activation::GeluTanh, F16, ends),
    ];
    on_every_isa(1..=70, |ctx, len| {
        for (function, data_type, [x, y]) in cases {
            let x = filled(data_type, &[len], x);
            let op = ElementwiseActivation::new(ctx, &x.info(), function)?;
            expect((ctx, op), &[&x], &cycled(y, len))?;
        }
        let x = filled(F32, &[len], &[-INF, -200.0, 89.0]);
        let op = ElementwiseUnary::new(ctx, &x.info(), UnaryOp::Exp)?;
        expect((ctx, op), &[&x], &cycled(&[0.0, 0.0, INF], len))
    })
}

fn check_softmax(ctx: &Context, x: Array, expected: &[f64], tolerance: f64) -> Result<()> {
    let op = Softmax::new(ctx, &x.info(), &SoftmaxOptions::new(-1))?;
    expect_as((ctx, op), &[&x], TensorInfo::clone, expected, tolerance)
}

#[test]
fn softmax_of_extreme_values_does_not_overflow() -> Result<()> {
    on_every_isa(1..=70, |ctx, len| {
        let weights = cycled(&[0.268_941_421, 0.731_058_579, 0.0, 0.0], len);
        let expected: Vec<_> = weights.iter().map(|it| it / weights.iter().sum::<f64>()).collect();
        check_softmax(ctx, filled(F32, &[len], &[1000.0, 1001.0, -1000.0, -INF]), &expected, 2e-7)
    })
}

#[test]
fn softmax_takes_long_rows_of_halves_and_many_short_rows() -> Result<()> {
    on_every_isa([8192], |ctx, len| {
        check_softmax(ctx, filled(F16, &[len], &[0.0]), &[1.0 / 8192.0; 8192], 0.0)?;
        check_softmax(ctx, filled(F32, &[4096, 3], &[1.0]), &[1.0 / 3.0; 12288], 1e-7)
    })
}

#[test]
fn a_query_that_sees_nothing_gives_zeros() -> Result<()> {
    on_every_isa(1..=70, |ctx, len| {
        let ones = filled(F32, &[1, 1, 2, len], &[1.0]);
        let (info, mask) = (&ones.info(), filled(F32, &[2, 2], &[0.0, -INF, -INF, -INF]));
        let op = Attention::new(ctx, info, info, info, Some(&mask.info()), &Default::default())?;
        expect((ctx, op), &[&ones, &ones, &ones, &mask], &[vec![1.0; len], vec![0.0; len]].concat())
    })
}

#[test]
fn sums_of_halves_pass_the_range_and_the_precision_of_their_type() -> Result<()> {
    on_every_isa([1, 8, 70], |ctx, outputs| {
        let src = filled(F16, &[1, 8, 4, 4], &[2000.0]);
        let weights = filled(F16, &[outputs, 8, 3, 3], &[1.0 / 64.0]).tensor(0);
        let options = ConvOptions::default().sliding(Sliding::default().pads([1; 4]));
        let side = [2.0, 3.0, 3.0, 2.0];
        let image = side.map(|y| side.map(|x| 250.0 * x * y)).concat();
        let conv = Conv::new(ctx, &src.info(), weights.view(), None, &options)?;
        expect((ctx, conv), &[&src], &image.repeat(outputs))
    })?;
    on_every_isa([1, 3], |ctx, channels| {
        [F16, Bf16].into_iter().try_for_each(|half| {
            let ones = filled(half, &[1, channels, 128, 128], &[1.0]);
            let pool =
                Pool::new(ctx, &ones.info(), &PoolOptions::default().kind(PoolKind::Average))?;
            expect((ctx, pool), &[&ones], &vec![1.0; channels])
        })
    })
}

#[test]
fn layer_norm_keeps_the_digits_of_data_far_from_zero() -> Result<()> {
    let check = |ctx: &Context, x: Array, expected: &[f64], tolerance| {
        let ones = x.map(F32, |_| 1.0);
        let op = LayerNorm::new(ctx, &x.info(), &ones.info(), None, &LayerNormOptions::new(0))?;
        let expected = cycled(expected, x.values.len());
        expect_as((ctx, op), &[&x, &ones], TensorInfo::clone, &expected, tolerance)
    };
    on_every_isa((4..=72).step_by(4), |ctx, len| {
        let far = filled(F32, &[len], &[50000.0, 50001.0, 50002.0, 50003.0]);
        check(ctx, far, &[-1.3416, -0.4472, 0.4472, 1.3416], 5e-5)
    })?;
    on_every_isa((1..=70).chain([256]), |ctx, len| {
        [4321.0, 4321.1]
            .into_iter()
            .try_for_each(|x| check(ctx, filled(F32, &[len], &[x]), &[0.0], 0.0))
    })
}

#[test]
fn sums_of_the_largest_bytes_do_not_saturate() -> Result<()> {
    on_every_isa(1..=70, |ctx, cols| {
        [1, 17].into_iter().try_for_each(|rows| {
            let (a, b) = (filled(U8, &[rows, 64], &[255.0]), filled(I8, &[64, cols], &[127.0]));
            let op = MatMul::new(ctx, &a.info(), &b.info(), &MatMulOptions::default())?;
            expect((ctx, op), &[&a, &b], &vec![2_072_640.0; rows * cols])
        })
    })
}

#[test]
fn quantisation_takes_ties_to_even_and_saturates() -> Result<()> {
    on_every_isa(1..=70, |ctx, len| {
        let x = filled(F32, &[len], &[1.0, 3.0, 5.0, -1.0, -5.0, 1000.0]);
        let op = Quantize::new(ctx, &x.info(), I8, &per_tensor(2.0, 1))?;
        expect((ctx, op), &[&x], &cycled(&[1.0, 3.0, 3.0, 1.0, -1.0, 127.0], len))
    })
}

#[test]
fn a_multiplier_may_be_above_one() -> Result<()> {
    on_every_isa(1..=70, |ctx, cols| {
        let [a, b] = [filled(U8, &[2, 1], &[3.0, 100.0]), filled(U8, &[1, cols], &[5.0])]
            .map(|array| Array { quantization: Some(per_tensor(1.0, 0)), ..array });
        let op = MatMul::new(ctx, &a.info(), &b.info(), &MatMulOptions::default())?;
        let expected = [vec![60.0; cols], vec![255.0; cols]].concat();
        expect_as((ctx, op), &[&a, &b], retyped(U8, Some(per_tensor(0.25, 0))), &expected, 0.0)
    })
}

#[test]
fn gemm_of_no_depth_is_c() -> Result<()> {
    on_every_isa(1..=70, |ctx, cols| {
        let (a, b) = (filled(F32, &[2, 0], &[]), filled(F32, &[0, cols], &[]).tensor(0));
        let c = filled(F32, &[cols], &[1.0, 2.0, 3.0]);
        let op = Gemm::new(ctx, &a.info(), b.view(), Some(&c.info()), &GemmOptions::default())?;
        expect((ctx, op), &[&a, &c], &c.values.repeat(2))
    })
}

/// A walk over the panels of these weights would never end.
#[cfg(target_pointer_width = "64")]
#[test]
fn weights_of_no_depth_are_packed_however_wide() -> Result<()> {
    let (a, b) = (TensorInfo::new([0, 0], F32)?, TensorView::new::<f32>(&[], [0, 1 << 57])?);
    let op = Gemm::new(&Context::default(), &a, b, None, &GemmOptions::default())?;
    assert_eq!(op.output_infos(&[a])?[0].shape()[..], [0, 1 << 57]);
    Ok(())
}

/// The same two matrices as below, of which a sparse lattice is touched and so becomes resident.
#[cfg(target_pointer_width = "64")]
#[test]
fn offsets_beyond_two_to_the_31_are_not_cut_short() -> Result<()> {
    let (ctx, [rows, cols]) = (Context::default(), [32769, 65536]);
    let (mut src, mut dst) = (vec![0u8; rows * cols], vec![0u8; rows * cols]);
    src[rows * cols - 1] = 1;
    let from = TensorView::new(&src, [rows, cols])?.permute(&[1, 0])?;
    let from = from.step_along(0, 0, 16, 4369)?.step_along(1, 0, 17, 2048)?;
    let to = TensorViewMut::new(&mut dst, [cols, rows])?;
    let mut to = to.step_along(0, 0, 16, 4369)?.step_along(1, 0, 17, 2048)?;
    TensorCopy::new(&ctx, from.info())?.run(&ctx, from, to.view_mut())?;
    assert_eq!(to.view().to_vec::<u8>()?.into_iter().sum::<u8>(), 1);
    assert_eq!(dst[rows * cols - 1], 1);
    Ok(())
}

#[cfg(target_pointer_width = "64")]
#[test]
#[ignore = "needs 4 GiB of memory"]
fn a_transposition_reaches_beyond_two_to_the_31_elements() -> Result<()> {
    let (ctx, shape) = (Context::default(), [32769, 65536]);
    let mut src = Tensor::zeros(TensorInfo::new(shape, U8)?)?;
    src.view_mut().set(&shape.map(|size| size - 1), 1u8)?;
    let transposed = src.view().permute(&[1, 0])?;
    let mut dst = full_of(POISON, TensorInfo::new(transposed.shape(), U8)?);
    TensorCopy::new(&ctx, transposed.info())?.run(&ctx, transposed, dst.view_mut())?;
    assert!(dst.as_bytes() == src.as_bytes());
    Ok(())
}
