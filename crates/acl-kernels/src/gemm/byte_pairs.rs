//! Exact sums of bytes on x86 without VNNI, at the speed of `vpmaddubsw`.
//!
//! That instruction adds the products of two neighbouring bytes, and saturates at 16 bits. It can do
//! so only where both sides are large: the two activations add up to more than 256, and the two
//! weights to more than 128 in magnitude. The first is rare after a ReLU, and the second in weights
//! of seven bits or with one scale. So each call checks the few words that one side leaves in
//! doubt, and starts its sums from what they lose. Where both sides leave too many, it widens
//! them to 16 bits in cache. A single row repays neither, and takes its pairs apart instead.

use std::mem::MaybeUninit;

use super::blocking::MAX_MC;
use super::microkernel::{GemmJob, Word};
use super::rows::MAX_KC;
use super::tile::{self, Arithmetic};
use crate::block::RowStarts;
use crate::chunks::{chunks, even_chunk};
use crate::vector::{MAX_LANES, Vector, for_each_span};

/// The most that a pair of activations, and a pair of weights, add up to if they cannot saturate.
const SMALL_ACTIVATIONS: i16 = 256;
const SMALL_WEIGHTS: i16 = 128;

/// Checking more than one word in so many takes longer than widening.
const MAX_SHARE: usize = 8;

/// The words of a widened piece of a panel, which lies on the stack.
const PIECE: usize = 4096;

/// Factors that add up the bytes of each pair, or pick the first or the second.
const BOTH: i32 = 0x0101_0101;
const PICKS: [i32; 2] = [0x0001_0001, 0x0100_0100];

/// An instruction set's operations on pairs of bytes.
pub(super) trait BytePairs: Vector {
    /// The arithmetic of bytes that may saturate, and that of 16-bit elements.
    type Saturating: Arithmetic<Self>;
    type Widened: Arithmetic<Self>;

    /// `vpmaddubsw`: the saturated sums of two unsigned bytes times two signed ones.
    fn pair_sums(self, unsigned: Self::I32, signed: Self::I32) -> Self::I32;

    /// A bit for each word in which a 16-bit magnitude is above `bound`.
    fn exceeding(self, sums: Self::I32, bound: i16) -> u32;
}

/// Takes the first and the second bytes of the pairs apart, so that nothing saturates.
struct SplitDotU8;

impl<V: BytePairs> Arithmetic<V> for SplitDotU8 {
    const REQUANTIZES: bool = true;
    const UNROLL: usize = 1;
    const MAX_ROWS: usize = 1;

    #[inline(always)]
    unsafe fn multiply_add(v: V, a: V::F32, b: V::F32, mut sum: V::F32) -> V::F32 {
        for mask in [0x00ff_00ff, !0x00ff_00ff] {
            let products = v.pair_sums(v.and(v.as_int(a), v.splat_int(mask)), v.as_int(b));
            let ones = v.as_float(v.splat_int(0x0001_0001));
            // SAFETY: it needs no more than the token proves.
            sum = unsafe { V::Widened::multiply_add(v, v.as_float(products), ones, sum) };
        }
        sum
    }
}

/// A packed left-hand side: a count of its suspects, its rows, and then either the suspects or the
/// first and the second bytes of all its pairs, widened.
#[derive(Clone, Copy)]
struct Lhs {
    first: *mut Word,
    depth: usize,
    len: usize,
}

/// A word of the left-hand side that could saturate.
#[derive(Clone, Copy)]
#[repr(C)]
struct Suspect {
    row: u16,
    k: u16,
}

impl Lhs {
    #[inline(always)]
    fn new(first: *const Word, rows: usize, depth: usize) -> Self {
        Self { first: first.cast_mut(), depth, len: rows * depth }
    }

    /// Part 0 is the rows. Each starts at a cache line, and a vector may overrun it.
    #[inline(always)]
    fn part(self, index: usize) -> *mut Word {
        self.first.wrapping_add(MAX_LANES + index * padded(self.len))
    }

    #[inline(always)]
    fn max_suspects(self) -> usize {
        self.len / MAX_SHARE
    }
}

const fn padded(words: usize) -> usize {
    words.next_multiple_of(MAX_LANES) + MAX_LANES
}

/// The room that [`pack`] needs for so many words.
pub(super) const fn packed_len(words: usize) -> usize {
    MAX_LANES + 3 * padded(words)
}

/// # Safety
/// As for a [`PackLhs`](super::microkernel::PackLhs).
#[inline(always)]
pub(super) unsafe fn pack<V: BytePairs>(v: V, job: &GemmJob, packed: &mut [Word]) {
    let lhs = Lhs::new(packed.as_mut_ptr(), job.rows, job.segments * job.depth);
    assert!(packed_len(lhs.len) <= packed.len() && job.rows <= MAX_MC && lhs.depth <= MAX_KC);
    let (suspects, mut count) = (lhs.part(1).cast::<Suspect>(), 0);
    for row in 0..job.rows {
        for segment in 0..job.segments {
            // SAFETY: the job has this run, and there is room for a whole vector anywhere in the
            // rows, and for a vector's suspects beyond the most that are kept.
            unsafe {
                let from = *job.a.add(segment * job.rows + row);
                for_each_span(
                    v,
                    job.depth,
                    #[inline(always)]
                    |span| {
                        let (words, k) =
                            (span.load(from.cast()), segment * job.depth + span.start());
                        v.store(lhs.part(0).add(row * lhs.depth + k).cast(), words);
                        if count <= lhs.max_suspects() {
                            let sums = v.pair_sums(v.as_int(words), v.splat_int(BOTH));
                            for lane in set_bits(v.exceeding(sums, SMALL_ACTIVATIONS)) {
                                *suspects.add(count) =
                                    Suspect { row: row as u16, k: (k + lane) as u16 };
                                count += 1;
                            }
                        }
                    },
                );
            }
        }
    }
    // SAFETY: these are whole vectors within the parts.
    unsafe {
        *lhs.first = Word(count as u32);
        if count > lhs.max_suspects() {
            for at in (0..lhs.len).step_by(V::LANES) {
                let words = v.as_int(v.load(lhs.part(0).add(at).cast()));
                for (half, pick) in PICKS.into_iter().enumerate() {
                    let widened = v.pair_sums(words, v.splat_int(pick));
                    v.store(lhs.part(1 + half).add(at).cast(), v.as_float(widened));
                }
            }
        }
    }
}

#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The microkernel.
///
/// # Safety
/// The job's pointers cover what its documentation says, and [`pack`] made its `packed_a`.
#[inline(always)]
pub(super) unsafe fn panel<V: BytePairs, const VECTORS: usize, const SUMS: usize>(
    v: V,
    job: &GemmJob,
) {
    let (lhs, mut job) = (Lhs::new(job.packed_a, job.rows, job.depth), *job);
    let mut table = [MaybeUninit::uninit(); 2 * MAX_MC];
    // SAFETY: the caller's promise is passed on, for words that are within the job.
    unsafe {
        if job.rows == 1 {
            let row = lhs.part(0).cast_const();
            return tile::panel::<V, SplitDotU8, VECTORS, SUMS>(v, &GemmJob { a: &row, ..job });
        }
        let count = (*lhs.first).0 as usize;
        if count <= lhs.max_suspects() {
            for &Suspect { row, k } in std::slice::from_raw_parts(lhs.part(1).cast(), count) {
                make_up_for(v, &mut job, lhs, row.into(), k.into());
            }
        } else {
            let mut room = [MaybeUninit::uninit(); MAX_KC / MAX_SHARE];
            let Some(large) = rows_of_large_weights(v, &job, &mut room) else {
                return widened::<V, VECTORS, SUMS>(v, &job, lhs, &mut table);
            };
            for &k in large {
                for row in 0..job.rows {
                    make_up_for(v, &mut job, lhs, row, k.into());
                }
            }
        }
        point_to_rows(&mut table[..job.rows], lhs.part(0), lhs.depth);
        job.a = table.as_ptr().cast();
        tile::panel::<V, V::Saturating, VECTORS, SUMS>(v, &job)
    }
}

#[inline(always)]
fn point_to_rows(table: &mut [MaybeUninit<*const Word>], first: *const Word, stride: usize) {
    for (row, pointer) in table.iter_mut().enumerate() {
        pointer.write(first.wrapping_add(row * stride));
    }
}

/// The rows of the panel that could saturate, unless they are too many.
///
/// # Safety
/// The job's `b` is valid.
#[inline(always)]
unsafe fn rows_of_large_weights<'r, V: BytePairs>(
    v: V,
    job: &GemmJob,
    room: &'r mut [MaybeUninit<u16>],
) -> Option<&'r [u16]> {
    let (room, mut count) = (&mut room[..job.depth / MAX_SHARE], 0);
    for k in 0..job.depth {
        let mut large = 0;
        for col in (0..job.cols).step_by(V::LANES) {
            // SAFETY: a row of `b` has whole vectors.
            let weights = v.as_int(unsafe { v.load(job.b.at(k).add(col).cast()) });
            large |= v.exceeding(v.pair_sums(v.splat_int(BOTH), weights), SMALL_WEIGHTS);
        }
        if large != 0 {
            room.get_mut(count)?.write(k as u16);
            count += 1;
        }
    }
    // SAFETY: so many were written.
    Some(unsafe { room[..count].assume_init_ref() })
}

/// Adds to the job's addend what saturation will take from the products of one word.
///
/// # Safety
/// The job is valid, and has that word.
#[inline(always)]
unsafe fn make_up_for<V: BytePairs>(v: V, job: &mut GemmJob, lhs: Lhs, row: usize, k: usize) {
    // SAFETY: the caller's contract, and rows of `b` and `c` have whole vectors.
    unsafe {
        let word = *lhs.part(0).add(row * lhs.depth + k);
        for first in (0..job.cols).step_by(V::LANES) {
            let weights = v.as_int(v.load(job.b.at(k).add(first).cast()));
            let sums = v.pair_sums(v.splat_int(word.0 as i32), weights);
            for col in set_bits(v.exceeding(sums, i16::MAX - 1)).map(|lane| first + lane) {
                add_to_addend(job, [row, col], shortfall(word, *job.b.at(k).add(col)));
            }
        }
    }
}

/// The dot product of two words, less what it is with each pair saturated.
fn shortfall(activations: Word, weights: Word) -> i32 {
    let (a, b) = (activations.0.to_le_bytes(), weights.0.to_le_bytes());
    let product = |i: usize| i32::from(a[i]) * i32::from(b[i] as i8);
    let pairs = [product(0) + product(1), product(2) + product(3)];
    pairs.into_iter().map(|sum| sum - sum.clamp(i16::MIN.into(), i16::MAX.into())).sum()
}

/// # Safety
/// The job's `c` is valid, and has that sum.
#[cold]
unsafe fn add_to_addend(job: &mut GemmJob, [row, col]: [usize; 2], term: i32) {
    // SAFETY: the caller's contract. An addend is `c` itself.
    unsafe {
        if job.addend.first.is_null() {
            (0..job.rows).for_each(|row| job.c.at(row).write_bytes(0, job.cols));
            job.addend = job.c;
        }
        let sum = &mut (*job.c.at(row).add(col)).0;
        *sum = sum.wrapping_add_signed(term);
    }
}

/// Runs the job on 16-bit elements, a piece of the depth at a time. The first bytes of the pairs
/// are one segment, and the second bytes another.
///
/// # Safety
/// The job is valid, and its left-hand side was widened.
#[inline(always)]
unsafe fn widened<V: BytePairs, const VECTORS: usize, const SUMS: usize>(
    v: V,
    job: &GemmJob,
    lhs: Lhs,
    table: &mut [MaybeUninit<*const Word>],
) {
    #[repr(align(64))]
    struct Piece([MaybeUninit<Word>; PIECE]);
    let (mut room, width) = (Piece([MaybeUninit::uninit(); PIECE]), VECTORS * V::LANES);
    let b = RowStarts::<Word>::new(room.0.as_mut_ptr(), width as isize);
    for ks in chunks(0..job.depth, even_chunk(job.depth, PIECE / (2 * width))) {
        for (half, pick) in PICKS.into_iter().enumerate() {
            let first = lhs.part(1 + half).wrapping_add(ks.start);
            point_to_rows(&mut table[half * job.rows..][..job.rows], first, lhs.depth);
            for (row, k) in (half * ks.len()..).zip(ks.clone()) {
                for col in (0..job.cols).step_by(V::LANES) {
                    // SAFETY: both rows have this vector.
                    unsafe {
                        let weights = v.as_int(v.load(job.b.at(k).add(col).cast()));
                        let weights = v.pair_sums(v.splat_int(pick), weights);
                        v.store(b.at(row).add(col).cast(), v.as_float(weights));
                    }
                }
            }
        }
        let mut piece =
            GemmJob { a: table.as_ptr().cast(), segments: 2, depth: ks.len(), b, ..*job };
        if ks.start > 0 {
            piece.addend = job.c;
        }
        if ks.end < job.depth {
            (piece.requantization, piece.upcoming_len) = (std::ptr::null(), 0);
        }
        // SAFETY: the table and `b` cover the piece, and the rest is the job's.
        unsafe { tile::panel::<V, V::Widened, VECTORS, SUMS>(v, &piece) }
    }
}
