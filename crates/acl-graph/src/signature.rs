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

impl Dim {
    /// The names that its size follows from: none if it is fixed, those that it adds up if it is
    /// named like `past + new` or `past + 1`, and else its own.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let name = if let Self::Symbolic(name) = self { Some(name) } else { None };
        name.into_iter().flat_map(|name| names_in(name))
    }

    /// Its size, if `size_of` knows its whole name or each of its [`names`](Self::names).
    ///
    /// ```
    /// let total = acl_graph::Dim::from("past + 1");
    /// assert_eq!(total.size(|name| (name == "past").then_some(7)), Some(8));
    /// assert_eq!(total.size(|_| None), None);
    /// ```
    pub fn size(&self, size_of: impl Fn(&str) -> Option<usize>) -> Option<usize> {
        match self {
            Self::Fixed(size) => Some(*size),
            Self::Symbolic(name) => size_of(name).or_else(|| sum_of_terms(name, &size_of)),
        }
    }
}

/// The names and numbers that a name adds up. Any other formula is one name.
fn terms(name: &str) -> Vec<&str> {
    let is_word = |term: &&str| {
        !term.is_empty() && term.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.')
    };
    let terms = Vec::from_iter(name.split('+').map(str::trim));
    if terms.len() > 1 && terms.iter().all(is_word) { terms } else { vec![name] }
}

/// See [`Dim::names`].
pub(crate) fn names_in(name: &str) -> impl Iterator<Item = &str> {
    terms(name).into_iter().filter(move |&term| term == name || term.parse::<usize>().is_err())
}

/// The size of a dimension of this name, from those of the [names in it](names_in).
pub(crate) fn sum_of_terms(
    name: &str,
    mut size_of: impl FnMut(&str) -> Option<usize>,
) -> Option<usize> {
    terms(name).into_iter().try_fold(0usize, |sum, term| {
        let number = term.parse().ok().filter(|_| term != name);
        Some(sum.saturating_add(number.or_else(|| size_of(term))?))
    })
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

#[cfg(test)]
mod tests {
    use super::Dim;

    fn size(name: &str) -> Option<usize> {
        let known = [("a", 3), ("b", 4), ("b + b", 100)];
        Dim::from(name).size(|name| Some(known.iter().find(|it| it.0 == name)?.1))
    }

    #[test]
    fn a_sum_follows_from_its_terms_unless_it_has_a_size_of_its_own() {
        assert_eq!(["a + b", "a+b+10", "b + b"].map(size), [7, 17, 100].map(Some));
        assert_eq!(Vec::from_iter(Dim::from("a + 1 + b").names()), ["a", "b"]);
    }

    #[test]
    fn other_formulas_are_names() {
        assert_eq!(["a + c", "(a + b) / 2", "2*a + b", "a +", "5"].map(size), [None; 5]);
        assert_eq!(Vec::from_iter(Dim::from("2*a + b").names()), ["2*a + b"]);
    }
}
