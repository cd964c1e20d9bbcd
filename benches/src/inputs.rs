//! The inputs of exported models.

use std::path::Path;

use acl_graph::{DataType, Tensor, TensorInfo};
use anyhow::{Result, bail};
use safetensors::{Dtype, SafeTensors};

/// The names and tensors in a `.safetensors` file.
pub fn read_inputs(path: &Path) -> Result<Vec<(String, Tensor)>> {
    let file = std::fs::read(path)?;
    let tensors = SafeTensors::deserialize(&file)?.tensors().into_iter().map(|(name, view)| {
        let data_type = match view.dtype() {
            Dtype::F32 => DataType::F32,
            Dtype::F64 => DataType::F64,
            Dtype::I32 => DataType::I32,
            Dtype::I64 => DataType::I64,
            Dtype::U8 => DataType::U8,
            Dtype::BOOL => DataType::Bool,
            other => bail!("input {name} is {other:?}, which no benchmark takes"),
        };
        let mut tensor = Tensor::zeros(TensorInfo::new(view.shape(), data_type)?)?;
        tensor.as_bytes_mut().copy_from_slice(view.data());
        Ok((name, tensor))
    });
    tensors.collect()
}
