//! Descriptions of inputs and outputs.

use acl_onnx::{DataType, Dim, Input, Output};
use pyo3::prelude::*;

/// What Python makes a `NodeArg` of.
#[derive(IntoPyObject)]
pub(crate) struct Port {
    name: String,
    data_type: Option<&'static str>,
    dims: Vec<Size>,
}

#[derive(IntoPyObject)]
enum Size {
    Fixed(usize),
    Named(String),
}

impl Port {
    fn new(name: &str, data_type: Option<DataType>, dims: Option<&[Dim]>) -> Self {
        let size = |dim: &Dim| match dim {
            Dim::Fixed(size) => Size::Fixed(*size),
            named => Size::Named(named.to_string()),
        };
        let dims = dims.unwrap_or_default().iter().map(size).collect();
        Self { name: name.into(), data_type: data_type.map(DataType::name), dims }
    }
}

impl From<&Input> for Port {
    fn from(input: &Input) -> Self {
        Self::new(input.name(), Some(input.data_type()), input.dims())
    }
}

impl From<&Output> for Port {
    fn from(output: &Output) -> Self {
        Self::new(output.name(), output.data_type(), output.dims())
    }
}
