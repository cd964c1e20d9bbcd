//! What a model wants to be fed, and what it gives.

use std::collections::HashMap;
use std::fmt;

use acl_core::{DataType, Error, Result, TensorInfo, TensorView, ensure};

/// One dimension of an [`Input`] or an [`Output`]. Sizes and names convert to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dim {
    /// The same in every run.
    Fixed(usize),
    /// Given by each run, and known by this name.
    Symbolic(String),
}

impl From<usize> for Dim {
    fn from(size: usize) -> Self {
        Self::Fixed(size)
    }
}

impl From<&str> for Dim {
    fn from(name: &str) -> Self {
        Self::Symbolic(name.into())
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => size.fmt(f),
            Self::Symbolic(name) => name.fmt(f),
        }
    }
}

/// A tensor that each run must be given. It prints as `name: f32[batch, 3, 224, 224]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) data_type: DataType,
    pub(crate) dims: Option<Vec<Dim>>,
}

impl Input {
    /// The name by which it is fed.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The element type.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The dimensions, unless even the rank is left open.
    pub fn dims(&self) -> Option<&[Dim]> {
        self.dims.as_deref()
    }

    pub(crate) fn check(&self, given: &TensorInfo) -> Result<()> {
        let admits = |(dim, size): (&Dim, &usize)| !matches!(dim, Dim::Fixed(n) if n != size);
        let fits = self.dims().is_none_or(|dims| {
            dims.len() == given.rank() && dims.iter().zip(given.shape().iter()).all(admits)
        });
        ensure!(
            fits && given.data_type() == self.data_type,
            "input {:?} is {given}, but the model wants {self}",
            self.name
        );
        Ok(())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.data_type)?;
        write_dims(f, self.dims())
    }
}

/// A tensor that a run gives, as far as it is known beforehand. It prints like an [`Input`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub(crate) name: String,
    pub(crate) data_type: Option<DataType>,
    pub(crate) dims: Option<Vec<Dim>>,
}

impl Output {
    /// The name by which it is found.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The element type, unless only a run can tell.
    pub fn data_type(&self) -> Option<DataType> {
        self.data_type
    }

    /// The dimensions, unless even the rank is left open. Where inference finds no fixed size, they
    /// are as the file declares them, or else named after an input's.
    pub fn dims(&self) -> Option<&[Dim]> {
        self.dims.as_deref()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.data_type {
            Some(data_type) => write!(f, "{}: {data_type}", self.name)?,
            None => write!(f, "{}: tensor", self.name)?,
        }
        write_dims(f, self.dims())
    }
}

fn write_dims(f: &mut fmt::Formatter<'_>, dims: Option<&[Dim]>) -> fmt::Result {
    match dims {
        Some(dims) => write!(f, "[{}]", joined(dims)),
        None => f.write_str(" of any shape"),
    }
}

/// The inputs that a caller gives by name.
#[derive(Debug)]
pub(crate) struct InputList {
    inputs: Vec<Input>,
    positions: HashMap<String, usize>,
}

impl InputList {
    pub(crate) fn new(inputs: impl Iterator<Item = Input>) -> Self {
        let inputs = Vec::from_iter(inputs);
        Self { positions: inputs.iter().map(|it| it.name.clone()).zip(0..).collect(), inputs }
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.inputs.iter()
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize> {
        let missing =
            || Error::invalid(format_args!("there is no input {name:?}; {}", self.wants()));
        self.positions.get(name).copied().ok_or_else(missing)
    }

    /// Checks what is given, and writes to `order` where in that each input is.
    pub(crate) fn find_in(
        &self,
        given: &[(&str, TensorView<'_>)],
        order: &mut Vec<usize>,
    ) -> Result<()> {
        order.clear();
        order.resize(self.inputs.len(), given.len());
        for (at, (name, _)) in given.iter().enumerate() {
            order[self.position(name)?] = at;
        }
        for (input, &at) in self.iter().zip(&*order) {
            ensure!(at < given.len(), "input {:?} is missing; {}", input.name(), self.wants());
            input.check(given[at].1.info())?;
        }
        ensure!(given.len() == order.len(), "an input is given twice; {}", self.wants());
        Ok(())
    }

    fn wants(&self) -> String {
        format!("the model wants {}", joined(self.iter()))
    }
}

/// The items with commas between.
pub(crate) fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
