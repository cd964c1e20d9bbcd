//! A window cut into numbered cells.

use crate::per_axis::PerAxis;
use crate::{Shape, Window};

/// Disjoint windows, none of them empty, that cover a window. They are numbered row-major.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    window: Window,
    cuts: PerAxis<usize>,
}

impl Grid {
    /// One cell, or none if the window has no iterations.
    pub fn new(window: impl Into<Window>) -> Self {
        let window = window.into();
        Self { window, cuts: window.iter().map(|dim| dim.iterations().min(1)).collect() }
    }

    /// Cuts `axis` into `parts` even shares, or into single iterations if it has fewer.
    #[must_use]
    pub fn cut(mut self, axis: usize, parts: usize) -> Self {
        self.cuts[axis] = parts.max(1).min(self.window[axis].iterations());
        self
    }

    /// Cuts `axes` in turn until there are at least `parts` cells, or nothing is left to cut.
    #[must_use]
    pub fn cut_until(mut self, parts: usize, axes: impl IntoIterator<Item = usize>) -> Self {
        for axis in axes {
            let others = (self.len() / self.cuts[axis].max(1)).max(1);
            self = self.cut(axis, parts.div_ceil(others).max(self.cuts[axis]));
        }
        self
    }

    /// The number of cells.
    pub fn len(&self) -> usize {
        self.cuts.iter().product()
    }

    /// Whether there are no cells.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Cell `index`, which must be below [`len`](Self::len).
    pub fn cell(&self, mut index: usize) -> Window {
        let mut cell = self.window;
        for (dim, &cuts) in cell.0.iter_mut().zip(self.cuts.iter()).rev() {
            if cuts > 1 {
                *dim = dim.share(index % cuts, cuts);
                index /= cuts;
            }
        }
        cell
    }

    /// The window that was cut.
    pub(super) fn window(&self) -> &Window {
        &self.window
    }
}

impl From<Shape> for Grid {
    fn from(shape: Shape) -> Self {
        Self::new(shape)
    }
}
