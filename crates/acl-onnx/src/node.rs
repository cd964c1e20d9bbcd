//! One ONNX node while it is translated.

use acl_core::{Element, Error, Result, Tensor, bail};
use acl_graph::internal::{Constant, Op, add_node, constant_of};
use acl_graph::ops::BinaryOp;
use acl_graph::{Graph, Value};

use crate::proto::Attribute;
use crate::tensors::TensorReader;

/// By name. The first of a name counts.
pub(crate) type Attributes<'a> = Vec<(&'a str, &'a Attribute)>;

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
    pub(crate) fn attribute(&mut self, name: &str) -> Option<&'a Attribute> {
        let at = self.attributes.iter().position(|(other, _)| *other == name)?;
        Some(self.attributes.remove(at).1)
    }

    /// Marks attributes that make no difference to acl's result.
    pub(crate) fn ignore(&mut self, names: &[&str]) {
        self.attributes.retain(|(name, _)| !names.contains(name));
    }

    pub(crate) fn float(&mut self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.f)
    }

    pub(crate) fn flag(&mut self, name: &str, default: bool) -> bool {
        self.attribute(name).map_or(default, |attribute| attribute.i != 0)
    }

    pub(crate) fn int(&mut self, name: &str, default: isize) -> isize {
        let clamp = |n: i64| n.clamp(isize::MIN as i64, isize::MAX as i64) as isize;
        self.attribute(name).map_or(default, |attribute| clamp(attribute.i))
    }

    pub(crate) fn required(&mut self, name: &str) -> Result<&'a Attribute> {
        self.attribute(name)
            .ok_or_else(|| Error::invalid(format_args!("attribute {name} is missing")))
    }

    /// A count, which is required if there is no default.
    pub(crate) fn size(&mut self, name: &str, default: Option<usize>) -> Result<usize> {
        match (self.required(name), default) {
            (Err(_), Some(default)) => Ok(default),
            (attribute, _) => non_negative(name, attribute?.i),
        }
    }

    /// Empty if the attribute is absent.
    pub(crate) fn sizes(&mut self, name: &str) -> Result<Vec<usize>> {
        let numbers = self.attribute(name).map_or(&[][..], |attribute| &attribute.ints);
        numbers.iter().map(|&number| non_negative(name, number)).collect()
    }

    /// What goes with the word that the attribute holds. The first is the default.
    pub(crate) fn choice<T: Clone>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let word = self.attribute(name).map_or(choices[0].0.as_bytes(), |attribute| &attribute.s);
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
        if let Some(attribute) = self.attribute(name) {
            let list = self.list(&attribute.ints)?;
            self.set_input(position, Some(list));
        }
        Ok(())
    }

    /// Refuses what the translation did not deal with: it could change the result.
    pub(crate) fn finish(self, outputs: usize) -> Result<()> {
        match self.attributes.first() {
            Some((name, _)) => Err(Error::unsupported(format_args!("with attribute {name:?}"))),
            None if outputs < self.output_count() => {
                Err(Error::unsupported(format_args!("with {} outputs", self.output_count())))
            }
            None => Ok(()),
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

    pub(crate) fn with_number(&mut self, op: BinaryOp, value: Value, number: f32) -> Result<Value> {
        let number = self.number_like(number, value)?;
        Ok(self.graph.binary(value, number, op))
    }
}

fn non_negative(name: &str, number: i64) -> Result<usize> {
    usize::try_from(number).map_err(|_| Error::invalid(format_args!("{name} cannot be {number}")))
}
