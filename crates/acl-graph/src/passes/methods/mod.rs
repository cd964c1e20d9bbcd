//! The passes that choose how layers are computed.
//!
//! They alone may read guessed sizes. What they make gives the same results at any other size.

mod conv_chains;
mod conv_layer;
mod depthwise_norms;
pub(super) mod guessing;
mod half_precision;
mod node_order;
mod pack_weights;
mod recent;

use acl_core::Result;

use super::editor::Editor;

pub(super) fn optimize(graph: &mut Editor<'_>) {
    depthwise_norms::run(graph);
    half_precision::run(graph);
    conv_chains::run(graph);
    node_order::run(graph);
}

/// The first is the main graph, and the others are bodies.
pub(super) fn pack(graphs: &mut [Editor<'_>]) -> Result<()> {
    pack_weights::run(graphs)
}
