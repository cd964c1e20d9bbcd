//! From each kernel's taps to its points, and back.
//!
//! Only the points are kept. Where the taps are needed after all, they are recovered.

use super::{Scheme, Tiled, fft};
use crate::conv::ConvKernel;
use crate::gemm::{PanelJob, blocks};
use crate::image::{CHANNELS, Image};

const MAX_TAPS: usize = fft::SIDE * fft::SIDE;

/// A recovered tap that is this small beside the largest of its kernel is rounding error, and was
/// zero. That matters where it meets a vast input.
const NEGLIGIBLE: f32 = 32.0 * f32::EPSILON;

/// A scheme's transform of weights, as row-major matrices.
#[derive(Debug)]
pub(super) struct WeightTransform {
    /// A row for each point and a column for each tap.
    to_points: Vec<f32>,
    /// Its left inverse.
    to_taps: Vec<f32>,
}

impl WeightTransform {
    pub(super) fn new(scheme: &Scheme) -> Self {
        let [rows, cols] = scheme.kernel;
        let row = |point| {
            let coefficient = |tap| scheme.coefficient(point, [tap / cols, tap % cols]) as f32;
            Vec::from_iter((0..rows * cols).map(coefficient))
        };
        let matrix: Vec<_> = (0..scheme.points()).map(row).collect();
        Self { to_taps: pseudo_inverse(&matrix), to_points: matrix.concat() }
    }
}

/// `(GᵀG)⁻¹ Gᵀ` of a tall matrix of full rank: of its left inverses, the one that magnifies
/// rounding least. `GᵀG` is positive definite, so Gauss-Jordan elimination needs no pivoting.
fn pseudo_inverse(matrix: &[Vec<f32>]) -> Vec<f32> {
    let size = matrix[0].len();
    let column = |at: usize| matrix.iter().map(move |row| f64::from(row[at]));
    let augmented = |i: usize| {
        let gram = (0..size).map(|j| column(i).zip(column(j)).map(|(a, b)| a * b).sum());
        Vec::from_iter(gram.chain(column(i)))
    };
    let mut rows: Vec<Vec<f64>> = (0..size).map(augmented).collect();
    for pivot in 0..size {
        let unit: Vec<_> = rows[pivot].iter().map(|x| x / rows[pivot][pivot]).collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut().zip(&unit).for_each(|(x, unit)| *x -= factor * unit);
        }
        rows[pivot] = unit;
    }
    rows.iter().flat_map(|row| &row[size..]).map(|&x| x as f32).collect()
}

/// The rows of either matrix, as the left-hand side of a product.
fn row_pointers(matrix: &[f32], cols: usize) -> [*const f32; fft::POINTS] {
    let mut pointers = [std::ptr::null(); fft::POINTS];
    pointers.iter_mut().zip(matrix.chunks(cols)).for_each(|(to, row)| *to = row.as_ptr());
    pointers
}

impl Tiled {
    /// Transforms the weights, a few kernels at a time.
    ///
    /// # Safety
    /// `weights` has the convolution's shape, and `packed` has its packed size.
    pub(in crate::conv) unsafe fn pack(
        &self,
        kernel: &ConvKernel,
        weights: &Image<'_>,
        packed: &mut [f32],
    ) {
        // A whole number of vectors on any machine.
        const KERNELS: usize = 64;
        let (shape, layout) = (&kernel.shape, self.layout(kernel));
        let (taps, points) = (shape.taps(), self.scheme.points());
        let (rows, mut offsets) = (row_pointers(&self.weights.to_points, taps), [0; MAX_TAPS]);
        for (tap, offset) in offsets[..taps].iter_mut().enumerate() {
            let [_, y, x] = shape.tap(tap);
            *offset = y as isize * weights.strides[2] + x as isize * weights.strides[3];
        }
        let mut kernels = [[0.0f32; KERNELS]; MAX_TAPS];
        for panel in blocks(0..shape.group_outputs, layout.width()) {
            for outputs in blocks(panel.clone(), KERNELS) {
                for input in 0..shape.group_inputs {
                    for (col, output) in outputs.clone().enumerate() {
                        let first = weights
                            .pixel(output, [0; 3])
                            .wrapping_offset(input as isize * weights.strides[CHANNELS]);
                        for (row, &offset) in kernels.iter_mut().zip(&offsets[..taps]) {
                            // SAFETY: the output, the input and the tap exist.
                            row[col] = unsafe { *first.offset(offset) };
                        }
                    }
                    let (start, stride) = layout.locate(input, panel.start);
                    let to = packed[start + outputs.start - panel.start..].as_mut_ptr();
                    let b = (kernels.as_ptr().cast(), KERNELS as isize);
                    let c = (to, (shape.group_inputs * stride) as isize);
                    // SAFETY: `rows` covers the coefficients, and each point's row is in the panel.
                    unsafe {
                        kernel.gemm.run_panel(&PanelJob::plain(
                            [points, taps, outputs.len()],
                            rows.as_ptr(),
                            b,
                            c,
                        ))
                    };
                }
            }
        }
    }

    /// Writes the panel of `packed` that starts at output channel `first` to the front of `plain`,
    /// as [`Indirect`](crate::ConvMethod::Indirect) packs it, and returns that.
    pub(in crate::conv) fn recover_panel<'p>(
        &self,
        kernel: &ConvKernel,
        packed: &[f32],
        first: usize,
        plain: &'p mut [f32],
    ) -> &'p [f32] {
        let (shape, layout) = (&kernel.shape, self.layout(kernel));
        let (taps, points) = (shape.taps(), self.scheme.points());
        let (start, stride) = layout.locate(0, first);
        let cols = stride.min(shape.group_outputs - first);
        // The distance from one point, or one tap, to the next.
        let plane = shape.group_inputs * stride;
        let (panel, plain) = (&packed[start..][..points * plane], &mut plain[..taps * plane]);
        let rows = row_pointers(&self.weights.to_taps, points);
        for input in (0..plane).step_by(stride) {
            let b = (panel[input..].as_ptr(), plane as isize);
            let c = (plain[input..].as_mut_ptr(), plane as isize);
            // SAFETY: `rows` covers the matrix, and each plane has `cols` elements from `input` on.
            unsafe {
                kernel.gemm.run_panel(&PanelJob::plain([taps, points, cols], rows.as_ptr(), b, c));
            }
            restore_zeros(&mut plain[input..], plane, cols);
        }
        plain
    }
}

/// Clears the [`NEGLIGIBLE`] taps of `cols` neighbouring kernels, whose taps are `plane` apart.
fn restore_zeros(taps: &mut [f32], plane: usize, cols: usize) {
    const BLOCK: usize = 16;
    for cols in blocks(0..cols, BLOCK) {
        let mut largest = [0.0f32; BLOCK];
        for row in taps.chunks(plane) {
            for (largest, tap) in largest.iter_mut().zip(&row[cols.clone()]) {
                *largest = largest.max(tap.abs());
            }
        }
        for row in taps.chunks_mut(plane) {
            for (largest, tap) in largest.iter().zip(&mut row[cols.clone()]) {
                *tap = if tap.abs() < NEGLIGIBLE * largest { 0.0 } else { *tap };
            }
        }
    }
}
