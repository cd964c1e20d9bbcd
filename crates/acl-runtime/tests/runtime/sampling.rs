//! Sampling, unpooling and their kin, against PyTorch, torchvision and definitions in f64.

use acl_runtime::DataType::*;
use acl_runtime::ops::*;
use acl_runtime::{Context, Layout, Operator, Result, Tensor, TensorPack};

use crate::array::{Array, check, each, indices};

/// `torch.arange(n) * 7 % 11 - 4`, the input of the results that are quoted here.
fn ramp(shape: &[usize]) -> Array {
    let values: Vec<_> =
        (0..shape.iter().product()).map(|i: usize| (i * 7 % 11) as f64 - 4.0).collect();
    Array::new(F32, shape, &values)
}

fn roi_pool(inputs: [&Array; 3], options: RoiPoolOptions) -> RoiPool {
    RoiPool::new(&Context::default(), inputs.map(Array::info).each_ref(), &options).unwrap()
}

fn run_error(op: &dyn Operator, inputs: &[&Array]) -> String {
    let tensors: Vec<_> = inputs.iter().map(|input| input.tensor(0)).collect();
    let infos: Vec<_> = inputs.iter().map(|input| input.info()).collect();
    let mut dst = Tensor::zeros(op.output_infos(&infos).unwrap().remove(0)).unwrap();
    let views: Vec<_> = tensors.iter().map(Tensor::view).collect();
    let result = op.execute(&Context::default(), TensorPack::new(&views, &mut [dst.view_mut()]));
    result.unwrap_err().to_string()
}

#[test]
fn regions_match_torchvision() {
    let (x, images) = (ramp(&[2, 1, 5, 6]), Array::row(I64, &[1.0, 0.0, 1.0]));
    let boxes =
        Array::new(F32, &[3, 4], &[1.2, 0.6, 9.4, 7.0, -3.0, 3.0, 14.0, 13.0, 4.2, 4.2, 4.6, 4.8]);
    let inputs = [&x, &boxes, &images];
    let pool = |method| roi_pool(inputs, RoiPoolOptions::new(method, [2, 2]).scale(0.5));
    #[rustfmt::skip]
    let aligned = [
        (0, false, [0.22889, 1.67375, 0.36861, 0.44458, 1.32667, 0.94931, 0.47833, 0.44167, 0.2525, 1.8275, 2.8275, 1.6525]),
        (0, true, [1.48111, 1.09722, 0.12667, 0.59528, 1.2, 0.70806, 0.95319, 0.70417, -1.95, -2.35, -2.25, -2.65]),
        (2, false, [-0.05719, 1.66687, 0.34187, 0.19937, 2.22852, 1.21289, 0.5625, 1.17188, 0.2525, 1.8275, 2.8275, 1.6525]),
        (3, true, [1.39012, 0.85957, 0.16469, 0.61599, 1.10378, 1.15085, 0.8017, 0.58449, -1.95, -2.35, -2.25, -2.65]),
    ];
    for (samples, half_pixel, expected) in aligned {
        check(&pool(RoiMethod::Align { samples, half_pixel }), &inputs, &[&expected], 2e-5);
    }
    check(
        &pool(RoiMethod::Max),
        &inputs,
        &[&[5.0, 6.0, 5.0, 6.0, 6.0, 5.0, 0.0, 0.0, -4.0, -4.0, -4.0, -4.0]],
        0.0,
    );
}

#[test]
fn align_max_takes_the_largest_weighted_term() {
    let (x, images) = (Array::new(F32, &[1, 1, 1, 2], &[8.0, 4.0]), Array::row(I32, &[0.0; 2]));
    // One sample a quarter of the way from 8 to 4, and one outside.
    let boxes = Array::new(F32, &[2, 4], &[0.25, 0.0, 1.25, 1.0, 7.0, 0.0, 8.0, 1.0]);
    let options = RoiPoolOptions::new(RoiMethod::AlignMax { samples: 1, half_pixel: true }, [1, 1]);
    let inputs = [&x, &boxes, &images];
    check(&roi_pool(inputs, options), &inputs, &[&[6.0, 0.0]], 0.0);
}

#[test]
fn crops_of_a_linear_image_are_linear() {
    let (shape, size) = ([2, 9, 5, 7], [30, 33]);
    let value = |image: f64, c: usize, y: f64, x: f64| 100.0 * image + c as f64 + 9.0 * y + 4.0 * x;
    let x = Array::new(
        U8,
        &shape,
        &each(&shape, |i| value(i[0] as f64, i[1], i[2] as f64, i[3] as f64)),
    );
    let boxes =
        Array::new(F32, &[3, 4], &[0.0, 0.0, 1.0, 1.0, 0.9, 0.7, 0.1, 0.2, -0.31, 0.5, 0.6, 1.43]);
    let images = Array::row(I32, &[1.0, 0.0, 1.0]);
    let expected = each(&[3, 9, size[0], size[1]], |i| {
        let [y, x] = [0, 1].map(|axis| {
            let [start, end] = [axis, axis + 2].map(|at| boxes.at(&[i[0], at]));
            start + (end - start) * i[2 + axis] as f64 / (size[axis] - 1) as f64
        });
        let inside = [y, x].iter().all(|place| (0.0..=1.0).contains(place));
        if inside { value(images.values[i[0]], i[1], y * 4.0, x * 6.0) } else { -7.0 }
    });
    let method = RoiMethod::Crop { interpolation: Interpolation::Linear, outside: -7.0 };
    let inputs = [&x, &boxes, &images];
    check(&roi_pool(inputs, RoiPoolOptions::new(method, size)), &inputs, &[&expected], 1e-6);
}

#[test]
fn bad_boxes_are_errors_and_huge_ones_are_quick() {
    let options = RoiPoolOptions::new(RoiMethod::Align { samples: 0, half_pixel: true }, [1, 1]);
    let (x, first) = (ramp(&[1, 1, 5, 6]), Array::row(I64, &[0.0]));
    let square = |half: f64| Array::new(F32, &[1, 4], &[-half, -half, half, half]);
    let op = roi_pool([&x, &square(1.0), &first], options);
    check(&op, &[&x, &square(1e15), &first], &[&[0.0]], 1e-9);
    assert!(run_error(&op, &[&x, &square(f64::NAN), &first]).starts_with("RoiPool: box 0 is"));
    assert_eq!(
        run_error(&op, &[&x, &square(1.0), &Array::row(I64, &[1.0])]),
        "RoiPool: images has 1 for box 0, but src has a batch of 1"
    );
}

#[test]
fn grid_samples_match_pytorch() -> Result<()> {
    use Interpolation::*;
    use PadMode::*;
    let (nearest, cubic) = (Nearest(Rounding::HalfEven), Cubic { a: -0.75 });
    let x = ramp(&[1, 1, 4, 5]);
    let grid =
        Array::new(F32, &[1, 1, 5, 2], &[-0.9, 0.3, 0.45, -0.7, 1.3, 0.1, -2.65, 1.15, 0.95, 1.0]);
    let cases = [
        (Linear, Constant, false, [0.15, 4.7375, 0.0, 0.0, -0.9375]),
        (Linear, Edge, true, [-0.79, 1.745, 5.3, 2.0, -2.6]),
        (Linear, Symmetric, false, [0.2, 4.7375, 3.65, -1.5, -3.0]),
        (Linear, Reflect, true, [-0.79, 1.745, 1.1, 0.0925, -2.6]),
        (nearest, Constant, false, [0.0, 6.0, 0.0, 0.0, 0.0]),
        (nearest, Edge, true, [0.0, 6.0, 6.0, 2.0, -3.0]),
        (nearest, Symmetric, false, [0.0, 6.0, 6.0, -3.0, -3.0]),
        (nearest, Reflect, true, [0.0, 6.0, -1.0, 1.0, -3.0]),
        (cubic, Constant, false, [0.72646, 5.75541, -0.68858, 0.0, -1.8322]),
        (cubic, Edge, true, [-0.92826, 1.57816, 7.09085, 2.20271, -2.699]),
        (cubic, Symmetric, false, [0.94197, 5.36248, 4.3914, -2.4266, -5.75317]),
        (cubic, Reflect, true, [-0.58578, 2.47314, 1.15526, -0.5288, -2.942]),
    ];
    for (interpolation, border, align_corners, expected) in cases {
        let options = GridSampleOptions::default().interpolation(interpolation).border(border);
        let options = options.align_corners(align_corners);
        let op = GridSample::new(&Context::default(), &x.info(), &grid.info(), &options)?;
        check(&op, &[&x, &grid], &[&expected], 2e-5);
    }
    Ok(())
}

#[test]
fn linear_grid_samples_are_sums_of_tents_in_any_rank() -> Result<()> {
    for (shape, places, data_type, tolerance) in [
        (&[2, 3, 6][..], &[2, 9, 1][..], F16, 2e-3),
        (&[2, 19, 3, 4], &[2, 11, 13, 2], F32, 1e-5),
        (&[1, 2, 3, 2, 4], &[1, 2, 3, 4, 3], F32, 1e-5),
    ] {
        let x = Array::random(shape, 1).map(data_type, |x| x);
        let grid = Array::random(places, 2).map(data_type, |x| 0.6 * x);
        let (size, spatial) = (&shape[2..], shape.len() - 2);
        let expected = each(&[&shape[..2], &places[1..=spatial]].concat(), |i| {
            let place = grid.slice(&[&i[..1], &i[2..], &[0]].concat(), &[spatial + 1]);
            let term = |pixel: Vec<usize>| {
                let tent = |axis: usize| {
                    let place = (place[spatial - 1 - axis] + 1.0) / 2.0 * size[axis] as f64 - 0.5;
                    (1.0 - (place - pixel[axis] as f64).abs()).max(0.0)
                };
                (0..spatial).map(tent).product::<f64>() * x.at(&[&i[..2], &pixel].concat())
            };
            indices(size).map(term).sum()
        });
        let op =
            GridSample::new(&Context::default(), &x.info(), &grid.info(), &Default::default())?;
        check(&op, &[&x, &grid], &[&expected], tolerance);
    }
    Ok(())
}

#[test]
fn unpooling_keeps_only_the_maxima_in_either_layout() -> Result<()> {
    let ctx = Context::builder().threads(3).build()?;
    let x = Array::random(&[2, 9, 50, 41], 3);
    let expected = Array::new(
        F32,
        &x.shape,
        &each(&x.shape, |i| {
            let window = indices(&[2, 2])
                .map(|t| x.at(&[i[0], i[1], i[2] / 2 * 2 + t[0], i[3] / 2 * 2 + t[1]]));
            if i[3] < 40 && window.fold(f64::MIN, f64::max) == x.at(i) { x.at(i) } else { 0.0 }
        }),
    );
    let options = PoolOptions::default().kernel([2, 2]).sliding(Sliding::default().strides([2, 2]));
    for (layout, order) in [(Layout::Nchw, [0, 1, 2, 3]), (Layout::Nhwc, [0, 2, 3, 1])] {
        let x = x.permuted(&order);
        let src = x.tensor(0).with_info(x.info().with_layout(layout))?;
        let pool = Pool::new(&ctx, src.info(), &options.clone().indices(true))?;
        let infos = pool.output_infos(&[src.info().clone()])?;
        let (mut maxima, mut places) =
            (Tensor::zeros(infos[0].clone())?, Tensor::zeros(infos[1].clone())?);
        pool.run_with_indices(&ctx, src.view(), maxima.view_mut(), places.view_mut())?;
        let mut dst = src;
        let unpool = MaxUnpool::new(&ctx, &infos[0], &infos[1], &[50, 41])?;
        unpool.run(&ctx, maxima.view(), places.view(), dst.view_mut())?;
        assert!(dst.to_vec::<f32>()? == expected.permuted(&order).tensor(0).to_vec::<f32>()?);
    }
    Ok(())
}

#[test]
fn unpooling_takes_indices_of_any_plane_and_refuses_others() -> Result<()> {
    let x = Array::new(I8, &[1, 2, 2], &[1.0, 2.0, 3.0, 4.0]);
    let places = |last| Array::new(I64, &x.shape, &[5.0, 0.0, 1.0, last]);
    let op = MaxUnpool::new(&Context::default(), &x.info(), &places(0.0).info(), &[3])?;
    check(&op, &[&x, &places(0.0)], &[&[4.0, 3.0, 0.0, 0.0, 0.0, 1.0]], 0.0);
    for bad in [6.0, -1.0] {
        let message = format!("MaxUnpool: indices has {bad}, but dst has 6 elements");
        assert_eq!(run_error(&op, &[&x, &places(bad)]), message);
    }
    Ok(())
}

#[test]
fn norm_pooling_takes_roots_of_sums() -> Result<()> {
    let x = Array::random(&[2, 19, 7], 4);
    for p in [1, 2, 3] {
        let expected = each(&[2, 19, 5], |i| {
            let powers = (0..3).map(|tap| x.at(&[i[0], i[1], i[2] + tap]).abs().powf(p.into()));
            powers.sum::<f64>().powf(1.0 / f64::from(p))
        });
        let options = PoolOptions::default().kind(PoolKind::Norm { p }).kernel([3]);
        check(&Pool::new(&Context::default(), &x.info(), &options)?, &[&x], &[&expected], 1e-6);
    }
    assert!(
        Pool::validate(&x.info(), &PoolOptions::default().kind(PoolKind::Norm { p: 0 })).is_err()
    );
    Ok(())
}

#[test]
fn col2im_adds_each_tap_where_it_lies() -> Result<()> {
    let sliding = Sliding::default().strides([2, 1]).dilations([1, 3]).pads([1, 4, 0, 2]);
    for (sliding, [strides, dilations, before], windows) in [
        (sliding, [[2, 1], [1, 3], [1, 4]], [3, 9]),
        (Sliding::default().strides([1, 2]), [[1, 2], [1, 1], [0, 0]], [5, 3]),
    ] {
        let x = Array::random(&[2, 3 * 6, windows[0] * windows[1]], 5);
        let mut expected = vec![0.0; 2 * 3 * 7 * 6];
        for (i, value) in indices(&[6, 3, 2, windows[0], windows[1]]).zip(&x.values) {
            let place =
                |a: usize| (i[3 + a] * strides[a] + i[1 + a] * dilations[a]).checked_sub(before[a]);
            if let (Some(row @ ..7), Some(col @ ..6)) = (place(0), place(1)) {
                expected[(i[0] * 7 + row) * 6 + col] += value;
            }
        }
        let options = Col2ImOptions::new([7, 6], [3, 2]).sliding(sliding);
        check(&Col2Im::new(&Context::default(), &x.info(), &options)?, &[&x], &[&expected], 1e-6);
    }
    Ok(())
}

#[test]
fn area_resizing_averages_what_each_output_covers() -> Result<()> {
    let x = Array::random(&[2, 12, 7], 6);
    for [rows, cols] in [[4, 3], [5, 14], [1, 10]] {
        // Repeating each input once for every output makes all the areas whole.
        let expected = each(&[2, rows, cols], |i| {
            let fine =
                |t: Vec<usize>| x.at(&[i[0], (i[1] * 12 + t[0]) / rows, (i[2] * 7 + t[1]) / cols]);
            indices(&[12, 7]).map(fine).sum::<f64>() / 84.0
        });
        let axes = [ResizeAxis::to_len(1, rows), ResizeAxis::to_len(2, cols)];
        let options = ResizeOptions::new(axes, Interpolation::Area);
        check(&Resize::new(&Context::default(), &x.info(), &options)?, &[&x], &[&expected], 1e-6);
    }
    Ok(())
}

#[test]
fn thumbnails_sample_a_linear_image_at_their_centres() -> Result<()> {
    let (from, to) = ([2, 3, 50, 91], [2, 3, 7, 11]);
    let value = |i: &[usize], y: f64, x: f64| (i[0] * 3 + i[1]) as f64 + y / 8.0 + x / 32.0;
    let x = Array::new(F32, &from, &each(&from, |i| value(i, i[2] as f64, i[3] as f64)));
    let same: fn(f64) -> f64 = |place| place;
    for (interpolation, snap) in
        [(Interpolation::Linear, same), (Interpolation::Nearest(Rounding::Floor), f64::floor)]
    {
        let expected = each(&to, |i| {
            let place = |at: usize| (i[at] as f64 + 0.5) * from[at] as f64 / to[at] as f64 - 0.5;
            value(i, snap(place(2)), snap(place(3)))
        });
        let axes = [2, 3].map(|axis| ResizeAxis::to_len(axis as isize, to[axis]));
        let op =
            Resize::new(&Context::default(), &x.info(), &ResizeOptions::new(axes, interpolation))?;
        check(&op, &[&x], &[&expected], 1e-6);
    }
    Ok(())
}

#[test]
fn a_constant_border_is_blended_in() -> Result<()> {
    let x = Array::new(F32, &[1, 2], &[16.0, 32.0]);
    let axes = [0, 1].map(|axis| ResizeAxis::by_scale(axis, 2.0));
    let options = ResizeOptions::new(axes, Interpolation::Linear).constant_border(true);
    let op = Resize::new(&Context::default(), &x.info(), &options.extrapolation(64.0))?;
    // The row is [28, 20, 28, 40], and both rows of the result are a quarter border.
    check(&op, &[&x], &[&[37.0, 31.0, 37.0, 46.0].repeat(2)], 0.0);
    Ok(())
}

#[test]
fn an_affine_grid_transforms_the_centres_of_pixels() {
    let matrices = Array::random(&[2, 3, 4], 1);
    for (align_corners, centres) in [
        (false, [&[-0.75, -0.25, 0.25, 0.75][..], &[0.0], &[-0.5, 0.5]]),
        (true, [&[-1.0, -1.0 / 3.0, 1.0 / 3.0, 1.0][..], &[0.0], &[-1.0, 1.0]]),
    ] {
        let expected = each(&[2, 2, 1, 4, 3], |i| {
            let point = [centres[0][i[3]], centres[1][i[2]], centres[2][i[1]], 1.0];
            (0..4).map(|column| matrices.at(&[i[0], i[4], column]) * point[column]).sum()
        });
        let options = AffineGridOptions::new([2, 1, 4]).align_corners(align_corners);
        let op = AffineGrid::new(&Context::default(), &matrices.info(), &options).unwrap();
        check(&op, &[&matrices], &[&expected], 1e-6);
    }
}

#[test]
fn deformed_taps_weigh_the_pixels_around_them() {
    let x = Array::random(&[2, 134, 4, 5], 1);
    let (offsets, mask) = (Array::random(&[2, 24, 2, 3], 2), Array::random(&[2, 12, 2, 3], 3));
    let expected = each(&[2, 134 * 6, 2, 3], |i| {
        let (channel, tap) = (i[1] / 6, i[1] % 6);
        let plane = channel / 67 * 6 + tap;
        let offset = |axis: usize| offsets.at(&[i[0], 2 * plane + axis, i[2], i[3]]);
        let row = (2 * i[2] + tap / 2) as f64 - 1.0 + offset(0);
        let column = (i[3] + 2 * (tap % 2)) as f64 + offset(1);
        let tent = |place: f64, at: usize| (1.0 - (place - at as f64).abs()).max(0.0);
        let terms = each(&[4, 5], |p| {
            tent(row, p[0]) * tent(column, p[1]) * x.at(&[i[0], channel, p[0], p[1]])
        });
        terms.iter().sum::<f64>() * mask.at(&[i[0], plane, i[2], i[3]])
    });
    let sliding = Sliding::default().strides([2, 1]).dilations([1, 2]).pads([1, 0, 0, 0]);
    let options = DeformedWindowsOptions::new([3, 2]).sliding(sliding).offset_groups(2);
    let op = DeformedWindows::new(
        &Context::default(),
        &x.info(),
        &offsets.info(),
        Some(&mask.info()),
        &options,
    );
    check(&op.unwrap(), &[&x, &offsets, &mask], &[&expected], 1e-5);
}
