//! Products of a few queries with a cache.

use acl_core::{Element, bf16, f16};
use acl_kernels::Result;
use acl_kernels::internal::CACHE_PRODUCTS;

use crate::harness::{Strides, Trial, compare, relative};

pub fn cache_products(trial: &mut Trial) -> Result<()> {
    for size in (1..=40).chain([64, 80, 133]) {
        products_of::<f32>(trial, size, |x| x, |x| x);
        products_of(trial, size, f16::from_f32, f16::to_f32);
        products_of(trial, size, bf16::from_f32, bf16::to_f32);
    }
    Ok(())
}

fn products_of<T: Element>(
    trial: &mut Trial,
    size: usize,
    narrow: fn(f32) -> T,
    widen: fn(T) -> f32,
) {
    let kernel = CACHE_PRODUCTS.select(&trial.cpu);
    let (rows, keys) = (trial.rng.usize(1..8), trial.rng.usize(1..40));
    let first = trial.rng.usize(..3);
    let elements = Vec::from_iter(trial.random((first + keys) * size, 1.0).into_iter().map(narrow));
    let cache = trial.input(&[first + keys, size], Strides::Rows, &elements);
    let cached = |key: usize, col: usize| f64::from(widen(elements[(first + key) * size + col]));

    let numbers = trial.random(rows * size, 1.0);
    let queries = trial.input(&[rows, size], Strides::Rows, &numbers);
    let mut scores = trial.output::<f32>(&[rows, keys], Strides::Rows);
    scores.write(|dst| kernel.scores(queries.block(), cache.block(), first..first + keys, dst));
    let expected = (0..rows * keys).map(|at| {
        (0..size)
            .map(|col| f64::from(numbers[at / keys * size + col]) * cached(at % keys, col))
            .sum()
    });
    compare(
        format_args!("scores of {rows}x{keys}x{size}"),
        &scores.values(),
        expected,
        relative(1e-5),
    );

    let numbers = trial.random(rows * keys, 1.0);
    let weights = trial.input(&[rows, keys], Strides::Rows, &numbers);
    let mut sums = trial.output::<f32>(&[rows, size], Strides::Rows);
    sums.write(|dst| kernel.sums(weights.block(), cache.block(), first..first + keys, dst));
    let expected = (0..rows * size).map(|at| {
        (0..keys)
            .map(|key| f64::from(numbers[at / size * keys + key]) * cached(key, at % size))
            .sum()
    });
    compare(format_args!("sums of {rows}x{keys}x{size}"), &sums.values(), expected, relative(1e-5));
}
