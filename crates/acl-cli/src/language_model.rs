//! A language model's folder: its tokenizer, and what its configuration files say.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override, Tokenizer};

/// What exporters write beside a model, with the most specific first. Any may be missing.
const CONFIGS: [&str; 3] = ["generation_config.json", "genai_config.json", "config.json"];

/// The places in those files that may hold the length of the context, and the ids that end a text.
const CONTEXT_KEYS: [&str; 3] =
    ["/model/context_length", "/max_position_embeddings", "/n_positions"];
const END_KEYS: [&str; 2] = ["/eos_token_id", "/model/eos_token_id"];

/// The tokens that end a text, for a folder with no configuration.
const USUAL_ENDS: [&str; 7] =
    ["<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|im_end|>", "<|end|>", "</s>", "<eos>"];

pub struct LanguageModel {
    tokenizer: Tokenizer,
    pub context_len: Option<usize>,
    pub end_tokens: Vec<u32>,
}

impl LanguageModel {
    pub fn read(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        ensure!(folder.is_dir(), "{shown} is not a folder with model.onnx and tokenizer.json");
        let tokenizer = parse(&folder.join("tokenizer.json"), |text| {
            tokenizers::from_str(text).map_err(|error| anyhow!(error))
        })?;
        let paths = CONFIGS.iter().map(|name| folder.join(name)).filter(|path| path.exists());
        let configs =
            paths.map(|path| parse(&path, |text| Ok(serde_json::from_str::<Value>(text)?)));
        let configs = configs.collect::<Result<Vec<_>>>()?;
        let setting = |keys: &[&str]| {
            configs
                .iter()
                .flat_map(|it| keys.iter().filter_map(|key| it.pointer(key)))
                .find(|it| !it.is_null())
        };
        let end_tokens = match setting(&END_KEYS) {
            Some(ids) => {
                let ids = ids.as_array().map_or(std::slice::from_ref(ids), Vec::as_slice);
                ids.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect()
            }
            None => USUAL_ENDS.iter().filter_map(|end| tokenizer.token_to_id(end)).collect(),
        };
        let context_len = setting(&CONTEXT_KEYS).and_then(|it| it.as_u64()?.try_into().ok());
        Ok(Self { tokenizer, context_len, end_tokens })
    }

    /// All of the text, whatever padding or truncation the tokenizer was saved with.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let options =
            EncodeOptions::default().with_padding(Override::Off).with_truncation(Override::Off);
        let encodings =
            self.tokenizer.encode(text, &options).wait().map_err(|error| anyhow!(error))?;
        Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
    }

    /// Turns the tokens that follow `prompt` into text, as soon as they make whole characters.
    pub fn text_after(&self, prompt: &[u32]) -> DecodeStream {
        self.tokenizer.decode_stream(prompt.to_vec(), DecodeOptions::default())
    }
}

/// Editors on Windows may begin a file with a byte-order mark.
fn parse<T>(path: &Path, parser: impl Fn(&str) -> Result<T>) -> Result<T> {
    let parsed = || parser(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'));
    parsed().with_context(|| format!("cannot read {}", path.display()))
}
