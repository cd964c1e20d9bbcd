//! Pad.

use crate::engine::zero;
use crate::operator::prelude::*;

/// What a border holds, shown for two elements before `a b c`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PadMode {
    /// One value: `0 0 a b c`.
    #[default]
    Constant,
    /// The nearest element: `a a a b c`.
    Edge,
    /// A mirror at the first element: `c b a b c`.
    Reflect,
    /// A mirror before the first element: `b a a b c`.
    Symmetric,
    /// The other end: `b c a b c`.
    Wrap,
}

impl PadMode {
    /// The element at a `position` beyond an axis of `size`, and the run from there on: its step,
    /// and its greatest length.
    #[inline]
    pub(crate) fn source(self, position: isize, size: usize) -> (usize, isize, usize) {
        let period = match self {
            Self::Reflect if size > 1 => 2 * size - 2,
            Self::Symmetric => 2 * size,
            Self::Wrap => size,
            _ => return (if position < 0 { 0 } else { size - 1 }, 0, usize::MAX),
        };
        match position.rem_euclid(period as isize) as usize {
            phase if phase < size => (phase, 1, size - phase),
            phase => (period - phase - usize::from(self == Self::Symmetric), -1, period - phase),
        }
    }
}

options! {
    /// Options of [`Pad`].
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct PadOptions {
        /// The elements to add before and after each axis. A negative amount cuts elements off
        /// first.
        pub amounts: Vec<[isize; 2]>,
        /// What the border holds.
        pub mode: PadMode = PadMode::Constant,
    }

    /// A constant border.
    pub fn new(amounts: impl Into<Vec<[isize; 2]>>);
}

/// Puts a border around a tensor of any type. A constant border is zero, or the one element of
/// a second input.
///
/// ```
/// use acl_runtime::ops::{Pad, PadMode, PadOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), PadOptions::new([[2, 1]]).mode(PadMode::Reflect));
/// let src = TensorView::new(&[1, 2, 3i32], [3])?;
/// let mut dst = Tensor::zeros(Pad::validate(src.info(), None, &options)?)?;
/// Pad::new(&ctx, src.info(), None, &options)?.run(&ctx, src, None, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [3, 2, 1, 2, 3, 2]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pad {
    has_value: bool,
    options: PadOptions,
}

fn check(
    src: &TensorInfo,
    value: Option<&TensorInfo>,
    PadOptions { amounts, mode }: &PadOptions,
) -> Result<TensorInfo> {
    let axes = amounts.len();
    ensure!(axes == src.rank(), "src is {src}, but there are amounts for {axes} axes");
    if let Some(value) = value {
        validate::data_type("the value", value, &[src.data_type()])?;
        ensure!(value.element_count() == 1, "the value is {value}, but must be one element");
    }
    let mut dims = PerAxis::from(&*src.shape());
    for (dim, &[before, after]) in dims.iter_mut().zip(amounts) {
        let kept = *dim as i128 + before.min(0) as i128 + after.min(0) as i128;
        let size = *dim as i128 + before as i128 + after as i128;
        ensure!(size >= 0, "amounts of {before} and {after} cut off more than {dim} elements");
        let can_fill = kept > 0 || size == 0 || *mode == PadMode::Constant;
        ensure!(can_fill, "an empty axis has only a constant border");
        *dim = usize::try_from(size).unwrap_or(usize::MAX);
    }
    src.dense_like(dims, src.data_type())
}

/// The scalar of a constant border.
fn constant<'a>(value: Option<&TensorView<'a>>, dst: &TensorInfo) -> Result<TensorView<'a>> {
    value.map_or_else(|| zero(dst), |value| value.reshape([]))
}

typed_methods! {
    Pad(src, value: Option<_>; options: &PadOptions),
    |_| Self { has_value: value.is_some(), options: options.clone() }
}

impl Pad {
    /// Writes only the border of `dst`, whose middle already holds the source.
    ///
    /// That is also how to fill a tensor's [`Padding`](acl_core::Padding):
    ///
    /// ```
    /// use acl_runtime::ops::{Fill, Pad, PadMode, PadOptions};
    /// use acl_runtime::{Context, DataType, Padding, Tensor, TensorInfo, TensorViewMut};
    ///
    /// let ctx = Context::default();
    /// let info = TensorInfo::new([2, 2], DataType::U8)?.with_padding(Padding::uniform(1))?;
    /// let mut image = Tensor::zeros(info.clone())?;
    /// Fill::new(&ctx, &info, 7u8)?.run(&ctx, image.view_mut())?;
    ///
    /// let pad = Pad::new(&ctx, &info, None, &PadOptions::new([[1, 1]; 2]).mode(PadMode::Edge))?;
    /// let whole = TensorInfo::new(info.padded_shape(), DataType::U8)?;
    /// pad.fill_border(&ctx, None, TensorViewMut::from_bytes(image.as_bytes_mut(), whole)?)?;
    /// assert_eq!(image.storage::<u8>()?, [7; 16]);
    /// # Ok::<(), acl_runtime::Error>(())
    /// ```
    pub fn fill_border(
        &self,
        ctx: &Context,
        value: Option<TensorView<'_>>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        named(Self::NAME, || {
            let (mut middle, amounts) = (dst.info().clone(), &self.options.amounts);
            for (axis, (&dim, &[before, after])) in dst.shape().iter().zip(amounts).enumerate() {
                let fits = before >= 0 && after >= 0 && before as usize + after as usize <= dim;
                ensure!(fits, "dst is {}, which has no border of {amounts:?}", dst.info());
                middle = middle.narrow(axis, before as usize..dim - after as usize)?;
            }
            check(&middle, value.as_ref().map(TensorView::info), &self.options)?;
            self.pad_from(ctx, 0, None, &constant(value.as_ref(), dst.info())?, dst)
        })
    }

    /// Fills the middle along `axis` with the later axes padded, and from that the two ends.
    /// Without a `src`, it is in place already.
    fn pad_from(
        &self,
        ctx: &Context,
        axis: usize,
        src: Option<TensorView<'_>>,
        value: &TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let Some(&[before, after]) = self.options.amounts.get(axis) else {
            return src.map_or(Ok(()), |src| copy_strided(ctx, &src, dst));
        };
        let size = dst.shape()[axis].saturating_sub(before.max(0) as usize + after.max(0) as usize);
        if size == 0 {
            return copy_strided(ctx, value, dst);
        }
        let cut = before.min(0).unsigned_abs();
        let src = src.map(|src| src.narrow(axis, cut..cut + size)).transpose()?;
        let (head, rest) = dst.split_at(axis, before.max(0) as usize)?;
        let (mut middle, tail) = rest.split_at(axis, size)?;
        self.pad_from(ctx, axis + 1, src, value, middle.view_mut())?;

        for (mut position, mut border) in [(-before.max(0), head), (size as isize, tail)] {
            while !border.info().is_empty() {
                let (first, step, most) = self.options.mode.source(position, size);
                let len = if self.options.mode == PadMode::Constant { usize::MAX } else { most }
                    .min(border.shape()[axis]);
                let stretch = match (self.options.mode, step) {
                    (PadMode::Constant, _) => value.clone(),
                    (_, 0) => middle.view().narrow(axis, first..first + 1)?,
                    _ => middle.view().step_along(axis, first, len, step)?,
                };
                let (filled, rest) = border.split_at(axis, len)?;
                copy_strided(ctx, &stretch, filled)?;
                (position, border) = (position + len as isize, rest);
            }
        }
        Ok(())
    }
}

impl Definition for Pad {
    const NAME: &str = "Pad";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([src], [value]) = planner.sorted_inputs([self.has_value])?;
        planner.output("dst", check(src, value, &self.options)?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let value = constant(run.optional_input(1), dst.info())?;
        self.pad_from(run.ctx, 0, Some(src.clone()), &value, dst)
    }
}
