//! How stored integers map to real numbers.

use std::hash::{Hash, Hasher};
use std::ops::Range;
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
///
/// Scales are finite. One for a whole tensor is also positive, so that the integers are in the
/// order of what they stand for. Those of channels and blocks may be zero or negative.
#[derive(Clone, Debug)]
pub struct Quantization(Parameters);

#[derive(Clone, Debug)]
enum Parameters {
    /// Inline, since views are cloned by every thread, and a scale may be new in every run.
    One(f32, i32),
    /// Views share the lists. Each has its own `part` of them, and an `axis` that replaces that of
    /// the granularity.
    Many { axis: usize, part: Range<usize>, lists: Arc<(Granularity, Vec<f32>, Vec<i32>)> },
}

impl Quantization {
    /// One scale and zero point for the whole tensor. It does not allocate.
    pub fn per_tensor(scale: f32, zero_point: i32) -> Result<Self> {
        let valid = scale.is_finite() && scale > 0.0;
        ensure!(valid, "a quantisation scale must be positive and finite, not {scale}");
        Ok(Self(Parameters::One(scale, zero_point)))
    }

    /// A scale for each index along `axis`, and zero points of zero, as weights usually have.
    pub fn symmetric(axis: usize, scales: Vec<f32>) -> Result<Self> {
        let zero_points = vec![0; scales.len()];
        Self::new(Granularity::PerChannel { axis }, scales, zero_points)
    }

    /// One zero point for each scale.
    pub fn new(granularity: Granularity, scales: Vec<f32>, zero_points: Vec<i32>) -> Result<Self> {
        ensure!(
            scales.len() == zero_points.len(),
            "quantisation has {} scales, but {} zero points",
            scales.len(),
            zero_points.len()
        );
        match (granularity, &scales[..]) {
            (Granularity::PerTensor, &[scale]) => Self::per_tensor(scale, zero_points[0]),
            (Granularity::PerTensor, _) => bail!("a tensor has one scale, not {}", scales.len()),
            (Granularity::PerChannel { axis } | Granularity::PerBlock { axis, .. }, _) => {
                scales.iter().copied().try_for_each(check_finite)?;
                let (part, lists) = (0..scales.len(), Arc::new((granularity, scales, zero_points)));
                Ok(Self(Parameters::Many { axis, part, lists }))
            }
        }
    }

    /// Which elements share their parameters.
    #[inline]
    pub fn granularity(&self) -> Granularity {
        match &self.0 {
            Parameters::One(..) => Granularity::PerTensor,
            &Parameters::Many { axis, ref lists, .. } => match lists.0 {
                Granularity::PerBlock { size, .. } => Granularity::PerBlock { axis, size },
                _ => Granularity::PerChannel { axis },
            },
        }
    }

    /// The scales.
    pub fn scales(&self) -> &[f32] {
        match &self.0 {
            Parameters::One(scale, _) => std::slice::from_ref(scale),
            Parameters::Many { part, lists, .. } => &lists.1[part.clone()],
        }
    }

    /// The zero points, one for each scale.
    pub fn zero_points(&self) -> &[i32] {
        match &self.0 {
            Parameters::One(_, zero_point) => std::slice::from_ref(zero_point),
            Parameters::Many { part, lists, .. } => &lists.2[part.clone()],
        }
    }

    /// The scale and the zero point, if the whole tensor shares them.
    #[inline]
    pub fn as_per_tensor(&self) -> Option<(f32, i32)> {
        match self.0 {
            Parameters::One(scale, zero_point) => Some((scale, zero_point)),
            Parameters::Many { .. } => None,
        }
    }

    /// Unlike the scales themselves, these tell the two zeros apart, as dividing by them does.
    fn scale_bits(&self) -> &[u32] {
        bytemuck::cast_slice(self.scales())
    }

    /// What holds for a view in which `moved` says where each axis went, if it is still whole.
    #[inline]
    pub(crate) fn rearranged(&self, moved: impl Fn(usize) -> Option<usize>) -> Option<Self> {
        match (&self.0, self.granularity()) {
            (Parameters::One(..), _) => Some(self.clone()),
            (Parameters::Many { part, lists, .. }, Granularity::PerChannel { axis }) => {
                let (axis, part, lists) = (moved(axis)?, part.clone(), lists.clone());
                Some(Self(Parameters::Many { axis, part, lists }))
            }
            _ => None,
        }
    }

    /// Keeps the parameters of `indices` alone, if `along` is the axis of the channels.
    #[inline]
    pub(crate) fn narrow(&mut self, along: usize, indices: Range<usize>) {
        if let Parameters::Many { axis, part, .. } = &mut self.0
            && *axis == along
        {
            *part = part.start + indices.start..part.start + indices.end;
        }
    }

    /// Checks that these parameters suit a tensor.
    pub(crate) fn check(&self, shape: &Shape, data_type: DataType) -> Result<()> {
        let Some(range) = data_type.quantized_range() else {
            bail!("{data_type} elements cannot be quantised");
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

/// [`Quantization::per_tensor`] for a scale that may be zero or negative, as those in files are.
///
/// It suits conversions and products. Other operators rely on the order of the integers.
pub fn unordered_quantization(scale: f32, zero_point: i32) -> Result<Quantization> {
    check_finite(scale)?;
    Ok(computed_quantization(scale, zero_point))
}

/// [`unordered_quantization`] for a scale that a run has computed, which need not be finite.
///
/// It suits products whose results are floats.
pub fn computed_quantization(scale: f32, zero_point: i32) -> Quantization {
    Quantization(Parameters::One(scale, zero_point))
}

fn check_finite(scale: f32) -> Result<()> {
    ensure!(scale.is_finite(), "a quantisation scale must be finite, not {scale}");
    Ok(())
}

impl PartialEq for Quantization {
    fn eq(&self, other: &Self) -> bool {
        self.granularity() == other.granularity()
            && self.scale_bits() == other.scale_bits()
            && self.zero_points() == other.zero_points()
    }
}

impl Eq for Quantization {}

impl Hash for Quantization {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.granularity(), self.scale_bits(), self.zero_points()).hash(state);
    }
}
