//! `acl bench`.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use acl_graph::Outputs;
use acl_kernels::measure_peak_gflops;
use anyhow::Result;
use serde_json::json;

use crate::feeds::SampleInputs;
use crate::network::Network;
use crate::profile::{Profile, median};
use crate::terminal::{printable, printable_json};
use crate::whole_file;

const WARM_UP_RUNS: usize = 2;
/// The peak is measured between runs, so that both see the same clock speed and the same load.
const PEAK_SAMPLES: usize = 5;
const PEAK_DURATION: Duration = Duration::from_millis(20);
/// Long enough for the pool's threads to stop spinning, which would slow the measurement down.
const SETTLING_TIME: Duration = Duration::from_millis(5);

/// Time whole runs of a model
#[derive(clap::Args)]
pub struct Bench {
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    inputs: SampleInputs,
    /// The number of timed runs
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Also time each step
    #[arg(long)]
    profile: bool,
    /// Write one run's steps as a Chrome trace
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Bench {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        self.trace.as_deref().map_or(Ok(()), whole_file::check)?;
        let ctx = self.network.execution.context()?;
        let (graph, reading_ms) = timed(|| self.network.load())?;
        let given = self.inputs.read(&Vec::from_iter(graph.inputs().cloned()))?;
        let feeds = given.completed(|_, axis| self.network.usual_size(axis))?;
        let (model, compiling_ms) = timed(|| self.network.compile(&ctx, graph, &feeds))?;
        let (inputs, mut outputs) = (feeds.views(), Outputs::default());
        let mut run = || timed(|| Ok(model.run_into(&inputs, &mut outputs)?)).map(|((), ms)| ms);

        let (load_ms, first_run_ms) = (reading_ms + compiling_ms, run()?);
        (1..WARM_UP_RUNS).try_for_each(|_| run().map(drop))?;
        let (runs, threads) = (self.runs as usize, ctx.threads());
        let (mut times, mut peaks) = (Vec::new(), Vec::new());
        for at in 0..runs {
            if at % runs.div_ceil(PEAK_SAMPLES) == 0 {
                std::thread::sleep(SETTLING_TIME);
                peaks.push(measure_peak_gflops(ctx.cpu(), threads, PEAK_DURATION));
                // The pause left the threads asleep.
                run()?;
            }
            times.push(run()?);
        }
        let resident_mib = peak_resident_mib();
        let min_ms = times.iter().copied().fold(f64::INFINITY, f64::min);
        let (median_ms, peak, plan) = (median(times), median(peaks), model.plan(&inputs)?);
        let gflops = plan.flops() as f64 / median_ms / 1e6;

        let profiled_runs = if self.profile { runs } else { usize::from(self.trace.is_some()) };
        let profile = (0..profiled_runs).map(|_| model.profile(&inputs));
        let profile = Profile(profile.collect::<Result<_, _>>()?);
        if let Some(path) = &self.trace {
            profile.write_trace(path)?;
        }

        let (name, isa) = (self.network.model.display().to_string(), ctx.cpu().isa().name());
        if self.json {
            let mut report = json!({
                "model": name,
                "isa": isa,
                "threads": threads,
                "runs": runs,
                "median_ms": median_ms,
                "min_ms": min_ms,
                "load_ms": load_ms,
                "first_run_ms": first_run_ms,
                "gflops": gflops,
                "peak_gflops": peak,
                "share_of_peak": gflops / peak,
                "arena_bytes": plan.arena_bytes,
                "peak_resident_mib": resident_mib,
            });
            if self.profile {
                report["steps"] = profile.to_json();
            }
            return Ok(writeln!(out, "{}", printable_json(&report))?);
        }
        let share = 100.0 * gflops / peak;
        writeln!(out, "model    {}", printable(name))?;
        writeln!(out, "cpu      {} ({isa}), threads: {threads}", ctx.cpu().model())?;
        writeln!(out, "load     {load_ms:.1} ms, then {first_run_ms:.1} ms for the first run")?;
        writeln!(out, "latency  {median_ms:.3} ms median, {min_ms:.3} ms least, of {runs} runs")?;
        writeln!(out, "speed    {gflops:.1} GFLOP/s, {share:.0}% of the FMA peak of {peak:.1}")?;
        if let Some(mib) = resident_mib {
            writeln!(out, "memory   {mib:.0} MiB resident at most")?;
        }
        if self.profile { profile.print(out) } else { Ok(()) }
    }
}

/// The result, and the milliseconds that it took.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64() * 1e3))
}

/// Where the system tells: on Linux and Android.
fn peak_resident_mib() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(kib.trim().strip_suffix(" kB")?.parse::<f64>().ok()? / 1024.0)
}
