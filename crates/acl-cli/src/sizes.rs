//! The sizes of a model's symbolic dimensions, for inputs that are made up.

use std::collections::{BTreeMap, BTreeSet};

use acl_graph::{Dim, Input, Tensor};
use anyhow::{Result, bail, ensure};

use crate::feeds::Feeds;

/// A name has one size: that of a flag, of a given input, or of its first use.
#[derive(Clone)]
pub struct Sizes(BTreeMap<String, usize>);

impl Sizes {
    pub fn new(inputs: &[Input], feeds: &Feeds, flags: &[(String, usize)]) -> Result<Self> {
        let dims = inputs.iter().flat_map(|input| input.dims().unwrap_or_default());
        let names: BTreeSet<_> = dims.flat_map(|dim| dim.names().chain(symbol(dim))).collect();
        for (name, _) in flags {
            ensure!(
                names.contains(&**name),
                "the model has no dimension {name:?}; it has {names:?}"
            );
        }
        let mut sizes = BTreeMap::new();
        for input in inputs {
            let shape = feeds.get(input.name()).map(Tensor::shape).unwrap_or_default();
            let dims = input.dims().unwrap_or_default().iter().zip(shape.iter());
            sizes.extend(dims.filter_map(|(dim, &size)| Some((symbol(dim)?.into(), size))));
        }
        sizes.extend(flags.iter().cloned());
        Ok(Self(sizes))
    }

    /// `fallback` gives the size of a name that has none yet, by its axis.
    pub fn shape(
        &mut self,
        input: &Input,
        fallback: impl Fn(usize) -> Option<usize>,
    ) -> Result<Vec<usize>> {
        let Some(dims) = input.dims() else {
            bail!("the model wants {input}: give it with --inputs")
        };
        let mut shape = Vec::new();
        for (axis, dim) in dims.iter().enumerate() {
            let is_known = self.of(dim).is_some();
            for name in dim.names().filter(|_| !is_known) {
                let known = self.0.get(name).copied().or_else(|| self.rest_of_a_sum(name));
                let Some(size) = known.or_else(|| fallback(axis)) else {
                    bail!("the model wants {input}: give --dim {name}=N, or --inputs")
                };
                self.0.insert(name.into(), size);
            }
            shape.extend(self.of(dim));
        }
        Ok(shape)
    }

    fn of(&self, dim: &Dim) -> Option<usize> {
        dim.size(|name| self.0.get(name).copied())
    }

    /// What `term` must be for a sum to have the size that it was given.
    fn rest_of_a_sum(&self, term: &str) -> Option<usize> {
        let mut sums = self.0.iter().filter(|(sum, _)| sum.contains(term));
        sums.find_map(|(sum, total)| {
            let dim = Dim::from(&**sum);
            let others = dim.size(|name| match name {
                _ if name == term => Some(0),
                _ => self.0.get(name).copied().filter(|_| name != sum),
            });
            let is_added_once = dim.names().filter(|&name| name == term).count() == 1;
            total.checked_sub(others?).filter(|_| is_added_once)
        })
    }
}

fn symbol(dim: &Dim) -> Option<&str> {
    if let Dim::Symbolic(name) = dim { Some(name) } else { None }
}
