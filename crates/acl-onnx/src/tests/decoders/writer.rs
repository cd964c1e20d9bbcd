//! Writing the nodes of an ONNX graph one after another.

use crate::proto::{self, Attribute, Dimension, Node, Tensor, ValueInfo};
use crate::tests::{attribute, floats, longs, node, strings};

pub const F32: i32 = 1;
pub const I32: i32 = 6;
pub const I64: i32 = 7;
pub const BOOL: i32 = 9;
pub const F16: i32 = 10;

#[derive(Default)]
pub struct Writer {
    pub graph: proto::Graph,
    /// What the names of its values begin with.
    pub prefix: &'static str,
    /// The type of the floats that it makes, if not `f32`.
    pub float_type: Option<i32>,
}

/// A dimension is a number or a name.
pub fn declared(name: &str, elem_type: i32, dims: &[&str]) -> ValueInfo {
    let dim =
        dims.iter().map(|&dim| Dimension { dim_value: dim.parse().ok(), dim_param: dim.into() });
    let tensor_type =
        Some(proto::TensorType { elem_type, shape: Some(proto::Shape { dim: dim.collect() }) });
    ValueInfo { name: name.into(), r#type: Some(proto::Type { tensor_type, ..Default::default() }) }
}

impl Node {
    pub fn float(self, name: &str, f: f32) -> Self {
        self.with(Attribute { f, ..attribute(name) })
    }
}

impl Writer {
    fn fresh(&self) -> String {
        format!("{}{}", self.prefix, self.graph.node.len() + self.graph.initializer.len())
    }

    /// The outputs of a node that `finish` gives its attributes. The operators of ONNX Runtime's own
    /// domain have `ms.` before their names.
    pub fn many<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        finish: impl FnOnce(Node) -> Node,
    ) -> [String; N] {
        let outputs: [String; N] = std::array::from_fn(|at| format!("{}.{at}", self.fresh()));
        let (domain, operator) =
            operator.strip_prefix("ms.").map_or(("", operator), |it| ("com.microsoft", it));
        let output = strings(&outputs.each_ref().map(String::as_str));
        self.graph.node.push(finish(Node {
            domain: domain.into(),
            output,
            ..node(operator, inputs, "")
        }));
        outputs
    }

    pub fn with(
        &mut self,
        operator: &str,
        inputs: &[&str],
        finish: impl FnOnce(Node) -> Node,
    ) -> String {
        let [output] = self.many(operator, inputs, finish);
        output
    }

    pub fn op(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.with(operator, inputs, |node| node)
    }

    /// A node whose inputs after the first are constant lists.
    pub fn listed(&mut self, operator: &str, src: &str, lists: &[&[i64]]) -> String {
        let lists = Vec::from_iter(lists.iter().map(|items| self.list(items)));
        self.op(
            operator,
            &Vec::from_iter([src].into_iter().chain(lists.iter().map(String::as_str))),
        )
    }

    pub fn tensor(&mut self, tensor: Tensor) -> String {
        let name = self.fresh();
        self.graph.initializer.push(Tensor { name: name.clone(), ..tensor });
        name
    }

    pub fn list(&mut self, items: &[i64]) -> String {
        self.tensor(longs("", items))
    }

    pub fn integer(&mut self, number: i64) -> String {
        self.tensor(Tensor { dims: vec![], ..longs("", &[number]) })
    }

    pub fn floats(&mut self, dims: &[usize], elements: &[f32]) -> String {
        let exact =
            self.tensor(floats("", &Vec::from_iter(dims.iter().map(|&it| it as i64)), elements));
        self.float_type.map_or(exact.clone(), |to| self.cast(&exact, to))
    }

    pub fn cast(&mut self, src: &str, to: i32) -> String {
        self.with("Cast", &[src], |node| node.int("to", to.into()))
    }

    pub fn concat(&mut self, parts: &[&str], axis: i64) -> String {
        self.with("Concat", parts, |node| node.int("axis", axis))
    }

    pub fn transpose(&mut self, src: &str, order: &[i64]) -> String {
        self.with("Transpose", &[src], |node| node.ints("perm", order))
    }

    /// One size as a scalar, and as a list, in the way that PyTorch's tracer reads them.
    pub fn size(&mut self, src: &str, axis: i64) -> [String; 2] {
        let (shape, axis) = (self.op("Shape", &[src]), self.integer(axis));
        let size = self.op("Gather", &[&shape, &axis]);
        [size.clone(), self.listed("Unsqueeze", &size, &[&[0]])]
    }

    pub fn output(&mut self, name: &str, value: &str) {
        let name = format!("{}{name}", self.prefix);
        self.graph.node.push(node("Identity", &[value], &name));
        self.graph.output.push(ValueInfo { name, r#type: None });
    }
}
