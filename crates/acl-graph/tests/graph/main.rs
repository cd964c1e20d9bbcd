//! Whole graphs, compiled and run.

mod fusion;
mod memory;
mod networks;
mod random;
mod runs;
mod tape;
