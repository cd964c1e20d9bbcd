//! `cargo xtask models`.

use std::path::PathBuf;

use anyhow::Result;

use super::build::BinaryOption;
use crate::paths;
use crate::process::Run;
use crate::python::Python;

/// Export whole networks to ONNX, and check `acl run` on them against ONNX Runtime
#[derive(clap::Args)]
pub struct Models {
    /// Models, or patterns such as 'light-*' [default: all]
    names: Vec<String>,
    #[command(flatten)]
    binary: BinaryOption,
    /// Export without checking
    #[arg(long)]
    export_only: bool,
}

impl Models {
    pub fn run(self) -> Result<()> {
        let mut models = Python::heavy()?.module("models");
        models.arg(paths::cache()?.join("models")).args(self.names);
        if !self.export_only {
            models.arg("--acl").arg(self.binary.path()?);
        }
        models.run()
    }
}

/// The cache's folder of models, once it has those of these names or patterns.
pub fn exported(names: &[String]) -> Result<PathBuf> {
    let folder = paths::cache()?.join("models");
    if !names.iter().all(|name| folder.join(name).exists()) {
        Python::heavy()?.module("models").arg(&folder).args(names).run()?;
    }
    Ok(folder)
}
