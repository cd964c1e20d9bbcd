//! Changes to an ONNX file that leave it a well-formed message, as few changes to its bytes do.

use fastrand::Rng;
use prost::Message;

use crate::proto::{Attribute, Dimension, Graph, Model, Node, Tensor, ValueInfo};

const EXTREME_INTEGERS: &[i64] =
    &[17, 64, 1 << 16, 1 << 24, 1 << 31, 1 << 32, 1 << 40, 1 << 57, 1 << 62, i64::MAX, i64::MIN];
const FLOATS: &[f32] = &[0.0, 0.5, 1.0, -1.0, 3.0, 1e-42, 1e9, f32::MAX, f32::INFINITY, f32::NAN];

/// The model with a few of its numbers, lists or connections changed.
pub fn mutated(file: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (mut model, rng) = (Model::decode(file).ok()?, &mut Rng::with_seed(seed.into()));
    for _ in 0..rng.usize(1..4) {
        match rng.u8(..32) {
            0 => item(rng, &mut model.opset_import)?.version = rng.i64(6..26),
            _ => _ = graph(rng, model.graph.as_mut()?),
        }
    }
    Some(model.encode_to_vec())
}

/// A model in which an output of the first feeds the second, which gives the passes work.
pub fn chained(first: &[u8], second: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (mut model, mut next) = (Model::decode(first).ok()?, Model::decode(second).ok()?.graph?);
    let graph = model.graph.as_mut()?;
    let (from, to) = (graph.output.pop()?.name, next.input.first()?.name.clone());
    next.input.remove(0);
    let values = next.input.iter_mut().chain(&mut next.output).map(|value| &mut value.name);
    let constants = next.initializer.iter_mut().map(|tensor| &mut tensor.name);
    let links = next.node.iter_mut().flat_map(|node| node.input.iter_mut().chain(&mut node.output));
    for name in values.chain(constants).chain(links).filter(|name| !name.is_empty()) {
        *name = if *name == to { from.clone() } else { format!("{name}{}", seed % 1000) };
    }
    graph.merge(&next.encode_to_vec()[..]).ok()?;
    Some(model.encode_to_vec())
}

fn graph(rng: &mut Rng, graph: &mut Graph) -> Option<()> {
    let mut names = Vec::from_iter(graph.node.iter().flat_map(|node| node.input.clone()));
    names.push(String::new());
    match rng.u8(..16) {
        0..4 => input(rng, &mut graph.input),
        4..8 => item(rng, &mut graph.initializer).and_then(|it| tensor(rng, it)),
        8 => resize(rng, &mut graph.output),
        9 => resize_all(rng, graph),
        10 => resize_all(rng, graph).and_then(|()| broadcast_inputs(rng, graph)),
        _ => item(rng, &mut graph.node).and_then(|it| node(rng, it, &names)),
    }
}

fn node(rng: &mut Rng, node: &mut Node, names: &[String]) -> Option<()> {
    match rng.u8(..12) {
        0 | 1 => *item(rng, &mut node.input)? = rng.choice(names)?.clone(),
        2 => resize(rng, &mut node.input)?,
        3 => node.output.resize_with(rng.usize(..5), || rng.lowercase().into()),
        4 => resize(rng, &mut node.attribute)?,
        _ => item(rng, &mut node.attribute).and_then(|it| attribute(rng, it))?,
    }
    Some(())
}

fn attribute(rng: &mut Rng, attribute: &mut Attribute) -> Option<()> {
    // The importer refuses a field that the attribute's type does not have.
    match attribute.r#type {
        1 => attribute.f = *rng.choice(FLOATS)?,
        2 => attribute.i = integer(rng),
        _ => {}
    }
    match (&mut attribute.t, &mut attribute.g) {
        (Some(constant), _) => tensor(rng, constant),
        (_, Some(body)) => graph(rng, body),
        _ if rng.u8(..4) == 0 => resize(rng, &mut attribute.ints),
        _ => item(rng, &mut attribute.ints).map(|number| *number = integer(rng)),
    }
}

fn input(rng: &mut Rng, inputs: &mut [ValueInfo]) -> Option<()> {
    let declared = item(rng, inputs)?.r#type.as_mut()?.tensor_type.as_mut()?;
    let dims = &mut declared.shape.as_mut()?.dim;
    match rng.u8(..4) {
        0 => declared.elem_type = rng.i32(1..17),
        1 => resize(rng, dims)?,
        _ => item(rng, dims)?.dim_value = Some(integer(rng)),
    }
    Some(())
}

/// Changes one size wherever the inputs have it, so that their shapes still agree.
fn resize_all(rng: &mut Rng, graph: &mut Graph) -> Option<()> {
    let types = graph.input.iter_mut().filter_map(|it| it.r#type.as_mut()?.tensor_type.as_mut());
    let dims = types.filter_map(|it| it.shape.as_mut()).flat_map(|shape| &mut shape.dim);
    let mut dims: Vec<&mut Dimension> = dims.collect();
    let (old, new) = (item(rng, &mut dims)?.dim_value, Some(integer(rng)));
    dims.into_iter().filter(|dim| dim.dim_value == old).for_each(|dim| dim.dim_value = new);
    Some(())
}

/// Turns the last inputs into constants of one repeated element, which may be of any size.
fn broadcast_inputs(rng: &mut Rng, graph: &mut Graph) -> Option<()> {
    for ValueInfo { name, r#type } in graph.input.split_off(rng.choice(0..graph.input.len())?) {
        let declared = r#type?.tensor_type?;
        let dims = Vec::from_iter(declared.shape?.dim.iter().filter_map(|dim| dim.dim_value));
        let one = Tensor {
            name: format!("{name}1"),
            data_type: declared.elem_type,
            float_data: vec![1.0],
            int32_data: vec![1],
            int64_data: vec![1],
            ..Tensor::default()
        };
        let shape = Tensor {
            name: format!("{name}s"),
            data_type: 7,
            dims: vec![dims.len() as i64],
            int64_data: dims,
            ..Tensor::default()
        };
        let (input, output) = (vec![one.name.clone(), shape.name.clone()], vec![name.clone()]);
        graph.node.push(Node { op_type: "Expand".into(), input, output, ..Node::default() });
        graph.initializer.retain(|tensor| tensor.name != name);
        graph.initializer.extend([one, shape]);
    }
    Some(())
}

/// Changes an element, or the shape and with it the number of elements.
fn tensor(rng: &mut Rng, tensor: &mut Tensor) -> Option<()> {
    match (rng.u8(..6), tensor.data_type) {
        (0, _) => resize(rng, &mut tensor.dims)?,
        (1, _) => *item(rng, &mut tensor.dims)? = integer(rng),
        (_, 1) => *item(rng, &mut tensor.float_data)? = *rng.choice(FLOATS)?,
        (_, 7) => *item(rng, &mut tensor.int64_data)? = integer(rng),
        _ => *item(rng, &mut tensor.int32_data)? = integer(rng) as i32,
    }
    let count = tensor.dims.iter().fold(1, |count: i64, &size| count.saturating_mul(size));
    let count = usize::try_from(count).ok().filter(|&count| count <= 512)?;
    match tensor.data_type {
        1 => tensor.float_data.resize(count, 1.0),
        7 => tensor.int64_data.resize(count, 1),
        _ => tensor.int32_data.resize(count, 1),
    }
    Some(())
}

fn integer(rng: &mut Rng) -> i64 {
    match rng.u8(..4) {
        0 => EXTREME_INTEGERS[rng.usize(..EXTREME_INTEGERS.len())].wrapping_mul(rng.i64(-1..3)),
        _ => rng.i64(-2..6),
    }
}

fn item<'a, T>(rng: &mut Rng, items: &'a mut [T]) -> Option<&'a mut T> {
    rng.choice(items.iter_mut())
}

/// Drops an item, or repeats it.
fn resize<T: Clone>(rng: &mut Rng, items: &mut Vec<T>) -> Option<()> {
    let at = rng.choice(0..items.len())?;
    match rng.bool() {
        true => _ = items.remove(at),
        false => items.push(items[at].clone()),
    }
    Some(())
}
