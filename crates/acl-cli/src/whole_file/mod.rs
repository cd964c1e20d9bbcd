//! Writing a file so that it appears complete or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

/// Has `fill` write a temporary file beside `path`, and renames it if all went well.
///
/// A link is followed, an old file passes on its permissions, and a pipe or device is written to.
pub fn create(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let write = |file: &File| {
        let mut writer = BufWriter::new(file);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    let (path, old) = match path.metadata() {
        Ok(old) if !old.is_file() => return write(&File::create(path)?),
        Ok(old) => (path.canonicalize()?, Some(old)),
        Err(_) => (path.to_owned(), None),
    };
    let folder = path.parent().unwrap_or(Path::new("."));
    // Created as an ordinary file: a temporary one is readable by its owner alone.
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
    write(draft.as_file())?;
    draft.persist(path).map_err(|failure| failure.error)?;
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
