//! A small classifier built by hand, which tells upright stripes from level ones.
//!
//! ```sh
//! cargo run -p acl-graph --example network
//! ```

use acl_graph::ops::{Activation, ConvOptions, ReduceOp, SoftmaxOptions};
use acl_graph::{Context, DataType, Dim, Graph, Result, Tensor, TensorView};

fn main() -> Result<()> {
    let mut graph = Graph::new();
    let dims = [Dim::from("batch"), Dim::from(1), Dim::from(8), Dim::from(8)];
    let images = graph.input("images", DataType::F32, dims);

    // One filter finds changes from left to right, and the other from top to bottom.
    let edges = [1.0f32, -1.0, 1.0, -1.0, 1.0, 1.0, -1.0, -1.0];
    let edges = graph.constant(Tensor::from_slice(&edges, [2, 1, 2, 2])?);
    let x = graph.name("edges").conv(images, edges, None, &ConvOptions::default());
    let x = graph.activation(x, Activation::Relu);

    let pixels = graph.constant(Tensor::from_slice(&[2i64, 3], [2])?);
    let x = graph.name("head").reduce(x, pixels, ReduceOp::Mean);
    let x = graph.flatten(x, 1);
    let scores = graph.softmax(x, &SoftmaxOptions::new(-1));
    graph.output("scores", scores);
    let model = graph.compile(&Context::default())?;

    let upright = (0..64).map(|at| (at % 2) as f32);
    let level = (0..64).map(|at| (at / 8 % 2) as f32);
    let batch: Vec<_> = upright.chain(level).collect();
    let inputs = [("images", TensorView::new(&batch, [2, 1, 8, 8])?)];

    // The activation has gone into the convolution, and flattening is a view.
    for step in model.plan(&inputs)?.steps {
        println!("{:8}{:12}{}", step.node, step.operator, step.kernel);
    }
    let outputs = model.run(&inputs)?;
    let scores = outputs[0].as_slice::<f32>()?;
    println!("{scores:?}");
    assert!(scores[0] > scores[1] && scores[3] > scores[2]);
    Ok(())
}
