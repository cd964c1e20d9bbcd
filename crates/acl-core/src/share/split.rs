//! Things that come apart into numbered, independent parts.

use std::marker::PhantomData;
use std::ops::Range;

use super::Grid;
use crate::{Result, TensorViewMut, Window};

/// A job's worth of parts that different threads may use at once.
pub trait Split: Sync {
    /// What one thread gets.
    type Part;

    /// The number of parts. It never changes.
    fn parts(&self) -> usize;

    /// Part `index`.
    ///
    /// # Safety
    /// `index` is below [`parts`](Self::parts), and no index is asked for twice.
    unsafe fn part(&self, index: usize) -> Self::Part;
}

/// The numbers themselves.
impl Split for Range<usize> {
    type Part = usize;

    fn parts(&self) -> usize {
        self.len()
    }

    unsafe fn part(&self, index: usize) -> usize {
        self.start + index
    }
}

/// The cells.
impl Split for Grid {
    type Part = Window;

    fn parts(&self) -> usize {
        self.len()
    }

    unsafe fn part(&self, index: usize) -> Window {
        self.cell(index)
    }
}

/// Corresponding parts of two splits, as many as the shorter has.
impl<A: Split, B: Split> Split for (A, B) {
    type Part = (A::Part, B::Part);

    fn parts(&self) -> usize {
        self.0.parts().min(self.1.parts())
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        // SAFETY: the caller's promise holds for both.
        unsafe { (self.0.part(index), self.1.part(index)) }
    }
}

/// An output that may be absent.
impl<S: Split> Split for Option<S> {
    type Part = Option<S::Part>;

    fn parts(&self) -> usize {
        self.as_ref().map_or(usize::MAX, S::parts)
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        // SAFETY: the caller's promise is passed on.
        self.as_ref().map(|split| unsafe { split.part(index) })
    }
}

/// Corresponding parts of several splits.
impl<S: Split, const N: usize> Split for [S; N] {
    type Part = [S::Part; N];

    fn parts(&self) -> usize {
        self.iter().map(S::parts).min().unwrap_or(usize::MAX)
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        // SAFETY: the caller's promise holds for each.
        self.each_ref().map(|split| unsafe { split.part(index) })
    }
}

/// A mutable view cut by a [`Grid`]. A part is a cell and the elements within it.
#[derive(Debug)]
pub struct Tiles<'a> {
    view: TensorViewMut<'a>,
    grid: Grid,
}

impl<'a> Tiles<'a> {
    /// The grid's window must lie within the view.
    pub fn new(view: TensorViewMut<'a>, grid: Grid) -> Result<Self> {
        view.info().window(grid.window())?;
        Ok(Self { view, grid })
    }
}

impl<'a> Split for Tiles<'a> {
    type Part = (Window, TensorViewMut<'a>);

    fn parts(&self) -> usize {
        self.grid.len()
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        let cell = self.grid.cell(index);
        let info = self.view.info().window(&cell).expect("`new` checked the grid");
        // SAFETY: cells are disjoint, each is asked for once, and `view` has no other use.
        (cell, unsafe { TensorViewMut::from_raw(self.view.raw().described_as(info)) })
    }
}

/// A mutable slice cut into equal chunks, of which the last may be shorter. A part is the
/// chunk's number and its items.
#[derive(Debug)]
pub struct Chunks<'a, T> {
    items: *mut [T],
    size: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: sharing `Chunks` only lets each chunk be sent to one thread.
unsafe impl<T: Send> Sync for Chunks<'_, T> {}

impl<'a, T> Chunks<'a, T> {
    /// Chunks of `size` items, and at least one.
    pub fn new(items: &'a mut [T], size: usize) -> Self {
        Self { items, size: size.max(1), borrow: PhantomData }
    }
}

impl<'a, T: Send> Split for Chunks<'a, T> {
    type Part = (usize, &'a mut [T]);

    fn parts(&self) -> usize {
        self.items.len().div_ceil(self.size)
    }

    unsafe fn part(&self, index: usize) -> Self::Part {
        let start = index * self.size;
        let len = self.size.min(self.items.len() - start);
        // SAFETY: the chunk is in bounds, disjoint from the others, and asked for once.
        (index, unsafe { std::slice::from_raw_parts_mut(self.items.cast::<T>().add(start), len) })
    }
}
