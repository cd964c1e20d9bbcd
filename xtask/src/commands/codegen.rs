//! `cargo xtask codegen`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{codegen, paths};

const FOLDER: &str = "crates/acl-kernels/src/assembly/generated";

/// Write the Arm assembly of acl-kernels
#[derive(clap::Args)]
pub struct Codegen {
    /// Write nothing, and fail if a file is out of date
    #[arg(long)]
    check: bool,
}

impl Codegen {
    pub fn run(self) -> Result<()> {
        self.update(&paths::workspace().join(FOLDER))
    }

    fn update(&self, folder: &Path) -> Result<()> {
        for (name, text) in codegen::files() {
            let path = folder.join(name);
            // Git may have changed the line ends.
            if fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(text.lines())) {
                continue;
            }
            ensure!(!self.check, "{} is out of date: run `cargo xtask codegen`", path.display());
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
            eprintln!("Wrote {}", path.display());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_fails_until_an_edited_file_is_written_again() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let run = |check| Codegen { check }.update(folder.path());
        run(false)?;
        fs::write(folder.path().join("gemm_sve.s"), "ret")?;
        for _ in 0..2 {
            assert!(run(true).unwrap_err().to_string().contains("gemm_sve.s is out of date"));
        }
        run(false)?;
        run(true)
    }
}
