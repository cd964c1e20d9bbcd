//! Rearrangements and borders, against the index that each element comes from.

use acl_runtime::DataType::*;
use acl_runtime::ops::*;
use acl_runtime::{Context, Layout, Result, Tensor, TensorInfo, TensorView, TensorViewMut};

use crate::array::{Array, check, each};

/// 1, 2, 3 and so on.
fn counting(shape: &[usize]) -> Array {
    let values: Vec<_> = (1..=shape.iter().product()).map(|i: usize| i as f64).collect();
    Array::new(I32, shape, &values)
}

#[track_caller]
fn expect(x: &Array, rearrangement: Rearrangement, shape: &[usize], values: &[f64]) {
    assert_eq!(*Rearrange::validate(&x.info(), &rearrangement).unwrap().shape(), *shape);
    let op = Rearrange::new(&Context::default(), &x.info(), &rearrangement).unwrap();
    check(&op, &[x], &[values], 0.0);
}

#[test]
fn slices_follow_python() {
    let cases: [(_, _, _, &[f64]); _] = [
        (Some(1), Some(-1), 2, &[2.0, 4.0]),
        (Some(-99), Some(99), 4, &[1.0, 5.0]),
        (None, None, -2, &[6.0, 4.0, 2.0]),
        (Some(2), None, -1, &[3.0, 2.0, 1.0]),
        (Some(isize::MAX), Some(isize::MIN), isize::MIN, &[6.0]),
        (None, Some(-1), -1, &[]),
        (Some(4), Some(2), 1, &[]),
    ];
    for (start, end, step, values) in cases {
        let slice = Rearrangement::Slice(vec![AxisSlice::Range { start, end, step }]);
        expect(&counting(&[6]), slice, &[values.len()], values);
    }
    let x = counting(&[2, 3, 4, 5]);
    let slice = Rearrangement::Slice(vec![AxisSlice::ALL, AxisSlice::Index(-2), (1..3).into()]);
    expect(&x, slice, &[2, 2, 5], &each(&[2, 2, 5], |i| x.at(&[i[0], 1, i[1] + 1, i[2]])));
}

#[test]
fn axes_are_reversed_shuffled_spread_and_interleaved() {
    let x = counting(&[7, 6, 5]);
    let reversed = each(&x.shape, |i| x.at(&[6 - i[0], i[1], 4 - i[2]]));
    expect(&x, Rearrangement::Reverse(vec![-1, 0]), &x.shape, &reversed);
    let shuffled = each(&x.shape, |i| x.at(&[i[0], [0, 3, 1, 4, 2, 5][i[1]], i[2]]));
    expect(&x, Rearrangement::Shuffle { axis: 1, groups: 2 }, &x.shape, &shuffled);
    for block in [1, 4, 8] {
        let shape = [7usize.div_ceil(block), 6, 5, block];
        let values = each(&shape, |i| match i[0] * block + i[3] {
            row @ ..7 => x.at(&[row, i[1], i[2]]),
            _ => 0.0,
        });
        expect(&x, Rearrangement::Interleave { axis: 0, block }, &shape, &values);
    }
    let spread = Rearrangement::Spread { steps: vec![1, 3], pads: vec![[0, 0], [1, 0]] };
    expect(
        &counting(&[2, 2]),
        spread,
        &[2, 5],
        &[0.0, 1.0, 0.0, 0.0, 2.0, 0.0, 3.0, 0.0, 0.0, 4.0],
    );
}

#[test]
fn space_goes_to_the_batch_and_back() {
    let (x, shape) = (counting(&[2, 3, 5, 2]), [2 * 2 * 3, 3, 3, 3]);
    let (block, margins) = (vec![2, 3], vec![[1, 0], [4, 3]]);
    let values = each(&shape, |i| {
        let (place, image) = (i[0] / 2, i[0] % 2);
        match ((i[2] * 2 + place / 3).checked_sub(1), (i[3] * 3 + place % 3).checked_sub(4)) {
            (Some(row), Some(col @ ..2)) => x.at(&[image, i[1], row, col]),
            _ => 0.0,
        }
    });
    let forth = Rearrangement::SpaceToBatch { block: block.clone(), pads: margins.clone() };
    expect(&x, forth, &shape, &values);
    let back = Rearrangement::BatchToSpace { block, crops: margins };
    expect(&Array::new(I32, &shape, &values), back, &x.shape, &x.values);
}

#[test]
fn the_layout_says_which_axes_are_space() -> Result<()> {
    let (ctx, info) =
        (Context::default(), TensorInfo::new([1, 4, 2], U8)?.with_layout(Layout::Nhwc));
    let src = TensorView::with_info(&[1, 2, 3, 4, 5, 6, 7, 8u8], info.clone())?;
    let forth = Rearrangement::SpaceToBatch { block: vec![2], pads: vec![[0, 0]] };
    let mut dst = Tensor::zeros(Rearrange::validate(&info, &forth)?)?;
    Rearrange::new(&ctx, &info, &forth)?.run(&ctx, src, dst.view_mut())?;
    assert_eq!(dst.to_vec::<u8>()?, [1, 2, 5, 6, 3, 4, 7, 8]);
    Ok(())
}

#[test]
fn bad_rearrangements_are_errors() {
    use Rearrangement::*;
    let bad = [
        Slice(vec![AxisSlice::ALL; 4]),
        Slice(vec![AxisSlice::Index(2)]),
        Slice(vec![AxisSlice::Range { start: None, end: None, step: 0 }]),
        Reverse(vec![3]),
        Shuffle { axis: 1, groups: 0 },
        Shuffle { axis: 1, groups: 2 },
        SpaceToBatch { block: vec![3], pads: vec![[0, 0]] },
        SpaceToBatch { block: vec![1], pads: vec![[usize::MAX; 2]] },
        BatchToSpace { block: vec![0], crops: vec![[0, 0]] },
        BatchToSpace { block: vec![2], crops: vec![[4, 5]] },
        Spread { steps: vec![1, 1, usize::MAX], pads: vec![[0, 0]; 3] },
        Interleave { axis: 0, block: 0 },
    ];
    for rearrangement in bad {
        let error = Rearrange::validate(&counting(&[2, 3, 4]).info(), &rearrangement).unwrap_err();
        assert!(error.to_string().starts_with("Rearrange: "), "{rearrangement:?}");
    }
}

#[test]
fn a_border_is_filled_around_what_is_there() -> Result<()> {
    let (ctx, middle) = (Context::default(), TensorInfo::new([1, 2], U8)?);
    for (mode, expected) in
        [(PadMode::Edge, [1, 1, 2, 2, 1, 1, 2, 2]), (PadMode::Constant, [9, 9, 9, 9, 9, 1, 2, 9])]
    {
        let (mut image, value) = ([0, 0, 0, 0, 0, 1, 2, 0u8], Tensor::scalar(9u8)?);
        let options = PadOptions::new([[1, 0], [1, 1]]).mode(mode);
        let pad = Pad::new(&ctx, &middle, Some(value.info()), &options)?;
        pad.fill_border(&ctx, Some(value.view()), TensorViewMut::new(&mut image, [2, 4])?)?;
        assert_eq!(image, expected);
        assert!(pad.fill_border(&ctx, None, TensorViewMut::new(&mut image, [8, 1])?).is_err());
    }
    Ok(())
}
