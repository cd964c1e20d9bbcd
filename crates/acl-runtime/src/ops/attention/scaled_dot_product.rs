//! Attention as a graph spells it out, with the same results and the same broadcasting.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, Shape, TensorInfo, TensorPack, TensorView, validate};
use acl_kernels::internal::MaskRule;

use super::AttentionOptions;
use super::formula::{Formula, ScoreStep};
use super::heads::{Heads, widen};
use super::online_softmax::Kernels;
use super::sizes::Sizes;
use crate::operator::{configured, named};
use crate::ops::{InF32, expect_float};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

/// Plans and profiles make no difference between the two operators.
const NAME: &str = "Attention";

/// Options of [`ScaledDotProduct`].
#[derive(Clone, Debug, PartialEq)]
pub struct ScaledDotProductOptions {
    /// The factor on `q`.
    pub query_scale: f32,
    /// What is done to the products, in order. There are at most [`ScoreStep::LIMIT`].
    pub steps: Vec<ScoreStep>,
    /// Whether the softmax gives zero in the place of NaN.
    pub nan_weights_are_zero: bool,
}

/// `softmax(steps(query_scale * q * kᵀ)) * v` on floats, without holding the scores whole.
///
/// The inputs are `q`, `kᵀ`, `v` and a mask for each step that has one, of four axes at most. They
/// broadcast as they do in separate products, sums and selections.
#[derive(Clone, Debug)]
pub struct ScaledDotProduct {
    kernels: Kernels,
    options: ScaledDotProductOptions,
}

impl ScaledDotProduct {
    /// Picks the kernels.
    pub fn new(ctx: &Context, options: &ScaledDotProductOptions) -> Result<Self> {
        let (steps, limit) = (options.steps.len(), ScoreStep::LIMIT);
        ensure!(steps <= limit, "{NAME}: the scores take {steps} steps, but at most {limit} fit");
        configured(Self { kernels: Kernels::select(ctx.cpu()), options: options.clone() }, options)
    }

    /// Checks the inputs, and gives the sizes that they stretch to and the result.
    fn check<T>(&self, inputs: &[T], info: fn(&T) -> &TensorInfo) -> Result<(Sizes, TensorInfo)> {
        let rules = self.options.steps.iter().filter_map(|step| step.mask);
        let (given, expected) = (inputs.len(), 3 + rules.clone().count());
        ensure!(given == expected, "expected {expected} inputs, but got {given}");
        let rank = inputs.iter().fold(0, |rank, input| rank.max(info(input).rank()));
        ensure!(rank <= 4, "an input has rank {rank}, but must have at most 4");

        let [q, kt, v] = [0, 1, 2].map(|at| info(&inputs[at]));
        let matrices = |name, info: &TensorInfo| {
            validate::data_type(name, info, &[DataType::F32, DataType::F16, DataType::Bf16])?;
            ensure!(info.rank() >= 2, "{name} is {info}, but must have rows and columns");
            info.shape().broadcast(&Shape::new([1; 4])?)
        };
        let (q_dims, kt_dims, v_dims) = (matrices("q", q)?, matrices("kᵀ", kt)?, matrices("v", v)?);
        ensure!(q_dims[3] == kt_dims[2], "q is {q}, which cannot be multiplied by kᵀ, {kt}");
        let mut scores = Shape::new([q_dims[0], q_dims[1], q_dims[2], 1])?
            .broadcast(&Shape::new([kt_dims[0], kt_dims[1], 1, kt_dims[3]])?)?;
        for (rule, mask) in rules.zip(inputs[3..].iter().map(info)) {
            match rule {
                MaskRule::Add => expect_float("a mask", mask)?,
                MaskRule::Fill { .. } => validate::data_type("a mask", mask, &[DataType::Bool])?,
            }
            scores = scores.broadcast(&mask.shape())?;
        }
        ensure!(scores[3] == v_dims[2], "scores of {scores} cannot be multiplied by v, {v}");
        let outer = Shape::new(&scores[..2])?.broadcast(&Shape::new(&v_dims[..2])?)?;

        let sizes = Sizes {
            batch: outer[0],
            heads: outer[1],
            kv_heads: outer[1],
            queries: scores[2],
            past: 0,
            keys: scores[3],
            size: q_dims[3],
            value_size: v_dims[3],
            data_type: q.data_type(),
        };
        let result = [sizes.batch, sizes.heads, sizes.queries, sizes.value_size];
        Ok((sizes, TensorInfo::new(&result[4 - rank..], sizes.data_type)?))
    }

    fn workspace<'i>(
        &self,
        sizes: &Sizes,
        inputs: impl Iterator<Item = &'i TensorInfo>,
        dst: &TensorInfo,
        threads: usize,
    ) -> usize {
        let scratch = self.kernels.scratch_len(sizes.keys, sizes.size, sizes.value_size);
        InF32::ANY.total(inputs.filter(|input| input.data_type() != DataType::Bool))
            + InF32::ROWS.bytes(dst)
            + bytes_for::<f32>(scratch.saturating_mul(threads))
    }
}

impl Operator for ScaledDotProduct {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.kernels.name()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || Ok(vec![self.check(inputs, |info| info)?.1]))
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        let (sizes, _) = named(NAME, || self.check(inputs, |info| info))?;
        Ok(outputs.first().map_or(0, |dst| self.workspace(&sizes, inputs.iter(), dst, threads)))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        self.check(inputs, |info| info).map_or(0, |(sizes, _)| sizes.flops(false))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let (inputs, threads, given) = (pack.inputs, ctx.threads(), pack.outputs.len());
            let (sizes, result) = self.check(inputs, TensorView::info)?;
            ensure!(given == 1, "expected 1 output, but got {given}");
            let dst = pack.outputs[0].view_mut();
            validate::matches("dst", dst.info(), &result)?;
            let infos = inputs.iter().map(TensorView::info);
            let bytes = self.workspace(&sizes, infos, dst.info(), threads);
            let mut lease = ctx.lease(pack.workspace, bytes)?;
            let mut workspace = lease.workspace();

            let Sizes { batch, heads, queries, keys, size, value_size, .. } = sizes;
            let mut stretched = |at: usize, [rows, columns]: [usize; 2]| {
                widen(ctx, &inputs[at], &mut workspace)?.broadcast_to([batch, heads, rows, columns])
            };
            let mut masks = [const { None }; ScoreStep::LIMIT];
            let steps = &self.options.steps;
            let masked = masks.iter_mut().zip(steps).filter(|(_, step)| step.mask.is_some());
            for ((mask, _), at) in masked.zip(3..) {
                *mask = Some(stretched(at, [queries, keys])?);
            }
            let all = Heads {
                sizes,
                formula: Formula {
                    options: &AttentionOptions::default().blind_queries_give_nan(true),
                    query_scale: self.options.query_scale,
                    product_scale: 1.0,
                    steps,
                    nan_weights_are_zero: self.options.nan_weights_are_zero,
                },
                q: stretched(0, [queries, size])?,
                k: stretched(1, [size, keys])?.permute(&[0, 1, 3, 2])?,
                v: stretched(2, [keys, value_size])?,
                masks,
                lengths: None,
            };
            InF32::ROWS.write(ctx, dst, workspace, |dst, workspace| {
                let dst = (result.rank()..4).try_fold(dst, |dst, _| dst.insert_axis(0))?;
                all.attend(ctx, &self.kernels, (dst, None), workspace, threads)
            })
        })
    }
}
