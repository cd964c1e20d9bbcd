//! Operators that move elements without arithmetic, all on one strided-copy engine.

/// Implements [`Operator`](crate::Operator) for a type with one output and no workspace, from its
/// `describe(&self, inputs) -> Result<TensorInfo>` and `compute(&self, ctx, inputs, dst)`.
macro_rules! movement_operator {
    ($type:ty, $name:expr) => {
        impl $crate::Operator for $type {
            fn name(&self) -> &str {
                $name
            }

            fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
                named($name, || Ok(vec![self.describe(inputs)?]))
            }

            fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
                named($name, || {
                    let [dst] = pack.take_outputs()?;
                    acl_core::validate::matches("dst", dst.info(), &self.describe(pack.inputs)?)?;
                    if dst.info().is_empty() { Ok(()) } else { self.compute(ctx, pack.inputs, dst) }
                })
            }
        }
    };
}

mod concat;
mod copy;
mod depth_space;
mod engine;
mod fill;
mod pad;
mod range;
mod tile;
mod trilu;

pub use concat::Concat;
pub use copy::TensorCopy;
pub use depth_space::{BlockOrder, DepthToSpace, SpaceToDepth};
pub(crate) use engine::copy_strided;
use engine::zero;
pub use fill::Fill;
pub use pad::{Pad, PadMode, PadOptions};
pub use range::Range;
pub use tile::Tile;
pub use trilu::{Triangle, Trilu};
