//! The last step of every normalisation, once its statistics are known.

use super::zip::{Zip, zip};
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::Vector;

type NormalizeFn = unsafe fn(&Zip<'_, 4>);

/// A variant of [`NORMALIZE`].
pub type NormalizeKernel = Kernel<NormalizeFn>;

/// `(x - mean) * scale + offset`. Subtracting first keeps the digits of data far from zero.
pub static NORMALIZE: Family<NormalizeFn> =
    portable_family!("normalize_f32", normalize(args: &Zip<'_, 4>));

impl NormalizeKernel {
    /// The inputs are `x`, `mean`, `scale` and `offset`. Their rows may be constant.
    pub fn run(self, inputs: [Option<Block<'_>>; 4], dst: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(&Zip::new(dst, inputs)) }
    }
}

#[inline(always)]
fn normalize<V: Vector>(v: V, args: &Zip<'_, 4>) {
    zip!(v, args, |x, mean, scale, offset| v.mul_add(v.sub(x, mean), scale, offset));
}
