//! The mathematical functions against f64, at the bounds that the docs state.

mod definitions;

use std::f64::consts::PI;
use std::fmt::Debug;

use acl_kernels::internal::*;
use acl_kernels::{Activation, CpuInfo, MathFunction};

use self::definitions::Function;
pub use self::definitions::{activations, math_functions};

const SPECIAL: [f32; 12] =
    [0.0, 1e-45, 1e-39, 0.5, 1.0, 2.0, 2.5, 3.0, 111.0, f32::MAX, f32::INFINITY, f32::NAN];

fn with_negatives(values: impl IntoIterator<Item = f32>) -> Vec<f32> {
    values.into_iter().flat_map(|x| [x, -x]).collect()
}

/// Special values, a sweep of all bit patterns, a denser one where the functions bend, and the
/// zeros of sine and cosine.
fn arguments() -> Vec<f32> {
    let sweep = |from: f32, to: f32, count: u32| {
        let step = ((to.to_bits() - from.to_bits()) / count) | 1;
        (from.to_bits()..to.to_bits()).step_by(step as usize).map(f32::from_bits)
    };
    let zeros = (1..200_000).step_by(211).map(|n| (n as f64 * PI / 2.0) as f32);
    let sweeps = sweep(0.0, f32::INFINITY, 2000).chain(sweep(0.01, 110.0, 6000));
    with_negatives(SPECIAL.into_iter().chain(sweeps).chain(zeros))
}

/// One unit in the last place of an f32 as large as `value`.
pub fn ulp(value: f64) -> f64 {
    let exponent = (value.abs().to_bits() >> 52).clamp(1023 - 126, 1023 + 127);
    f64::from_bits((exponent - 23) << 52)
}

/// The error in units in the last place of `scale`.
fn ulps(actual: f32, exact: f64, scale: f64) -> f64 {
    if actual == exact as f32 && !actual.is_finite() || actual.is_nan() && exact.is_nan() {
        return 0.0;
    }
    let error = (f64::from(actual) - exact).abs() / ulp(scale);
    if error.is_nan() { f64::INFINITY } else { error }
}

/// The largest error and where it is.
fn worst(errors: impl Iterator<Item = f64>) -> (f64, usize) {
    errors.zip(0..).fold((0.0, 0), |worst, it| if it.0 > worst.0 { it } else { worst })
}

fn math_error(_: MathFunction, _: f32, y: f32, exact: f64) -> f64 {
    let is_wrong_zero = exact == 0.0 && y.is_sign_negative() != exact.is_sign_negative();
    if is_wrong_zero { f64::INFINITY } else { ulps(y, exact, exact) }
}

fn activation_error(kind: Activation, x: f32, y: f32, exact: f64) -> f64 {
    let is_gelu = matches!(kind, Activation::Gelu | Activation::GeluTanh);
    ulps(y, exact, if is_gelu { x.into() } else { exact })
}

/// A batch of so many bits' worth of arguments stays in L1, with its results.
const BATCH_BITS: u32 = 10;

/// The arguments to try, and the variants to try them on.
#[derive(Clone, Copy, PartialEq)]
enum Tier {
    /// [`arguments`], on every variant.
    Sample,
    /// All bit patterns, on the variant that the host selects. `ACL_FUNCTIONS=Exp,Gelu` keeps only
    /// those functions.
    EveryF32,
}

impl Tier {
    fn batches(self) -> u32 {
        if self == Self::Sample { 1 } else { 1 << (u32::BITS - BATCH_BITS) }
    }

    fn fill(self, batch: u32, xs: &mut Vec<f32>) {
        xs.clear();
        match self {
            Self::Sample => xs.extend(arguments()),
            Self::EveryF32 => {
                xs.extend((0..1 << BATCH_BITS).map(|low| f32::from_bits(batch << BATCH_BITS | low)))
            }
        }
    }

    fn includes(self, kind: impl Debug) -> bool {
        let names = std::env::var("ACL_FUNCTIONS").ok().filter(|_| self == Self::EveryF32);
        let kind = format!("{kind:?}");
        names.is_none_or(|names| names.split(',').any(|it| kind.split(' ').next() == Some(it)))
    }

    /// Prints the largest error of each function, and requires it to be within its bound.
    fn check<K: Copy + Debug + Sync, F: Sync>(
        self,
        (functions, family): (Vec<Function<K>>, &Family<F>),
        apply: impl Fn(Kernel<F>, K, &mut BlockMut<'_>) + Sync,
        error: impl Fn(K, f32, f32, f64) -> f64 + Sync,
    ) {
        let kernels: Vec<_> = match self {
            Self::Sample => family.runnable().collect(),
            Self::EveryF32 => vec![family.select(CpuInfo::host())],
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (threads, mut beyond) = (cores.min(self.batches() as usize), Vec::new());
        for Function { kind, exact, bound } in
            functions.into_iter().filter(|it| self.includes(it.kind))
        {
            // The largest error in every `threads`th batch, with its argument and its variant.
            let search = |first: usize| {
                let (mut xs, mut ys, mut exacts) = (Vec::new(), Vec::new(), Vec::new());
                let mut largest = (0.0, 0.0, kernels[0]);
                for batch in (first as u32..self.batches()).step_by(threads) {
                    self.fill(batch, &mut xs);
                    exacts.clear();
                    exacts.extend(xs.iter().map(|&x| exact(x.into())));
                    for &kernel in &kernels {
                        ys.clone_from(&xs);
                        apply(kernel, kind, &mut BlockMut::row_of(&mut ys));
                        for ((&x, &y), &exact) in xs.iter().zip(&ys).zip(&exacts) {
                            let error = error(kind, x, y, exact);
                            if error > largest.0 {
                                largest = (error, x, kernel);
                            }
                        }
                    }
                }
                largest
            };
            let (error, x, kernel) = std::thread::scope(|scope| {
                // This thread takes a share, since WebAssembly can start no other.
                let others: Vec<_> = (1..threads).map(|i| scope.spawn(move || search(i))).collect();
                let found =
                    others.into_iter().map(|other| other.join().unwrap()).chain([search(0)]);
                found.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
            });
            println!("{kind:?}: {error:.3} ULP at {x:e} on {kernel:?}");
            beyond.extend((error > bound).then_some(kind));
        }
        assert!(beyond.is_empty(), "{beyond:?} exceed their bounds");
    }

    fn check_math_functions(self) {
        let family = (math_functions(), &UNARY);
        self.check(family, |kernel, kind, values| kernel.run(kind, None, values), math_error);
    }

    fn check_activations(self) {
        let family = (activations(), &ACTIVATION);
        self.check(
            family,
            |kernel, kind, values| kernel.run(&kind, None, values),
            activation_error,
        );
    }
}

#[test]
fn math_functions_keep_their_bounds() {
    Tier::Sample.check_math_functions();
}

#[test]
fn activations_keep_their_bounds() {
    Tier::Sample.check_activations();
}

#[test]
#[ignore = "takes up to a few minutes for each function"]
fn math_functions_keep_their_bounds_on_every_f32() {
    Tier::EveryF32.check_math_functions();
}

#[test]
#[ignore = "takes up to a few minutes for each function"]
fn activations_keep_their_bounds_on_every_f32() {
    Tier::EveryF32.check_activations();
}

#[test]
fn pow_keeps_its_bounds_and_the_standard_special_cases() {
    let special = with_negatives(SPECIAL);
    let mut pairs: Vec<_> =
        special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    for x in arguments() {
        // Exponents that spread the results over the whole range.
        let y = (rng.f32() * 280.0 - 150.0) / x.abs().log2();
        pairs.extend([(x.abs(), y), (x.abs(), y / 10.0), (x, y.round())]);
    }
    let (xs, ys): (Vec<f32>, Vec<f32>) = pairs.iter().copied().unzip();
    let exact: Vec<_> = pairs.iter().map(|&(x, y)| f64::from(x).powf(y.into())).collect();
    let bound = |exact: f64| if exact.abs().log2().abs() <= 16.0 { 2.0 } else { 8.0 };
    for kernel in BINARY.runnable() {
        let mut powers = vec![0.0f32; xs.len()];
        let inputs = [Some(Block::row_of(&xs)), Some(Block::row_of(&ys))];
        kernel.run(Arithmetic::Pow, inputs, &mut BlockMut::row_of(&mut powers));
        let (share, at) = worst(powers.iter().zip(&exact).map(|(&p, &e)| ulps(p, e, e) / bound(e)));
        println!("{kernel:?}: {share:.2} of the bound at {:?}, giving {}", pairs[at], powers[at]);
        assert!(share <= 1.0);
    }
}

#[test]
fn saturated_activations_are_exact() {
    let cases = [
        (Activation::Logistic, vec![-200.0, -111.0, 111.0], vec![0.0, 0.0, 1.0]),
        (Activation::GeluTanh, vec![-2000.0, -50.0, 50.0, 2000.0], vec![0.0, 0.0, 50.0, 2000.0]),
        (Activation::Gelu, vec![-2000.0, -50.0, 50.0, 2000.0], vec![0.0, 0.0, 50.0, 2000.0]),
        (Activation::TANH, vec![-200.0, 0.0, 200.0], vec![-1.0, 0.0, 1.0]),
    ];
    for (function, xs, expected) in cases {
        for (kernel, len) in ACTIVATION.runnable().flat_map(|k| (1..=70).map(move |n| (k, n))) {
            let repeat = |row: &[f32]| row.iter().copied().cycle().take(len).collect::<Vec<_>>();
            let mut values = repeat(&xs);
            kernel.run(&function, None, &mut BlockMut::row_of(&mut values));
            assert_eq!(values, repeat(&expected), "{function:?} on {kernel:?}");
        }
    }
}
