//! What the machine can do at best, measured.

use std::hint::black_box;
use std::time::Duration;

use acl_kernels::internal::LowpGemm;
use acl_kernels::measure_peak_gflops;
use acl_runtime::scheduler::{SchedulerExt, Workload};
use acl_runtime::{Context, Result, Tensor};

use crate::case::random;
use crate::{Limit, Work, time_ms};

/// The `f32` elements of the tensors in memory-bound cases: 64 MiB, more than most caches.
pub(crate) const LARGE: usize = 16 << 20;

/// Measures the limits of a context's threads.
pub struct Limits {
    ctx: Context,
    src: Tensor,
    dst: Tensor,
}

impl Limits {
    /// Allocates what the measurements need.
    pub fn new(ctx: &Context) -> Result<Self> {
        Ok(Self { ctx: ctx.clone(), src: random(&[LARGE])?, dst: random(&[LARGE])? })
    }

    /// GFLOP/s of multiply-adds that touch no memory.
    pub fn peak_gflops(&self) -> f64 {
        // The pool's threads spin for a moment after a job.
        std::thread::sleep(Duration::from_millis(2));
        measure_peak_gflops(self.ctx.cpu(), self.ctx.threads(), Duration::from_millis(20))
    }

    /// GB/s, read plus written, of `copy_from_slice` on a share of a large buffer in each thread.
    pub fn bandwidth_gbs(&mut self) -> f64 {
        let (src, dst) = (self.src.as_bytes(), self.dst.as_bytes_mut());
        let share = src.len().div_ceil(self.ctx.threads());
        let mut copies: Vec<_> = (src.chunks(share).zip(dst.chunks_mut(share)))
            .map(|(src, dst)| -> Workload<'_> {
                Box::new(move |_| dst.copy_from_slice(black_box(src)))
            })
            .collect();
        let run = || self.ctx.scheduler().run_workloads(&mut copies).expect("copies do not fail");
        2.0 * src.len() as f64 / time_ms(Duration::ZERO, run) / 1e6
    }

    /// GB/s of adding up both buffers, a share of them in each thread.
    fn read_bandwidth_gbs(&self) -> f64 {
        let buffers: [&[u64]; 2] =
            [&self.src, &self.dst].map(|it| bytemuck::cast_slice(it.as_bytes()));
        let share = buffers[0].len().div_ceil(self.ctx.threads());
        let mut sums: Vec<_> = (buffers[0].chunks(share).zip(buffers[1].chunks(share)))
            .map(|(a, b)| -> Workload<'_> {
                Box::new(move |_| {
                    _ = black_box(black_box(a).iter().zip(b).fold(0, |sum, (a, b)| sum ^ a ^ b))
                })
            })
            .collect();
        let run = || self.ctx.scheduler().run_workloads(&mut sums).expect("sums do not fail");
        2.0 * size_of_val(buffers[0]) as f64 / time_ms(Duration::ZERO, run) / 1e6
    }

    /// The milliseconds that `work` takes at the limit that binds it.
    pub fn least_ms(&mut self, work: Work) -> f64 {
        let (flops, bytes) = (work.flops as f64 / 1e6, work.bytes as f64 / 1e6);
        match work.limit {
            Limit::Peak => flops / self.peak_gflops(),
            Limit::IntegerPeak => {
                let speedup = LowpGemm::integer(self.ctx.cpu()).speedup(self.ctx.cpu());
                flops / self.peak_gflops() / f64::from(speedup)
            }
            Limit::Bandwidth => bytes / self.bandwidth_gbs(),
            Limit::ReadBandwidth => bytes / self.read_bandwidth_gbs(),
        }
    }
}
