//! A session with state, for one caller at a time.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::{Mutex, MutexGuard, TryLockError};

use acl_onnx::ops::TensorCopy;
use acl_onnx::{Context, Input, Tensor, TensorInfo, TensorView};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyMapping;

use crate::errors::{Fail, detached, exception};
use crate::inputs::Given;
use crate::interruption::Terminator;
use crate::outputs::array;
use crate::run::{Results, run};
use crate::signature::Port;

#[pyclass(frozen, module = "acl_ml._native")]
pub(crate) struct Session {
    session: Mutex<acl_onnx::Session>,
    /// Those of the model, which include the states.
    model_inputs: Vec<Input>,
}

impl Session {
    pub(crate) fn new(model: &acl_onnx::Model, session: acl_onnx::Session) -> Self {
        Self { session: Mutex::new(session), model_inputs: model.inputs().cloned().collect() }
    }

    /// It does not wait: the order of two callers' runs would be chance, and the holder may be a
    /// thread that did not survive a fork.
    fn lock(&self) -> PyResult<MutexGuard<'_, acl_onnx::Session>> {
        self.session.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Fail::new_err("another call is using this stateful session")
            }
            TryLockError::Poisoned(_) => Fail::new_err("a panic has spoilt this session's state"),
        })
    }

    fn change(
        &self,
        py: Python<'_>,
        change: impl FnOnce(&mut acl_onnx::Session) -> acl_onnx::Result<()> + Send,
    ) -> PyResult<()> {
        let session = &mut *self.lock()?;
        detached(py, || change(session))?.map_err(exception)
    }
}

#[pymethods]
impl Session {
    fn inputs(&self) -> PyResult<Vec<Port>> {
        Ok(self.lock()?.inputs().map(Port::from).collect())
    }

    fn output_names(&self) -> PyResult<Vec<String>> {
        Ok(self.lock()?.output_names().map(String::from).collect())
    }

    fn run<'py>(
        &self,
        output_names: Vec<PyBackedStr>,
        input_feed: &Bound<'py, PyMapping>,
        run_options: Option<&Terminator>,
        profile: bool,
    ) -> PyResult<Results<'py>> {
        let mut session = self.lock()?;
        let names = Vec::from_iter(output_names.iter().map(|name| &**name));
        session.select(&names).map_err(exception)?;
        run(&mut session, input_feed, run_options, profile)
    }

    fn select_positions(
        &self,
        py: Python<'_>,
        name: &str,
        start: Option<isize>,
        stop: Option<isize>,
    ) -> PyResult<()> {
        let positions = (start.map_or(Unbounded, Included), stop.map_or(Unbounded, Excluded));
        self.change(py, |session| session.select_positions(name, positions))
    }

    fn cached_len(&self) -> PyResult<usize> {
        Ok(self.lock()?.cached_len())
    }

    fn reserve(&self, py: Python<'_>, length: usize) -> PyResult<()> {
        self.change(py, |session| session.reserve(length))
    }

    fn rewind(&self, py: Python<'_>, length: usize) -> PyResult<()> {
        self.change(py, |session| session.rewind(length))
    }

    fn reset(&self) -> PyResult<()> {
        self.lock().map(|mut session| session.reset())
    }

    fn state<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let session = self.lock()?;
        let Some(view) = session.state(name) else { return Ok(None) };
        array(py, detached(py, || row_major_copy(view))?.map_err(exception)?).map(Some)
    }

    fn set_state(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let wanted = || self.model_inputs.iter().find(|it| it.name() == name).map(Input::data_type);
        let given = Given::new(name, value, wanted)?;
        let view = given.view(name)?;
        self.change(value.py(), |session| session.set_state(name, view))
    }
}

fn row_major_copy(view: TensorView<'_>) -> acl_onnx::Result<Tensor> {
    let ctx = Context::builder().threads(1).build()?;
    let mut copy = Tensor::zeros(TensorInfo::new(view.shape(), view.info().data_type())?)?;
    TensorCopy::new(&ctx, view.info())?.run(&ctx, view, copy.view_mut())?;
    Ok(copy)
}
