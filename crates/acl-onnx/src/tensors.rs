//! Reading a tensor's elements, from whichever of ONNX's places holds them.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use acl_core::internal::ResultExt;
use acl_core::{DataType, Error, ErrorKind, Result, Tensor, TensorInfo, bail, ensure};

use crate::proto::{self, TensorFields};
use crate::source::{Source, open_file, refuse_placeholder, system_error};

// ONNX is little-endian, and elements are read straight into memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// The element type that ONNX gives this number.
pub(crate) fn data_type(code: i64) -> Result<DataType> {
    let lacking = |name: &str| Err(Error::unsupported(format_args!("{name} elements")));
    Ok(match code {
        1 => DataType::F32,
        2 => DataType::U8,
        3 => DataType::I8,
        4 => DataType::U16,
        5 => DataType::I16,
        6 => DataType::I32,
        7 => DataType::I64,
        9 => DataType::Bool,
        10 => DataType::F16,
        11 => DataType::F64,
        12 => DataType::U32,
        13 => DataType::U64,
        16 => DataType::Bf16,
        8 => return lacking("string"),
        14 | 15 => return lacking("complex"),
        17..=20 | 24 => return lacking("8-bit float"),
        21.. => return lacking("sub-byte"),
        _ => bail!("{code} is not an element type"),
    })
}

pub(crate) struct TensorReader<'a> {
    pub source: Source<'a>,
    /// That of the model, if it is a file.
    pub path: Option<&'a Path>,
}

impl TensorReader<'_> {
    pub(crate) fn read(&mut self, tensor: &proto::Tensor) -> Result<Tensor> {
        let fields = &tensor.fields;
        let dims = fields.dims.iter().map(|&size| usize::try_from(size));
        let Ok(dims) = dims.collect::<Result<Vec<_>, _>>() else {
            bail!("shape {:?} has a negative size", fields.dims);
        };
        let info = TensorInfo::new(dims, data_type(fields.data_type.into())?)?;
        match tensor.raw_data {
            _ if fields.is_external => self.external(fields, info),
            Some(extent) => {
                let mut tensor = sized(info, extent.len)?;
                self.source.read(extent, tensor.as_bytes_mut())?;
                Ok(tensor)
            }
            None if tensor.overflowed => {
                let message = format_args!("out of memory: cannot hold the elements of {info}");
                Err(Error::new(ErrorKind::OutOfMemory, message))
            }
            None => match info.data_type() {
                DataType::F32 => listed(info, &fields.float_data, f32::to_le_bytes),
                DataType::F64 => listed(info, &fields.double_data, f64::to_le_bytes),
                DataType::I64 => listed(info, &fields.int64_data, i64::to_le_bytes),
                DataType::U32 | DataType::U64 => {
                    listed(info, &fields.uint64_data, u64::to_le_bytes)
                }
                _ => listed(info, &fields.int32_data, i32::to_le_bytes),
            },
        }
    }

    fn external(&self, fields: &TensorFields, info: TensorInfo) -> Result<Tensor> {
        let entry = |key| fields.external_data.iter().find(|entry| entry.key == key);
        let number = |key, default| match entry(key) {
            Some(entry) => entry.value.parse::<u64>().map_err(|_| {
                Error::invalid(format_args!("its {key} is {:?}, not a number", entry.value))
            }),
            None => Ok(default),
        };
        let location = entry("location").map_or("", |entry| &entry.value);
        let read = || {
            let offset = number("offset", 0)?;
            let len = number("length", info.storage_bytes() as u64)?;
            let mut file = open_file(&self.locate(Path::new(location))?)?;
            if len > 0 {
                refuse_placeholder(
                    BufReader::with_capacity(64, &file).fill_buf().map_err(system_error)?,
                )?;
            }
            let available = file.metadata().map_err(system_error)?.len();
            ensure!(
                offset.saturating_add(len) <= available,
                "the file has {available} bytes, too few for {len} from offset {offset}"
            );
            let mut tensor = sized(info, len)?;
            file.seek(SeekFrom::Start(offset)).map_err(system_error)?;
            file.read_exact(tensor.as_bytes_mut()).map_err(system_error)?;
            Ok(tensor)
        };
        read().within(format_args!("external data {location:?}"))
    }

    /// A model must not be able to read any file that its user can.
    fn locate(&self, location: &Path) -> Result<std::path::PathBuf> {
        const OUTSIDE: &str = "it lies outside the model's folder";
        let Some(model) = self.path else { bail!("only a model in a file can have any") };
        let depth = location.components().try_fold(0usize, |depth, part| match part {
            Component::Normal(_) => Some(depth + 1),
            Component::CurDir => Some(depth),
            Component::ParentDir => depth.checked_sub(1),
            Component::RootDir | Component::Prefix(_) => None,
        });
        ensure!(depth.is_some(), "{OUTSIDE}");
        let real = |path: &Path| path.canonicalize().map_err(system_error);
        let folder = real(&model.with_file_name("."))?;
        let file = real(&folder.join(location))?;
        // Hugging Face's cache links the model and its data to files in another folder.
        let beside_target = real(model)?.parent() == file.parent();
        ensure!(file.starts_with(&folder) || beside_target, "{OUTSIDE}");
        Ok(file)
    }
}

/// Zeros, allocated only if the file has as many bytes as the shape claims.
fn sized(info: TensorInfo, bytes: u64) -> Result<Tensor> {
    let needed = info.storage_bytes();
    ensure!(needed as u64 == bytes, "{info} needs {needed} bytes, but has {bytes}");
    Tensor::zeros(info)
}

/// Elements from a list of numbers that may be wider, and hold each element in their low bytes.
fn listed<T: Copy, const N: usize>(
    info: TensorInfo,
    numbers: &[T],
    to_bytes: impl Fn(T) -> [u8; N],
) -> Result<Tensor> {
    let (needed, given, size) = (info.element_count(), numbers.len(), info.data_type().size());
    ensure!(needed == given, "{info} needs {needed} elements, but has {given}");
    let mut tensor = Tensor::zeros(info)?;
    let bytes = tensor.as_bytes_mut();
    if size == N {
        let elements = bytes.as_chunks_mut().0.iter_mut();
        elements.zip(numbers).for_each(|(element, &number)| *element = to_bytes(number));
    } else {
        for (element, &number) in bytes.chunks_exact_mut(size).zip(numbers) {
            element.copy_from_slice(&to_bytes(number)[..size]);
        }
    }
    Ok(tensor)
}
