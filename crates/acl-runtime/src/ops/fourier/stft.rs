//! Stft.

use num_complex::Complex;
use rustfft::{FftDirection, FftNum};

use super::plans::{Plan, for_plan};
use crate::numeric::Real;
use crate::operator::prelude::*;

/// Short frames are transformed together, up to so many points at a time.
const BATCH_POINTS: usize = 1024;

/// The work for a point of a frame.
const COST: usize = 8;

options! {
    /// Options of [`Stft`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct StftOptions {
        /// The samples in a frame.
        pub frame_len: usize,
        /// The samples from the start of one frame to that of the next.
        pub hop: usize,
        /// Whether the signal is real, and a spectrum has only `frame_len / 2 + 1` points. The others
        /// are their conjugates.
        pub one_sided: bool = false,
    }

    /// The whole spectrum of each frame.
    pub fn new(frame_len: usize, hop: usize);
}

impl StftOptions {
    fn output_info(&self, signal: &TensorInfo, window: Option<&TensorInfo>) -> Result<TensorInfo> {
        let Self { frame_len, hop, one_sided } = *self;
        expect_real("signal", signal)?;
        let [batch, samples, parts @ (1 | 2)] = *signal.shape() else {
            bail!("signal is {signal}, but must be [batch, samples, 1 or 2]");
        };
        ensure!(parts == 1 || !one_sided, "signal is complex, so its spectrum has two sides");
        ensure!(
            hop > 0 && frame_len > 0,
            "hop {hop} and frame length {frame_len} must be positive"
        );
        ensure!(frame_len <= samples, "signal is {signal}, but a frame has {frame_len} samples");
        if let Some(window) = window {
            expect_real("window", window)?;
            validate::shape("window", window, &[frame_len])?;
        }
        let bins = if one_sided { frame_len / 2 + 1 } else { frame_len };
        TensorInfo::new([batch, (samples - frame_len) / hop + 1, bins, 2], signal.data_type())
    }

    fn frames_per_batch(&self) -> usize {
        (BATCH_POINTS / self.frame_len).max(1)
    }
}

/// The short-time Fourier transform: the spectrum of each whole frame of a signal, times a window.
///
/// The signal is `[batch, samples, parts]` of any float type, with one part if it is real and two if
/// it is complex. The result is `[batch, frames, frequencies, 2]`.
///
/// ```
/// use acl_runtime::ops::{Stft, StftOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), StftOptions::new(2, 1));
/// let signal = TensorView::new(&[1.0f32, 2.0, 4.0], [1, 3, 1])?;
/// let mut spectra = Tensor::zeros(Stft::validate(signal.info(), None, &options)?)?;
/// Stft::new(&ctx, signal.info(), None, &options)?.run(&ctx, signal, None, spectra.view_mut())?;
/// assert_eq!(spectra.as_slice::<f32>()?, [3.0, 0.0, -1.0, 0.0, 6.0, 0.0, -2.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stft {
    options: StftOptions,
    plan: Plan,
}

impl Stft {
    /// Describes the result.
    pub fn validate(
        signal: &TensorInfo,
        window: Option<&TensorInfo>,
        options: &StftOptions,
    ) -> Result<TensorInfo> {
        named(Self::NAME, || options.output_info(signal, window))
    }

    /// Plans the transform of a frame. Runs may have signals of any other length.
    pub fn new(
        _ctx: &Context,
        signal: &TensorInfo,
        window: Option<&TensorInfo>,
        options: &StftOptions,
    ) -> Result<Self> {
        Self::validate(signal, window, options)?;
        let plan = Plan::new(signal.data_type(), options.frame_len, FftDirection::Forward);
        configured(Self { options: *options, plan: plan.within(Self::NAME)? }, (signal, options))
    }

    run_methods! {
        /// Writes the spectra to `dst`.
        run(signal, window: Option<_>) -> (dst);
    }

    fn transform<T: Real + FftNum>(
        &self,
        fft: &dyn rustfft::Fft<T>,
        slots: Slots<'_, f64>,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let StftOptions { frame_len, hop, .. } = self.options;
        let ([signal], [dst]) = run.operands();
        let window = run.optional_input(1).map(|window| window.as_slice::<T>()).transpose()?;
        let (samples, parts) = (signal.shape()[1], signal.shape()[2]);
        let (frames, bins, signal) = (dst.shape()[1], dst.shape()[2], signal.as_slice::<T>()?);
        let spectra: &mut [Complex<T>] = bytemuck::cast_slice_mut(dst.into_slice::<T>()?);
        let together = self.options.frames_per_batch();
        let batches = Chunks::new(spectra, together * bins);
        run.ctx.for_each_with(slots, batches, |(batch, spectra), scratch| {
            let scratch: &mut [Complex<T>] = bytemuck::cast_slice_mut(scratch);
            let (lines, scratch) = scratch.split_at_mut(spectra.len() / bins * frame_len);
            for (frame, line) in (batch * together..).zip(lines.chunks_exact_mut(frame_len)) {
                let values = &signal[(frame / frames * samples + frame % frames * hop) * parts..];
                match parts {
                    1 => line.iter_mut().zip(values).for_each(|(y, &x)| *y = x.into()),
                    _ => line.copy_from_slice(bytemuck::cast_slice(&values[..2 * frame_len])),
                }
                if let Some(window) = window {
                    line.iter_mut().zip(window).for_each(|(y, &weight)| *y = y.scale(weight));
                }
            }
            fft.process_with_scratch(lines, scratch);
            for (spectrum, line) in spectra.chunks_exact_mut(bins).zip(lines.chunks(frame_len)) {
                spectrum.copy_from_slice(&line[..bins]);
                // Rounding must not give these a sign: it would turn a phase of π into -π.
                if parts == 1 {
                    spectrum[0].im = T::zero();
                    if frame_len % 2 == 0 {
                        spectrum[frame_len / 2].im = T::zero();
                    }
                }
            }
            Ok(())
        })
    }
}

impl Definition for Stft {
    const NAME: &str = "Stft";
    type Plan = SlotReservation<f64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let ([signal], [window]) = planner.sorted_inputs([planner.all_inputs().len() > 1])?;
        let dst = planner.output("dst", self.options.output_info(signal, window)?)?;
        planner.stage_all(self.plan.staging_for(signal)?);
        let points = self.options.frames_per_batch() * self.options.frame_len;
        let work = dst.element_count().saturating_mul(COST);
        Ok(self.plan.reserve(points, work, &mut planner.budget))
    }

    fn compute(&self, scratch: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let slots = run.claim(scratch)?;
        for_plan!(&self.plan, fft => self.transform(fft, slots, run))
    }
}
