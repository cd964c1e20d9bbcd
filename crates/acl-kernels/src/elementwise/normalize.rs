//! The last step of every normalisation, once its statistics are known.

use super::formulas::Normalize;
use super::zip::{Zip, ZipLoops};
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, scalable_family};

type NormalizeFn = unsafe fn(&Zip<'_, 4>);

/// A variant of [`NORMALIZE`].
pub type NormalizeKernel = Kernel<NormalizeFn>;

/// `(x - mean) * scale + offset`. Subtracting first keeps the digits of data far from zero.
pub static NORMALIZE: Family<NormalizeFn> = scalable_family!(
    "normalize_f32", [Sve],
    normalize(args: &Zip<'_, 4>)
);

impl NormalizeKernel {
    /// The inputs are `x`, `mean`, `scale` and `offset`. Their rows may be constant.
    pub fn run(self, inputs: [Option<Block<'_>>; 4], dst: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(&Zip::new(dst, inputs)) }
    }
}

#[inline(always)]
fn normalize(v: impl ZipLoops, args: &Zip<'_, 4>) {
    v.zip(Normalize, args, []);
}
