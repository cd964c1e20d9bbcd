//! `cargo xtask web`.

use std::num::NonZeroUsize;
use std::slice;

use anyhow::Result;

use super::models;
use crate::node;
use crate::process::Run;
use crate::toolchain::Toolchain;

const PEER_VERSION: &str = "1.31.1";

/// Race a model as WebAssembly against onnxruntime-web, under Node on one thread
#[derive(clap::Args)]
pub struct Web {
    /// One of `cargo xtask models` that has one input and one output, both of f32
    #[arg(default_value = "mobilenetv2")]
    model: String,
    /// The timed runs of each engine
    #[arg(long, default_value = "100")]
    rounds: NonZeroUsize,
}

impl Web {
    pub fn run(self) -> Result<()> {
        let model = models::exported(slice::from_ref(&self.model))?.join(&self.model);
        let peer = node::package("onnxruntime-web", PEER_VERSION)?;
        let toolchain = Toolchain::named("wasm")?;
        toolchain.cargo("build")?.args(["--release", "--package=wasm-model"]).run()?;
        let module = toolchain.output("release").join("wasm_model.wasm");
        let mut race = node::program("node")?;
        race.args([node::script("race.mjs"), module, peer, model]);
        race.arg(self.rounds.to_string()).run()
    }
}
