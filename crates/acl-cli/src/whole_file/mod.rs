//! Writing a file so that it appears complete or not at all.

mod draft;
#[cfg(unix)]
mod signals;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use draft::draft;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Refuses what [`create`] would, as far as that shows without writing. Ask before a long run.
pub fn check(path: &Path) -> Result<()> {
    naming(path, target(path).map(drop))
}

/// Has `fill` write a temporary file beside `path`, and renames it if all went well.
///
/// A link is followed, an old file passes on its permissions, and a pipe or device is written to.
pub fn create(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let write = |file: &File| {
        let mut writer = BufWriter::new(file);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    naming(
        path,
        target(path).and_then(|target| match target {
            Some(target) => replace(&target, write),
            None => write(&File::create(path)?),
        }),
    )
}

fn naming(path: &Path, result: Result<()>) -> Result<()> {
    result.with_context(|| format!("cannot write {}", path.display()))
}

/// The file at the end of any links, which need not exist, unless that is a pipe or a device.
fn target(path: &Path) -> Result<Option<PathBuf>> {
    if let Ok(old) = path.metadata() {
        ensure!(!old.is_dir(), "it is a folder");
        if !old.is_file() {
            return Ok(None);
        }
        // Renaming asks only the folder for permission.
        ensure!(!old.permissions().readonly(), "it is read-only");
        File::options().write(true).open(path)?;
    }
    let follow = |link: &PathBuf| Some(link.with_file_name(link.read_link().ok()?));
    let target = std::iter::successors(Some(path.to_owned()), follow).take(1 + MAX_LINKS).last();
    let target = target.filter(|it| !it.is_symlink()).context("its links form a loop")?;
    target.with_file_name(".").metadata()?;
    Ok(Some(target))
}

fn replace(path: &Path, write: impl FnOnce(&File) -> Result<()>) -> Result<()> {
    #[cfg(unix)]
    {
        static WATCH: std::sync::Once = std::sync::Once::new();
        // If that fails, a signal may leave the draft behind, which is no reason not to write.
        WATCH.call_once(|| _ = signals::watch());
    }
    // Created as an ordinary file: a temporary one is readable by its owner alone.
    let file = tempfile::Builder::new().make_in(path.with_file_name("."), |path| {
        let mut draft = draft();
        File::create_new(path).inspect(|_| *draft = Some(path.to_owned()))
    })?;
    path.metadata().map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
    write(file.as_file())?;
    file.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_link_and_the_permissions_of_its_target_are_kept() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
        fs::write(&target, "old")?;
        fs::set_permissions(&target, fs::Permissions::from_mode(0o600))?;
        symlink(&target, &link)?;

        create(&link, |file| Ok(file.write_all(b"new")?))?;
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(&target)?, "new");
        assert_eq!(target.metadata()?.permissions().mode() & 0o777, 0o600);
        Ok(())
    }
}
