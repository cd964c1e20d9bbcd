//! One box: its formats, its overlap with another, and how deltas move it.
//!
//! The two axes are treated alike, so boxes may list x or y first.

use std::array::from_fn;

use crate::operator::prelude::*;

/// The low corner and then the high one.
pub(super) type Corners = [f32; 4];

/// What the four numbers of a box are. Either axis may come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BoxFormat {
    /// Two opposite corners.
    #[default]
    Corners,
    /// The centre and the size.
    CenterSize,
}

impl BoxFormat {
    pub(super) fn corners(self, [x, y, a, b]: [f32; 4]) -> Corners {
        match self {
            Self::Corners => [x.min(a), y.min(b), x.max(a), y.max(b)],
            Self::CenterSize => [x - a / 2.0, y - b / 2.0, x + a / 2.0, y + b / 2.0],
        }
    }
}

/// How four deltas move an anchor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BoxCoding {
    /// Two move its centre, in units of its size, and two are the logarithms of how it grows.
    #[default]
    CenterSize,
    /// They are added to its corners.
    Corners,
    /// They are added to its corners, in units of its size.
    CornersBySize,
}

impl BoxCoding {
    /// `extra` is what a side is longer than the distance between its corners.
    pub(super) fn apply(self, anchor: Corners, deltas: [f32; 4], extra: f32) -> Corners {
        let size = sides(anchor, extra);
        match self {
            Self::CenterSize => {
                let center = |axis: usize| anchor[axis] + (0.5 + deltas[axis]) * size[axis];
                let side = |axis: usize| deltas[2 + axis].exp() * size[axis];
                BoxFormat::CenterSize.corners([center(0), center(1), side(0), side(1)])
            }
            Self::Corners => from_fn(|at| anchor[at] + deltas[at]),
            Self::CornersBySize => from_fn(|at| anchor[at] + deltas[at] * size[at % 2]),
        }
    }
}

pub(super) fn sides([x0, y0, x1, y1]: Corners, extra: f32) -> [f32; 2] {
    [x1 - x0 + extra, y1 - y0 + extra]
}

/// The area of the intersection over that of the union, or zero if the boxes do not meet.
#[inline]
pub(super) fn overlap(a: Corners, b: Corners, extra: f32) -> f32 {
    let area = |corners| sides(corners, extra).into_iter().product::<f32>();
    let common = [a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])];
    if sides(common, extra).iter().all(|&side| side > 0.0) {
        area(common) / (area(a) + area(b) - area(common))
    } else {
        0.0
    }
}

/// The boxes that a contiguous tensor of `f32` lists.
pub(super) fn boxes_of<'a>(view: &TensorView<'a>) -> Result<&'a [[f32; 4]]> {
    Ok(view.as_slice()?.as_chunks().0)
}

/// The tensor is of floats, and has one of these shapes.
pub(super) fn expect_shapes(name: &str, info: &TensorInfo, shapes: &[&[usize]]) -> Result<()> {
    expect_float(name, info)?;
    let is_listed = shapes.contains(&&*info.shape());
    ensure!(is_listed, "{name} are {info}, but must have a shape of {shapes:?}");
    Ok(())
}
