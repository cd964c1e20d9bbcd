//! A model's inputs: read from files, or made up.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use acl_graph::{Context, DataType, Input, Tensor, TensorInfo, TensorView};
use acl_runtime::ops::Cast;
use anyhow::{Context as _, Result};
use clap::builder::{OsStringValueParser, TypedValueParser};
use clap_lex::OsStrExt;

use crate::sizes::Sizes;
use crate::tensor_files;

/// Tensors by name.
#[derive(Clone)]
pub struct Feeds(BTreeMap<String, Rc<Tensor>>);

impl Feeds {
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.0.get(name).map(Rc::as_ref)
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
        Ok(Feeds(tensors.into_iter().map(|(name, tensor)| (name, tensor.into())).collect()))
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
    /// Reads the files, and checks the flags against the model's `inputs`.
    pub fn read(&self, inputs: &[Input]) -> Result<Given> {
        let feeds = self.files.read()?;
        let sizes = Sizes::new(inputs, &feeds, &self.dim)?;
        Ok(Given { inputs: inputs.into(), feeds, sizes })
    }
}

/// What the command line says about a model's inputs.
pub struct Given {
    inputs: Vec<Input>,
    feeds: Feeds,
    sizes: Sizes,
}

impl Given {
    /// Whether no input has to be made up.
    pub fn is_complete(&self) -> bool {
        self.inputs.iter().all(|input| self.feeds.get(input.name()).is_some())
    }

    /// The tensors of the files.
    pub fn feeds(&self) -> &Feeds {
        &self.feeds
    }

    /// All inputs. `fallback` gives the size of a symbolic dimension that nothing else does, by its
    /// input and its axis.
    pub fn completed(&self, fallback: impl Fn(&Input, usize) -> Option<usize>) -> Result<Feeds> {
        let (mut feeds, mut sizes) = (self.feeds.clone(), self.sizes.clone());
        let mut rng = fastrand::Rng::with_seed(1);
        for input in self.inputs.iter().filter(|input| self.feeds.get(input.name()).is_none()) {
            let shape = sizes.shape(input, |axis| fallback(input, axis))?;
            let tensor = generate(TensorInfo::new(shape, input.data_type())?, &mut rng);
            let tensor = tensor.with_context(|| format!("cannot make up {input}"))?;
            feeds.0.insert(input.name().into(), tensor.into());
        }
        Ok(feeds)
    }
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
