//! acl's worker for language models. The protocol is in `xtask/python/decoders/worker.py`.

use std::io::BufRead;
use std::path::PathBuf;
use std::time::Instant;

use acl_benches::{median, read_inputs};
use acl_graph::{Context, Decoder, TensorView};
use anyhow::{Context as _, Result};
use clap::Parser;
use serde_json::{Value, from_value, json};

/// Load a language model, and generate or score tokens on request
#[derive(Parser)]
struct Options {
    model: PathBuf,
    threads: usize,
    /// Further inputs, which go to every run
    #[arg(long)]
    context: Option<PathBuf>,
    /// Instead, print what a run at a length that was never seen costs more than a repeated one
    #[arg(long)]
    new_lengths: bool,
}

type Inputs<'a> = [(&'a str, TensorView<'a>)];

fn generate(
    decoder: &mut Decoder,
    others: &Inputs<'_>,
    prompts: Vec<Vec<u32>>,
    count: usize,
) -> Result<Value> {
    let (mut made, mut times) = (vec![Vec::new(); prompts.len()], Vec::new());
    for step in 0..count {
        let start = Instant::now();
        let last = if step == 0 { &prompts } else { &made };
        let fed = Vec::from_iter(last.iter().map(|own| &own[step.saturating_sub(1)..]));
        decoder.feed_batch(&fed, others)?;
        for (sequence, own) in made.iter_mut().enumerate() {
            own.push(decoder.likeliest(sequence)?);
        }
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    let (prefill_ms, later) = times.split_first().context("no tokens are asked for")?;
    let token_ms = (!later.is_empty()).then(|| median(later.to_vec()));
    Ok(json!({"prefill_ms": prefill_ms, "token_ms": token_ms, "tokens": made}))
}

/// The mean negative log-likelihood of each token after the first, fed one by one as in the peers.
fn score(decoder: &mut Decoder, others: &Inputs<'_>, tokens: &[u32]) -> Result<Value> {
    let mut sum = 0.0;
    for (&token, &next) in tokens.iter().zip(tokens.iter().skip(1)) {
        decoder.feed_batch(&[&[token]], others)?;
        let row = decoder.logits(0)?.select(0, 0)?.as_slice::<f32>()?;
        let largest = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let total: f64 = row.iter().map(|logit| f64::from(logit - largest).exp()).sum();
        sum += total.ln() - f64::from(row[next as usize] - largest);
    }
    Ok(json!({"loss": sum / (tokens.len() - 1) as f64}))
}

/// The median of the milliseconds by which the first of two equal steps is slower. Each pair feeds
/// so many `new` tokens after so many `earlier` ones.
fn extra_ms(
    decoder: &mut Decoder,
    others: &Inputs<'_>,
    steps: impl Iterator<Item = [usize; 2]>,
) -> Result<f64> {
    let mut differences = Vec::new();
    for [earlier, new] in steps {
        let (mut times, tokens) = ([0.0; 2], vec![1; new]);
        for time in &mut times {
            decoder.rewind(earlier)?;
            let start = Instant::now();
            decoder.feed_batch(&[&tokens], others)?;
            *time = start.elapsed().as_secs_f64() * 1e3;
        }
        differences.push(times[0] - times[1]);
    }
    Ok(median(differences))
}

fn new_lengths(decoder: &mut Decoder, others: &Inputs<'_>) -> Result<Value> {
    decoder.feed_batch(&[&[1; 32]], others)?;
    let token = extra_ms(decoder, others, (32..332).map(|earlier| [earlier, 1]))?;
    let several = extra_ms(decoder, others, (0..150).map(|at| [32, 2 + at % 3]))?;
    Ok(json!({"longer_cache_ms": token, "other_number_of_tokens_ms": several}))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let tensors = options.context.as_deref().map(read_inputs).transpose()?.unwrap_or_default();
    let others = Vec::from_iter(tensors.iter().map(|(name, tensor)| (&name[..], tensor.view())));
    let load = || -> Result<Decoder> {
        let ctx = Context::builder().threads(options.threads).build()?;
        Ok(Decoder::new(&acl_onnx::load(&options.model)?.compile(&ctx)?)?)
    };
    if options.new_lengths {
        println!("{}", new_lengths(&mut load()?, &others)?);
        return Ok(());
    }
    let mut requests = std::io::stdin().lock().lines();
    println!("ready");
    requests.next();

    let start = Instant::now();
    let mut decoder = load()?;
    println!("{}", start.elapsed().as_secs_f64() * 1e3);

    for request in requests {
        let mut request: Value = serde_json::from_str(&request?)?;
        decoder.reset();
        let answer = match request["score"].take() {
            Value::Null => {
                let (prompts, count) = (request["prompts"].take(), request["tokens"].take());
                generate(&mut decoder, &others, from_value(prompts)?, from_value(count)?)?
            }
            tokens => score(&mut decoder, &others, &from_value::<Vec<u32>>(tokens)?)?,
        };
        println!("{answer}");
    }
    Ok(())
}
