//! `acl run`.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::feeds::InputFiles;
use crate::network::Network;
use crate::tensor_files::{self, Format};
use crate::terminal::printable;
use crate::whole_file;

/// Run a model once, from files of inputs to a file of outputs
#[derive(clap::Args)]
pub struct RunModel {
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    inputs: InputFiles,
    /// The .safetensors or .npz file to write
    #[arg(long, value_name = "FILE")]
    outputs: PathBuf,
}

impl RunModel {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        Format::of(&self.outputs)?;
        whole_file::check(&self.outputs)?;
        let ctx = self.network.execution.context()?;
        let (graph, feeds) = (self.network.load()?, self.inputs.read()?);
        let outputs = self.network.compile(&ctx, graph, &feeds)?.run(&feeds.views())?;
        // A model may list an output twice, but a file cannot.
        let mut names = HashSet::new();
        let distinct = outputs.iter().filter(|&(name, _)| names.insert(name));
        let views: Vec<_> = distinct.map(|(name, tensor)| (name, tensor.view())).collect();
        tensor_files::write(&self.outputs, &views)?;
        for (name, view) in views {
            writeln!(out, "{}: {}", printable(name), view.info())?;
        }
        Ok(())
    }
}
