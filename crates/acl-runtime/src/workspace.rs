//! Scratch memory: reserved by a plan, lent by the caller or the context, and claimed by the run.
//!
//! A run gets memory only in exchange for a reservation, so the size of a workspace is the sum of
//! its plan's reservations and is worked out nowhere else.

use std::marker::PhantomData;

use acl_core::internal::{ALIGNMENT, Slots};
use acl_core::{Result, TensorInfo, TensorViewMut, ensure};
use bytemuck::Pod;

use crate::Context;
use crate::parallel::threads_for;
use crate::spares::{ScratchBuffer, Spares};

/// The workspace of one run, as its plan adds it up.
pub(crate) struct Budget {
    bytes: usize,
    threads: usize,
}

/// The right to a slice of the workspace.
pub(crate) struct Reservation<T> {
    len: usize,
    item: PhantomData<T>,
}

/// The right to a slice for each of some threads.
pub(crate) struct SlotReservation<T> {
    memory: Reservation<T>,
    len: usize,
    threads: usize,
}

/// The right to a tensor in the workspace.
pub(crate) struct TensorReservation {
    memory: Reservation<u8>,
    info: TensorInfo,
}

impl Budget {
    pub(crate) fn new(threads: usize) -> Self {
        Self { bytes: 0, threads: threads.max(1) }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The most threads that the run may use.
    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// `len` items that start on a cache line.
    pub(crate) fn reserve<T>(&mut self, len: usize) -> Reservation<T> {
        self.bytes = self.bytes.saturating_add(bytes_for::<T>(len));
        Reservation { len, item: PhantomData }
    }

    /// `len` items for each of `threads`.
    pub(crate) fn reserve_slots<T>(&mut self, len: usize, threads: usize) -> SlotReservation<T> {
        SlotReservation { memory: self.reserve(len.saturating_mul(threads)), len, threads }
    }

    /// `len` items for each of the threads that `work` deserves.
    pub(crate) fn reserve_for_work<T>(&mut self, len: usize, work: usize) -> SlotReservation<T> {
        self.reserve_slots(len, threads_for(work, self.threads))
    }

    pub(crate) fn reserve_tensor(&mut self, info: TensorInfo) -> TensorReservation {
        TensorReservation { memory: self.reserve(info.storage_bytes()), info }
    }
}

/// What a [`Workspace`] gives memory for.
pub(crate) trait Reserved<'a> {
    type Memory;

    fn claim_from(&self, workspace: &mut Workspace<'a>) -> Result<Self::Memory>;
}

impl<'a, T: Pod> Reserved<'a> for Reservation<T> {
    type Memory = &'a mut [T];

    fn claim_from(&self, workspace: &mut Workspace<'a>) -> Result<Self::Memory> {
        workspace.take(self.len)
    }
}

impl<'a, T: Pod, const N: usize> Reserved<'a> for [Reservation<T>; N] {
    type Memory = [&'a mut [T]; N];

    fn claim_from(&self, workspace: &mut Workspace<'a>) -> Result<Self::Memory> {
        let mut slices: Self::Memory = std::array::from_fn(|_| Default::default());
        for (slice, reserved) in slices.iter_mut().zip(self) {
            *slice = workspace.claim(reserved)?;
        }
        Ok(slices)
    }
}

impl<'a, T: Pod + Send> Reserved<'a> for SlotReservation<T> {
    type Memory = Slots<'a, T>;

    fn claim_from(&self, workspace: &mut Workspace<'a>) -> Result<Self::Memory> {
        Ok(Slots::new(workspace.claim(&self.memory)?, self.len, self.threads))
    }
}

impl<'a> Reserved<'a> for TensorReservation {
    type Memory = TensorViewMut<'a>;

    fn claim_from(&self, workspace: &mut Workspace<'a>) -> Result<Self::Memory> {
        TensorViewMut::from_bytes(workspace.claim(&self.memory)?, self.info.clone())
    }
}

/// The workspace bytes that one [`Workspace::take`] of `len` items needs, alignment included.
///
/// It saturates at a size that no allocation can have, so too large a one fails when it is leased.
fn bytes_for<T>(len: usize) -> usize {
    match len {
        0 => 0,
        _ => len.saturating_mul(size_of::<T>()).saturating_add(ALIGNMENT),
    }
}

/// Scratch memory held for one run.
pub(crate) enum Lease<'a> {
    Lent(&'a mut [u8]),
    Spare(ScratchBuffer, &'a Spares<ScratchBuffer>),
}

impl<'a> Lease<'a> {
    /// `bytes` of what the caller has `lent`, or else of the context's spares.
    pub(crate) fn new(ctx: &'a Context, lent: Option<&'a mut [u8]>, bytes: usize) -> Result<Self> {
        let spares = &*ctx.workspaces;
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

impl<'a> Workspace<'a> {
    /// The memory of a reservation.
    pub(crate) fn claim<R: Reserved<'a>>(&mut self, reserved: &R) -> Result<R::Memory> {
        reserved.claim_from(self)
    }

    /// `len` items that start on a cache line.
    fn take<T: Pod>(&mut self, len: usize) -> Result<&'a mut [T]> {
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
