//! Convolutions and pooling against their definitions.

use acl_runtime::ops::*;
use acl_runtime::{Context, CpuInfo, DataType, Layout, Result, Tensor, TensorInfo, TensorView};

use crate::array::{Array, check, for_each_seed, indices, random_size};

/// A convolution with explicit pads, and an equal stride and dilation on all axes.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub src: &'a [usize],
    pub weights: &'a [usize],
    pub stride: usize,
    pub dilation: usize,
    pub pads: [usize; 2],
}

impl<'a> Case<'a> {
    pub fn new(src: &'a [usize], weights: &'a [usize], pad: usize) -> Self {
        Self { src, weights, stride: 1, dilation: 1, pads: [pad; 2] }
    }

    pub fn sliding(&self) -> Sliding {
        let each = |value| vec![value; self.src.len() - 2];
        let pads = Pads::Explicit(self.pads.map(each).concat());
        Sliding::default().strides(each(self.stride)).dilations(each(self.dilation)).pads(pads)
    }

    /// Calls `visit(src index, weight index, dst index)` for each product in the definition.
    fn each_product(&self, dst: &[usize], mut visit: impl FnMut(usize, usize, usize)) {
        let taps: Vec<_> = indices(&self.weights[2..]).collect();
        let (inputs, plane) = (self.weights[1], self.src[2..].iter().product::<usize>());
        let group_outputs = self.weights[0] / (self.src[1] / inputs);
        for (output, index) in indices(dst).enumerate() {
            for (t, tap) in taps.iter().enumerate() {
                let pixel = tap.iter().zip(&index[2..]).zip(&self.src[2..]).try_fold(
                    0,
                    |flat, ((tap, at), &size)| {
                        let at =
                            (at * self.stride + tap * self.dilation).checked_sub(self.pads[0])?;
                        (at < size).then_some(flat * size + at)
                    },
                );
                for (pixel, input) in
                    pixel.into_iter().flat_map(|pixel| (0..inputs).map(move |input| (pixel, input)))
                {
                    let channel =
                        index[0] * self.src[1] + index[1] / group_outputs * inputs + input;
                    visit(
                        channel * plane + pixel,
                        (index[1] * inputs + input) * taps.len() + t,
                        output,
                    );
                }
            }
        }
    }

    pub fn dst(&self) -> Vec<usize> {
        let size = |(size, taps): (&usize, &usize)| {
            (size + self.pads[0] + self.pads[1] - (taps - 1) * self.dilation - 1) / self.stride + 1
        };
        [self.src[0], self.weights[0]]
            .into_iter()
            .chain(self.src[2..].iter().zip(&self.weights[2..]).map(size))
            .collect()
    }

    /// The convolution plus `bias`.
    pub fn convolve(&self, src: &Array, weights: &Array, bias: &Array) -> Array {
        let shape = self.dst();
        let mut values: Vec<_> = indices(&shape).map(|index| bias.values[index[1]]).collect();
        self.each_product(&shape, |x, w, y| values[y] += src.values[x] * weights.values[w]);
        Array { data_type: DataType::F64, shape, values, quantization: None }
    }

    fn check(&self, method: Option<ConvMethod>) {
        let ctx = Context::default();
        let (src, bias) = (Array::random(self.src, 1), Array::random(&self.weights[..1], 3));
        let fan_in = self.weights[1..].iter().product::<usize>() as f64;
        let weights = Array::random(self.weights, 2).map(DataType::F32, |w| w / fan_in.sqrt());
        let (sums, residual) =
            (self.convolve(&src, &weights, &bias), Array::random(&self.dst(), 4));
        let finish =
            |(sum, residual): (&f64, &f64)| (sum + residual) / (1.0 + (-sum - residual).exp());
        let expected: Vec<_> = sums.values.iter().zip(&residual.values).map(finish).collect();

        let options =
            ConvOptions::default().sliding(self.sliding()).groups(self.src[1] / self.weights[1]);
        let options = options.residual(true).activation(Activation::SILU).method(method);
        let (w, b) = (weights.tensor(0), bias.tensor(0));
        let constant =
            Conv::new(&ctx, &src.info(), w.view(), Some(b.view().into()), &options).unwrap();
        check(&constant, &[&src, &residual], &[&expected], 2e-5);
        let given =
            Conv::new(&ctx, &src.info(), w.info(), Some(b.info().into()), &options).unwrap();
        check(&given, &[&src, &weights, &bias, &residual], &[&expected], 2e-5);
    }
}

#[test]
fn every_rank_stride_and_grouping_matches_the_definition() {
    let cases = [
        Case { stride: 2, ..Case::new(&[1, 3, 40, 37], &[20, 3, 7, 7], 3) },
        Case { dilation: 2, pads: [1, 3], ..Case::new(&[2, 18, 9, 8], &[70, 18, 3, 2], 0) },
        Case::new(&[3, 40, 7, 7], &[200, 40, 1, 1], 0),
        Case { stride: 2, ..Case::new(&[1, 20, 9, 9], &[9, 20, 1, 1], 1) },
        Case::new(&[2, 70, 19, 21], &[70, 1, 3, 3], 1),
        Case { stride: 2, ..Case::new(&[1, 5, 12, 12], &[15, 1, 5, 5], 2) },
        Case::new(&[1, 40, 14, 14], &[40, 4, 3, 3], 1),
        Case::new(&[1, 72, 8, 8], &[60, 24, 3, 3], 1),
        Case { stride: 3, ..Case::new(&[2, 17, 500], &[33, 17, 5], 2) },
        Case::new(&[1, 4, 5, 6, 7], &[18, 4, 3, 3, 3], 1),
    ];
    cases.iter().for_each(|case| case.check(None));
}

#[test]
fn wide_dilations_match_the_definition() {
    let cases = [
        Case { dilation: 6, ..Case::new(&[2, 96, 9, 14], &[20, 96, 3, 3], 6) },
        Case { dilation: 12, ..Case::new(&[1, 96, 8, 8], &[70, 96, 3, 3], 12) },
        Case {
            dilation: 6,
            stride: 2,
            pads: [9, 20],
            ..Case::new(&[1, 100, 40, 45], &[2, 100, 2, 2], 0)
        },
        Case { dilation: 64, pads: [128, 0], ..Case::new(&[2, 96, 300], &[5, 96, 3], 0) },
    ];
    for case in cases {
        let (src, bias) = (Array::random(case.src, 1), Array::random(&case.weights[..1], 3));
        let weights = Array::random(case.weights, 2).map(DataType::F32, |w| w / 30.0);
        let expected = case.convolve(&src, &weights, &bias).values;
        let (w, b) = (weights.tensor(0), bias.tensor(0));
        let options = ConvOptions::default().sliding(case.sliding());
        let conv =
            Conv::new(&Context::default(), &src.info(), w.view(), Some(b.view().into()), &options);
        check(&conv.unwrap(), &[&src], &[&expected], 2e-5);
    }
}

/// Calls `property` with a convolution of any rank, grouping, stride, dilation and padding.
fn with_random_case(rng: &mut fastrand::Rng, property: impl FnOnce(Case<'_>)) {
    let (rank, channels) = (rng.choice([1, 2, 2, 2, 3]).unwrap(), random_size(rng));
    let [groups, inputs, outputs] = match rng.usize(..4) {
        0 => [channels, 1, rng.usize(1..3)],
        1 => [rng.usize(2..4), rng.usize(1..9), rng.usize(1..9)],
        2 => [1, channels, rng.usize(1..7)],
        _ => [1, rng.usize(1..7), channels],
    };
    let [stride, dilation] = [4, 3].map(|end| if rng.bool() { 1 } else { rng.usize(1..end) });
    let pads = [(); 2].map(|()| rng.usize(..if rank == 3 { 2 } else { 4 }));
    let (mut src, mut weights) =
        (vec![rng.usize(1..3), groups * inputs], vec![groups * outputs, inputs]);
    for _ in 0..rank {
        let taps = rng.usize(1..=[7, 4, 2][rank - 1]);
        let least = ((taps - 1) * dilation + 1).saturating_sub(pads[0] + pads[1]).max(1);
        src.push(least + rng.usize(..[30, 6, 3][rank - 1]));
        weights.push(taps);
    }
    println!("{src:?} by {weights:?}, stride {stride}, dilation {dilation}, pads {pads:?}");
    property(Case { src: &src, weights: &weights, stride, dilation, pads });
}

#[test]
fn random_convolutions_match_the_definition() {
    for_each_seed(40, |rng| with_random_case(rng, |case| case.check(None)));
}

#[test]
fn every_method_can_be_forced() {
    let square = Case::new(&[2, 10, 17, 15], &[70, 10, 3, 3], 1);
    for method in [
        ConvMethod::Indirect,
        ConvMethod::Direct,
        ConvMethod::Winograd { tile: 2 },
        ConvMethod::Winograd { tile: 4 },
        ConvMethod::Fft,
    ] {
        square.check(Some(method));
    }
    Case::new(&[1, 24, 20, 9], &[20, 24, 7, 1], 3).check(Some(ConvMethod::Winograd { tile: 2 }));
    Case::new(&[1, 24, 300], &[20, 24, 3], 1).check(Some(ConvMethod::Winograd { tile: 6 }));

    let [src, weights] = [square.src, square.weights].map(|shape| Array::random(shape, 0).info());
    let options = ConvOptions::default().method(ConvMethod::Depthwise);
    let error = Conv::new(&Context::default(), &src, &weights, None, &options).unwrap_err();
    assert!(error.to_string().starts_with("Conv2d: the depthwise method cannot"), "{error}");
}

#[test]
fn nhwc_takes_ohwi_weights_and_any_image_size() -> Result<()> {
    let (ctx, case) = (Context::default(), Case::new(&[2, 5, 6, 7], &[4, 5, 3, 2], 1));
    let (src, weights) = (Array::random(case.src, 1), Array::random(case.weights, 2));
    let expected = case
        .convolve(&src, &weights, &Array::row(DataType::F32, &[0.0; 4]))
        .permuted(&[0, 2, 3, 1]);
    let (src, weights) = (src.permuted(&[0, 2, 3, 1]), weights.permuted(&[0, 2, 3, 1]).tensor(0));
    let (info, options) =
        (src.info().with_layout(Layout::Nhwc), ConvOptions::default().sliding(case.sliding()));
    let declared = TensorInfo::new([1, 64, 64, 5], DataType::F32)?.with_layout(Layout::Nhwc);
    let mut dst = Tensor::zeros(Conv::validate(&info, weights.info(), None, &options)?)?;
    Conv::new(&ctx, &declared, weights.view(), None, &options)?.run(
        &ctx,
        src.tensor(0).with_info(info)?.view(),
        dst.view_mut(),
    )?;
    assert_eq!(*dst.shape(), *expected.shape);
    for (&got, expected) in dst.as_slice::<f32>()?.iter().zip(expected.values) {
        approx::assert_abs_diff_eq!(f64::from(got), expected, epsilon = 1e-5);
    }
    Ok(())
}

#[test]
fn a_chain_is_its_layers_in_turn() {
    // With so little cache, one thread runs in bands; three do too, or else layer by layer.
    for (l2, stride, taps) in
        [(3 << 10, 1, 3), (48 << 10, 2, 5), (200 << 10, 1, 3), (9 << 10, 3, 1)]
    {
        let cpu = CpuInfo::host().clone().with_caches(acl_kernels::Caches::new(1 << 10, l2, 0));
        let ctx = Context::builder().cpu(cpu).build().unwrap();
        let src = Array::random(&[2, 3, 37, 11], 1);
        let (mut layers, mut tensor) = (vec![], src.clone());
        for (shape, stride) in
            [([20, 3, 3, 3], 1), ([20, 1, taps, taps], stride), ([6, 20, 1, 1], 1)]
        {
            let case = Case { stride, ..Case::new(&tensor.shape, &shape, shape[2] / 2) };
            let (weights, bias) = (
                Array::random(&shape, 2).map(DataType::F32, |w| w / 8.0),
                Array::random(&shape[..1], 3),
            );
            let options =
                ConvOptions::default().sliding(case.sliding()).groups(tensor.shape[1] / shape[1]);
            let options = if shape[0] == 6 {
                options.residual(true)
            } else {
                options.activation(Activation::Abs)
            };
            let (info, w, b) =
                (tensor.map(DataType::F32, |x| x).info(), weights.tensor(0), bias.tensor(0));
            layers.push(Conv::new(&ctx, &info, w.view(), Some(b.view().into()), &options).unwrap());
            tensor = case
                .convolve(&tensor, &weights, &bias)
                .map(DataType::F64, |x| if options.residual { x } else { x.abs() });
        }
        let residual = Array::random(&tensor.shape, 4);
        let expected: Vec<_> =
            tensor.values.iter().zip(&residual.values).map(|(x, y)| x + y).collect();
        check(
            &acl_runtime::internal::ConvChain::new(&ctx, &src.info(), layers).unwrap(),
            &[&src, &residual],
            &[&expected],
            1e-5,
        );
    }
}

#[test]
fn a_wrong_channel_count_is_named() {
    let [src, weights] =
        [[1, 3, 8, 8], [4, 5, 3, 3]].map(|shape| TensorInfo::new(shape, DataType::F32).unwrap());
    let error = Conv2d::validate(&src, &weights, None, &ConvOptions::default()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Conv2d: weights have 5 input channels, but src has 3 (groups = 1)"
    );
}

/// A transposed convolution runs the products of a convolution from its outputs to its inputs.
#[test]
fn conv_transpose_is_the_adjoint() {
    let cases = [
        Case { stride: 2, ..Case::new(&[2, 20, 12, 10], &[18, 20, 4, 4], 1) },
        Case { stride: 3, ..Case::new(&[1, 6, 14, 11], &[4, 3, 2, 2], 0) },
        Case { stride: 4, dilation: 2, pads: [3, 1], ..Case::new(&[1, 3, 29], &[5, 3, 5], 0) },
        Case::new(&[1, 4, 5, 4, 3], &[4, 1, 3, 3, 3], 1),
    ];
    cases.into_iter().for_each(|case| check_transposed(case, 2e-5));
}

#[test]
fn random_transposed_convolutions_are_the_adjoint() {
    for_each_seed(40, |rng| {
        with_random_case(rng, |case| {
            // Rows that the convolution's last stride skips are not in the transposed one's result.
            let reach = |(size, taps): (&usize, &usize)| {
                (size - 1) * case.stride + (taps - 1) * case.dilation + 1
            };
            let (dst, pads) = (case.dst(), case.pads[0] + case.pads[1]);
            let sizes =
                dst[2..].iter().zip(&case.weights[2..]).map(|it| reach(it).saturating_sub(pads));
            let src: Vec<_> = case.src[..2].iter().copied().chain(sizes).collect();
            if !src.contains(&0) {
                // The bound of docs/numerics.md, for operands twice as large.
                let terms = case.weights.iter().product::<usize>() / case.src[1];
                check_transposed(Case { src: &src, ..case }, 4e-6 * ((terms + 2) as f64).sqrt());
            }
        })
    });
}

fn check_transposed(case: Case<'_>, tolerance: f64) {
    let ctx = Context::default();
    let (src, weights, bias) = (
        Array::random(&case.dst(), 1),
        Array::random(case.weights, 2),
        Array::random(&case.src[1..2], 3),
    );
    let mut expected: Vec<_> = indices(case.src).map(|index| bias.values[index[1]]).collect();
    case.each_product(&case.dst(), |y, w, x| expected[y] += src.values[x] * weights.values[w]);
    let options = ConvTransposeOptions::default()
        .sliding(case.sliding())
        .groups(case.src[1] / case.weights[1]);
    let (w, b) = (weights.tensor(0), bias.tensor(0));
    let constant = ConvTranspose::new(&ctx, &src.info(), w.view(), Some(b.view().into()), &options);
    check(&constant.unwrap(), &[&src], &[&expected], tolerance);
    let given = ConvTranspose::new(&ctx, &src.info(), w.info(), Some(b.info().into()), &options);
    check(&given.unwrap(), &[&src, &weights, &bias], &[&expected], tolerance);
}

/// The values in a window, each with its position.
type Taps = [(f64, f64)];

fn check_pool(options: &PoolOptions, src: &Array, expected: &[&[f64]]) {
    check(&Pool::new(&Context::default(), &src.info(), options).unwrap(), &[src], expected, 1e-6);
}

#[test]
fn pooling_matches_the_definition() {
    check_pools(Case { stride: 2, dilation: 2, ..Case::new(&[2, 70, 21, 19], &[70, 1, 3, 2], 1) });
    // Planes of few channels, large windows, lines longer than any buffer, and whole planes.
    check_pools(Case::new(&[1, 1, 14, 50], &[1, 1, 9, 9], 4));
    check_pools(Case { stride: 2, ..Case::new(&[2, 3, 6, 70], &[3, 1, 2, 2], 0) });
    check_pools(Case { stride: 5, ..Case::new(&[1, 2, 11, 60], &[2, 1, 5, 5], 0) });
    check_pools(Case { stride: 2, ..Case::new(&[1, 1, 4, 8300], &[1, 1, 4, 5], 1) });
    check_pools(Case::new(&[1, 66, 5, 135], &[66, 1, 5, 5], 0));
    check_pools(Case::new(&[2, 100, 3, 4], &[100, 1, 3, 4], 0));
}

#[test]
fn random_pools_match_the_definition() {
    for_each_seed(40, |rng| {
        with_random_case(rng, |case| {
            // Without dilation, a window that starts in the image or near it holds an element.
            let (weights, taps) =
                ([&[case.src[1], 1], &case.weights[2..]].concat(), &case.weights[2..]);
            let pads = case.pads.map(|pad| pad.min(taps.iter().min().unwrap() - 1));
            let src = [
                &case.src[..2],
                &Vec::from_iter(case.src[2..].iter().zip(taps).map(|(&a, &b)| a.max(b))),
            ]
            .concat();
            check_pools(Case { src: &src, weights: &weights, dilation: 1, pads, ..case });
        })
    });
}

/// Pools each channel over the windows of a depthwise convolution.
fn check_pools(case: Case<'_>) {
    let taps = case.weights[2..].iter().product::<usize>() as f64;
    let src = Array::random(case.src, 1);
    let mut windows = vec![vec![]; case.dst().iter().product()];
    case.each_product(&case.dst(), |x, _, y| windows[y].push((src.values[x], x as f64)));
    let each =
        |f: &dyn Fn(&Taps) -> f64| windows.iter().map(|window| f(window)).collect::<Vec<_>>();
    let best =
        |window: &Taps| window.iter().copied().rev().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    let sum = |window: &Taps, power| window.iter().map(|x| x.0.powi(power)).sum::<f64>();

    let max = PoolOptions::default().kernel(&case.weights[2..]).sliding(case.sliding());
    check_pool(&max, &src, &[&each(&|w| best(w).0)]);
    check_pool(&max.clone().indices(true), &src, &[&each(&|w| best(w).0), &each(&|w| best(w).1)]);
    let average = max.clone().kind(PoolKind::Average);
    check_pool(&average, &src, &[&each(&|w| sum(w, 1) / w.len() as f64)]);
    check_pool(&average.count_padding(true), &src, &[&each(&|w| sum(w, 1) / taps)]);
    check_pool(&max.kind(PoolKind::L2), &src, &[&each(&|w| (sum(w, 2) / w.len() as f64).sqrt())]);
}

#[test]
fn max_pooling_locates_nan_and_takes_bytes() {
    let options = PoolOptions::default().kernel([2]).sliding(Sliding::default().strides([2]));
    let (nan, low) = (f64::NAN, f64::NEG_INFINITY);
    let src = Array::new(DataType::F32, &[1, 1, 6], &[nan, nan, 1.0, nan, low, low]);
    check_pool(&options.clone().indices(true), &src, &[&[nan, nan, low], &[0.0, 3.0, 4.0]]);
    check_pool(
        &options,
        &Array::new(DataType::I8, &[1, 1, 4], &[-128.0, -128.0, -3.0, 5.0]),
        &[&[-128.0, 5.0]],
    );
}

#[test]
fn a_folded_batch_norm_gives_the_same_result() -> Result<()> {
    let (mut weights, bias) =
        (Tensor::from_slice(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?, [1.0f32, -1.0]);
    let vectors = [[3.0f32, 1.0], [3.0, 15.0], [4.0, 2.0], [0.5, 0.25]];
    let [mean, variance, scale, offset] =
        vectors.each_ref().map(|values| TensorView::new(values, [2]).unwrap());
    let statistics = BatchNormStatistics::new(mean, variance, 1.0).affine(scale, offset);
    let bias =
        fold_batch_norm(weights.view_mut(), Some(TensorView::new(&bias, [2])?), &statistics)?;
    assert_eq!(weights.as_slice::<f32>()?, [2.0, 4.0, 1.5, 2.0]);
    assert_eq!(bias.as_slice::<f32>()?, [-3.5, -0.75]);
    Ok(())
}
