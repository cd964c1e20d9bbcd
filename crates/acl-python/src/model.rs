//! A compiled model, which any number of threads may run at once.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use acl_onnx::{CompileOptions, Context, LoadOptions, SessionOptions};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::PyMapping;

use crate::errors::{RuntimeException, detached, exception, model_exception};
use crate::idle::IdleSessions;
use crate::interruption::Terminator;
use crate::run::{Results, run};
use crate::session::Session;
use crate::signature::Port;

#[pyclass(frozen, module = "acl_ml._native")]
pub(crate) struct Model {
    model: acl_onnx::Model,
    idle: Mutex<IdleSessions>,
    /// How many threads share the work of a run.
    #[pyo3(get)]
    threads: usize,
}

#[derive(FromPyObject)]
enum Source {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    threads: Option<usize>,
    optimize: bool,
    fast_math: bool,
    seed: Option<u64>,
    dims: HashMap<String, usize>,
    external_data: HashMap<PathBuf, PyBackedBytes>,
}

/// The fields of Python's `ModelMetadata`.
#[derive(IntoPyObject)]
struct Metadata<'a> {
    producer_name: &'a str,
    graph_name: &'a str,
    domain: &'a str,
    description: &'a str,
    version: i64,
    custom_metadata_map: &'a BTreeMap<String, String>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, source: Source, settings: Settings) -> PyResult<Self> {
        let ctx = detached(py, || settings.context())?.map_err(exception)?;
        let model = detached(py, || settings.compile(&ctx, &source))?.map_err(model_exception)?;
        Ok(Self { model, idle: Mutex::default(), threads: ctx.threads() })
    }

    fn inputs(&self) -> Vec<Port> {
        self.model.inputs().map(Port::from).collect()
    }

    fn outputs(&self) -> Vec<Port> {
        self.model.outputs().map(Port::from).collect()
    }

    fn metadata(&self) -> Metadata<'_> {
        let metadata = self.model.metadata();
        Metadata {
            producer_name: &metadata.producer,
            graph_name: &metadata.name,
            domain: &metadata.domain,
            description: &metadata.description,
            version: metadata.version,
            custom_metadata_map: &metadata.properties,
        }
    }

    fn run<'py>(
        &self,
        output_names: Option<Vec<PyBackedStr>>,
        input_feed: &Bound<'py, PyMapping>,
        run_options: Option<&Terminator>,
        profile: bool,
    ) -> PyResult<Results<'py>> {
        let py = input_feed.py();
        let names: Vec<&str> = match output_names.as_deref() {
            None | Some([]) => self.model.output_names().collect(),
            Some(names) => names.iter().map(|name| &**name).collect(),
        };
        let idle = self.idle(py).take(&names);
        let mut session = match idle {
            Some(session) => session,
            None => {
                let mut session = Box::new(self.model.session());
                session.select(&names).map_err(exception)?;
                session
            }
        };
        let results = run(&mut session, input_feed, run_options, profile);
        let has_panicked =
            results.as_ref().is_err_and(|e| e.is_instance_of::<RuntimeException>(py));
        if !has_panicked {
            self.idle(py).keep(session);
        }
        results
    }

    fn session(
        &self,
        py: Python<'_>,
        kv_cache: bool,
        states: Vec<(String, String)>,
        dims: HashMap<String, usize>,
    ) -> PyResult<Session> {
        let mut options = SessionOptions::default().kv_cache(kv_cache);
        options = states.into_iter().fold(options, |it, (input, output)| it.state(input, output));
        options = dims.into_iter().fold(options, |it, (name, size)| it.dim(name, size));
        let session = detached(py, || self.model.session_with(&options))?.map_err(exception)?;
        Ok(Session::new(&self.model, session))
    }
}

impl Model {
    /// The lock is held only along with the GIL, so no forked child finds it taken.
    fn idle(&self, _attached: Python<'_>) -> MutexGuard<'_, IdleSessions> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Settings {
    fn context(&self) -> acl_onnx::Result<Context> {
        let builder = Context::builder().fast_math(self.fast_math);
        match self.threads {
            Some(threads) => builder.threads(threads).build(),
            None => builder.build(),
        }
    }

    fn compile(&self, ctx: &Context, source: &Source) -> acl_onnx::Result<acl_onnx::Model> {
        let mut loading = LoadOptions::default();
        for (location, bytes) in &self.external_data {
            loading = loading.external_data(location, &**bytes);
        }
        let graph = match source {
            Source::Bytes(bytes) => acl_onnx::from_bytes_with(bytes, &loading)?,
            Source::Path(path) => acl_onnx::load_with(path, &loading)?,
        };
        let options = CompileOptions::default().optimize(self.optimize).seed(self.seed);
        graph.compile_with(
            ctx,
            &self.dims.iter().fold(options, |it, (name, &size)| it.dim(name, size)),
        )
    }
}
