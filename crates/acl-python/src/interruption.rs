//! What stops a run: `RunOptions.terminate`, and a signal handler that raises, as Ctrl-C's does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Taking the GIL from a busy thread costs Python's switch interval, which is 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// The base class of `RunOptions`.
#[pyclass(frozen, subclass, module = "acl_ml._native")]
pub(crate) struct Terminator(Arc<AtomicBool>);

#[pymethods]
impl Terminator {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    /// While it is true, the runs that were given these options fail before their next step.
    #[getter]
    fn terminate(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    #[setter]
    fn set_terminate(&self, terminate: bool) {
        self.0.store(terminate, Ordering::Relaxed);
    }
}

/// Watches over one run.
pub(crate) struct Watch {
    terminate: Option<Arc<AtomicBool>>,
    signals: Mutex<Signals>,
}

enum Signals {
    DueAt(Instant),
    /// Python runs signal handlers on its main thread only, and this is another.
    Elsewhere,
    Raised(PyErr),
}

impl Watch {
    pub(crate) fn new(terminator: Option<&Terminator>) -> Self {
        let signals = Mutex::new(Signals::DueAt(Instant::now() + SIGNAL_INTERVAL));
        Self { terminate: terminator.map(|it| it.0.clone()), signals }
    }

    /// To be asked between steps, on the thread that called the run.
    pub(crate) fn says_stop(&self) -> bool {
        let mut signals = self.signals.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(*signals, Signals::DueAt(time) if time <= Instant::now()) {
            let handled =
                Python::try_attach(|py| handle_signals(py).unwrap_or_else(Signals::Raised));
            *signals = handled.unwrap_or(Signals::Elsewhere);
        }
        matches!(*signals, Signals::Raised(_))
            || self.terminate.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Ends the watch, with what a signal handler raised.
    pub(crate) fn finish(&self) -> PyResult<()> {
        let mut signals = self.signals.lock().unwrap_or_else(PoisonError::into_inner);
        match std::mem::replace(&mut *signals, Signals::Elsewhere) {
            Signals::Raised(exception) => Err(exception),
            _ => Ok(()),
        }
    }
}

fn handle_signals(py: Python<'_>) -> PyResult<Signals> {
    py.check_signals()?;
    let threading = py.import("threading")?;
    let main = threading.call_method0("main_thread")?.getattr("ident")?;
    Ok(match main.eq(threading.call_method0("get_ident")?)? {
        true => Signals::DueAt(Instant::now() + SIGNAL_INTERVAL),
        false => Signals::Elsewhere,
    })
}
