//! Attention: its operands and its cache.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::internal::MaskRule;

use super::formula::{Formula, ScoreStep};
use super::heads::{Heads, widen};
use super::online_softmax::Kernels;
use super::sizes::Sizes;
use super::{AttentionOptions, KvCache, SWAP_HEADS, split_heads};
use crate::operator::{configured, named};
use crate::ops::{InF32, copy_strided, expect_float, sort_inputs};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Attention";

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
        named(NAME, || {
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
        let attention = Self {
            kernels: Kernels::select(ctx.cpu()),
            has_mask: mask.is_some(),
            options: *options,
        };
        configured(attention, (q, k, v, mask, options))
    }

    /// Runs without a cache or scores.
    pub fn run<'a>(
        &self,
        ctx: &Context,
        q: TensorView<'a>,
        k: TensorView<'a>,
        v: TensorView<'a>,
        mask: Option<TensorView<'a>>,
        dst: TensorViewMut<'a>,
    ) -> Result<()> {
        match mask {
            Some(mask) => self.execute(ctx, TensorPack::new(&[q, k, v, mask], &mut [dst])),
            None => self.execute(ctx, TensorPack::new(&[q, k, v], &mut [dst])),
        }
    }

    fn sort<'i, T>(&self, inputs: &'i [T]) -> Result<(&'i [T; 3], [Option<&'i T>; 4])> {
        let (extend, lengths) =
            (self.options.cache == KvCache::Extend, self.options.cache == KvCache::Lengths);
        sort_inputs(inputs, [self.has_mask, extend, extend, lengths])
    }

    fn sizes(&self, inputs: &[TensorInfo]) -> Result<Sizes> {
        let (main, others) = self.sort(inputs)?;
        check(main.each_ref(), others, &self.options)
    }

    fn workspace(
        &self,
        sizes: &Sizes,
        mask: Option<&TensorInfo>,
        dst: &TensorInfo,
        threads: usize,
    ) -> usize {
        let floats =
            |dims: [usize; 4]| bytes_for::<f32>(dims.into_iter().fold(1, usize::saturating_mul));
        let Sizes { batch, heads, queries, keys, size, .. } = *sizes;
        let scores = self.options.scores.map(|_| [batch, heads, queries, keys]);
        let widened =
            sizes.cache(keys).into_iter().chain([[batch, heads, queries, size]]).chain(scores);
        let widened = if sizes.data_type == DataType::F32 { 0 } else { widened.map(floats).sum() };
        widened
            + InF32::ANY.total(mask.filter(|mask| mask.data_type() != DataType::Bool))
            + InF32::ROWS.bytes(dst)
            + bytes_for::<f32>(
                self.kernels.scratch_len(keys, size, sizes.value_size).saturating_mul(threads),
            )
    }

    /// `view` as `[batch, heads, length, size]`.
    fn by_head<'a>(&self, view: &TensorView<'a>, heads: usize) -> Result<TensorView<'a>> {
        match self.options.packed_heads {
            Some(_) => {
                view.reshape(split_heads("an input", view.info(), heads)?)?.permute(&SWAP_HEADS)
            }
            None => Ok(view.clone()),
        }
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
        validate::matches(
            "the cache's lengths",
            lengths,
            &TensorInfo::new([sizes.batch], DataType::I64)?,
        )?;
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
    match mask.data_type() {
        DataType::Bool => MaskRule::Fill { when: false, value: f32::NEG_INFINITY },
        _ => MaskRule::Add,
    }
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

impl Operator for Attention {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.kernels.name()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || {
            let sizes = self.sizes(inputs)?;
            let extras =
                sizes.extras(&self.options).map(|dims| TensorInfo::new(dims, sizes.data_type));
            [sizes.result(&self.options)].into_iter().chain(extras).collect()
        })
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        let sizes = named(NAME, || self.sizes(inputs))?;
        Ok(outputs.first().map_or(0, |dst| {
            self.workspace(&sizes, inputs.get(3).filter(|_| self.has_mask), dst, threads)
        }))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        self.sizes(inputs).map_or(0, |sizes| sizes.flops(self.options.causal))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let options = &self.options;
            let (main @ [q, k, v], others @ [mask, past_k, past_v, lengths]) =
                self.sort(pack.inputs)?;
            let sizes = check(
                main.each_ref().map(TensorView::info),
                others.map(|view| view.map(TensorView::info)),
                options,
            )?;
            let (given, expected) = (pack.outputs.len(), 1 + sizes.extras(options).count());
            ensure!(given == expected, "expected {expected} outputs, but got {given}");
            validate::matches("dst", pack.outputs[0].info(), &sizes.result(options)?)?;
            for (output, dims) in pack.outputs[1..].iter().zip(sizes.extras(options)) {
                validate::matches(
                    "an output",
                    output.info(),
                    &TensorInfo::new(dims, sizes.data_type)?,
                )?;
            }

            let threads = ctx.threads();
            let mut lease = ctx.lease(
                pack.workspace,
                self.workspace(&sizes, mask.map(TensorView::info), pack.outputs[0].info(), threads),
            )?;
            let mut workspace = lease.workspace();
            let mut outputs = pack.outputs.iter_mut().map(TensorViewMut::view_mut);
            let dst = outputs.next().unwrap_or_default();
            let q = self.by_head(q, sizes.heads)?;
            let (mut k, mut v) =
                (self.by_head(k, sizes.kv_heads)?, self.by_head(v, sizes.kv_heads)?);
            if matches!(options.cache, KvCache::Start | KvCache::Extend) {
                k = append(ctx, past_k, &k, outputs.next().unwrap_or_default())?;
                v = append(ctx, past_v, &v, outputs.next().unwrap_or_default())?;
            }
            let mut widen = |view| widen(ctx, view, &mut workspace);
            let step = mask.map(|mask| ScoreStep { factor: 1.0, mask: Some(rule_of(mask.info())) });
            let mut masks = [const { None }; ScoreStep::LIMIT];
            if let Some(mask) = mask {
                masks[0] = Some(widen(mask)?.broadcast_to(sizes.mask(mask.info()))?);
            }
            // The factor is cheapest on the queries, unless it could make them overflow.
            let (query_scale, product_scale) = match options.scale {
                Some(scale) if scale.abs() > 1.0 => (1.0, scale),
                scale => (scale.unwrap_or(1.0 / (sizes.size as f32).sqrt()), 1.0),
            };
            let steps = step.as_slice();
            let formula =
                Formula { options, query_scale, product_scale, steps, nan_weights_are_zero: false };
            let (q, k, v) = (widen(&q)?, widen(&k)?, widen(&v)?);
            let heads = Heads { sizes, formula, q, k, v, masks, lengths };
            InF32::ROWS.write(ctx, dst, workspace, |mut dst, workspace| {
                if options.packed_heads.is_some() {
                    let dims = split_heads("dst", dst.info(), sizes.heads)?;
                    dst = dst.reshape(dims)?.permute(&SWAP_HEADS)?;
                }
                match outputs.next().filter(|scores| !scores.info().is_empty()) {
                    None => heads.attend(ctx, &self.kernels, (dst, None), workspace, threads),
                    Some(scores) => {
                        InF32::ANY.write(ctx, scores, workspace, |scores, workspace| {
                            heads.attend(
                                ctx,
                                &self.kernels,
                                (dst, Some(scores)),
                                workspace,
                                threads,
                            )
                        })
                    }
                }
            })
        })
    }
}
