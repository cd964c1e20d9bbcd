//! What a case is given: a CPU that selects one variant, random numbers and guarded memory.

use std::fmt::Arguments;
use std::ops::Range;
use std::rc::Rc;

use acl_core::{Element, TensorInfo};
use acl_kernels::CpuInfo;

use super::guarded::{Arena, Guarded, POISON};

/// The strides that a kernel accepts, from which some are drawn at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strides {
    /// Row-major, without gaps.
    Packed,
    /// The last axis is adjacent. The others may have gaps, and may run backwards.
    Rows,
    /// The same, with gaps that are multiples of this many elements.
    RowsOf(usize),
    /// Any order of axes too, and gaps along all of them.
    Any,
}

/// One run of a case.
pub struct Trial {
    pub cpu: CpuInfo,
    pub rng: fastrand::Rng,
    pub(super) arena: Rc<Arena>,
}

impl Trial {
    /// A tensor full of poison.
    pub fn output<T: Element>(&mut self, dims: &[usize], strides: Strides) -> Guarded<T> {
        let info = TensorInfo::new(dims, T::DATA_TYPE).unwrap();
        // Packed tensors have fast paths of their own.
        if strides == Strides::Packed || info.is_empty() || self.rng.usize(..3) == 0 {
            return Guarded::new(&self.arena, info);
        }
        let mut inner_first: Vec<_> = (0..dims.len()).rev().collect();
        if strides == Strides::Any {
            self.rng.shuffle(&mut inner_first);
        }
        let unit = if let Strides::RowsOf(unit) = strides { unit } else { 1 };
        let (mut steps, mut offset, mut extent) = (vec![1; dims.len()], 0, 1);
        for (place, axis) in inner_first.into_iter().enumerate() {
            let is_free = place > 0 || strides == Strides::Any && self.rng.usize(..4) == 0;
            let step = extent + if is_free { unit * self.rng.usize(..3) } else { 0 };
            let backwards = is_free && self.rng.usize(..4) == 0;
            steps[axis] = if backwards { -(step as isize) } else { step as isize };
            offset += if backwards { (dims[axis] - 1) * step } else { 0 };
            extent = step * dims[axis];
        }
        Guarded::new(&self.arena, info.with_strides(&steps, offset).unwrap())
    }

    /// A tensor of `values`, which are in row-major order.
    pub fn input<T: Element>(
        &mut self,
        dims: &[usize],
        strides: Strides,
        values: &[T],
    ) -> Guarded<T> {
        let mut tensor = self.output(dims, strides);
        tensor.assign(values.iter().copied());
        tensor
    }

    pub fn slice<T: Element>(&mut self, values: &[T]) -> Guarded<T> {
        self.input(&[values.len()], Strides::Packed, values)
    }

    pub fn scratch(&mut self, len: usize) -> Guarded<f32> {
        self.output(&[len], Strides::Packed)
    }

    /// Numbers within ±`limit`.
    pub fn random(&mut self, len: usize, limit: f32) -> Vec<f32> {
        (0..len).map(|_| (2.0 * self.rng.f32() - 1.0) * limit).collect()
    }

    /// A part of `0..len` that is cut at multiples of `step`, and is empty only if that is.
    pub fn window(&mut self, len: usize, step: usize) -> Range<usize> {
        let steps = len.div_ceil(step).max(1);
        let first = self.rng.usize(..steps);
        first * step..len.min(self.rng.usize(first + 1..=steps) * step)
    }
}

/// Requires each of `got` to be within `tolerance` of the expected value, or NaN where that is.
#[track_caller]
pub fn compare(
    what: Arguments<'_>,
    got: &[f32],
    expected: impl IntoIterator<Item = f64>,
    tolerance: impl Fn(f64) -> f64,
) {
    let expected: Vec<_> = expected.into_iter().collect();
    assert_eq!(got.len(), expected.len(), "{what}");
    for (index, (&got, exact)) in got.iter().zip(expected).enumerate() {
        let is_poison = got.to_ne_bytes() == [POISON; 4] && !exact.is_nan();
        assert!(!is_poison, "{what}: element {index} is poison");
        let got = f64::from(got);
        let is_close = exact.is_finite() && (got - exact).abs() <= tolerance(exact);
        let is_same = got == exact || got.is_nan() && exact.is_nan();
        assert!(is_close || is_same, "{what}: element {index} is {got}, not {exact}");
    }
}

/// A tolerance that is relative to the expected value or to one, whichever is larger.
pub fn relative(tolerance: f64) -> impl Fn(f64) -> f64 {
    move |exact| tolerance * exact.abs().max(1.0)
}
