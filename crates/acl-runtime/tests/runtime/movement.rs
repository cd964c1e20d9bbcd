//! Operators that move, select and resample elements, against their definitions.

use acl_core::Padding;
use acl_runtime::ops::*;
use acl_runtime::{Context, DataType, Layout, Operator, Result, Tensor, TensorInfo, TensorView};

use crate::array::{Array, check, each, indices};

#[test]
fn fill_leaves_the_padding_alone() -> Result<()> {
    let (ctx, padding) = (Context::default(), Padding { top: 1, bottom: 0, left: 1, right: 1 });
    let mut tensor =
        Tensor::zeros(TensorInfo::new([2, 1, 2], DataType::U16)?.with_padding(padding)?)?;
    Fill::new(&ctx, tensor.info(), 9u16)?.run(&ctx, tensor.view_mut())?;
    assert_eq!(tensor.storage::<u16>()?, [0, 0, 0, 0, 0, 9, 9, 0].repeat(2));
    let error = Fill::new(&ctx, tensor.info(), 9u8).unwrap_err();
    assert_eq!(error.to_string(), "Fill: dst is u16, but must be u8");
    Ok(())
}

#[test]
fn copy_takes_every_type_and_stride() {
    for (&data_type, shape) in
        DataType::ALL.iter().zip([&[3, 70, 200][..], &[], &[0, 2], &[2, 3, 5, 7]].iter().cycle())
    {
        let src = Array::random(shape, 1).map(data_type, |x| 30.0 * x.abs());
        check(
            &TensorCopy::new(&Context::default(), &src.info()).unwrap(),
            &[&src],
            &[&src.values],
            0.0,
        );
    }
}

#[test]
fn copy_crosses_paddings_and_refuses_mismatches() -> Result<()> {
    let (ctx, info) = (Context::default(), TensorInfo::new([2, 2], DataType::U8)?);
    let src = TensorView::with_info(
        &[1, 2, 0, 3, 4, 0u8],
        info.clone().with_padding(Padding { right: 1, ..Padding::default() })?,
    )?;
    let copy = TensorCopy::new(&ctx, src.info())?;
    let mut dst =
        Tensor::zeros(info.clone().with_padding(Padding { left: 2, ..Padding::default() })?)?;
    copy.run(&ctx, src.clone(), dst.view_mut())?;
    assert_eq!(dst.storage::<u8>()?, [0, 0, 1, 2, 0, 0, 3, 4]);

    for (wrong, message) in [
        (TensorInfo::new([4], DataType::U8)?, "Copy: dst is u8[4], but must be u8[2, 2]"),
        (TensorInfo::new([2, 2], DataType::I8)?, "Copy: dst is i8[2, 2], but must be u8[2, 2]"),
        (info.with_layout(Layout::Nhwc), "Copy: dst has layout NHWC, but must have NCHW"),
    ] {
        assert_eq!(
            copy.run(&ctx, src.clone(), Tensor::zeros(wrong)?.view_mut()).unwrap_err().to_string(),
            message
        );
    }
    Ok(())
}

#[test]
fn concat_joins_parts_that_may_be_empty() {
    let parts =
        [Array::random(&[2, 3, 4], 1), Array::random(&[2, 0, 4], 2), Array::random(&[2, 5, 4], 3)];
    let expected = each(&[2, 8, 4], |i| {
        if i[1] < 3 { parts[0].at(i) } else { parts[2].at(&[i[0], i[1] - 3, i[2]]) }
    });
    let op = Concat::new(&Context::default(), &parts.each_ref().map(Array::info), -2).unwrap();
    check(&op, &parts.each_ref(), &[&expected], 0.0);
}

#[test]
fn borders_may_be_wider_than_the_tensor() {
    let (ctx, src) =
        (Context::default(), Array::new(DataType::I16, &[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    for (mode, row) in [
        (PadMode::Constant, [0, 0, 0, 0, 0, 4, 5, 6, 0, 0, 0, 0]),
        (PadMode::Edge, [4, 4, 4, 4, 4, 4, 5, 6, 6, 6, 6, 6]),
        (PadMode::Reflect, [5, 4, 5, 6, 5, 4, 5, 6, 5, 4, 5, 6]),
        (PadMode::Symmetric, [5, 6, 6, 5, 4, 4, 5, 6, 6, 5, 4, 4]),
        (PadMode::Wrap, [5, 6, 4, 5, 6, 4, 5, 6, 4, 5, 6, 4]),
    ] {
        let op = Pad::new(&ctx, &src.info(), None, &PadOptions::new([[-1, 1], [5, 4]]).mode(mode))
            .unwrap();
        let expected = [row, if mode == PadMode::Constant { [0; 12] } else { row }].concat();
        check(&op, &[&src], &[&expected.into_iter().map(f64::from).collect::<Vec<_>>()], 0.0);
    }
    let value = Array::new(DataType::I16, &[], &[-7.0]);
    let op = Pad::new(&ctx, &src.info(), Some(&value.info()), &PadOptions::new([[0, 0], [1, -2]]))
        .unwrap();
    check(&op, &[&src, &value], &[&[-7.0, 1.0, -7.0, 4.0]], 0.0);
}

#[test]
fn tile_and_trilu_match_their_definitions() {
    let (ctx, src) = (Context::default(), Array::random(&[2, 1, 4, 3], 1));
    check(
        &Tile::new(&ctx, &src.info(), &[1, 3, 2, 5]).unwrap(),
        &[&src],
        &[&each(&[2, 3, 8, 15], |i| src.at(i))],
        0.0,
    );
    for k in [i64::MIN, -1, 0, 2, i64::MAX] {
        let keep = |sign: i128| {
            each(&src.shape, |i| {
                if sign * (i[3] as i128 - i[2] as i128 - i128::from(k)) >= 0 {
                    src.at(i)
                } else {
                    0.0
                }
            })
        };
        check(
            &Trilu::new(&ctx, &src.info(), Triangle::Upper(k)).unwrap(),
            &[&src],
            &[&keep(1)],
            0.0,
        );
        check(
            &Trilu::new(&ctx, &src.info(), Triangle::Lower(k)).unwrap(),
            &[&src],
            &[&keep(-1)],
            0.0,
        );
    }
}

#[test]
fn depth_and_space_trade_places_in_either_order() {
    let (ctx, deep) = (Context::default(), Array::random(&[2, 12, 3, 5], 1));
    for order in [BlockOrder::ChannelsInner, BlockOrder::PixelsInner] {
        let values = each(&[2, 3, 6, 10], |i| {
            let pixel = i[2] % 2 * 2 + i[3] % 2;
            let channel = if order == BlockOrder::ChannelsInner {
                pixel * 3 + i[1]
            } else {
                i[1] * 4 + pixel
            };
            deep.at(&[i[0], channel, i[2] / 2, i[3] / 2])
        });
        let wide = Array::new(DataType::F32, &[2, 3, 6, 10], &values);
        check(
            &DepthToSpace::new(&ctx, &deep.info(), 2, order).unwrap(),
            &[&deep],
            &[&wide.values],
            0.0,
        );
        check(
            &SpaceToDepth::new(&ctx, &wide.info(), 2, order).unwrap(),
            &[&wide],
            &[&deep.values],
            0.0,
        );
    }
}

#[test]
fn range_counts_either_way_and_refuses_to_stand_still() {
    let ctx = Context::default();
    check(&Range::new(&ctx, 0.0f32, 0.3, 0.1).unwrap(), &[], &[&[0.0, 0.1, 0.2]], 1e-7);
    check(&Range::new(&ctx, 127i8, -128, -100).unwrap(), &[], &[&[127.0, 27.0, -73.0]], 0.0);
    check(&Range::new(&ctx, 5u8, 2, 1).unwrap(), &[], &[&[]], 0.0);
    assert_eq!(
        Range::validate(1, 2, 0i32).unwrap_err().to_string(),
        "Range: i32 cannot count from 1 to 2 in steps of 0"
    );
}

#[test]
fn gather_and_scatter_agree_on_what_indices_select() {
    let (ctx, src) = (Context::default(), Array::random(&[3, 4, 4, 50], 1));
    let at = |shape: &[usize]| Array::random(shape, 2).map(DataType::I64, |x| (2.0 * x).floor());
    let (slices, elements, tuples) = (at(&[2, 90]), at(&[2, 4, 700, 7]), at(&[3, 9, 2]));
    let index = |indices: &Array, i: &[usize]| indices.at(i).rem_euclid(4.0) as usize;
    type Source<'a> = &'a dyn Fn(&[usize]) -> [usize; 4];
    let cases: [(_, _, &[usize], Source); 3] = [
        (Indexing::Slices { axis: 1 }, &slices, &[3, 2, 90, 4, 50], &|i| {
            [i[0], index(&slices, &i[1..3]), i[3], i[4]]
        }),
        (Indexing::Elements { axis: -2 }, &elements, &elements.shape, &|i| {
            [i[0], i[1], index(&elements, i), i[3]]
        }),
        (Indexing::Coordinates { batch_axes: 1 }, &tuples, &[3, 9, 50], &|i| {
            [i[0], index(&tuples, &[i[0], i[1], 0]), index(&tuples, &[i[0], i[1], 1]), i[2]]
        }),
    ];
    for (indexing, at, shape, source) in cases {
        let gather = Gather::new(&ctx, &src.info(), &at.info(), indexing).unwrap();
        check(&gather, &[&src, at], &[&each(shape, |i| src.at(&source(i)))], 0.0);

        let updates = Array::random(shape, 3);
        let mut met: Vec<_> = src.values.iter().map(|&value| vec![value]).collect();
        for (i, &update) in indices(shape).zip(&updates.values) {
            met[source(&i).iter().zip(&src.shape).fold(0, |flat, (i, dim)| flat * dim + i)]
                .push(update);
        }
        for reduction in [ScatterReduction::Replace, ScatterReduction::Max, ScatterReduction::Mean]
        {
            let reduce = |values: &Vec<f64>| match reduction {
                ScatterReduction::Replace => values[values.len() - 1],
                ScatterReduction::Max => values.iter().copied().fold(f64::MIN, f64::max),
                _ => values.iter().sum::<f64>() / values.len() as f64,
            };
            let scatter = Scatter::new(
                &ctx,
                &src.info(),
                &at.info(),
                &updates.info(),
                ScatterOptions::new(indexing).reduction(reduction),
            )
            .unwrap();
            check(
                &scatter,
                &[&src, at, &updates],
                &[&met.iter().map(reduce).collect::<Vec<_>>()],
                1e-6,
            );
        }
    }
}

#[test]
fn a_few_rows_of_a_transposed_table_need_no_copy_of_it() -> Result<()> {
    let (ctx, numbers) = (Context::default(), Vec::from_iter(1..=3000i32));
    let table = TensorView::new(&numbers, [3, 1000])?.permute(&[1, 0])?;
    let at = TensorView::new(&[7, -1, 1000, 0i64], [2, 2])?;
    let options = GatherOptions::new(Indexing::Slices { axis: 0 }).zeros_out_of_range(true);
    let mut dst = Tensor::zeros(Gather::validate(table.info(), at.info(), options)?)?;
    let gather = Gather::new(&ctx, table.info(), at.info(), options)?;
    let inputs = [table.info().clone(), at.info().clone()];
    assert!(gather.workspace_size(&inputs, &[dst.info().clone()], 1)? < 1000);
    gather.run(&ctx, table, at, dst.view_mut())?;
    assert_eq!(dst.as_slice::<i32>()?, [8, 1008, 2008, 1000, 2000, 3000, 0, 0, 0, 1, 1001, 2001]);
    Ok(())
}

#[test]
fn an_index_out_of_range_is_an_error() -> Result<()> {
    let (ctx, src, at) =
        (Context::default(), TensorView::new(&[1, 2u8], [2])?, TensorView::new(&[-3i32], [])?);
    let gather = Gather::new(&ctx, src.info(), at.info(), Indexing::Slices { axis: 0 })?;
    let error = gather.run(&ctx, src, at, Tensor::scalar(0u8)?.view_mut()).unwrap_err();
    assert_eq!(error.to_string(), "Gather: index -3 is out of range for an axis of 2");
    Ok(())
}

#[test]
fn resizing_keeps_a_plane_flat() {
    let plane = |c: usize, y: f64, x: f64| c as f64 + 0.5 * y - 0.25 * x;
    let src = Array::new(
        DataType::F32,
        &[3, 40, 9],
        &each(&[3, 40, 9], |i| plane(i[0], i[1] as f64, i[2] as f64)),
    );
    let axes = [ResizeAxis::to_len(1, 27), ResizeAxis::to_len(2, 401)];
    let place = |i: &[usize]| (i[1] as f64 * 1.5, i[2] as f64 / 50.0);
    let resize = |interpolation| {
        let options =
            ResizeOptions::new(axes, interpolation).coordinates(Coordinates::AlignCorners);
        Resize::new(&Context::default(), &src.info(), &options).unwrap()
    };
    check(
        &resize(Interpolation::Linear),
        &[&src],
        &[&each(&[3, 27, 401], |i| plane(i[0], place(i).0, place(i).1))],
        1e-6,
    );
    let floors = each(&[3, 27, 401], |i| plane(i[0], place(i).0.floor(), place(i).1.floor()));
    check(&resize(Interpolation::Nearest(Rounding::Floor)), &[&src], &[&floors], 0.0);
}

#[test]
fn resized_integers_are_rounded_and_saturated() {
    let src = Array::row(DataType::U8, &[0.0, 0.0, 255.0, 255.0]);
    let options =
        ResizeOptions::new([ResizeAxis::by_scale(0, 2.0)], Interpolation::Cubic { a: -0.75 });
    // At a quarter of the way, the weights are -27, 225, 67 and -9 in 256.
    let expected = [0.0, 0.0, 0.0, 58.0, 197.0, 255.0, 255.0, 255.0];
    check(
        &Resize::new(&Context::default(), &src.info(), &options).unwrap(),
        &[&src],
        &[&expected],
        0.0,
    );
}
