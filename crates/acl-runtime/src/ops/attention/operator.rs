//! Attention: its operands, its cache, and how it is shared among threads.

use acl_core::internal::{Grid, Slots, Tiles, ensure};
use acl_core::{
    DataType, Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut, Window, validate,
};

use super::head::{Head, Kernels, QUERY_BLOCK};
use super::{AttentionOptions, KvCache, SWAP_HEADS, split_heads};
use crate::operator::{configured, named};
use crate::ops::{Adjacent, copy_strided, product_threads, sort_inputs};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Attention";

/// `softmax(scale * q * kᵀ + mask) * v` in `f32`, in memory that does not grow with the length.
///
/// Operands are `[batch, heads, length, size]` with any strides. `k` and `v` may have fewer heads
/// than `q`, each then serving a group of neighbours. A mask is `f32`, to add, or `Bool`, true for
/// keys that are seen. It broadcasts to `[batch, heads, queries, keys]`, or hides the keys that it
/// is too short for. A query that sees no key gives zeros.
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

/// The dimensions of one run.
#[derive(Clone, Copy)]
struct Sizes {
    batch: usize,
    heads: usize,
    kv_heads: usize,
    queries: usize,
    /// Those of earlier steps that are inputs of their own.
    past: usize,
    /// Those and this step's.
    keys: usize,
    size: usize,
    value_size: usize,
}

impl Sizes {
    fn new([q, k, v]: [&TensorInfo; 3], options: &AttentionOptions) -> Result<Self> {
        let dims = |name, info: &TensorInfo, heads: Option<usize>| -> Result<[usize; 4]> {
            validate::data_type(name, info, &[DataType::F32])?;
            match heads {
                Some(heads) => {
                    split_heads(name, info, heads).map(|dims| SWAP_HEADS.map(|axis| dims[axis]))
                }
                None => validate::rank(name, info, 4)
                    .map(|()| std::array::from_fn(|axis| info.shape()[axis])),
            }
        };
        let (q_heads, kv_heads) = options.packed_heads.unzip();
        let [batch, heads, queries, size] = dims("q", q, q_heads)?;
        let (k_dims @ [_, kv_heads, keys, _], v_dims) =
            (dims("k", k, kv_heads)?, dims("v", v, kv_heads)?);
        ensure!(
            k_dims == [batch, kv_heads, keys, size],
            "k is {k}, but must have the batch and head size of q, {q}"
        );
        ensure!(
            v_dims[..3] == k_dims[..3],
            "v is {v}, but must have the batch, heads and length of k, {k}"
        );
        ensure!(
            heads.is_multiple_of(kv_heads),
            "{heads} heads of q cannot share {kv_heads} of k and v"
        );
        Ok(Self { batch, heads, kv_heads, queries, past: 0, keys, size, value_size: v_dims[3] })
    }

    /// The shapes of a cache of keys and of values.
    fn cache(&self, length: usize) -> [[usize; 4]; 2] {
        [self.size, self.value_size].map(|size| [self.batch, self.kv_heads, length, size])
    }

    /// What `mask` is stretched to.
    fn mask(&self, mask: &TensorInfo) -> [usize; 4] {
        let keys = mask
            .shape()
            .last()
            .filter(|&&keys| keys != 1)
            .map_or(self.keys, |&keys| keys.min(self.keys));
        [self.batch, self.heads, self.queries, keys]
    }

    fn result(&self, options: &AttentionOptions) -> Result<TensorInfo> {
        let info = TensorInfo::new(
            [self.batch, self.heads, self.queries, self.value_size],
            DataType::F32,
        )?;
        match options.packed_heads {
            Some(_) => TensorInfo::new(
                [self.batch, self.queries, self.heads * self.value_size],
                DataType::F32,
            ),
            None => Ok(info),
        }
    }

    /// The outputs after the result.
    fn extras(&self, options: &AttentionOptions) -> impl Iterator<Item = [usize; 4]> + use<> {
        let has_cache = matches!(options.cache, KvCache::Start | KvCache::Extend);
        let scores = options.scores.map(|_| [self.batch, self.heads, self.queries, self.keys]);
        self.cache(self.keys).into_iter().filter(move |_| has_cache).chain(scores)
    }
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

    fn workspace(&self, sizes: &Sizes, dst: &TensorInfo, threads: usize) -> usize {
        Adjacent::Rows.bytes(dst)
            + bytes_for::<f32>(self.kernels.scratch_len(sizes.size).saturating_mul(threads))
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
        validate::matches("the past keys", past_k, &TensorInfo::new(k_dims, DataType::F32)?)?;
        validate::matches("the past values", past_v, &TensorInfo::new(v_dims, DataType::F32)?)?;
    }
    if let Some(lengths) = lengths {
        validate::matches(
            "the cache's lengths",
            lengths,
            &TensorInfo::new([sizes.batch], DataType::I64)?,
        )?;
    }
    if let Some(mask) = mask {
        validate::data_type("mask", mask, &[DataType::F32, DataType::Bool])?;
        named("mask", || mask.broadcast_to(sizes.mask(mask)))?;
    }
    Ok(sizes)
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
        format!("tiled {}", self.kernels.gemm.name())
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || {
            let sizes = self.sizes(inputs)?;
            let extras =
                sizes.extras(&self.options).map(|dims| TensorInfo::new(dims, DataType::F32));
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
        Ok(outputs.first().map_or(0, |dst| self.workspace(&sizes, dst, threads)))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        self.sizes(inputs).map_or(
            0,
            |Sizes { batch, heads, queries, keys, size, value_size, .. }| {
                let hidden =
                    if self.options.causal { queries.min(keys).saturating_sub(1) } else { 0 };
                let factors = [batch, heads, queries, 2 * keys - hidden, size + value_size];
                factors
                    .into_iter()
                    .fold(1u64, |product, factor| product.saturating_mul(factor as u64))
            },
        )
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
                    &TensorInfo::new(dims, DataType::F32)?,
                )?;
            }

            let threads = ctx.threads();
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(&sizes, pack.outputs[0].info(), threads))?;
            let mut outputs = pack.outputs.iter_mut().map(TensorViewMut::view_mut);
            let dst = outputs.next().unwrap_or_default();
            let q = self.by_head(q, sizes.heads)?;
            let (mut k, mut v) =
                (self.by_head(k, sizes.kv_heads)?, self.by_head(v, sizes.kv_heads)?);
            if matches!(options.cache, KvCache::Start | KvCache::Extend) {
                k = append(ctx, past_k, &k, outputs.next().unwrap_or_default())?;
                v = append(ctx, past_v, &v, outputs.next().unwrap_or_default())?;
            }
            let mask = mask.map(|mask| mask.broadcast_to(sizes.mask(mask.info()))).transpose()?;
            let scores = outputs.next();

            let head =
                |batch: usize, head: usize, queries: std::ops::Range<usize>| -> Result<Head<'_>> {
                    let kv_head = head / (sizes.heads / sizes.kv_heads);
                    let length =
                        lengths.map_or(Ok(sizes.keys as i64), |lengths| lengths.get(&[batch]))?;
                    ensure!(
                        (0..=sizes.keys as i64).contains(&length),
                        "a cache of {} cannot have {length} filled",
                        sizes.keys
                    );
                    let earlier = if lengths.is_some() {
                        length as isize - sizes.queries as isize
                    } else {
                        sizes.past as isize
                    };
                    Ok(Head {
                        q: q.select(0, batch)?.select(0, head)?.narrow(0, queries.clone())?,
                        k: k.select(0, batch)?.select(0, kv_head)?,
                        v: v.select(0, batch)?.select(0, kv_head)?,
                        mask: mask
                            .as_ref()
                            .map(|mask| {
                                mask.select(0, batch)?.select(0, head)?.narrow(0, queries.clone())
                            })
                            .transpose()?,
                        position: earlier + queries.start as isize,
                        length: length as usize,
                    })
                };
            Adjacent::Rows.write(ctx, dst, lease.workspace(), |mut dst, mut workspace| {
                if options.packed_heads.is_some() {
                    let dims = split_heads("dst", dst.info(), sizes.heads)?;
                    dst = dst.reshape(dims)?.permute(&SWAP_HEADS)?;
                }
                // Each part is one block of queries, so blocks do not depend on the threads.
                let grid = |width: usize| -> Result<Grid> {
                    let window =
                        Window::from(Shape::new([sizes.batch, sizes.heads, sizes.queries, width])?);
                    Ok(Grid::new(window)
                        .cut(0, sizes.batch)
                        .cut(1, sizes.heads)
                        .cut(2, sizes.queries.div_ceil(QUERY_BLOCK)))
                };
                let scores = scores.filter(|scores| !scores.info().is_empty());
                let tiles = (
                    Tiles::new(dst, grid(sizes.value_size)?)?,
                    scores.map(|scores| Tiles::new(scores, grid(sizes.keys)?)).transpose()?,
                );
                let weights = (sizes.batch * sizes.heads)
                    .saturating_mul(sizes.keys)
                    .saturating_mul(sizes.size + sizes.value_size);
                let scratch_len = self.kernels.scratch_len(sizes.size);
                let scratch = workspace.take(scratch_len.saturating_mul(threads))?;
                let slots = Slots::new(
                    scratch,
                    scratch_len,
                    product_threads(sizes.queries, weights, threads),
                );
                ctx.for_each_with(slots, tiles, |((cell, dst), scores), scratch| {
                    let head = head(cell[0].start(), cell[1].start(), cell[2].range())?;
                    let scores =
                        scores.map(|(_, scores)| scores.select(0, 0)?.select(0, 0)).transpose()?;
                    self.kernels.attend(
                        options,
                        &head,
                        dst.select(0, 0)?.select(0, 0)?,
                        scores,
                        scratch,
                    )
                })
            })
        })
    }
}
