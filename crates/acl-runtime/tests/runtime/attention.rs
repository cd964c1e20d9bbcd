//! Attention and rotary embeddings against their definitions.

use acl_runtime::ops::*;
use acl_runtime::{
    Context, DataType, Operator, Result, Tensor, TensorInfo, TensorPack, TensorView,
};

use crate::array::{Array, check, each, indices};

/// The result and the probabilities, with `bias(batch, head, query, key)` added to the scores.
fn attend([q, k, v]: [&Array; 3], softcap: f64, bias: impl Fn(&[usize]) -> f64) -> [Vec<f64>; 2] {
    let (mut result, mut probabilities) = (vec![], vec![]);
    for row in indices(&q.shape[..3]) {
        let (batch, head) = (row[0], row[1] / (q.shape[1] / k.shape[1]));
        let query = q.slice(&[batch, row[1], row[2], 0], &[3]);
        let weight = |key| {
            let dot: f64 =
                query.iter().enumerate().map(|(i, x)| x * k.at(&[batch, head, key, i])).sum();
            let score = dot / (query.len() as f64).sqrt();
            let score = if softcap > 0.0 { softcap * (score / softcap).tanh() } else { score };
            (score + bias(&[batch, row[1], row[2], key])).exp()
        };
        let weights: Vec<f64> = (0..k.shape[2]).map(weight).collect();
        let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        probabilities.extend(weights.iter().map(|weight| weight / total));
        let mix = |i| {
            weights.iter().enumerate().map(|(key, w)| w * v.at(&[batch, head, key, i])).sum::<f64>()
                / total
        };
        result.extend((0..v.shape[3]).map(mix));
    }
    [result, probabilities]
}

fn hide_unless(seen: bool) -> f64 {
    if seen { 0.0 } else { f64::NEG_INFINITY }
}

fn operands(batch: usize, queries: usize, keys: usize) -> [Array; 3] {
    [
        Array::random(&[batch, 4, queries, 8], 1),
        Array::random(&[batch, 2, keys, 8], 2),
        Array::random(&[batch, 2, keys, 5], 3),
    ]
}

#[track_caller]
fn check_attention(
    options: AttentionOptions,
    has_mask: bool,
    inputs: &[&Array],
    expected: &[&[f64]],
) {
    let infos: Vec<_> = inputs.iter().map(|input| input.info()).collect();
    let mask = infos.get(3).filter(|_| has_mask);
    let op = Attention::new(&Context::default(), &infos[0], &infos[1], &infos[2], mask, &options);
    check(&op.unwrap(), inputs, expected, 5e-6);
}

#[test]
fn several_blocks_of_queries_and_keys_give_the_softmax() {
    let [q, k, v] = &operands(1, 290, 300);
    let options = AttentionOptions::default();
    let [expected, _] = attend([q, k, v], 0.0, |at| hide_unless(at[3] <= at[2]));
    check_attention(options.causal(true), false, &[q, k, v], &[&expected]);
    let [expected, _] =
        attend([q, k, v], 0.0, |at| hide_unless(at[3] + 7 >= at[2] && at[3] <= at[2] + 270));
    check_attention(options.left_window(7).right_window(270), false, &[q, k, v], &[&expected]);
}

#[test]
fn masks_add_hide_and_may_be_short() {
    let ([q, k, v], options) = (&operands(2, 5, 270), AttentionOptions::default());
    let bias = Array::random(&[2, 1, 5, 270], 4);
    let [expected, _] = attend([q, k, v], 0.0, |at| bias.at(at));
    check_attention(options, true, &[q, k, v, &bias], &[&expected]);

    let keep = Array::random(&[5, 260], 5).map(DataType::Bool, |x| f64::from(x > 0.0));
    let [expected, probabilities] =
        attend([q, k, v], 1.5, |at| hide_unless(at[3] < 260 && keep.at(at) != 0.0));
    let options = options.softcap(1.5).scores(ScoreStage::Probabilities);
    check_attention(options, true, &[q, k, v, &keep], &[&expected, &probabilities]);
}

/// One head with an element for each position.
fn column(values: &[f64]) -> Array {
    Array::new(DataType::F32, &[1, 1, values.len(), 1], values)
}

#[test]
fn a_hidden_score_is_gone_whatever_it_was() {
    let (q, v) = (&column(&[1.0; 2]), &column(&[3.0, 6.0, 30.0]));
    let options = AttentionOptions::default();
    for hidden in [f64::NAN, f64::INFINITY, 3e38] {
        let keep = &Array::row(DataType::Bool, &[1.0, 0.0, 1.0]);
        check_attention(options, true, &[q, &column(&[0.0, hidden, 0.0]), v, keep], &[&[16.5; 2]]);
        let (k, bias) = (column(&[0.0, hidden]), Array::row(DataType::F32, &[0.0, hidden]));
        let second = if hidden.is_finite() { 6.0 } else { f64::NAN };
        let v = &column(&[3.0, 6.0]);
        check_attention(options.causal(true), false, &[q, &k, v], &[&[3.0, second]]);
        let inputs = [q, &column(&[0.0; 2]), v, &bias];
        check_attention(options.causal(true), true, &inputs, &[&[3.0, second]]);
    }
}

#[test]
fn a_value_reaches_only_the_queries_whose_positions_see_it() {
    let (zeros, options) = (&column(&[0.0; 300]), AttentionOptions::default().causal(true));
    for (bad, value) in [(5, f64::NAN), (140, f64::INFINITY), (299, f64::NAN)] {
        let v = column(&each(&[300], |at| if at[0] == bad { value } else { 2.0 }));
        let expected =
            each(&[300], |at| if (bad..=bad + 20).contains(&at[0]) { value } else { 2.0 });
        check_attention(options.left_window(20), false, &[zeros, zeros, &v], &[&expected]);
    }
}

#[test]
fn blocks_of_keys_that_a_mask_hides_count_as_weights_of_zero() {
    let ([q, k, mut v], options) = (operands(1, 3, 800), AttentionOptions::default());
    let seen = |key: usize| (300..400).contains(&key) || key == 799;
    let keep = Array::row(DataType::Bool, &each(&[800], |at| f64::from(seen(at[0]))));
    let bias = keep.map(DataType::F32, |keep| (keep - 1.0) * 1e4);
    for first_value in [1.0, f64::INFINITY] {
        for key in [0, 600] {
            v.values[key * 5 + key / 600] = first_value;
        }
        let [expected, _] = attend([&q, &k, &v], 0.0, |at| hide_unless(seen(at[3])));
        for mask in [&keep, &bias] {
            check_attention(options, true, &[&q, &k, &v, mask], &[&expected]);
        }
    }
}

#[test]
fn neither_huge_values_nor_a_large_scale_overflow_on_the_way() {
    let options = AttentionOptions::default();
    // The second has more keys than are summed in `f32`.
    for keys in [3, 17_000] {
        let (k, v) = (column(&vec![0.0; keys]), column(&vec![3e38; keys]));
        check_attention(options, false, &[&column(&[1.0; 2]), &k, &v], &[&[3e38; 2]]);
    }
    let inputs = [&column(&[1e30]), &column(&[1e-30, 0.0]), &column(&[3.0, 6.0])];
    check_attention(options.scale(1e10), false, &inputs, &[&[3.0]]);
}

#[test]
fn a_cache_moves_the_causal_frontier() {
    let ([q, k, v], options) = (&operands(2, 3, 10), AttentionOptions::default().causal(true));
    let part = |all: &Array, keys: std::ops::Range<usize>| {
        let shape = [2, 2, keys.len(), all.shape[3]];
        let values: Vec<_> =
            indices(&shape).map(|i| all.at(&[i[0], i[1], i[2] + keys.start, i[3]])).collect();
        Array::new(DataType::F32, &shape, &values)
    };
    let [expected, _] = attend([q, k, v], 0.0, |at| hide_unless(at[3] <= at[2] + 7));
    let inputs = [q, &part(k, 7..10), &part(v, 7..10), &part(k, 0..7), &part(v, 0..7)];
    check_attention(
        options.cache(KvCache::Extend),
        false,
        &inputs,
        &[&expected, &k.values, &v.values],
    );

    let lengths = Array::row(DataType::I64, &[8.0, 2.0]);
    let [expected, _] =
        attend([q, k, v], 0.0, |at| hide_unless(at[3] + 3 <= at[2] + [8, 2][at[0]]));
    check_attention(options.cache(KvCache::Lengths), false, &[q, k, v, &lengths], &[&expected]);
}

#[test]
fn heads_may_be_packed_in_the_last_axis() {
    let packed = |array: &Array| {
        let by_token = array.permuted(&[0, 2, 1, 3]);
        Array {
            shape: vec![array.shape[0], array.shape[2], array.shape[1] * array.shape[3]],
            ..by_token
        }
    };
    for queries in [1, 6] {
        let [q, k, v] = &operands(2, queries, 9);
        let [values, _] = attend([q, k, v], 0.0, |_| 0.0);
        let expected = packed(&Array::new(DataType::F64, &[2, 4, queries, 5], &values));
        let options = AttentionOptions::default().packed_heads((4, 2));
        check_attention(options, false, &[&packed(q), &packed(k), &packed(v)], &[&expected.values]);
    }
}

#[test]
fn rotary_embedding_turns_pairs_by_their_position() {
    let (src, cos, sin) =
        (Array::random(&[2, 3, 4, 8], 1), Array::random(&[9, 3], 2), Array::random(&[9, 3], 3));
    let positions = Array::new(DataType::I64, &[2, 4], &[0.0, 1.0, 2.0, 3.0, 8.0, 5.0, 5.0, 0.0]);
    for interleaved in [false, true] {
        let element = |at: Vec<usize>| {
            let (head, i) = (src.slice(&at, &[3]), at[3]);
            let (pair, x, y) =
                if interleaved { (i / 2, i & !1, i | 1) } else { (i % 3, i % 3, i % 3 + 3) };
            let angle = [positions.at(&[at[0], at[2]]) as usize, pair];
            match i {
                6.. => head[i],
                _ if i == x => head[x] * cos.at(&angle) - head[y] * sin.at(&angle),
                _ => head[x] * sin.at(&angle) + head[y] * cos.at(&angle),
            }
        };
        let options = RotaryEmbeddingOptions::default().rotated(6).interleaved(interleaved);
        let op = RotaryEmbedding::new(
            &Context::default(),
            &src.info(),
            &cos.info(),
            Some(&positions.info()),
            &options,
        );
        let expected: Vec<_> = indices(&src.shape).map(element).collect();
        check(&op.unwrap(), &[&src, &cos, &sin, &positions], &[&expected], 1e-6);
    }
}

#[test]
fn an_empty_mask_at_an_odd_address_hides_every_key() -> Result<()> {
    let (ctx, options) =
        (Context::default(), AttentionOptions::default().scores(ScoreStage::Masked));
    let (x, words) = (TensorView::new(&[1.0f32; 2], [1, 1, 2, 1])?, [0u32; 1]);
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    let mask = TensorView::from_bytes(&bytes[1..], TensorInfo::new([2, 0], DataType::F32)?)?;
    let attention =
        Attention::new(&ctx, x.info(), x.info(), x.info(), Some(mask.info()), &options)?;
    let mut dst = Tensor::from_slice(&[9.0f32; 2], [1, 1, 2, 1])?;
    let mut scores = Tensor::from_slice(&[9.0f32; 4], [1, 1, 2, 2])?;
    let inputs = [x.clone(), x.clone(), x, mask];
    attention.execute(&ctx, TensorPack::new(&inputs, &mut [dst.view_mut(), scores.view_mut()]))?;
    assert_eq!(dst.as_slice::<f32>()?, [0.0; 2]);
    assert_eq!(scores.as_slice::<f32>()?, [f32::NEG_INFINITY; 4]);
    Ok(())
}
