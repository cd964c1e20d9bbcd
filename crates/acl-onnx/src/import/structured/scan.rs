//! Scan, as a loop that takes one slice of each input in each iteration.

use acl_core::{DataType, Result, ensure};
use acl_graph::internal::ports::pad;
use acl_graph::internal::{Inputs, Op};
use acl_graph::ops::{BinaryOp, Indexing, PadMode, ReduceOp};
use acl_graph::{Iteration, LoopOutputs, Value};

use super::{Call, axis};
use crate::import::bodies::Scope;
use crate::import::datum::Datum;
use crate::import::{Importer, signature};
use crate::node::Node;
use crate::proto;

/// The first opset in which Scan has no batch axis.
const UNBATCHED_OPSET: i64 = 9;

/// How a tensor is read or written.
#[derive(Clone, Copy)]
struct Course {
    axis: isize,
    is_reversed: bool,
}

struct Scan<'a, 'c> {
    body: &'a proto::Graph,
    scope: Scope<'a, 'c>,
    /// One for each input that is scanned.
    courses: Vec<Course>,
}

pub(super) fn translate<'a>(
    importer: &mut Importer<'a, '_>,
    call: &mut Call<'a, '_>,
) -> Result<Vec<Datum>> {
    let body: &proto::Graph = call.attributes.required("body")?;
    let is_batched = call.opset < UNBATCHED_OPSET;
    let inputs = call.tensors(&mut importer.builder(), usize::from(is_batched))?;
    let scanned: i64 = call.attributes.required("num_scan_inputs")?;
    let given = inputs.len();
    ensure!(
        (1..=given as i64).contains(&scanned),
        "num_scan_inputs is {scanned}, but it has {given} inputs"
    );
    let (scanned, states) = (scanned as usize, given - scanned as usize);
    ensure!(body.output.len() >= states, "its body must have at least {states} outputs");

    let directions = if is_batched { "directions" } else { "scan_input_directions" };
    let courses = read_courses(call, ["scan_input_axes", directions], scanned)?;
    let scan = Scan { body, scope: call.scope, courses };
    if is_batched {
        let lengths = call.optional_tensor(&mut importer.builder(), 0)?;
        return Ok(scan
            .batched(importer, &inputs, lengths)?
            .into_iter()
            .map(Datum::from)
            .collect());
    }
    let names = ["scan_output_axes", "scan_output_directions"];
    let courses = read_courses(call, names, body.output.len() - states)?;
    let LoopOutputs { carried, stacks, .. } = scan.run(importer, &inputs)?;
    let node = &mut importer.builder();
    let stacks = stacks.into_iter().zip(courses).map(|(stack, course)| course.lay(node, stack));
    Ok(carried.into_iter().chain(stacks).map(Datum::from).collect())
}

/// From the attributes for the axes and for the directions.
fn read_courses(call: &mut Call<'_, '_>, names: [&str; 2], count: usize) -> Result<Vec<Course>> {
    let [axes, directions] = names.map(|name| {
        let list = call.attributes.take::<&[i64]>(name)?.map_or(vec![0; count], Vec::from);
        ensure!(list.len() == count, "{name} lists {} numbers, but must list {count}", list.len());
        Ok(list)
    });
    let course = |(number, direction): (i64, i64)| {
        ensure!(matches!(direction, 0 | 1), "{} cannot hold {direction}", names[1]);
        Ok(Course { axis: axis(number), is_reversed: direction == 1 })
    };
    axes?.into_iter().zip(directions?).map(course).collect()
}

impl<'a> Scan<'a, '_> {
    /// `inputs` are the states and then those that are scanned. The stacks are along a first axis.
    fn run(
        &self,
        importer: &mut Importer<'a, '_>,
        inputs: &[Value],
    ) -> Result<LoopOutputs<Vec<Value>>> {
        let (states, scanned) = inputs.split_at(inputs.len() - self.courses.len());
        let node = &mut importer.builder();
        let mut length = node.size_at(scanned[0], self.courses[0].axis);
        for (&input, course) in scanned.iter().zip(&self.courses).skip(1) {
            let own = node.size_at(input, course.axis);
            length = node.checked_equal(length, own, "the scanned inputs differ in length");
        }
        if self.body.output[states.len()..].iter().all(signature::is_fully_declared) {
            return self.iterate(importer, length, states, scanned);
        }

        // Only the body can tell the shapes of empty stacks, so it then runs once, on zeros.
        let extra = node.one_if_zero(length);
        let count = node.graph.binary(length, extra, BinaryOp::Add);
        let padded = scanned.iter().zip(&self.courses);
        let padded =
            Vec::from_iter(padded.map(|(&it, course)| padded_by(node, it, course.axis, extra)));
        let mut outputs = self.iterate(importer, count, states, &padded)?;
        let node = &mut importer.builder();
        let is_empty = node.with_integer(BinaryOp::Equal, length, 0);
        if !states.is_empty() {
            let (first, last) = (states.to_vec(), outputs.carried);
            outputs.carried = node.graph.if_else(is_empty, |_| Ok(first), |_| Ok(last))?;
        }
        outputs.stacks.iter_mut().for_each(|stack| *stack = node.items(*stack, None, Some(length)));
        Ok(outputs)
    }

    fn iterate(
        &self,
        importer: &mut Importer<'a, '_>,
        count: Value,
        states: &[Value],
        scanned: &[Value],
    ) -> Result<LoopOutputs<Vec<Value>>> {
        importer.repeat(count, states.into(), |importer, number, mut arguments| {
            let node = &mut importer.builder();
            let slices = scanned.iter().zip(&self.courses);
            arguments.extend(slices.map(|(&input, course)| course.slice(node, input, number)));
            let mut results = importer.inline_tensors(self.body, arguments, self.scope)?;
            let items = results.split_off(states.len());
            let mut iteration = Iteration::new(results);
            for (item, declared) in items.into_iter().zip(&self.body.output[states.len()..]) {
                let empty = signature::empty_stack(declared)?;
                iteration = iteration.scan(item, empty.data_type(), &empty.shape()[1..]);
            }
            Ok(iteration)
        })
    }

    /// Opset 8 scans each entry of a batch on its own, up to its length, and fills up with zeros.
    fn batched(
        &self,
        importer: &mut Importer<'a, '_>,
        inputs: &[Value],
        lengths: Option<Value>,
    ) -> Result<Vec<Value>> {
        let states = inputs.len() - self.courses.len();
        let node = &mut importer.builder();
        let (batch, longest) = (node.size_at(inputs[states], 0), node.size_at(inputs[states], 1));
        let outputs = importer.repeat(batch, Vec::new(), |importer, entry, none| {
            let node = &mut importer.builder();
            let mut inputs = Vec::from_iter(inputs.iter().map(|&input| node.item(input, entry)));
            let length =
                lengths.map_or(longest, |lengths| length_of(node, lengths, entry, longest));
            inputs[states..].iter_mut().for_each(|it| *it = node.items(*it, None, Some(length)));
            let LoopOutputs { carried, stacks, .. } = self.run(importer, &inputs)?;
            let node = &mut importer.builder();
            let missing = node.graph.binary(longest, length, BinaryOp::Sub);
            let stacks = stacks.into_iter().map(|stack| padded_by(node, stack, 0, missing));
            let results = carried.into_iter().chain(stacks);
            Ok(results.fold(Iteration::new(none), |all, it| all.scan(it, DataType::F32, [])))
        })?;
        Ok(outputs.stacks)
    }
}

impl Course {
    /// The slice for iteration `number`.
    fn slice(self, node: &mut Node<'_, '_>, input: Value, mut number: Value) -> Value {
        if self.is_reversed {
            let last = node.graph.scalar(-1i64);
            number = node.graph.binary(last, number, BinaryOp::Sub);
        }
        node.graph.gather(input, number, Indexing::Slices { axis: self.axis })
    }

    /// Turns a stack along the first axis into one along this course.
    fn lay(self, node: &mut Node<'_, '_>, mut stack: Value) -> Value {
        if self.is_reversed {
            let (start, end) = (node.graph.list(&[-1i64]), node.graph.list(&[i64::MIN]));
            stack = node.graph.strided_slice(stack, start, end, &[0], &[-1]);
        }
        if self.axis == 0 {
            return stack;
        }
        // A transpose needs the rank, so the axes before and after the new place each become one.
        let length = node.size_along(stack, 0);
        let place = if self.axis == -1 { isize::MAX } else { self.axis.saturating_add(1) };
        let [before, after] = [(1, place), (place, isize::MAX)]
            .map(|(start, end)| node.add(Op::Shape { start, end }, &[stack]));
        let [outer, inner] = [before, after].map(|sizes| node.total(ReduceOp::Prod, sizes));
        let grouped = node.with_sizes(stack, &[length, outer, inner]);
        let moved = node.graph.permute(grouped, &[1, 0, 2]);
        // A range of sizes is clamped, so an axis that the stack lacks would pass.
        let shape = node.shape_of(stack);
        let (rank, distance) = (node.shape_of(shape), self.axis.max(-1 - self.axis));
        let has_axis = node.with_integer(BinaryOp::Greater, rank, distance as i64);
        let length = node.checked(length, has_axis, "an axis of scan_output_axes is out of range");
        node.with_sizes(moved, &[before, length, after])
    }
}

/// With so many zeros after its end along `axis`. The amount is a list of one.
fn padded_by(node: &mut Node<'_, '_>, src: Value, axis: isize, amount: Value) -> Value {
    let (none, axes) = (node.graph.list(&[0i64]), node.graph.list(&[axis as i64]));
    let pads = node.graph.concat(&[none, amount], 0);
    node.add_with(Op::Pad(PadMode::Constant), Inputs::of([src, pads]).with(pad::AXES, axes))
}

/// That of one entry of a batch, as a list of one.
fn length_of(node: &mut Node<'_, '_>, lengths: Value, entry: Value, longest: Value) -> Value {
    let entry = node.reshaped(entry, &[1]);
    let length = node.item(lengths, entry);
    let clamped = node.with_integer(BinaryOp::Max, length, 0);
    let clamped = node.graph.binary(clamped, longest, BinaryOp::Min);
    node.checked_equal(length, clamped, "a sequence's length is negative, or above the input's")
}
