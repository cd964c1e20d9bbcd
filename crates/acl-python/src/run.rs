//! One run of a session, from Python's values to NumPy's arrays.

use std::sync::Arc;

use acl_onnx::{Input, Plan, PlanStep, Session, TensorInfo};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyMapping;

use crate::errors::{detached, exception};
use crate::inputs::Given;
use crate::interruption::{Terminator, Watch};
use crate::outputs::array;

/// The fields of Python's `Step`.
#[derive(IntoPyObject)]
pub(crate) struct Step {
    node: String,
    operator: String,
    kernel: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
    runs: u64,
    flops: u64,
    start: f64,
    seconds: f64,
}

/// The outputs, and the steps if the run was profiled.
pub(crate) type Results<'py> = (Vec<Bound<'py, PyAny>>, Vec<Step>);

pub(crate) fn run<'py>(
    session: &mut Session,
    feed: &Bound<'py, PyMapping>,
    terminator: Option<&Terminator>,
    profile: bool,
) -> PyResult<Results<'py>> {
    let py = feed.py();
    let mut given = Vec::new();
    for item in feed.items()? {
        let (name, value): (PyBackedStr, Bound<'py, PyAny>) = item.extract()?;
        let wanted = || session.inputs().find(|it| name == it.name()).map(Input::data_type);
        given.push((Given::new(&name, &value, wanted)?, name));
    }
    let mut views = Vec::with_capacity(given.len());
    for (value, name) in &given {
        views.push((&**name, value.view(name)?));
    }

    let watch = Arc::new(Watch::new(terminator));
    let condition = watch.clone();
    session.cancel_when(move || condition.says_stop());
    let plan = detached(py, || match profile {
        true => session.profile(&views),
        false => session.run(&views).map(|_| Plan::default()),
    })?;
    watch.finish()?;
    let steps = plan.map_err(exception)?.steps.into_iter().map(Step::from).collect();
    let tensors = session.take_outputs().into_tensors();
    Ok((tensors.into_iter().map(|tensor| array(py, tensor)).collect::<PyResult<_>>()?, steps))
}

impl From<PlanStep> for Step {
    fn from(step: PlanStep) -> Self {
        let described = |infos: &[TensorInfo]| infos.iter().map(TensorInfo::to_string).collect();
        let time = step.time.unwrap_or_default();
        Self {
            node: step.node,
            operator: step.operator,
            kernel: step.kernel,
            inputs: described(&step.inputs),
            outputs: described(&step.outputs),
            runs: step.runs,
            flops: step.flops,
            start: time.start.as_secs_f64(),
            seconds: (time.end - time.start).as_secs_f64(),
        }
    }
}
