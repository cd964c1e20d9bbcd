//! Whole graphs, compiled and run.

mod attention;
mod attention_identity;
mod builder;
mod control;
mod fusion;
mod half_precision;
mod identity;
mod inference;
mod memory;
mod networks;
mod noise;
mod random;
mod runs;
mod scratch;
mod sessions;
mod small_targets;
mod tape;
mod threads;
mod weights;
