//! Scratch memory is kept while runs need it, and no longer.

use std::sync::{Arc, Barrier};

use acl_core::{Bool, TensorPack};

use acl_graph::ops::{Conv, ConvOptions, ReduceOp, UnaryOp};
use acl_graph::{
    Context, DataType, Graph, Model, Operator, Outputs, Result, Tensor, TensorInfo, TensorView,
    Value,
};
use allocation_counter::measure;

use crate::control::compile;

const SMALL: usize = 1000;
/// Elements of 8 MiB.
const LARGE: usize = 2 << 20;

/// The largest magnitude, by way of a tensor of the size of `x`.
fn largest(graph: &mut Graph, x: Value) -> Value {
    let (magnitudes, axes) = (graph.unary(x, UnaryOp::Abs), Tensor::from_slice(&[0i64], [1]));
    let axes = graph.constant(axes.unwrap());
    graph.reduce(magnitudes, axes, ReduceOp::Max)
}

/// Runs on a broadcast input, which is copied to scratch memory too.
fn run(model: &Model, length: usize, outputs: &mut Outputs) {
    let (x, is_large) = (TensorView::new(&[-3.0f32], [1]).unwrap(), [Bool::from(length == LARGE)]);
    let inputs = [
        ("x", x.broadcast_to([length]).unwrap()),
        ("large", TensorView::new(&is_large, [1]).unwrap()),
    ];
    model.run_into(&inputs, outputs).unwrap();
    assert_eq!(outputs[0].as_slice::<f32>().unwrap(), [3.0]);
}

fn model(result: impl FnOnce(&mut Graph, [Value; 2]) -> Value) -> Model {
    let mut graph = Graph::new();
    let inputs =
        [graph.input("x", DataType::F32, ["length"]), graph.input("large", DataType::Bool, [1])];
    let result = result(&mut graph, inputs);
    compile(graph, &[result])
}

#[test]
fn the_memory_of_a_large_run_goes_back_while_small_runs_allocate_nothing() {
    let straight = model(|graph, [x, _]| largest(graph, x));
    let branched = model(|graph, [x, large]| {
        let branch = |body: &mut Graph| Ok([largest(body, x)]);
        graph.if_else(large, branch, branch).unwrap()[0]
    });
    for model in [straight, branched] {
        let mut outputs = Outputs::default();
        run(&model, SMALL, &mut outputs);
        let taken = measure(|| run(&model, LARGE, &mut outputs)).bytes_current;
        let after = measure(|| (0..33).for_each(|_| run(&model, SMALL, &mut outputs)));
        assert!(taken > 16 << 20 && taken + after.bytes_current < 100_000, "{taken}, {after:?}");
        assert_eq!(after.count_total, 0);
    }
}

#[test]
fn a_load_that_mixes_sizes_allocates_nothing() {
    let (model, mut outputs) = (model(|graph, [x, _]| largest(graph, x)), Outputs::default());
    let mut round = || {
        run(&model, LARGE, &mut outputs);
        (0..31).for_each(|_| run(&model, SMALL, &mut outputs));
    };
    round();
    assert_eq!(measure(|| (0..3).for_each(|_| round())).count_total, 0);
}

#[test]
fn a_context_lets_go_of_a_large_workspace() {
    let (ctx, options) = (Context::builder().threads(1).build().unwrap(), ConvOptions::default());
    let weights = TensorView::new(&[1.0f32; 4], [2, 2, 1, 1]).unwrap();
    // Channels that are not innermost take a detour through the workspace.
    let image = |width| Tensor::zeros(TensorInfo::new([1, 2, 1, width], DataType::F32).unwrap());
    let [mut small, mut large] =
        [SMALL, LARGE].map(|width| [(); 2].map(|()| image(width).unwrap()));
    let conv = Conv::new(&ctx, small[0].info(), weights, None, &options).unwrap();
    let run = |[src, dst]: &mut [Tensor; 2]| conv.run(&ctx, src.view(), dst.view_mut()).unwrap();
    run(&mut small);
    let taken = measure(|| run(&mut large)).bytes_current;
    let after = measure(|| (0..129).for_each(|_| run(&mut small)));
    assert!(taken > 16 << 20 && taken + after.bytes_current < 1000, "{taken}, {after:?}");
    assert_eq!(after.count_total, 0);
}

/// Copies one number, and holds up each of the first runs until all of them are under way.
#[derive(Debug)]
struct Gate(Arc<Barrier>);

impl Operator for Gate {
    fn name(&self) -> &str {
        "Gate"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        Ok(inputs.to_vec())
    }

    fn execute(&self, _: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        if std::thread::current().name() == Some("burst") {
            self.0.wait();
        }
        let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        dst.into_slice::<f32>()?.copy_from_slice(src.as_slice()?);
        Ok(())
    }
}

#[test]
fn the_memory_of_a_burst_goes_back_when_runs_come_one_at_a_time() {
    const RUNS: usize = 4;
    let model = model(|graph, [x, _]| {
        let result = largest(graph, x);
        graph.operator::<1>(Gate(Arc::new(Barrier::new(RUNS))), &[result])[0]
    });
    std::thread::scope(|scope| {
        for _ in 0..RUNS {
            let burst = std::thread::Builder::new().name("burst".into());
            burst.spawn_scoped(scope, || run(&model, LARGE, &mut Outputs::default())).unwrap();
        }
    });
    let mut outputs = Outputs::default();
    run(&model, LARGE, &mut outputs);
    let after = measure(|| (0..33).for_each(|_| run(&model, LARGE, &mut outputs)));
    assert!(-after.bytes_current > (RUNS as i64 - 1) * (16 << 20), "{after:?}");
    assert_eq!(after.count_total, 0);
}
