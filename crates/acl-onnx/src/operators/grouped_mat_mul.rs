//! GroupedMatMul, the layer of a mixture of experts.
//!
//! A loop visits the groups that any token has chosen, and multiplies all of a group's tokens at
//! once by its weights, where they lie. Gathering weights for each token would copy them as often.

use acl_core::DataType;
use acl_graph::ops::{BinaryOp, Indexing, ScatterOptions};
use acl_graph::{Iteration, Value};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[expanded("GroupedMatMul", grouped_mat_mul)];

fn grouped_mat_mul(node: &mut Node<'_, '_>) -> Translation {
    let ([tokens, weights, indices], [.., bias]) =
        (node.required_inputs()?, node.leading_inputs::<4>());
    let is_transposed = node.flag("transB", false)?;
    let columns = node.size_at(weights, if is_transposed { 1 } else { 2 });
    let [rows, chosen_rows] = [tokens, indices].map(|it| node.size_at(it, 0));
    let rows =
        node.checked_equal(rows, chosen_rows, "input and group_indices differ in their rows");
    let per_token = node.size_at(indices, 1);

    let choices = node.reshaped(indices, &[-1]);
    let choices = node.graph.cast(choices, DataType::I64);
    let is_natural = node.with_integer(BinaryOp::GreaterOrEqual, choices, 0);
    let choices = node.checked(choices, is_natural, "a group's index is negative");
    let used = used_groups(node, weights, choices);

    let (count, none) = (node.shape_of(used), node.graph.list(&[0i64]));
    let empty = [node.zeros(tokens, &[none, columns]), node.no_elements(DataType::I64)];
    let by_group = node.repeat(count, empty, |node, number, [results, order]| {
        let number = node.reshaped(number, &[1]);
        let group = node.item(used, number);
        let is_own = node.graph.binary(choices, group, BinaryOp::Equal);
        let places = places_of_nonzero(node, is_own);
        let own_rows = node.graph.binary(places, per_token, BinaryOp::Div);
        let (own_tokens, matrix) = (node.item(tokens, own_rows), entry(node, weights, group));
        let matrix = if is_transposed { node.graph.transpose(matrix) } else { matrix };
        let mut products = node.graph.mat_mul(own_tokens, matrix);
        if let Some(bias) = bias {
            let bias = entry(node, bias, group);
            products = node.graph.binary(products, bias, BinaryOp::Add);
        }
        let longer = [[results, products], [order, places]].map(|it| node.graph.concat(&it, 0));
        Ok(Iteration::new(longer))
    })?;

    let [results, order] = by_group.carried;
    let total = node.shape_of(choices);
    let ranks = node.count_to(total);
    let inverse = scattered(node, ranks, order, ranks);
    let results = node.item(results, inverse);
    Ok(vec![node.with_sizes(results, &[rows, per_token, columns])])
}

/// Those that `choices` name, each once.
fn used_groups(node: &mut Node<'_, '_>, weights: Value, choices: Value) -> Value {
    let groups = node.size_at(weights, 0);
    let (unused, marks) =
        (node.zeros(choices, &[groups]), node.with_integer(BinaryOp::Add, choices, 1));
    let marked = scattered(node, unused, choices, marks);
    places_of_nonzero(node, marked)
}

fn places_of_nonzero(node: &mut Node<'_, '_>, list: Value) -> Value {
    let coordinates = node.graph.non_zero(list);
    node.graph.squeeze(coordinates, &[0])
}

fn scattered(node: &mut Node<'_, '_>, list: Value, places: Value, updates: Value) -> Value {
    node.graph.scatter(list, places, updates, ScatterOptions::new(Indexing::Elements { axis: 0 }))
}

/// One entry of the first axis, as a view. `index` is a list of one.
fn entry(node: &mut Node<'_, '_>, src: Value, index: Value) -> Value {
    let next = node.with_integer(BinaryOp::Add, index, 1);
    let slice = node.items(src, Some(index), Some(next));
    node.graph.squeeze(slice, &[0])
}
