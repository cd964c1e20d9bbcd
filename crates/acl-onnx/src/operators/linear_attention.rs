//! LinearAttention, as a loop over the tokens in f32.
//!
//! The state is `[batch, key heads, value heads of each, key size, value size]`, and a token's
//! vectors are rows with the same leading axes. So heads are shared by broadcasting.

use acl_core::{DataType, Result, ensure};
use acl_graph::ops::{BinaryOp, Indexing, UnaryOp};
use acl_graph::{Iteration, Value};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[expanded("LinearAttention", linear_attention)];

/// The position of the output that has the state after each token.
const TRAJECTORY: usize = 2;

struct Heads {
    query: usize,
    key: usize,
    value: usize,
}

/// The inputs, with the tokens as their second axis.
struct Tokens {
    query: Value,
    key: Value,
    value: Value,
    /// The factor, not its logarithm.
    decay: Option<Value>,
    beta: Option<Value>,
}

fn linear_attention(node: &mut Node<'_, '_>) -> Translation {
    let [query, key, value] = node.required_inputs()?;
    let [.., past, decay, beta] = node.leading_inputs::<6>();
    check_rule(node, decay.is_some(), beta.is_some())?;
    let (heads, scale) = (Heads::read(node)?, node.float("scale", 0.0)?);
    node.ignore::<i64>("chunk_size")?;

    let [batch, length] = [0, 1].map(|axis| node.size_at(query, axis));
    let [one, key_heads, value_heads, queries_per_key, values_per_key] =
        [1, heads.key, heads.value, heads.query / heads.key, heads.value / heads.key]
            .map(|count| node.graph.list(&[count as i64]));
    let (key_size, value_size) =
        (head_size(node, key, heads.key), head_size(node, value, heads.value));
    let arranged = |node: &mut Node<'_, '_>, src, [shared, rows, columns]: [Value; 3]| {
        let src = node.graph.cast(src, DataType::F32);
        node.with_sizes(src, &[batch, length, key_heads, shared, rows, columns])
    };
    let tokens = Tokens {
        query: arranged(node, query, [one, queries_per_key, key_size]),
        key: arranged(node, key, [one, one, key_size]),
        value: arranged(node, value, [values_per_key, one, value_size]),
        decay: decay.map(|decay| {
            let size = head_size(node, decay, heads.value);
            let logarithm = arranged(node, decay, [values_per_key, size, one]);
            node.graph.unary(logarithm, UnaryOp::Exp)
        }),
        beta: beta.map(|beta| {
            let for_each_head = node.graph.expand(beta, value_heads);
            arranged(node, for_each_head, [values_per_key, one, one])
        }),
    };

    let mut state_shape = node.graph.concat(&[batch, value_heads, key_size, value_size], 0);
    if let Some(past) = past {
        let given = node.shape_of(past);
        state_shape = node.checked_equal(state_shape, given, "past_state does not suit the heads");
    }
    let first = match past {
        Some(past) => node.graph.cast(past, DataType::F32),
        None => node.zeros(tokens.key, &[state_shape]),
    };
    let first = node.with_sizes(first, &[batch, key_heads, values_per_key, key_size, value_size]);
    let has_trajectory = node.output_count() > TRAJECTORY;
    let steps = node.repeat(length, [first], |node, number, [state]| {
        let (state, output) = tokens.step(node, number, state);
        let iteration = Iteration::new([state]).scan(output, DataType::F32, []);
        Ok(if has_trajectory { iteration.scan(state, DataType::F32, []) } else { iteration })
    })?;

    let width = node.with_integer(BinaryOp::Mul, value_size, heads.query.max(heads.value) as i64);
    let output = node.with_sizes(steps.stacks[0], &[length, batch, width]);
    let output = node.graph.permute(output, &[1, 0, 2]);
    let scale =
        if scale == 0.0 { node.inverse_root(key_size, output) } else { node.graph.scalar(scale) };
    let output = node.graph.binary(output, scale, BinaryOp::Mul);

    let mut states = vec![node.with_sizes(steps.carried[0], &[state_shape])];
    if let Some(&trajectory) = steps.stacks.get(1) {
        let trajectory = node.with_sizes(trajectory, &[length, state_shape]);
        states.push(node.graph.permute(trajectory, &[1, 0, 2, 3, 4]));
    }
    let output = node.graph.cast_like(output, query);
    let states = states.into_iter().map(|it| node.graph.cast_like(it, past.unwrap_or(query)));
    Ok([output].into_iter().chain(states).collect())
}

/// The rule says only which of the two inputs there are.
fn check_rule(node: &mut Node<'_, '_>, has_decay: bool, has_beta: bool) -> Result<()> {
    let rules = [
        ("gated_delta", (true, true)),
        ("gated", (true, false)),
        ("delta", (false, true)),
        ("linear", (false, false)),
    ];
    let (is_gated, is_delta) = node.choice("update_rule", &rules)?;
    ensure!(has_decay == is_gated, "decay must be given for the gated rules, and for no others");
    ensure!(has_beta == is_delta, "beta must be given for the delta rules, and for no others");
    Ok(())
}

/// Of `[batch, length, heads * size]`.
fn head_size(node: &mut Node<'_, '_>, src: Value, heads: usize) -> Value {
    let width = node.size_at(src, 2);
    node.with_integer(BinaryOp::Div, width, heads as i64)
}

impl Heads {
    fn read(node: &mut Node<'_, '_>) -> Result<Self> {
        let (query, key) = (node.size("q_num_heads", None)?, node.size("kv_num_heads", None)?);
        ensure!(
            query > 0 && query.is_multiple_of(key),
            "q_num_heads is {query}, which is no positive multiple of kv_num_heads, {key}"
        );
        let value = node.size("v_num_heads", Some(0))?;
        ensure!(
            value == 0 || query == key && value.is_multiple_of(key),
            "v_num_heads is {value}, so the other heads must be as many as each other and divide it"
        );
        Ok(Self { query, key, value: value.max(key) })
    }
}

impl Tokens {
    /// The state after token `number`, and its output before scaling.
    fn step(&self, node: &mut Node<'_, '_>, number: Value, mut state: Value) -> (Value, Value) {
        let graph = &mut *node.graph;
        let mut of_token = |src| graph.gather(src, number, Indexing::Slices { axis: 1 });
        let [query, key, mut update] = [self.query, self.key, self.value].map(&mut of_token);
        let [decay, beta] = [self.decay, self.beta].map(|src| src.map(&mut of_token));
        if let Some(decay) = decay {
            state = graph.binary(state, decay, BinaryOp::Mul);
        }
        if let Some(beta) = beta {
            let recalled = graph.mat_mul(key, state);
            let error = graph.binary(update, recalled, BinaryOp::Sub);
            update = graph.binary(error, beta, BinaryOp::Mul);
        }
        let column = graph.transpose(key);
        let outer_product = graph.binary(column, update, BinaryOp::Mul);
        let state = graph.binary(state, outer_product, BinaryOp::Add);
        (state, graph.mat_mul(query, state))
    }
}
