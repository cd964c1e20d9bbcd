//! Continues a text with a language model, as `acl generate` does. It needs only the crates
//! `acl-onnx` and `tokenizers`.
//!
//! ```sh
//! cargo run --release -p acl-cli --example generate -- FOLDER "Once upon a time"
//! ```

use std::io::Write;
use std::path::Path;

use acl_onnx::{Context, Decoder};

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let [_, folder, prompt] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: generate FOLDER PROMPT".into());
    };
    let tokenizer = tokenizers::from_file(Path::new(folder).join("tokenizer.json"))?;
    let model =
        acl_onnx::load(Path::new(folder).join("model.onnx"))?.compile(&Context::default())?;
    let prompt = tokenizer.encode(prompt.as_str(), &Default::default()).wait()?[0].ids().to_vec();

    // The decoder keeps the cache, so each step is given only the new token.
    let mut decoder = Decoder::new(&model)?;
    decoder.feed(&prompt)?;
    let mut text = tokenizer.decode_stream(prompt, Default::default());
    for _ in 0..64 {
        // To sample instead, draw from `decoder.logits(0)`.
        let token = decoder.likeliest(0)?;
        print!("{}", text.step(&[token])?.unwrap_or_default());
        std::io::stdout().flush()?;
        decoder.feed(&[token])?;
    }
    println!();
    Ok(())
}
