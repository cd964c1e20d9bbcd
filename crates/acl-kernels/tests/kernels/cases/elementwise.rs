//! Element-wise kernels on strided, broadcast and in-place rows. Their accuracy has its own tests.

use acl_core::Bool;
use acl_kernels::internal::{
    ACTIVATION, Arithmetic, BINARY, Block, MASK, Mask, MaskRule, NORMALIZE, UNARY,
};
use acl_kernels::{Activation, MathFunction, Result};

use super::row_shapes;
use crate::harness::{Guarded, Strides, Trial, compare, relative};

/// The largest share of a number that a unit in its last place can be.
const ULP: f64 = f32::EPSILON as f64;

/// Runs `kernel` on random matrices, of which the first may be the output itself. If `stretch`,
/// the others may have rows that repeat one element.
fn check<const N: usize>(
    trial: &mut Trial,
    (name, shape @ [rows, cols], stretch): (&dyn std::fmt::Debug, [usize; 2], bool),
    kernel: impl FnOnce([Option<Block<'_>>; N], &mut Guarded<f32>),
    exact: impl Fn([f64; N]) -> f64,
    tolerance: f64,
) -> Result<()> {
    let in_place = trial.rng.bool();
    let widths: [usize; N] = std::array::from_fn(|index| {
        let is_constant = stretch && !(in_place && index == 0) && trial.rng.usize(..3) == 0;
        if is_constant { 1 } else { cols }
    });
    let values = widths.map(|width| trial.random(rows * width, 2.0));
    let inputs: [_; N] =
        std::array::from_fn(|i| trial.input(&[rows, widths[i]], Strides::Rows, &values[i]));
    let mut blocks = [None; N];
    for (block, input) in blocks.iter_mut().zip(&inputs) {
        *block = Some(Block::at(&input.view().broadcast_to(shape)?, &[]));
    }
    let mut dst = trial.output(&shape, Strides::Rows);
    if in_place {
        dst.assign(values[0].iter().copied());
        blocks[0] = None;
    }
    kernel(blocks, &mut dst);

    let operand = |i: usize, at: usize| values[i][at / cols * widths[i] + at % widths[i]].into();
    let expected = (0..rows * cols).map(|at| exact(std::array::from_fn(|i| operand(i, at))));
    let what = format_args!("{name:?} on {rows} rows of {widths:?}");
    compare(what, &dst.values(), expected, relative(tolerance));
    Ok(())
}

pub fn unary(trial: &mut Trial) -> Result<()> {
    let kernel = UNARY.select(&trial.cpu);
    for (shape, function) in with_each_in_turn(trial, crate::accuracy::math_functions()) {
        let run = |[src]: [Option<Block<'_>>; 1], dst: &mut Guarded<f32>| {
            dst.write(|dst| kernel.run(function.kind, src, dst))
        };
        let (kind, tolerance): (MathFunction, _) = (function.kind, function.bound * ULP);
        check(trial, (&kind, shape, false), run, |[x]| (function.exact)(x), tolerance)?;
    }
    Ok(())
}

pub fn activation(trial: &mut Trial) -> Result<()> {
    let kernel = ACTIVATION.select(&trial.cpu);
    for (shape, function) in with_each_in_turn(trial, crate::accuracy::activations()) {
        let run = |[src]: [Option<Block<'_>>; 1], dst: &mut Guarded<f32>| {
            dst.write(|dst| kernel.run(&function.kind, src, dst))
        };
        let (kind, tolerance): (Activation, _) = (function.kind, function.bound * ULP);
        check(trial, (&kind, shape, false), run, |[x]| (function.exact)(x), tolerance)?;
    }
    Ok(())
}

pub fn binary(trial: &mut Trial) -> Result<()> {
    use Arithmetic::*;
    type Definition = (Arithmetic, fn(f64, f64) -> f64);
    let definitions: [Definition; _] = [
        (Add, |a, b| a + b),
        (Sub, |a, b| a - b),
        (Mul, |a, b| a * b),
        (Div, |a, b| a / b),
        (Max, f64::max),
        (Min, f64::min),
        (Pow, f64::powf),
        (PRelu, |a, b| if a < 0.0 { a * b } else { a }),
        (SquaredDiff, |a, b| (a - b).powi(2)),
        (AddSquare, |a, b| a + b * b),
        (Cube, |a, _| a.powi(3)),
    ];
    let kernel = BINARY.select(&trial.cpu);
    for (shape, (op, exact)) in with_each_in_turn(trial, definitions.into()) {
        let run = |inputs: [Option<Block<'_>>; 2], dst: &mut Guarded<f32>| {
            dst.write(|dst| kernel.run_clamped(op, (-1.5, 3.0), inputs, dst))
        };
        check(trial, (&op, shape, true), run, |[a, b]| exact(a, b).clamp(-1.5, 3.0), 3e-7)?;
    }
    Ok(())
}

pub fn mask(trial: &mut Trial) -> Result<()> {
    const EXTREMES: [f32; 5] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN];
    let kernel = MASK.select(&trial.cpu);
    let fills = [f32::NEG_INFINITY, f32::MIN, 0.5]
        .map(|value| [false, true].map(|when| MaskRule::Fill { when, value }));
    let rules = [&[MaskRule::Add; 3], fills.as_flattened()].concat();
    for (shape @ [rows, cols], rule) in with_each_in_turn(trial, rules) {
        let [scores, terms] = [(); 2].map(|()| {
            let ordinary = trial.random(rows * cols, 2.0).into_iter();
            let or_extreme = |x| EXTREMES.get(trial.rng.usize(..10)).copied().unwrap_or(x);
            Vec::from_iter(ordinary.map(or_extreme))
        });
        // Any byte but zero is true.
        let bytes = Vec::from_iter(terms.iter().map(|_| trial.rng.u8(..) * trial.rng.u8(..2)));
        let added = trial.input(&shape, Strides::Rows, &terms);
        let conditions = trial.input::<Bool>(&shape, Strides::Rows, bytemuck::cast_slice(&bytes));
        let elements = if rule == MaskRule::Add { added.block() } else { conditions.block() };
        let factor = trial.rng.choice([1.0, 0.3, -1.5]).unwrap();
        let mut dst = trial.input(&shape, Strides::Rows, &scores);
        dst.write(|dst| kernel.run(factor, Mask { rule, elements }, dst));

        let expected = (0..rows * cols).map(|at| match rule {
            MaskRule::Add => scores[at] * factor + terms[at],
            MaskRule::Fill { when, value } if when == (bytes[at] != 0) => value,
            MaskRule::Fill { .. } => scores[at] * factor,
        });
        let what = format_args!("{rule:?} after {factor} on {shape:?}");
        compare(what, &dst.values(), expected.map(f64::from), |_| 0.0);
    }
    Ok(())
}

pub fn normalize(trial: &mut Trial) -> Result<()> {
    let kernel = NORMALIZE.select(&trial.cpu);
    for shape in row_shapes(trial) {
        let run = |inputs: [Option<Block<'_>>; 4], dst: &mut Guarded<f32>| {
            dst.write(|dst| kernel.run(inputs, dst))
        };
        let exact = |[x, mean, scale, offset]: [f64; 4]| (x - mean) * scale + offset;
        check(trial, (&"normalize", shape, true), run, exact, 1e-6)?;
    }
    Ok(())
}

/// Every length with some of the functions, and every function with the longest rows. They
/// share their loops, so all pairs would add nothing but time.
fn with_each_in_turn<T: Copy>(trial: &mut Trial, functions: Vec<T>) -> Vec<([usize; 2], T)> {
    let shapes = [row_shapes(trial), row_shapes(trial)].concat();
    let in_turn = functions.iter().copied().cycle().skip(trial.rng.usize(..functions.len()));
    let longest = functions.iter().map(|&function| ([1, 333], function));
    shapes.into_iter().zip(in_turn).chain(longest).collect()
}
