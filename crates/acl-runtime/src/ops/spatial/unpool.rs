//! MaxUnpool.

use crate::numeric::stored_zero;
use crate::operator::prelude::*;

/// Puts the results of max pooling back where they came from, among zeros.
///
/// The inputs are `src`, of any type, and the `indices` that [`Pool`](super::Pool) gave with it. Of
/// elements with the same index, the last counts.
///
/// ```
/// use acl_runtime::ops::MaxUnpool;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let src = TensorView::new(&[5.0f32, 4.0], [1, 1, 2])?;
/// let indices = TensorView::new(&[1i64, 2], [1, 1, 2])?;
/// let mut dst = Tensor::zeros(MaxUnpool::validate(src.info(), indices.info(), &[4])?)?;
/// MaxUnpool::new(&ctx, src.info(), indices.info(), &[4])?.run(&ctx, src, indices, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.0, 5.0, 4.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MaxUnpool {
    size: Vec<usize>,
}

/// The axes in the order that indices count in: batch, channels, spatial axes.
fn index_order(src: &TensorInfo) -> PerAxis<usize> {
    let mut order: PerAxis<_> = (0..src.rank()).collect();
    if src.layout() == Layout::Nhwc {
        order[1..].rotate_right(1);
    }
    order
}

typed_methods! {
    /// Its spatial axes have this `size`. In a run, an index outside it is an error.
    MaxUnpool(src, indices; size: &[usize]), |_| Self { size: size.into() }
}

impl Definition for MaxUnpool {
    const NAME: &str = "MaxUnpool";
    type Plan = PerAxis<usize>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<PerAxis<usize>> {
        let ([src, indices], size) = (planner.inputs()?, &self.size);
        ensure!(src.rank() == size.len() + 2, "src is {src}, but the spatial size is {size:?}");
        validate::data_type("indices", indices, &[DataType::I64])?;
        validate::shape("indices", indices, &src.shape())?;
        let (order, mut dims) = (index_order(src), PerAxis::from(&*src.shape()));
        order[2..].iter().zip(size).for_each(|(&axis, &len)| dims[axis] = len);
        planner.output("dst", src.dense_like(dims, src.data_type())?.with_memory_order(&order)?)?;
        planner.stage_all(Staging::CONTIGUOUS.in_order(&order));
        Ok(order)
    }

    fn compute(&self, order: &PerAxis<usize>, run: &mut Run<'_>) -> Result<()> {
        for_element_type!(run.input(0).info().data_type(), T => scatter::<T>(order, run))
    }
}

/// Threads take whole planes, unless an index leaves its own, which none from pooling does.
fn scatter<T: Convert>(order: &[usize], run: &mut Run<'_>) -> Result<()> {
    let ([src, indices], [dst]) = run.operands();
    let (src, dst) = (src.permute(order)?, dst.permute(order)?.into_slice::<T>()?);
    let indices = indices.permute(order)?.as_slice::<i64>()?;
    let (planes, zero) = (src.shape()[0] * src.shape()[1], stored_zero::<T>(src.info()));
    let src = src.as_slice::<T>()?;
    let (total, from, to) = (dst.len(), src.len() / planes, dst.len() / planes);
    let stays = |(plane, indices): (usize, &[i64])| {
        indices.iter().all(|&index| (index as u64).wrapping_sub((plane * to) as u64) < to as u64)
    };
    let is_local = indices.chunks(from.max(1)).enumerate().all(stays);
    let (from, to) = if is_local { (from, to) } else { (src.len(), total) };
    run.ctx.for_each(total, Chunks::new(dst, to), |(plane, dst)| {
        dst.fill(zero);
        for (&index, &value) in indices[plane * from..][..from].iter().zip(&src[plane * from..]) {
            match usize::try_from(index).ok().and_then(|index| dst.get_mut(index - plane * to)) {
                Some(element) => *element = value,
                None => bail!("indices has {index}, but dst has {total} elements"),
            }
        }
        Ok(())
    })
}
