//! Many callers at once on one context, whatever else happens to its scheduler meanwhile.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use acl_runtime::ops::{Conv, ConvOptions};
use acl_runtime::scheduler::{Scheduler, SchedulerExt, ThreadPool, Workload, available_threads};
use acl_runtime::{Context, Tensor};

use crate::array::Array;
use crate::faulty::schedulers;

/// A convolution that deserves several threads, with its result on one.
struct Layer {
    conv: Conv,
    src: Tensor,
    serial: Tensor,
}

impl Layer {
    fn new() -> Self {
        let src = Array::random(&[1, 16, 20, 20], 1).tensor(1);
        let (weights, options) =
            (Array::random(&[24, 16, 3, 3], 2).tensor(0), ConvOptions::default());
        let ctx = Context::builder().threads(1).build().unwrap();
        let conv = Conv::new(&ctx, src.info(), weights.view(), None, &options).unwrap();
        let info = Conv::validate(src.info(), weights.info(), None, &options).unwrap();
        let mut serial = Tensor::zeros(info).unwrap();
        conv.run(&ctx, src.view(), serial.view_mut()).unwrap();
        Self { conv, src, serial }
    }

    fn check(&self, ctx: &Context) {
        let mut dst = Tensor::zeros(self.serial.info().clone()).unwrap();
        self.conv.run(ctx, self.src.view(), dst.view_mut()).unwrap();
        assert!(dst.as_bytes() == self.serial.as_bytes(), "{ctx:?}");
    }
}

fn context_of(scheduler: Arc<dyn Scheduler>) -> Context {
    Context::builder().scheduler(scheduler).build().unwrap()
}

/// Has each of `callers` threads call `turn(caller, round)` for every round.
fn at_once(callers: usize, rounds: usize, turn: impl Fn(usize, usize) + Sync) {
    std::thread::scope(|scope| {
        for (caller, turn) in (0..callers).zip(std::iter::repeat(&turn)) {
            scope.spawn(move || (0..rounds).for_each(|round| turn(caller, round)));
        }
    });
}

/// Runs `part` for each number below `parts`, as a job of the context's scheduler.
fn share(ctx: &Context, parts: usize, part: &(dyn Fn(usize) + Sync)) {
    let workload = |number| -> Workload<'_> { Box::new(move |_| part(number)) };
    ctx.scheduler().run_workloads(&mut Vec::from_iter((0..parts).map(workload))).unwrap();
}

#[test]
fn two_callers_run_a_thousand_convolutions_each_on_one_pool() {
    let (layer, ctx) = (Layer::new(), Context::builder().threads(3).build().unwrap());
    at_once(2, 1000, |_, _| layer.check(&ctx));
}

#[test]
fn many_callers_that_share_any_scheduler_get_the_serial_bits() {
    let layer = Layer::new();
    for ctx in schedulers().into_iter().map(context_of) {
        at_once(8, 10, |_, _| layer.check(&ctx));
    }
}

#[test]
fn each_part_runs_once_with_few_threads_or_far_more_than_cores() {
    for (threads, parts, rounds) in [(3, 8, 2000), (8 * available_threads().min(8), 100, 100)] {
        let ctx = Context::builder().threads(threads).build().unwrap();
        at_once(3, rounds, |_, _| {
            let runs: Vec<_> = (0..parts).map(|_| AtomicUsize::new(0)).collect();
            share(&ctx, parts, &|part| _ = runs[part].fetch_add(1, Relaxed));
            assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
        });
    }
}

#[test]
fn operators_run_inside_jobs_inside_jobs() {
    let layer = Layer::new();
    for ctx in schedulers().into_iter().map(context_of) {
        let runs = AtomicUsize::new(0);
        let innermost = |_| {
            layer.check(&ctx);
            runs.fetch_add(1, Relaxed);
        };
        at_once(3, 2, |_, _| share(&ctx, 3, &|_| share(&ctx, 2, &innermost)));
        assert_eq!(runs.into_inner(), 3 * 2 * 3 * 2);
    }
}

#[test]
fn a_panic_reaches_its_own_caller_and_disturbs_no_other() {
    let layer = Layer::new();
    for ctx in schedulers().into_iter().map(context_of) {
        at_once(4, 12, |caller, round| {
            // One part fails, or else every part does.
            let fails = |part: usize| round >= 8 || part == round;
            let part = |part| {
                if fails(part) {
                    resume_unwind(Box::new(caller))
                }
            };
            let payload = catch_unwind(AssertUnwindSafe(|| share(&ctx, 8, &part))).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&caller));
            layer.check(&ctx);
        });
    }
}

#[test]
fn a_pool_may_be_resized_under_its_callers_and_by_its_own_jobs() {
    let (layer, ctx) = (Layer::new(), context_of(Arc::new(ThreadPool::new(2).unwrap())));
    let resize = |step: usize| ctx.scheduler().set_threads([1, 8, 2, 3][step % 4]).unwrap();
    at_once(4, 60, |caller, round| match caller {
        0 => resize(round),
        1 => share(&ctx, 3, &|part| resize(round + part)),
        _ => layer.check(&ctx),
    });
}
