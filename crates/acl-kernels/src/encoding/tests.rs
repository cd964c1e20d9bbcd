//! Every variant against the rules of conversion, written out for one element.

use acl_core::{DataType, Element, bf16, f16};

use super::*;
use crate::block::{Block, BlockMut};

fn convert<S: Element, D: Element>(
    kernel: ConvertKernel,
    src: &[S],
    affine: Option<(f32, i32)>,
) -> Vec<D> {
    let mut dst = vec![D::default(); src.len()];
    let [from, to] = [S::DATA_TYPE, D::DATA_TYPE].map(|it| affine.filter(|_| it != DataType::F32));
    kernel
        .run(Block::row_of(src).with_affine(from), &mut BlockMut::row_of(&mut dst).with_affine(to));
    dst
}

fn check_half<T: Element + Into<f32>>(round: fn(f32) -> T) {
    let all: Vec<T> =
        (0..u16::MAX).step_by(7).chain([0x7c00, 0x7f80, 0xffff]).map(bytemuck::cast).collect();
    let exact: Vec<f32> = all.iter().map(|&x| x.into()).collect();
    // Ties of either type, their neighbours, and NaNs whose payload is only in the low bits.
    let nudged = [0, 0x0fff, 0x1000, 0x1001, 0x7fff, 0x8000, 0x8001, 0xffff].into_iter().cycle();
    let near: Vec<f32> =
        exact.iter().zip(nudged).map(|(x, bits)| f32::from_bits(x.to_bits() | bits)).collect();
    let same = |a: f32, b: f32| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
    for kernel in CONVERT.runnable() {
        assert!(
            convert(kernel, &all, None).into_iter().zip(&exact).all(|(a, &b)| same(a, b)),
            "{kernel:?}"
        );
        for (got, &x) in convert::<_, T>(kernel, &near, None).into_iter().zip(&near) {
            assert!(same(got.into(), round(x).into()), "{kernel:?} rounds {x} to {got:?}");
        }
    }
}

#[test]
fn halves_widen_exactly_and_round_with_ties_to_even() {
    check_half(f16::from_f32);
    check_half(bf16::from_f32);
}

fn check_integer<T: Element + Into<i32>>(zero_point: i32) {
    let (range, affine) = (T::DATA_TYPE.quantized_range().unwrap(), Some((6.0, zero_point)));
    let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30, -1e6, 0.3];
    let values: Vec<f32> = (-600..600).map(|halves| 3.0 * halves as f32).chain(special).collect();
    for (kernel, start) in
        CONVERT.runnable().flat_map(|kernel| [0, 1, 1201].map(|start| (kernel, start)))
    {
        let stored = convert::<_, T>(kernel, &values[start..], affine);
        let back = convert::<_, f32>(kernel, &stored, affine);
        for ((&x, stored), back) in values[start..].iter().zip(stored).zip(back) {
            let steps = (f64::from(x) / 6.0).round_ties_even() as i32;
            let expected = steps.saturating_add(zero_point).clamp(*range.start(), *range.end());
            assert_eq!(
                (stored.into(), back),
                (expected, 6.0 * (expected - zero_point) as f32),
                "{kernel:?} {x}"
            );
        }
    }
}

#[test]
fn integers_round_with_ties_to_even_and_saturate() {
    check_integer::<u8>(131);
    check_integer::<i8>(-7);
    check_integer::<u16>(65_500);
    check_integer::<i16>(-32_701);
}

#[test]
fn the_output_stage_follows_its_formula() {
    let mut rng = fastrand::Rng::with_seed(2);
    for (kernel, cols) in
        FINISH.runnable().flat_map(|kernel| (1..=35).map(move |cols| (kernel, cols)))
    {
        let mut integers =
            |limit: i32| (0..cols).map(|_| rng.i32(-limit..=limit)).collect::<Vec<_>>();
        let [sums, offsets, zero_points, big_bias] = [900, 90, 9, 1].map(&mut integers);
        let big_bias: Vec<_> = big_bias.iter().map(|sign| sign * (i32::MAX - 50)).collect();
        let [bias, addend] = [40; 2]
            .map(|limit| integers(limit).iter().map(|&n| n as f32 / 4.0).collect::<Vec<_>>());
        let multipliers: Vec<_> = (0..cols).map(|col| [0.5, 0.25, 0.137][col % 3]).collect();
        let (is_plain, is_float) = (cols % 2 == 0, cols % 3 == 0);
        let stage = OutputStage {
            sums: if is_float { Sums::WholeFloats } else { Sums::Integers },
            offsets: &offsets,
            correction: (!is_plain)
                .then_some(RowCorrection { zero_points: &zero_points, row_sums: &[7] }),
            big_bias: (!is_plain).then_some(&big_bias),
            multipliers: &multipliers,
            bias: (!is_plain).then_some(&bias),
            addend: (!is_plain).then_some((Block::row_of(&addend), 2.0)),
            clamp: (-50.3, f32::INFINITY),
        };
        let words: Vec<f32> = sums
            .iter()
            .map(|&sum| if is_float { sum as f32 } else { bytemuck::cast(sum) })
            .collect();
        let (mut exact, mut real, mut bytes) =
            (vec![0i32; cols], vec![0.0f32; cols], vec![0i8; cols]);
        let run = |dst: &mut BlockMut<'_>| kernel.run(&stage, Some(Block::row_of(&words)), dst);
        run(&mut BlockMut::row_of(&mut exact));
        run(&mut BlockMut::row_of(&mut real));
        run(&mut BlockMut::row_of(&mut bytes).with_affine(Some((9.0, 3))));

        for col in 0..cols {
            let mut sum = sums[col] + offsets[col];
            if !is_plain {
                sum = (sum - 7 * zero_points[col]).saturating_add(big_bias[col]);
            }
            let x = sum as f32 * multipliers[col];
            let x = if is_plain { x } else { x + bias[col] + 2.0 * addend[col] }.max(-50.3);
            let byte = (x.round_ties_even() + 3.0) as i8;
            assert_eq!(
                (exact[col], real[col], bytes[col]),
                (sum, x, byte),
                "{kernel:?}, column {col} of {cols}"
            );
        }
    }
}
