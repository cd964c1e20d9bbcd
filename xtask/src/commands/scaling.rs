//! `cargo xtask scaling`.

use anyhow::Result;

use super::build::BinaryOption;
use crate::paths;
use crate::process::Run;
use crate::python::Python;

/// Measure how the time and memory of loading a model grow from 10,000 to 100,000 nodes
#[derive(clap::Args)]
pub struct Scaling {
    #[command(flatten)]
    binary: BinaryOption,
}

impl Scaling {
    pub fn run(self) -> Result<()> {
        let folder = paths::target().join("scaling");
        Python::light()?.module("scaling").arg(self.binary.path()?).arg(folder).run()
    }
}
