//! `cargo xtask conformance`.

use anyhow::Result;

use super::build::BinaryOption;
use crate::paths;
use crate::process::Run;
use crate::python::Python;

/// Run ONNX's node tests through `acl run`
#[derive(clap::Args)]
pub struct Conformance {
    /// Run only the cases whose name contains this
    filter: Option<String>,
    #[command(flatten)]
    binary: BinaryOption,
    /// Turn the graph optimiser off
    #[arg(long)]
    no_optimize: bool,
}

impl Conformance {
    pub fn run(self) -> Result<()> {
        Python::light()?
            .module("conformance")
            .arg(self.binary.path()?)
            .arg(paths::target().join("conformance"))
            .args(self.filter)
            .args(self.no_optimize.then_some("--no-optimize"))
            .run()
    }
}
