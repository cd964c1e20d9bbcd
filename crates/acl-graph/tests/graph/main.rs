//! Whole graphs, compiled and run.

mod attention;
mod attention_identity;
mod builder;
mod control;
mod fusion;
mod half_precision;
mod identity;
mod memory;
mod networks;
mod random;
mod runs;
mod scratch;
mod tape;
mod threads;
mod weights;
