//! NumPy's formats: one array in a .npy file, and a zip archive of those in a .npz file.

use std::io::{Read, Seek, Write};

use acl_core::{DataType, Tensor, TensorInfo, TensorView};
use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::elements::write_elements;
use super::sticky::Sticky;

/// NumPy's codes, without the byte order. It has no bf16.
const TYPES: &[(DataType, &str)] = &[
    (DataType::Bool, "b1"),
    (DataType::U8, "u1"),
    (DataType::I8, "i1"),
    (DataType::U16, "u2"),
    (DataType::I16, "i2"),
    (DataType::U32, "u4"),
    (DataType::I32, "i4"),
    (DataType::U64, "u8"),
    (DataType::I64, "i8"),
    (DataType::F16, "f2"),
    (DataType::F32, "f4"),
    (DataType::F64, "f8"),
];

/// The format's signature, and version 1.0.
const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
const VERSION_AT: usize = 6;
/// NumPy's own limit.
const MAX_HEADER_BYTES: u32 = 10_000;

pub fn read_archive(reader: impl Read + Seek) -> Result<Vec<(String, Tensor)>> {
    let mut archive = ZipArchive::new(reader)
        .map_err(|error| anyhow!("it is not a whole .npz file ({error})"))?;
    (0..archive.len())
        .map(|index| {
            let entry = archive.by_index(index)?;
            let name = entry.name().strip_suffix(".npy").unwrap_or(entry.name()).to_owned();
            let size = entry.size();
            let tensor = read_array(entry, size).with_context(|| format!("array {name:?}"))?;
            Ok((name, tensor))
        })
        .collect()
}

/// Reads a .npy file of `file_size` bytes.
pub fn read_array(reader: impl Read, file_size: u64) -> Result<Tensor> {
    let mut reader = reader.take(file_size);
    let header = read_header(&mut reader).context("it has no valid .npy header")?;
    let (data_type, big_endian) = element_type(&header.dtype())?;
    let shape = header.shape().iter().map(|&dim| dim.try_into());
    let info = TensorInfo::new(shape.collect::<Result<Vec<usize>, _>>()?, data_type)?;
    let (needed, present) = (info.storage_bytes() as u64, reader.limit());
    ensure!(needed <= present, "{info} needs {needed} bytes, but the file has {present}");

    let mut tensor = Tensor::zeros(info.clone())?;
    reader.read_exact(tensor.as_bytes_mut())?;
    // An archive verifies an entry's checksum only on reaching its end.
    std::io::copy(&mut reader.into_inner(), &mut std::io::sink())?;

    if big_endian {
        tensor.as_bytes_mut().chunks_exact_mut(data_type.size()).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        let reversed: Vec<_> = (0..info.rank()).rev().collect();
        let stored = tensor.with_info(info.clone().with_memory_order(&reversed)?)?;
        tensor = Tensor::zeros(info)?;
        write_elements(tensor.as_bytes_mut(), &stored.view())?;
    }
    Ok(tensor)
}

/// npyz allocates whatever length a header claims, and takes exponential time over nested
/// brackets. So it is shown only a short and flat one.
fn read_header(mut reader: impl Read) -> Result<NpyHeader> {
    let mut header = vec![0; MAGIC.len()];
    reader.read_exact(&mut header)?;
    ensure!(header.starts_with(&MAGIC[..VERSION_AT]), "it starts with other bytes");
    let (mut length, width) = ([0; 4], if header[VERSION_AT] == 1 { 2 } else { 4 });
    reader.read_exact(&mut length[..width])?;
    header.extend(&length[..width]);
    let (start, length) = (header.len(), u32::from_le_bytes(length));
    ensure!(length <= MAX_HEADER_BYTES, "{length} bytes are too long for one");
    reader.take(length.into()).read_to_end(&mut header)?;
    let brackets = header[start..].iter().filter(|byte| b"([{".contains(byte)).count();
    ensure!(brackets <= 2, "dates, times and structured arrays are not supported");
    Ok(NpyHeader::from_reader(&header[..])?)
}

/// The element type, and whether it is stored big-endian.
fn element_type(dtype: &DType) -> Result<(DataType, bool)> {
    if let DType::Plain(plain) = dtype {
        let code = format!("{}{}", plain.type_char().to_str(), plain.size_field());
        if let Some(&(data_type, _)) = TYPES.iter().find(|row| row.1 == code) {
            return Ok((data_type, plain.endianness() == Endianness::Big));
        }
    }
    bail!("NumPy type {} is not supported: use booleans, integers or floats", dtype.descr())
}

pub fn write_archive(writer: impl Write + Seek, tensors: &[(&str, TensorView<'_>)]) -> Result<()> {
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new(Sticky::new(writer));
    for (name, view) in tensors {
        let file = format!("{name}.npy");
        ensure!(file.len() <= u16::MAX.into(), "a name of {} bytes is too long", name.len());
        archive.start_file(file, options)?;
        write_array(&mut archive, view).with_context(|| format!("tensor {name:?}"))?;
    }
    Ok(archive.finish()?.finish()?)
}

fn write_array(mut writer: impl Write, view: &TensorView<'_>) -> Result<()> {
    let data_type = view.info().data_type();
    let Some((_, code)) = TYPES.iter().find(|row| row.0 == data_type) else {
        bail!("NumPy has no type {data_type}: write a .safetensors file instead");
    };
    let shape: String = view.shape().iter().map(|dim| format!("{dim},")).collect();
    let fields = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({shape})}}");

    // Spaces and a newline pad the header, so that the data starts on a multiple of 64.
    let preamble = MAGIC.len() + size_of::<u16>();
    let length = (preamble + fields.len() + 1).next_multiple_of(64) - preamble;
    writer.write_all(MAGIC)?;
    writer.write_all(&u16::try_from(length)?.to_le_bytes())?;
    writeln!(writer, "{fields:width$}", width = length - 1)?;
    write_elements(writer, view)
}
