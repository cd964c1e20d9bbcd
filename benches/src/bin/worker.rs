//! A Rust engine in `cargo xtask compare`. The protocol is in `xtask/python/compare/worker.py`.

use std::io::BufRead;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use acl_benches::{read_inputs, time_ms};
use acl_graph::{Context, Outputs, Tensor};
use anyhow::{Result, bail};
use clap::Parser;

/// Load a model, and time it on request
#[derive(Parser)]
struct Options {
    engine: String,
    model: PathBuf,
    inputs: PathBuf,
    output: PathBuf,
    threads: usize,
}

type Inputs = [(String, Tensor)];

/// One run. It appends the first output to the vector, if it is given one.
type Runner<'a> = Box<dyn FnMut(Option<&mut Vec<f32>>) -> Result<()> + 'a>;

fn acl<'a>(options: &Options, inputs: &'a Inputs) -> Result<Runner<'a>> {
    let ctx = Context::builder().threads(options.threads).build()?;
    let (model, mut outputs) = (acl_onnx::load(&options.model)?.compile(&ctx)?, Outputs::default());
    let inputs: Vec<_> = inputs.iter().map(|(name, tensor)| (&name[..], tensor.view())).collect();
    Ok(Box::new(move |keep| {
        model.run_into(&inputs, &mut outputs)?;
        if let Some(keep) = keep {
            keep.extend(outputs[0].as_slice::<f32>()?);
        }
        Ok(())
    }))
}

#[cfg(feature = "rten")]
fn rten<'a>(options: &Options, inputs: &'a Inputs) -> Result<Runner<'a>> {
    let model =
        rten::ModelOptions::with_all_ops().prepack_weights(true).load_file(&options.model)?;
    let pool = std::sync::Arc::new(rten::ThreadPool::with_num_threads(options.threads));
    let values = inputs.iter().map(|(name, tensor)| {
        let value = match tensor.as_slice::<i64>() {
            Ok(ids) => rten::Value::from_shape(
                &*tensor.shape(),
                ids.iter().map(|&id| id as i32).collect(),
            )?,
            Err(_) => rten::Value::from_shape(&*tensor.shape(), tensor.to_vec::<f32>()?)?,
        };
        Ok((model.node_id(name)?, value))
    });
    let values = values.collect::<Result<Vec<_>>>()?;
    Ok(Box::new(move |keep| {
        let inputs = values.iter().map(|(id, value)| (*id, value.into())).collect();
        let run_options = rten::RunOptions::default().with_thread_pool(Some(pool.clone()));
        let output = model.run(inputs, &model.output_ids()[..1], Some(run_options))?.remove(0);
        if let (Some(keep), Some(output)) = (keep, output.as_tensor_view::<f32>()) {
            keep.extend(output.iter());
        }
        Ok(())
    }))
}

fn main() -> Result<()> {
    let options = Options::parse();
    let inputs = read_inputs(&options.inputs)?;
    let mut requests = std::io::stdin().lock().lines();
    println!("ready");
    requests.next();

    let start = Instant::now();
    let mut run = match &options.engine[..] {
        "acl" => acl(&options, &inputs)?,
        #[cfg(feature = "rten")]
        "rten" => rten(&options, &inputs)?,
        other => bail!("this build has no engine {other}"),
    };
    let (load_ms, mut output) = (start.elapsed().as_secs_f64() * 1e3, Vec::new());
    run(Some(&mut output))?;
    std::fs::write(&options.output, bytemuck::cast_slice(&output))?;
    drop(output);
    println!("{load_ms}");

    for request in requests {
        let budget = Duration::try_from_secs_f64(request?.parse()?)?;
        println!("{}", time_ms(budget, || run(None).expect("the first run worked")));
    }
    Ok(())
}
