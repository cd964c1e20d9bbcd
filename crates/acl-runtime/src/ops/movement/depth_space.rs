//! DepthToSpace and SpaceToDepth.

use crate::operator::prelude::*;

/// Where the pixels of a block lie among the channels of the deep tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockOrder {
    /// Each pixel's channels are neighbours: ONNX's DCR, and TensorFlow's order.
    #[default]
    ChannelsInner,
    /// Each channel's pixels are neighbours: ONNX's CRD, and PyTorch's pixel shuffle.
    PixelsInner,
}

/// The correspondence between a deep tensor and a wide one.
#[derive(Clone, Copy, Debug)]
struct PixelBlocks {
    size: usize,
    order: BlockOrder,
}

/// The axes in the order batch, channels, height, width.
fn nchw(info: &TensorInfo) -> [usize; 4] {
    if info.layout() == Layout::Nhwc { [0, 3, 1, 2] } else { [0, 1, 2, 3] }
}

impl PixelBlocks {
    /// Describes the other tensor, given the deep one or the wide one.
    fn counterpart(self, src: &TensorInfo, is_deep: bool) -> Result<TensorInfo> {
        let size = self.size;
        validate::rank("src", src, 4)?;
        let (mut dims, factors) = ([0; 4], [1, size.saturating_mul(size), size, size]);
        for (place, (axis, factor)) in nchw(src).into_iter().zip(factors).enumerate() {
            let (dim, shrinks) = (src.shape()[axis], is_deep == (place == 1));
            let divides = size > 0 && (!shrinks || dim.is_multiple_of(factor));
            ensure!(divides, "src is {src}, which has no blocks of {size}");
            dims[axis] = if shrinks { dim / factor } else { dim.saturating_mul(factor) };
        }
        src.dense_like(dims, src.data_type())
    }

    /// For the deep tensor and the wide one, a shape with the blocks as axes of their own, and
    /// the order of those axes in which the two correspond.
    fn split(self, [batch, channels, height, width]: [usize; 4]) -> [([usize; 6], [usize; 6]); 2] {
        let (size, wide) = (self.size, channels / self.size / self.size);
        let deep = match self.order {
            BlockOrder::ChannelsInner => {
                ([batch, size, size, wide, height, width], [0, 3, 4, 1, 5, 2])
            }
            BlockOrder::PixelsInner => {
                ([batch, wide, size, size, height, width], [0, 1, 4, 2, 5, 3])
            }
        };
        [deep, ([batch, wide, height, size, width, size], [0, 1, 2, 3, 4, 5])]
    }

    fn copy(self, run: &mut Run<'_>, from_deep: bool) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let axes = nchw(src.info());
        let (src, dst) = (src.permute(&axes)?, dst.permute(&axes)?);
        let deep = if from_deep { src.shape() } else { dst.shape() };
        let mut forms = self.split(std::array::from_fn(|axis| deep[axis]));
        forms.rotate_left(usize::from(!from_deep));
        let [(src_dims, src_order), (dst_dims, dst_order)] = forms;
        let src = src.reshape(src_dims)?.permute(&src_order)?;
        copy_strided(run.ctx, &src, dst.reshape(dst_dims)?.permute(&dst_order)?)
    }
}

/// Spreads the channels of images of any type over square blocks of pixels.
///
/// ```
/// use acl_runtime::ops::{BlockOrder, DepthToSpace};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, order) = (Context::default(), BlockOrder::default());
/// let src = TensorView::new(&[1, 2, 3, 4, 5, 6, 7, 8u8], [1, 4, 1, 2])?;
/// let mut dst = Tensor::zeros(DepthToSpace::validate(src.info(), 2, order)?)?;
/// DepthToSpace::new(&ctx, src.info(), 2, order)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [1, 3, 2, 4, 5, 7, 6, 8]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DepthToSpace(PixelBlocks);

typed_methods! {
    /// `src` must divide into blocks of `size` by `size`.
    DepthToSpace(src; size: usize, order: BlockOrder), |_| Self(PixelBlocks { size, order })
}

impl Definition for DepthToSpace {
    const NAME: &str = "DepthToSpace";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        planner.output("dst", self.0.counterpart(src, true)?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        self.0.copy(run, true)
    }
}

/// Gathers square blocks of pixels into channels: the inverse of [`DepthToSpace`].
///
/// ```
/// use acl_runtime::ops::{BlockOrder, SpaceToDepth};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, order) = (Context::default(), BlockOrder::default());
/// let src = TensorView::new(&[1, 3, 2, 4, 5, 7, 6, 8u8], [1, 1, 2, 4])?;
/// let mut dst = Tensor::zeros(SpaceToDepth::validate(src.info(), 2, order)?)?;
/// SpaceToDepth::new(&ctx, src.info(), 2, order)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [1, 2, 3, 4, 5, 6, 7, 8]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SpaceToDepth(PixelBlocks);

typed_methods! {
    /// `src` must divide into blocks of `size` by `size`.
    SpaceToDepth(src; size: usize, order: BlockOrder), |_| Self(PixelBlocks { size, order })
}

impl Definition for SpaceToDepth {
    const NAME: &str = "SpaceToDepth";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        planner.output("dst", self.0.counterpart(src, false)?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        self.0.copy(run, false)
    }
}
