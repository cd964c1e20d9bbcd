//! A model's inputs: read from files, or made up.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use acl_graph::{Context, DataType, Dim, Graph, Input, Tensor, TensorInfo, TensorView};
use acl_runtime::ops::Cast;
use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap_lex::OsStrExt;

use crate::tensor_files;

/// Tensors by name.
pub struct Feeds(BTreeMap<String, Tensor>);

impl Feeds {
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.0.get(name)
    }

    pub fn views(&self) -> Vec<(&str, TensorView<'_>)> {
        self.0.iter().map(|(name, tensor)| (name.as_str(), tensor.view())).collect()
    }
}

#[derive(clap::Args)]
pub struct InputFiles {
    /// A .safetensors or .npz file of inputs, keyed by name
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
    /// One input from a .npy file
    #[arg(long, value_name = "NAME=FILE.npy", value_parser = OsStringValueParser::new().try_map(named_path))]
    input: Vec<(String, PathBuf)>,
}

impl InputFiles {
    pub fn read(&self) -> Result<Feeds> {
        let tensors = self.inputs.as_deref().map_or(Ok(Vec::new()), tensor_files::read)?;
        let mut tensors = BTreeMap::from_iter(tensors);
        for (name, path) in &self.input {
            tensors.insert(name.clone(), tensor_files::read_npy(path)?);
        }
        Ok(Feeds(tensors))
    }
}

/// Inputs from files where there are any, and made up for the rest.
#[derive(clap::Args)]
pub struct SampleInputs {
    #[command(flatten)]
    files: InputFiles,
    /// The size of a symbolic dimension, for generated inputs
    #[arg(long, value_name = "NAME=N", value_parser = named_size)]
    dim: Vec<(String, usize)>,
}

impl SampleInputs {
    /// `fallback` gives the size of a symbolic dimension that no flag does, by its axis.
    pub fn feeds(&self, graph: &Graph, fallback: impl Fn(usize) -> Option<usize>) -> Result<Feeds> {
        let dims = graph.inputs().flat_map(|input| input.dims().unwrap_or_default());
        let symbols: BTreeSet<_> = dims.filter_map(symbol).collect();
        for (name, _) in &self.dim {
            ensure!(
                symbols.contains(&**name),
                "the model has no dimension {name:?}; it has {symbols:?}"
            );
        }
        let mut feeds = self.files.read()?;
        // A symbol has one size: that of a flag, of a given input, or of its first use.
        let mut sizes = BTreeMap::new();
        for input in graph.inputs() {
            let shape = feeds.get(input.name()).map(Tensor::shape).unwrap_or_default();
            let dims = input.dims().unwrap_or_default().iter().zip(shape.iter());
            sizes.extend(dims.filter_map(|(dim, &size)| Some((symbol(dim)?, size))));
        }
        sizes.extend(self.dim.iter().map(|(name, size)| (&**name, *size)));

        let mut rng = fastrand::Rng::with_seed(1);
        for input in graph.inputs() {
            if feeds.get(input.name()).is_none() {
                let shape = shape(input, &mut sizes, &fallback)?;
                let info = TensorInfo::new(shape, input.data_type())?;
                let tensor = generate(info, &mut rng);
                let tensor = tensor.with_context(|| format!("cannot make up {input}"))?;
                feeds.0.insert(input.name().into(), tensor);
            }
        }
        Ok(feeds)
    }
}

fn shape<'a>(
    input: &'a Input,
    sizes: &mut BTreeMap<&'a str, usize>,
    fallback: impl Fn(usize) -> Option<usize>,
) -> Result<Vec<usize>> {
    let Some(dims) = input.dims() else { bail!("the model wants {input}: give it with --inputs") };
    let size = |(axis, dim): (usize, &'a Dim)| {
        if let Dim::Fixed(size) = dim {
            return Ok(*size);
        }
        let known = symbol(dim).and_then(|name| sizes.get(name).copied());
        let Some(size) = known.or_else(|| fallback(axis)) else {
            bail!("the model wants {input}: give --dim {dim}=N, or --inputs")
        };
        sizes.extend(symbol(dim).map(|name| (name, size)));
        Ok(size)
    };
    dims.iter().enumerate().map(size).collect()
}

fn symbol(dim: &Dim) -> Option<&str> {
    if let Dim::Symbolic(name) = dim { Some(name) } else { None }
}

/// Floats between -1 and 1. Other types are all ones, which suits token numbers and masks alike.
fn generate(info: TensorInfo, rng: &mut fastrand::Rng) -> Result<Tensor> {
    let data_type = info.data_type();
    let mut floats = Tensor::zeros(TensorInfo::new(info.shape(), DataType::F32)?)?;
    let element = || if data_type.is_float() { 2.0 * rng.f32() - 1.0 } else { 1.0 };
    floats.as_mut_slice()?.fill_with(element);
    if data_type == DataType::F32 {
        return Ok(floats);
    }
    let (ctx, mut tensor) = (Context::builder().threads(1).build()?, Tensor::zeros(info)?);
    Cast::new(&ctx, floats.info(), data_type)?.run(&ctx, floats.view(), tensor.view_mut())?;
    Ok(tensor)
}

/// The path may have a `=` of its own, and need not be UTF-8.
fn named_path(text: OsString) -> Result<(String, PathBuf)> {
    let (name, path) = text.split_once("=").context("it has no `=`")?;
    Ok((name.to_str().context("the name is not UTF-8")?.into(), path.into()))
}

/// The name may have a `=` of its own.
fn named_size(text: &str) -> Result<(String, usize)> {
    let (name, size) = text.rsplit_once('=').context("it has no `=`")?;
    Ok((name.into(), size.parse()?))
}
