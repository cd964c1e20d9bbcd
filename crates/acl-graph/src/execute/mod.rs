//! Running a compiled program, segment by segment.

mod control;
mod executable;
mod feed;
mod key;
mod resources;

pub(crate) use executable::{Executable, Scratch};
pub(crate) use resources::Resources;
