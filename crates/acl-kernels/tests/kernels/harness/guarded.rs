//! A tensor in a slot of its own, which checks when it is dropped that nothing else was touched.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::rc::Rc;

use acl_core::{Element, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{Block, BlockMut};
use acl_kernels::{Matrix, MatrixMut};

use super::pages::Pages;
use super::{SLOT_BYTES, SLOTS};

/// Fills outputs, gaps and margins. In every float type it makes a NaN.
pub const POISON: u8 = 0xff;

/// The poisoned bytes on each side that has no guard next to it: four of the longest vectors.
const MARGIN: usize = 1024;

/// Where in its slot a tensor lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Straight after a guard.
    Start,
    /// Straight before a guard.
    End,
    /// An odd number of elements past a cache line.
    Askew,
}

/// The slots of one trial.
pub struct Arena {
    pages: Pages,
    free: RefCell<Vec<usize>>,
    placement: Placement,
}

impl Arena {
    pub fn new(placement: Placement, readable_guards: bool) -> Rc<Self> {
        let free = RefCell::new((0..SLOTS).collect());
        Rc::new(Self { pages: Pages::new(readable_guards), free, placement })
    }
}

/// It dereferences to its storage, which for a packed tensor is its elements.
pub struct Guarded<T: Element> {
    arena: Rc<Arena>,
    slot: usize,
    /// In bytes from the start of the slot.
    storage: Range<usize>,
    info: TensorInfo,
    element: PhantomData<T>,
}

impl<T: Element> Guarded<T> {
    /// All poison.
    pub fn new(arena: &Rc<Arena>, info: TensorInfo) -> Self {
        let slot = arena.free.borrow_mut().pop().expect("too many tensors are alive");
        let bytes = info.storage_bytes();
        assert!(bytes + 3 * MARGIN <= SLOT_BYTES, "{info} is too large for a slot");
        let start = match arena.placement {
            Placement::Start => 0,
            Placement::End => SLOT_BYTES - bytes,
            Placement::Askew => MARGIN + (2 * slot + 1) % 16 * size_of::<T>(),
        };
        let storage = start..start + bytes;
        let mut new = Self { arena: arena.clone(), slot, storage, info, element: PhantomData };
        new.with_margins().fill(POISON);
        new
    }

    fn with_margins(&mut self) -> &mut [u8] {
        let start = self.storage.start.saturating_sub(MARGIN);
        let len = (self.storage.end + MARGIN).min(SLOT_BYTES) - start;
        // SAFETY: these bytes are in the slot, which is this tensor's alone.
        unsafe { std::slice::from_raw_parts_mut(self.arena.pages.slot(self.slot).add(start), len) }
    }

    fn first(&self) -> *mut T {
        self.arena.pages.slot(self.slot).wrapping_add(self.storage.start).cast()
    }

    /// Sets the elements, in row-major order.
    pub fn assign(&mut self, mut values: impl Iterator<Item = T>) {
        for mut row in self.view_mut().rows_mut::<T>().unwrap() {
            row.iter_mut().for_each(|element| *element = values.next().unwrap());
        }
    }

    /// The elements, in row-major order.
    pub fn values(&self) -> Vec<T> {
        self.view().to_vec().unwrap()
    }

    pub fn view(&self) -> TensorView<'_> {
        TensorView::with_info(self, self.info.clone()).unwrap()
    }

    pub fn view_mut(&mut self) -> TensorViewMut<'_> {
        let info = self.info.clone();
        TensorViewMut::with_info(self, info).unwrap()
    }

    pub fn block(&self) -> Block<'_> {
        Block::at(&self.view(), &[])
    }

    /// Lends a matrix that is not empty to `kernel`.
    pub fn write(&mut self, kernel: impl FnOnce(&mut BlockMut<'_>)) {
        kernel(&mut BlockMut::all(&mut self.view_mut()).next().unwrap());
    }

    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::from_view(&self.view()).unwrap()
    }

    pub fn matrix_mut(&mut self) -> MatrixMut<'_> {
        MatrixMut::from_view(self.view_mut()).unwrap()
    }

    fn check_surroundings(&mut self) {
        let slot = self.arena.pages.slot(self.slot).addr();
        let near = slot.saturating_sub(SLOT_BYTES / 2)..slot + SLOT_BYTES + SLOT_BYTES / 2;
        if let Some(address) = self.arena.pages.touched().filter(|it| near.contains(it)) {
            let offset = address.wrapping_sub(self.first().addr()) as isize;
            let (info, bytes) = (&self.info, self.storage.len());
            panic!("a guard page was touched at byte {offset} of the {bytes} of {info}");
        }
        if self.info.element_count() == self.len() {
            bytemuck::cast_slice_mut(self).fill(POISON);
        } else {
            self.assign(std::iter::repeat(bytemuck::pod_read_unaligned(
                &[POISON; 8][..size_of::<T>()],
            )));
        }
        let is_intact =
            self.with_margins().chunks(MARGIN).all(|it| *it == [POISON; MARGIN][..it.len()]);
        assert!(is_intact, "memory beside the elements was written: {:?}", self.info);
    }
}

impl<T: Element> Deref for Guarded<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the storage is aligned, initialised, and in the tensor's own slot.
        unsafe { std::slice::from_raw_parts(self.first(), self.storage.len() / size_of::<T>()) }
    }
}

impl<T: Element> DerefMut for Guarded<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the tensor is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.first(), self.len()) }
    }
}

impl<T: Element> Drop for Guarded<T> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.check_surroundings();
            self.arena.free.borrow_mut().push(self.slot);
        }
    }
}
