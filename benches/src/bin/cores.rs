//! The program of `cargo xtask cores`: how long a model would take on more cores than there are.
//!
//! One thread runs the model as it is cut for many, and each part is timed. The library's own dealer
//! then hands those parts to imagined threads. Memory bandwidth and transfers between caches are
//! not modelled.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use acl_benches::{median, read_inputs};
use acl_core::internal::{Chunks, Dealer};
use acl_graph::{Context, Model, Outputs, TensorView};
use acl_runtime::scheduler::Scheduler;
use anyhow::{Result, ensure};
use clap::Parser;

/// Model the speed-up of networks on many cores, and print a table
#[derive(Parser)]
struct Options {
    /// Folders with `model.onnx` and `inputs.safetensors`
    #[arg(required = true)]
    models: Vec<PathBuf>,
    #[arg(long, value_delimiter = ',', required = true)]
    threads: Vec<usize>,
    /// Also list the jobs that lose the most time
    #[arg(long)]
    jobs: bool,
}

const RUNS: usize = 9;

/// The seconds in which a pool's spinning threads start a job and are seen to finish it: two
/// transfers of a cache line, and one more for each thread that enters and leaves.
fn dispatch_seconds(threads: usize) -> f64 {
    (500.0 + 100.0 * threads as f64) * 1e-9
}

/// The parts of one parallel job, in seconds.
#[derive(Clone)]
struct Job {
    threads: usize,
    /// The serial work since the job before.
    before: f64,
    parts: Vec<f64>,
}

impl Job {
    fn work(&self) -> f64 {
        self.parts.iter().sum()
    }

    /// When its last part ends, if each thread takes another as soon as it is free.
    fn length(&self) -> f64 {
        let mut parts = self.parts.clone();
        let dealer = Dealer::new(Chunks::new(&mut parts, 1), self.threads);
        let mut threads = Vec::from_iter((0..self.threads).map(|at| (0.0, dealer.deal(at))));
        while let Some((clock, parts)) =
            threads.iter_mut().min_by(|a, b| f64::total_cmp(&a.0, &b.0))
            && let Some((_, part)) = parts.next()
        {
            *clock += part[0];
        }
        threads.iter().map(|(clock, _)| *clock).fold(0.0, f64::max)
    }
}

/// Claims many threads, and runs every part on the caller's.
struct Recorder {
    threads: usize,
    /// The jobs so far, and when the last part ended.
    log: Mutex<(Vec<Job>, Instant)>,
}

impl Recorder {
    /// The jobs since the last call. The last has no threads, and only the serial work at the end.
    fn take(&self) -> Vec<Job> {
        self.broadcast(0, &|_| ());
        std::mem::take(&mut self.log.lock().expect("nothing panics").0)
    }
}

impl Scheduler for Recorder {
    fn threads(&self) -> usize {
        self.threads
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        let mut log = self.log.lock().expect("nothing panics");
        let before = log.1.elapsed().as_secs_f64();
        log.0.push(Job { threads, before, parts: Vec::with_capacity(4 * threads) });
        log.1 = Instant::now();
        drop(log);
        job(0);
    }

    fn part_done(&self) {
        let (jobs, start) = &mut *self.log.lock().expect("nothing panics");
        jobs.last_mut().expect("a part has a job").parts.push(start.elapsed().as_secs_f64());
        *start = Instant::now();
    }
}

/// The seconds of a run, after one that warms the caches.
fn time(model: &Model, inputs: &[(&str, TensorView<'_>)], between: impl FnOnce()) -> Result<f64> {
    let mut outputs = Outputs::default();
    model.run_into(inputs, &mut outputs)?;
    between();
    let start = Instant::now();
    model.run_into(inputs, &mut outputs)?;
    Ok(start.elapsed().as_secs_f64())
}

/// Prints the row for one model and so many threads.
fn model(folder: &std::path::Path, threads: usize, lists_jobs: bool) -> Result<()> {
    let recorder = Arc::new(Recorder { threads, log: Mutex::new((Vec::new(), Instant::now())) });
    let compile = |ctx: Context| acl_onnx::load(folder.join("model.onnx"))?.compile(&ctx);
    let alone = compile(Context::builder().threads(1).build()?)?;
    let shared = compile(Context::builder().scheduler(recorder.clone()).build()?)?;
    let tensors = read_inputs(&folder.join("inputs.safetensors"))?;
    let inputs = Vec::from_iter(tensors.iter().map(|(name, tensor)| (&name[..], tensor.view())));

    let (mut singles, mut runs) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        singles.push(time(&alone, &inputs, || ())?);
        time(&shared, &inputs, || drop(recorder.take()))?;
        runs.push(recorder.take());
    }
    let mut jobs = runs[0].clone();
    ensure!(runs.iter().all(|run| run.len() == jobs.len()), "the runs have different jobs");
    for (at, job) in jobs.iter_mut().enumerate() {
        job.before = median(runs.iter().map(|run| run[at].before).collect());
        for (part, seconds) in job.parts.iter_mut().enumerate() {
            *seconds = median(runs.iter().map(|run| run[at].parts[part]).collect());
        }
    }

    let total = |of: fn(&Job) -> f64| jobs.iter().map(of).sum::<f64>();
    let (single, serial) = (median(singles), total(|job| job.before));
    let (parallel, dispatch) = (total(Job::length), total(|job| dispatch_seconds(job.threads)));
    let length = serial + parallel + dispatch;
    let idle = parallel - total(Job::work) / threads as f64;
    let extra = (serial + total(Job::work)) / single - 1.0;
    let shares = [serial / length, dispatch / length, idle / length, extra];
    let shares = shares.map(|share| format!("{:.0}%", 100.0 * share)).join(" | ");
    let name = folder.file_name().unwrap_or_default().display();
    println!(
        "| {name} | {threads} | {:.2} | {shares} | **{:.1}** |",
        1e3 * length,
        single / length
    );

    let loss = |job: &Job| job.before + job.length() - job.work() / threads as f64;
    let mut worst = Vec::from_iter(jobs.iter().enumerate().filter(|_| lists_jobs));
    worst.sort_by(|a, b| loss(b.1).total_cmp(&loss(a.1)));
    for (at, job) in worst.into_iter().take(12) {
        let [before, work, length] = [job.before, job.work(), job.length()].map(|it| it * 1e6);
        let Job { threads, parts, .. } = job;
        print!("  job {at}, after {before:.0} µs alone: {work:.0} µs in {} parts", parts.len());
        println!(" takes {length:.0} on {threads} threads");
    }
    Ok(())
}

fn main() -> Result<()> {
    let options = Options::parse();
    println!("| Model | Threads | ms | Serial | Dispatch | Idle | Extra work | Speed-up |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    for folder in &options.models {
        options.threads.iter().try_for_each(|&threads| model(folder, threads, options.jobs))?;
    }
    Ok(())
}
