//! What every task needs: the folders of the project, and ways to run programs.

pub mod paths;
pub mod process;
