//! How stored integers map to real numbers.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::{DataType, Result, Shape, bail, ensure, validate};

/// Which elements share a scale and a zero point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Granularity {
    /// All of them.
    PerTensor,
    /// Those with the same index along `axis`.
    PerChannel {
        /// The channel axis.
        axis: usize,
    },
    /// Each run of `size` elements along `axis`. The parameters are in row-major order, in the
    /// tensor's shape with that axis divided by `size`, rounded up.
    PerBlock {
        /// The axis that is cut into blocks.
        axis: usize,
        /// The elements in a block.
        size: usize,
    },
}

/// Scales and zero points: `real = scale * (stored - zero_point)`. Clones are cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization(Arc<Parameters>);

#[derive(Debug, PartialEq)]
struct Parameters {
    granularity: Granularity,
    scales: Vec<f32>,
    zero_points: Vec<i32>,
}

impl Quantization {
    /// One scale and zero point for the whole tensor.
    pub fn per_tensor(scale: f32, zero_point: i32) -> Result<Self> {
        Self::new(Granularity::PerTensor, vec![scale], vec![zero_point])
    }

    /// One zero point for each scale, and every scale positive and finite.
    pub fn new(granularity: Granularity, scales: Vec<f32>, zero_points: Vec<i32>) -> Result<Self> {
        ensure!(
            scales.len() == zero_points.len(),
            "quantisation has {} scales, but {} zero points",
            scales.len(),
            zero_points.len()
        );
        if let Some(scale) = scales.iter().find(|scale| !(scale.is_finite() && **scale > 0.0)) {
            bail!("a quantisation scale must be positive and finite, not {scale}");
        }
        Ok(Self(Arc::new(Parameters { granularity, scales, zero_points })))
    }

    /// Which elements share their parameters.
    pub fn granularity(&self) -> Granularity {
        self.0.granularity
    }

    /// The scales.
    pub fn scales(&self) -> &[f32] {
        &self.0.scales
    }

    /// The zero points, one for each scale.
    pub fn zero_points(&self) -> &[i32] {
        &self.0.zero_points
    }

    /// Checks that these parameters suit a tensor.
    pub(crate) fn check(&self, shape: &Shape, data_type: DataType) -> Result<()> {
        let range = match data_type {
            DataType::U8 => 0..=u8::MAX.into(),
            DataType::I8 => i8::MIN.into()..=i8::MAX.into(),
            DataType::U16 => 0..=u16::MAX.into(),
            DataType::I16 => i16::MIN.into()..=i16::MAX.into(),
            DataType::I32 => i32::MIN..=i32::MAX,
            _ => bail!("{data_type} elements cannot be quantised"),
        };
        if let Some(zero) = self.zero_points().iter().find(|&zero| !range.contains(zero)) {
            bail!("zero point {zero} is outside the range of {data_type}");
        }
        let needed = match self.granularity() {
            Granularity::PerTensor => 1,
            Granularity::PerChannel { axis } => validate::extent(shape, axis)?,
            Granularity::PerBlock { axis, size } => {
                ensure!(size > 0, "a quantisation block cannot be empty");
                let mut blocks = *shape;
                blocks.0[axis] = validate::extent(shape, axis)?.div_ceil(size);
                blocks.element_count()
            }
        };
        let given = self.scales().len();
        ensure!(given == needed, "shape {shape} needs {needed} quantisation scales, not {given}");
        Ok(())
    }
}

// Scales are never NaN or zero, so equal values have equal bits.
impl Eq for Quantization {}

impl Hash for Quantization {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let scale_bits: &[u32] = bytemuck::cast_slice(self.scales());
        (self.granularity(), scale_bits, self.zero_points()).hash(state);
    }
}
