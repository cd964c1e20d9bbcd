//! What the transforms of one tile are called with.

use super::scheme::Transform;

/// A rectangle of pixels with adjacent channels, of which only some may exist.
#[derive(Clone, Copy)]
pub(super) struct Pixels<P> {
    pub(super) first: P,
    pub(super) strides: [isize; 2],
}

impl<P> Pixels<P> {
    #[inline(always)]
    fn offset(&self, y: usize, x: usize) -> isize {
        (y as isize)
            .wrapping_mul(self.strides[0])
            .wrapping_add((x as isize).wrapping_mul(self.strides[1]))
    }
}

impl Pixels<*const f32> {
    #[inline(always)]
    pub(super) fn at(&self, y: usize, x: usize) -> *const f32 {
        self.first.wrapping_offset(self.offset(y, x))
    }
}

impl Pixels<*mut f32> {
    #[inline(always)]
    pub(super) fn at(&self, y: usize, x: usize) -> *mut f32 {
        self.first.wrapping_offset(self.offset(y, x))
    }
}

/// `channels` adjacent values for each point.
#[derive(Clone, Copy)]
pub(super) struct Points {
    pub(super) first: *mut f32,
    pub(super) stride: usize,
}

impl Points {
    #[inline(always)]
    pub(super) fn at(&self, point: usize) -> *mut f32 {
        self.first.wrapping_add(point * self.stride)
    }

    /// The values that lie `offset` further on in each point.
    pub(super) fn shifted(self, offset: usize) -> Self {
        Self { first: self.first.wrapping_add(offset), ..self }
    }
}

/// A tile of the input to its points.
#[derive(Clone, Copy)]
pub struct InputJob {
    pub(super) transform: Transform,
    pub(super) channels: usize,
    pub(super) src: Pixels<*const f32>,
    /// A bit for each row, and each column, that is not padding.
    pub(super) present: [u32; 2],
    /// The sides of a window.
    pub(super) kernel: [usize; 2],
    /// The rows and columns of windows whose outputs exist.
    pub(super) outputs: [usize; 2],
    pub(super) points: Points,
}

/// The points of a tile to `clamp(output + bias + addend)`.
#[derive(Clone, Copy)]
pub struct OutputJob {
    pub(super) transform: Transform,
    pub(super) channels: usize,
    pub(super) points: Points,
    pub(super) dst: Pixels<*mut f32>,
    /// The rows and columns of `dst` that exist.
    pub(super) size: [usize; 2],
    /// Null for none.
    pub(super) bias: *const f32,
    pub(super) addend: Option<Pixels<*const f32>>,
    pub(super) clamp: (f32, f32),
}
