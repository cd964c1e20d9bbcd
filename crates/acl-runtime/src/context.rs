//! The scheduler, CPU description and scratch memory that operators run with.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use acl_core::{Error, Result, ensure};
use acl_kernels::CpuInfo;

use crate::scheduler::{self, Scheduler, SingleThread, ThreadPool};
use crate::spares::{ScratchBuffer, Spares};

/// The runs of operators that a spare workspace outlasts: more than most networks have layers.
const WORKSPACE_PATIENCE: u64 = 128;

/// What operators are configured and run with. Clones share everything, and any number of
/// threads may use one context at once.
#[derive(Clone)]
pub struct Context {
    scheduler: Arc<dyn Scheduler>,
    cpu: Arc<CpuInfo>,
    pub(crate) workspaces: Arc<Spares<ScratchBuffer>>,
    /// Takes the place of the scheduler's number of threads for the length of a run.
    held_threads: Option<usize>,
    fast_math: bool,
}

impl Context {
    /// Starts from the host's CPU and the [default scheduler](scheduler::default).
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The scheduler that work goes to.
    pub fn scheduler(&self) -> &Arc<dyn Scheduler> {
        &self.scheduler
    }

    /// The scheduler's present number of threads.
    pub fn threads(&self) -> usize {
        self.held_threads
            .unwrap_or_else(|| self.scheduler.threads().clamp(1, scheduler::MAX_THREADS))
    }

    /// The CPU that kernels and block sizes are chosen for.
    pub fn cpu(&self) -> &CpuInfo {
        &self.cpu
    }

    /// Whether products may trade precision for speed: see [`ContextBuilder::fast_math`].
    pub fn fast_math(&self) -> bool {
        self.fast_math
    }

    /// This context with so many threads, unless it holds a number already.
    pub(crate) fn holding(&self, threads: usize) -> Cow<'_, Self> {
        match self.held_threads {
            Some(_) => Cow::Borrowed(self),
            None => Cow::Owned(Self { held_threads: Some(threads), ..self.clone() }),
        }
    }

    /// This context for work within a part of a job, which stays on its thread.
    pub(crate) fn alone(&self) -> Self {
        Self { held_threads: Some(1), ..self.clone() }
    }

    fn from_parts(scheduler: Arc<dyn Scheduler>, cpu: CpuInfo) -> Self {
        Self {
            scheduler,
            cpu: Arc::new(cpu),
            workspaces: Arc::new(Spares::new(WORKSPACE_PATIENCE)),
            held_threads: None,
            fast_math: false,
        }
    }
}

/// `ctx` with its present number of threads, whatever becomes of its scheduler. A run that sizes a
/// workspace once and uses it in several steps needs that: another thread may resize the pool.
pub fn hold_threads(ctx: &Context) -> Cow<'_, Context> {
    ctx.holding(ctx.threads())
}

/// The host's CPU and the [default scheduler](scheduler::default).
impl Default for Context {
    fn default() -> Self {
        Self::from_parts(scheduler::default(), CpuInfo::host().clone())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("Context");
        context.field("scheduler", &self.scheduler).field("cpu", &self.cpu).finish_non_exhaustive()
    }
}

/// Options for a [`Context`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextBuilder {
    threads: Option<usize>,
    scheduler: Option<Arc<dyn Scheduler>>,
    cpu: Option<CpuInfo>,
    fast_math: bool,
}

impl ContextBuilder {
    /// Gives the context a [`ThreadPool`] of its own, or [`SingleThread`] for one thread.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Sends the context's work to `scheduler`. It cannot be combined with `threads`.
    pub fn scheduler(self, scheduler: Arc<dyn Scheduler>) -> Self {
        Self { scheduler: Some(scheduler), ..self }
    }

    /// Chooses kernels for `cpu`, such as the host's with a cap. Features that the machine
    /// lacks are never used, whatever `cpu` says.
    pub fn cpu(self, cpu: CpuInfo) -> Self {
        Self { cpu: Some(cpu), ..self }
    }

    /// Lets products and convolutions that are configured with the context round `f32` operands to
    /// bf16, and sum f16 in f16, where the CPU does that faster. A graph's convolutional layers may
    /// then keep their activations in f16 too, which ends at 65,504. Layers whose weights are in
    /// blocks round their sources to 8 bits. It is off by default.
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { fast_math, ..self }
    }

    /// Fails if threads cannot be started, or `ACL_MAX_ISA` has an unknown value.
    pub fn build(self) -> Result<Context> {
        let has_both = self.threads.is_some() && self.scheduler.is_some();
        ensure!(!has_both, "Context: give a scheduler or a number of threads, not both");
        let cpu = match self.cpu {
            Some(cpu) => cpu,
            None => CpuInfo::try_host().map_err(Error::invalid)?.clone(),
        };
        let scheduler: Arc<dyn Scheduler> = match self.threads {
            Some(1) => Arc::new(SingleThread),
            Some(threads) => Arc::new(ThreadPool::new(threads)?),
            None => self.scheduler.unwrap_or_else(scheduler::default),
        };
        Ok(Context { fast_math: self.fast_math, ..Context::from_parts(scheduler, cpu) })
    }
}
