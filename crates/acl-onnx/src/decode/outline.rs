//! A copy of the model that is safe to decode.
//!
//! It has only the fields that are read, its text is UTF-8, and in place of its elements a tensor
//! says where it lies in the file.

use std::ops::Range;

use acl_core::internal::{check_room, try_vec};
use acl_core::{Error, ErrorKind, Result, ensure};

use super::schema::{Content, Message};
use super::source::{Number, Source, Value, malformed};
use crate::limits::{Counts, MAX_NESTING};
use crate::proto::PLACES;

/// The wire type of strings, messages and packed lists.
const DELIMITED: u64 = 2;
/// The length of a message is known after it is written, so it is padded to this.
const LENGTH_BYTES: usize = 6;

/// Bounds on the memory for each decoded item, in lists that have room for four at least.
const MESSAGE_COST: u64 = 1024;
const STRING_COST: u64 = 128;
const NUMBER_COST: u64 = 32;
/// Names are copied into the graph, and quoted in messages.
const TEXT_COPIES: u64 = 8;

/// Refuses a model that is past a limit, or too large to decode in the memory that is left.
pub(super) fn of(source: &mut Source<'_>) -> Result<Vec<u8>> {
    let whole = source.whole();
    let mut outline = Outline { source, bytes: Vec::new(), counts: Counts::default(), cost: 0 };
    outline.fields(Message::Model, whole, 0)?;
    check_room(outline.cost)?;
    Ok(outline.bytes)
}

struct Outline<'a, 's> {
    source: &'a mut Source<'s>,
    bytes: Vec<u8>,
    counts: Counts,
    /// The memory that decoding may take.
    cost: u64,
}

impl Outline<'_, '_> {
    /// Copies the fields of a message that lies within so many `graphs`.
    fn fields(&mut self, message: Message, mut rest: Range<u64>, graphs: usize) -> Result<()> {
        ensure!(graphs <= 1 + MAX_NESTING, "graphs nest over {MAX_NESTING} deep in the file");
        if message == Message::Tensor {
            self.number(PLACES, Number::Fixed64, rest.start)?;
            self.number(PLACES, Number::Fixed64, rest.end)?;
        }
        while let Some((tag, value)) = self.source.field(&mut rest)? {
            let Some((content, tally)) = message.field(tag) else { continue };
            let (count, cost) = match content {
                Content::Numbers(number) => (self.source.count(number, &value)?, NUMBER_COST),
                Content::Nested(_) => (1, MESSAGE_COST),
                Content::Plain | Content::Text => (1, STRING_COST),
            };
            tally.map_or(Ok(()), |tally| self.counts.add(tally, count))?;
            self.cost += count * cost;
            match (content, value) {
                (Content::Nested(inner), Value::Bytes(place)) => {
                    self.message(tag, inner, place, graphs + usize::from(inner == Message::Graph))?
                }
                (Content::Text, Value::Bytes(place)) => self.text(tag, place)?,
                (_, Value::Bytes(place)) => _ = self.copy(tag, place)?,
                (Content::Plain | Content::Numbers(_), Value::Number(number, bits)) => {
                    self.number(tag, number, bits)?
                }
                (_, Value::Number(..)) => return Err(malformed("a field is of another kind")),
            }
        }
        Ok(())
    }

    fn message(
        &mut self,
        tag: u64,
        message: Message,
        place: Range<u64>,
        graphs: usize,
    ) -> Result<()> {
        self.varint(tag << 3 | DELIMITED)?;
        self.extend(LENGTH_BYTES)?;
        let start = self.bytes.len();
        self.fields(message, place, graphs)?;
        let len = (self.bytes.len() - start) as u64;
        write_varint(len, &mut self.bytes[start - LENGTH_BYTES..start]);
        Ok(())
    }

    /// Bytes that are not UTF-8 become escapes such as `\xff`, so names that differ still do.
    fn text(&mut self, tag: u64, place: Range<u64>) -> Result<()> {
        let start = self.bytes.len();
        let given = self.copy(tag, place)?;
        if str::from_utf8(given).is_ok() {
            return Ok(());
        }
        let mut text = try_vec(given.len().saturating_mul(r"\xff".len()))?;
        for chunk in given.utf8_chunks() {
            text.extend(chunk.valid().bytes().chain(chunk.invalid().escape_ascii()));
        }
        self.bytes.truncate(start);
        self.delimited(tag, text.len() as u64)?.copy_from_slice(&text);
        Ok(())
    }

    fn copy(&mut self, tag: u64, place: Range<u64>) -> Result<&[u8]> {
        let len = self.delimited(tag, place.end - place.start)?.len();
        let start = self.bytes.len() - len;
        self.source.read(place.start, &mut self.bytes[start..])?;
        Ok(&self.bytes[start..])
    }

    /// Adds a field of `len` bytes, to be filled in.
    fn delimited(&mut self, tag: u64, len: u64) -> Result<&mut [u8]> {
        self.cost += len * TEXT_COPIES;
        self.varint(tag << 3 | DELIMITED)?;
        self.varint(len)?;
        self.extend(usize::try_from(len).unwrap_or(usize::MAX))
    }

    fn number(&mut self, tag: u64, number: Number, bits: u64) -> Result<()> {
        self.varint(tag << 3 | number as u64)?;
        let Some(width) = number.width() else { return self.varint(bits) };
        self.extend(width)?.copy_from_slice(&bits.to_le_bytes()[..width]);
        Ok(())
    }

    fn varint(&mut self, number: u64) -> Result<()> {
        write_varint(number, self.extend(number.max(1).ilog2() as usize / 7 + 1)?);
        Ok(())
    }

    fn extend(&mut self, len: usize) -> Result<&mut [u8]> {
        let start = self.bytes.len();
        self.bytes.try_reserve(len).map_err(|_| {
            Error::new(ErrorKind::OutOfMemory, "out of memory: cannot hold the model's structure")
        })?;
        self.bytes.resize(start + len, 0);
        Ok(&mut self.bytes[start..])
    }
}

/// Spreads `number` over all of `bytes`.
fn write_varint(number: u64, bytes: &mut [u8]) {
    let last = bytes.len() - 1;
    for (at, byte) in bytes.iter_mut().enumerate() {
        *byte = (number >> (7 * at)) as u8 & 0x7f | u8::from(at < last) << 7;
    }
}
