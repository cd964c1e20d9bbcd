//! Shapes and broadcasting.

use std::fmt;
use std::ops::Deref;

use crate::per_axis::PerAxis;
use crate::{Result, bail, ensure};

/// The most dimensions that a tensor can have.
pub const MAX_RANK: usize = 8;

/// No shape has more elements, so sizes in bytes and offsets never overflow `isize`.
pub(crate) const MAX_ELEMENTS: usize = isize::MAX as usize / 16;

/// The dimensions of a tensor, outermost first. It dereferences to a slice.
///
/// The default shape has no dimensions and one element: a scalar.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) PerAxis<usize>);

impl Shape {
    /// Checks the rank, and that the count of elements does not overflow.
    pub fn new(dims: impl AsRef<[usize]>) -> Result<Self> {
        Self::checked(dims.as_ref())
    }

    fn checked(dims: &[usize]) -> Result<Self> {
        ensure!(dims.len() <= MAX_RANK, "rank {} is above the limit of {MAX_RANK}", dims.len());
        // Zeros are skipped because strides multiply the other dimensions all the same.
        let count = dims.iter().try_fold(1usize, |count, &dim| count.checked_mul(dim.max(1)));
        ensure!(
            count.is_some_and(|count| count <= MAX_ELEMENTS),
            "shape {dims:?} has too many elements"
        );
        Ok(Self(dims.into()))
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.0.len()
    }

    /// The number of elements.
    #[inline]
    pub fn element_count(&self) -> usize {
        self.iter().product()
    }

    /// The shape that both operands stretch to under NumPy's rules.
    pub fn broadcast(&self, other: &Self) -> Result<Self> {
        let (mut dims, short) =
            if self.rank() >= other.rank() { (self.0, other) } else { (other.0, self) };
        for (dim, &other_dim) in dims.iter_mut().rev().zip(short.iter().rev()) {
            match (*dim, other_dim) {
                (1, _) => *dim = other_dim,
                (a, b) if a == b || b == 1 => {}
                _ => bail!("shapes {self} and {other} do not broadcast"),
            }
        }
        Self::new(dims)
    }
}

impl Deref for Shape {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl AsRef<[usize]> for Shape {
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl<const N: usize> PartialEq<[usize; N]> for Shape {
    fn eq(&self, other: &[usize; N]) -> bool {
        **self == *other
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
