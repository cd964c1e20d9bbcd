//! Scratch memory: counted before a run, lent by the caller or the context, and carved up.

use std::sync::{Mutex, MutexGuard, PoisonError};

use acl_core::internal::{ALIGNMENT, Buffer};
use acl_core::{Result, ensure};
use bytemuck::Pod;

/// The workspace bytes that one [`Workspace::take`] of `len` items needs, alignment included.
///
/// It saturates far above any memory, so a few such sizes can be added without overflow.
pub(crate) fn bytes_for<T>(len: usize) -> usize {
    match len {
        0 => 0,
        _ => len.saturating_mul(size_of::<T>()).min(usize::MAX / 64) + ALIGNMENT,
    }
}

/// A context's buffers that no run is using. It keeps one for each concurrent run.
#[derive(Default)]
pub(crate) struct SpareBuffers(Mutex<Vec<Buffer>>);

impl SpareBuffers {
    pub(crate) fn lease<'a>(
        &'a self,
        lent: Option<&'a mut [u8]>,
        bytes: usize,
    ) -> Result<Lease<'a>> {
        if let Some(lent) = lent {
            let given = lent.len();
            ensure!(given >= bytes, "the workspace has {given} bytes, but must have {bytes}");
            return Ok(Lease::Lent(lent));
        }
        if bytes == 0 {
            return Ok(Lease::Lent(&mut []));
        }
        let spare = self.buffers().pop().filter(|buffer| buffer.len() >= bytes);
        Ok(Lease::Spare(Some(spare.map_or_else(|| Buffer::zeroed(bytes), Ok)?), self))
    }

    fn buffers(&self) -> MutexGuard<'_, Vec<Buffer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Scratch memory held for one run.
pub(crate) enum Lease<'a> {
    Lent(&'a mut [u8]),
    Spare(Option<Buffer>, &'a SpareBuffers),
}

impl Lease<'_> {
    pub(crate) fn workspace(&mut self) -> Workspace<'_> {
        Workspace(match self {
            Self::Lent(bytes) => bytes,
            Self::Spare(buffer, _) => buffer.as_deref_mut().unwrap_or_default(),
        })
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let Self::Spare(buffer, home) = self {
            home.buffers().extend(buffer.take());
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
