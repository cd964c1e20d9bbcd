//! What a way of multiplying by weights has to provide, and what it is given.

use std::fmt;

use acl_kernels::ConvMethod;
use acl_kernels::internal::{ByteSum, ConvKernel, Encoding, Word};

use super::driver::Driver;
use crate::operator::prelude::*;

/// `activation(src * weights + bias + addend)`, as infos or as views.
///
/// | | `src` | `weights` |
/// |---|---|---|
/// | Matmul | `[.., rows, depth]` | `[.., depth, cols]` |
/// | Convolution | `[batch, depth, height, width, channels]` | `[outputs, kernel.., group inputs]` |
#[derive(Clone)]
pub(crate) struct Operands<T> {
    pub src: T,
    /// Absent if they are constant.
    pub weights: Option<T>,
    /// One value for each index of the result's last axis.
    pub bias: Option<T>,
    /// It broadcasts to the result.
    pub addend: Option<T>,
    pub activation: Activation,
    /// How an addend of bytes is added, after the activation.
    pub residual_sum: Option<ResidualSum>,
    /// Where in `src` the first window of a convolution starts.
    pub origin: [isize; 3],
}

/// The sum that follows a layer in a quantised network, whose terms are both rounded to bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResidualSum {
    /// What the layer's own result is rounded to.
    pub term: Encoding,
    pub sum: ByteSum,
}

impl<T> Operands<T> {
    /// The operands with `f` applied to those that have the result's rank: all but the bias.
    pub(crate) fn rearranged(self, f: impl Fn(&T) -> Result<T>) -> Result<Self> {
        let [weights, addend] = [&self.weights, &self.addend].map(|it| it.as_ref().map(&f));
        let (weights, addend) = (weights.transpose()?, addend.transpose()?);
        Ok(Self { src: f(&self.src)?, weights, addend, ..self })
    }
}

/// A way to pack weights and multiply by them. It holds kernels, and no weights.
pub(super) trait Method: fmt::Debug + Send + Sync {
    /// What a user would call it.
    fn kind(&self) -> ConvMethod;

    /// Its kind, its type of element and the variant of its kernel.
    fn describe(&self) -> String;

    /// What packing weights of this shape takes.
    fn packing(&self, weights: &[usize]) -> Packing;

    /// Fills the job's `packed`.
    fn pack(&self, job: PackJob<'_>) -> Result<()>;

    /// What a result of these dimensions needs, given the packed weights if they are constant.
    fn needs(&self, src: &TensorInfo, constant: Option<&[Word]>, dst: &[usize]) -> Needs;

    /// Computes `dst`, which is not empty, and whose rows are dense.
    fn compute(&self, job: Job<'_>, dst: TensorViewMut<'_>) -> Result<()>;

    /// The kernel of a convolution in floats, which a chain runs by itself.
    fn conv_kernel(&self) -> Option<&ConvKernel> {
        None
    }
}

/// What [`Method::pack`] needs. Lengths are in words.
pub(super) struct Packing {
    pub weights: Staging,
    pub packed_len: usize,
    pub scratch_len: usize,
}

/// One call of [`Method::pack`]. The slices have unspecified contents.
pub(super) struct PackJob<'a> {
    pub ctx: &'a Context,
    pub weights: &'a TensorView<'a>,
    pub packed: &'a mut [Word],
    pub scratch: &'a mut [Word],
}

/// What [`Method::compute`] takes at once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    /// The images of a convolution.
    Images,
    /// One matrix of a matmul's batch.
    Matrix,
    /// A matmul's whole batch. Weights that come with the run are not packed for it.
    Batch,
}

/// What [`Method::compute`] needs. Lengths are in words.
pub(crate) struct Needs {
    pub unit: Unit,
    pub src: Staging,
    /// The only type of result that it writes, which is that of the addend too. Without one, it
    /// writes any type, and the addend is `f32`.
    pub writes: Option<DataType>,
    /// Whether the result or the addend must be made contiguous, even if its rows are dense.
    pub is_scattered: fn(&TensorInfo) -> bool,
    /// Scratch memory for the whole job, and for each thread.
    pub shared_len: usize,
    pub scratch_len: usize,
}

impl Needs {
    pub(super) const NONE: Self = Self {
        unit: Unit::Images,
        src: Staging::ANY,
        writes: None,
        is_scattered: |_| false,
        shared_len: 0,
        scratch_len: 0,
    };

    /// The form in which the method takes the result, or an addend of the same shape.
    pub(crate) fn rows_of(&self, info: &TensorInfo) -> Staging {
        let rows = if (self.is_scattered)(info) { Staging::CONTIGUOUS } else { Staging::ROWS };
        self.writes.map_or(rows, |floats| rows.of(floats))
    }

    /// The scratch memory of a job on one thread, in whole cache lines.
    pub(crate) fn serial_len(&self) -> usize {
        [self.shared_len, self.scratch_len].map(in_lines).into_iter().fold(0, usize::saturating_add)
    }
}

/// So many words, rounded up so that threads do not share a cache line.
pub(super) fn in_lines(words: usize) -> usize {
    words.min(usize::MAX / 2).next_multiple_of(16)
}

/// One call of [`Method::compute`].
pub(super) struct Job<'a> {
    pub ctx: &'a Context,
    /// The bias is contiguous, and `i32` or `f32`. The addend has the result's shape.
    pub operands: &'a Operands<TensorView<'a>>,
    pub packed: &'a [Word],
    /// The info of the weights that were packed.
    pub weights: &'a TensorInfo,
    pub shared: &'a mut [Word],
    pub driver: Driver<'a>,
}
