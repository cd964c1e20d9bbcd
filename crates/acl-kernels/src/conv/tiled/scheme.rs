//! The transforms that there are, and the sizes of their tiles.

use super::{fft, winograd};
use crate::conv::{ConvMethod, ConvShape};
use crate::gemm::{GemmKernel, MAX_MC};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transform {
    /// Winograd's, of this many points and outputs along both axes.
    Square {
        points: usize,
        outputs: usize,
    },
    /// Winograd's, of eight points along the width.
    Line {
        outputs: usize,
    },
    Fourier,
}

/// A transform and the kernel that it serves.
#[derive(Clone, Copy, Debug)]
pub(in crate::conv) struct Scheme {
    pub(super) transform: Transform,
    /// Whether height and width trade places, to make a vertical kernel horizontal.
    pub(super) swapped: bool,
    /// After that swap.
    pub(super) kernel: [usize; 2],
}

/// The output channels that are transformed back together: whole panels, and enough to repay a call.
pub(super) fn stripe(gemm: &GemmKernel, shape: &ConvShape) -> usize {
    const CHANNELS: usize = 64;
    let width = gemm.layout(0, shape.group_outputs).width();
    (CHANNELS / width).clamp(1, shape.group_outputs.div_ceil(width).max(1)) * width
}

impl Scheme {
    /// The scheme of `method`, if that is a transform method and can compute `shape`.
    pub(in crate::conv) fn of(shape: &ConvShape, method: ConvMethod) -> Option<Self> {
        let [1, height, width] = shape.kernel else { return None };
        if shape.groups > 1
            || shape.group_inputs == 0
            || shape.strides != [1; 3]
            || shape.dilations != [1; 3]
        {
            return None;
        }
        let swapped = width == 1;
        let kernel = if swapped { [width, height] } else { [height, width] };
        let transform = match (method, kernel) {
            (ConvMethod::Winograd { tile: outputs }, [rows, cols]) => match (rows, cols, outputs) {
                (3, 3, 2 | 4) | (5, 5, 2) => {
                    Transform::Square { points: outputs + cols - 1, outputs }
                }
                (1, 3, 6) | (1, 5, 4) | (1, 7, 2) => Transform::Line { outputs },
                _ => return None,
            },
            (ConvMethod::Fft, [..fft::SIDE, ..fft::SIDE]) => Transform::Fourier,
            _ => return None,
        };
        Some(Self { transform, swapped, kernel })
    }

    /// The rows and columns of a tile of the input, after the swap.
    pub(super) fn inputs(&self) -> [usize; 2] {
        match self.transform {
            Transform::Square { points, .. } => [points; 2],
            Transform::Line { .. } => [1, 8],
            Transform::Fourier => [fft::SIDE; 2],
        }
    }

    /// The rows and columns of a tile of the output, after the swap.
    pub(super) fn tile(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.inputs()[axis] + 1 - self.kernel[axis])
    }

    /// The height and width of a tile of the output.
    pub(in crate::conv) fn outputs(&self) -> [usize; 2] {
        let [rows, cols] = self.tile();
        if self.swapped { [cols, rows] } else { [rows, cols] }
    }

    /// The multiplications for one tile, one input channel and one output channel.
    pub(in crate::conv) fn points(&self) -> usize {
        match self.transform {
            Transform::Fourier => fft::POINTS,
            _ => self.inputs().iter().product(),
        }
    }

    /// Roughly the cycles that transforming one vector takes, for each point.
    pub(in crate::conv) fn cycles_per_point(&self) -> f32 {
        if self.transform == Transform::Fourier { 14.0 } else { 5.0 }
    }

    /// The tiles whose points, in and out, fit in L2 beside the weights that stream through.
    /// Fewer than a few rows of the microkernel would leave it waiting for those weights.
    pub(in crate::conv) fn batch(&self, gemm: &GemmKernel, shape: &ConvShape) -> usize {
        let per_tile = self.points() * (shape.group_inputs + stripe(gemm, shape));
        (gemm.micro.l2_words * 5 / 8 / per_tile).clamp(18, MAX_MC)
    }

    /// What the tap at `[y, x]` contributes to the transformed kernel at `point`.
    pub(super) fn coefficient(&self, point: usize, tap: [usize; 2]) -> f64 {
        if self.transform == Transform::Fourier {
            return fft::kernel_coefficient(point, tap);
        }
        let (sides, down) = (self.inputs(), self.inputs()[0]);
        let along = |axis: usize, point| {
            winograd::kernel_coefficient(sides[axis], point, self.kernel[axis], tap[axis])
        };
        along(0, point % down) * along(1, point / down)
    }
}
