//! Following views of an allocation to another place, where its elements lie with other strides.

use acl_core::TensorInfo;
use acl_core::internal::PerAxis;

use crate::slot::Storage;

/// An allocation that is given up, because its tensors lie in other memory.
#[derive(Clone, Debug)]
pub(super) struct Move {
    pub allocation: usize,
    pub target: Storage,
    /// Without one, tensors keep their infos.
    pub relocation: Option<Relocation>,
    /// The traced step that it is made for.
    pub step: usize,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Cause {
    /// The step is a copy, whose source is written straight to its target.
    WritesToTarget,
    /// The step is a copy, whose readers read its source.
    ReadsFromSource,
    /// The step's first output takes the place of this input.
    Overwrites(usize),
}

impl Move {
    /// It has no relocation yet.
    pub(super) fn new(allocation: usize, target: Storage, step: usize, cause: Cause) -> Self {
        Self { allocation, target, relocation: None, step, cause }
    }
}

/// A position in the old allocation is a number of mixed radix, and this is one of its digits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Digit {
    radix: usize,
    old_stride: usize,
    new_stride: isize,
}

/// The map from each element of one view to the element of another that has the same index.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Relocation {
    /// Innermost first.
    digits: PerAxis<Digit>,
    new_offset: usize,
}

impl Relocation {
    /// `old` must be all of an allocation of `bytes`, and neighbours along its innermost axis must
    /// stay neighbours: a vector loop over scattered elements costs more than the copy that is
    /// saved.
    pub(super) fn new(old: &TensorInfo, bytes: usize, new: &TensorInfo) -> Option<Self> {
        if old.is_empty() || !old.is_dense() || old.offset() != 0 || old.storage_bytes() != bytes {
            return None;
        }
        let mut digits = PerAxis::<Digit>::default();
        for &axis in old.memory_order().iter().rev().filter(|&&axis| old.shape()[axis] > 1) {
            let (radix, new_stride) = (old.shape()[axis], new.strides()[axis]);
            let old_stride = old.strides()[axis] as usize;
            match digits.last_mut() {
                Some(inner) if inner.new_stride * inner.radix as isize == new_stride => {
                    inner.radix *= radix;
                }
                _ => digits.push(Digit { radix, old_stride, new_stride }),
            }
        }
        let stays_contiguous = digits.first().is_none_or(|digit| digit.new_stride == 1);
        stays_contiguous.then_some(Self { digits, new_offset: new.offset() })
    }

    /// The same elements in the new place, if strides can describe them there.
    pub(super) fn apply(&self, view: &TensorInfo) -> Option<TensorInfo> {
        if view.is_empty() {
            return Some(view.clone());
        }
        let mut offset = self.new_offset as isize;
        let mut strides: PerAxis<isize> = view.strides().into();
        for digit in self.digits.iter() {
            let first = (view.offset() / digit.old_stride % digit.radix) as isize;
            offset += first * digit.new_stride;
            let (mut lowest, mut highest) = (first, first);
            for (axis, (&size, &stride)) in view.shape().iter().zip(view.strides()).enumerate() {
                let (distance, unit) = (stride.unsigned_abs(), digit.old_stride);
                if size > 1 && (unit..unit * digit.radix).contains(&distance) {
                    let step = distance.is_multiple_of(unit).then_some(stride / unit as isize)?;
                    *(if step < 0 { &mut lowest } else { &mut highest }) +=
                        step * (size - 1) as isize;
                    strides[axis] = step * digit.new_stride;
                }
            }
            // A carry into the next digit would need a stride that changes on the way.
            if lowest < 0 || highest >= digit.radix as isize {
                return None;
            }
        }
        view.clone().with_strides(&strides, offset as usize).ok()
    }
}

#[cfg(test)]
mod tests {
    use acl_core::{DataType, TensorView, TensorViewMut};

    use super::*;

    #[test]
    fn a_relocated_view_names_the_same_elements() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut followed = 0;
        for _ in 0..2000 {
            let shape = [(); 4].map(|()| rng.usize(1..5));
            let old = TensorInfo::new(shape, DataType::U32).unwrap();
            let (mut wide, axis, mut order) = (shape, rng.usize(..4), [0, 1, 2, 3]);
            wide[axis] += 2;
            rng.shuffle(&mut order[..3]);
            let wide = TensorInfo::new(wide, DataType::U32).unwrap();
            let wide = wide.with_memory_order(&order).unwrap();
            let new = wide.narrow(axis, 1..1 + shape[axis]).unwrap();

            let before: Vec<u32> = (0..old.element_count() as u32).collect();
            let mut after = vec![u32::MAX; wide.storage_len()];
            let mut target = TensorViewMut::with_info(&mut after, new.clone()).unwrap();
            for (at, &element) in before.iter().enumerate() {
                let index = [0, 1, 2, 3].map(|a| at / old.strides()[a] as usize % shape[a]);
                target.set(&index, element).unwrap();
            }

            rng.shuffle(&mut order);
            let view = old.reshape(order.map(|axis| shape[axis])).unwrap();
            let size = view.shape()[1];
            let view = view.step_along(1, size - 1, size.div_ceil(2), -2).unwrap();
            let relocation = Relocation::new(&old, old.storage_bytes(), &new);
            if let Some(moved) = relocation.and_then(|relocation| relocation.apply(&view)) {
                let read = |data, info| TensorView::with_info(data, info).unwrap().to_vec::<u32>();
                assert_eq!(read(&before, view), read(&after, moved));
                followed += 1;
            }
        }
        assert!(followed > 200);
    }
}
