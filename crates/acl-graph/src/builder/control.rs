//! Branches and loops, whose bodies are graphs of their own.

use std::collections::HashSet;

use acl_core::{DataType, Result, TensorInfo, ensure};

use super::graph::{Graph, Value, add_input, add_node, add_output, new_body};
use crate::ir::ports::{if_else, while_loop};
use crate::ir::{Control, Flow, Inputs, Op, Program};
use crate::signature::Input;

/// What one iteration of a [`while_loop`](Graph::while_loop) gives.
#[derive(Clone, Debug)]
#[must_use]
pub struct Iteration<V> {
    carried: V,
    condition: Option<Value>,
    scanned: Vec<Scanned>,
}

#[derive(Clone, Debug)]
struct Scanned {
    value: Value,
    data_type: DataType,
    shape: Vec<usize>,
}

impl<V> Iteration<V> {
    /// The values that the next iteration starts from. Their shapes may differ from this one's.
    pub fn new(carried: V) -> Self {
        Self { carried, condition: None, scanned: Vec::new() }
    }

    /// Makes this the last iteration unless `condition`, which is one `Bool`, is true.
    pub fn continue_if(self, condition: Value) -> Self {
        Self { condition: Some(condition), ..self }
    }

    /// Adds a [stack](LoopOutputs::stacks) of what `value` is in each iteration, which must be of
    /// the same shape each time. If no iteration runs, the stack has no items of `data_type` and
    /// `shape`. Otherwise those two play no part.
    pub fn scan(mut self, value: Value, data_type: DataType, shape: impl AsRef<[usize]>) -> Self {
        self.scanned.push(Scanned { value, data_type, shape: shape.as_ref().into() });
        self
    }
}

/// What a [`while_loop`](Graph::while_loop) gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopOutputs<V> {
    /// The carried values after the last iteration, or the first ones if none ran.
    pub carried: V,
    /// One for each [`Iteration::scan`], with the iterations as a new first axis.
    pub stacks: Vec<Value>,
}

/// Branches and loops.
///
/// A closure describes each body, on a graph of its own. It may read any value of the graphs around
/// it. The values that it makes leave it only as its results, which are an array or a `Vec`. An
/// error that it returns is passed on, and then no node is added.
impl Graph {
    /// The results of `then` in runs in which `condition`, which is one `Bool`, is true, and else
    /// those of `otherwise`. Only that branch runs. The two may differ in their results' shapes.
    ///
    /// ```
    /// use acl_graph::ops::BinaryOp;
    /// use acl_graph::{Bool, Context, DataType, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::I32, [2]);
    /// let twice = graph.input("twice", DataType::Bool, [1]);
    /// let [y] = graph.if_else(
    ///     twice,
    ///     |body| Ok([body.concat(&[x, x], 0)]),
    ///     |body| Ok([body.binary(x, x, BinaryOp::Mul)]),
    /// )?;
    /// graph.output("y", y);
    ///
    /// let model = graph.compile(&Context::default())?;
    /// for (twice, expected) in [(true, &[2, 3, 2, 3][..]), (false, &[4, 9])] {
    ///     let (x, twice) = (TensorView::new(&[2, 3i32], [2])?, [Bool::from(twice)]);
    ///     let outputs = model.run(&[("x", x), ("twice", TensorView::new(&twice, [1])?)])?;
    ///     assert_eq!(outputs[0].as_slice::<i32>()?, expected);
    /// }
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    ///
    /// It fails if the branches have different numbers of results.
    pub fn if_else<V: AsMut<[Value]>>(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Graph) -> Result<V>,
        otherwise: impl FnOnce(&mut Graph) -> Result<V>,
    ) -> Result<V> {
        let (mut first, mut results) = self.body(then)?;
        let (mut second, mut others) = self.body(otherwise)?;
        let (count, other_count) = (results.as_mut().len(), others.as_mut().len());
        ensure!(
            count == other_count,
            "one branch has {count} results, and the other {other_count}"
        );
        add_results(&mut first, results.as_mut().iter().copied());
        add_results(&mut second, others.as_mut().iter().copied());

        let inputs = Inputs::default().with(if_else::CONDITION, condition);
        let outputs = add_control(self, Flow::If, vec![first, second], inputs)?;
        results.as_mut().copy_from_slice(&outputs);
        Ok(results)
    }

    /// Runs `body` again and again. It is given the number of the iteration, an `i64` scalar that
    /// starts at zero, and the `carried` values, and it says what those become.
    ///
    /// The loop ends after `max_iterations`, which is one `i64`, or once the body's
    /// [condition](Iteration::continue_if) is false. No iteration runs if `condition`, which is one
    /// `Bool`, is false.
    ///
    /// ```
    /// use acl_graph::ops::BinaryOp;
    /// use acl_graph::{Context, DataType, Graph, Iteration, TensorView};
    ///
    /// // The powers of x, up to the first that reaches 50.
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::I32, [1]);
    /// let (one, bound, most) = (graph.list(&[1i32]), graph.scalar(50i32), graph.scalar(10i64));
    /// let powers = graph.while_loop(Some(most), None, [one], |body, _number, [power]| {
    ///     let next = body.binary(power, x, BinaryOp::Mul);
    ///     let is_small = body.binary(next, bound, BinaryOp::Less);
    ///     Ok(Iteration::new([next]).continue_if(is_small).scan(next, DataType::I32, [1]))
    /// })?;
    /// graph.output("last", powers.carried[0]);
    /// graph.output("all", powers.stacks[0]);
    ///
    /// let model = graph.compile(&Context::default())?;
    /// let outputs = model.run(&[("x", TensorView::new(&[3i32], [1])?)])?;
    /// assert_eq!(outputs[0].as_slice::<i32>()?, [81]);
    /// assert_eq!(outputs[1].as_slice::<i32>()?, [3, 9, 27, 81]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    ///
    /// It fails if the body changes the number of carried values, or if nothing could end the loop.
    pub fn while_loop<V: AsMut<[Value]>>(
        &mut self,
        max_iterations: Option<Value>,
        condition: Option<Value>,
        mut carried: V,
        body: impl FnOnce(&mut Graph, Value, V) -> Result<Iteration<V>>,
    ) -> Result<LoopOutputs<V>> {
        let count = carried.as_mut().len();
        let mut inputs = Inputs::default()
            .with(while_loop::TRIP_COUNT, max_iterations)
            .with(while_loop::CONDITION, condition);
        for (at, &first) in carried.as_mut().iter().enumerate() {
            inputs.set(while_loop::CARRIED.nth(at), first);
        }

        let (mut body, (always, iteration)) = self.body(|graph| {
            let number = add_input(graph, "iteration", DataType::I64, Some(Vec::new()));
            let always = add_input(graph, "condition", DataType::Bool, Some(Vec::new()));
            // With no rank, the declared type is not read. Both are left to each iteration.
            carried.as_mut().fill_with(|| add_input(graph, "carried", DataType::F32, None));
            Ok((always, body(graph, number, carried)?))
        })?;
        let Iteration { mut carried, condition, scanned } = iteration;
        let given = carried.as_mut().len();
        ensure!(given == count, "the loop carries {count} values, but its body gives {given}");
        ensure!(
            max_iterations.or(condition).is_some(),
            "the loop would never end: give it max_iterations, or its body a condition"
        );
        add_results(&mut body, [condition.unwrap_or(always)]);
        add_results(&mut body, carried.as_mut().iter().copied());
        add_results(&mut body, scanned.iter().map(|item| item.value));

        let empty =
            |item: &Scanned| TensorInfo::new([&[0], &item.shape[..]].concat(), item.data_type);
        let empty_stacks = scanned.iter().map(empty).collect::<Result<_>>()?;
        let flow = Flow::Loop { carried: count, empty_stacks };
        let mut outputs = add_control(self, flow, vec![body], inputs)?;
        let stacks = outputs.split_off(count);
        carried.as_mut().copy_from_slice(&outputs);
        Ok(LoopOutputs { carried, stacks })
    }

    /// A new body once `describe` has filled it, and what that returned.
    fn body<T>(&self, describe: impl FnOnce(&mut Graph) -> Result<T>) -> Result<(Graph, T)> {
        let mut body = new_body(self);
        let id = body.id;
        let results = describe(&mut body)?;
        ensure!(body.id == id, "a body was replaced with another graph");
        Ok((body, results))
    }
}

fn add_results(body: &mut Graph, results: impl IntoIterator<Item = Value>) {
    for result in results {
        let name = format!("#{}", body.program.outputs.len());
        add_output(body, &name, result);
    }
}

/// An If or a Loop, from the flow's own inputs and from bodies that [`new_body`] made of `graph`.
pub fn add_control(
    graph: &mut Graph,
    flow: Flow,
    bodies: Vec<Graph>,
    mut inputs: Inputs<Value>,
) -> Result<Vec<Value>> {
    let first_captured = flow.captured();
    let (own, given) = (first_captured.position(), inputs.count());
    ensure!(given == own, "it has {given} inputs, but must have {own}");
    let results = count_results(&flow, &bodies)?;

    let mut seen = HashSet::new();
    let read = bodies.iter().flat_map(|body| &body.captured).copied();
    let captured: Vec<_> = read.filter(|&value| seen.insert(value)).collect();
    for (at, &value) in captured.iter().enumerate() {
        inputs.set(first_captured.nth(at), value);
    }
    let control = Control { flow, first_body: graph.program.bodies.len() };
    for mut body in bodies {
        if let Some(error) = body.error.take() {
            graph.refuse(error);
        }
        graph.program.bodies.push(with_captured_inputs(body, &captured));
    }
    Ok(add_node(graph, Op::Control(control), inputs, results))
}

/// The number of the node's outputs, if the bodies suit its flow.
fn count_results(flow: &Flow, bodies: &[Graph]) -> Result<usize> {
    let (inputs, outputs, results);
    match flow {
        Flow::If => {
            results = bodies.first().map_or(0, |body| body.program.outputs.len());
            (inputs, outputs) = (0, results);
        }
        Flow::Loop { carried, empty_stacks } => {
            results = carried + empty_stacks.len();
            // The body also takes the iteration's number and a condition, and gives a condition.
            (inputs, outputs) = (2 + carried, 1 + results);
        }
    }
    let fits = |Graph { program, .. }: &Graph| {
        program.inputs.len() == inputs && program.outputs.len() == outputs
    };
    ensure!(
        bodies.len() == flow.body_count() && bodies.iter().all(fits),
        "each body must have {inputs} inputs and {outputs} outputs"
    );
    Ok(results)
}

/// The body with one more input for each value that its node captures, whether it reads it or not.
fn with_captured_inputs(body: Graph, captured: &[Value]) -> Program {
    let Graph { mut program, stand_ins, .. } = body;
    for value in captured {
        let id = stand_ins.get(value).copied().unwrap_or_else(|| program.new_value(None));
        // What is known of it comes from the graph around the body.
        let input = Input { name: String::new(), data_type: DataType::F32, dims: None };
        program.inputs.push((input, id));
    }
    program
}
