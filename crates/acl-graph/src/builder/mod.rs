//! Describing a network. `graph` has the [`Graph`] itself, and each other file gives it the methods
//! for one family of nodes.

mod control;
mod elementwise;
mod graph;
mod layers;
mod movement;
mod normalization;
mod reduction;
mod views;

pub use control::{Iteration, LoopOutputs, add_control};
pub use graph::{Graph, Value, add_input, add_node, add_output, constant_of, new_body};
