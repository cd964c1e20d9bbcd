//! Installing tools into the shared cache, without root.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::paths;
use crate::process::Run;

/// How long one installer may take. The largest set of packages is about a gigabyte.
pub const DOWNLOAD_LIMIT: Duration = Duration::from_secs(15 * 60);

/// A set of conda-forge packages that share a folder.
pub struct Packages {
    /// The folder's name in the cache.
    pub name: &'static str,
    /// Package specifications and options for `micromamba create`.
    pub specs: &'static [&'static str],
    /// What to tell a user who has no micromamba, or whose download failed.
    pub by_hand: &'static str,
}

impl Packages {
    /// Installs the packages unless they are there already, and returns their `bin` folder.
    pub fn bin(&self) -> Result<PathBuf> {
        let folder = cached(self.name, &self.specs.join(" "), |folder| self.install(folder))?;
        Ok(folder.join("bin"))
    }

    /// Installs the packages into `folder`, which must not exist.
    pub fn install(&self, folder: &Path) -> Result<()> {
        self.create_environment(folder).with_context(|| {
            format!("cannot provide {}. To do without micromamba:\n    {}", self.name, self.by_hand)
        })
    }

    fn create_environment(&self, folder: &Path) -> Result<()> {
        let present = Command::new("micromamba").arg("--version").answer().is_some();
        ensure!(present, "micromamba, which would install it, is not on PATH");
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"])
            .arg("--prefix")
            .arg(folder)
            .args(self.specs)
            .run_within(DOWNLOAD_LIMIT)
    }
}

/// The cache's folder `name`, which `install` creates if it was not made from this `recipe`.
pub fn cached(
    name: &str,
    recipe: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let tools = paths::cache()?.join("tools");
    install_once(&tools, name, recipe, install)
}

fn install_once(
    tools: &Path,
    name: &str,
    recipe: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    fs::create_dir_all(tools).with_context(|| format!("cannot create {}", tools.display()))?;
    let lock = File::create(tools.join(format!("{name}.lock")))?;
    lock.lock()?;

    // Environments record their own path, so they cannot be built elsewhere and renamed. The stamp
    // is written last instead: a folder without it is the remains of an interrupted installation.
    let folder = tools.join(name);
    let stamp = folder.join(".recipe");
    if fs::read_to_string(&stamp).ok().as_deref() != Some(recipe) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        install(&folder)?;
        fs::write(stamp, recipe)?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn installs_again_only_after_a_failure_or_a_new_recipe() {
        let tools = tempfile::tempdir().unwrap();
        let installs = |recipe, succeeds| {
            let mut ran = false;
            let outcome = install_once(tools.path(), "tool", recipe, |folder| {
                ran = true;
                fs::create_dir(folder).unwrap();
                ensure!(succeeds, "interrupted");
                Ok(())
            });
            assert_eq!(outcome.is_ok(), succeeds);
            ran
        };
        assert!(installs("1.0", false));
        assert!(installs("1.0", true));
        assert!(!installs("1.0", true));
        assert!(installs("2.0", true));
    }
}
