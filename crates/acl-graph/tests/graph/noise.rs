//! Random nodes, which neither the passes nor planning may take for constants.

use acl_graph::ops::{BinaryOp, Distribution};
use acl_graph::{
    CompileOptions, Context, DataType, Graph, Iteration, Model, Result, TensorView, Value,
};

const UNIFORM: Distribution = Distribution::Uniform { low: 0.0, high: 1.0 };

/// One number, which is small enough for anything to fold.
fn number(graph: &mut Graph, seed: Option<u64>) -> Value {
    let like = graph.list(&[0.0f32]);
    graph.random(like, UNIFORM, seed)
}

/// Without the optimiser and with it.
fn models(seed: Option<u64>, build: impl Fn(&mut Graph) -> Value) -> [Model; 2] {
    [false, true].map(|optimize| {
        let mut graph = Graph::new();
        let y = build(&mut graph);
        graph.output("y", y);
        let options = CompileOptions::default().optimize(optimize).seed(seed);
        graph.compile_with(&Context::default(), &options).unwrap()
    })
}

fn three_runs(model: &Model) -> Vec<f32> {
    (0..3).flat_map(|_| model.run(&[]).unwrap()[0].to_vec::<f32>().unwrap()).collect()
}

#[track_caller]
fn assert_all_differ(numbers: &[f32]) {
    assert!((1..numbers.len()).all(|at| !numbers[..at].contains(&numbers[at])), "{numbers:?}");
}

#[test]
fn each_node_run_and_iteration_draws_anew() {
    let [plain, optimized] = models(Some(1), |graph| {
        let (a, b, three) = (number(graph, None), number(graph, None), graph.scalar(3i64));
        let looped = graph.while_loop(Some(three), None, [], |body, _, []| {
            Ok(Iteration::new([]).scan(number(body, None), DataType::F32, [1]))
        });
        let stack = graph.squeeze(looped.unwrap().stacks[0], &[1]);
        let doubled = graph.binary(b, b, BinaryOp::Add);
        graph.concat(&[a, b, doubled, stack], 0)
    })
    .map(|model| three_runs(&model));
    assert_all_differ(&plain);
    assert_eq!(plain[2], 2.0 * plain[1]);
    assert_eq!(plain, optimized);
}

#[test]
fn the_seed_of_a_node_comes_before_that_of_the_model() {
    let runs = |of_model, of_node| three_runs(&models(of_model, |it| number(it, of_node))[1]);
    assert_eq!(runs(None, Some(4)), runs(Some(9), Some(4)));
    let others = [(None, Some(4)), (Some(1), None), (Some(2), None)];
    assert_ne!(runs(None, None), runs(None, None));
    assert_all_differ(&others.iter().flat_map(|&(a, b)| runs(a, b)).collect::<Vec<_>>());
}

#[test]
fn a_random_size_is_planned_in_each_run() {
    let random_range = |graph: &mut Graph| {
        let like = graph.scalar(0.0f32);
        let limit = graph.random(like, Distribution::Uniform { low: 1.0, high: 1e4 }, None);
        let [start, step] = [0.0f32, 1.0].map(|it| graph.scalar(it));
        let range = graph.range(start, limit, step);
        let length = graph.shape(range);
        graph.cast(length, DataType::F32)
    };
    models(Some(1), random_range).iter().for_each(|model| assert_all_differ(&three_runs(model)));
}

#[test]
fn new_shapes_do_not_start_the_numbers_again() -> Result<()> {
    let like_input = |graph: &mut Graph| {
        let x = graph.input("x", DataType::F32, ["length"]);
        graph.random(x, UNIFORM, Some(1))
    };
    for model in models(None, like_input) {
        let mut numbers = Vec::new();
        for len in [2, 5, 0, 1, 2] {
            let outputs = model.run(&[("x", TensorView::new(&[0.0f32; 5][..len], [len])?)])?;
            numbers.extend(outputs[0].to_vec::<f32>()?);
        }
        assert_eq!(numbers.len(), 10);
        assert_all_differ(&numbers);
    }
    Ok(())
}
