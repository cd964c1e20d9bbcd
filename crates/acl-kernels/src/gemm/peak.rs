//! The machine's limit, measured: multiply-adds that touch no memory.

use std::hint::black_box;
use std::time::{Duration, Instant};

use acl_core::internal::HAS_CLOCK;

use crate::cpu::CpuInfo;
use crate::registry::{Family, portable_family};
use crate::vector::Vector;

static BURN: Family<unsafe fn(usize) -> usize> =
    portable_family!("fma_peak", burn(rounds: usize) -> usize);

/// Enough independent chains to fill four pipes of latency four on Arm, and what the 16
/// registers of AVX2 allow on x86.
const CHAINS: usize = if cfg!(target_arch = "aarch64") { 24 } else { 12 };

/// Returns the number of multiply-adds done.
#[inline(always)]
fn burn<V: Vector>(v: V, rounds: usize) -> usize {
    let (factor, term) = (v.splat(black_box(1e-3)), v.splat(black_box(1e-3)));
    let mut chains = [v.zero(); CHAINS];
    for chain in &mut chains {
        *chain = v.splat(black_box(1.0));
    }
    for _ in 0..rounds {
        for chain in &mut chains {
            *chain = v.mul_add(factor, term, *chain);
        }
    }
    let mut total = v.zero();
    for chain in chains {
        total = v.add(total, chain);
    }
    black_box(v.sum_lanes(total));
    rounds * CHAINS * V::LANES
}

/// Runs nothing but `f32` multiply-adds on `threads` threads at once for about `duration`, and
/// returns their rate in GFLOP/s. It uses the widest fixed-length vectors that `cpu` allows.
///
/// The rate is NaN on `wasm32-unknown-unknown`, which has no clock.
pub fn measure_peak_gflops(cpu: &CpuInfo, threads: usize, duration: Duration) -> f64 {
    if !HAS_CLOCK {
        return f64::NAN;
    }
    let kernel = BURN.select(cpu);
    // Threads that take turns on a core would each count time that was another's.
    let threads =
        std::thread::available_parallelism().map_or(threads, |cores| threads.min(cores.get()));
    let measure = move || {
        let (start, mut done) = (Instant::now(), 0);
        while done == 0 || start.elapsed() < duration {
            // SAFETY: a `Kernel` has its features, and `burn` asks for nothing else.
            done += unsafe { kernel.function()(20_000) } as u64;
        }
        2.0 * done as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, measure).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        measure() + others.into_iter().filter_map(|other| other.join().ok()).sum::<f64>()
    })
}
