//! Attention, its caches and its rotary embeddings.

use acl_core::internal::PerAxis;
use acl_core::{Result, TensorInfo, ensure, validate};
use acl_runtime::internal::{CacheUpdate, CacheUpdateMode, SWAP_HEADS};
use acl_runtime::ops::*;
use smallvec::{SmallVec, smallvec};

use super::movement::concat;
use super::views::reshaped;
use crate::ir::ports::attention::{KEY, MASK, PAST_KEY, PAST_VALUE, QUERY, VALUE};
use crate::ir::ports::{SRC, cache_update, heads, rotary};
use crate::ir::{CACHE_AXIS, Constant, Inputs, RotaryTables};
use crate::slot::{Slot, Slots, state_info};
use crate::trace::{Role, Trace};

pub(super) fn attention(
    trace: &mut Trace<'_>,
    options: &AttentionOptions,
    inputs: &Inputs<Slot>,
) -> Result<Slots> {
    let (ctx, q) = (trace.ctx, inputs.info(QUERY)?);
    let options = options.packed_heads(options.packed_heads.filter(|_| q.rank() == 3));
    let (k, v, mask) = (inputs.info(KEY)?, inputs.info(VALUE)?, inputs.optional_info(MASK));
    // Lengths place the queries at the end of the cache, which is right if each has a new key.
    let length_of = |info: &TensorInfo| info.shape().iter().rev().nth(1).copied();
    if trace.licence.updates_state && length_of(q) == length_of(k) {
        Attention::validate(q, k, v, mask, &options)?;
        return on_growing_cache(trace, options, inputs);
    }
    trace.step(|| Attention::new(ctx, q, k, v, mask, &options), &inputs.all())
}

/// Appends to a cache where it lies, and then attends to all of it.
fn on_growing_cache(
    trace: &mut Trace<'_>,
    options: AttentionOptions,
    inputs: &Inputs<Slot>,
) -> Result<Slots> {
    let (ctx, (heads, kv_heads)) = (trace.ctx, options.packed_heads.unzip());
    let q = by_head(trace, inputs.required(QUERY)?, heads)?;
    let mut append = |past, new| {
        let new = by_head(trace, inputs.required(new)?, kv_heads)?;
        concat(trace, &[inputs.required(past)?, &new], CACHE_AXIS)
    };
    let (k, v) = (append(PAST_KEY, KEY)?, append(PAST_VALUE, VALUE)?);
    let [batch, _, keys, _] = k.info.shape()[..] else { unreachable!("it was validated") };
    let lengths = Slot::from(Constant::list(&[keys as i64])?).broadcast_to([batch])?;

    let (mask, options) = (inputs.get(MASK), options.packed_heads(None).cache(KvCache::Lengths));
    let reads: SmallVec<[_; 5]> = [&q, &k, &v].into_iter().chain(mask).chain([&lengths]).collect();
    let mask = mask.map(|mask| &mask.info);
    let configure = || Attention::new(ctx, &q.info, &k.info, &v.info, mask, &options);
    let mut outputs = trace.step(configure, &reads)?;
    if heads.is_some() {
        let by_token = outputs[0].viewed(outputs[0].info.permute(&SWAP_HEADS)?);
        let dims = by_token.info.shape();
        outputs[0] = reshaped(trace, &by_token, &[dims[0], dims[1], dims[2] * dims[3]])?;
    }
    outputs.insert_many(1, [k.clone(), v.clone()]);
    Ok(outputs)
}

/// `src` as `[batch, heads, length, size]`. If `heads` counts them, it is
/// `[batch, length, heads * size]`.
fn by_head(trace: &mut Trace<'_>, src: &Slot, heads: Option<usize>) -> Result<Slot> {
    let Some(heads) = heads else { return Ok(src.clone()) };
    let (info, dims) = (&src.info, src.info.shape());
    let splits = info.rank() == 3 && heads > 0 && dims[2].is_multiple_of(heads);
    ensure!(splits, "{info} is not [batch, length, {heads} heads * size]");
    let by_token = reshaped(trace, src, &[dims[0], dims[1], heads, dims[2] / heads])?;
    Ok(by_token.viewed(by_token.info.permute(&SWAP_HEADS)?))
}

pub(super) fn split_heads(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    count: usize,
) -> Result<Slot> {
    let (ctx, src) = (trace.ctx, inputs.required(SRC)?);
    match (src.info.rank(), inputs.get(heads::BIAS)) {
        (4, _) => Ok(src.clone()),
        (_, None) => by_head(trace, src, Some(count)),
        (_, Some(bias)) => {
            let add = || ElementwiseBinary::new(ctx, &src.info, &bias.info, BinaryOp::Add);
            let sum = trace.step(add, &[src, bias])?;
            by_head(trace, &sum[0], Some(count))
        }
    }
}

/// A view if the strides allow, as they do for one head, and else a copy.
pub(super) fn repeat_heads(trace: &mut Trace<'_>, src: &Slot, times: usize) -> Result<Slot> {
    validate::rank("src", &src.info, 4)?;
    let dims = src.info.shape();
    let grouped =
        src.info.insert_axis(2)?.broadcast_to([dims[0], dims[1], times, dims[2], dims[3]])?;
    reshaped(trace, &src.viewed(grouped), &[dims[0], dims[1] * times, dims[2], dims[3]])
}

pub(super) fn update_cache(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    axis: isize,
    mode: CacheUpdateMode,
) -> Result<Slots> {
    use cache_update::{CACHE, LENGTH, STARTS, UPDATE};
    let (cache, update) = (inputs.required(CACHE)?, inputs.required(UPDATE)?);
    let (starts, data_type) = (inputs.required(STARTS)?, update.info.data_type());
    let at = validate::axis(axis, update.info.rank())?;
    validate::rank("the cache", &cache.info, update.info.rank())?;
    let wanted = if inputs.has(LENGTH) { inputs.size(LENGTH)? } else { 0 };
    let mut dims = PerAxis::from(&*update.info.shape());
    dims[at] = cache.info.shape()[at].max(wanted);

    let is_in_place = trace.licence.updates_state;
    let operator = trace.operator(|| Ok(CacheUpdate { axis: at, mode, is_in_place }))?;
    let old = Slot::placeholder(&cache.info)?;
    operator.describe_outputs(&[&old.info, &update.info, &starts.info], &mut drop)?;
    if !is_in_place {
        let new = TensorInfo::new(dims, data_type)?;
        return trace.step_into(operator, Role::Compute, &[cache, update, starts], &[new]);
    }
    let growth_axis = (mode == CacheUpdateMode::Truncate).then_some(axis);
    let new: Slots = smallvec![cache.viewed(state_info(dims, data_type, growth_axis)?)];
    trace.record(operator, Role::Compute, &[&old, update, starts], &new).map(|()| new)
}

pub(super) fn rotary_embedding(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    mut options: RotaryEmbeddingOptions,
    tables: RotaryTables,
) -> Result<Slots> {
    let (ctx, src, cosines) = (trace.ctx, inputs.info(SRC)?, inputs.required(rotary::COSINES)?);
    let positions = inputs.optional_info(rotary::POSITIONS);
    match tables {
        RotaryTables::OfPairs => {}
        RotaryTables::OfElements => return spelt_out_rotation(trace, inputs, options),
        RotaryTables::TellingSize => {
            if !cosines.is_constant() {
                trace.make_rigid();
            }
            let rotated = cosines.info.shape().last().map_or(0, |pairs| 2 * pairs);
            let whole_heads = src.shape().last().and_then(|width| width.checked_div(rotated));
            options.rotated = options.rotated.or(Some(rotated));
            options.packed_heads = options.packed_heads.or(whole_heads);
        }
    }
    let options = options.packed_heads(options.packed_heads.filter(|_| src.rank() == 3));
    trace.step(|| RotaryEmbedding::new(ctx, src, &cosines.info, positions, &options), &inputs.all())
}

/// The tables are `[batch, 1, length, size]`, and all three inputs broadcast.
fn spelt_out_rotation(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    options: RotaryEmbeddingOptions,
) -> Result<Slots> {
    let [src, cos, sin] = [SRC, rotary::COSINES, rotary::SINES].map(|port| inputs.required(port));
    let (ctx, src, cos, sin) = (trace.ctx, src?, cos?, sin?);
    let dims = src.info.shape().broadcast(&cos.info.shape())?.broadcast(&sin.info.shape())?;
    let by_token = |table: &Slot| -> Result<Slot> {
        let table = table.broadcast_to([dims[0], 1, dims[2], dims[3]])?;
        Ok(table.viewed(table.info.select(1, 0)?))
    };
    let (src, cos, sin) = (src.broadcast_to(dims)?, by_token(cos)?, by_token(sin)?);
    let options = options.angle_for_each_element(true);
    let configure = || RotaryEmbedding::new(ctx, &src.info, &cos.info, None, &options);
    trace.step(configure, &[&src, &cos, &sin])
}
