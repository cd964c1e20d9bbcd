//! Fft.

use acl_core::internal::PerAxis;
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure, validate};
use rustfft::FftPlanner;

use super::pass::{Pass, transformed};
use crate::operator::{configured, named};
use crate::ops::{FixedArity, InF32, Run, expect_float, fixed_arity_operator, staging};
use crate::{Context, Operator};

/// Options of [`Fft`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FftOptions {
    /// The axes to transform. Negative ones count from the end, where -1 is that of the parts.
    pub axes: Vec<isize>,
    /// The points along each of those axes, to which the input is cut or padded with zeros.
    /// Empty means the input's sizes, or for half a spectrum of `n` points, `2 * (n - 1)`.
    pub lens: Vec<usize>,
    /// Whether it goes from the spectrum to the signal, dividing by the number of points.
    pub inverse: bool,
    /// Whether the signal is real, and the spectrum has only `len / 2 + 1` points along the last
    /// of the axes. The others are their conjugates.
    pub one_sided: bool,
}

setters!(FftOptions { lens: impl Into<Vec<usize>>, inverse: bool, one_sided: bool });

/// One axis to transform and its length, and whether it is one-sided.
type Step = ((usize, usize), bool);

impl FftOptions {
    /// The whole spectrum over `axes`.
    pub fn new(axes: impl Into<Vec<isize>>) -> Self {
        Self { axes: axes.into(), lens: Vec::new(), inverse: false, one_sided: false }
    }

    /// The steps in order, and the result.
    fn check(&self, src: &TensorInfo) -> Result<(PerAxis<Step>, TensorInfo)> {
        let Self { ref axes, ref lens, inverse, one_sided } = *self;
        expect_float("src", src)?;
        let parts: &[usize] = if one_sided && !inverse { &[1] } else { &[1, 2] };
        ensure!(
            src.shape().last().is_some_and(|last| parts.contains(last)),
            "src is {src}, but the size of its last axis must be one of {parts:?}"
        );
        ensure!(!axes.is_empty(), "there must be an axis to transform");
        ensure!(lens.is_empty() || lens.len() == axes.len(), "axes {axes:?} have lens {lens:?}");
        let (mut steps, mut shape) = (PerAxis::<Step>::default(), src.shape());
        for (at, &axis) in axes.iter().enumerate() {
            let (axis, half) =
                (validate::axis(axis, src.rank())?, one_sided && at + 1 == axes.len());
            ensure!(
                axis + 1 < src.rank() && steps.iter().all(|step| step.0.0 != axis),
                "axes {axes:?} must differ, and leave out the last of {src}"
            );
            let whole =
                if half && inverse { 2 * shape[axis].saturating_sub(1) } else { shape[axis] };
            let len = lens.get(at).copied().unwrap_or(whole);
            ensure!(len > 0, "the transform along axis {axis} has no points");
            shape = transformed(shape, (axis, len), inverse, half)?;
            steps.push(((axis, len), half));
        }
        // The one-sided step is the one next to the real signal.
        if !inverse {
            steps.reverse();
        }
        Ok((steps, TensorInfo::new(shape, src.data_type())?))
    }
}

/// The discrete Fourier transform over any axes, of any lengths.
///
/// Tensors are f32, f16 or bf16. Their last axis has the real and the imaginary part of each number,
/// or for real numbers only the first. The lengths are fixed when it is configured, and the other
/// axes may change from run to run.
///
/// ```
/// use acl_runtime::ops::{Fft, FftOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), FftOptions::new([0]).one_sided(true));
/// let signal = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [4, 1])?;
/// let mut spectrum = Tensor::zeros(Fft::validate(signal.info(), &options)?)?;
/// Fft::new(&ctx, signal.info(), &options)?.run(&ctx, signal, spectrum.view_mut())?;
/// assert_eq!(spectrum.as_slice::<f32>()?, [10.0, 0.0, -2.0, 2.0, -2.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fft {
    options: FftOptions,
    passes: Vec<Pass>,
}

impl Fft {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: &FftOptions) -> Result<TensorInfo> {
        named(Self::NAME, || Ok(options.check(src)?.1))
    }

    /// Plans a transform for each axis.
    pub fn new(_ctx: &Context, src: &TensorInfo, options: &FftOptions) -> Result<Self> {
        let mut planner = FftPlanner::new();
        let plan = |&(line, half): &Step| Pass::new(&mut planner, line, options.inverse, half);
        let passes = named(Self::NAME, || options.check(src)?.0.iter().map(plan).collect())?;
        configured(Self { options: options.clone(), passes }, (src, options))
    }

    /// Writes the transform of `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }
}

impl FixedArity<1, 1> for Fft {
    const NAME: &str = "Fft";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, [src]: [&TensorInfo; 1]) -> Result<[TensorInfo; 1]> {
        let passes = &self.passes;
        let (steps, dst) = self.options.check(src)?;
        ensure!(
            steps.iter().zip(passes).all(|(step, pass)| step.0 == (pass.axis, pass.len())),
            "src is {src}, but it was configured for {passes:?}"
        );
        Ok([dst])
    }

    fn workspace(
        &self,
        [src]: [&TensorInfo; 1],
        [dst]: [&TensorInfo; 1],
        threads: usize,
    ) -> Result<usize> {
        let (mut bytes, mut stage) = (InF32::ALL.total([src, dst]), src.clone());
        for (at, pass) in self.passes.iter().enumerate() {
            bytes += if at > 0 { staging::copy_bytes(&stage) } else { 0 };
            stage = pass.result(stage.shape())?;
            bytes += pass.workspace_size(stage.shape(), threads);
        }
        Ok(bytes)
    }

    fn compute<'a>(
        &self,
        Run { ctx, mut workspace, .. }: Run<'a>,
        inputs: &[TensorView<'a>; 1],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        let mut src = InF32::ALL.read(ctx, inputs[0].clone(), &mut workspace)?;
        let (last, earlier) = self.passes.split_last().expect("there is an axis");
        for pass in earlier {
            let mut next = staging::temporary(&pass.result(src.shape())?, &mut workspace)?;
            if !next.info().is_empty() {
                pass.run(ctx, &src, next.view_mut(), workspace.reborrow())?;
            }
            src = next.into_view();
        }
        InF32::ALL.write(ctx, dst, workspace, |dst, workspace| last.run(ctx, &src, dst, workspace))
    }
}

fixed_arity_operator!(Fft);
