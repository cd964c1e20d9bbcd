//! What a model wants to be fed.

use std::fmt;

use acl_core::{DataType, Result, TensorInfo, ensure};

/// One dimension of an [`Input`]. Sizes and names convert to it.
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

    pub(crate) fn has_fixed_shape(&self) -> bool {
        self.dims().is_some_and(|dims| dims.iter().all(|dim| matches!(dim, Dim::Fixed(_))))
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
        match self.dims() {
            Some(dims) => write!(f, "[{}]", joined(dims)),
            None => f.write_str(" of any shape"),
        }
    }
}

/// The items with commas between.
pub(crate) fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
