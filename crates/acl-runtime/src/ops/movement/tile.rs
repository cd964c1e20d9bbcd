//! Tile.

use crate::operator::prelude::*;

/// Repeats a tensor of any type along each of its axes.
///
/// ```
/// use acl_runtime::ops::Tile;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[1, 2u8], [1, 2])?);
/// let mut dst = Tensor::zeros(Tile::validate(src.info(), &[2, 2])?)?;
/// Tile::new(&ctx, src.info(), &[2, 2])?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [1, 2, 1, 2, 1, 2, 1, 2]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tile {
    repeats: Vec<usize>,
}

typed_methods! {
    /// There must be a count for each axis.
    Tile(src; repeats: &[usize]), |_| Self { repeats: repeats.into() }
}

impl Definition for Tile {
    const NAME: &str = "Tile";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([src], repeats) = (planner.inputs()?, &self.repeats);
        ensure!(repeats.len() == src.rank(), "src is {src}, but the repeats are {repeats:?}");
        let dims: PerAxis<_> =
            src.shape().iter().zip(repeats).map(|(dim, &n)| dim.saturating_mul(n)).collect();
        planner.output("dst", src.dense_like(dims, src.data_type())?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        repeat(run.ctx, 0, run.input(0), run.output(0))
    }
}

/// Makes the first copy along `axis`, and then doubles what is there until the axis is full.
fn repeat(
    ctx: &Context,
    axis: usize,
    src: &TensorView<'_>,
    mut dst: TensorViewMut<'_>,
) -> Result<()> {
    let Some(&size) = src.shape().get(axis) else { return copy_strided(ctx, src, dst) };
    let total = dst.shape()[axis];
    // The copy broadcasts an axis of size one by itself.
    let mut filled = if size == 1 { total } else { size };
    repeat(ctx, axis + 1, src, dst.view_mut().narrow(axis, 0..filled)?)?;
    while filled < total {
        let (done, rest) = dst.view_mut().split_at(axis, filled)?;
        let len = filled.min(total - filled);
        copy_strided(ctx, &done.view().narrow(axis, 0..len)?, rest.narrow(axis, 0..len)?)?;
        filled += len;
    }
    Ok(())
}
