//! The operators on sequences.

use std::rc::Rc;

use acl_core::{DataType, Result, ensure};
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::{Iteration, Value};

use super::{Call, axis};
use crate::import::datum::{Datum, MAX_LISTED, Packed, Sequence, Split};
use crate::import::{Importer, signature};
use crate::proto;
use crate::tensors::data_type;

type Outputs = Result<Vec<Datum>>;

pub(super) fn empty(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let data_type = call.attributes.take("dtype")?.map_or(Ok(DataType::F32), data_type)?;
    Ok(vec![Sequence::empty(&mut importer.builder(), data_type).into()])
}

pub(super) fn construct(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let node = &mut importer.builder();
    Ok(vec![Sequence::Listed { like: call.tensor(node, 0)?, items: call.tensors(node, 0)? }.into()])
}

pub(super) fn length(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    Ok(vec![operand(importer, call)?.len(&mut importer.builder()).into()])
}

pub(super) fn at(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let (sequence, position) = (operand(importer, call)?, call.tensor(&mut importer.builder(), 1)?);
    if sequence.known_item(&importer.builder(), position).is_none() {
        importer.count_items(call.optional_input(0))?;
    }
    Ok(vec![sequence.at(&mut importer.builder(), position)?.into()])
}

pub(super) fn insert(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let (sequence, node) = (operand(importer, call)?, &mut importer.builder());
    let (item, position) = (call.tensor(node, 1)?, call.optional_tensor(node, 2)?);
    let longer = sequence.with(node, item, position)?;
    changed(importer, call, longer)
}

pub(super) fn erase(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let (sequence, node) = (operand(importer, call)?, &mut importer.builder());
    let position = call.optional_tensor(node, 1)?;
    let shorter = sequence.without(node, position)?;
    changed(importer, call, shorter)
}

pub(super) fn concat(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let axis = axis(call.attributes.required("axis")?);
    let is_new = call.attributes.take("new_axis")?.unwrap_or(0i64) != 0;
    importer.count_items(call.optional_input(0))?;
    Ok(vec![operand(importer, call)?.joined(&mut importer.builder(), axis, is_new)?.into()])
}

/// ONNX says to ignore `keepdims` when there are sizes. PyTorch exports `unbind` with a size of one
/// and `keepdims` off, and ONNX Runtime then drops the axis.
pub(super) fn split(importer: &mut Importer<'_, '_>, call: &mut Call<'_, '_>) -> Outputs {
    let axis = axis(call.attributes.take("axis")?.unwrap_or(0));
    let keeps_axis = call.attributes.take("keepdims")?.unwrap_or(1i64) != 0;
    let node = &mut importer.builder();
    let whole = call.tensor(node, 0)?;
    let sizes = call.optional_tensor(node, 1)?.unwrap_or_else(|| node.graph.scalar(1i64));
    let shape = node.constant(sizes).map(|sizes| sizes.view().shape());
    let sequence = match shape.as_deref() {
        Some([]) if !keeps_axis && node.constant_integers(sizes) == Some(vec![1]) => {
            Sequence::Split(Split::unbound(whole, axis))
        }
        Some(&[count @ 1..=MAX_LISTED]) => {
            let items = add_node(node.graph, Op::Split { axis }, Inputs::of([whole, sizes]), count);
            importer.count_edges(count)?;
            Sequence::Listed { items, like: whole }
        }
        _ => Sequence::Split(Split::by_sizes(node, whole, axis, sizes, keeps_axis)?),
    };
    Ok(vec![sequence.into()])
}

pub(super) fn map<'a>(importer: &mut Importer<'a, '_>, call: &mut Call<'a, '_>) -> Outputs {
    let body: &proto::Graph = call.attributes.required("body")?;
    importer.count_items(call.inputs.iter().flatten())?;
    let (first, node) = (operand(importer, call)?, &mut importer.builder());
    let inputs = (0..call.inputs.len()).map(|at| call.input(at)?.content(node));
    let (inputs, mut count) = (inputs.collect::<Result<Vec<_>>>()?, first.len(node));
    for input in &inputs[1..] {
        if let Datum::Sequence(other) = input {
            let len = other.len(node);
            count = node.checked_equal(count, len, "the sequences differ in length");
        }
    }
    let types = body.output.iter().map(signature::declared_type).collect::<Result<Vec<_>>>()?;
    let empty = types.iter().flat_map(|data_type| {
        let like = node.no_elements(data_type.unwrap_or(DataType::F32));
        Packed::empty(node, like).parts()
    });
    let empty = empty.collect();

    let filled = importer.repeat(count, empty, |importer, position, so_far| {
        let node = &mut importer.builder();
        let arguments = inputs.iter().map(|input| match input {
            Datum::Sequence(sequence) => sequence.at(node, position),
            other => other.tensor(node),
        });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let items = importer.inline_tensors(body, arguments, call.scope)?;
        let (node, mut longer) = (&mut importer.builder(), Vec::new());
        for ((mut sequence, item), data_type) in packed(&so_far).zip(items).zip(&types) {
            if data_type.is_none() {
                sequence.elements = node.graph.cast_like(sequence.elements, item);
            }
            longer.extend(sequence.with(node, item, None).parts());
        }
        Ok(Iteration::new(longer))
    })?;
    Ok(packed(&filled.carried).map(|it| Sequence::Packed(it).into()).collect())
}

fn packed(parts: &[Value]) -> impl Iterator<Item = Packed> {
    parts.as_chunks().0.iter().copied().map(Packed::from)
}

/// The first input.
fn operand(importer: &mut Importer<'_, '_>, call: &Call<'_, '_>) -> Result<Rc<Sequence>> {
    let input = call.input(0)?;
    ensure!(!matches!(input, Datum::Tensor(_)), "input 0 is a tensor, but must be a sequence");
    input.sequence(&mut importer.builder())
}

/// Counts what it took to make `sequence` from the first input: a copy of its list, or packing it.
fn changed(importer: &mut Importer<'_, '_>, call: &Call<'_, '_>, sequence: Sequence) -> Outputs {
    match sequence.listed() {
        Some(items) => importer.growth.add(size_of_val(items) as u64)?,
        None => importer.count_items(call.optional_input(0))?,
    }
    Ok(vec![sequence.into()])
}
