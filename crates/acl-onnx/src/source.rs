//! The model file, as a buffer to decode that seeks over whatever is skipped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use acl_core::{Error, ErrorKind, Result, bail, ensure};
use prost::Message;
use prost::bytes::Buf;

use crate::proto::{Extent, Model};

const GIT_LFS_POINTER: &[u8] = b"version https://git-lfs";

pub(crate) trait Stream: Read + Seek {}

impl<T: Read + Seek> Stream for T {}

pub(crate) struct Source<'a> {
    reader: BufReader<Box<dyn Stream + 'a>>,
    remaining: usize,
    /// A `Buf` cannot fail. After this, it yields bytes that no message accepts.
    failure: Option<io::Error>,
}

pub(crate) fn system_error(error: io::Error) -> Error {
    Error::new(ErrorKind::System, error)
}

/// Opens an ordinary file: reading a pipe or a device might never end.
pub(crate) fn open_file(path: &Path) -> Result<File> {
    ensure!(path.metadata().map_err(system_error)?.is_file(), "it is not a file");
    File::open(path).map_err(system_error)
}

/// Refuses a file that only stands in for its contents, given its first bytes.
pub fn refuse_placeholder(start: &[u8]) -> Result<()> {
    ensure!(!start.is_empty(), "the file is empty");
    ensure!(
        !start.starts_with(GIT_LFS_POINTER),
        "this is a Git LFS pointer, not the file itself: fetch that with `git lfs pull`"
    );
    Ok(())
}

impl<'a> Source<'a> {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::new(open_file(path)?)
    }

    pub(crate) fn new(mut stream: impl Stream + 'a) -> Result<Self> {
        let len = stream.seek(SeekFrom::End(0)).map_err(system_error)?;
        stream.rewind().map_err(system_error)?;
        let remaining =
            usize::try_from(len).map_err(|_| Error::invalid("the file is too large"))?;
        Ok(Self { reader: BufReader::new(Box::new(stream)), remaining, failure: None })
    }

    pub(crate) fn decode(&mut self) -> Result<Model> {
        self.advance(0);
        refuse_placeholder(self.chunk())?;
        match (Model::decode(&mut *self), self.failure.take()) {
            (_, Some(failure)) => Err(system_error(failure)),
            // The decoder follows messages 100 deep, and a body takes three.
            (Err(error), _) if error.to_string().ends_with("recursion limit reached") => {
                bail!("graphs nest over 30 deep in the file")
            }
            (Err(error), _) => bail!("the file is cut short, or is not an ONNX model ({error})"),
            (Ok(model), _) => Ok(model),
        }
    }

    /// Fills `bytes`, which are as many as the extent has.
    pub(crate) fn read(&mut self, extent: Extent, bytes: &mut [u8]) -> Result<()> {
        let start = SeekFrom::End(-((extent.bytes_after + bytes.len()) as i64));
        self.reader.seek(start).map_err(system_error)?;
        self.reader.get_mut().read_exact(bytes).map_err(system_error)
    }

    fn skip(&mut self, count: usize) -> io::Result<()> {
        self.reader.seek_relative(count as i64)?;
        let ended = self.reader.fill_buf()?.is_empty();
        if ended && self.remaining > 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}

impl Buf for Source<'_> {
    fn remaining(&self) -> usize {
        self.remaining
    }

    fn chunk(&self) -> &[u8] {
        let bytes = if self.failure.is_some() { &[0xff; 64] } else { self.reader.buffer() };
        &bytes[..bytes.len().min(self.remaining)]
    }

    fn advance(&mut self, count: usize) {
        self.remaining -= count;
        if count < self.reader.buffer().len() {
            self.reader.consume(count);
        } else if self.failure.is_none() {
            self.failure = self.skip(count).err();
        }
    }
}
