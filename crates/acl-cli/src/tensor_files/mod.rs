//! Tensors in .safetensors, .npz and .npy files.

mod elements;
mod numpy;
mod safetensors;
mod sticky;
#[cfg(test)]
mod tests;

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader};
use std::path::Path;

use acl_core::{Tensor, TensorView};
use anyhow::{Context, Result, bail};

use crate::whole_file;

/// A kind of file that holds tensors by name.
#[derive(Clone, Copy)]
pub enum Format {
    Safetensors,
    Npz,
}

impl Format {
    /// The format that a file's extension names. Ask early, to refuse an output before a long run.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("safetensors") => Ok(Self::Safetensors),
            Some("npz") => Ok(Self::Npz),
            _ => bail!("{} must be a .safetensors or .npz file", path.display()),
        }
    }
}

/// Every tensor of a .safetensors or .npz file, contiguous and sorted by name.
pub fn read(path: &Path) -> Result<Vec<(String, Tensor)>> {
    let format = Format::of(path)?;
    let read = || match format {
        Format::Safetensors => safetensors::read(open(path)?),
        Format::Npz => numpy::read_archive(open(path)?),
    };
    let mut tensors = read().with_context(|| format!("cannot read {}", path.display()))?;
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(tensors)
}

/// The tensor in a .npy file, contiguous.
pub fn read_npy(path: &Path) -> Result<Tensor> {
    // A pipe does not know its length.
    let len = |file: Metadata| if file.is_file() { file.len() } else { u64::MAX };
    let read = || numpy::read_array(open(path)?, len(path.metadata()?));
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn open(path: &Path) -> Result<BufReader<File>> {
    let mut reader = BufReader::new(File::open(path)?);
    acl_onnx::internal::refuse_placeholder(reader.fill_buf()?)?;
    Ok(reader)
}

/// Writes a .safetensors or .npz file. A failure leaves any file already at `path` as it was.
pub fn write(path: &Path, tensors: &[(&str, TensorView<'_>)]) -> Result<()> {
    let format = Format::of(path)?;
    whole_file::create(path, |writer| match format {
        Format::Safetensors => safetensors::write(writer, tensors),
        Format::Npz => numpy::write_archive(writer, tensors),
    })
}
