//! MelWeights.

use crate::operator::prelude::*;

/// The mel scale is proportional to `ln(1 + hertz / CORNER)`.
const CORNER: f64 = 700.0;

options! {
    /// Options of [`MelWeights`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct MelWeightsOptions {
        /// The number of filters.
        pub bands: usize,
        /// The points of the transform whose spectra they filter.
        pub dft_len: usize,
        /// The signal's samples in a second.
        pub sample_rate: usize,
        /// Where the first filter starts, in hertz.
        pub lowest: f64 = 0.0,
        /// What the last filter ends below, in hertz. Without it, that is half the sample rate.
        pub highest: Option<f64> = None,
        /// The type of the result.
        pub data_type: DataType = DataType::F32,
    }

    /// Filters of `f32` over all frequencies.
    pub fn new(bands: usize, dft_len: usize, sample_rate: usize);
}

impl MelWeightsOptions {
    /// [`highest`](field@Self::highest), or what stands for it.
    pub fn highest_hertz(&self) -> f64 {
        self.highest.unwrap_or(self.sample_rate as f64 / 2.0)
    }

    fn bin_of(&self, hertz: f64) -> f64 {
        ((self.dft_len as f64 + 1.0) * hertz / self.sample_rate as f64).floor()
    }

    /// The bin at which a filter starts, the one before peaks, and the one before that ends.
    fn corner(&self, band: usize) -> usize {
        let [low, high] = [self.lowest, self.highest_hertz()].map(|it| (it / CORNER).ln_1p());
        let share = band as f64 / (self.bands as f64 + 2.0);
        let bin = self.bin_of(CORNER * (low + share * (high - low)).exp_m1());
        (bin as usize).min(self.dft_len / 2)
    }
}

/// Makes ONNX's MelWeightMatrix: `[dft_len / 2 + 1, bands]`, whose columns are triangles that peak at
/// one. Their corners are evenly spaced in mels, and then rounded down to whole bins.
///
/// ```
/// use acl_runtime::ops::{MelWeights, MelWeightsOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let (ctx, options) = (Context::default(), MelWeightsOptions::new(1, 8, 100));
/// let mut dst = Tensor::zeros(MelWeights::validate(&options)?)?;
/// MelWeights::new(&ctx, &options)?.run(&ctx, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.0, 1.0, 0.0, 0.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MelWeights {
    options: MelWeightsOptions,
}

typed_methods!(MelWeights(; options: &MelWeightsOptions), |_| Self { options: *options });

impl Definition for MelWeights {
    const NAME: &str = "MelWeights";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([], options) = (planner.inputs()?, &self.options);
        let MelWeightsOptions { bands, dft_len, sample_rate, lowest, data_type, .. } = *options;
        let (highest, bins) = (options.highest_hertz(), dft_len / 2 + 1);
        ensure!(
            (0.0..=highest).contains(&lowest) && options.bin_of(highest) < bins as f64,
            "{lowest} to {highest} Hz is no range in {dft_len} points at a rate of {sample_rate}"
        );
        planner.output("dst", TensorInfo::new([bins, bands], data_type)?)?;
        planner.stage_output(0, Staging::CONTIGUOUS.of(DataType::F64));
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (weights, bands) = (run.output(0).into_slice::<f64>()?, self.options.bands);
        weights.fill(0.0);
        for band in 0..bands {
            let [start, peak, end] = [0, 1, 2].map(|step| self.options.corner(band + step));
            let mut set = |bin: usize, weight| weights[bin * bands + band] = weight;
            (start..peak).for_each(|bin| set(bin, (bin - start) as f64 / (peak - start) as f64));
            (peak..end).for_each(|bin| set(bin, (end - bin) as f64 / (end - peak) as f64));
            set(peak, 1.0);
        }
        Ok(())
    }
}
