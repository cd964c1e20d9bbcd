//! Nodes whose operator a user has registered.

use std::cell::RefCell;
use std::fmt;

use acl_core::{Error, Result, Tensor, TensorView};
use acl_graph::internal::ports::SRC;
use acl_graph::internal::{Constant, Inputs, Op, constant_of};

use crate::attributes::{Attributes, Content};
use crate::node::{Node, Translation};
use crate::options::Factory;
use crate::proto;

/// What a [factory](crate::LoadOptions::operator) is told of a node.
///
/// An attribute that the node lacks is `None`, and one of another type is an error. Those that the
/// factory does not ask for are ignored.
pub struct NodeInfo<'a> {
    name: &'a str,
    opset: Option<i64>,
    /// For each input, its elements if it is a constant.
    inputs: Inputs<Option<&'a Constant>>,
    output_count: usize,
    attributes: &'a Attributes<'a>,
    read: &'a dyn Fn(&proto::Tensor) -> Result<Tensor>,
}

impl<'a> NodeInfo<'a> {
    /// The node's name, or else that of its first output.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The version of the node's domain, if the model states one.
    pub fn opset(&self) -> Option<i64> {
        self.opset
    }

    /// The number of its inputs, with those that are left out.
    pub fn input_count(&self) -> usize {
        self.inputs.count()
    }

    /// Whether the input at `position` is there.
    pub fn has_input(&self, position: usize) -> bool {
        self.inputs.has(SRC.nth(position))
    }

    /// The elements of an input that is a constant of the node's own graph, for packing weights.
    /// Each run is still given that input.
    pub fn constant_input(&self, position: usize) -> Option<TensorView<'a>> {
        self.inputs.get(SRC.nth(position))?.map(Constant::view)
    }

    /// The number of its outputs, up to the last that has a name.
    pub fn output_count(&self) -> usize {
        self.output_count
    }

    /// The names of its attributes.
    pub fn attribute_names(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.0.iter().map(|&(name, _)| name)
    }

    /// An attribute that is a float.
    pub fn float(&self, name: &str) -> Result<Option<f32>> {
        self.attribute(name)
    }

    /// An attribute that is an integer.
    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        self.attribute(name)
    }

    /// An attribute that is a list of floats.
    pub fn floats(&self, name: &str) -> Result<Option<&'a [f32]>> {
        self.attribute(name)
    }

    /// An attribute that is a list of integers.
    pub fn ints(&self, name: &str) -> Result<Option<&'a [i64]>> {
        self.attribute(name)
    }

    /// An attribute that is a string, which must be UTF-8.
    pub fn string(&self, name: &str) -> Result<Option<&'a str>> {
        self.bytes(name)?.map(|bytes| text(name, bytes)).transpose()
    }

    /// An attribute that is a list of strings, which must be UTF-8.
    pub fn strings(&self, name: &str) -> Result<Option<Vec<&'a str>>> {
        let list = self.attribute::<&[Vec<u8>]>(name)?;
        list.map(|list| list.iter().map(|bytes| text(name, bytes)).collect()).transpose()
    }

    /// An attribute that is a string of any bytes.
    pub fn bytes(&self, name: &str) -> Result<Option<&'a [u8]>> {
        self.attribute(name)
    }

    /// An attribute that is a tensor.
    pub fn tensor(&self, name: &str) -> Result<Option<Tensor>> {
        self.attribute(name)?.map(self.read).transpose()
    }

    fn attribute<T: Content<'a>>(&self, name: &str) -> Result<Option<T>> {
        self.attributes.read(name)
    }
}

impl fmt::Debug for NodeInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NodeInfo")
            .field("name", &self.name)
            .field("attributes", &Vec::from_iter(self.attribute_names()))
            .finish_non_exhaustive()
    }
}

fn text<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| Error::invalid(format_args!("attribute {name} is not UTF-8")))
}

pub(super) fn translate(
    node: &mut Node<'_, '_>,
    name: &str,
    opset: Option<i64>,
    factory: &Factory<'_>,
) -> Translation {
    let (output_count, tensors) = (node.output_count(), RefCell::new(&mut *node.tensors));
    let operator = factory(&NodeInfo {
        name,
        opset,
        inputs: node.inputs.map(|&input| constant_of(node.graph, input)),
        output_count,
        attributes: &node.attributes,
        read: &|tensor| tensors.borrow_mut().read(tensor),
    })?;
    node.emit(Op::from(operator))
}
