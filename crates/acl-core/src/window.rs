//! Windows: the iteration spaces that kernels run over and schedulers split.

use std::fmt;
use std::ops::{Deref, Range};

use crate::per_axis::PerAxis;
use crate::{Result, Shape, ensure};

/// The indices `start, start + step, ...` below `end`.
///
/// A kernel handles `step` elements in an iteration, and fewer in the last one if need be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dimension {
    start: usize,
    end: usize,
    step: usize,
}

impl Dimension {
    /// Checks that the range does not run backwards and that the step is not zero.
    pub fn new(start: usize, end: usize, step: usize) -> Result<Self> {
        ensure!(start <= end, "a window cannot start at {start} and end at {end}");
        ensure!(step > 0, "a window's step cannot be zero");
        Ok(Self { start, end, step })
    }

    /// The first index.
    pub fn start(&self) -> usize {
        self.start
    }

    /// One past the last element.
    pub fn end(&self) -> usize {
        self.end
    }

    /// The elements in one iteration.
    pub fn step(&self) -> usize {
        self.step
    }

    /// `start..end`.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The number of iterations.
    #[inline]
    pub fn iterations(&self) -> usize {
        (self.end - self.start).div_ceil(self.step)
    }

    /// Share `part` of `parts`: the first `iterations % parts` get one iteration more.
    pub(crate) fn share(&self, part: usize, parts: usize) -> Self {
        let (each, extra) = (self.iterations() / parts, self.iterations() % parts);
        let bound = |part: usize| {
            let skipped = (part * each + part.min(extra)).saturating_mul(self.step);
            self.start.saturating_add(skipped).min(self.end)
        };
        Self { start: bound(part), end: bound(part + 1), step: self.step }
    }
}

/// One iteration, at index zero.
impl Default for Dimension {
    fn default() -> Self {
        (0..1).into()
    }
}

/// A step of one. A range that runs backwards is empty.
impl From<Range<usize>> for Dimension {
    #[inline]
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start, end: range.end.max(range.start), step: 1 }
    }
}

impl fmt::Debug for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.range())?;
        if self.step == 1 { Ok(()) } else { write!(f, " by {}", self.step) }
    }
}

/// A [`Dimension`] for each axis, outermost first. It dereferences to a slice of them.
///
/// ```
/// use acl_core::{Shape, Window};
///
/// let window = Window::from(Shape::new([10, 64])?).with_step(1, 16)?;
/// assert_eq!(window.iterations(), 40);
/// assert_eq!(window.split(0, 0, 3)?[0].range(), 0..4);
/// # Ok::<(), acl_core::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Window(pub(crate) PerAxis<Dimension>);

impl Window {
    /// Checks that the ends of the dimensions would make a valid [`Shape`].
    pub fn new(dimensions: &[Dimension]) -> Result<Self> {
        let limit = crate::MAX_RANK;
        ensure!(dimensions.len() <= limit, "a window has at most {limit} dimensions");
        Shape::new(dimensions.iter().map(Dimension::end).collect::<PerAxis<_>>())?;
        Ok(Self(dimensions.into()))
    }

    /// Changes the step along `axis`.
    pub fn with_step(mut self, axis: usize, step: usize) -> Result<Self> {
        let Dimension { start, end, .. } = self.dimension(axis)?;
        self.0[axis] = Dimension::new(start, end, step)?;
        Ok(self)
    }

    /// The number of dimensions.
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// The number of iterations over all dimensions.
    pub fn iterations(&self) -> usize {
        self.iter().map(Dimension::iterations).product()
    }

    /// Share `part` of `parts` along `axis`. Shares differ by one iteration at most, the larger
    /// ones come first, and they are empty if there are more parts than iterations.
    pub fn split(&self, axis: usize, part: usize, parts: usize) -> Result<Self> {
        ensure!(part < parts, "there is no part {part} among {parts}");
        let share = self.dimension(axis)?.share(part, parts);
        let mut window = *self;
        window.0[axis] = share;
        Ok(window)
    }

    /// Merges `axes` into one dimension, if each of them has a step of one and all but the first
    /// cover the whole of `shape`. The result indexes `shape` with those axes merged.
    pub fn collapse(&self, shape: &Shape, axes: Range<usize>) -> Option<Self> {
        let (outer, inner) = self.get(axes.clone())?.split_first()?;
        let extents = &shape.get(axes.clone())?[1..];
        let whole = inner.iter().zip(extents).all(|(dim, &extent)| *dim == (0..extent).into());
        if !whole || outer.step != 1 {
            return None;
        }
        let scale: usize = extents.iter().product();
        let mut window = *self;
        window.0[axes.start] = (outer.start * scale..outer.end * scale).into();
        for _ in inner {
            window.0.remove(axes.start + 1);
        }
        Some(window)
    }

    /// Whether this has the steps of `other` and only iterations that `other` has too.
    pub fn is_sub_window_of(&self, other: &Self) -> bool {
        self.rank() == other.rank()
            && self.iter().zip(other.iter()).all(|(inner, outer)| {
                inner.step == outer.step
                    && inner.start >= outer.start
                    && inner.end <= outer.end
                    && ((inner.start - outer.start) % outer.step == 0 || inner.iterations() == 0)
            })
    }

    /// Windows that keep the `inner` innermost dimensions whole and take one iteration of each
    /// other dimension, in row-major order.
    pub fn slices(&self, inner: usize) -> impl Iterator<Item = Self> + use<> {
        let window = *self;
        let outer = Self(self[..self.rank().saturating_sub(inner)].into());
        outer.indices().map(move |index| {
            let mut slice = window;
            for (dim, &start) in slice.0.iter_mut().zip(index.iter()) {
                (dim.start, dim.end) = (start, start.saturating_add(dim.step).min(dim.end));
            }
            slice
        })
    }

    /// The first index of each iteration, in row-major order.
    pub fn indices(&self) -> impl Iterator<Item: Deref<Target = [usize]> + Copy> + use<> {
        let window = *self;
        let first: PerAxis<usize> = self.iter().map(Dimension::start).collect();
        std::iter::successors((self.iterations() > 0).then_some(first), move |index| {
            let mut next = *index;
            for (index, dim) in next.iter_mut().zip(window.iter()).rev() {
                *index = index.saturating_add(dim.step);
                if *index < dim.end {
                    return Some(next);
                }
                *index = dim.start;
            }
            None
        })
    }

    fn dimension(&self, axis: usize) -> Result<Dimension> {
        ensure!(axis < self.rank(), "window {self:?} has no axis {axis}");
        Ok(self[axis])
    }
}

/// Every element of the shape, with steps of one.
impl From<Shape> for Window {
    fn from(shape: Shape) -> Self {
        Self(shape.iter().map(|&extent| (0..extent).into()).collect())
    }
}

impl Deref for Window {
    type Target = [Dimension];

    #[inline]
    fn deref(&self) -> &[Dimension] {
        &self.0
    }
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
