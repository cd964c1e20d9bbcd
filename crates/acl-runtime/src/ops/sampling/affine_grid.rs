//! AffineGrid.

use crate::operator::prelude::*;

options! {
    /// Options of [`AffineGrid`].
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct AffineGridOptions {
        /// The height and the width of the grid, after its depth if it has one.
        pub size: Vec<usize>,
        /// Whether -1 and 1 are the centres of the outermost pixels, or their outer edges.
        pub align_corners: bool = false,
    }

    /// With -1 and 1 at the edges.
    pub fn new(size: impl Into<Vec<usize>>);
}

/// The grid with which [`GridSample`](super::GridSample) transforms images by affine matrices.
///
/// `matrices` is `[batch, 2, 3]` or `[batch, 3, 4]` of any float type, and acts on `(x, y, 1)` or
/// `(x, y, z, 1)`. The result is `[batch, size..., 2 or 3]`, and is computed in f64.
///
/// ```
/// use acl_runtime::ops::{AffineGrid, AffineGridOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), AffineGridOptions::new([1, 2]));
/// let shift = TensorView::new(&[1.0f32, 0.0, 0.0, 0.0, 1.0, 0.25], [1, 2, 3])?;
/// let mut grid = Tensor::zeros(AffineGrid::validate(shift.info(), &options)?)?;
/// AffineGrid::new(&ctx, shift.info(), &options)?.run(&ctx, shift, grid.view_mut())?;
/// assert_eq!(grid.as_slice::<f32>()?, [-0.5, 0.25, 0.5, 0.25]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AffineGrid {
    options: AffineGridOptions,
}

typed_methods! {
    AffineGrid(matrices; options: &AffineGridOptions), |_| Self { options: options.clone() }
}

impl AffineGrid {
    /// Where the centre of a pixel lies between -1 and 1.
    fn coordinate(&self, index: usize, size: usize) -> f64 {
        match self.options.align_corners {
            true if size == 1 => 0.0,
            true => (2 * index) as f64 / (size - 1) as f64 - 1.0,
            false => (2 * index + 1) as f64 / size as f64 - 1.0,
        }
    }
}

impl Definition for AffineGrid {
    const NAME: &str = "AffineGrid";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([matrices], size) = (planner.inputs()?, &self.options.size);
        expect_real("matrices", matrices)?;
        ensure!(matches!(size.len(), 2 | 3), "size is {size:?}, but must have two axes or three");
        validate::rank("matrices", matrices, 3)?;
        let batch = matrices.shape()[0];
        validate::shape("matrices", matrices, &[batch, size.len(), size.len() + 1])?;
        let dims: PerAxis<_> = [batch].iter().chain(size).chain(&[size.len()]).copied().collect();
        planner.output("dst", encoded_like(Shape::new(dims)?, matrices)?)?;
        planner.stage_all(Staging::CONTIGUOUS.of(DataType::F64));
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (([matrices], [dst]), size) = (run.operands(), &self.options.size);
        let (matrices, dst) = (matrices.as_slice::<f64>()?, dst.into_slice::<f64>()?);
        let (axes, width) = (size.len(), size[size.len() - 1]);
        run.ctx.for_each(dst.len(), Chunks::new(dst, width * axes), |(mut line, places)| {
            // The number of the line holds those of its row, its plane and its image.
            let mut point = [1.0; 4];
            for (coordinate, &size) in point[1..].iter_mut().zip(size.iter().rev().skip(1)) {
                (*coordinate, line) = (self.coordinate(line % size, size), line / size);
            }
            let matrix = &matrices[line * axes * (axes + 1)..];
            for (column, place) in places.chunks_exact_mut(axes).enumerate() {
                point[0] = self.coordinate(column, width);
                for (result, row) in place.iter_mut().zip(matrix.chunks_exact(axes + 1)) {
                    *result = row.iter().zip(point).map(|(weight, x)| weight * x).sum();
                }
            }
            Ok(())
        })
    }
}
