//! One file for each subcommand.

mod bench;
mod classify;
mod generate;
mod info;
mod inspect;
mod run;

pub use bench::Bench;
pub use classify::Classify;
pub use generate::Generate;
pub use info::Info;
pub use inspect::Inspect;
pub use run::RunModel;
