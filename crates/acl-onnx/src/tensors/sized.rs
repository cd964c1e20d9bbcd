//! Room for elements whose size a file only claims.

use acl_core::{Result, Tensor, TensorInfo, ensure};

/// Zeros, allocated only if the file has as many bytes as the shape claims.
pub(super) fn sized(info: TensorInfo, bytes: u64) -> Result<Tensor> {
    let needed = info.storage_bytes();
    ensure!(needed as u64 == bytes, "{info} needs {needed} bytes, but has {bytes}");
    Tensor::zeros(info)
}
