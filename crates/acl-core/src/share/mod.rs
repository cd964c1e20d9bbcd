//! Dividing memory into parts that are safe to use at the same time.
//!
//! The proofs of disjointness live here, so that operators and the graph need no `unsafe`.
#![allow(unsafe_code)]

mod dealer;
mod grid;
mod regions;
mod split;

pub use dealer::{Dealer, Slots};
pub use grid::Grid;
pub use regions::Regions;
pub use split::{Chunks, Split, Tiles};
