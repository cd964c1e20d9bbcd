//! Reading a node's inputs while it is lowered.

use acl_core::internal::ResultExt;
use acl_core::{DataType, Error, Result, TensorInfo, ensure, f16};

use super::lists::{signed, sizes};
use crate::ir::ports::Port;
use crate::ir::{Constant, Inputs, List};
use crate::slot::Slot;

impl Inputs<Slot> {
    /// Those that are there, as the inputs of a step.
    pub(super) fn all(&self) -> List<&Slot> {
        self.present().collect()
    }

    pub(super) fn info(&self, port: Port) -> Result<&TensorInfo> {
        self.required(port).map(|slot| &slot.info)
    }

    pub(super) fn optional_info(&self, port: Port) -> Option<&TensorInfo> {
        self.get(port).map(|slot| &slot.info)
    }

    /// Whether the input is there and not empty. Some exporters write an empty tensor for none.
    pub(super) fn has_elements(&self, port: Port) -> bool {
        self.optional_info(port).is_some_and(|info| !info.is_empty())
    }

    /// An input that the node's [`ShapeRule`](crate::ir::ShapeRule) lists as a parameter.
    pub(super) fn parameter(&self, port: Port) -> Result<Constant> {
        let unknown = || Error::invalid(format_args!("{port} is not known yet"));
        self.required(port)?.constant().ok_or_else(unknown)
    }

    pub(super) fn integers(&self, port: Port) -> Result<List<i64>> {
        self.parameter(port)?.integers().within(port)
    }

    pub(super) fn optional_integers(&self, port: Port) -> Result<Option<List<i64>>> {
        self.get(port).map(|_| self.integers(port)).transpose()
    }

    pub(super) fn integer(&self, port: Port) -> Result<isize> {
        let integers = signed(&self.integers(port)?);
        ensure!(integers.len() == 1, "{port} is {integers:?}, but must be one number");
        Ok(integers[0])
    }

    pub(super) fn optional_integer(&self, port: Port) -> Result<Option<isize>> {
        self.get(port).map(|_| self.integer(port)).transpose()
    }

    pub(super) fn sizes(&self, port: Port) -> Result<List<usize>> {
        sizes(&self.integers(port)?)
    }

    pub(super) fn size(&self, port: Port) -> Result<usize> {
        Ok(sizes(&[self.integer(port)? as i64])?[0])
    }

    pub(super) fn floats(&self, port: Port) -> Result<List<f64>> {
        let list = self.parameter(port)?;
        Ok(match list.info.data_type() {
            DataType::F64 => list.parameters()?,
            DataType::F16 => list.parameters::<f16>()?.into_iter().map(f64::from).collect(),
            _ => list.parameters::<f32>()?.into_iter().map(f64::from).collect(),
        })
    }
}
