//! Turning a program and the shapes of its inputs into steps on one arena.
//!
//! Planning [walks](walk) the nodes until one needs the elements of a tensor that only the run can
//! give, such as a computed shape or the condition of an If. That is a *graph break*, and the steps
//! so far make a [`Segment`]. Once they have run, planning resumes with those elements as
//! constants. A Loop breaks the graph too, and planning resumes with the shapes of its results. Most
//! networks have a single segment.
//!
//! A segment is then *reshaped* for other shapes: the nodes whose inputs differ are replayed, and
//! its [layout] is checked and kept.

mod arena;
mod binding;
mod cache;
mod copy_elision;
mod entry;
mod graph_break;
mod in_place;
mod layout;
mod memory;
mod positions;
mod relocation;
mod schedule;
mod segment;
mod step;
mod walk;

pub(crate) use binding::{Binding, Request, StatePair, StateRule, Update};
pub(crate) use cache::SegmentCache;
pub(crate) use entry::Entry;
pub(crate) use graph_break::GraphBreak;
pub(crate) use memory::{Destination, GrowingBuffer, Memory};
pub(crate) use positions::Positions;
pub(crate) use segment::Segment;
pub(crate) use step::Step;
pub(crate) use walk::{Planning, holds, single};
