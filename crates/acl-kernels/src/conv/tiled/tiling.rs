//! Where the tiles of a part lie.

use std::ops::Range;

use super::Scheme;
use super::jobs::{InputJob, OutputJob, Pixels, Points};
use crate::Activation;
use crate::conv::ConvShape;
use crate::conv::part::CheckedPart;
use crate::gemm::bounds;
use crate::image::{CHANNELS, Geometry, Image};
use crate::taps::present;

/// Where one tile lies.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) batch: usize,
    /// Its first output.
    pub(super) first: [isize; 3],
    /// The rows and columns of its outputs that exist.
    pub(super) size: [usize; 2],
}

/// The tiles of a part, numbered row-major.
pub(super) struct Tiling<'a> {
    scheme: Scheme,
    /// With height and width swapped, if the scheme does that.
    part: CheckedPart<'a>,
    /// The sides of a tile of the output.
    outputs: [usize; 2],
    counts: [usize; 2],
}

impl<'a> Tiling<'a> {
    pub(super) fn new(scheme: Scheme, mut part: CheckedPart<'a>) -> Self {
        if scheme.swapped {
            part.addend.iter_mut().chain([&mut part.src]).for_each(Image::swap_height_and_width);
            part.dst.swap_height_and_width();
            part.origin.swap(1, 2);
        }
        let outputs = scheme.tile();
        let counts = [0, 1].map(|axis| part.dst.dims[2 + axis].div_ceil(outputs[axis]));
        Self { scheme, part, outputs, counts }
    }

    /// The same tiles, in some of the output channels.
    pub(super) fn channels(&mut self, shape: &ConvShape, range: Range<usize>) -> Tiling<'_> {
        Tiling { part: self.part.narrow(shape, CHANNELS, range), ..*self }
    }

    pub(super) fn activation(&self) -> Activation {
        self.part.activation
    }

    pub(super) fn count(&self) -> usize {
        self.part.dst.dims[0] * self.part.dst.dims[1] * self.counts[0] * self.counts[1]
    }

    pub(super) fn locate(&self, tile: usize) -> Place {
        let (line, x) = (tile / self.counts[1], tile % self.counts[1]);
        let (plane, y) = (line / self.counts[0], line % self.counts[0]);
        let dims = self.part.dst.dims;
        let first = [plane % dims[1], y * self.outputs[0], x * self.outputs[1]];
        let size = [0, 1].map(|axis| self.outputs[axis].min(dims[2 + axis] - first[1 + axis]));
        Place { batch: plane / dims[1], first: first.map(|at| at as isize), size }
    }

    /// Lends a tile as a part of its own.
    pub(super) fn with_tile<R>(
        &mut self,
        shape: &ConvShape,
        Place { batch, first, size: [rows, cols] }: Place,
        visit: impl FnOnce(CheckedPart<'_>) -> R,
    ) -> R {
        let [z, y, x] = first.map(|at| at as usize);
        let mut image = self.part.narrow(shape, 0, batch..batch + 1);
        let mut plane = image.narrow(shape, 1, z..z + 1);
        visit(plane.narrow(shape, 2, y..y + rows).narrow(shape, 3, x..x + cols))
    }

    #[inline]
    pub(super) fn input_job(
        &self,
        Place { batch, first, size }: Place,
        points: Points,
    ) -> InputJob {
        let src = &self.part.src;
        let at = [0, 1, 2].map(|axis| self.part.origin[axis] + first[axis]);
        let present = [0, 1].map(|axis| {
            let count = if src.contains(0, at[0]) { self.scheme.inputs()[axis] } else { 0 };
            present(at[1 + axis], 1, count, src.dims[2 + axis])
        });
        InputJob {
            transform: self.scheme.transform,
            channels: src.dims[CHANNELS],
            src: pixels(src.pixel(batch, at), src),
            present,
            kernel: self.scheme.kernel,
            outputs: size,
            points,
        }
    }

    #[inline]
    pub(super) fn output_job(
        &mut self,
        Place { batch, first: at, size }: Place,
        points: Points,
    ) -> OutputJob {
        let part = &mut self.part;
        OutputJob {
            transform: self.scheme.transform,
            channels: part.dst.dims[CHANNELS],
            points,
            dst: pixels(part.dst.pixel(batch, at), &part.dst),
            size,
            bias: part.first_bias(),
            addend: part.addend.as_ref().map(|addend| pixels(addend.pixel(batch, at), addend)),
            clamp: bounds(part.activation),
        }
    }
}

fn pixels<P>(first: P, image: &Geometry) -> Pixels<P> {
    Pixels { first, strides: [image.strides[2], image.strides[3]] }
}
