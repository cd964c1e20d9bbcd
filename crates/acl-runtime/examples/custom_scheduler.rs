//! Operators on threads that the application supplies.
//!
//! ```sh
//! cargo run -p acl-runtime --example custom_scheduler
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use acl_runtime::ops::{ElementwiseUnary, UnaryOp};
use acl_runtime::scheduler::Scheduler;
use acl_runtime::{Context, Result, TensorViewMut};

/// Starts threads for each job. A real one would hand the job to its own pool.
#[derive(Default)]
struct Scoped {
    jobs: AtomicUsize,
}

impl Scheduler for Scoped {
    fn threads(&self) -> usize {
        4
    }

    // The library splits the work and shares it out. A scheduler only calls and waits.
    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        self.jobs.fetch_add(1, Ordering::Relaxed);
        std::thread::scope(|scope| {
            for index in 1..threads {
                scope.spawn(move || job(index));
            }
            job(0);
        });
    }
}

fn main() -> Result<()> {
    let scheduler = Arc::new(Scoped::default());
    let ctx = Context::builder().scheduler(scheduler.clone()).build()?;

    let mut data = vec![9.0f32; 1 << 20];
    let tensor = TensorViewMut::new(&mut data, [1 << 20])?;
    ElementwiseUnary::new(&ctx, tensor.info(), UnaryOp::Sqrt)?.run_in_place(&ctx, tensor)?;

    let jobs = scheduler.jobs.load(Ordering::Relaxed);
    println!("{jobs} job on the {} scheduler", ctx.scheduler());
    assert!(jobs > 0 && data.iter().all(|&root| root == 3.0));
    Ok(())
}
