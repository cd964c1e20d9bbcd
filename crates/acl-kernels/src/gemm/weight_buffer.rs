//! Memory for packed weights, in which small matrices share huge pages.
//!
//! A decoder streams hundreds of matrices for each token, most of them smaller than a huge page.
//! On small pages, misses of the TLB take a fifth of its time.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut, RangeInclusive};
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use acl_core::Result;
use acl_core::internal::Buffer;

use super::microkernel::Word;
use super::tile::LINE;

const MIB: usize = (1 << 20) / size_of::<Word>();

/// The words of a slab. It takes memory only as far as it is used, and until its last piece is
/// dropped.
const SLAB: usize = 32 * MIB;

/// The lengths that go into slabs. Less is too little to stream, and more has its own huge pages.
const POOLED: RangeInclusive<usize> = MIB / 32..=4 * MIB;

/// What a thread packs before it starts a slab, so that no small model takes a huge page.
const UNPOOLED: usize = 4 * MIB;

/// Words that start as zeros, aligned to a cache line.
#[derive(Debug)]
pub struct WeightBuffer {
    words: NonNull<[Word]>,
    /// Keeps the words alive, and is not read or written.
    _owner: Arc<Buffer<Word>>,
}

// SAFETY: it is the only way to its words, like a `Box<[Word]>`.
unsafe impl Send for WeightBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for WeightBuffer {}

impl WeightBuffer {
    /// `len` words in an allocation of their own.
    pub fn zeroed(len: usize) -> Result<Self> {
        let mut buffer = Buffer::zeroed(len)?;
        buffer.return_spare_pages();
        Ok(Self { words: NonNull::from(&mut *buffer), _owner: Arc::new(buffer) })
    }

    /// `len` words, which may follow those that this thread last asked for in a slab.
    pub fn pooled(len: usize) -> Result<Self> {
        thread_local!(static POOL: RefCell<Pool> = const { RefCell::new(Pool::EMPTY) });
        // A checker of memory must see where the words end.
        let suits = POOLED.contains(&len) && !cfg!(any(miri, acl_sanitize));
        let piece = suits.then(|| POOL.try_with(|pool| pool.borrow_mut().take(len)).ok()?);
        piece.flatten().map_or_else(|| Self::zeroed(len), Ok)
    }
}

impl Deref for WeightBuffer {
    type Target = [Word];

    fn deref(&self) -> &[Word] {
        // SAFETY: the owner keeps the words alive, and no other buffer has any of them.
        unsafe { self.words.as_ref() }
    }
}

impl DerefMut for WeightBuffer {
    fn deref_mut(&mut self) -> &mut [Word] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { self.words.as_mut() }
    }
}

/// The slab that a thread is filling.
struct Pool {
    slab: Weak<Buffer<Word>>,
    /// Its words that no buffer has had.
    rest: NonNull<[Word]>,
    /// The words that were refused a slab, up to a little over [`UNPOOLED`].
    unpooled: usize,
}

impl Pool {
    const EMPTY: Self = Self {
        slab: Weak::new(),
        rest: NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
        unpooled: 0,
    };

    fn take(&mut self, len: usize) -> Option<WeightBuffer> {
        if self.unpooled < UNPOOLED {
            self.unpooled += len;
            return None;
        }
        let padded = len.next_multiple_of(LINE);
        let slab = match self.slab.upgrade().filter(|_| padded <= self.rest.len()) {
            Some(slab) => slab,
            None => {
                let WeightBuffer { words, _owner: slab } = WeightBuffer::zeroed(SLAB).ok()?;
                (self.slab, self.rest) = (Arc::downgrade(&slab), words);
                slab
            }
        };
        let first = self.rest.cast::<Word>();
        // SAFETY: the slab is alive, and its rest has so many words.
        let next = unsafe { first.add(padded) };
        self.rest = NonNull::slice_from_raw_parts(next, self.rest.len() - padded);
        Some(WeightBuffer { words: NonNull::slice_from_raw_parts(first, len), _owner: slab })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_distinct_zeros_and_the_last_frees_its_slab() {
        let mut pool = Pool::EMPTY;
        assert!(pool.take(UNPOOLED).is_none());
        let mut pieces = Vec::from_iter((0..9).map(|_| pool.take(SLAB / 8 - 1).unwrap()));
        for (index, piece) in pieces.iter_mut().enumerate() {
            assert!(piece.len() == SLAB / 8 - 1 && piece.as_ptr().addr().is_multiple_of(64));
            for end in [0, piece.len() - 1] {
                assert_eq!(std::mem::replace(&mut piece[end], Word(index as u32 + 1)), Word(0));
            }
        }
        let shares = |a: usize, b: usize| Arc::ptr_eq(&pieces[a]._owner, &pieces[b]._owner);
        assert!(shares(0, 7) && !shares(7, 8));

        pieces.pop();
        assert!(pool.slab.upgrade().is_none());
        assert_eq!(pool.take(1).unwrap()[..], [Word(0)]);
        assert_eq!(pieces[7][0], Word(8));
    }
}
