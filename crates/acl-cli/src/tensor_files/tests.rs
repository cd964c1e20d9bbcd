use std::fs;
use std::io::{Cursor, Write};

use acl_core::{DataType, TensorInfo, bf16};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::*;

const BOTH: [&str; 2] = ["t.safetensors", "t.npz"];

/// A .npy file, laid out as NumPy's documentation describes.
fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let fields = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes(), data].concat()
}

fn npz(method: CompressionMethod, array: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("x.npy", SimpleFileOptions::default().compression_method(method)).unwrap();
    archive.write_all(array).unwrap();
    archive.finish().unwrap().into_inner()
}

fn load<T>(name: &str, bytes: &[u8], read: impl Fn(&Path) -> Result<T>) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    read(&path).map_err(|error| format!("{error:#}"))
}

fn round_trip(file: &str, name: &str, view: TensorView<'_>) -> (String, Tensor) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(file);
    write(&path, &[(name, view)]).unwrap();
    read(&path).unwrap().remove(0)
}

#[test]
fn every_type_survives_as_a_scalar_an_empty_tensor_and_a_matrix() {
    for file in BOTH {
        for &data_type in DataType::ALL.iter().filter(|&&t| (file, t) != ("t.npz", DataType::Bf16))
        {
            for shape in [&[][..], &[2, 0], &[5], &[2, 3]] {
                let mut tensor = Tensor::zeros(TensorInfo::new(shape, data_type).unwrap()).unwrap();
                tensor.as_bytes_mut().iter_mut().zip(1..).for_each(|(byte, n)| *byte = n);
                let (name, copy) = round_trip(file, "/gpu_0/\"é\":0", tensor.view());
                assert_eq!(name, "/gpu_0/\"é\":0");
                assert_eq!((copy.info(), copy.as_bytes()), (tensor.info(), tensor.as_bytes()));
            }
        }
    }
}

#[test]
fn a_strided_view_is_written_in_row_major_order() {
    let matrix = TensorView::new(&[1, 2, 3, 4, 5, 6], [2, 3]).unwrap();
    for file in BOTH {
        let (_, copy) = round_trip(file, "x", matrix.permute(&[1, 0]).unwrap());
        assert_eq!(copy.as_slice::<i32>().unwrap(), [1, 4, 2, 5, 3, 6]);
    }
}

#[test]
fn fortran_order_big_endian_and_compression_are_undone() {
    let array = npy(">i2", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0]);
    let plain = load("x.npy", &array, read_npy).unwrap();
    let archive = npz(CompressionMethod::Deflated, &array);
    let (_, compressed) = load("x.npz", &archive, read).unwrap().remove(0);
    for tensor in [plain, compressed] {
        assert_eq!(tensor.shape(), [2, 3]);
        assert_eq!(tensor.as_slice::<i16>().unwrap(), [1, 2, 3, 4, 5, 256]);
    }
}

#[test]
fn a_bad_array_is_refused_with_the_cause() {
    for (bytes, cause) in [
        (Vec::new(), "the file is empty"),
        (b"1.0, 2.0, 3.0".into(), "no valid .npy header"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".into(), "4294967295 bytes are too long"),
        (npy("<f4", "False", &"(".repeat(60), &[]), "structured arrays are not supported"),
        (npy("<f4", "False", "(3,)", &[0; 8]), "needs 12 bytes, but the file has 8"),
        (npy("<f4", "False", "(1000000000000,)", &[]), "but the file has 0"),
        (npy("<f4", "False", "(4294967296, 4294967296, 2)", &[]), "4294967296"),
        (npy("<c8", "False", "()", &[0; 8]), "'<c8' is not supported"),
    ] {
        let message = load("x.npy", &bytes, read_npy).err().unwrap();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_damaged_file_is_refused() {
    for file in BOTH {
        let message = load(file, b"neither format", read).err().unwrap();
        assert!(message.contains("it is not a whole"), "{message}");
    }
    let mut archive = npz(CompressionMethod::Stored, &npy("|u1", "False", "(4,)", b"data"));
    let start = archive.windows(4).position(|bytes| bytes == b"data").unwrap();
    archive[start] ^= 1;
    assert!(load("x.npz", &archive, read).err().unwrap().contains("checksum"));
}

#[test]
fn safetensors_of_mixed_types_are_aligned_and_cannot_take_the_reserved_name() {
    let byte = TensorView::new(&[7u8], [1]).unwrap();
    let mut file = Vec::new();
    let tensors = [("a", byte.clone()), ("b", TensorView::new(&[-2i64], []).unwrap())];
    safetensors::write(&mut file, &tensors).unwrap();
    assert!(file.len() % 8 == 1 && file.ends_with(b"\xfe\xff\xff\xff\xff\xff\xff\xff\x07"));
    assert_eq!(load("t.safetensors", &file, read).unwrap()[0].1.as_bytes(), [7]);
    let error = safetensors::write(&mut file, &[("__metadata__", byte)]).unwrap_err();
    assert!(error.to_string().contains("reserves"));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.npz");
    fs::write(&path, "old").unwrap();
    let error = write(&path, &[("y", TensorView::new(&[bf16::ONE], [1]).unwrap())]).unwrap_err();
    assert!(format!("{error:#}").contains("NumPy has no type bf16"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_name_too_long_for_an_archive_is_refused() {
    let (folder, view) = (tempfile::tempdir().unwrap(), TensorView::new(&[1u8], [1]).unwrap());
    let error = write(&folder.path().join("t.npz"), &[(&"x".repeat(70_000), view)]).unwrap_err();
    assert!(format!("{error:#}").ends_with("a name of 70000 bytes is too long"));
}
