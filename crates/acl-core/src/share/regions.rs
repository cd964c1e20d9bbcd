//! Views into one arena that are checked, once, to be safe to use together.

use std::ops::Range;
use std::ptr::NonNull;

use crate::view::RawView;
use crate::{Result, TensorInfo, TensorView, TensorViewMut, ensure};

/// Tensors to read and tensors to write, placed in an arena by their offsets. No written
/// element belongs to any other of them.
#[derive(Clone, Debug, Default)]
pub struct Regions {
    reads: Vec<TensorInfo>,
    writes: Vec<TensorInfo>,
    bytes: usize,
}

impl Regions {
    /// Fails unless the written tensors are provably apart from all others. They may
    /// interleave, as ranges of channels do.
    pub fn new(reads: Vec<TensorInfo>, writes: Vec<TensorInfo>) -> Result<Self> {
        let mut regions = Self { reads, writes, bytes: 0 };
        regions.check().map(|()| regions)
    }

    /// Like [`new`](Self::new), in the memory that this has. After an error it has no views.
    pub fn replace<'i>(
        &mut self,
        reads: impl Iterator<Item = &'i TensorInfo>,
        writes: impl Iterator<Item = &'i TensorInfo>,
    ) -> Result<()> {
        // It is put back only once it is checked, whatever the iterators do.
        let mut regions = std::mem::take(self);
        regions.reads.clear();
        regions.reads.extend(reads.cloned());
        regions.writes.clear();
        regions.writes.extend(writes.cloned());
        regions.check().map(|()| *self = regions)
    }

    fn check(&mut self) -> Result<()> {
        let Self { reads, writes, bytes } = self;
        for (index, written) in writes.iter().enumerate() {
            ensure!(!written.may_overlap(), "output {written} overlaps itself");
            for other in reads.iter().chain(&writes[..index]) {
                ensure!(Self::disjoint(written, other), "output {written} overlaps {other}");
            }
        }
        *bytes = reads.iter().chain(&*writes).map(TensorInfo::storage_bytes).max().unwrap_or(0);
        Ok(())
    }

    /// Whether two tensors in one arena provably share no byte.
    pub fn disjoint(a: &TensorInfo, b: &TensorInfo) -> bool {
        let apart = |a: Range<usize>, b: Range<usize>| a.end <= b.start || b.end <= a.start;
        let mut periods = byte_strides(a).chain(byte_strides(b)).map(|(_, stride)| stride);
        a.is_empty()
            || b.is_empty()
            || apart(byte_span(a), byte_span(b))
            || periods.any(|period| {
                // Phases count from `a`'s, so the answer is the same anywhere in the arena.
                let (a_start, b_start) = (byte_span(a).start % period, byte_span(b).start % period);
                let distance = (b_start + period - a_start) % period;
                phase_width(a, period) <= distance && distance + phase_width(b, period) <= period
            })
    }

    /// The tensors to read.
    pub fn reads(&self) -> &[TensorInfo] {
        &self.reads
    }

    /// The tensors to write.
    pub fn writes(&self) -> &[TensorInfo] {
        &self.writes
    }

    /// The views, in the order given to [`new`](Self::new). `arena` must be aligned to 8 bytes.
    pub fn split<'a>(
        &self,
        arena: &'a mut [u8],
    ) -> Result<(impl Iterator<Item = TensorView<'a>>, impl Iterator<Item = TensorViewMut<'a>>)>
    {
        ensure!(
            self.bytes == 0
                || (arena.len() >= self.bytes && arena.as_ptr().addr().is_multiple_of(8)),
            "the arena must have {} bytes, aligned to 8",
            self.bytes
        );
        let arena = NonNull::from(arena);
        let raw = move |info: &TensorInfo| RawView::new(arena, info.clone()).expect("it fits");
        Ok((
            // SAFETY: the arena is borrowed for `'a`, and `new` proved that no write touches these.
            self.reads.iter().map(move |info| unsafe { TensorView::from_raw(raw(info)) }),
            // SAFETY: `new` proved that each of these is apart from every other view.
            self.writes.iter().map(move |info| unsafe { TensorViewMut::from_raw(raw(info)) }),
        ))
    }
}

fn byte_span(info: &TensorInfo) -> Range<usize> {
    let (span, size) = (info.span(), info.data_type.size());
    span.start * size..span.end * size
}

/// The size and the stride in bytes of each axis that moves.
fn byte_strides(info: &TensorInfo) -> impl Iterator<Item = (usize, usize)> {
    let axes = info.shape.iter().zip(info.strides());
    axes.filter(|&(&dim, &stride)| dim > 1 && stride != 0)
        .map(|(&dim, stride)| (dim, stride.unsigned_abs() * info.data_type.size()))
}

/// Modulo `period`, every byte lies less than this far after the lowest one.
fn phase_width(info: &TensorInfo, period: usize) -> usize {
    let inner = byte_strides(info).filter(|(_, stride)| stride % period != 0);
    inner.map(|(dim, stride)| (dim - 1) * stride).sum::<usize>() + info.data_type.size()
}
