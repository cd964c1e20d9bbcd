//! Attention as a graph spells it out, with the same results and the same broadcasting.

use acl_kernels::internal::MaskRule;

use super::AttentionOptions;
use super::formula::{Formula, ScoreStep};
use super::heads::{Heads, Room};
use super::scores::Kernels;
use super::sizes::Sizes;
use crate::operator::prelude::*;

/// Options of [`ScaledDotProduct`].
#[derive(Clone, Debug, PartialEq)]
pub struct ScaledDotProductOptions {
    /// The factor on `q`.
    pub query_scale: f32,
    /// What is done to the products, in order. There are at most [`ScoreStep::LIMIT`].
    pub steps: Vec<ScoreStep>,
    /// Whether the softmax gives zero in the place of NaN.
    pub nan_weights_are_zero: bool,
    /// How many neighbouring heads each head of `kᵀ` and `v` stands for.
    pub group: usize,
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
        let fit = steps <= limit;
        ensure!(fit, "Attention: the scores take {steps} steps, but at most {limit} fit");
        ensure!(options.group > 0, "Attention: a group cannot have no heads");
        configured(Self { kernels: Kernels::select(ctx.cpu()), options: options.clone() }, options)
    }
}

pub(crate) struct ScaledDotProductPlan {
    /// Those that the inputs stretch to.
    sizes: Sizes,
    room: Room,
}

impl Definition for ScaledDotProduct {
    /// Plans and profiles make no difference between the two operators.
    const NAME: &str = "Attention";
    type Plan = ScaledDotProductPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let rules = self.options.steps.iter().filter_map(|step| step.mask);
        planner.expect_inputs(3 + rules.clone().count())?;
        let inputs = planner.all_inputs();
        let rank = inputs.clone().fold(0, |rank, input| rank.max(input.rank()));
        ensure!(rank <= 4, "an input has rank {rank}, but must have at most 4");

        let [q, kt, v] = [0, 1, 2].map(|at| planner.input(at));
        let matrices = |name, info: &TensorInfo| {
            validate::data_type(name, info, &FLOATS)?;
            ensure!(info.rank() >= 2, "{name} is {info}, but must have rows and columns");
            info.shape().broadcast(&Shape::new([1; 4])?)
        };
        let (q_dims, kt_dims, v_dims) = (matrices("q", q)?, matrices("kᵀ", kt)?, matrices("v", v)?);
        let group = self.options.group;
        let repeated =
            |dims: Shape| Shape::new([dims[0], dims[1].saturating_mul(group), dims[2], dims[3]]);
        let (kt_dims, v_dims) = (repeated(kt_dims)?, repeated(v_dims)?);
        ensure!(q_dims[3] == kt_dims[2], "q is {q}, which cannot be multiplied by kᵀ, {kt}");
        let mut scores = Shape::new([q_dims[0], q_dims[1], q_dims[2], 1])?
            .broadcast(&Shape::new([kt_dims[0], kt_dims[1], 1, kt_dims[3]])?)?;
        for (rule, mask) in rules.zip(inputs.clone().skip(3)) {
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
            kv_heads: outer[1] / group,
            queries: scores[2],
            past: 0,
            keys: scores[3],
            size: q_dims[3],
            value_size: v_dims[3],
            data_type: q.data_type(),
            widens_cache: [kt, v].iter().any(|it| it.data_type() != DataType::F32),
        };
        let result = [sizes.batch, sizes.heads, sizes.queries, sizes.value_size];
        planner.output("dst", TensorInfo::new(&result[4 - rank..], sizes.data_type)?)?;
        planner.stage_output(0, Staging::F32_ROWS);
        planner.stage_input(0, Staging::F32);
        let masks = inputs.enumerate().skip(3).filter(|(_, it)| it.data_type() != DataType::Bool);
        masks.for_each(|(index, _)| planner.stage_input(index, Staging::F32));
        planner.count_flops(sizes.flops(false));
        let room = Room::reserve(&self.kernels, &sizes, &mut planner.budget);
        Ok(ScaledDotProductPlan { sizes, room })
    }

    fn compute(&self, plan: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let sizes @ Sizes { batch, heads, kv_heads, queries, keys, size, value_size, .. } =
            plan.sizes;
        let stretched = |at: usize, [heads, rows, cols]: [usize; 3]| {
            run.input(at).broadcast_to([batch, heads, rows, cols])
        };
        let mut masks = [const { None }; ScoreStep::LIMIT];
        let steps = &self.options.steps;
        let masked = masks.iter_mut().zip(steps).filter(|(_, step)| step.mask.is_some());
        for ((mask, _), at) in masked.zip(3..) {
            *mask = Some(stretched(at, [heads, queries, keys])?);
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
            q: stretched(0, [heads, queries, size])?,
            k: stretched(1, [kv_heads, size, keys])?.permute(&[0, 1, 3, 2])?,
            v: stretched(2, [kv_heads, keys, value_size])?,
            masks,
            lengths: None,
        };
        let dst = run.output(0);
        let dst = (dst.info().rank()..4).try_fold(dst, |dst, _| dst.insert_axis(0))?;
        all.attend(run, &self.kernels, dst, None, &plan.room)
    }

    fn variant(&self) -> String {
        self.kernels.name()
    }
}
