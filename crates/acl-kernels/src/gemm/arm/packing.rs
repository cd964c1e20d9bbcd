//! The orders in which Arm's microkernels want their operands.

use std::arch::aarch64::{vld1q_u64, vst1q_u64, vzip1q_u64, vzip2q_u64};

use crate::gemm::microkernel::{GemmJob, PackLhs, PackRhs, Tile, Word};

/// What a table row takes from a way of packing.
pub(super) struct Packing {
    /// KR, in words.
    pub(super) words: usize,
    pub(super) rhs: Option<PackRhs>,
    pub(super) lhs: Option<PackLhs>,
    pub(super) excess: fn(&[Word]) -> i32,
}

/// A word for each column, and rows in place.
pub(super) const PLAIN: Packing = Packing { words: 1, rhs: None, lhs: None, excess: |_| 0 };

/// For multiplying 16-bit elements by lane: in each vector of the right-hand side, the first
/// halves of its words and then the second halves.
pub(super) const DEINTERLEAVED: Packing = Packing { rhs: Some(deinterleave), ..PLAIN };

/// For `smull` and `smlsl`. Those subtract the products with `!a` for the second half of each
/// word, which cannot overflow, and adds those weights once more.
pub(super) const LONG: Packing = Packing { excess: sum_second_halves, ..DEINTERLEAVED };

/// For `smmla`, which multiplies two rows by two columns over two words of the depth.
pub(super) const PAIRED: Packing = Packing {
    words: 2,
    rhs: Some(pair_columns),
    lhs: Some(PackLhs { pack: pair_rows, packed_len: |words| words }),
    ..PLAIN
};

fn sum_second_halves(column: &[Word]) -> i32 {
    let words = bytemuck::cast_slice::<_, [i8; 4]>(column).iter();
    words.fold(0, |sum, &[_, _, c, d]| sum.wrapping_add(i32::from(c) + i32::from(d)))
}

fn deinterleave(row: &mut [Word], tile: Tile) {
    // Two of the longest vectors that SVE allows.
    let mut words = [Word::default(); 128];
    let words = &mut words[..tile.lanes];
    for vector in row.chunks_exact_mut(tile.lanes) {
        words.copy_from_slice(vector);
        let (firsts, seconds) = bytemuck::cast_slice_mut::<_, u16>(vector).split_at_mut(tile.lanes);
        for ((first, second), &word) in firsts.iter_mut().zip(seconds).zip(&*words) {
            [*first, *second] = bytemuck::cast(word);
        }
    }
}

/// Makes each column's two words neighbours. Of every four columns, the first two take the place
/// of the first row.
fn pair_columns(two_rows: &mut [Word], _: Tile) {
    let (first, second) = two_rows.split_at_mut(two_rows.len() / 2);
    for (a, b) in first.as_chunks_mut::<4>().0.iter_mut().zip(second.as_chunks_mut::<4>().0) {
        (*a, *b) = ([a[0], b[0], a[1], b[1]], [a[2], b[2], a[3], b[3]]);
    }
}

/// Writes one pair of rows after another, each as two words of the upper row and two of the lower
/// in turn, through all segments. An odd last row is paired with itself.
///
/// # Safety
/// The job's `a` is valid, and its depth is even.
unsafe fn pair_rows(job: &GemmJob, packed: &mut [Word]) {
    let &GemmJob { rows, a, segments, depth, .. } = job;
    let mut to = packed[..rows.next_multiple_of(2) * segments * depth].as_mut_ptr().cast::<u64>();
    let steps = depth / 2;
    for upper in (0..rows).step_by(2) {
        let lower = (upper + 1).min(rows - 1);
        for segment in 0..segments {
            // SAFETY: each run has `steps` pairs of words, and `packed` has room for them all.
            // None of these accesses needs alignment.
            unsafe {
                let run = |row: usize| (*a.add(segment * rows + row)).cast::<u64>();
                let (upper, lower) = (run(upper), run(lower));
                for step in (0..steps / 2).map(|half| 2 * half) {
                    let (x, y) = (vld1q_u64(upper.add(step)), vld1q_u64(lower.add(step)));
                    vst1q_u64(to, vzip1q_u64(x, y));
                    vst1q_u64(to.add(2), vzip2q_u64(x, y));
                    to = to.add(4);
                }
                if steps % 2 == 1 {
                    to.write_unaligned(upper.add(steps - 1).read_unaligned());
                    to.add(1).write_unaligned(lower.add(steps - 1).read_unaligned());
                    to = to.add(2);
                }
            }
        }
    }
}
