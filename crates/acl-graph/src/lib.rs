//! Builds, optimises and runs neural networks on the CPU.
//!
//! Describe a network as a [`Graph`], or load one with the `acl-onnx` crate, and compile it to a
//! [`Model`].
//!
//! ```
//! use acl_graph::ops::Activation;
//! use acl_graph::{Context, DataType, Dim, Graph, Tensor, TensorView};
//!
//! let mut graph = Graph::new();
//! let x = graph.input("x", DataType::F32, [Dim::from("batch"), Dim::from(2)]);
//! let weights = graph.constant(Tensor::from_slice(&[1.0f32, 1.0, 1.0, -1.0], [2, 2])?);
//! let y = graph.fully_connected(x, weights, None);
//! let y = graph.activation(y, Activation::Relu);
//! graph.output("y", y);
//!
//! let model = graph.compile(&Context::default())?;
//! let outputs = model.run(&[("x", TensorView::new(&[2.0f32, 3.0], [1, 2])?)])?;
//! assert_eq!(outputs[0].as_slice::<f32>()?, [5.0, 0.0]);
//! # Ok::<(), acl_graph::Error>(())
//! ```

mod builder;
mod decoder;
mod execute;
mod ir;
mod lower;
mod metadata;
mod model;
pub mod networks;
mod options;
mod passes;
mod plan;
mod report;
mod session;
mod signature;
mod slot;
mod trace;

// One dependency is enough: everything that the runtime offers is here too.
pub use acl_runtime::*;
pub use builder::{
    AttentionInputs, AttentionOutputs, Deformation, Detections, Graph, Iteration, LoopOutputs,
    RecurrentInputs, RecurrentOutputs, UniqueOutputs, Value,
};
pub use decoder::Decoder;
pub use metadata::Metadata;
pub use model::{Model, Outputs};
pub use options::CompileOptions;
pub use report::{Plan, PlanStep};
pub use session::{Canceller, Session, SessionOptions};
pub use signature::{Dim, Input, Output};

/// What the other acl crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use acl_runtime::internal::{CacheUpdateMode, RoundToMinifloat, SWAP_HEADS};

    pub use crate::builder::{
        add_control, add_input, add_node, add_output, constant_of, declare_output, new_body,
    };
    pub use crate::ir::{
        Aspect, BlockFormat, Constant, Flow, Inputs, Op, PackingOp, QuantizedOp, RotaryTables,
        ScaleGranularity, VisionOp, ports,
    };
}
