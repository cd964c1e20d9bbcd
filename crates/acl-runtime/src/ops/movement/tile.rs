//! Tile.

use acl_core::internal::{PerAxis, ensure};
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};

use super::copy_strided;
use crate::operator::{configured, named};
use crate::ops::infos_of;
use crate::{Context, Operator};

const NAME: &str = "Tile";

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

impl Tile {
    /// Checks that there is a count for each axis, and describes the result.
    pub fn validate(src: &TensorInfo, repeats: &[usize]) -> Result<TensorInfo> {
        named(NAME, || Self { repeats: repeats.into() }.describe(&[src]))
    }

    /// Keeps the counts.
    pub fn new(_ctx: &Context, src: &TensorInfo, repeats: &[usize]) -> Result<Self> {
        Self::validate(src, repeats)?;
        configured(Self { repeats: repeats.into() }, (src, repeats))
    }

    /// Writes the copies to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    fn describe(&self, inputs: &[impl AsRef<TensorInfo>]) -> Result<TensorInfo> {
        let ([src], repeats) = (infos_of(inputs)?, &self.repeats);
        ensure!(repeats.len() == src.rank(), "src is {src}, but the repeats are {repeats:?}");
        let dims: PerAxis<_> =
            src.shape().iter().zip(repeats).map(|(dim, &n)| dim.saturating_mul(n)).collect();
        src.dense_like(dims, src.data_type())
    }

    fn compute(
        &self,
        ctx: &Context,
        inputs: &[TensorView<'_>],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        repeat_from(ctx, 0, &inputs[0], dst)
    }
}

/// Makes the first copy along `axis`, and then doubles what is there until the axis is full.
fn repeat_from(
    ctx: &Context,
    axis: usize,
    src: &TensorView<'_>,
    mut dst: TensorViewMut<'_>,
) -> Result<()> {
    let Some(&size) = src.shape().get(axis) else { return copy_strided(ctx, src, dst) };
    // The copy broadcasts an axis of size one by itself.
    let (mut filled, total) = (if size == 1 { dst.shape()[axis] } else { size }, dst.shape()[axis]);
    repeat_from(ctx, axis + 1, src, dst.view_mut().narrow(axis, 0..filled)?)?;
    while filled < total {
        let ((done, rest), len) =
            (dst.view_mut().split_at(axis, filled)?, filled.min(total - filled));
        copy_strided(ctx, &done.view().narrow(axis, 0..len)?, rest.narrow(axis, 0..len)?)?;
        filled += len;
    }
    Ok(())
}

single_output_operator!(Tile, NAME);
