//! Fft.

use super::pass::{Pass, Transform};
use crate::operator::prelude::*;

options! {
    /// Options of [`Fft`].
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct FftOptions {
        /// The axes to transform. Negative ones count from the end, where -1 is that of the parts.
        pub axes: Vec<isize>,
        /// The points along each of those axes, to which the input is cut or padded with zeros.
        /// Empty means the input's sizes, or for half a spectrum of `n` points, `2 * (n - 1)`.
        pub lens: Vec<usize> = Vec::new(),
        /// Whether it goes from the spectrum to the signal, dividing by the number of points.
        pub inverse: bool = false,
        /// Whether the signal is real, and the spectrum has only `len / 2 + 1` points along the
        /// last of the axes. The others are their conjugates.
        pub one_sided: bool = false,
    }

    /// The whole spectrum over `axes`.
    pub fn new(axes: impl Into<Vec<isize>>);
}

impl FftOptions {
    /// The transforms in order, and the result.
    fn check(&self, src: &TensorInfo) -> Result<(PerAxis<Transform>, TensorInfo)> {
        let Self { ref axes, ref lens, inverse, one_sided } = *self;
        expect_real("src", src)?;
        let parts: &[usize] = if one_sided && !inverse { &[1] } else { &[1, 2] };
        let has_parts = src.shape().last().is_some_and(|last| parts.contains(last));
        ensure!(has_parts, "src is {src}, but the size of its last axis must be one of {parts:?}");
        ensure!(!axes.is_empty(), "there must be an axis to transform");
        ensure!(lens.is_empty() || lens.len() == axes.len(), "axes {axes:?} have lens {lens:?}");
        let (mut transforms, mut shape) = (PerAxis::<Transform>::default(), src.shape());
        for (at, &axis) in axes.iter().enumerate() {
            let axis = validate::axis(axis, src.rank())?;
            let half = one_sided && at + 1 == axes.len();
            let is_free =
                axis + 1 < src.rank() && transforms.iter().all(|other| other.axis != axis);
            ensure!(is_free, "axes {axes:?} must differ, and leave out the last of {src}");
            let whole =
                if half && inverse { 2 * shape[axis].saturating_sub(1) } else { shape[axis] };
            let len = lens.get(at).copied().unwrap_or(whole);
            ensure!(len > 0, "the transform along axis {axis} has no points");
            let transform = Transform { axis, len, inverse, one_sided: half };
            shape = transform.applied_to(shape)?;
            transforms.push(transform);
        }
        // The one-sided transform is the one next to the real signal.
        if !inverse {
            transforms.reverse();
        }
        Ok((transforms, TensorInfo::new(shape, src.data_type())?))
    }
}

/// The discrete Fourier transform over any axes, of any lengths.
///
/// Tensors are of any float type. Their last axis has the real and the imaginary part of each number,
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
        let pass = |&transform: &Transform| Pass::new(src.data_type(), transform);
        let passes = named(Self::NAME, || options.check(src)?.0.iter().map(pass).collect())?;
        configured(Self { options: options.clone(), passes }, (src, options))
    }

    run_methods! {
        /// Writes the transform of `src` to `dst`.
        run(src) -> (dst);
    }
}

/// The memory of one pass.
pub(crate) struct PassMemory {
    lines: SlotReservation<f64>,
    /// The last pass writes `dst` instead.
    result: Option<TensorReservation>,
}

impl Definition for Fft {
    const NAME: &str = "Fft";
    type Plan = ArrayVec<PassMemory, MAX_RANK>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let ([src], passes) = (planner.inputs()?, &self.passes);
        let (transforms, dst) = self.options.check(src)?;
        let is_planned = transforms.iter().eq(passes.iter().map(|pass| &pass.transform));
        ensure!(is_planned, "src is {src}, but it was configured for {passes:?}");
        planner.output("dst", dst)?;
        planner.stage_all(passes[0].plan.staging_for(src)?);
        let (mut memory, mut shape) = (ArrayVec::new(), src.shape());
        for (at, pass) in passes.iter().enumerate() {
            shape = pass.transform.applied_to(shape)?;
            let result = TensorInfo::new(shape, pass.plan.data_type())?;
            let result = (at + 1 < passes.len()).then(|| planner.budget.reserve_tensor(result));
            memory.push(PassMemory { lines: pass.reserve(shape, &mut planner.budget), result });
        }
        Ok(memory)
    }

    fn compute(&self, memory: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let mut src = run.input(0).clone();
        for (pass, memory) in self.passes.iter().zip(memory) {
            let mut dst = run.target(&memory.result)?;
            if !dst.info().is_empty() {
                pass.run(run.ctx, &src, dst.view_mut(), run.claim(&memory.lines)?)?;
            }
            src = dst.into_view();
        }
        Ok(())
    }
}
