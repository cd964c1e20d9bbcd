//! `cargo xtask compare`.

use anyhow::Result;

use super::models::exported;
use crate::bench;
use crate::paths;
use crate::process::Run;
use crate::python::Python;

const MODELS: &[&str] = &[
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

/// Time acl alternately with ONNX Runtime, OpenVINO, ncnn and rten on the same ONNX files
#[derive(clap::Args)]
pub struct Compare {
    /// Names from `cargo xtask models`, or patterns: 'op-*' is the sweep of single operators
    #[arg(default_values = MODELS, hide_default_value = true)]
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
    /// The turns that each engine takes, unless a row has to be repeated
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

const ENGINES: [&str; 4] = ["onnxruntime", "openvino", "ncnn", "rten"];

impl Compare {
    pub fn run(mut self) -> Result<()> {
        if self.engines.is_empty() && self.baseline.is_none() {
            self.engines = ENGINES.map(String::from).into();
        }
        let (python, folder) = (Python::heavy()?, exported(&self.models)?);
        let features = if self.engines.iter().any(|engine| engine == "rten") { "rten" } else { "" };
        let worker = bench::build(paths::workspace(), &paths::target(), "worker", features)?;
        let mut compare = python.module("compare");
        compare.arg(folder).args(&self.models);
        compare.arg("--worker").arg(worker).arg("--output").arg(bench::folder());
        compare.args(["--commit", &bench::current_commit()?, "--rounds", &self.rounds.to_string()]);
        if let Some(revision) = &self.baseline {
            let worker = bench::build_revision(revision, "worker")?;
            compare.arg(format!("--baseline={revision}")).arg("--baseline-worker").arg(worker);
        }
        compare.arg("--threads").args(self.threads.iter().map(u16::to_string));
        compare.arg("--engines").args(self.engines).run()
    }
}
