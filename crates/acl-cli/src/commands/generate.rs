//! `acl generate`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use acl_graph::Decoder;
use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;

use crate::language_model::LanguageModel;
use crate::network::Execution;
use crate::profile::median;
use crate::terminal::{printable_json, printable_lines};

/// The most tokens of a prompt that one run takes. Masks grow with the square of this.
const MAX_PREFILL: usize = 2048;

/// Continue a text with a language model, taking the likeliest token each time
#[derive(clap::Args)]
pub struct Generate {
    /// A folder with model.onnx and tokenizer.json
    model: PathBuf,
    /// The text to continue
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: String,
    /// The most tokens to add
    #[arg(long, value_name = "N", default_value_t = 128)]
    max_tokens: usize,
    /// Go on past the token that ends a text
    #[arg(long)]
    ignore_eos: bool,
    #[command(flatten)]
    execution: Execution,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Generate {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let model = LanguageModel::read(&self.model)?;
        let prompt = model.encode(&self.prompt)?;
        ensure!(!prompt.is_empty(), "the prompt is empty");
        check_context(&prompt, model.context_len)?;
        let mut decoder = self.decoder(&model, prompt.len())?;
        check_context(&prompt, decoder.context_len())?;
        // The last token is never fed, so it needs no position.
        let room = decoder.context_len().map_or(usize::MAX, |limit| limit - prompt.len() + 1);

        let (mut text, mut stream) = (String::new(), model.text_after(&prompt));
        let (mut tokens, mut times) = (Vec::new(), Vec::new());
        while tokens.len() < self.max_tokens.min(room) {
            let start = Instant::now();
            match tokens.last() {
                Some(&last) => decoder.feed(&[last])?,
                None => prompt.chunks(MAX_PREFILL).try_for_each(|part| decoder.feed(part))?,
            }
            let token = decoder.likeliest(0)?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
            tokens.push(token);
            if !self.ignore_eos && model.end_tokens.contains(&token) {
                break;
            }
            let piece = stream.step(&[token]).map_err(|error| anyhow!(error))?.unwrap_or_default();
            text += &piece;
            if !self.json {
                write!(out, "{}", printable_lines(&piece))?;
                out.flush()?;
            }
        }
        if !self.json {
            return Ok(writeln!(out)?);
        }
        let report = json!({
            "text": text,
            "prompt_tokens": prompt,
            "tokens": tokens,
            "prefill_ms": times.first(),
            "token_ms": (times.len() > 1).then(|| median(times[1..].to_vec())),
        });
        Ok(writeln!(out, "{}", printable_json(&report))?)
    }

    fn decoder(&self, model: &LanguageModel, prompt_len: usize) -> Result<Decoder> {
        let compiled =
            acl_onnx::load(self.model.join("model.onnx"))?.compile(&self.execution.context()?)?;
        let wanted = prompt_len.saturating_add(self.max_tokens);
        let decoder =
            Decoder::with_context_len(&compiled, model.context_len.unwrap_or(wanted).min(wanted))?;
        if let Some(input) = decoder.other_inputs().next() {
            bail!("the model does not continue a text by itself: it also wants {input}");
        }
        Ok(decoder)
    }
}

fn check_context(prompt: &[u32], limit: Option<usize>) -> Result<()> {
    match limit.filter(|&limit| prompt.len() > limit) {
        Some(limit) => {
            bail!("the prompt has {} tokens, but the model's context is {limit}", prompt.len())
        }
        None => Ok(()),
    }
}
