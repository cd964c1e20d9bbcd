//! From each kernel's taps to its points, and back.
//!
//! Only the points are kept. Where the taps are needed after all, they are recovered.

use super::fft;
use super::scheme::Scheme;
use crate::block::RowStarts;
use crate::chunks::chunks;
use crate::conv::half::round_to_pairs;
use crate::conv::indirect::Indirect;
use crate::gemm::{GemmJob, PanelLayout, Word};
use crate::image::{CHANNELS, Image};

const MAX_TAPS: usize = fft::SIDE * fft::SIDE;

/// A recovered tap that is this small beside the largest of its kernel is rounding error, and was
/// zero. That matters where it meets a vast input.
const NEGLIGIBLE: f32 = 32.0 * f32::EPSILON;

/// A scheme's transform of weights, as row-major matrices.
#[derive(Debug)]
pub(super) struct WeightTransform {
    /// What runs the convolution, and recovers taps.
    words: Indirect,
    /// What transforms the taps, in `f32`.
    elements: Indirect,
    points: usize,
    /// That of the transformed weights: a row for each point and input channel, in that order, so
    /// that a panel is read from end to end.
    pub(super) layout: PanelLayout,
    /// A row for each point and a column for each tap.
    to_points: Vec<f32>,
    /// Its left inverse, in words.
    to_taps: Vec<f32>,
}

impl WeightTransform {
    pub(super) fn new(words: Indirect, elements: Indirect, scheme: &Scheme) -> Self {
        let [rows, cols] = scheme.kernel;
        let row = |point| {
            let coefficient = |tap| scheme.coefficient(point, [tap / cols, tap % cols]) as f32;
            Vec::from_iter((0..rows * cols).map(coefficient))
        };
        let points = scheme.points();
        let matrix: Vec<_> = (0..points).map(row).collect();
        let Indirect { shape, gemm } = words;
        let layout = gemm.layout(points.saturating_mul(shape.group_inputs), shape.group_outputs);
        let mut to_taps = pseudo_inverse(&matrix);
        if gemm.micro.is_half {
            to_taps = round_to_pairs(&to_taps, &mut vec![0.0; to_taps.len()]).to_vec();
        }
        Self { words, elements, points, layout, to_taps, to_points: matrix.concat() }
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

/// The rows of either matrix, as the left-hand side of a GEMM.
fn row_pointers(matrix: &[f32], cols: usize) -> [*const Word; fft::POINTS] {
    let mut pointers = [std::ptr::null(); fft::POINTS];
    pointers.iter_mut().zip(matrix.chunks(cols)).for_each(|(to, row)| *to = row.as_ptr().cast());
    pointers
}

impl WeightTransform {
    /// Transforms the weights, a few kernels at a time.
    ///
    /// # Safety
    /// `weights` has the convolution's shape, and `packed` has an `f32` for each packed element.
    pub(super) unsafe fn pack(&self, weights: &Image<'_>, packed: &mut [f32]) {
        // A whole number of vectors on any machine.
        const KERNELS: usize = 64;
        let (Indirect { shape, gemm }, layout) = (&self.elements, self.layout.of_elements());
        let (taps, points) = (shape.taps(), self.points);
        let (rows, mut offsets) = (row_pointers(&self.to_points, taps), [0; MAX_TAPS]);
        for (tap, offset) in offsets[..taps].iter_mut().enumerate() {
            let [_, y, x] = shape.tap(tap);
            *offset = y as isize * weights.strides[2] + x as isize * weights.strides[3];
        }
        let mut kernels = [[0.0f32; KERNELS]; MAX_TAPS];
        for panel in chunks(0..shape.group_outputs, layout.width()) {
            for outputs in chunks(panel.clone(), KERNELS.min(gemm.tile().nr())) {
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
                    let b = RowStarts::new(kernels.as_flattened().as_ptr(), KERNELS as isize);
                    let c = RowStarts::new(to, (shape.group_inputs * stride) as isize);
                    let job = GemmJob::plain([points, taps, outputs.len()], rows.as_ptr(), b, c);
                    // SAFETY: `rows` covers the coefficients, and each point's row is in the panel.
                    unsafe { gemm.micro.run(&job) };
                }
            }
        }
    }

    /// Writes the panel of `packed` that starts at output channel `first` to the front of `plain`,
    /// as [`Indirect`](crate::ConvMethod::Indirect) packs it, and returns that.
    pub(super) fn recover_panel<'p>(
        &self,
        packed: &[f32],
        first: usize,
        plain: &'p mut [f32],
    ) -> &'p [f32] {
        let (Indirect { shape, gemm }, layout) = (&self.words, self.layout);
        let (taps, points, entry) = (shape.taps(), self.points, layout.entry);
        let (start, stride) = layout.locate(0, first);
        let cols = layout.width().min(shape.group_outputs - first);
        // The distance from one point, or one tap, to the next.
        let plane = shape.group_inputs * stride;
        let (panel, plain) = (&packed[start..][..points * plane], &mut plain[..taps * plane]);
        // In half precision, a word along the depth is two points.
        let (depth, rows) = (points / entry, row_pointers(&self.to_taps, points / entry));
        for input in (0..plane).step_by(stride / entry) {
            let b = RowStarts::new(panel[input..].as_ptr(), (plane * entry) as isize);
            let c = RowStarts::new(plain[input..].as_mut_ptr(), plane as isize);
            // SAFETY: `rows` covers the matrix, and each plane has `cols` words from `input` on.
            unsafe { gemm.micro.run(&GemmJob::plain([taps, depth, cols], rows.as_ptr(), b, c)) };
            if !gemm.micro.is_half {
                restore_zeros(&mut plain[input..], plane, cols);
            }
        }
        plain
    }
}

/// Clears the [`NEGLIGIBLE`] taps of `cols` neighbouring kernels, whose taps are `plane` apart.
fn restore_zeros(taps: &mut [f32], plane: usize, cols: usize) {
    const KERNELS: usize = 16;
    for cols in chunks(0..cols, KERNELS) {
        let mut largest = [0.0f32; KERNELS];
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
