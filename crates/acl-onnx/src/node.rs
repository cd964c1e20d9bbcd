//! One ONNX node while it is translated.

use acl_core::{Element, Error, Result, Tensor, bail};
use acl_graph::internal::{Constant, Op, add_node, constant_of};
use acl_graph::ops::BinaryOp;
use acl_graph::{Graph, Value};

use crate::attributes::{Attributes, Content};
use crate::tensors::TensorReader;

pub(crate) struct Node<'a, 's> {
    pub graph: &'a mut Graph,
    pub tensors: &'a mut TensorReader<'s>,
    pub opset: i64,
    pub inputs: Vec<Option<Value>>,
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
    pub(crate) fn list_as_input(&mut self, name: &str, position: usize) -> Result<()> {
        if let Some(numbers) = self.attribute::<&[i64]>(name)? {
            let list = self.list(numbers)?;
            self.set_input(position, Some(list));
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
    pub(crate) fn optional_input(&self, position: usize) -> Option<Value> {
        self.inputs.get(position).copied().flatten()
    }

    pub(crate) fn input(&self, position: usize) -> Result<Value> {
        let Some(input) = self.optional_input(position) else {
            bail!("input {position} is missing")
        };
        Ok(input)
    }

    pub(crate) fn set_input(&mut self, position: usize, value: Option<Value>) {
        self.inputs.resize(self.inputs.len().max(position + 1), None);
        self.inputs[position] = value;
    }

    pub(crate) fn constant(&self, value: Value) -> Option<&Constant> {
        constant_of(self.graph, value)
    }

    /// Up to the last output that is wanted.
    pub(crate) fn output_count(&self) -> usize {
        self.outputs.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1)
    }

    /// The whole translation, where one node does the same with the same inputs and outputs.
    pub(crate) fn emit(&mut self, op: Op) -> Result<Vec<Value>> {
        let (inputs, outputs) = (std::mem::take(&mut self.inputs), self.output_count());
        Ok(add_node(self.graph, op, inputs, outputs))
    }

    pub(crate) fn add(&mut self, op: Op, inputs: &[Value]) -> Value {
        add_node(self.graph, op, inputs.iter().copied().map(Some).collect(), 1)[0]
    }

    pub(crate) fn shape_of(&mut self, value: Value) -> Value {
        self.add(Op::Shape { start: 0, end: isize::MAX }, &[value])
    }

    pub(crate) fn list<T: Element>(&mut self, items: &[T]) -> Result<Value> {
        Ok(self.graph.constant(Tensor::from_slice(items, [items.len()])?))
    }

    pub(crate) fn scalar<T: Element>(&mut self, value: T) -> Result<Value> {
        Ok(self.graph.constant(Tensor::scalar(value)?))
    }

    /// `number` in the element type of `like`.
    pub(crate) fn number_like(&mut self, number: f32, like: Value) -> Result<Value> {
        let number = self.scalar(number)?;
        Ok(self.add(Op::CastLike, &[number, like]))
    }

    /// What `steps` make of the inputs, in the type of the first. Narrow floats are f32 meanwhile,
    /// so that an operator which is spelt out in several nodes rounds and overflows only once.
    pub(crate) fn widely(
        &mut self,
        steps: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let like = self.input(0)?;
        for position in 0..self.inputs.len() {
            self.inputs[position] = self.inputs[position].map(|it| self.add(Op::Widen, &[it]));
        }
        let result = steps(self)?;
        Ok(self.add(Op::CastLike, &[result, like]))
    }

    pub(crate) fn with_number(&mut self, op: BinaryOp, value: Value, number: f32) -> Result<Value> {
        let number = self.number_like(number, value)?;
        Ok(self.graph.binary(value, number, op))
    }
}

fn non_negative(name: &str, number: i64) -> Result<usize> {
    usize::try_from(number).map_err(|_| Error::invalid(format_args!("{name} cannot be {number}")))
}
