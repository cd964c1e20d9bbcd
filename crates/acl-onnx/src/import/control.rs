//! If and Loop, whose bodies become graphs of their own.

use std::collections::BTreeSet;

use acl_core::internal::ResultExt;
use acl_core::{DataType, Error, Result, Tensor, TensorInfo, ensure};
use acl_graph::internal::{Flow, add_control, add_input};
use acl_graph::{Graph, Value};

use super::{Frame, Importer, Names};
use crate::attributes::Attributes;
use crate::limits::MAX_CALL_DEPTH;
use crate::tensors::data_type;
use crate::{order, proto};

impl<'a> Importer<'a, '_> {
    pub(super) fn control(
        &mut self,
        node: &'a proto::Node,
        (mut inputs, mut attributes): (Vec<Option<Value>>, Attributes<'a>),
        names: &Names<'a>,
        frame: &Frame<'a>,
    ) -> Result<Vec<Option<Value>>> {
        ensure!(frame.depth < MAX_CALL_DEPTH, "graphs nest over {MAX_CALL_DEPTH} deep");
        let mut body = |name| attributes.required::<&proto::Graph>(name);
        let (flow, bodies) = if node.op_type == "If" {
            (Flow::If, vec![body("then_branch")?, body("else_branch")?])
        } else {
            inputs.resize(inputs.len().max(2), None);
            let (body, carried) = (body("body")?, inputs.len() - 2);
            let scanned = body.output.iter().skip(1 + carried);
            let empty_stacks = scanned.map(empty_stack).collect::<Result<_>>()?;
            (Flow::Loop { carried, empty_stacks }, vec![body])
        };

        let outer: BTreeSet<_> = bodies.iter().flat_map(|body| order::captured(body)).collect();
        let captured: Vec<_> =
            outer.into_iter().filter_map(|name| Some((name, *names.get(name)?))).collect();
        let frame =
            Frame { attributes: frame.attributes.clone(), depth: frame.depth + 1, ..*frame };
        let mut graphs = Vec::new();
        for body in bodies {
            let outer = std::mem::take(&mut self.graph);
            let imported = self.body(body, &captured, &frame);
            graphs.push(std::mem::replace(&mut self.graph, outer));
            imported?;
        }
        let captured: Vec<_> = captured.into_iter().filter_map(|(_, value)| value).collect();
        let outputs = add_control(&mut self.graph, flow, graphs, inputs, &captured)?;
        ensure!(outputs.len() >= node.output.len(), "it has {} outputs", outputs.len());
        Ok(outputs.into_iter().map(Some).collect())
    }

    /// Fills the importer's graph, which is empty.
    fn body(
        &mut self,
        body: &'a proto::Graph,
        captured: &[(&'a str, Option<Value>)],
        frame: &Frame<'a>,
    ) -> Result<()> {
        if !body.sparse_initializer.is_empty() {
            return Err(Error::unsupported("with sparse initializers"));
        }
        let proto::Graph { input, output, initializer, .. } = body;
        self.count_links(input.len() + output.len() + initializer.len() + captured.len())?;
        let declared = input.iter().chain(output).map(|value| &*value.name);
        let copied: usize = declared.chain(captured.iter().map(|it| it.0)).map(str::len).sum();
        self.growth.add(copied as u64)?;
        // Exporters declare these loosely, so the types and shapes are left to each run.
        let open = |graph: &mut Graph, name| add_input(graph, name, DataType::F32, None);
        let mut names = Names::new();
        for input in &body.input {
            names.insert(&input.name, Some(open(&mut self.graph, &input.name)));
        }
        for &(name, outer) in captured {
            let inner = outer.map(|_| open(&mut self.graph, name));
            names.entry(name).or_insert(inner);
        }
        // A loop's counter and condition are scalars, unless they are declared as lists of one.
        for input in body.input.iter().take(2).filter(|input| !declared_dims(input).is_empty()) {
            let shape = self.graph.constant(Tensor::from_slice(&[1i64], [1])?);
            let list = names[&*input.name].map(|scalar| self.graph.reshape(scalar, shape));
            names.insert(&input.name, list);
        }
        for tensor in &body.initializer {
            let name = &tensor.name;
            let tensor = self.tensors.read(tensor).within(format_args!("initializer {name:?}"))?;
            names.insert(name, Some(self.graph.constant(tensor)));
        }
        self.nodes(&body.node, &mut names, frame)?;
        self.outputs(body, &names)
    }
}

fn declared(value: &proto::ValueInfo) -> Option<&proto::TensorType> {
    value.r#type.as_ref()?.tensor_type.as_ref()
}

fn declared_dims(value: &proto::ValueInfo) -> &[proto::Dimension] {
    declared(value).and_then(|tensor| tensor.shape.as_ref()).map_or(&[], |shape| &shape.dim)
}

/// No items of the declared type and shape. What is not declared is f32, or of size zero.
fn empty_stack(item: &proto::ValueInfo) -> Result<TensorInfo> {
    let (declared, dims) = (declared(item), declared_dims(item).iter());
    let sizes = dims.map(|dim| dim.dim_value.and_then(|size| size.try_into().ok()).unwrap_or(0));
    let code = declared.map(|tensor| tensor.elem_type).filter(|&code| code != 0);
    let data_type = code.map_or(Ok(DataType::F32), |code| data_type(code.into()))?;
    TensorInfo::new(Vec::from_iter([0].into_iter().chain(sizes)), data_type)
}
