//! `cargo xtask compare`.

use anyhow::Result;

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
    /// The other engines
    #[arg(long, value_delimiter = ',', default_values = ENGINES, value_parser = ENGINES)]
    engines: Vec<String>,
    /// The turns that each engine takes
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

const ENGINES: [&str; 4] = ["onnxruntime", "openvino", "ncnn", "rten"];

impl Compare {
    pub fn run(self) -> Result<()> {
        let (python, folder) = (Python::heavy()?, paths::cache()?.join("models"));
        if !self.models.iter().all(|name| folder.join(name).exists()) {
            python.module("models").arg(&folder).args(&self.models).run()?;
        }
        let features = if self.engines.iter().any(|engine| engine == "rten") { "rten" } else { "" };
        let worker = bench::build(paths::workspace(), &paths::target(), "worker", features)?;
        let mut compare = python.module("compare");
        compare.arg(folder).args(&self.models);
        compare.arg("--worker").arg(worker).arg("--output").arg(bench::folder());
        compare.args(["--commit", &bench::current_commit()?, "--rounds", &self.rounds.to_string()]);
        compare.arg("--threads").args(self.threads.iter().map(u16::to_string));
        compare.arg("--engines").args(self.engines).run()
    }
}
