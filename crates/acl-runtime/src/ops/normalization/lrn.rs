//! Local response normalisation.

use std::ops::Range;

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure};
use acl_kernels::internal::{
    Arithmetic, BINARY, BinaryKernel, MAX_CHAIN, NORMALIZE, NormalizeKernel,
};

use super::channels::channels;
use crate::numeric::cpu_for;
use crate::operator::{configured, expect_infos, named};
use crate::ops::elementwise::{Map, expect_output, scalar};
use crate::ops::reduction::for_each_line_tile;
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Lrn";

/// The neighbours whose squares an [`Lrn`] sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LrnWindow {
    /// Those in other channels: ONNX's LRN, and ACL's CROSS_MAP.
    #[default]
    Channels,
    /// Those along the last spatial axis: ACL's IN_MAP_1D.
    Row,
    /// Those in a square of the last two spatial axes: ACL's IN_MAP_2D.
    Square,
}

/// The terms of the formula of [`Lrn`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LrnOptions {
    /// Where the neighbours lie.
    pub window: LrnWindow,
    /// The length of the window along each of its axes.
    pub size: usize,
    /// The factor on the mean square. For a factor on the sum, multiply by the window's elements.
    pub alpha: f32,
    /// The exponent.
    pub beta: f32,
    /// Added before the power is taken.
    pub bias: f32,
}

setters!(LrnOptions { window: LrnWindow, alpha: f32, beta: f32, bias: f32 });

impl LrnOptions {
    /// Sums of `size` channels, with ONNX's defaults: alpha 1e-4, beta 0.75 and bias 1.
    pub fn new(size: usize) -> Self {
        Self { window: LrnWindow::Channels, size, alpha: 1e-4, beta: 0.75, bias: 1.0 }
    }

    /// The result, and the axes of the window.
    fn check(&self, src: &TensorInfo) -> Result<(TensorInfo, Range<usize>)> {
        ensure!(self.size > 0, "size is 0, but must be positive");
        let (channels, _) = channels(src)?;
        let end = if channels == 1 { src.rank() } else { channels };
        let (axes, spatial) = match self.window {
            LrnWindow::Channels => (channels..channels + 1, 0),
            LrnWindow::Row => (end - 1..end, 1),
            LrnWindow::Square => (end - 2..end, 2),
        };
        ensure!(src.rank() >= 2 + spatial, "src is {src}, but must have {spatial} spatial axes");
        Ok((src.dense_like(src.shape(), src.data_type())?, axes))
    }

    /// Whether a window has too many terms to add them one by one.
    fn is_long(&self) -> bool {
        self.size > MAX_CHAIN / 2
    }

    /// There is one tensor of sums for each axis of the window, and one of squares if it is long.
    fn workspace(&self, src: &TensorInfo) -> Result<usize> {
        let tensors = self.check(src)?.1.len() + usize::from(self.is_long());
        Ok(tensors * bytes_for::<f32>(src.element_count()))
    }
}

/// `x / (bias + alpha * mean)^beta`, where `mean` is of the squares in a window around `x`, with
/// zeros beyond the ends. An even `size` takes one more after `x` than before it.
///
/// ```
/// use acl_runtime::ops::{Lrn, LrnOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 1.0], [1, 2])?;
/// let options = LrnOptions::new(3).alpha(3.0).beta(1.0).bias(0.0);
/// let mut dst = Tensor::zeros(Lrn::validate(src.info(), &options)?)?;
/// Lrn::new(&ctx, src.info(), &options)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.5, 0.5]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lrn {
    options: LrnOptions,
    binary: BinaryKernel,
    normalize: NormalizeKernel,
}

impl Lrn {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: &LrnOptions) -> Result<TensorInfo> {
        named(NAME, || Ok(options.check(src)?.0))
    }

    /// Picks the kernels.
    pub fn new(ctx: &Context, src: &TensorInfo, options: &LrnOptions) -> Result<Self> {
        Self::validate(src, options)?;
        let (binary, normalize) =
            (BINARY.select(cpu_for(ctx, src)), NORMALIZE.select(cpu_for(ctx, src)));
        configured(Self { options: *options, binary, normalize }, (src, options))
    }

    /// Writes the normalised `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Folds each window of `src` along `axis` into the f32 `sums`, which start as zeros.
    fn slide(
        &self,
        ctx: &Context,
        (fold, axis): (Arithmetic, usize),
        size: usize,
        src: &TensorView<'_>,
        mut sums: TensorViewMut<'_>,
    ) -> Result<()> {
        // Each neighbour is one pass over the shifted tensor.
        let len = src.shape()[axis];
        let before = (1..len.min((size - 1) / 2 + 1)).map(|shift| (0, shift));
        let after = (0..len.min(size / 2 + 1)).map(|shift| (shift, 0));
        before.chain(after).try_for_each(|(from, to)| {
            let neighbours = src.narrow(axis, from..len - to)?;
            let sums = sums.view_mut().narrow(axis, to..len - from)?;
            Map::vector(1).run(ctx, [None, Some(&neighbours)], sums, &|src, sums| {
                self.binary.run(fold, src, sums);
            })
        })
    }

    fn compute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        let (expected, axes) = self.options.check(src.info())?;
        expect_output("dst", dst.info(), &expected)?;
        let LrnOptions { size, alpha, beta, bias, .. } = self.options;
        let mut lease = ctx.lease(pack.workspace, self.options.workspace(src.info())?)?;
        let (mut workspace, mut sums) = (lease.workspace(), src.clone());
        let mut zeros = || {
            let zeros = workspace.take::<f32>(expected.element_count())?;
            zeros.fill(0.0);
            TensorViewMut::with_info(zeros, expected.dense_like(src.shape(), DataType::F32)?)
        };
        if self.options.is_long() {
            let mut squares = zeros()?;
            self.slide(ctx, (Arithmetic::AddSquare, axes.start), 1, src, squares.view_mut())?;
            sums = squares.into_view();
        }
        for step @ (_, axis) in
            [Arithmetic::AddSquare, Arithmetic::Add].into_iter().zip(axes.clone())
        {
            let mut next = zeros()?;
            match self.options.is_long() {
                true => sum_long_windows(ctx, axis, size, &sums, next.view_mut())?,
                false => self.slide(ctx, step, size, &sums, next.view_mut())?,
            }
            sums = next.into_view();
        }

        let (slope, exponent) = (alpha / (size as f32).powi(axes.len() as i32), -beta);
        let sources =
            [src, &sums, &scalar(&0.0)?, &scalar(&slope)?, &scalar(&bias)?, &scalar(&exponent)?];
        Map::vector(8).run(
            ctx,
            sources.map(Some),
            dst,
            &|[x, sum, zero, slope, bias, exponent], dst| {
                self.normalize.run([sum, zero, slope, bias], dst);
                self.binary.run(Arithmetic::Pow, [None, exponent], dst);
                self.binary.run(Arithmetic::Mul, [None, x], dst);
            },
        )
    }
}

/// Sums each window of the f32 `terms` along `axis`, in a time that does not depend on `size`.
///
/// The padded line is cut into blocks of a window's length, so that a window is the end of one and
/// the start of the next, as in van Herk's running maximum. Nothing is subtracted, so no term
/// reaches a window that does not hold it.
fn sum_long_windows(
    ctx: &Context,
    axis: usize,
    size: usize,
    terms: &TensorView<'_>,
    sums: TensorViewMut<'_>,
) -> Result<()> {
    let len = terms.shape()[axis];
    let before = len.min((size - 1) / 2);
    let size = before + 1 + len.min(size / 2);
    for_each_line_tile(ctx, (Some(terms), sums), axis, 8, &|terms, mut sums| {
        let terms = terms.expect("there is a source");
        for (line, mut sums) in terms.rows::<f32>()?.zip(sums.rows_mut::<f32>()?) {
            let padded = |at: usize| match at.checked_sub(before) {
                Some(at) if at < len => f64::from(line.at(at)),
                _ => 0.0,
            };
            for first in (0..len).step_by(size) {
                let (mut end, mut start) = (0.0, 0.0);
                for at in (first..first + size).rev() {
                    end += padded(at);
                    if at < len {
                        *sums.at_mut(at) = end as f32;
                    }
                }
                for at in first + 1..len.min(first + size) {
                    start += padded(at + size - 1);
                    *sums.at_mut(at) += start as f32;
                }
            }
        }
        Ok(())
    })
}

impl Operator for Lrn {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.binary.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, &self.options)?])
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        named(NAME, || self.options.workspace(&expect_infos::<1>(inputs)?[0]))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack))
    }
}
