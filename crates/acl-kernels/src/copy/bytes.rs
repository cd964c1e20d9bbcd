//! Transposing bytes, by squares whose rows are 64-bit words.

use std::array::from_fn;

use super::{BLOCK, Transposition};

/// The bytes along each side of a square.
pub(super) const SIDE: usize = 8;

/// # Safety
/// The bytes of `job` are valid, the two sides do not overlap, and it is at least a square.
pub(super) unsafe fn transpose(job: Transposition) {
    // The last square each way may overlap the one before it.
    let starts = |range: std::ops::Range<usize>, len: usize| {
        range.step_by(SIDE).map(move |start| start.min(len - SIDE) as isize)
    };
    for plane in 0..job.planes as isize {
        let src = job.src.cast::<u8>().wrapping_offset(plane * job.plane_strides[0]);
        let dst = job.dst.cast::<u8>().wrapping_offset(plane * job.plane_strides[1]);
        for first in (0..job.rows).step_by(BLOCK) {
            for col in starts(0..job.cols, job.cols) {
                for row in starts(first..job.rows.min(first + BLOCK), job.rows) {
                    let from = |at| src.wrapping_offset((row + at as isize) * job.src_stride + col);
                    let to = |at| dst.wrapping_offset((col + at as isize) * job.dst_stride + row);
                    // SAFETY: the square lies within the job.
                    unsafe {
                        let rows = from_fn(|at| u64::from_le_bytes(*from(at).cast()));
                        for (at, column) in transposed(rows).into_iter().enumerate() {
                            *to(at).cast() = column.to_le_bytes();
                        }
                    }
                }
            }
        }
    }
}

/// Swaps the two quarters that are off the diagonal, in squares of two, four and eight.
#[inline(always)]
fn transposed(mut rows: [u64; SIDE]) -> [u64; SIDE] {
    const LEFT_HALVES: [u64; 3] = [0x00ff_00ff_00ff_00ff, 0x0000_ffff_0000_ffff, 0xffff_ffff];
    unrolled!(stage in ..3 => {
        let (half, bits) = (1 << stage, 8 << stage);
        unrolled!(upper in ..SIDE => if upper & half == 0 {
            let difference = (rows[upper] >> bits ^ rows[upper | half]) & LEFT_HALVES[stage];
            rows[upper] ^= difference << bits;
            rows[upper | half] ^= difference;
        });
    });
    rows
}
