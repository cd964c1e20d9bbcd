//! Writing a file so that it appears complete or not at all.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

/// Has `fill` write a temporary file beside `path`, and renames it if all went well.
pub fn create(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // Created as an ordinary file: a temporary one is readable by its owner alone.
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let mut writer = BufWriter::new(draft.as_file());
    fill(&mut writer)?;
    writer.flush()?;
    drop(writer);
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
