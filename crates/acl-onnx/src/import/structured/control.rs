//! If and Loop.

use acl_core::{DataType, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::while_loop::{CARRIED, CONDITION, TRIP_COUNT};
use acl_graph::internal::{Flow, Inputs, add_control, add_input, add_output, new_body};

use super::Call;
use crate::import::datum::{Datum, Kind};
use crate::import::{Importer, signature};
use crate::proto;

pub(super) fn if_else<'a>(
    importer: &mut Importer<'a, '_>,
    call: &mut Call<'a, '_>,
) -> Result<Vec<Datum>> {
    let inputs = Inputs::of(call.tensors(&mut importer.builder(), 0)?);
    let mut branch = |name| {
        let (body, mut graph) = (call.attributes.required(name)?, new_body(&importer.graph));
        let results = importer.within(&mut graph, |it| it.inline(body, Vec::new(), call.scope));
        results.map(|results| (graph, results))
    };
    let branches = [branch("then_branch")?, branch("else_branch")?];
    let [(_, first), (_, second)] = &branches;
    let (count, other_count) = (first.len(), second.len());
    ensure!(count == other_count, "one branch has {count} outputs, and the other {other_count}");
    let kinds = first.iter().zip(second).map(|(first, second)| Kind::of_either(first, second));
    let kinds = kinds.collect::<Result<Vec<_>>>()?;

    let mut graphs = Vec::new();
    for (mut graph, results) in branches {
        let values = importer.within(&mut graph, |it| take_apart(it, &kinds, &results))?;
        values.into_iter().for_each(|value| add_output(&mut graph, "result", value));
        graphs.push(graph);
    }
    Ok(put_together(&kinds, add_control(&mut importer.graph, Flow::If, graphs, inputs)?))
}

pub(super) fn while_loop<'a>(
    importer: &mut Importer<'a, '_>,
    call: &mut Call<'a, '_>,
) -> Result<Vec<Datum>> {
    let body: &proto::Graph = call.attributes.required("body")?;
    let first = (CARRIED.position()..call.inputs.len()).map(|at| call.input(at).cloned());
    let first = first.collect::<Result<Vec<_>>>()?;
    let (inputs, outputs) = (CARRIED.position() + first.len(), 1 + first.len());
    ensure!(
        body.input.len() == inputs && body.output.len() >= outputs,
        "its body must have {inputs} inputs and at least {outputs} outputs"
    );
    let declared = body.input[CARRIED.position()..].iter().zip(&body.output[1..]);
    let kinds = Vec::from_iter(first.iter().zip(declared).map(|(first, (input, output))| {
        Kind::of_carried(first, signature::is_optional(input) || signature::is_optional(output))
    }));

    let mut graph = new_body(&importer.graph);
    importer.within(&mut graph, |importer| iteration(importer, call, body, &kinds))?;
    let first = take_apart(importer, &kinds, &first)?;
    let empty_stacks = body.output[outputs..].iter().map(signature::empty_stack);
    let flow =
        Flow::Loop { carried: first.len(), empty_stacks: empty_stacks.collect::<Result<_>>()? };
    let mut inputs = Inputs::default();
    for port in [TRIP_COUNT, CONDITION] {
        inputs.set(port, call.optional_tensor(&mut importer.builder(), port.position())?);
    }
    first.into_iter().enumerate().for_each(|(at, value)| inputs.set(CARRIED.nth(at), value));
    Ok(put_together(&kinds, add_control(&mut importer.graph, flow, vec![graph], inputs)?))
}

/// Fills the importer's graph, which is an empty body of a loop that carries these `kinds`.
fn iteration<'a>(
    importer: &mut Importer<'a, '_>,
    call: &Call<'a, '_>,
    body: &'a proto::Graph,
    kinds: &[Kind],
) -> Result<()> {
    let mut node = importer.builder();
    // Exporters declare a body's inputs loosely, so the types and shapes are left to each run.
    let mut input = |name| add_input(node.graph, name, DataType::F32, None);
    let own = [input("iteration"), input("condition")];
    let carried = Vec::from_iter(kinds.iter().map(|kind| kind.put_together(|| input("carried"))));
    // The counter and the condition are scalars, unless they are declared as lists of one.
    let own = own.into_iter().zip(&body.input).map(|(value, declared)| {
        let is_scalar = signature::declared_dims(declared).is_empty();
        Datum::from(if is_scalar { value } else { node.reshaped(value, &[1]) })
    });
    let arguments = own.chain(carried).collect();

    let results = importer.inline(body, arguments, call.scope)?;
    let (carried, scanned) = results[1..].split_at(kinds.len());
    let mut values = vec![results[0].tensor(&mut importer.builder())?];
    values.extend(take_apart(importer, kinds, carried)?);
    for item in scanned {
        values.push(item.tensor(&mut importer.builder())?);
    }
    values.into_iter().for_each(|value| add_output(&mut importer.graph, "result", value));
    Ok(())
}

fn take_apart(
    importer: &mut Importer<'_, '_>,
    kinds: &[Kind],
    data: &[Datum],
) -> Result<Vec<Value>> {
    importer.count_items(data)?;
    let mut values = Vec::new();
    for (kind, datum) in kinds.iter().zip(data) {
        values.extend(kind.take_apart(&mut importer.builder(), datum)?);
    }
    Ok(values)
}

/// The values after those of the `kinds` are tensors.
fn put_together(kinds: &[Kind], values: Vec<Value>) -> Vec<Datum> {
    let mut values = values.into_iter();
    let mut next = || values.next().expect("the bodies give the parts of each kind");
    let mut data = Vec::from_iter(kinds.iter().map(|kind| kind.put_together(&mut next)));
    data.extend(values.map(Datum::from));
    data
}
