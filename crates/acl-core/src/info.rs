//! The description of a tensor, without its data.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

use crate::per_axis::PerAxis;
use crate::shape::MAX_ELEMENTS;
use crate::{DataType, Dimension, Padding, Quantization, Result, Shape, Window, ensure, validate};

/// What the axes of an image-like tensor mean, with any number of spatial axes.
///
/// Where the elements lie in memory is a matter of strides alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// Batch, channels, then the spatial axes, as in ONNX and PyTorch.
    #[default]
    Nchw,
    /// Batch, the spatial axes, then channels.
    Nhwc,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nchw => "NCHW",
            Self::Nhwc => "NHWC",
        })
    }
}

/// Shape, element type, strides, layout and quantisation.
///
/// The element at `index` lies `offset + sum(index[i] * strides[i])` elements into the storage.
///
/// ```
/// use acl_core::{DataType, Padding, TensorInfo};
///
/// let info = TensorInfo::new([2, 3], DataType::F32)?.with_padding(Padding::uniform(1))?;
/// assert_eq!((info.strides(), info.offset(), info.storage_len()), (&[5, 1][..], 6, 20));
/// # Ok::<(), acl_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorInfo {
    // Views rely on this invariant: every element's position is in `0..=MAX_ELEMENTS`.
    pub(crate) shape: Shape,
    pub(crate) strides: PerAxis<isize>,
    pub(crate) offset: usize,
    pub(crate) data_type: DataType,
    pub(crate) layout: Layout,
    pub(crate) padding: Padding,
    pub(crate) quantization: Option<Quantization>,
    /// One bit for each axis.
    pub(crate) dynamic: u8,
}

impl TensorInfo {
    /// A contiguous row-major tensor.
    pub fn new(shape: impl AsRef<[usize]>, data_type: DataType) -> Result<Self> {
        Shape::new(shape).map(|shape| Self::contiguous(shape, data_type))
    }

    pub(crate) fn contiguous(shape: Shape, data_type: DataType) -> Self {
        Self {
            strides: packed_strides(&shape, 0..shape.rank()),
            shape,
            offset: 0,
            data_type,
            layout: Layout::default(),
            padding: Padding::default(),
            quantization: None,
            dynamic: 0,
        }
    }

    /// Sets the strides and the position of the first element, both counted in elements.
    /// Strides may be negative or zero.
    pub fn with_strides(mut self, strides: &[isize], offset: usize) -> Result<Self> {
        let shape = self.shape;
        ensure!(strides.len() == shape.rank(), "shape {shape} cannot have strides {strides:?}");
        let limit = MAX_ELEMENTS as i128;
        let (mut first, mut last) = (offset as i128, offset as i128);
        for (&dim, &stride) in shape.iter().zip(strides) {
            let reach = dim.saturating_sub(1) as i128 * stride as i128;
            *(if reach < 0 { &mut first } else { &mut last }) += reach;
        }
        ensure!(
            first >= 0 && last < limit && strides.iter().all(|s| s.unsigned_abs() <= MAX_ELEMENTS),
            "shape {shape} with strides {strides:?} and offset {offset} reaches outside memory"
        );
        (self.strides, self.offset, self.padding) = (strides.into(), offset, Padding::default());
        Ok(self)
    }

    /// Stores the elements without gaps, with the axes in this order, outermost first.
    ///
    /// `[0, 2, 3, 1]` keeps an NCHW shape and puts the channels innermost in memory.
    pub fn with_memory_order(mut self, order: &[usize]) -> Result<Self> {
        validate::permutation(order, self.rank())?;
        self.strides = packed_strides(&self.shape, order.iter().copied());
        (self.offset, self.padding) = (0, Padding::default());
        Ok(self)
    }

    /// Stores the elements in row-major order inside a border of unused ones.
    pub fn with_padding(mut self, padding: Padding) -> Result<Self> {
        let rank = self.rank();
        ensure!(
            (rank >= 2 || (padding.top, padding.bottom) == (0, 0))
                && (rank >= 1 || (padding.left, padding.right) == (0, 0)),
            "shape {} has too few dimensions for {padding:?}",
            self.shape
        );
        self.padding = padding;
        self.strides = packed_strides(&Shape::new(self.padded_shape())?, 0..rank);
        self.offset =
            (0..rank).map(|axis| padding.around(axis, rank).0 * self.strides[axis] as usize).sum();
        Ok(self)
    }

    /// Says what the axes mean. No element moves.
    #[must_use]
    pub fn with_layout(mut self, layout: Layout) -> Self {
        self.layout = layout;
        self
    }

    /// Attaches scales and zero points, which must suit the shape and the element type.
    pub fn with_quantization(mut self, quantization: Quantization) -> Result<Self> {
        quantization.check(&self.shape, self.data_type)?;
        self.quantization = Some(quantization);
        Ok(self)
    }

    /// Marks axes whose size is known only at run time. Their size in the shape becomes a hint.
    pub fn with_dynamic_axes(mut self, axes: &[usize]) -> Result<Self> {
        for &axis in axes {
            validate::extent(&self.shape, axis)?;
            self.dynamic |= 1 << axis;
        }
        Ok(self)
    }

    /// The dimensions, without any padding.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.rank()
    }

    /// The number of elements, without any padding.
    #[inline]
    pub fn element_count(&self) -> usize {
        self.shape.element_count()
    }

    /// Whether some dimension is zero.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The element type.
    #[inline]
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The distance in elements between neighbours along each axis.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The position in the storage of the element whose indices are all zero.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// What the axes mean.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The border of unused elements.
    pub fn padding(&self) -> Padding {
        self.padding
    }

    /// The scales and zero points, if the tensor is quantised.
    pub fn quantization(&self) -> Option<&Quantization> {
        self.quantization.as_ref()
    }

    /// Whether the size of `axis` is only a hint.
    pub fn is_dynamic(&self, axis: usize) -> bool {
        axis < self.rank() && self.dynamic >> axis & 1 == 1
    }

    /// The dimensions with the padding.
    pub fn padded_shape(&self) -> Shape {
        let padded = self.shape.iter().enumerate().map(|(axis, dim)| {
            let (before, after) = self.padding.around(axis, self.rank());
            dim.saturating_add(before).saturating_add(after)
        });
        Shape(padded.collect())
    }

    /// Where the elements lie within [`padded_shape`](Self::padded_shape).
    pub fn valid_region(&self) -> Window {
        let ranges = self.shape.iter().enumerate().map(|(axis, dim)| {
            let start = self.padding.around(axis, self.rank()).0;
            Dimension::from(start..start + dim)
        });
        Window(ranges.collect())
    }

    /// The number of elements that the storage must hold, gaps and padding included.
    pub fn storage_len(&self) -> usize {
        if self.padding == Padding::default() {
            self.span().end
        } else {
            self.padded_shape().element_count()
        }
    }

    /// [`storage_len`](Self::storage_len) in bytes.
    pub fn storage_bytes(&self) -> usize {
        self.storage_len() * self.data_type.size()
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.is_packed(0..self.rank())
    }

    /// Whether the elements lie without gaps or repeats, in some order of the axes.
    pub fn is_dense(&self) -> bool {
        self.is_packed(self.memory_order().iter().copied())
    }

    /// The axes from outermost to innermost in memory.
    ///
    /// Axes whose stride says nothing (of size one, or broadcast) keep their own place.
    pub fn memory_order(&self) -> impl std::ops::Deref<Target = [usize]> + Copy + use<> {
        let telling = |axis: &usize| self.shape[*axis] > 1 && self.strides[*axis] != 0;
        let mut sorted: PerAxis<usize> = (0..self.rank()).filter(telling).collect();
        sorted.sort_unstable_by_key(|&axis| (Reverse(self.strides[axis].unsigned_abs()), axis));
        let mut order: PerAxis<usize> = (0..self.rank()).collect();
        for (place, &axis) in (0..self.rank()).filter(telling).zip(sorted.iter()) {
            order[place] = axis;
        }
        order
    }

    /// A tensor without gaps for a result computed from this one. It has the same layout; if the
    /// rank is the same, the same memory order and dynamic axes; and if the type is the same, the
    /// same quantisation per tensor.
    pub fn dense_like(&self, shape: impl AsRef<[usize]>, data_type: DataType) -> Result<Self> {
        let mut info = Self::new(shape, data_type)?.with_layout(self.layout);
        if info.rank() == self.rank() {
            info.strides = packed_strides(&info.shape, self.memory_order().iter().copied());
            info.dynamic = self.dynamic;
        }
        if data_type == self.data_type {
            info.quantization = self.plain().quantization;
        }
        Ok(info)
    }

    /// From the lowest position of an element to just past the highest.
    pub(crate) fn span(&self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let mut span = self.offset..self.offset + 1;
        for (&dim, &stride) in self.shape.iter().zip(self.strides()) {
            let reach = (dim - 1) * stride.unsigned_abs();
            if stride < 0 {
                span.start -= reach;
            } else {
                span.end += reach;
            }
        }
        span
    }

    /// Whether two indices might name one element. Each stride must clear all smaller ones.
    pub(crate) fn may_overlap(&self) -> bool {
        let steps = self.shape.iter().zip(self.strides()).filter(|(dim, _)| **dim > 1);
        let mut steps: PerAxis<_> = steps.map(|(&dim, s)| (s.unsigned_abs(), dim)).collect();
        steps.sort_unstable();
        let clear = |reach, &(stride, dim)| (stride > reach).then(|| reach + stride * (dim - 1));
        !self.is_empty() && steps.iter().try_fold(0, clear).is_none()
    }

    fn is_packed(&self, order: impl DoubleEndedIterator<Item = usize>) -> bool {
        let packed = packed_strides(&self.shape, order);
        self.is_empty()
            || (0..self.rank()).all(|i| self.shape[i] == 1 || self.strides[i] == packed[i])
    }
}

/// The strides of a tensor without gaps whose axes lie in `order`, outermost first.
fn packed_strides(shape: &Shape, order: impl DoubleEndedIterator<Item = usize>) -> PerAxis<isize> {
    let mut strides: PerAxis<isize> = shape.iter().map(|_| 0).collect();
    let mut stride = 1;
    for axis in order.rev() {
        strides[axis] = stride;
        stride *= shape[axis].max(1) as isize;
    }
    strides
}

/// Prints the element type and the shape, such as `f32[?, 3, 224, 224]`.
impl fmt::Display for TensorInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[", self.data_type)?;
        for (axis, dim) in self.shape.iter().enumerate() {
            f.write_str(if axis == 0 { "" } else { ", " })?;
            if self.is_dynamic(axis) { f.write_str("?") } else { write!(f, "{dim}") }?;
        }
        f.write_str("]")
    }
}

/// Lets one function check a list of infos or a list of views.
impl AsRef<TensorInfo> for TensorInfo {
    fn as_ref(&self) -> &Self {
        self
    }
}
