//! Compiles the bodies of each If and Loop, with what is known of the values that they capture.
//!
//! A captured constant becomes the body's own, so weights are packed there as anywhere else.

use std::sync::Arc;

use acl_core::Result;
use acl_core::internal::ResultExt;

use super::editor::Editor;
use crate::execute::Executable;
use crate::ir::{Bodies, Control, Node, Op, Program};
use crate::{CompileOptions, Dim};

pub(super) fn run(graph: &mut Editor<'_>, options: &CompileOptions) -> Result<()> {
    let nodes = graph.nodes().filter(|node| matches!(node.op, Op::Control(_)));
    for node in nodes.cloned().collect::<Vec<_>>() {
        let Op::Control(Control { flow, bodies }) = &node.op else { continue };
        let Bodies::Written(bodies) = &**bodies else { continue };
        let own = flow.own_inputs();
        let models = bodies.iter().map(|body| compile(graph, &node, own, body.clone(), options));
        let bodies = Bodies::Compiled(models.collect::<Result<_>>().within(node.place())?);
        let is_constant = |&at: &usize| node.input(at).and_then(|v| graph.constant(v)).is_some();
        let bound: Vec<_> = (own[0]..node.inputs.len()).filter(is_constant).collect();
        let control = Control { flow: flow.clone(), bodies: Arc::new(bodies) };
        graph.substitute(node.outputs[0], Op::Control(control), &bound);
    }
    Ok(())
}

fn compile(
    graph: &Editor<'_>,
    node: &Node,
    [of_node, of_body]: [usize; 2],
    mut body: Program,
    options: &CompileOptions,
) -> Result<Executable> {
    let mut options = options.clone();
    let captured = body.inputs.split_off(of_body);
    for ((mut input, inner), &outer) in
        captured.into_iter().zip(node.inputs[of_node..].iter().flatten())
    {
        if let Some(constant) = graph.constant(outer) {
            body.constants[inner.0] = Some(constant.clone());
            continue;
        }
        if let Some(info) = graph.info(outer) {
            let dim = |(axis, &size): (usize, &usize)| match graph.fixed_info(outer) {
                Some(_) => Dim::Fixed(size),
                None => {
                    let name = format!("{}.{axis}", input.name);
                    options.dims.insert(name.clone(), size);
                    Dim::Symbolic(name)
                }
            };
            let dims = info.shape().iter().enumerate().map(dim).collect();
            (input.data_type, input.dims) = (info.data_type(), Some(dims));
        }
        body.inputs.push((input, inner));
    }
    super::compile(graph.ctx, body, &options)
}
