//! Describing the same storage in another way: slices, transpositions, reshapes, broadcasts.
//!
//! Views are sound because each result here names only elements that its source names, and,
//! broadcasting aside, names none of them more often.

use std::ops::Range;

use crate::per_axis::PerAxis;
use crate::{
    DataType, MAX_RANK, Padding, Result, Shape, TensorInfo, Window, bail, ensure, validate,
};

/// Each of these describes part or all of the same storage. The result has no padding and no
/// dynamic axes. Quantisation per tensor stays. So does that per channel, as long as one axis still
/// holds neighbouring channels in order. Otherwise the result is plain integers.
impl TensorInfo {
    /// The elements whose index along `axis` is in `range`.
    pub fn narrow(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        ensure!(range.start <= range.end, "range {range:?} ends before it starts");
        self.step_along(axis, range.start, range.len(), 1)
    }

    /// `len` indices along `axis`, from `start` in steps of `step`, which may be negative.
    pub fn step_along(&self, axis: usize, start: usize, len: usize, step: isize) -> Result<Self> {
        let extent = validate::extent(&self.shape, axis)?;
        ensure!(step != 0, "a slice's step cannot be zero");
        let in_order = step == 1 || len <= 1;
        let mut info = self.with_axes_moved(|other| (other != axis || in_order).then_some(other));
        if len > 0 {
            let last = start as i128 + (len - 1) as i128 * step as i128;
            ensure!(
                start < extent && (0..extent as i128).contains(&last),
                "indices {start} to {last} are outside axis {axis} of shape {}",
                self.shape
            );
        }
        info.cut(axis, start, len);
        if len > 1 {
            info.strides[axis] *= step;
        }
        Ok(info)
    }

    /// The elements from the start to the end of each dimension of `window`, whatever its steps.
    pub fn window(&self, window: &Window) -> Result<Self> {
        ensure!(
            window.rank() == self.rank()
                && window.iter().zip(self.shape.iter()).all(|(dim, &extent)| dim.end() <= extent),
            "window {window:?} is outside shape {}",
            self.shape
        );
        let mut info = self.with_axes_moved(Some);
        for (axis, dim) in window.iter().enumerate() {
            info.cut(axis, dim.start(), dim.range().len());
        }
        Ok(info)
    }

    /// The elements at `index` along `axis`, without that axis.
    pub fn select(&self, axis: usize, index: usize) -> Result<Self> {
        let row = self.step_along(axis, index, 1, 1)?;
        let moved = |other| (other != axis).then(|| other - usize::from(other > axis));
        let mut info = row.with_axes_moved(moved);
        info.shape.0.remove(axis);
        info.strides.remove(axis);
        Ok(info)
    }

    /// A new axis of size one before `axis`.
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        ensure!(self.rank() < MAX_RANK, "rank {} is above the limit of {MAX_RANK}", MAX_RANK + 1);
        ensure!(axis <= self.rank(), "shape {} has no place {axis} for an axis", self.shape);
        let mut info = self.with_axes_moved(|other| Some(other + usize::from(other >= axis)));
        info.shape.0.insert(axis, 1);
        info.strides.insert(axis, 1);
        Ok(info)
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of this.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        validate::permutation(order, self.rank())?;
        let mut info = self.with_axes_moved(|axis| order.iter().position(|&source| source == axis));
        for (axis, &source) in order.iter().enumerate() {
            info.shape.0[axis] = self.shape[source];
            info.strides[axis] = self.strides[source];
        }
        Ok(info)
    }

    /// The same elements in the same row-major order, with another shape. It fails if strides
    /// cannot express that; a contiguous copy can always be reshaped.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = Shape::new(shape)?;
        ensure!(
            shape.element_count() == self.element_count(),
            "shape {} cannot be reshaped to {shape}",
            self.shape
        );
        match self.try_reshape(shape) {
            Some(info) => Ok(info),
            None => bail!(
                "shape {} with strides {:?} needs a copy to be reshaped to {shape}",
                self.shape,
                self.strides
            ),
        }
    }

    /// [`reshape`](Self::reshape) that does not allocate an error.
    #[doc(hidden)]
    pub fn try_reshape(&self, shape: Shape) -> Option<Self> {
        if shape.element_count() != self.element_count() {
            return None;
        }
        let mut strides = Self::contiguous(shape, self.data_type).strides;
        if !self.is_empty() {
            // From the inside out, each new axis takes its share of a run of evenly spaced
            // elements, and the run grows by old axes that continue it.
            let old = self.shape.iter().zip(self.strides()).rev();
            let mut old = old.filter(|(dim, _)| **dim > 1);
            let (mut run, mut stride) = (1, 1);
            for axis in (0..shape.rank()).rev() {
                while run % shape[axis] != 0 {
                    let (&dim, &next) = old.next()?;
                    if run == 1 {
                        stride = next;
                    } else if next != stride * run as isize {
                        return None;
                    }
                    run *= dim;
                }
                strides[axis] = if shape[axis] == 1 { 1 } else { stride };
                stride *= shape[axis] as isize;
                run /= shape[axis];
            }
        }
        let outside = |shape: &Shape, axis: usize| shape[..axis].iter().product::<usize>();
        let moved = |old: usize| {
            let place = (outside(&self.shape, old), self.shape[old]);
            (0..shape.rank()).find(|&new| (outside(&shape, new), shape[new]) == place)
        };
        Some(Self { shape, strides, ..self.with_axes_moved(moved) })
    }

    /// Stretches to `shape` under NumPy's rules, by strides of zero.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = Shape::new(shape)?;
        let mut pairs = self.shape.iter().rev().zip(shape.iter().rev());
        ensure!(
            self.rank() <= shape.rank() && pairs.all(|(&from, &to)| from == to || from == 1),
            "shape {} does not broadcast to {shape}",
            self.shape
        );
        let added = shape.rank() - self.rank();
        let stride = |axis: usize| match axis.checked_sub(added) {
            Some(old) if self.shape[old] == shape[axis] => self.strides[old],
            _ => 0,
        };
        let strides: PerAxis<isize> = (0..shape.rank()).map(stride).collect();
        let moved = |old: usize| (self.shape[old] == shape[old + added]).then_some(old + added);
        Ok(Self { shape, strides, ..self.with_axes_moved(moved) })
    }

    /// The same bits as another type of the same size, without quantisation.
    pub fn reinterpret(&self, data_type: DataType) -> Result<Self> {
        ensure!(
            data_type.size() == self.data_type.size(),
            "{} elements cannot be read as {data_type}",
            self.data_type
        );
        Ok(Self { data_type, quantization: None, ..self.plain() })
    }

    /// Shortens `axis` to `len` indices from `start`, which is inside it unless `len` is zero.
    #[inline]
    fn cut(&mut self, axis: usize, start: usize, len: usize) {
        let start = if len == 0 { 0 } else { start };
        self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        self.shape.0[axis] = len;
        if let Some(quantization) = &mut self.quantization {
            quantization.narrow(axis, start..start + len);
        }
    }

    /// A copy without the properties that are tied to particular axes.
    #[inline]
    pub(crate) fn plain(&self) -> Self {
        self.with_axes_moved(|_| None)
    }

    /// Like [`plain`](Self::plain), but scales follow their channels to where `moved` says.
    #[inline]
    fn with_axes_moved(&self, moved: impl Fn(usize) -> Option<usize>) -> Self {
        let quantization = self.quantization.as_ref().and_then(|it| it.rearranged(moved));
        Self { padding: Padding::default(), dynamic: 0, quantization, ..*self }
    }
}
