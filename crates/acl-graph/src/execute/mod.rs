//! Running a compiled program, segment by segment.

mod executable;
mod feed;
mod loops;
mod outputs;
mod states;

pub(crate) use executable::{Executable, Job, Resources, Scratch};
pub(crate) use outputs::CallerBuffers;
pub(crate) use states::States;
