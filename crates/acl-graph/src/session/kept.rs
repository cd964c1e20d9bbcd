//! A session's states: how they start, how long they are, and going back to an earlier length.

use std::collections::HashMap;

use acl_core::internal::PerAxis;
use acl_core::{Error, Result, TensorInfo, TensorView, ensure};
use acl_runtime::Context;

use crate::execute::States;
use crate::plan::StateRule;
use crate::signature::{Dim, Input};
use crate::slot::{resolved, state_info};

#[derive(Debug)]
pub(super) struct Kept {
    pub tensors: States,
    records: Vec<Record>,
    dims: HashMap<String, usize>,
    /// The length that there is to be room for.
    reserved: usize,
}

#[derive(Debug)]
pub(super) struct Record {
    input: Input,
    rule: StateRule,
    is_kv_cache: bool,
    /// Otherwise the next run makes its zeros.
    has_value: bool,
    /// The length of the cache after the last run that changed elements which it had.
    changed_at: usize,
}

impl Record {
    pub(super) fn new(input: Input, rule: StateRule, is_kv_cache: bool) -> Self {
        Self { input, rule, is_kv_cache, has_value: false, changed_at: 0 }
    }

    fn growth_axis(&self, info: &TensorInfo) -> Option<usize> {
        resolved(self.rule.growth_axis?, info.rank()).filter(|_| self.has_value)
    }

    /// What it starts as. A symbolic dimension is `chosen` in the options or `given` by an input.
    fn first_info(
        &self,
        chosen: &HashMap<String, usize>,
        given: impl Fn(&str) -> Option<usize>,
    ) -> Result<TensorInfo> {
        let Self { input, rule, .. } = self;
        let Some(dims) = input.dims() else { return TensorInfo::new([0], input.data_type()) };
        let growth_axis = rule.growth_axis.and_then(|it| resolved(it, dims.len()));
        // A cache that is replaced by a longer one starts empty too, whatever its positions' name.
        let is_replaced = self.is_kv_cache && !rule.is_overwritten && growth_axis.is_none();
        let positions = dims.len().checked_sub(2).filter(|&axis| is_replaced && axis > 0);
        let sizes = dims.iter().enumerate().map(|(axis, dim)| match dim {
            Dim::Fixed(size) => *size,
            Dim::Symbolic(_) if Some(axis) == growth_axis => 0,
            Dim::Symbolic(name) => match dim.size(|name| chosen.get(name).copied()) {
                Some(size) => size,
                None => given(name).filter(|_| Some(axis) != positions).unwrap_or(0),
            },
        });
        state_info(Vec::from_iter(sizes), input.data_type(), rule.growth_axis)
    }
}

impl Kept {
    pub(super) fn new(records: Vec<Record>, dims: HashMap<String, usize>) -> Self {
        Self { tensors: States::new(records.len(), true), records, dims, reserved: 0 }
    }

    /// Gives each state a value that suits its input. `given` is the size of a symbolic dimension
    /// in the run's other inputs.
    pub(super) fn before_run(&mut self, given: impl Fn(&str) -> Option<usize>) -> Result<()> {
        for (at, record) in self.records.iter().enumerate() {
            if !record.has_value {
                self.tensors.fill_with_zeros(at, record.first_info(&self.dims, &given)?)?;
            }
            record.input.check(&self.tensors.infos[at])?;
        }
        Ok(())
    }

    pub(super) fn after_run(&mut self) -> Result<()> {
        let is_first = self.records.iter().any(|record| !record.has_value);
        self.records.iter_mut().for_each(|record| record.has_value = true);
        let length = self.len();
        for (record, &is_replaced) in self.records.iter_mut().zip(&self.tensors.is_replaced) {
            if record.rule.growth_axis.is_none() && (is_replaced || record.rule.is_overwritten) {
                record.changed_at = length;
            }
        }
        if is_first { self.reserve(self.reserved) } else { Ok(()) }
    }

    /// That of the shortest state that grows.
    pub(super) fn len(&self) -> usize {
        let states = self.records.iter().zip(&self.tensors.infos);
        states.filter_map(|(it, info)| Some(info.shape()[it.growth_axis(info)?])).min().unwrap_or(0)
    }

    pub(super) fn reserve(&mut self, length: usize) -> Result<()> {
        self.reserved = length;
        for (at, record) in self.records.iter().enumerate() {
            let info = &self.tensors.infos[at];
            if let Some(axis) = record.growth_axis(info) {
                self.tensors.reserve(at, with_length(info, axis, length)?.storage_bytes())?;
            }
        }
        Ok(())
    }

    pub(super) fn reset(&mut self) {
        self.records.iter_mut().for_each(|it| (it.has_value, it.changed_at) = (false, 0));
    }

    pub(super) fn rewind(&mut self, length: usize) -> Result<()> {
        let now = self.len();
        ensure!(length <= now, "a cache of {now} positions cannot be rewound to {length}");
        if length == 0 {
            self.reset();
        }
        if let Some(Record { input, changed_at, .. }) =
            self.records.iter().find(|it| it.changed_at > length)
        {
            return Err(Error::invalid(format_args!(
                "state {:?} was rewritten at length {changed_at}, so it cannot be rewound to {length}",
                input.name()
            )));
        }
        for (record, info) in self.records.iter().zip(&mut self.tensors.infos) {
            if let Some(axis) = record.growth_axis(info) {
                *info = with_length(info, axis, info.shape()[axis] - (now - length))?;
            }
        }
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<TensorView<'_>> {
        let at = self.position(name).filter(|&at| self.records[at].has_value)?;
        Some(self.tensors.view(at))
    }

    pub(super) fn set(&mut self, ctx: &Context, name: &str, value: TensorView<'_>) -> Result<()> {
        let missing = || Error::invalid(format_args!("the session has no state {name:?}"));
        let (at, length) = (self.position(name).ok_or_else(missing)?, self.len());
        let record = &mut self.records[at];
        record.input.check(value.info())?;
        self.tensors.assign(ctx, at, value, record.rule.growth_axis)?;
        record.has_value = true;
        record.changed_at = if record.rule.growth_axis.is_none() { length } else { 0 };
        Ok(())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.records.iter().position(|record| record.input.name() == name)
    }
}

fn with_length(state: &TensorInfo, axis: usize, length: usize) -> Result<TensorInfo> {
    let mut dims = PerAxis::from(&*state.shape());
    dims[axis] = length;
    state_info(dims, state.data_type(), Some(axis as isize))
}
