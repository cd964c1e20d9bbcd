//! The readers of the `acl` binary. The first byte chooses the format, and the rest is the file.
#![no_main]

#[path = "../../../crates/acl-cli/src"]
mod cli {
    pub mod tensor_files;
    #[allow(dead_code, reason = "only commands check a path ahead")]
    pub mod whole_file;
}

use acl_fuzz as _;
use cli::{tensor_files, whole_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((format, file)) = bytes.split_first() else { return };
    let extension = ["npy", "npz", "safetensors"][usize::from(format % 3)];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file").with_extension(extension);
    std::fs::write(&path, file).unwrap();
    let tensors = match extension {
        "npy" => tensor_files::read_npy(&path).map(|tensor| vec![(String::new(), tensor)]),
        _ => tensor_files::read(&path),
    };

    // Whatever can be read can be written, and comes back the same.
    let path = path.with_extension(if extension == "npy" { "npz" } else { extension });
    for (_, tensor) in tensors.iter().flatten() {
        tensor_files::write(&path, &[("x", tensor.view())]).unwrap();
        let (_, copy) = &tensor_files::read(&path).unwrap()[0];
        assert_eq!((copy.shape(), copy.as_bytes()), (tensor.shape(), tensor.as_bytes()));
    }
});
