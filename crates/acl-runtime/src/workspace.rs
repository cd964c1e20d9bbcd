//! Scratch memory: counted before a run, lent by the caller or the context, and carved up.

use acl_core::internal::{ALIGNMENT, Buffer};
use acl_core::{Result, ensure};
use bytemuck::Pod;

use crate::spares::{ScratchBuffer, Spares};

/// The workspace bytes that one [`Workspace::take`] of `len` items needs, alignment included.
///
/// It saturates far above any memory, so a few such sizes can be added without overflow.
pub(crate) fn bytes_for<T>(len: usize) -> usize {
    match len {
        0 => 0,
        _ => len.saturating_mul(size_of::<T>()).min(usize::MAX / 64) + ALIGNMENT,
    }
}

/// Scratch memory held for one run.
pub(crate) enum Lease<'a> {
    Lent(&'a mut [u8]),
    Spare(ScratchBuffer, &'a Spares<ScratchBuffer>),
}

impl<'a> Lease<'a> {
    /// `bytes` of what the caller has `lent`, or else of the spares.
    pub(crate) fn new(
        lent: Option<&'a mut [u8]>,
        spares: &'a Spares<ScratchBuffer>,
        bytes: usize,
    ) -> Result<Self> {
        let Some(lent) = lent else { return Ok(Self::Spare(spares.lend(bytes)?, spares)) };
        let given = lent.len();
        ensure!(given >= bytes, "the workspace has {given} bytes, but must have {bytes}");
        Ok(Self::Lent(lent))
    }

    pub(crate) fn workspace(&mut self) -> Workspace<'_> {
        Workspace(match self {
            Self::Lent(bytes) => bytes,
            Self::Spare(buffer, _) => buffer,
        })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Self::Spare(buffer, spares) = self {
            spares.give_back(std::mem::take(buffer));
            spares.end_run();
        }
    }
}

/// Scratch memory of unspecified contents, handed out front to back.
pub(crate) struct Workspace<'a>(&'a mut [u8]);

/// Runs `body` with `bytes` that are freed afterwards, for work that is done once.
pub(crate) fn with_temporary<T>(
    bytes: usize,
    body: impl FnOnce(Workspace<'_>) -> Result<T>,
) -> Result<T> {
    body(Workspace(&mut Buffer::zeroed(bytes)?))
}

impl<'a> Workspace<'a> {
    /// `len` items that start on a cache line.
    pub(crate) fn take<T: Pod>(&mut self, len: usize) -> Result<&'a mut [T]> {
        if len == 0 {
            return Ok(&mut []);
        }
        ensure!(bytes_for::<T>(len) <= self.0.len(), "the workspace is too small");
        let skipped = self.0.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        let (taken, rest) =
            std::mem::take(&mut self.0)[skipped..].split_at_mut(len * size_of::<T>());
        self.0 = rest;
        Ok(bytemuck::cast_slice_mut(taken))
    }

    /// What is left, for a step after which it is free again.
    pub(crate) fn reborrow(&mut self) -> Workspace<'_> {
        Workspace(self.0)
    }
}
