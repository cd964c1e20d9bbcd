//! `cargo xtask compare`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use glob::{MatchOptions, Pattern};

use super::models::{DECODERS, GENAI_INT4, decoder_worker, exported};
use crate::process::Run;
use crate::python::Python;
use crate::{bench, git, paths};

const NETWORKS: &[&str] = &[
    "resnet18",
    "resnet50",
    "mobilenetv2",
    "efficientnet-b0",
    "vit-b16",
    "minilm",
    "attention",
    "resnext50",
    "regnety-800mf",
    "mobilenetv3",
    "densenet121",
    "convnext-t",
    "swin-t",
    "shufflenetv2",
    "squeezenet",
    "googlenet",
    "resnet50-int8",
    "mobilenetv2-int8",
    "minilm-int8",
];

/// Time acl alternately with ONNX Runtime, OpenVINO, ncnn, rten, llama.cpp and onnxruntime-genai
#[derive(clap::Args)]
pub struct Compare {
    /// Names from `cargo xtask models`, or patterns: 'op-*' is the sweep of single operators
    #[arg(default_values = [NETWORKS, DECODERS].concat(), hide_default_value = true)]
    models: Vec<String>,
    /// The numbers of threads
    #[arg(long, value_delimiter = ',', default_value = "1,2", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Vec<u16>,
    /// The other engines [default: all of them, or none with --baseline]
    #[arg(long, value_delimiter = ',', value_parser = ENGINES)]
    engines: Vec<String>,
    /// Time this revision of acl too, and fail if a model has become over 2% slower
    #[arg(long, value_name = "REV")]
    baseline: Option<String>,
    /// The turns that each engine takes, unless a row has to be repeated [default: 7, and 3 for
    /// language models]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
}

const ENGINES: [&str; 6] = ["onnxruntime", "openvino", "ncnn", "rten", "llama.cpp", "genai"];

impl Compare {
    pub fn run(mut self) -> Result<()> {
        if self.engines.is_empty() && self.baseline.is_none() {
            self.engines = ENGINES.map(String::from).into();
        }
        let (decoders, networks): (Vec<_>, Vec<_>) = matching(&self.models)?
            .into_iter()
            .partition(|model| DECODERS.iter().any(|name| model.ends_with(name)));
        // A network that has slowed down should not hide the figures of the decoders.
        let outcome = if networks.is_empty() { Ok(()) } else { self.time_networks(&networks) };
        outcome.and(if decoders.is_empty() { Ok(()) } else { self.time_decoders(&decoders) })
    }

    fn time_networks(&self, models: &[PathBuf]) -> Result<()> {
        let features = if self.races("rten") { "rten" } else { "" };
        let worker = bench::build(paths::workspace(), &paths::target(), "worker", features)?;
        let mut script = self.script("compare", models, &worker, 7)?;
        if let Some(revision) = &self.baseline {
            script.arg("--baseline-worker").arg(bench::build_revision(revision, "worker")?);
        }
        script.run()
    }

    fn time_decoders(&self, models: &[PathBuf]) -> Result<()> {
        let mut script = self.script("decoders", models, &decoder_worker()?, 3)?;
        if let Some(revision) = &self.baseline {
            ensure!(git::commit(revision).is_some(), "git knows no commit {revision}");
            if !git::has_file(revision, "benches/src/bin/decoder.rs") {
                eprintln!("The language models are left out: {revision} cannot generate text");
                return Ok(());
            }
            script.arg("--baseline-worker").arg(bench::build_revision(revision, "decoder")?);
        }
        if models.iter().any(|model| model.ends_with(GENAI_INT4)) {
            if self.races("genai") {
                script.arg("--genai-python").arg(Python::genai()?.interpreter());
            }
            if self.races("llama.cpp") {
                script.arg("--llama-python").arg(Python::llama_cpp()?.interpreter());
            }
        }
        script.run()
    }

    fn races(&self, engine: &str) -> bool {
        self.engines.iter().any(|name| name == engine)
    }

    /// A script with the arguments that `compare/arguments.py` reads.
    fn script(
        &self,
        name: &str,
        models: &[PathBuf],
        worker: &Path,
        rounds: u16,
    ) -> Result<Command> {
        let mut script = Python::heavy()?.module(name);
        script.args(models).arg("--worker").arg(worker).arg("--output").arg(bench::folder());
        script.args(["--commit", &bench::current_commit()?]);
        script.arg(format!("--rounds={}", self.rounds.unwrap_or(rounds)));
        script.args(self.baseline.iter().map(|revision| format!("--baseline={revision}")));
        script.arg("--threads").args(self.threads.iter().map(u16::to_string));
        script.arg("--engines").args(&self.engines);
        Ok(script)
    }
}

/// The folders of the models of these names or patterns, which are exported first.
fn matching(patterns: &[String]) -> Result<Vec<PathBuf>> {
    let folder = Pattern::escape(&exported(patterns)?.to_string_lossy());
    // The folders of unfinished exports begin with a dot.
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let mut models = Vec::new();
    for pattern in patterns {
        for model in glob::glob_with(&format!("{folder}/{pattern}"), options)? {
            models.push(model?);
        }
    }
    Ok(models)
}
