//! Folding a batch normalisation into the weights before it.

use crate::operator::prelude::*;

/// The constants of a batch normalisation. Each view is `f32` with one value for each channel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchNormStatistics<'a> {
    /// The mean.
    pub mean: TensorView<'a>,
    /// The variance.
    pub variance: TensorView<'a>,
    /// The factor after normalising, or gamma. The default is one.
    pub scale: Option<TensorView<'a>>,
    /// The term after that, or beta. The default is zero.
    pub offset: Option<TensorView<'a>>,
    /// What is added to the variance.
    pub epsilon: f32,
}

impl<'a> BatchNormStatistics<'a> {
    /// A normalisation without scale or offset.
    pub fn new(mean: TensorView<'a>, variance: TensorView<'a>, epsilon: f32) -> Self {
        Self { mean, variance, scale: None, offset: None, epsilon }
    }

    /// Adds the scale and the offset.
    #[must_use]
    pub fn affine(self, scale: TensorView<'a>, offset: TensorView<'a>) -> Self {
        Self { scale: Some(scale), offset: Some(offset), ..self }
    }
}

/// Scales `weights`, whose first axis is the output channels, and returns a new bias, so that
/// the convolution or linear layer also does the normalisation that followed it.
///
/// ```
/// use acl_runtime::ops::{BatchNormStatistics, fold_batch_norm};
/// use acl_runtime::{TensorView, TensorViewMut};
///
/// let mut weights = [2.0f32, 6.0];
/// let (mean, variance) = (TensorView::new(&[1.0f32], [1])?, TensorView::new(&[4.0f32], [1])?);
/// let statistics = BatchNormStatistics::new(mean, variance, 0.0);
/// let bias = fold_batch_norm(TensorViewMut::new(&mut weights, [1, 2])?, None, &statistics)?;
/// assert_eq!((weights, bias.as_slice::<f32>()?), ([1.0, 3.0], &[-0.5][..]));
/// # Ok::<(), acl_runtime::Error>(())
/// ```
pub fn fold_batch_norm(
    mut weights: TensorViewMut<'_>,
    bias: Option<TensorView<'_>>,
    statistics: &BatchNormStatistics<'_>,
) -> Result<Tensor> {
    named("fold_batch_norm", || {
        validate::data_type("weights", weights.info(), &[DataType::F32])?;
        let channels = weights.shape()[validate::axis(0, weights.info().rank())?];
        let info = TensorInfo::new([channels], DataType::F32)?;
        let BatchNormStatistics { mean, variance, scale, offset, epsilon } = statistics;
        let vectors = [
            ("bias", bias.as_ref(), 0.0),
            ("mean", Some(mean), 0.0),
            ("variance", Some(variance), 1.0),
            ("scale", scale.as_ref(), 1.0),
            ("offset", offset.as_ref(), 0.0),
        ];
        for (name, view, _) in vectors {
            view.map_or(Ok(()), |view| validate::matches(name, view.info(), &info))?;
        }
        let mut folded = Tensor::zeros(info)?;
        for (channel, folded) in folded.as_mut_slice::<f32>()?.iter_mut().enumerate() {
            let values = vectors.map(|(_, view, default)| {
                view.map_or(Ok(default), |view| view.get::<f32>(&[channel]))
            });
            let [bias, mean, variance, scale, offset] = values.map(|value| value.map(f64::from));
            let factor = scale? / (variance? + f64::from(*epsilon)).sqrt();
            *folded = ((bias? - mean?) * factor + offset?) as f32;
            let (mut filter, []) =
                acl_core::internal::coalesce(weights.view_mut().select(0, channel)?, [])?;
            for mut row in filter.rows_mut::<f32>()? {
                row.iter_mut().for_each(|weight| *weight *= factor as f32);
            }
        }
        Ok(folded)
    })
}
