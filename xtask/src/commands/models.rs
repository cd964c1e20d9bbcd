//! `cargo xtask models`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use glob::Pattern;

use super::build::BinaryOption;
use crate::process::Run;
use crate::python::Python;
use crate::{bench, paths};

/// The language models, which `models/language.py` exports. They need tools of their own.
pub const DECODERS: &[&str] = &[
    GENAI_INT4,
    "smollm2-genai-f32",
    "smollm2-f32",
    "smollm2-f16",
    "smollm2-int8",
    "smollm2-q4",
    "smollm2-scatter",
    "gpt2-f32",
    "whisper-decoder",
    "whisper-decoder-int8",
];

/// The variants of MiniLM that optimum makes, in `models/variants.py`.
const PRESETS: &[&str] = &[
    "minilm-o1",
    "minilm-o2",
    "minilm-o3",
    "minilm-o4-f16",
    "minilm-arm64-int8",
    "minilm-avx2-int8",
    "minilm-vnni-int8",
];

/// The decoder that is raced against llama.cpp and onnxruntime-genai.
pub const GENAI_INT4: &str = "smollm2-genai-int4";

/// Export whole networks to ONNX, and check `acl run` on them against ONNX Runtime
#[derive(clap::Args)]
pub struct Models {
    /// Models, or patterns such as 'light-*' [default: all]
    #[arg(default_value = "*", hide_default_value = true)]
    names: Vec<String>,
    #[command(flatten)]
    binary: BinaryOption,
    /// Export without checking
    #[arg(long)]
    export_only: bool,
}

impl Models {
    pub fn run(self) -> Result<()> {
        let mut models = script(&self.names)?;
        if !self.export_only {
            models.arg("--acl").arg(self.binary.path()?);
            if reaches(&self.names, DECODERS)? {
                models.arg("--decoder-worker").arg(decoder_worker()?);
            }
        }
        models.run()
    }
}

/// The cache's folder of models, once it has those of these names or patterns.
pub fn exported(names: &[String]) -> Result<PathBuf> {
    let folder = folder()?;
    if !names.iter().all(|name| folder.join(name).exists()) {
        script(names)?.run()?;
    }
    Ok(folder)
}

/// Builds the program that generates text for the scripts.
pub fn decoder_worker() -> Result<PathBuf> {
    bench::build(paths::workspace(), &paths::target(), "decoder", "")
}

fn folder() -> Result<PathBuf> {
    Ok(paths::cache()?.join("models"))
}

fn script(patterns: &[String]) -> Result<Command> {
    let mut script = Python::heavy()?.module("models");
    script.arg(folder()?).args(patterns);
    if reaches(patterns, &[DECODERS, PRESETS].concat())? {
        script.arg("--optimum-python").arg(Python::optimum()?.interpreter());
    }
    if reaches(patterns, DECODERS)? {
        script.arg("--genai-python").arg(Python::genai()?.interpreter());
    }
    Ok(script)
}

fn reaches(patterns: &[String], names: &[&str]) -> Result<bool> {
    let patterns: Vec<_> = patterns.iter().map(|it| Pattern::new(it)).collect::<Result<_, _>>()?;
    Ok(names.iter().any(|name| patterns.iter().any(|pattern| pattern.matches(name))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_patterns_that_reach_a_decoder_need_its_tools() {
        let needs = |pattern: &str| reaches(&[pattern.into()], DECODERS).unwrap();
        assert_eq!(["*", "gpt2*", "whisper-decoder"].map(needs), [true; 3]);
        assert_eq!(["op-*", "gpt2-dynamo", "whisper-encoder*"].map(needs), [false; 3]);
    }
}
