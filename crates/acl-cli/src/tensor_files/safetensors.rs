//! The safetensors format.

use std::cmp::Reverse;
use std::io::{Read, Write};

use acl_core::{DataType, Tensor, TensorInfo, TensorView};
use anyhow::{Context, Result, anyhow, ensure};
use safetensors::tensor::{Metadata, TensorInfo as Place, TensorView as Entry};
use safetensors::{Dtype, SafeTensors};

use super::elements::write_elements;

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

pub fn read(mut reader: impl Read) -> Result<Vec<(String, Tensor)>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    SafeTensors::deserialize(&bytes)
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

/// The crate's own writers would hold the whole file in memory, and abort if it did not fit.
pub fn write(mut writer: impl Write, tensors: &[(&str, TensorView<'_>)]) -> Result<()> {
    // The widest elements come first, so that all are aligned.
    let mut tensors = Vec::from_iter(tensors);
    tensors.sort_by_key(|(_, view)| Reverse(view.info().data_type().size()));
    let (mut places, mut end) = (Vec::new(), 0);
    for &(name, view) in &tensors {
        ensure!(*name != "__metadata__", "safetensors reserves the name {name:?}");
        let (data_type, start) = (view.info().data_type(), end);
        let row = TYPES.iter().find(|row| row.0 == data_type);
        let &(_, dtype) = row.with_context(|| format!("safetensors has no type {data_type}"))?;
        end += view.info().element_count() * data_type.size();
        let place = Place { dtype, shape: view.shape().to_vec(), data_offsets: (start, end) };
        places.push((name.to_string(), place));
    }
    let mut header = serde_json::to_vec(&Metadata::new(None, places)?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    tensors.iter().try_for_each(|(_, view)| write_elements(&mut writer, view))
}
