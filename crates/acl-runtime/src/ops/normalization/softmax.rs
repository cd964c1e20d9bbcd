//! Softmax and LogSoftmax.

use acl_kernels::MathFunction;
use acl_kernels::internal::{Block, BlockMut, Encoding, Fold, SoftmaxForm};

use super::doubles::Doubles;
use super::statistics::Statistics;
use crate::engine::{AxisSet, InOut, Map, RowKernels, for_each_block_of_lines, long_rows, scalar};
use crate::numeric::convert;
use crate::operator::prelude::*;

/// The work for an element.
const COST: usize = 4;

options! {
    /// Which softmax a [`Softmax`] computes.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct SoftmaxOptions {
        /// The axis, counted from the end if it is negative.
        pub axis: isize,
        /// A positive factor on the inputs.
        pub beta: f32 = 1.0,
        /// Whether to give logarithms.
        pub log: bool = false,
    }

    /// The plain softmax along `axis`.
    pub fn new(axis: isize);
}

/// `e^(beta x)` divided by its sum along an axis, or the logarithm of that.
///
/// A line that holds NaN or plus infinity, or only minus infinity, becomes all NaN.
///
/// ```
/// use acl_runtime::ops::{Softmax, SoftmaxOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mut scores = Tensor::from_slice(&[7.0, f32::NEG_INFINITY, 7.0], [1, 3])?;
/// let softmax = Softmax::new(&ctx, scores.info(), &SoftmaxOptions::new(-1))?;
/// softmax.run_in_place(&ctx, scores.view_mut())?;
/// assert_eq!(scores.as_slice::<f32>()?, [0.5, 0.0, 0.5]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Softmax {
    options: SoftmaxOptions,
    kernels: RowKernels,
}

typed_methods! {
    Softmax(src; options: &SoftmaxOptions),
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu_for(cpu, src)) },
    with run_in_place
}

impl Softmax {
    /// For dense rows of quantised bytes, which lie at one of 256 distances below their maximum.
    fn by_table(&self, axis: usize, run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let step = self.options.beta * Encoding::of(src.info()).scale_and_zero_point().0;
        let mut table: [f32; 256] = std::array::from_fn(|distance| -step * distance as f32);
        table[0] = 0.0;
        self.kernels.unary.run(MathFunction::Exp, None, &mut BlockMut::row_of(&mut table));
        // Flipping its sign bit puts a signed byte in order among unsigned ones.
        let flip = if src.info().data_type() == DataType::I8 { 0x80 } else { 0 };
        let bytes = InOut { src: Some(&src.reinterpret(DataType::U8)?), dst };
        for_each_block_of_lines(run.ctx, bytes, axis, COST, &|src, dst| {
            let (src, mut values) = (src.expect("there is a source"), [0.0f32; 256]);
            for row in 0..src.shape()[0] {
                let bytes = src.row::<u8>(row);
                let max = bytes.iter().map(|x| x ^ flip).max().unwrap_or(0);
                let weight = |x: &u8| table[usize::from(max - (x ^ flip))];
                let share = bytes.iter().map(|x| f64::from(weight(x))).sum::<f64>().recip() as f32;
                for (first, bytes) in (0..).step_by(values.len()).zip(bytes.chunks(values.len())) {
                    values.iter_mut().zip(bytes).for_each(|(y, x)| *y = weight(x) * share);
                    let place = [row..row + 1, first..first + bytes.len()];
                    convert(Block::row_of(&values[..bytes.len()]), &mut dst.part(&place));
                }
            }
        })
    }

    fn of_doubles(&self, line: &mut [f64]) {
        let (beta, max) =
            (f64::from(self.options.beta), line.iter().copied().fold(f64::NEG_INFINITY, f64::max));
        line.iter_mut().for_each(|x| *x = (*x - max) * beta);
        // The one of a maximum is kept out of the sum, so that a logarithm near zero keeps its digits.
        let peak = line.iter().position(|&x| x == 0.0);
        let others = line.iter().enumerate().filter(|&(at, _)| Some(at) != peak);
        let rest: f64 = others.map(|(_, x)| x.exp()).sum();
        let (total, log_total) = (1.0 + rest, rest.ln_1p());
        for x in line {
            *x = if self.options.log { *x - log_total } else { x.exp() / total };
        }
    }

    fn by_reductions(&self, statistics: &Statistics<2>, run: &mut Run<'_>) -> Result<()> {
        let tensors = run.in_out(Alias::FIRST);
        let [maxima, offsets] = run.claim(&statistics.memory)?;
        let RowKernels { reducer, normalize, unary, .. } = self.kernels;
        let (src, axes, beta) = (tensors.src(), statistics.axes, self.options.beta);
        reducer.run(run.ctx, Fold::Max, &src, axes, None, maxima)?;
        reducer.run(run.ctx, Fold::SumExp { beta }, &src, axes, Some(maxima), offsets)?;
        for function in [MathFunction::Log, MathFunction::Neg] {
            unary.run(function, None, &mut BlockMut::row_of(offsets));
        }

        let (maxima, offsets) = (statistics.view(maxima)?, statistics.view(offsets)?);
        let terms = [tensors.src, Some(&maxima), Some(&scalar(&beta)?), Some(&offsets)];
        Map::vector(COST).run(run.ctx, terms, tensors.dst, &|terms, dst| {
            normalize.run(terms, dst);
            if !self.options.log {
                unary.run(MathFunction::Exp, None, dst);
            }
        })
    }
}

#[allow(clippy::large_enum_variant, reason = "a run has one, and must not allocate")]
pub(crate) enum SoftmaxPlan {
    /// The row kernel does the job along this axis.
    Rows(usize),
    Reductions(usize, Statistics<2>),
    Doubles(Doubles),
}

impl Definition for Softmax {
    const NAME: &str = "Softmax";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = SoftmaxPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<SoftmaxPlan> {
        let ([src], beta) = (planner.inputs()?, self.options.beta);
        expect_real("src", src)?;
        ensure!(beta > 0.0 && beta.is_finite(), "beta is {beta}, but must be positive and finite");
        let axis = validate::axis(self.options.axis, src.rank())?;
        let dst = planner.output_like("dst", src)?;
        if let Some(doubles) = Doubles::plan(planner, AxisSet::one(axis)) {
            return Ok(SoftmaxPlan::Doubles(doubles));
        }
        // Bytes have a table for rows of any length.
        let is_table = src.data_type().size() == 1 && src.strides()[axis] == 1;
        let staging = if is_table { Staging::ANY } else { long_rows(&dst, AxisSet::one(axis)) };
        planner.stage_all(staging);
        let (src, dst) = (&staging.applied_to(src)?, staging.applied_to(&dst)?);
        let has_rows =
            |info: &TensorInfo| info.data_type() == DataType::F32 && info.strides()[axis] == 1;
        Ok(match has_rows(src) && has_rows(&dst) {
            true => SoftmaxPlan::Rows(axis),
            false => {
                SoftmaxPlan::Reductions(axis, Statistics::new(planner, src, AxisSet::one(axis))?)
            }
        })
    }

    fn compute(&self, plan: &SoftmaxPlan, run: &mut Run<'_>) -> Result<()> {
        let SoftmaxOptions { beta, log, .. } = self.options;
        let (axis, statistics) = match *plan {
            SoftmaxPlan::Reductions(axis, ref statistics) => (axis, statistics),
            SoftmaxPlan::Doubles(ref doubles) => {
                return doubles
                    .rewrite(run.ctx, Doubles::copy(run)?, &|_, line| self.of_doubles(line));
            }
            SoftmaxPlan::Rows(axis) => {
                let tensors = run.in_out(Alias::FIRST);
                return for_each_block_of_lines(run.ctx, tensors, axis, COST, &|src, dst| {
                    self.kernels.softmax.run(SoftmaxForm { beta, log }, src, dst);
                });
            }
        };
        let has_rows_of_bytes =
            |src: &TensorInfo| src.data_type().size() == 1 && src.strides()[axis] == 1;
        match run.optional_input(0) {
            Some(src) if !log && has_rows_of_bytes(src.info()) => self.by_table(axis, run),
            _ => self.by_reductions(statistics, run),
        }
    }

    fn variant(&self) -> String {
        self.kernels.softmax.name().into()
    }
}
