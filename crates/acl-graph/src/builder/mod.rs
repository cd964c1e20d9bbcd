//! Describing a network. `graph` has the [`Graph`] itself, and each other file gives it the methods
//! for one family of nodes.

mod attention;
mod control;
mod elementwise;
mod graph;
mod indexing;
mod layers;
mod movement;
mod normalization;
mod packing;
mod quantized;
mod random;
mod recurrent;
mod reduction;
mod views;
mod vision;

pub use attention::{AttentionInputs, AttentionOutputs};
pub use control::{Iteration, LoopOutputs, add_control};
pub use graph::{
    Graph, Value, add_input, add_node, add_output, constant_of, declare_output, new_body,
};
pub use indexing::UniqueOutputs;
pub use layers::Deformation;
pub use recurrent::{RecurrentInputs, RecurrentOutputs};
pub use vision::Detections;
