//! The model file, as fields of protocol buffers that can be visited in any order.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use acl_core::{Error, ErrorKind, Result, ensure};

const GIT_LFS_POINTER: &[u8] = b"version https://git-lfs";

trait Stream: Read + Seek {}

impl<T: Read + Seek> Stream for T {}

/// How a number is written, with the code of that wire type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Varint = 0,
    Fixed64 = 1,
    Fixed32 = 5,
}

impl Number {
    /// Its bytes, unless they vary.
    pub(crate) fn width(self) -> Option<usize> {
        match self {
            Self::Varint => None,
            Self::Fixed64 => Some(8),
            Self::Fixed32 => Some(4),
        }
    }
}

/// What a field holds.
pub(crate) enum Value {
    /// Its bits.
    Number(Number, u64),
    /// The place of a string, a message or a packed list.
    Bytes(Range<u64>),
}

/// Methods that take the `rest` of a message or a list move its start past what they read.
pub(crate) struct Source<'a> {
    reader: BufReader<Box<dyn Stream + 'a>>,
    position: u64,
    len: u64,
}

pub(crate) fn system_error(error: io::Error) -> Error {
    Error::from_source(ErrorKind::System, error)
}

pub(super) fn malformed(cause: impl Display) -> Error {
    Error::invalid(format_args!("the file is cut short, or is not an ONNX model ({cause})"))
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
    pub(crate) fn new(mut stream: impl Read + Seek + 'a) -> Result<Self> {
        let len = stream.seek(SeekFrom::End(0)).map_err(system_error)?;
        stream.rewind().map_err(system_error)?;
        let mut reader = BufReader::new(Box::new(stream) as Box<dyn Stream>);
        refuse_placeholder(reader.fill_buf().map_err(system_error)?)?;
        Ok(Self { reader, position: 0, len })
    }

    pub(super) fn whole(&self) -> Range<u64> {
        0..self.len
    }

    /// The next field's tag and value.
    pub(crate) fn field(&mut self, rest: &mut Range<u64>) -> Result<Option<(u64, Value)>> {
        if rest.is_empty() {
            return Ok(None);
        }
        let key = self.varint(rest)?;
        let number = match (key >> 3, key & 7) {
            (0, _) => return Err(malformed("a field has no tag")),
            (_, 0) => Number::Varint,
            (_, 1) => Number::Fixed64,
            (_, 5) => Number::Fixed32,
            (tag, 2) => {
                let len = self.varint(rest)?;
                return Ok(Some((tag, Value::Bytes(take(rest, len)?))));
            }
            (_, other) => return Err(malformed(format_args!("a field has wire type {other}"))),
        };
        Ok(Some((key >> 3, Value::Number(number, self.number(number, rest)?))))
    }

    pub(crate) fn number(&mut self, number: Number, rest: &mut Range<u64>) -> Result<u64> {
        let Some(width) = number.width() else { return self.varint(rest) };
        let mut bytes = [0; 8];
        self.read(take(rest, width as u64)?.start, &mut bytes[..width])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// How many numbers a field adds to a list of that kind.
    pub(crate) fn count(&mut self, number: Number, value: &Value) -> Result<u64> {
        match (value, number.width()) {
            (&Value::Number(own, _), _) if own == number => Ok(1),
            (Value::Bytes(list), Some(width)) if (list.end - list.start) % width as u64 == 0 => {
                Ok((list.end - list.start) / width as u64)
            }
            (Value::Bytes(list), None) => {
                let (mut count, mut buffer) = (0, [0u8; 512]);
                for start in list.clone().step_by(buffer.len()) {
                    let len = (list.end - start).min(buffer.len() as u64) as usize;
                    self.read(start, &mut buffer[..len])?;
                    count += buffer[..len].iter().filter(|&&byte| byte < 0x80).count() as u64;
                }
                Ok(count)
            }
            _ => Err(malformed("a list has numbers of another kind")),
        }
    }

    /// Fills `bytes` with those from `start` on.
    pub(crate) fn read(&mut self, start: u64, bytes: &mut [u8]) -> Result<()> {
        if start != self.position {
            let distance = start.wrapping_sub(self.position) as i64;
            self.reader.seek_relative(distance).map_err(system_error)?;
        }
        self.position = start + bytes.len() as u64;
        self.reader.read_exact(bytes).map_err(system_error)
    }

    fn varint(&mut self, rest: &mut Range<u64>) -> Result<u64> {
        let (mut number, mut byte) = (0, [0]);
        for shift in (0..u64::BITS).step_by(7) {
            self.read(take(rest, 1)?.start, &mut byte)?;
            number |= u64::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                return Ok(number);
            }
        }
        Err(malformed("a number has over ten bytes"))
    }
}

fn take(rest: &mut Range<u64>, len: u64) -> Result<Range<u64>> {
    if len > rest.end - rest.start {
        return Err(malformed("a field runs past its end"));
    }
    rest.start += len;
    Ok(rest.start - len..rest.start)
}
