//! Contexts, and the caller's scheduler.

use std::ffi::c_void;
use std::sync::Arc;

use acl_onnx::scheduler::{MAX_THREADS, Scheduler};
use acl_onnx::{Context, Result};

use crate::pointers::{create, free, growable, invalid, place, reference};
use crate::status::{acl_status, guarded};

/// The threads that work runs on, and its precision. Any number of threads may share one.
pub struct acl_context(pub(crate) Context);

/// One thread's part in a job. Any one call does all the work that the others leave.
pub type acl_job = unsafe extern "C" fn(job_data: *mut c_void, index: usize);

/// Calls `job(job_data, index)` from up to `threads` threads, each with its own index below
/// `threads`, and returns when those calls have. A busy scheduler may make fewer calls. It may be
/// called from several threads at once, and must not throw or jump out.
pub type acl_scheduler = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        threads: usize,
        job: acl_job,
        job_data: *mut c_void,
    ),
>;

/// How a context is made. Zero is each field's default.
#[repr(C)]
pub struct acl_context_options {
    /// `sizeof(acl_context_options)`.
    pub struct_size: usize,
    /// The threads of `scheduler`, or else of a new pool. Zero shares the process's default pool.
    pub threads: usize,
    /// If not zero, products may trade precision for speed.
    pub fast_math: usize,
    /// Your own source of threads. It needs `threads`.
    pub scheduler: acl_scheduler,
    /// What `scheduler` is given. It must outlive the context, its models and their sessions.
    pub user_data: *mut c_void,
}

/// Makes a context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_context_create(
    options: *const acl_context_options,
    context: *mut *mut acl_context,
) -> acl_status {
    // SAFETY: the header's rules. The options are numbers and nullable pointers.
    unsafe { create(context, "context", || build(growable(options, "options")?).map(acl_context)) }
}

/// Tells how many threads share a run's work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_context_threads(
    context: *const acl_context,
    threads: *mut usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        place(threads, "threads")?.write(reference(context, "context")?.0.threads());
        Ok(())
    })
}

/// Frees a context. Its models keep working.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_context_free(context: *mut acl_context) -> acl_status {
    // SAFETY: the header's rules.
    unsafe { free(context) }
}

fn build(options: acl_context_options) -> Result<Context> {
    let builder = Context::builder().fast_math(options.fast_math != 0);
    match (options.scheduler, options.threads) {
        (None, 0) => builder.build(),
        (None, threads) => builder.threads(threads).build(),
        (Some(_), 1..=MAX_THREADS) => builder.scheduler(Arc::new(Callback(options))).build(),
        (Some(_), threads) => {
            invalid(format_args!("a scheduler needs 1 to {MAX_THREADS} threads, not {threads}"))
        }
    }
}

/// The scheduler that these options name.
struct Callback(acl_context_options);

// SAFETY: `user_data` only goes to the scheduler, which by its contract any thread may call.
unsafe impl Send for Callback {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callback {}

/// What `job_data` points to.
struct Job<'a> {
    work: &'a (dyn Fn(usize) + Sync),
    threads: usize,
}

impl Scheduler for Callback {
    fn threads(&self) -> usize {
        self.0.threads
    }

    fn broadcast(&self, threads: usize, work: &(dyn Fn(usize) + Sync)) {
        let job = Job { work, threads };
        if let Some(scheduler) = self.0.scheduler {
            // SAFETY: the scheduler returns only when its calls have, so `job` outlives them.
            unsafe {
                scheduler(self.0.user_data, threads, work_on, (&raw const job).cast_mut().cast())
            }
        }
    }
}

/// The library's jobs hand their panics to the thread that started them, so none unwinds here.
unsafe extern "C" fn work_on(job_data: *mut c_void, index: usize) {
    // SAFETY: the scheduler passes on the pointer that `broadcast` gave it.
    let job = unsafe { reference(job_data.cast::<Job<'_>>(), "job_data") };
    // The work of a call with wrong arguments is left to the others, or to the caller.
    if let Ok(job) = job
        && index < job.threads
    {
        (job.work)(index);
    }
}
