//! Contexts in a forked child. This is a program of its own, so that no other test holds a lock.
#![cfg(unix)]
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Barrier};
use std::thread;

use acl_runtime::internal::ForkSafeMutex;
use acl_runtime::ops::{Interpolation, Resize, ResizeAxis, ResizeOptions};
use acl_runtime::scheduler::{self, Rayon, SingleThread};
use acl_runtime::{Context, Tensor, TensorView};

/// Runs `body` in a child, which must neither panic nor hang.
#[track_caller]
fn in_child(body: impl FnOnce()) {
    let mut status = 0;
    // SAFETY: the child leaves by `_exit`, and `status` may be written.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            libc::_exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0);
}

/// Work that takes a workspace, and is shared among threads.
fn compute(ctx: &Context) {
    let ones = vec![1f32; 1 << 15];
    let src = TensorView::new(&ones, [128, 256]).unwrap();
    let options = ResizeOptions::new([ResizeAxis::by_scale(0, 2.0)], Interpolation::Linear);
    let mut dst = Tensor::zeros(Resize::validate(src.info(), &options).unwrap()).unwrap();
    Resize::new(ctx, src.info(), &options).unwrap().run(ctx, src, dst.view_mut()).unwrap();
    assert_eq!(dst.as_slice::<f32>().unwrap(), ones.repeat(2));
}

/// Returns only if so many threads take part.
fn gather(ctx: &Context, threads: usize) {
    let barrier = Barrier::new(threads);
    ctx.scheduler().broadcast(threads, &|_| _ = barrier.wait());
}

fn pools_are_dropped_used_and_resized() {
    let pool = || Context::builder().threads(3).build().unwrap();
    let unused = pool();
    in_child(move || drop(unused));
    let used = pool();
    compute(&used);
    in_child(move || {
        compute(&used);
        gather(&used, 3);
        used.scheduler().set_threads(4).unwrap();
        gather(&used, 4);
        let inherited = used.clone();
        drop(used);
        in_child(move || compute(&inherited));
    });
    let resized = pool();
    in_child(move || resized.scheduler().set_threads(1).unwrap());
}

fn other_schedulers_are_used() {
    let rayon = Context::builder().scheduler(Arc::new(Rayon::new())).build().unwrap();
    for ctx in [Context::default(), rayon] {
        compute(&ctx);
        in_child(move || {
            compute(&ctx);
            compute(&Context::default());
            scheduler::set_default(Arc::new(SingleThread));
        });
    }
}

fn the_parent_may_be_in_the_middle_of_a_run() {
    let (ctx, done) = (Context::builder().threads(2).build().unwrap(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                compute(&ctx);
            }
        });
        let forks =
            catch_unwind(AssertUnwindSafe(|| (0..20).for_each(|_| in_child(|| compute(&ctx)))));
        done.store(true, Relaxed);
        forks.unwrap();
    });
}

fn a_lock_that_was_held_is_abandoned() {
    let mutex = ForkSafeMutex::new(7);
    in_child(|| assert_eq!(*mutex.lock(), 7));
    let _held = mutex.lock();
    in_child(|| assert_eq!(*mutex.lock(), 0));
}

#[test]
fn a_child_inherits_working_contexts() {
    pools_are_dropped_used_and_resized();
    other_schedulers_are_used();
    the_parent_may_be_in_the_middle_of_a_run();
    a_lock_that_was_held_is_abandoned();
}
