//! Operators that draw random numbers.

use acl_core::{DataType, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::internal::ports::SRC;
use acl_graph::ops::{BinaryOp, Distribution, RandomOptions};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("Bernoulli", bernoulli),
    expanded("Multinomial", multinomial),
    expanded("RandomNormal", |node| draw(node, of_stated_shape, normal)),
    expanded("RandomNormalLike", |node| draw(node, |node| node.input(SRC), normal)),
    expanded("RandomUniform", |node| draw(node, of_stated_shape, uniform)),
    expanded("RandomUniformLike", |node| draw(node, |node| node.input(SRC), uniform)),
];

fn draw(
    node: &mut Node<'_, '_>,
    like: fn(&mut Node<'_, '_>) -> Result<Value>,
    distribution: fn(&mut Node<'_, '_>) -> Result<Distribution>,
) -> Translation {
    let options = RandomOptions::new(distribution(node)?).data_type(node.element_type("dtype")?);
    let (like, seed) = (like(node)?, seed(node)?);
    Ok(vec![node.graph.random(like, options, seed)])
}

/// A tensor of `f32` that takes no memory.
fn of_stated_shape(node: &mut Node<'_, '_>) -> Result<Value> {
    let shape: &[i64] = node.required("shape")?;
    let (zero, shape) = (node.graph.scalar(0.0f32), node.graph.list(shape));
    Ok(node.graph.expand(zero, shape))
}

fn normal(node: &mut Node<'_, '_>) -> Result<Distribution> {
    let (mean, deviation) = (node.float("mean", 0.0)?, node.float("scale", 1.0)?);
    Ok(Distribution::Normal { mean, deviation })
}

fn uniform(node: &mut Node<'_, '_>) -> Result<Distribution> {
    Ok(Distribution::Uniform { low: node.float("low", 0.0)?, high: node.float("high", 1.0)? })
}

fn seed(node: &mut Node<'_, '_>) -> Result<Option<u64>> {
    Ok(node.attribute::<f32>("seed")?.map(|seed| seed.to_bits().into()))
}

fn bernoulli(node: &mut Node<'_, '_>) -> Translation {
    let (src, seed) = (node.input(SRC)?, seed(node)?);
    let chances = node.add(Op::Widen, &[src]);
    let drawn = node.graph.random(chances, Distribution::Uniform { low: 0.0, high: 1.0 }, seed);
    let hits = node.graph.binary(drawn, chances, BinaryOp::Less);
    Ok(vec![match node.element_type("dtype")? {
        Some(to) => node.graph.cast(hits, to),
        None => node.graph.cast_like(hits, src),
    }])
}

fn multinomial(node: &mut Node<'_, '_>) -> Translation {
    let to = node.element_type("dtype")?.unwrap_or(DataType::I32);
    ensure!(matches!(to, DataType::I32 | DataType::I64), "dtype is {to}, but must be i32 or i64");
    let (logits, samples, seed) =
        (node.input(SRC)?, node.size("sample_size", Some(1))?, seed(node)?);
    let classes = node.graph.multinomial(logits, samples, seed);
    Ok(vec![node.graph.cast(classes, to)])
}
