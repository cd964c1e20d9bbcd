//! The criterion suite. Throughput is shown as a share of the FMA peak, or of the copy bandwidth,
//! measured just before each case. `ACL_BENCH_THREADS` sets the threads; the default is one.

use std::time::Duration;

use acl_benches::{CASES, Limits};
use acl_runtime::Context;
use criterion::measurement::{Measurement, ValueFormatter, WallTime};
use criterion::{Criterion, Throughput};

/// Wall time, with a throughput whose "elements" are the nanoseconds that the limit allows.
struct ShareOfLimit;

impl Measurement for ShareOfLimit {
    type Intermediate = <WallTime as Measurement>::Intermediate;
    type Value = Duration;

    fn start(&self) -> Self::Intermediate {
        WallTime.start()
    }

    fn end(&self, start: Self::Intermediate) -> Duration {
        WallTime.end(start)
    }

    fn add(&self, a: &Duration, b: &Duration) -> Duration {
        *a + *b
    }

    fn zero(&self) -> Duration {
        Duration::ZERO
    }

    fn to_f64(&self, value: &Duration) -> f64 {
        WallTime.to_f64(value)
    }

    fn formatter(&self) -> &dyn ValueFormatter {
        self
    }
}

impl ValueFormatter for ShareOfLimit {
    fn scale_values(&self, typical: f64, values: &mut [f64]) -> &'static str {
        WallTime.formatter().scale_values(typical, values)
    }

    fn scale_throughputs(
        &self,
        _: f64,
        throughput: &Throughput,
        values: &mut [f64],
    ) -> &'static str {
        let (least, unit) = match *throughput {
            Throughput::Elements(least) => (least, "% of peak"),
            Throughput::Bytes(least) => (least, "% of bandwidth"),
            _ => (0, ""),
        };
        values.iter_mut().for_each(|value| *value = 100.0 * least as f64 / *value);
        unit
    }

    fn scale_for_machines(&self, values: &mut [f64]) -> &'static str {
        WallTime.formatter().scale_for_machines(values)
    }
}

fn main() -> anyhow::Result<()> {
    let threads = std::env::var("ACL_BENCH_THREADS").map_or(Ok(1), |threads| threads.parse())?;
    let ctx = Context::builder().threads(threads).build()?;
    let mut limits = Limits::new(&ctx)?;
    let criterion = Criterion::default().with_measurement(ShareOfLimit).sample_size(10);
    let criterion =
        criterion.warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    let mut criterion = criterion.configure_from_args();
    for (name, recipe) in CASES {
        let mut case = recipe(&ctx)?;
        let mut group = criterion.benchmark_group(*name);
        if case.work.bytes > 0 {
            let least = (limits.least_ms(case.work) * 1e6) as u64;
            group.throughput(if case.work.limit.name().ends_with("peak") {
                Throughput::Elements(least)
            } else {
                Throughput::Bytes(least)
            });
        }
        group.bench_function("acl", |bencher| bencher.iter(&mut case.run));
        if let Some((rival, mut run)) = case.rival {
            group.bench_function(rival, |bencher| bencher.iter(&mut run));
        }
    }
    criterion.final_summary();
    Ok(())
}
