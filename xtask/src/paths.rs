//! Where the checkout, its build output and the shared cache are.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Cargo's output folder.
pub fn target() -> PathBuf {
    workspace().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The per-user folder for tools and exported models, which all checkouts share.
pub fn cache() -> Result<PathBuf> {
    match env::var_os("ACL_XTASK_CACHE") {
        Some(folder) => Ok(std::path::absolute(folder)?),
        None => dirs::cache_dir()
            .map(|folder| folder.join("acl-xtask"))
            .context("this user has no cache folder: set ACL_XTASK_CACHE"),
    }
}
