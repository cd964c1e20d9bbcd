//! Random numbers against their distribution functions.

use std::f64::consts::FRAC_1_SQRT_2;

use acl_runtime::DataType::{self, *};
use acl_runtime::ops::*;
use acl_runtime::{Context, Operator, Result, Tensor, TensorInfo, TensorPack};

use crate::array::{Array, values};

const NORMAL: Distribution = Distribution::Normal { mean: 3.0, deviation: 2.0 };
const UNIFORM: Distribution = Distribution::Uniform { low: -1.0, high: 4.0 };

fn run(op: &dyn Operator, threads: usize, src: &Tensor) -> Result<Vec<f64>> {
    let mut dst = Tensor::zeros(op.output_infos(&[src.info().clone()])?.remove(0))?;
    let ctx = Context::builder().threads(threads).build()?;
    op.execute(&ctx, TensorPack::new(&[src.view()], &mut [dst.view_mut()]))?;
    Ok(values(&dst))
}

fn draw(
    distribution: Distribution,
    data_type: DataType,
    generator: &Generator,
    threads: usize,
) -> Result<Vec<f64>> {
    let like = Tensor::zeros(TensorInfo::new([3, 33_333], U8)?)?;
    let options = RandomOptions::new(distribution).data_type(data_type);
    run(&Random::new(&Context::default(), like.info(), options, generator)?, threads, &like)
}

#[test]
fn numbers_follow_their_distribution() -> Result<()> {
    let normal: fn(f64) -> f64 = |x| libm::erfc((3.0 - x) / 2.0 * FRAC_1_SQRT_2) / 2.0;
    for (distribution, share_below) in [(NORMAL, normal), (UNIFORM, |x| (x + 1.0) / 5.0)] {
        for data_type in [F32, F64] {
            let mut numbers = draw(distribution, data_type, &Generator::new(1), 1)?;
            numbers.sort_by(f64::total_cmp);
            let count = numbers.len() as f64;
            let gaps = (0..).zip(numbers).map(|(at, x)| share_below(x) - f64::from(at) / count);
            // Kolmogorov's statistic passes 1.95 once in a thousand trials.
            let statistic = gaps.map(f64::abs).fold(0.0, f64::max) * count.sqrt();
            assert!(statistic < 1.95, "{distribution:?} of {data_type}: {statistic}");
        }
    }
    Ok(())
}

#[test]
fn neighbours_runs_and_seeds_are_uncorrelated() -> Result<()> {
    for data_type in [F32, F64] {
        let generator = Generator::new(0);
        let [first, second, other] = [&generator, &generator, &Generator::new(1)]
            .map(|generator| draw(NORMAL, data_type, generator, 1).unwrap());
        for later in [&first[1..], &first[2..], &first[1024..], &second, &second[2..], &other] {
            let sum: f64 = first.iter().zip(later).map(|(a, b)| (a - 3.0) * (b - 3.0) / 4.0).sum();
            assert!(sum.abs() < 4.0 * (later.len() as f64).sqrt(), "{data_type}: {sum}");
        }
    }
    Ok(())
}

#[test]
fn a_seed_gives_the_same_numbers_on_any_threads() -> Result<()> {
    for (distribution, data_type) in [(NORMAL, F32), (NORMAL, F64), (UNIFORM, F16)] {
        let on = |threads| draw(distribution, data_type, &Generator::new(5), threads);
        assert!(on(1)? == on(3)?);
    }
    Ok(())
}

#[test]
fn rounding_never_reaches_the_upper_bound() -> Result<()> {
    let cases = [(F16, 1.0, 1.0 / 2048.0), (Bf16, 1.0, 1.0 / 256.0), (Bf16, -2.0, 1.0 / 64.0)];
    for (data_type, high, spacing) in cases.into_iter().chain([(F32, 16_777_216.0, 1.0)]) {
        let uniform = Distribution::Uniform { low: high - 2.0, high };
        let numbers = draw(uniform, data_type, &Generator::new(2), 1)?;
        assert_eq!(numbers.into_iter().fold(f64::MIN, f64::max), f64::from(high) - spacing);
    }
    let point = draw(Distribution::Uniform { low: 0.0, high: 0.0 }, F32, &Generator::new(2), 1)?;
    assert!(point.iter().all(|&x| x == 0.0));
    Ok(())
}

fn classes(logits: &Array, samples: usize, threads: usize) -> Result<Vec<f64>> {
    let op = Multinomial::new(&Context::default(), &logits.info(), samples, &Generator::new(3))?;
    run(&op, threads, &logits.tensor(2))
}

#[test]
fn classes_are_drawn_as_often_as_their_softmax_says() -> Result<()> {
    let chances = [0.0, 0.2, 0.8, 0.0, 0.5, 0.0, 0.125, 0.375];
    let logits = Array::new(F32, &[2, 4], &chances.map(|chance: f64| chance.ln() + 800.0));
    let drawn = classes(&logits, 20_000, 1)?;
    assert!(drawn == classes(&logits, 20_000, 2)?);
    for (at, chance) in chances.into_iter().enumerate() {
        let row = &drawn[at / 4 * 20_000..][..20_000];
        let share = row.iter().filter(|&&class| class == (at % 4) as f64).count() as f64 / 2e4;
        assert!((share - chance).abs() <= 4.0 * (chance / 2e4).sqrt(), "class {at}: {share}");
    }
    Ok(())
}

#[test]
fn what_is_no_distribution_is_refused() {
    for row in [[f64::NAN, 0.0], [f64::INFINITY, 0.0], [f64::NEG_INFINITY; 2]] {
        let error = classes(&Array::new(F32, &[1, 2], &row), 1, 1).unwrap_err();
        assert!(error.to_string().contains("row 0 of logits"), "{error}");
    }
    let generator = Generator::default();
    assert!(draw(Distribution::Uniform { low: 1.0, high: 0.0 }, F32, &generator, 1).is_err());
    assert!(draw(NORMAL, I32, &generator, 1).is_err());
}
