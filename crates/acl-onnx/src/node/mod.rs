//! One ONNX node while it is translated.

mod bodies;
mod check;
mod shorthand;
mod sizes;

use acl_core::{DataType, Error, Result};
use acl_graph::internal::ports::{Port, SRC};
use acl_graph::internal::{Constant, Inputs, Op, add_node, constant_of};
use acl_graph::{Graph, Value};

use crate::attributes::{Attributes, Content};
use crate::tensors::{Small, SmallType, TensorReader, data_type};

/// The values of a node's outputs.
pub(crate) type Translation = Result<Vec<Value>>;

pub(crate) struct Node<'a, 's> {
    pub graph: &'a mut Graph,
    pub tensors: &'a mut TensorReader<'s>,
    pub opset: i64,
    pub inputs: Inputs<Value>,
    /// An empty name stands for an output that is not wanted.
    pub outputs: &'a [String],
    /// Those that have not been read yet.
    pub attributes: Attributes<'a>,
}

/// Attributes. Reading one marks it as understood.
impl<'a> Node<'a, '_> {
    pub(crate) fn attribute<T: Content<'a>>(&mut self, name: &str) -> Result<Option<T>> {
        self.attributes.take(name)
    }

    pub(crate) fn required<T: Content<'a>>(&mut self, name: &str) -> Result<T> {
        self.attributes.required(name)
    }

    /// Marks an attribute that makes no difference to acl's result.
    pub(crate) fn ignore<T: Content<'a>>(&mut self, name: &str) -> Result<()> {
        self.attribute::<T>(name).map(drop)
    }

    pub(crate) fn float(&mut self, name: &str, default: f32) -> Result<f32> {
        Ok(self.attribute(name)?.unwrap_or(default))
    }

    pub(crate) fn flag(&mut self, name: &str, default: bool) -> Result<bool> {
        Ok(self.attribute::<i64>(name)?.map_or(default, |number| number != 0))
    }

    pub(crate) fn int(&mut self, name: &str, default: isize) -> Result<isize> {
        let clamp = |n: i64| n.clamp(isize::MIN as i64, isize::MAX as i64) as isize;
        Ok(self.attribute(name)?.map_or(default, clamp))
    }

    /// The type of elements whose code the attribute holds.
    pub(crate) fn element_type(&mut self, name: &str) -> Result<Option<DataType>> {
        self.attribute(name)?.map(data_type).transpose()
    }

    /// A count, which is required if there is no default.
    pub(crate) fn size(&mut self, name: &str, default: Option<usize>) -> Result<usize> {
        match default {
            Some(default) => self.attribute(name)?.map_or(Ok(default), |n| non_negative(name, n)),
            None => non_negative(name, self.required(name)?),
        }
    }

    /// Empty if the attribute is absent.
    pub(crate) fn sizes(&mut self, name: &str) -> Result<Vec<usize>> {
        let numbers: &[i64] = self.attribute(name)?.unwrap_or_default();
        numbers.iter().map(|&number| non_negative(name, number)).collect()
    }

    /// What goes with the word that the attribute holds. The first is the default.
    pub(crate) fn choice<T: Clone>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let word = self.attribute(name)?.unwrap_or(choices[0].0.as_bytes());
        match choices.iter().find(|(choice, _)| choice.as_bytes() == word) {
            Some((_, meaning)) => Ok(meaning.clone()),
            None => Err(Error::unsupported(format_args!(
                "with {name} {:?}",
                String::from_utf8_lossy(word)
            ))),
        }
    }

    /// Turns a list that older opsets have as an attribute into the input that it became.
    pub(crate) fn list_as_input(&mut self, name: &str, port: Port) -> Result<()> {
        if let Some(numbers) = self.attribute::<&[i64]>(name)? {
            let list = self.graph.list(numbers);
            self.inputs.set(port, list);
        }
        Ok(())
    }

    /// Refuses what the translation did not deal with: it could change the result.
    pub(crate) fn finish(self, outputs: usize) -> Result<()> {
        self.attributes.finish()?;
        match self.output_count() {
            wanted if outputs < wanted => {
                Err(Error::unsupported(format_args!("with {wanted} outputs")))
            }
            _ => Ok(()),
        }
    }
}

/// Inputs, outputs and new nodes.
impl Node<'_, '_> {
    pub(crate) fn optional_input(&self, port: Port) -> Option<Value> {
        self.inputs.get(port).copied()
    }

    pub(crate) fn input(&self, port: Port) -> Result<Value> {
        self.inputs.required(port).copied()
    }

    /// The first `N` inputs, of an operator that has them in another order than its node.
    pub(crate) fn leading_inputs<const N: usize>(&self) -> [Option<Value>; N] {
        std::array::from_fn(|at| self.optional_input(SRC.nth(at)))
    }

    /// Like [`leading_inputs`](Self::leading_inputs), where none may be left out.
    pub(crate) fn required_inputs<const N: usize>(&self) -> Result<[Value; N]> {
        let mut inputs = [self.input(SRC)?; N];
        for (at, input) in inputs.iter_mut().enumerate() {
            *input = self.input(SRC.nth(at))?;
        }
        Ok(inputs)
    }

    pub(crate) fn constant(&self, value: Value) -> Option<&Constant> {
        constant_of(self.graph, value)
    }

    pub(crate) fn constant_type(&self, value: Value) -> Option<DataType> {
        Some(self.constant(value)?.view().info().data_type())
    }

    pub(crate) fn small_type(&self, value: Value) -> Option<SmallType> {
        self.tensors.small(value).map(|small| small.kind)
    }

    /// Notes that `value` stands for elements of this type, and gives it back.
    pub(crate) fn mark_small(&mut self, value: Value, kind: SmallType) -> Value {
        self.tensors.smalls.insert(value, Small { kind, stored: None });
        value
    }

    /// Up to the last output that is wanted.
    pub(crate) fn output_count(&self) -> usize {
        self.outputs.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1)
    }

    /// The whole translation, where one node does the same with the same inputs and outputs.
    pub(crate) fn emit(&mut self, op: Op) -> Translation {
        let (inputs, outputs) = (std::mem::take(&mut self.inputs), self.output_count());
        Ok(add_node(self.graph, op, inputs, outputs))
    }

    pub(crate) fn add(&mut self, op: Op, inputs: &[Value]) -> Value {
        self.add_with(op, Inputs::of(inputs.iter().copied()))
    }

    /// Like [`add`](Self::add), with gaps among the inputs.
    pub(crate) fn add_with(&mut self, op: Op, inputs: Inputs<Value>) -> Value {
        add_node(self.graph, op, inputs, 1)[0]
    }
}

fn non_negative(name: &str, number: i64) -> Result<usize> {
    usize::try_from(number).map_err(|_| Error::invalid(format_args!("{name} cannot be {number}")))
}
