//! Times each case alternately with its limit and its rival, and prints JSON.

use std::time::Duration;

use acl_benches::{CASES, Limits, median, time_ms};
use acl_runtime::Context;
use anyhow::Result;
use clap::Parser;
use serde_json::json;

const BUDGET: Duration = Duration::from_millis(60);

/// Time acl's operators and built-in networks
#[derive(Parser)]
struct Options {
    /// Only the cases whose names contain this
    #[arg(default_value = "")]
    filter: String,
    /// The number of threads
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// How often each case alternates with its limit
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

fn main() -> Result<()> {
    let Options { filter, threads, rounds } = Options::parse();
    let ctx = Context::builder().threads(threads).build()?;
    let (mut limits, mut results) = (Limits::new(&ctx)?, Vec::new());
    for (name, recipe) in CASES.iter().filter(|(name, _)| name.contains(&filter)) {
        let mut case = recipe(&ctx)?;
        let (mut times, mut shares, mut speedups) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..rounds {
            let (least, ms) = (limits.least_ms(case.work), time_ms(BUDGET, &mut case.run));
            times.push(ms);
            shares.push(least / ms);
            speedups.extend(case.rival.as_mut().map(|(_, run)| time_ms(BUDGET, run) / ms));
        }
        results.push(json!({
            "name": name,
            "ms": median(times),
            "flops": case.work.flops,
            "bytes": case.work.bytes,
            "limit": case.work.limit.name(),
            "share": (case.work.bytes > 0).then(|| median(shares)),
            "rival": case.rival.map(|(name, _)| json!({ "name": name, "speedup": median(speedups) })),
        }));
    }
    let report = json!({
        "cpu": ctx.cpu().model(),
        "isa": ctx.cpu().isa().name(),
        "threads": threads,
        "peak_gflops": median((0..rounds).map(|_| limits.peak_gflops()).collect()),
        "bandwidth_gbs": median((0..rounds).map(|_| limits.bandwidth_gbs()).collect()),
        "results": results,
    });
    println!("{report}");
    Ok(())
}
