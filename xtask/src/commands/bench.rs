//! `cargo xtask bench`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::bench::{self, History, Suite, baseline, dashboard};

/// Time the operators, add the results to the history, and build the dashboard
#[derive(clap::Args)]
pub struct Bench {
    /// Only the cases whose names contain this
    #[arg(default_value = "")]
    filter: String,
    /// The numbers of threads
    #[arg(long, value_delimiter = ',', default_value = "1,2", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Vec<u16>,
    /// Instead, time this revision and the checkout alternately, and fail on a regression
    #[arg(long, value_name = "REV", conflicts_with_all = ["merge", "page_only"])]
    baseline: Option<String>,
    /// The history to extend; the page is written beside it [default: target/bench/history.json]
    #[arg(long, value_name = "FILE")]
    history: Option<PathBuf>,
    /// Add the runs of other histories, such as those of other machines
    #[arg(long, value_name = "FILE", num_args = 1..)]
    merge: Vec<PathBuf>,
    /// Time nothing, and only build the page
    #[arg(long)]
    page_only: bool,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        if let Some(revision) = &self.baseline {
            return baseline::check(revision, &self.filter, &self.threads);
        }
        let path = self.history.clone().unwrap_or_else(|| bench::folder().join("history.json"));
        let mut history = if path.exists() { History::read(&path)? } else { History::default() };
        for other in &self.merge {
            history.merge(History::read(other)?);
        }
        if !self.page_only {
            history.push(self.measure()?);
        }
        history.write(&path)?;
        let page = path.with_file_name("index.html");
        bench::write_whole(&page, &dashboard::render(&history))?;
        println!("The dashboard is {}", page.display());
        Ok(())
    }

    /// One entry of the history.
    fn measure(&self) -> Result<Value> {
        let (suite, commit) = (Suite::of_checkout()?, bench::current_commit()?);
        let mut suites = Vec::new();
        for &threads in &self.threads {
            suites.push(suite.run_some(&self.filter, threads, 5)?);
            print_results(&suites[suites.len() - 1]);
        }
        Ok(json!({
            "commit": commit,
            "time": std::time::UNIX_EPOCH.elapsed()?.as_secs(),
            "cpu": suites[0]["cpu"],
            "isa": suites[0]["isa"],
            "suites": suites,
            "comparison": report_of(&commit, "comparison.json")?,
            "arm_model": report_of(&commit, "arm-model.json")?,
        }))
    }
}

/// What another command last wrote to `file`, if that was of this commit.
fn report_of(commit: &str, file: &str) -> Result<Option<Value>> {
    let path = bench::folder().join(file);
    let Ok(bytes) = std::fs::read(&path) else { return Ok(None) };
    let report: Value = serde_json::from_slice(&bytes)
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok((report["commit"] == commit).then_some(report))
}

fn print_results(suite: &Value) {
    let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
    let (peak, bandwidth) = (number(&suite["peak_gflops"]), number(&suite["bandwidth_gbs"]));
    println!("\nThreads: {}. Peak {peak:.0} GFLOP/s, copy {bandwidth:.1} GB/s.", suite["threads"]);
    for (name, result) in bench::results(suite) {
        print!("{name:28}{:10.4} ms", number(&result["ms"]));
        if let (Some(share), Some(limit)) = (result["share"].as_f64(), result["limit"].as_str()) {
            print!("{:6.0}% of {limit}", 100.0 * share);
        }
        if let Some(rival) = result["rival"]["name"].as_str() {
            print!("  ({:.2} times the speed of {rival})", number(&result["rival"]["speedup"]));
        }
        println!();
    }
}
