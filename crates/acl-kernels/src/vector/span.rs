//! Walking a row a vector at a time, with one body for the whole vectors and the tail.

use std::ops::Range;

use bytemuck::Pod;

use super::{Floats, MAX_LANES, Vector};

/// The place of one vector in a row. The last of a row may have fewer elements than lanes.
#[derive(Clone, Copy)]
pub(crate) struct Span<V> {
    v: V,
    start: usize,
    /// Known once inlined, so that no test of it survives.
    partial: Option<usize>,
}

impl<V: Floats> Span<V> {
    inlined! {
        /// A whole vector from `start` on.
        pub fn whole(v: V, start: usize) -> Self {
            Self { v, start, partial: None }
        }

        /// The index of the first element.
        pub fn start(self) -> usize {
            self.start
        }

        /// The number of elements.
        pub fn len(self) -> usize {
            self.partial.unwrap_or(V::WORDS)
        }

        /// The span with its start ANDed with `mask`: zero pins it to the start of the row.
        pub fn masked(self, mask: usize) -> Self {
            Self { start: self.start & mask, ..self }
        }

        /// # Safety
        /// The span's elements of `row` must be readable.
        pub unsafe fn load(self, row: *const f32) -> V::Lanes {
            // SAFETY: the caller's contract.
            unsafe {
                match self.partial {
                    None => self.v.load(row.add(self.start)),
                    Some(count) => self.v.load_words(row.add(self.start), count),
                }
            }
        }

        /// # Safety
        /// The span must be within `row`, if there is one.
        pub unsafe fn load_or_zero(self, row: Option<&[f32]>) -> V::Lanes {
            match row {
                // SAFETY: the caller's contract.
                Some(row) => unsafe { self.load(row.as_ptr()) },
                None => self.v.zero(),
            }
        }

        /// # Safety
        /// The span's elements of `row` must be writable.
        pub unsafe fn store(self, row: *mut f32, x: V::Lanes) {
            // SAFETY: the caller's contract.
            unsafe {
                match self.partial {
                    None => self.v.store(row.add(self.start), x),
                    Some(count) => self.v.store_words(row.add(self.start), count, x),
                }
            }
        }
    }
}

impl<V: Vector> Span<V> {
    inlined! {
        /// `x` in the lanes that the span covers, and `other` in the rest.
        pub fn blend(self, x: V::F32, other: V::F32) -> V::F32 {
            match self.partial {
                None => x,
                Some(count) => self.v.select(self.v.first(count), x, other),
            }
        }

        /// # Safety
        /// The span's bytes of `row` must be readable.
        pub unsafe fn load_u8(self, row: *const u8) -> V::I32 {
            // SAFETY: the caller's contract.
            unsafe {
                match self.partial {
                    None => self.v.load_u8(row.add(self.start)),
                    Some(count) => self.v.load_u8_partial(row.add(self.start), count),
                }
            }
        }

        /// # Safety
        /// The span's bytes of `row` must be writable.
        pub unsafe fn store_u8(self, row: *mut u8, x: V::I32) {
            // SAFETY: the caller's contract.
            unsafe {
                match self.partial {
                    None => self.v.store_u8(row.add(self.start), x),
                    Some(count) => self.v.store_u8_partial(row.add(self.start), count, x),
                }
            }
        }

        /// Gives `load` a whole vector's worth of smaller elements, by way of a copy if need be.
        ///
        /// # Safety
        /// The span's elements of `row` must be readable.
        pub unsafe fn load_with<T: Pod, R>(self, row: *const T, load: impl Fn(*const T) -> R) -> R {
            let from = row.wrapping_add(self.start);
            let Some(count) = self.partial else { return load(from) };
            // SAFETY: the caller's contract.
            load(unsafe { padded(from, count) }.as_ptr())
        }

        /// Lets `store` write a whole vector's worth of smaller elements, of which the span's are kept.
        ///
        /// # Safety
        /// The span's elements of `row` must be writable.
        pub unsafe fn store_with<T: Pod>(self, row: *mut T, store: impl Fn(*mut T)) {
            let to = row.wrapping_add(self.start);
            let Some(count) = self.partial else { return store(to) };
            let mut copy = [T::zeroed(); MAX_LANES];
            store(copy.as_mut_ptr());
            // SAFETY: the caller's contract.
            unsafe { to.copy_from_nonoverlapping(copy.as_ptr(), count) };
        }
    }
}

/// `count` elements and then zeros, enough for any vector.
///
/// # Safety
/// `count` is at most [`MAX_LANES`], and that many elements are readable at `from`.
#[inline(always)]
pub(super) unsafe fn padded<T: Pod>(from: *const T, count: usize) -> [T; MAX_LANES] {
    let mut copy = [T::zeroed(); MAX_LANES];
    // SAFETY: the caller's contract.
    unsafe { from.copy_to_nonoverlapping(copy.as_mut_ptr(), count) };
    copy
}

/// Calls `visit` on spans that cover `0..len`, in order.
#[inline(always)]
pub(crate) fn for_each_span<V: Floats>(v: V, len: usize, visit: impl FnMut(Span<V>)) {
    for_each_span_in(v, 0..len, visit)
}

/// Calls `visit` on spans that cover `range`, in order.
#[inline(always)]
pub(crate) fn for_each_span_in<V: Floats>(
    v: V,
    range: Range<usize>,
    mut visit: impl FnMut(Span<V>),
) {
    let len = range.end - range.start;
    let (whole, tail) = (len / V::WORDS, len % V::WORDS);
    for index in 0..whole {
        visit(Span::whole(v, range.start + index * V::WORDS));
    }
    if tail != 0 {
        visit(Span { v, start: range.end - tail, partial: Some(tail) });
    }
}

/// The vectors of `f32` that one vector of bytes makes.
pub(crate) const GROUP: usize = 4;

/// `for_each_group!(v: V, len, |spans| body)` covers `0..len` with arrays of adjacent spans: first of
/// [`GROUP`] whole ones, and then of one. A group shares its branches, and moves bytes by whole vectors.
/// Scalar variants have none, which spares most of their code.
macro_rules! for_each_group {
    ($v:ident: $vector:ty, $len:expr, |$spans:ident| $body:expr) => {{
        use $crate::vector::{GROUP, Span, for_each_span_in};
        let (len, lanes) = ($len, <$vector as $crate::vector::Floats>::WORDS);
        let groups = if lanes == 1 { 0 } else { len / (GROUP * lanes) };
        for group in 0..groups {
            let $spans = each!(i in ..GROUP => Span::whole($v, (group * GROUP + i) * lanes));
            $body;
        }
        for_each_span_in($v, groups * GROUP * lanes..len, #[inline(always)] |span| {
            let $spans = [span];
            $body;
        });
    }};
}

pub(crate) use for_each_group;
