//! Elements in a file beside the model. A model must not be able to read any file that its user can.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use acl_core::internal::ResultExt;
use acl_core::{Error, Result, Tensor, TensorInfo, bail, ensure};

use super::sized::sized;
use crate::decode::{open_file, refuse_placeholder, system_error};
use crate::proto::Entry;

/// Marks the folder in which all repositories of a Hugging Face cache share their large files.
const SHARED_BLOBS: &str = ".huggingface-shared-blobs";

/// `model` is the path of the model, if it is a file.
pub(super) fn read(model: Option<&Path>, entries: &[Entry], info: TensorInfo) -> Result<Tensor> {
    let entry = |key| entries.iter().rfind(|it| it.key == key).map_or(&[][..], |it| &it.value);
    let number = |key| match String::from_utf8_lossy(entry(key)) {
        text if text.is_empty() => Ok(0),
        text => text
            .parse::<u64>()
            .map_err(|_| Error::invalid(format_args!("its {key} is {text:?}, not a number"))),
    };
    let location = path(entry("location"));
    let read = || {
        let Some(model) = model else { bail!("only a model in a file can have any") };
        // Some writers give a length of zero for none.
        let len = Some(number("length")?).filter(|&len| len > 0);
        let (offset, len) = (number("offset")?, len.unwrap_or(info.storage_bytes() as u64));
        let mut file = open_file(&locate(model, &location)?)?;
        if len > 0 {
            let mut start = BufReader::with_capacity(64, &file);
            refuse_placeholder(start.fill_buf().map_err(system_error)?)?;
        }
        let available = file.metadata().map_err(system_error)?.len();
        ensure!(
            offset.saturating_add(len) <= available,
            "the file has {available} bytes, too few for {len} from offset {offset}"
        );
        let mut tensor = sized(info, len)?;
        file.seek(SeekFrom::Start(offset)).map_err(system_error)?;
        file.read_exact(tensor.as_bytes_mut()).map_err(system_error)?;
        Ok(tensor)
    };
    read().within(format_args!("external data {location:?}"))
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
