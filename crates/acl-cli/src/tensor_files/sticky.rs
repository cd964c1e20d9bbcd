//! A writer that keeps its failure for later.
//!
//! An archive whose writer fails tries again when it is dropped, and prints what goes wrong then.

use std::io::{self, Seek, SeekFrom, Write};

/// After the first error, it only pretends to write and to seek.
pub struct Sticky<W> {
    writer: io::Result<W>,
    position: u64,
    len: u64,
}

impl<W> Sticky<W> {
    /// The writer must be empty.
    pub fn new(writer: W) -> Self {
        Self { writer: Ok(writer), position: 0, len: 0 }
    }

    /// The first error, if there was one.
    pub fn finish(self) -> io::Result<()> {
        self.writer.map(drop)
    }

    fn attempt(&mut self, action: impl FnOnce(&mut W) -> io::Result<()>) {
        if let Ok(Err(error)) = self.writer.as_mut().map(action) {
            self.writer = Err(error);
        }
    }
}

impl<W: Write> Write for Sticky<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|writer| writer.write_all(bytes));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        Ok(())
    }
}

impl<W: Seek> Seek for Sticky<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.attempt(|writer| writer.seek(to).map(drop));
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.len.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
