//! Turning a program and the shapes of its inputs into steps on one arena.
//!
//! Planning walks the nodes until one needs the elements of a tensor that only the run can give,
//! such as a computed shape. That is a *graph break*, and the steps so far make a [`Segment`]. Once
//! they have run, planning resumes with those elements as constants. Most networks have a single
//! segment.
//!
//! An If or a Loop breaks the graph too. It runs as a [`Call`], and planning resumes with the
//! shapes of its results.

mod arena;
mod cache;
mod copy_elision;
mod in_place;
mod memory;
pub(crate) mod planner;
mod relocation;
mod schedule;
mod segment;
mod step;

pub(crate) use cache::SegmentCache;
pub(crate) use memory::Memory;
pub(crate) use segment::{Call, End, Segment};
