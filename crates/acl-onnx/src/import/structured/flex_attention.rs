//! FlexAttention: attention whose scores and weights pass through bodies.
//!
//! It is spelt out with the bodies inlined, so the optimiser fuses it where they only scale or mask.

use acl_core::{Result, bail};
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::ops::{BinaryOp, SoftmaxOptions};

use super::Call;
use crate::import::Importer;
use crate::import::datum::Datum;
use crate::node::Node;
use crate::tensors::data_type;

pub(super) fn translate<'a>(
    importer: &mut Importer<'a, '_>,
    call: &mut Call<'a, '_>,
) -> Result<Vec<Datum>> {
    let precision = call.attributes.take("softmax_precision")?.map(data_type).transpose()?;
    let node = &mut importer.builder();
    let given = [call.tensor(node, 0)?, call.tensor(node, 1)?, call.tensor(node, 2)?];
    let [query, key, value] = given.map(|input| node.add(Op::Widen, &[input]));
    let [key, value] = [key, value].map(|shared| for_each_head(node, shared, query));

    let transposed = node.graph.permute(key, &[0, 1, 3, 2]);
    let scores = node.graph.mat_mul(query, transposed);
    let scale = match call.attributes.take("scale")? {
        Some(scale) => node.number_like(scale, query),
        None => {
            let size = node.size_along(query, 3);
            node.inverse_root(size, query)
        }
    };
    let scores = node.graph.binary(scores, scale, BinaryOp::Mul);
    let scores = precision.map_or(scores, |to| node.graph.cast(scores, to));
    let scores = modified(importer, call, "score_mod", scores)?;
    let weights = importer.graph.softmax(scores, &SoftmaxOptions::new(-1));
    let weights = modified(importer, call, "prob_mod", weights)?;

    let graph = &mut importer.graph;
    let weights = graph.cast_like(weights, value);
    let result = graph.mat_mul(weights, value);
    Ok(vec![graph.cast_like(result, given[0]).into()])
}

/// Keys or values, with each head repeated for the heads of `query` that share it.
fn for_each_head(node: &mut Node<'_, '_>, shared: Value, query: Value) -> Value {
    let [batch, own_heads, length, size] = [0, 1, 2, 3].map(|axis| node.size_at(shared, axis));
    let heads = node.size_at(query, 1);
    let repeats = node.graph.binary(heads, own_heads, BinaryOp::Div);
    let grouped = node.graph.unsqueeze(shared, &[2]);
    let shape = node.graph.concat(&[batch, own_heads, repeats, length, size], 0);
    let repeated = node.graph.expand(grouped, shape);
    node.with_sizes(repeated, &[batch, heads, length, size])
}

fn modified<'a>(
    importer: &mut Importer<'a, '_>,
    call: &mut Call<'a, '_>,
    name: &str,
    src: Value,
) -> Result<Value> {
    let Some(body) = call.attributes.take(name)? else { return Ok(src) };
    match importer.inline_tensors(body, [src], call.scope)?[..] {
        [result] => Ok(result),
        _ => bail!("{name} must have one output"),
    }
}
