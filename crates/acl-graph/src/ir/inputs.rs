//! The inputs of a node, found by [`Port`].

use acl_core::{Error, Result};

use super::ports::Port;

/// A `T` for each input of a node, with gaps for the optional ones that are left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inputs<T>(Vec<Option<T>>);

impl<T> Inputs<T> {
    /// The first inputs, with no gaps.
    pub fn of(inputs: impl IntoIterator<Item = T>) -> Self {
        inputs.into_iter().map(Some).collect()
    }

    /// The input, unless it is left out.
    pub fn get(&self, port: Port) -> Option<&T> {
        self.0.get(port.position())?.as_ref()
    }

    /// The input, which it is an error to leave out.
    pub fn required(&self, port: Port) -> Result<&T> {
        self.get(port).ok_or_else(|| Error::invalid(format_args!("{port} is missing")))
    }

    /// Whether the input is there.
    pub fn has(&self, port: Port) -> bool {
        self.get(port).is_some()
    }

    /// Replaces one input.
    pub fn set(&mut self, port: Port, input: impl Into<Option<T>>) {
        self.0.resize_with(self.0.len().max(port.position() + 1), || None);
        self.0[port.position()] = input.into();
    }

    /// The same, but for one input.
    #[must_use]
    pub fn with(mut self, port: Port, input: impl Into<Option<T>>) -> Self {
        self.set(port, input);
        self
    }

    /// The inputs before `port`.
    #[must_use]
    pub fn before(&self, port: Port) -> Self
    where
        T: Clone,
    {
        self.0.iter().take(port.position()).cloned().collect()
    }

    /// How many there are, gaps included.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Those that are there, in order.
    pub fn present(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten()
    }

    pub(crate) fn present_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten()
    }

    /// Those from `port` on that are there.
    pub(crate) fn present_from(&self, port: Port) -> impl Iterator<Item = &T> {
        self.0.iter().skip(port.position()).flatten()
    }

    /// Leaves one input out, and gives it.
    pub(crate) fn take(&mut self, port: Port) -> Option<T> {
        self.0.get_mut(port.position())?.take()
    }

    /// What `f` makes of each input, with the same gaps.
    pub fn map<U>(&self, mut f: impl FnMut(&T) -> U) -> Inputs<U> {
        self.0.iter().map(|input| input.as_ref().map(&mut f)).collect()
    }

    /// Replaces them all, in the memory that they have.
    pub(crate) fn assign(&mut self, inputs: impl Iterator<Item = Option<T>>) {
        self.0.clear();
        self.0.extend(inputs);
    }

    pub(crate) fn push(&mut self, input: Option<T>) {
        self.0.push(input);
    }

    /// Each in order, gaps included.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Option<&T>> {
        self.0.iter().map(Option::as_ref)
    }

    /// The `items` in the places of the inputs that are there.
    pub(crate) fn refilled<U>(&self, mut items: impl Iterator<Item = U>) -> Inputs<U> {
        self.0.iter().map(|input| input.as_ref().and_then(|_| items.next())).collect()
    }

    /// Like [`map`](Self::map), if `f` makes something of each.
    pub(crate) fn map_all<U>(&self, mut f: impl FnMut(&T) -> Option<U>) -> Option<Inputs<U>> {
        self.try_map(|input| f(input).ok_or(())).ok()
    }

    /// Like [`map`](Self::map), up to the first error.
    pub(crate) fn try_map<U, E>(
        &self,
        mut f: impl FnMut(&T) -> Result<U, E>,
    ) -> Result<Inputs<U>, E> {
        self.0.iter().map(|input| input.as_ref().map(&mut f).transpose()).collect()
    }
}

impl<T> Default for Inputs<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<Option<T>> for Inputs<T> {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(inputs: I) -> Self {
        Self(inputs.into_iter().collect())
    }
}
