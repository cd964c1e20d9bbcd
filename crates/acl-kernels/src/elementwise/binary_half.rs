//! Sums and products of f16, computed in f16. They round once, as they do by way of `f32`.

use acl_core::{DataType, f16};

use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, half_family};
use crate::vector::{Floats, for_each_group};

/// What joins the layers of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfArithmetic {
    /// `a + b`.
    Add,
    /// `a * b`.
    Mul,
}

type HalfBinaryFn = unsafe fn(HalfArithmetic, (f32, f32), [Block<'_>; 3]);

/// A variant of [`BINARY_HALF`].
pub type HalfBinaryKernel = Kernel<HalfBinaryFn>;

/// Every [`HalfArithmetic`].
pub static BINARY_HALF: Family<HalfBinaryFn> = half_family!(
    "binary_half",
    combine(op: HalfArithmetic, clamp: (f32, f32), blocks: [Block<'_>; 3])
);

impl HalfBinaryKernel {
    /// Writes `op` of the inputs to `dst`, within bounds that are not NaN. All have dense rows.
    pub fn run(
        self,
        op: HalfArithmetic,
        clamp: (f32, f32),
        inputs: [Option<Block<'_>>; 2],
        dst: &mut BlockMut<'_>,
    ) {
        let dst = dst.as_block();
        let blocks = [inputs[0].unwrap_or(dst), inputs[1].unwrap_or(dst), dst];
        for block in &blocks {
            assert!(block.data_type() == DataType::F16 && block.has_dense_rows());
            assert!(block.shape() == dst.shape());
        }
        // SAFETY: a `Kernel` has its features, and `dst` is borrowed exclusively.
        unsafe { self.function()(op, clamp, blocks) }
    }
}

/// # Safety
/// The blocks are dense rows of f16, of one shape, and the last may be written.
#[inline(always)]
unsafe fn combine<V: Floats>(
    v: V,
    op: HalfArithmetic,
    (low, high): (f32, f32),
    [a, b, dst]: [Block<'_>; 3],
) {
    let ([rows, cols], [low, high]) = (dst.shape(), [v.splat(low), v.splat(high)]);
    macro_rules! each_row {
        ($method:ident) => {
            for row in 0..rows {
                let [a, b, to] = [a, b, dst].map(|block| block.row_address(row).cast::<f32>());
                // SAFETY: the spans, and the last element, are within all three rows.
                unsafe {
                    for_each_group!(v: V, cols / 2, |spans| {
                        let x = each!(i in spans => v.$method(spans[i].load(a), spans[i].load(b)));
                        each!(i in spans => spans[i].store(to, v.clamp(x[i], low, high)))
                    });
                    if cols % 2 == 1 {
                        let last = |row: *mut f32| row.cast::<f16>().add(cols - 1);
                        let x = v.$method(v.splat((*last(a)).into()), v.splat((*last(b)).into()));
                        let mut pair = [f16::ZERO; 2];
                        v.store_words(pair.as_mut_ptr().cast(), 1, v.clamp(x, low, high));
                        *last(to) = pair[0];
                    }
                }
            }
        };
    }
    match op {
        HalfArithmetic::Add => each_row!(add),
        HalfArithmetic::Mul => each_row!(mul),
    }
}
