//! Elements in a file beside the model, or in memory that stands for one. A model must not be able
//! to read any file that its user can.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use acl_core::internal::ResultExt;
use acl_core::{Error, Result, Tensor, TensorInfo, bail, ensure};

use super::sized::sized;
use crate::decode::{open_file, refuse_placeholder, system_error};
use crate::proto::Entry;

/// Marks the folder in which all repositories of a Hugging Face cache share their large files.
const SHARED_BLOBS: &str = ".huggingface-shared-blobs";

/// Enough of a file's start to tell a placeholder.
const START_BYTES: u64 = 64;

pub(crate) struct ExternalData<'a> {
    /// The path of the model, if it is a file.
    pub model: Option<&'a Path>,
    /// What the user has supplied, by the [`memory_key`] of its location.
    pub in_memory: &'a HashMap<PathBuf, Cow<'a, [u8]>>,
}

impl ExternalData<'_> {
    pub(super) fn read(&self, entries: &[Entry], info: TensorInfo) -> Result<Tensor> {
        let entry = |key| entries.iter().rfind(|it| it.key == key).map_or(&[][..], |it| &it.value);
        let number = |key| match String::from_utf8_lossy(entry(key)) {
            text if text.is_empty() => Ok(0),
            text => text
                .parse::<u64>()
                .map_err(|_| Error::invalid(format_args!("its {key} is {text:?}, not a number"))),
        };
        let location = path(entry("location"));
        let read = || {
            // Some writers give a length of zero for none.
            let len = Some(number("length")?).filter(|&len| len > 0);
            let (offset, len) = (number("offset")?, len.unwrap_or(info.storage_bytes() as u64));
            match (self.in_memory.get(&memory_key(&location)), self.model) {
                (Some(bytes), _) => read_part(Cursor::new(bytes), offset, len, info),
                (None, Some(model)) => {
                    read_part(open_file(&locate(model, &location)?)?, offset, len, info)
                }
                (None, None) => {
                    bail!("a model in memory needs it from `LoadOptions::external_data`")
                }
            }
        };
        read().within(format_args!("external data {location:?}"))
    }
}

/// The same for `./weights` as for `weights`.
pub(crate) fn memory_key(location: &Path) -> PathBuf {
    location.components().filter(|part| *part != Component::CurDir).collect()
}

fn read_part(
    mut file: impl Read + Seek,
    offset: u64,
    len: u64,
    info: TensorInfo,
) -> Result<Tensor> {
    if len > 0 {
        let mut start = Vec::new();
        file.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(system_error)?;
        refuse_placeholder(&start)?;
    }
    let available = file.seek(SeekFrom::End(0)).map_err(system_error)?;
    ensure!(
        offset.saturating_add(len) <= available,
        "the file has {available} bytes, too few for {len} from offset {offset}"
    );
    let mut tensor = sized(info, len)?;
    file.seek(SeekFrom::Start(offset)).map_err(system_error)?;
    file.read_exact(tensor.as_bytes_mut()).map_err(system_error)?;
    Ok(tensor)
}

#[cfg(unix)]
fn path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The real path of the data, if the model may read it.
fn locate(model: &Path, location: &Path) -> Result<PathBuf> {
    const OUTSIDE: &str = "it lies outside the model's folder";
    let depth = location.components().try_fold(0usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    ensure!(depth.is_some(), "{OUTSIDE}");
    let real = |path: &Path| path.canonicalize().map_err(system_error);
    let (folder, model) = (real(&model.with_file_name("."))?, real(model)?);
    let file = real(&folder.join(location))?;
    let is_beside = file.starts_with(&folder) || model.parent() == file.parent();
    ensure!(is_beside || is_in_same_cache(&folder, &model, &file), "{OUTSIDE}");
    Ok(file)
}

/// Whether `file` is a blob of the model's Hugging Face cache. The files of a snapshot,
/// `<cache>/<repository>/snapshots/<commit>`, are links to its repository's blobs or to shared ones.
fn is_in_same_cache(folder: &Path, model: &Path, file: &Path) -> bool {
    let repository = folder.ancestors().find_map(|it| parent_if_named(it, "snapshots"));
    let Some(cache) = cache_of_shared_blob(file) else {
        let is_own = |own| repository_of_blob(file) == Some(own);
        let is_cached =
            |own: &Path| cache_of_shared_blob(model).is_some_and(|it| own.parent() == Some(it));
        return repository.is_some_and(|own| is_own(own) && is_cached(own));
    };
    let repositories = [repository, repository_of_blob(model)].into_iter().flatten();
    repositories.filter_map(Path::parent).chain(cache_of_shared_blob(model)).any(|own| own == cache)
}

/// From `<repository>/blobs/<hash>`.
fn repository_of_blob(file: &Path) -> Option<&Path> {
    parent_if_named(file.parent()?, "blobs")
}

/// From `<cache>/blobs/<two hex digits>/<hash>`.
fn cache_of_shared_blob(file: &Path) -> Option<&Path> {
    let (shard, store) = (file.parent()?, file.parent()?.parent()?);
    let [prefix, hash] = [shard.file_name()?, file.file_name()?].map(|it| it.as_encoded_bytes());
    let is_blob = prefix.len() == 2 && prefix.iter().chain(hash).all(u8::is_ascii_hexdigit);
    parent_if_named(store, "blobs").filter(|_| is_blob && store.join(SHARED_BLOBS).is_file())
}

fn parent_if_named<'a>(folder: &'a Path, name: &str) -> Option<&'a Path> {
    folder.parent().filter(|_| folder.ends_with(name))
}
