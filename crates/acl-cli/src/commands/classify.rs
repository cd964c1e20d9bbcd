//! `acl classify`.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use acl_graph::networks::ResNet;
use acl_graph::{Error, TensorView};
use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::hub::{Hub, PinnedFile};
use crate::network::Execution;
use crate::terminal::{printable, printable_json};
use crate::{photo, tensor_files};

const CONFIG: PinnedFile = PinnedFile {
    repository: "microsoft/resnet-50",
    commit: "34c2154c194f829b11125337b98c8f5f9965ff19",
    name: "config.json",
    bytes: 69_556,
    sha256: "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
};
const WEIGHTS: PinnedFile = PinnedFile {
    name: "model.safetensors",
    bytes: 102_482_854,
    sha256: "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
    ..CONFIG
};

/// Name what a photo shows, with ResNet-50
#[derive(clap::Args)]
pub struct Classify {
    /// A JPEG or PNG file
    photo: PathBuf,
    /// The number of labels to print
    #[arg(long, value_name = "K", default_value_t = 5)]
    top: usize,
    /// A folder with microsoft/resnet-50's model.safetensors and config.json, instead of a download
    #[arg(long, value_name = "DIR")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    execution: Execution,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Classify {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let (ctx, image) = (self.execution.context()?, photo::load(&self.photo)?);
        let config = self.file(&CONFIG)?;
        let labels =
            labels(&config).with_context(|| format!("cannot read {}", config.display()))?;
        let path = self.file(&WEIGHTS)?;
        let mut weights: HashMap<_, _> = tensor_files::read(&path)?.into_iter().collect();
        let graph = ResNet::Depth50.with_weights(|name, _| {
            weights.remove(name).ok_or_else(|| Error::invalid(format_args!("{name} is missing")))
        });
        let graph = graph.with_context(|| format!("{} is not ResNet-50", path.display()))?;

        let mut outputs = graph
            .compile(&ctx)?
            .run(&[("input", TensorView::new(&image, photo::SHAPE)?)])?
            .into_tensors();
        let probabilities = outputs[0].as_mut_slice::<f32>()?;
        acl_kernels::softmax(probabilities);
        let mut ranking: Vec<_> = probabilities.iter().copied().enumerate().collect();
        ranking.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        let label = |class: usize| {
            labels.get(&class.to_string()).cloned().unwrap_or(format!("class {class}"))
        };
        let mut best = ranking.into_iter().take(self.top).map(|(class, p)| (label(class), p));

        if self.json {
            let list: Value =
                best.map(|(label, p)| json!({ "label": label, "probability": p })).collect();
            return Ok(writeln!(out, "{}", printable_json(&list))?);
        }
        Ok(best
            .try_for_each(|(label, p)| writeln!(out, "{:5.1}%  {}", 100.0 * p, printable(label)))?)
    }

    fn file(&self, file: &PinnedFile) -> Result<PathBuf> {
        match &self.weights {
            Some(folder) => Ok(folder.join(file.name)),
            None => Hub::from_env()?.fetch(file),
        }
    }
}

/// The labels, keyed by the number of their class as text.
fn labels(config: &Path) -> Result<HashMap<String, String>> {
    let mut config: Value = serde_json::from_slice(&std::fs::read(config)?)?;
    Ok(serde_json::from_value(config.get_mut("id2label").context("it has no id2label")?.take())?)
}
