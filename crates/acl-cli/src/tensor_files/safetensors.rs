//! The safetensors format.

use std::io::Write;

use acl_core::{DataType, Tensor, TensorInfo, TensorView};
use anyhow::{Context, Result, anyhow};
use safetensors::tensor::TensorView as Entry;
use safetensors::{Dtype, SafeTensors};

use super::row_major_bytes;

const TYPES: &[(DataType, Dtype)] = &[
    (DataType::Bool, Dtype::BOOL),
    (DataType::U8, Dtype::U8),
    (DataType::I8, Dtype::I8),
    (DataType::U16, Dtype::U16),
    (DataType::I16, Dtype::I16),
    (DataType::U32, Dtype::U32),
    (DataType::I32, Dtype::I32),
    (DataType::U64, Dtype::U64),
    (DataType::I64, Dtype::I64),
    (DataType::F16, Dtype::F16),
    (DataType::Bf16, Dtype::BF16),
    (DataType::F32, Dtype::F32),
    (DataType::F64, Dtype::F64),
];

pub fn read(bytes: &[u8]) -> Result<Vec<(String, Tensor)>> {
    SafeTensors::deserialize(bytes)
        .map_err(|error| anyhow!("it is not a whole safetensors file ({error})"))?
        .iter()
        .map(|(name, entry)| {
            let tensor = to_tensor(&entry).with_context(|| format!("tensor {name:?}"))?;
            Ok((name.to_owned(), tensor))
        })
        .collect()
}

fn to_tensor(entry: &Entry<'_>) -> Result<Tensor> {
    let row = TYPES.iter().find(|row| row.1 == entry.dtype());
    let (data_type, _) = row.with_context(|| format!("type {} is not supported", entry.dtype()))?;
    let mut tensor = Tensor::zeros(TensorInfo::new(entry.shape(), *data_type)?)?;
    // Deserialising has checked the length against the shape.
    tensor.as_bytes_mut().copy_from_slice(entry.data());
    Ok(tensor)
}

pub fn write(mut writer: impl Write, tensors: &[(&str, TensorView<'_>)]) -> Result<()> {
    let data = tensors.iter().map(|(_, view)| row_major_bytes(view)).collect::<Result<Vec<_>>>()?;
    let mut entries = Vec::new();
    for ((name, view), bytes) in tensors.iter().zip(&data) {
        let data_type = view.info().data_type();
        let row = TYPES.iter().find(|row| row.0 == data_type);
        let (_, dtype) = row.with_context(|| format!("safetensors has no type {data_type}"))?;
        entries.push((*name, Entry::new(*dtype, view.shape().to_vec(), bytes)?));
    }
    Ok(writer.write_all(&safetensors::serialize(entries, None)?)?)
}
