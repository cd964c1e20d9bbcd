//! What an If or a Loop says about its bodies.

use acl_core::{DataType, Result, TensorInfo};
use acl_graph::internal::ports::while_loop;
use acl_graph::internal::{Flow, Inputs, add_input};
use acl_graph::{Graph, Value};

use super::signature::declared;
use crate::attributes::Attributes;
use crate::proto;
use crate::tensors::data_type;

pub(super) struct Control<'a> {
    pub flow: Flow,
    pub inputs: Inputs<Value>,
    pub bodies: Vec<&'a proto::Graph>,
}

impl<'a> Control<'a> {
    pub(super) fn read(
        operator: &str,
        mut inputs: Inputs<Value>,
        mut attributes: Attributes<'a>,
    ) -> Result<Self> {
        let mut body = |name| attributes.required::<&proto::Graph>(name);
        if operator == "If" {
            let bodies = vec![body("then_branch")?, body("else_branch")?];
            return Ok(Self { flow: Flow::If, inputs, bodies });
        }
        // The list may end before the optional inputs, where the node needs gaps.
        inputs.set(while_loop::CONDITION, inputs.get(while_loop::CONDITION).copied());
        let (body, carried) = (body("body")?, inputs.count() - while_loop::CARRIED.position());
        let scanned = body.output.iter().skip(1 + carried);
        let empty_stacks = scanned.map(empty_stack).collect::<Result<_>>()?;
        Ok(Self { flow: Flow::Loop { carried, empty_stacks }, inputs, bodies: vec![body] })
    }
}

/// Adds the input of a body at `position`.
pub(super) fn body_input(body: &mut Graph, position: usize, input: &proto::ValueInfo) -> Value {
    // Exporters declare these loosely, so the types and shapes are left to each run.
    let value = add_input(body, &input.name, DataType::F32, None);
    // A loop's counter and condition are scalars, unless they are declared as lists of one.
    if position < while_loop::CARRIED.position() && !declared_dims(input).is_empty() {
        let shape = body.list(&[1i64]);
        return body.reshape(value, shape);
    }
    value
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
