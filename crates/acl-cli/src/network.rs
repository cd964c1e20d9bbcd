//! The flags that name a model and say how to run it.

use std::path::PathBuf;

use acl_graph::networks::ResNet;
use acl_graph::{CompileOptions, Context, DataType, Dim, Graph, Model};
use acl_onnx::internal::{Description, describe};
use anyhow::{Result, ensure};

use crate::feeds::Feeds;

/// The image size that the built-in networks were trained on.
const IMAGE_SIZE: usize = 224;

#[derive(clap::Args)]
pub struct Execution {
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Let products round f32 to bf16, and convolutional networks run in f16, where that is faster
    #[arg(long)]
    fast_math: bool,
}

impl Execution {
    pub fn context(&self) -> Result<Context> {
        let builder = Context::builder().fast_math(self.fast_math);
        Ok(self.threads.into_iter().fold(builder, |builder, n| builder.threads(n)).build()?)
    }
}

#[derive(clap::Args)]
pub struct Network {
    /// An ONNX file, or resnet18 or resnet50 for a built-in network with seeded weights
    pub model: PathBuf,
    #[command(flatten)]
    pub execution: Execution,
    /// Run the nodes as they are, without folding or fusing any
    #[arg(long)]
    no_optimize: bool,
    /// Make the model's random numbers the same every time
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Network {
    fn built_in(&self) -> Option<ResNet> {
        match self.model.to_str()? {
            "resnet18" => Some(ResNet::Depth18),
            "resnet50" => Some(ResNet::Depth50),
            _ => None,
        }
    }

    pub fn load(&self) -> Result<Graph> {
        Ok(self.built_in().map_or_else(|| acl_onnx::load(&self.model), |net| net.seeded(1))?)
    }

    /// What its file says, unless it is built in.
    pub fn describe(&self) -> Result<Option<Description>> {
        Ok(self.built_in().is_none().then(|| describe(&self.model)).transpose()?)
    }

    /// The size of a symbolic dimension along `axis`, where one goes without saying.
    pub fn usual_size(&self, axis: usize) -> Option<usize> {
        if axis == 0 { Some(1) } else { self.built_in().map(|_| IMAGE_SIZE) }
    }

    /// Compiles for the sizes that `feeds` give the symbolic dimensions.
    pub fn compile(&self, ctx: &Context, graph: Graph, feeds: &Feeds) -> Result<Model> {
        let mut options = CompileOptions::default().optimize(!self.no_optimize).seed(self.seed);
        for input in graph.inputs() {
            let Some(given) = feeds.get(input.name()).map(|tensor| tensor.info()) else { continue };
            // NumPy makes float64 unless it is told otherwise.
            ensure!(
                (given.data_type(), input.data_type()) != (DataType::F64, DataType::F32),
                "input {:?} is float64, but the model wants float32: use `astype(\"float32\")`",
                input.name()
            );
            for (dim, &size) in input.dims().unwrap_or_default().iter().zip(given.shape().iter()) {
                if let Dim::Symbolic(name) = dim {
                    options = options.dim(name, size);
                }
            }
        }
        Ok(graph.compile_with(ctx, &options)?)
    }
}
