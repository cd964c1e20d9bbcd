//! MaxUnpool.

use acl_core::internal::{Chunks, PerAxis};
use acl_core::{
    DataType, Element, Layout, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, bail,
    ensure, for_element_type, validate,
};

use crate::numeric::stored_zero;
use crate::operator::configured;
use crate::ops::{Adjacent, FixedArity, Run, fixed_arity_operator};
use crate::{Context, Operator};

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

impl MaxUnpool {
    /// Describes the result, whose spatial axes have this `size`.
    pub fn validate(src: &TensorInfo, indices: &TensorInfo, size: &[usize]) -> Result<TensorInfo> {
        Self { size: size.into() }.check([src, indices]).map(|[dst]| dst)
    }

    /// Keeps the size.
    pub fn new(
        _ctx: &Context,
        src: &TensorInfo,
        indices: &TensorInfo,
        size: &[usize],
    ) -> Result<Self> {
        Self::validate(src, indices, size)?;
        configured(Self { size: size.into() }, (src, size))
    }

    /// Fills `dst`. An index outside it is an error.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        indices: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, indices], &mut [dst]))
    }
}

impl FixedArity<2, 1> for MaxUnpool {
    const NAME: &str = "MaxUnpool";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, [src, indices]: [&TensorInfo; 2]) -> Result<[TensorInfo; 1]> {
        let size = &self.size;
        ensure!(src.rank() == size.len() + 2, "src is {src}, but the spatial size is {size:?}");
        validate::data_type("indices", indices, &[DataType::I64])?;
        validate::shape("indices", indices, &src.shape())?;
        let (order, mut dims) = (index_order(src), PerAxis::from(&*src.shape()));
        order[2..].iter().zip(size).for_each(|(&axis, &len)| dims[axis] = len);
        Ok([src.dense_like(dims, src.data_type())?.with_memory_order(&order)?])
    }

    fn workspace(
        &self,
        [src, indices]: [&TensorInfo; 2],
        [dst]: [&TensorInfo; 1],
        _threads: usize,
    ) -> Result<usize> {
        let bytes = |info: &TensorInfo| Ok(Adjacent::All.bytes(&info.permute(&index_order(src))?));
        [src, indices, dst].into_iter().map(bytes).sum()
    }

    fn compute<'a>(
        &self,
        Run { ctx, mut workspace, .. }: Run<'a>,
        inputs: &[TensorView<'a>; 2],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        let order = index_order(inputs[0].info());
        let [src, indices] =
            [0, 1].map(|at| Adjacent::All.read(ctx, inputs[at].permute(&order)?, &mut workspace));
        let (src, indices) = (src?, indices?.as_slice()?);
        let planes = src.shape()[0] * src.shape()[1];
        Adjacent::All.write(ctx, dst.permute(&order)?, workspace, |dst, _| {
            for_element_type!(src.info().data_type(), T => {
                scatter::<T>(ctx, (src.as_slice()?, stored_zero(src.info())), indices, planes, dst.into_slice()?)
            })
        })
    }
}

/// Threads take whole planes, unless an index leaves its own, which none from pooling does.
fn scatter<T: Element>(
    ctx: &Context,
    (src, zero): (&[T], T),
    indices: &[i64],
    planes: usize,
    dst: &mut [T],
) -> Result<()> {
    let (total, from, to) = (dst.len(), src.len() / planes, dst.len() / planes);
    let stays = |(plane, indices): (usize, &[i64])| {
        indices.iter().all(|&index| (index as u64).wrapping_sub((plane * to) as u64) < to as u64)
    };
    let is_local = indices.chunks(from.max(1)).enumerate().all(stays);
    let (from, to) = if is_local { (from, to) } else { (src.len(), total) };
    ctx.for_each(total, Chunks::new(dst, to), |(plane, dst)| {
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

fixed_arity_operator!(MaxUnpool);
