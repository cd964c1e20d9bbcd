//! DepthToSpace and SpaceToDepth.

use acl_core::internal::ensure;
use acl_core::{Layout, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};

use super::copy_strided;
use crate::operator::{configured, named};
use crate::ops::infos_of;
use crate::{Context, Operator};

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
struct Blocks {
    size: usize,
    order: BlockOrder,
}

/// The axes in the order batch, channels, height, width.
fn nchw(info: &TensorInfo) -> [usize; 4] {
    if info.layout() == Layout::Nhwc { [0, 3, 1, 2] } else { [0, 1, 2, 3] }
}

impl Blocks {
    /// Describes the other tensor, given the deep one or the wide one.
    fn counterpart(self, inputs: &[impl AsRef<TensorInfo>], is_deep: bool) -> Result<TensorInfo> {
        let ([src], size) = (infos_of(inputs)?, self.size);
        validate::rank("src", src, 4)?;
        let (mut dims, factors) = ([0; 4], [1, size.saturating_mul(size), size, size]);
        for (place, (axis, factor)) in nchw(src).into_iter().zip(factors).enumerate() {
            let (dim, shrinks) = (src.shape()[axis], is_deep == (place == 1));
            ensure!(
                size > 0 && (!shrinks || dim.is_multiple_of(factor)),
                "src is {src}, which has no blocks of {size}"
            );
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

    fn copy(
        self,
        ctx: &Context,
        src: &TensorView<'_>,
        dst: TensorViewMut<'_>,
        from_deep: bool,
    ) -> Result<()> {
        let axes = nchw(src.info());
        let (src, dst) = (src.permute(&axes)?, dst.permute(&axes)?);
        let deep = if from_deep { src.shape() } else { dst.shape() };
        let mut forms = self.split(std::array::from_fn(|axis| deep[axis]));
        forms.rotate_left(usize::from(!from_deep));
        let [from, to] = forms;
        copy_strided(
            ctx,
            &src.reshape(from.0)?.permute(&from.1)?,
            dst.reshape(to.0)?.permute(&to.1)?,
        )
    }
}

macro_rules! block_move {
    ($(#[$doc:meta])* $name:ident, from_deep: $from_deep:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name(Blocks);

        impl $name {
            /// Checks that `src` divides into blocks of `size` by `size`, and describes the result.
            pub fn validate(src: &TensorInfo, size: usize, order: BlockOrder) -> Result<TensorInfo> {
                named(stringify!($name), || Self(Blocks { size, order }).describe(&[src]))
            }

            /// Keeps the size and the order.
            pub fn new(_ctx: &Context, src: &TensorInfo, size: usize, order: BlockOrder) -> Result<Self> {
                Self::validate(src, size, order)?;
                configured(Self(Blocks { size, order }), (src, size, order))
            }

            /// Moves the elements of `src` to `dst`.
            pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
                self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
            }

            fn describe(&self, inputs: &[impl AsRef<TensorInfo>]) -> Result<TensorInfo> {
                self.0.counterpart(inputs, $from_deep)
            }

            fn compute(&self, ctx: &Context, inputs: &[TensorView<'_>], dst: TensorViewMut<'_>) -> Result<()> {
                self.0.copy(ctx, &inputs[0], dst, $from_deep)
            }
        }

        single_output_operator!($name, stringify!($name));
    };
}

block_move! {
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
    DepthToSpace, from_deep: true
}

block_move! {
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
    SpaceToDepth, from_deep: false
}
