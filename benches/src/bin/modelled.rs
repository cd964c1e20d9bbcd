//! The program that `cargo xtask model` emulates: one warm run of a model on one thread.
//!
//! Each reading of the clock is a mark for the block counter. A profile reads it before and after
//! each step, and the last two marks enclose the run.

use std::path::PathBuf;
use std::time::Instant;

use acl_benches::read_inputs;
use acl_graph::{Context, Decoder, Model, Outputs, Plan, TensorView};
use acl_kernels::{Caches, CpuInfo};
use anyhow::{Context as _, Result};
use clap::Parser;
use serde_json::json;

/// Run a model once, and print its steps and the bytes that it keeps as JSON
#[derive(Parser)]
struct Options {
    model: PathBuf,
    inputs: PathBuf,
    /// Gets the first output as raw f32
    output: PathBuf,
    /// The modelled core's L2 cache, in bytes. An emulator would show the host's
    #[arg(long)]
    l2: usize,
    #[arg(long)]
    fast_math: bool,
    /// Profile a run first
    #[arg(long)]
    steps: bool,
    /// Feed a decoder so many of the input's tokens first, and run the next one
    #[arg(long)]
    context: Option<usize>,
}

/// The profile, if the options ask for one, and the first output.
type Outcome = (Plan, Vec<f32>);

fn marked(run: impl FnOnce() -> acl_graph::Result<()>) -> Result<()> {
    let start = Instant::now();
    run()?;
    std::hint::black_box(start.elapsed());
    Ok(())
}

fn whole_run(
    model: &Model,
    inputs: &[(&str, TensorView<'_>)],
    options: &Options,
) -> Result<Outcome> {
    let plan = if options.steps { model.profile(inputs) } else { model.plan(inputs) }?;
    let mut outputs = Outputs::default();
    marked(|| model.run_into(inputs, &mut outputs))?;
    Ok((plan, outputs[0].to_vec()?))
}

/// The token before it is fed alone too, so that the marked one reshapes a plan as most do.
fn one_token(model: &Model, ids: &[i64], options: &Options) -> Result<Outcome> {
    let tokens = Vec::from_iter(ids.iter().map(|&id| id as u32));
    let (prompt, &[before, last]) =
        tokens.split_last_chunk().context("there are too few tokens")?;
    let (mut decoder, mut plan) = (Decoder::new(model)?, Plan::default());
    decoder.feed(prompt)?;
    match options.steps {
        true => plan = decoder.profile(&[&[before]], &[])?,
        false => decoder.feed(&[before])?,
    }
    marked(|| decoder.feed(&[last]))?;
    Ok((plan, decoder.logits(0)?.to_vec()?))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let cpu = CpuInfo::host().clone().with_caches(Caches::new(64 << 10, options.l2, 0));
    let ctx = Context::builder().threads(1).cpu(cpu).fast_math(options.fast_math).build()?;
    let mut model = None;
    let loading = allocation_counter::measure(|| {
        model = Some(acl_onnx::load(&options.model).and_then(|graph| graph.compile(&ctx)));
    });
    let model = model.expect("it was measured")?;

    let tensors = read_inputs(&options.inputs)?;
    let inputs = Vec::from_iter(tensors.iter().map(|(name, tensor)| (&name[..], tensor.view())));
    let (plan, output) = match options.context {
        Some(context) => one_token(&model, &inputs[0].1.as_slice()?[..=context], &options),
        None => whole_run(&model, &inputs, &options),
    }?;
    std::fs::write(&options.output, bytemuck::cast_slice(&output))?;
    let steps = plan.steps.iter().filter(|step| step.time.is_some()).map(|step| {
        let output = step.outputs.first().map(ToString::to_string).unwrap_or_default();
        format!("{} [{}] -> {output}  {}", step.operator, step.kernel, step.node.escape_debug())
    });
    println!("{}", json!({"kept_bytes": loading.bytes_current, "steps": Vec::from_iter(steps)}));
    Ok(())
}
