//! Where a run's time goes: as a table, as JSON and as a Chrome trace.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use acl_graph::{Plan, PlanStep, TensorInfo};
use anyhow::Result;
use serde_json::{Value, json};

use crate::terminal::printable;
use crate::whole_file;

/// Several profiled runs of the same inputs.
pub struct Profile(pub Vec<Plan>);

#[derive(Clone, Copy, Default)]
struct Cost {
    steps: usize,
    ms: f64,
    flops: u64,
}

impl Cost {
    fn gflops(self) -> f64 {
        if self.ms > 0.0 { self.flops as f64 / self.ms / 1e6 } else { 0.0 }
    }

    /// The columns of time, share of `total_ms`, and GFLOP/s.
    fn columns(self, total_ms: f64) -> String {
        let rate = if self.flops > 0 { format!("{:.1}", self.gflops()) } else { "-".into() };
        format!(
            "{:9.3} {:5.1}% {rate:>8}",
            self.ms,
            100.0 * self.ms / total_ms.max(f64::MIN_POSITIVE)
        )
    }
}

/// The middle one of some times, of which there must be at least one.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2.0
}

fn milliseconds(step: &PlanStep) -> f64 {
    step.time.as_ref().map_or(0.0, |time| (time.end - time.start).as_secs_f64() * 1e3)
}

fn shapes(step: &PlanStep) -> String {
    let first = |infos: &[TensorInfo]| infos.first().map(|i| i.shape().to_string());
    let [src, dst] = [&step.inputs, &step.outputs].map(|infos| first(infos).unwrap_or_default());
    format!("{src} -> {dst}").replace(", ", ",")
}

/// What is known of a step without timing it.
pub fn step_json(step: &PlanStep) -> Value {
    let dims = |infos: &[TensorInfo]| Value::from_iter(infos.iter().map(|it| it.shape().to_vec()));
    json!({
        "node": step.node,
        "operator": step.operator,
        "kernel": step.kernel,
        "input_shapes": dims(&step.inputs),
        "output_shapes": dims(&step.outputs),
        "runs": step.runs,
    })
}

impl Profile {
    /// Each step with its median time.
    fn steps(&self) -> impl Iterator<Item = (&PlanStep, Cost)> {
        self.0[0].steps.iter().enumerate().map(|(at, step)| {
            let times = self.0.iter().filter_map(|run| run.steps.get(at)).map(milliseconds);
            (step, Cost { steps: 1, ms: median(times.collect()), flops: step.flops })
        })
    }

    pub fn print(&self, out: &mut impl Write) -> Result<()> {
        let total_ms = self.steps().map(|(_, cost)| cost.ms).sum();
        let width =
            |text: fn(&PlanStep) -> usize| self.0[0].steps.iter().map(text).max().unwrap_or(0);
        let (operators, kernels) =
            (width(|s| s.operator.len()).max(8), width(|s| s.kernel.len()).max(6));
        let sizes = width(|step| shapes(step).len());
        let heading = format!("{:>9} {:>6} {:>8}", "ms", "share", "GFLOP/s");
        writeln!(
            out,
            "\n{heading}  {:operators$}  {:kernels$}  {:sizes$}  node",
            "operator", "kernel", "shape"
        )?;

        let mut totals = BTreeMap::<_, Cost>::new();
        for (step @ PlanStep { operator, kernel, node, .. }, cost) in self.steps() {
            let (costs, shapes, node) = (cost.columns(total_ms), shapes(step), printable(node));
            let runs =
                if step.loops > 0 { format!("  {} times", step.runs) } else { String::new() };
            writeln!(
                out,
                "{costs}  {operator:operators$}  {kernel:kernels$}  {shapes:sizes$}  {node}{runs}"
            )?;
            let total = totals.entry(operator).or_default();
            (total.steps, total.ms) = (total.steps + 1, total.ms + cost.ms);
            total.flops += cost.flops;
        }

        let mut totals = Vec::from_iter(totals);
        totals.sort_by(|(_, a), (_, b)| b.ms.total_cmp(&a.ms));
        writeln!(out, "\n{heading}  {:operators$}  steps", "operator")?;
        for (operator, cost) in totals {
            writeln!(out, "{}  {operator:operators$}  {:5}", cost.columns(total_ms), cost.steps)?;
        }
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        let step = |(step, cost): (&PlanStep, Cost)| {
            let mut fields = step_json(step);
            fields["median_ms"] = cost.ms.into();
            fields["gflops"] = cost.gflops().into();
            fields
        };
        self.steps().map(step).collect()
    }

    /// The last run, in the Trace Event format that Perfetto and chrome://tracing read.
    pub fn write_trace(&self, path: &Path) -> Result<()> {
        let event = |step: &PlanStep| {
            json!({
                "name": step.operator,
                "ph": "X",
                "ts": step.time.as_ref().map(|time| time.start.as_secs_f64() * 1e6),
                "dur": milliseconds(step) * 1e3,
                "pid": 1,
                "tid": 1,
                "args": { "node": step.node, "kernel": step.kernel, "shape": shapes(step) },
            })
        };
        let events: Value = self.0.last().iter().flat_map(|run| &run.steps).map(event).collect();
        let trace = json!({ "traceEvents": events });
        whole_file::create(path, |file| Ok(serde_json::to_writer(file, &trace)?))
    }
}
