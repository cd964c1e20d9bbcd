//! Attention: its operands and its cache.

use acl_kernels::internal::MaskRule;

use super::formula::{Formula, ScoreStep};
use super::heads::{Heads, Room};
use super::scores::Kernels;
use super::sizes::{SWAP_HEADS, Sizes, by_token};
use super::{AttentionOptions, KvCache};
use crate::operator::prelude::*;

/// `softmax(scale * q * kᵀ + mask) * v` on floats, in memory that does not grow with the length.
///
/// Operands are `[batch, heads, length, size]` with any strides. `k` and `v` may have fewer heads
/// than `q`, each then serving a group of neighbours. A mask is of floats, to add, or `Bool`, true for
/// keys that are seen. It broadcasts to `[batch, heads, queries, keys]`, or hides the keys that it
/// is too short for. A query that sees no key gives zeros. The score of a hidden key has no effect,
/// even if it is NaN.
///
/// The inputs of [`execute`](Operator::execute) are `q`, `k`, `v`, the mask if there is one, and
/// those of the [`KvCache`]. The outputs are the result, those of the cache, and the scores.
///
/// ```
/// use acl_runtime::ops::{Attention, AttentionOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), AttentionOptions::default().causal(true));
/// let zeros = TensorView::new(&[0.0f32; 2], [1, 1, 2, 1])?;
/// let v = TensorView::new(&[2.0f32, 4.0], [1, 1, 2, 1])?;
/// let info = zeros.info();
/// let mut dst = Tensor::zeros(Attention::validate(info, info, v.info(), None, &options)?)?;
/// let attention = Attention::new(&ctx, info, info, v.info(), None, &options)?;
/// attention.run(&ctx, zeros.clone(), zeros, v, None, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [2.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Attention {
    kernels: Kernels,
    has_mask: bool,
    options: AttentionOptions,
}

impl Attention {
    /// Checks the operands and describes the result. A cache is checked when it is given.
    pub fn validate(
        q: &TensorInfo,
        k: &TensorInfo,
        v: &TensorInfo,
        mask: Option<&TensorInfo>,
        options: &AttentionOptions,
    ) -> Result<TensorInfo> {
        named(Self::NAME, || {
            let mask = mask.filter(|_| options.cache != KvCache::Extend);
            check([q, k, v], [mask, None, None, None], options)?.result(options)
        })
    }

    /// Picks the kernels.
    pub fn new(
        ctx: &Context,
        q: &TensorInfo,
        k: &TensorInfo,
        v: &TensorInfo,
        mask: Option<&TensorInfo>,
        options: &AttentionOptions,
    ) -> Result<Self> {
        Self::validate(q, k, v, mask, options)?;
        let (kernels, has_mask) = (Kernels::select(ctx.cpu()), mask.is_some());
        configured(Self { kernels, has_mask, options: *options }, (q, k, v, mask, options))
    }

    run_methods! {
        /// Runs without a cache or scores.
        run(q, k, v, mask: Option<_>) -> (dst);
    }

    /// Which of the mask, the past keys, the past values and the lengths are inputs.
    fn optional_inputs(&self) -> [bool; 4] {
        let extends = self.options.cache == KvCache::Extend;
        [self.has_mask, extends, extends, self.options.cache == KvCache::Lengths]
    }

    /// Whether the keys and the values are outputs too.
    fn returns_cache(&self) -> bool {
        matches!(self.options.cache, KvCache::Start | KvCache::Extend)
    }

    /// The index of the output for the scores, if they are wanted.
    fn scores_output(&self) -> usize {
        if self.returns_cache() { 3 } else { 1 }
    }

    /// `view` as `[batch, heads, length, size]`.
    fn by_head<'a>(&self, view: &TensorView<'a>, heads: usize) -> Result<TensorView<'a>> {
        if self.options.packed_heads.is_none() {
            return Ok(view.clone());
        }
        view.reshape(by_token("an input", view.info(), Some(heads))?)?.permute(&SWAP_HEADS)
    }
}

fn check(
    main: [&TensorInfo; 3],
    [mask, past_k, past_v, lengths]: [Option<&TensorInfo>; 4],
    options: &AttentionOptions,
) -> Result<Sizes> {
    let mut sizes = Sizes::new(main, options)?;
    if let (Some(past_k), Some(past_v)) = (past_k, past_v) {
        validate::rank("the past keys", past_k, 4)?;
        sizes.past = past_k.shape()[2];
        sizes.keys += sizes.past;
        let [k_dims, v_dims] = sizes.cache(sizes.past);
        validate::matches("the past keys", past_k, &TensorInfo::new(k_dims, sizes.data_type)?)?;
        validate::matches("the past values", past_v, &TensorInfo::new(v_dims, sizes.data_type)?)?;
    }
    if let Some(lengths) = lengths {
        let expected = TensorInfo::new([sizes.batch], DataType::I64)?;
        validate::matches("the cache's lengths", lengths, &expected)?;
    }
    if let Some(mask) = mask {
        if mask.data_type() != DataType::Bool {
            expect_float("mask", mask)?;
        }
        named("mask", || mask.broadcast_to(sizes.mask(mask)))?;
    }
    Ok(sizes)
}

fn rule_of(mask: &TensorInfo) -> MaskRule {
    let hides = MaskRule::Fill { when: false, value: f32::NEG_INFINITY };
    if mask.data_type() == DataType::Bool { hides } else { MaskRule::Add }
}

/// Writes `past` and then `new` to `cache`.
fn append<'a>(
    ctx: &Context,
    past: Option<&TensorView<'_>>,
    new: &TensorView<'_>,
    mut cache: TensorViewMut<'a>,
) -> Result<TensorView<'a>> {
    let (head, tail) = cache.view_mut().split_at(2, past.map_or(0, |past| past.shape()[2]))?;
    past.map_or(Ok(()), |past| copy_strided(ctx, past, head))?;
    copy_strided(ctx, new, tail)?;
    Ok(cache.into_view())
}

pub(crate) struct AttentionPlan {
    sizes: Sizes,
    room: Room,
}

impl Definition for Attention {
    const NAME: &str = "Attention";
    type Plan = AttentionPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<AttentionPlan> {
        let (main, others @ [mask, ..]) = planner.sorted_inputs(self.optional_inputs())?;
        let sizes = check(main, others, &self.options)?;
        let of_dims = |dims: [usize; 4]| TensorInfo::new(dims, sizes.data_type);
        planner.output("dst", sizes.result(&self.options)?)?;
        planner.stage_output(0, Staging::F32_ROWS);
        if self.returns_cache() {
            let [k_dims, v_dims] = sizes.cache(sizes.keys);
            planner.output("the keys", of_dims(k_dims)?)?;
            planner.output("the values", of_dims(v_dims)?)?;
        }
        if self.options.scores.is_some() {
            let dims = [sizes.batch, sizes.heads, sizes.queries, sizes.keys];
            planner.output("the scores", of_dims(dims)?)?;
            planner.stage_output(self.scores_output(), Staging::F32);
        }
        planner.stage_input(0, Staging::F32);
        if mask.is_some_and(|mask| mask.data_type() != DataType::Bool) {
            planner.stage_input(3, Staging::F32);
        }
        planner.count_flops(sizes.flops(self.options.causal));
        Ok(AttentionPlan { sizes, room: Room::reserve(&self.kernels, &sizes, &mut planner.budget) })
    }

    fn compute(&self, plan: &AttentionPlan, run: &mut Run<'_>) -> Result<()> {
        let (ctx, options, sizes) = (run.ctx, &self.options, plan.sizes);
        let ([q, k, v], [mask, past_k, past_v, lengths]) =
            run.sorted_inputs(self.optional_inputs());
        let q = self.by_head(q, sizes.heads)?;
        let (mut k, mut v) = (self.by_head(k, sizes.kv_heads)?, self.by_head(v, sizes.kv_heads)?);
        if self.returns_cache() {
            k = append(ctx, past_k, &k, run.output(1))?;
            v = append(ctx, past_v, &v, run.output(2))?;
        }

        let step = mask.map(|mask| ScoreStep { factor: 1.0, mask: Some(rule_of(mask.info())) });
        let mut masks = [const { None }; ScoreStep::LIMIT];
        masks[0] = mask.map(|mask| mask.broadcast_to(sizes.mask(mask.info()))).transpose()?;
        // The factor is cheapest on the queries, unless it could make them overflow.
        let (query_scale, product_scale) = match options.scale {
            Some(scale) if scale.abs() > 1.0 => (1.0, scale),
            scale => (scale.unwrap_or(1.0 / (sizes.size as f32).sqrt()), 1.0),
        };
        let steps = step.as_slice();
        let formula =
            Formula { options, query_scale, product_scale, steps, nan_weights_are_zero: false };

        let mut dst = run.output(0);
        if options.packed_heads.is_some() {
            let dims = by_token("dst", dst.info(), Some(sizes.heads))?;
            dst = dst.reshape(dims)?.permute(&SWAP_HEADS)?;
        }
        let scores = run.optional_output(self.scores_output());
        let scores = scores.filter(|scores| !scores.info().is_empty());
        let heads = Heads { sizes, formula, q, k, v, masks, lengths };
        heads.attend(run, &self.kernels, dst, scores, &plan.room)
    }

    fn variant(&self) -> String {
        self.kernels.name()
    }
}
