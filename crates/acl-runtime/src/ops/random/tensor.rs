//! Random.

use acl_kernels::MathFunction;
use acl_kernels::internal::{BlockMut, UNARY, UnaryKernel};

use super::generator::{Generator, Stream};
use crate::numeric::{Number, compute_type};
use crate::operator::prelude::*;

/// The elements in a part of the job. It is even, since normal numbers come in pairs.
const CHUNK: usize = 1024;

/// The work for an element.
const COST: usize = 8;

/// What [`Random`] draws from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Distribution {
    /// The normal distribution.
    Normal {
        /// Its centre.
        mean: f32,
        /// Its standard deviation.
        deviation: f32,
    },
    /// The uniform distribution on an interval.
    Uniform {
        /// The smallest number.
        low: f32,
        /// What all numbers are below, unless it equals `low`.
        high: f32,
    },
}

options! {
    /// Options of [`Random`]. A bare [`Distribution`] converts to this.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct RandomOptions {
        /// What the numbers are drawn from.
        pub distribution: Distribution,
        /// Their type of floats, if not that of the input.
        pub data_type: Option<DataType> = None,
    }

    /// Numbers of the input's type.
    pub fn new(distribution: Distribution);
    impl From<Distribution>;
}

/// Fills a tensor of any float type with random numbers, new ones in each run. Its input gives the
/// shape, and is not read.
///
/// ```
/// use acl_runtime::ops::{Distribution, Generator, Random};
/// use acl_runtime::{Context, Tensor};
///
/// let (ctx, like) = (Context::default(), Tensor::from_slice(&[0.0f32; 100], [100])?);
/// let uniform = Distribution::Uniform { low: 2.0, high: 3.0 };
/// let random = Random::new(&ctx, like.info(), uniform, &Generator::new(7))?;
/// let mut dst = Tensor::zeros(like.info().clone())?;
/// random.run(&ctx, like.view(), dst.view_mut())?;
/// assert!(dst.as_slice::<f32>()?.iter().all(|x| (2.0..3.0).contains(x)));
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Random {
    options: RandomOptions,
    generator: Generator,
    kernel: UnaryKernel,
}

typed_methods! {
    Random(like; options: impl Into<RandomOptions>, generator: &Generator),
    |cpu| Self { options: options.into(), generator: generator.clone(), kernel: UNARY.select(cpu) }
}

impl Random {
    /// Box and Muller's transform, of 40 bits for the radius and 24 for the angle.
    fn standard_normals(&self, stream: Stream, first: usize, numbers: &mut [f32]) {
        let mut room = [[0.0f32; CHUNK / 2]; 3];
        let [radii, cosines, sines] =
            room.each_mut().map(|it| &mut it[..numbers.len().div_ceil(2)]);
        for (pair, (radius, angle)) in (first / 2..).zip(radii.iter_mut().zip(&mut *cosines)) {
            let bits = stream.bits(pair as u64);
            *radius = ((bits >> 24) + 1) as i64 as f32 / (1u64 << 40) as f32;
            *angle = (bits & 0xff_ffff) as f32 * (std::f32::consts::TAU / (1 << 24) as f32);
        }
        sines.copy_from_slice(cosines);
        let apply = |function, row: &mut [f32]| {
            self.kernel.run(function, None, &mut BlockMut::row_of(row));
        };
        apply(MathFunction::Log, radii);
        apply(MathFunction::Cos, cosines);
        apply(MathFunction::Sin, sines);
        radii.iter_mut().for_each(|log| *log = (-2.0 * *log).sqrt());
        for (at, number) in numbers.iter_mut().enumerate() {
            *number = radii[at / 2] * if at % 2 == 0 { cosines[at / 2] } else { sines[at / 2] };
        }
    }

    /// `normals` writes standard normal numbers from a position on. `T` is rounded to `result`.
    fn fill<T: Number>(
        &self,
        run: &mut Run<'_>,
        result: DataType,
        normals: impl Fn(Stream, usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let (stream, numbers) = (self.generator.next_stream(), run.output(0).into_slice::<T>()?);
        let work = numbers.len().saturating_mul(COST);
        run.ctx.for_each(work, Chunks::new(numbers, CHUNK), |(chunk, numbers)| {
            match self.options.distribution {
                Distribution::Normal { mean, deviation } => {
                    normals(stream, chunk * CHUNK, numbers);
                    numbers.iter_mut().for_each(|x| *x = x.mul(deviation.cast()).add(mean.cast()));
                }
                Distribution::Uniform { low, high } => {
                    let (low, width) = (f64::from(low), f64::from(high) - f64::from(low));
                    let largest = largest_below(high, result).max(low);
                    for (position, number) in (chunk * CHUNK..).zip(numbers) {
                        *number = (low + stream.fraction(position) * width).min(largest).cast();
                    }
                }
            }
            Ok(())
        })
    }
}

fn standard_normals_f64(stream: Stream, first: usize, numbers: &mut [f64]) {
    for (position, pair) in (first..).step_by(2).zip(numbers.chunks_mut(2)) {
        let radius = (-2.0 * (1.0 - stream.fraction(position)).ln()).sqrt();
        let (sine, cosine) = (std::f64::consts::TAU * stream.fraction(position + 1)).sin_cos();
        pair.iter_mut().zip([cosine, sine]).for_each(|(number, factor)| *number = radius * factor);
    }
}

/// The largest float of a type that is below `bound`. Rounding to that type cannot pass it.
fn largest_below(bound: f32, data_type: DataType) -> f64 {
    let (digits, least_exponent) = match data_type {
        DataType::F64 => return f64::from(bound).next_down(),
        DataType::F16 => (acl_core::f16::MANTISSA_DIGITS, acl_core::f16::MIN_EXP),
        DataType::Bf16 => (acl_core::bf16::MANTISSA_DIGITS, acl_core::bf16::MIN_EXP),
        _ => (f32::MANTISSA_DIGITS, f32::MIN_EXP),
    };
    let below = f64::from(bound.next_down());
    let exponent = (below.abs().log2().floor() + 1.0).max(least_exponent.into());
    let spacing = (exponent - f64::from(digits)).exp2();
    (below / spacing).floor() * spacing
}

impl Definition for Random {
    const NAME: &str = "Random";
    type Plan = DataType;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DataType> {
        let ([like], RandomOptions { distribution, data_type }) = (planner.inputs()?, self.options);
        match distribution {
            Distribution::Normal { mean, deviation } => {
                let is_finite = mean.is_finite() && deviation.is_finite();
                ensure!(is_finite, "mean {mean} and deviation {deviation} must be finite");
            }
            Distribution::Uniform { low, high } => {
                let is_interval = low.is_finite() && high.is_finite() && low <= high;
                ensure!(is_interval, "low {low} and high {high} must be finite and in order");
            }
        }
        let dst = TensorInfo::new(like.shape(), data_type.unwrap_or(like.data_type()))?;
        expect_real("dst", &dst)?;
        let data_type = planner.output("dst", dst)?.data_type();
        planner.stage_output(0, Staging::CONTIGUOUS.of(compute_type(data_type)));
        Ok(data_type)
    }

    fn compute(&self, &result: &DataType, run: &mut Run<'_>) -> Result<()> {
        match result {
            DataType::F64 => self.fill(run, result, standard_normals_f64),
            _ => {
                self.fill(run, result, |stream, first, to| self.standard_normals(stream, first, to))
            }
        }
    }

    fn variant(&self) -> String {
        self.kernel.name().into()
    }
}
