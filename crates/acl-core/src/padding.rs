//! Unused elements around the two innermost dimensions.

/// Elements of storage around each plane of a tensor, which operators neither read nor write.
///
/// No kernel needs padding. It describes memory that other software laid out that way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Padding {
    /// Rows before the first one, along the second innermost dimension.
    pub top: usize,
    /// Rows after the last one.
    pub bottom: usize,
    /// Elements before each row, along the innermost dimension.
    pub left: usize,
    /// Elements after each row.
    pub right: usize,
}

impl Padding {
    /// The same amount on all four sides.
    pub const fn uniform(amount: usize) -> Self {
        Self { top: amount, bottom: amount, left: amount, right: amount }
    }

    /// The amounts before and after `axis` in a tensor of that `rank`.
    pub(crate) fn around(&self, axis: usize, rank: usize) -> (usize, usize) {
        match rank - axis {
            1 => (self.left, self.right),
            2 => (self.top, self.bottom),
            _ => (0, 0),
        }
    }
}
