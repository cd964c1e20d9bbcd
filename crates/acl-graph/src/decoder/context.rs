//! The most tokens that a decoder's own tensors allow.

use std::collections::{HashMap, HashSet};

use acl_runtime::internal::CacheUpdateMode;
use acl_runtime::ops::Indexing;

use super::roles::Role;
use crate::ir::ports::{SRC, cache_update, gather, rotary};
use crate::ir::{Op, Program, ValueId};
use crate::signature::Dim;
use crate::slot::resolved;

/// The rows of the shortest constant table that positions index.
pub(super) fn table_rows(program: &Program) -> Option<usize> {
    let given = program.inputs.iter().filter(|(input, _)| {
        matches!(Role::of(input), Some(Role::Positions | Role::CachePositions))
    });
    let mut positions: HashSet<ValueId> = given.map(|(_, value)| *value).collect();
    let tables = program.nodes.iter().filter_map(|node| {
        let has_positions = |port| node.input(port).is_some_and(|it| positions.contains(&it));
        match node.op {
            Op::Gather(Indexing::Slices { axis: 0 }) if has_positions(gather::INDICES) => {
                node.input(SRC)
            }
            Op::RotaryEmbedding(..) if node.inputs.has(rotary::POSITIONS) => {
                node.input(rotary::COSINES)
            }
            Op::Identity | Op::Reshape { .. } | Op::Unsqueeze | Op::Cast(_)
                if has_positions(SRC) =>
            {
                positions.insert(node.outputs[0]);
                None
            }
            _ => None,
        }
    });
    tables.filter_map(|table| program.constant(table)?.info.shape().first().copied()).min()
}

/// The length of each cache that is an input and does not grow.
pub(super) fn static_lengths(program: &Program) -> Vec<&Dim> {
    let inputs: HashMap<_, _> =
        program.inputs.iter().map(|(input, value)| (*value, input)).collect();
    let lengths = program.nodes.iter().filter_map(|node| {
        let Op::CacheUpdate { axis, mode: CacheUpdateMode::Linear } = node.op else { return None };
        let dims = inputs.get(&node.input(cache_update::CACHE)?)?.dims()?;
        Some(&dims[resolved(axis, dims.len())?])
    });
    lengths.collect()
}
