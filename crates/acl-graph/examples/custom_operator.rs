//! An operator of your own, threaded by the context's scheduler, as a node of a graph.
//!
//! ```sh
//! cargo run -p acl-graph --example custom_operator
//! ```

use acl_graph::scheduler::{Hints, Kernel, SchedulerExt, ThreadInfo};
use acl_graph::{Context, DataType, Error, Graph, Operator, Result};
use acl_graph::{Shape, TensorInfo, TensorPack, TensorView, Window};

/// `x + sin²(alpha x) / alpha`, the activation of many vocoders.
#[derive(Debug)]
struct Snake {
    alpha: f32,
}

impl Operator for Snake {
    fn name(&self) -> &str {
        "Snake"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        match inputs {
            [src] if src.data_type() == DataType::F32 => {
                Ok(vec![src.dense_like(src.shape(), DataType::F32)?])
            }
            _ => Err(Error::invalid("it takes one tensor of f32").within(self.name())),
        }
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        let [src] = pack.expect_inputs()?;
        let kernel = SnakeKernel { alpha: self.alpha, shape: src.shape() };
        let hints = Hints::default().min_workload(4096);
        ctx.scheduler().schedule_window(&kernel, &kernel.window(), pack, hints)
    }
}

/// One run, of which each thread is given a part.
struct SnakeKernel {
    alpha: f32,
    shape: Shape,
}

impl Kernel for SnakeKernel {
    fn window(&self) -> Window {
        self.shape.into()
    }

    fn run(&self, window: &Window, mut pack: TensorPack<'_, '_>, _: &ThreadInfo) -> Result<()> {
        // The output is already cut to the window. Rows hide the strides, which may be any.
        let ([src], [mut dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        for (from, mut to) in src.window(window)?.rows::<f32>()?.zip(dst.rows_mut::<f32>()?) {
            for (x, y) in from.iter().zip(to.iter_mut()) {
                *y = x + (self.alpha * x).sin().powi(2) / self.alpha;
            }
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let mut graph = Graph::new();
    let x = graph.input("x", DataType::F32, ["length"]);
    let [y] = graph.operator(Snake { alpha: 0.5 }, &[x]);
    graph.output("y", y);
    let model = graph.compile(&Context::default())?;

    let samples = vec![std::f32::consts::PI; 16_000];
    let outputs = model.run(&[("x", TensorView::new(&samples, [samples.len()])?)])?;
    let result = outputs[0].as_slice::<f32>()?;
    println!("snake(pi) = {}", result[0]);
    assert!(result.iter().all(|y| (y - samples[0] - 2.0).abs() < 1e-6));
    Ok(())
}
