//! Gather.

use acl_core::internal::Chunks;
use acl_core::{
    Element, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, for_element_type, validate,
};

use super::Indexing;
use crate::numeric::{Convert, encoded_like, stored_zero};
use crate::operator::{configured, expect_infos, named};
use crate::ops::Adjacent;
use crate::{Context, Operator};

const NAME: &str = "Gather";

/// Options of [`Gather`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GatherOptions {
    /// What an index selects.
    pub indexing: Indexing,
    /// Whether an index out of range gives zeros, as in Arm Compute Library, instead of an error.
    pub zeros_out_of_range: bool,
}

setters!(GatherOptions { zeros_out_of_range: bool });

impl GatherOptions {
    /// An index out of range is an error.
    pub fn new(indexing: Indexing) -> Self {
        Self { indexing, zeros_out_of_range: false }
    }
}

impl From<Indexing> for GatherOptions {
    fn from(indexing: Indexing) -> Self {
        Self::new(indexing)
    }
}

/// Reads the slices or elements that indices select from a tensor of any type.
///
/// ```
/// use acl_runtime::ops::{Gather, Indexing};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, rows) = (Context::default(), Indexing::Slices { axis: 0 });
/// let table = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0], [3, 2])?;
/// let indices = TensorView::new(&[-1, 0i64], [2])?;
/// let mut dst = Tensor::zeros(Gather::validate(table.info(), indices.info(), rows)?)?;
/// Gather::new(&ctx, table.info(), indices.info(), rows)?.run(&ctx, table, indices, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [5.0, 6.0, 1.0, 2.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gather {
    options: GatherOptions,
}

impl Gather {
    /// Checks the operands and describes the result. Indices are `i64`, `i32` or `u32`.
    pub fn validate(
        src: &TensorInfo,
        indices: &TensorInfo,
        options: impl Into<GatherOptions>,
    ) -> Result<TensorInfo> {
        named(NAME, || encoded_like(options.into().indexing.select(src, indices)?.shape, src))
    }

    /// Keeps the options.
    pub fn new(
        _ctx: &Context,
        src: &TensorInfo,
        indices: &TensorInfo,
        options: impl Into<GatherOptions>,
    ) -> Result<Self> {
        let options = options.into();
        Self::validate(src, indices, options)?;
        configured(Self { options }, (src, indices, options))
    }

    /// Copies what `indices` select to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        indices: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, indices], &mut [dst]))
    }

    /// A table of all the positions would be larger than the result, so each is used at once.
    fn take_elements<T: Convert>(
        &self,
        ctx: &Context,
        [src, indices]: [&TensorView<'_>; 2],
        dst: &mut [T],
    ) -> Result<()> {
        const CHUNK: usize = 1024;
        let GatherOptions { indexing, zeros_out_of_range } = self.options;
        let (values, zero): (&[T], T) = (src.as_slice()?, stored_zero(src.info()));
        ctx.for_each(4 * dst.len(), Chunks::new(dst, CHUNK), |(chunk, dst)| {
            let positions = &mut [0; CHUNK][..dst.len()];
            indexing.locate(
                &src.shape(),
                (indices, zeros_out_of_range),
                chunk * CHUNK,
                positions,
            )?;
            take_singly(values, positions, zero, dst);
            Ok(())
        })
    }

    fn workspace(&self, src: &TensorInfo, indices: &TensorInfo, dst: &TensorInfo) -> Result<usize> {
        let selection = self.options.indexing.select(src, indices)?;
        let positions = match self.options.indexing {
            Indexing::Elements { .. } => Adjacent::All.bytes(indices),
            _ => Indexing::workspace_size(&selection, indices),
        };
        Ok(positions + Adjacent::All.total([src, dst]))
    }
}

impl Operator for Gather {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src, indices] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, indices, self.options.indexing)?])
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        _: usize,
    ) -> Result<usize> {
        named(NAME, || {
            let ([src, indices], [dst]) = (expect_infos(inputs)?, expect_infos(outputs)?);
            self.workspace(src, indices, dst)
        })
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let ([src, indices], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
            let (selection, data_type) =
                (self.options.indexing.select(src.info(), indices.info())?, src.info().data_type());
            validate::matches("dst", dst.info(), &TensorInfo::new(selection.shape, data_type)?)?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(src.info(), indices.info(), dst.info())?)?;
            let mut workspace = lease.workspace();
            let src = Adjacent::All.read(ctx, src.clone(), &mut workspace)?;
            if let Indexing::Elements { .. } = self.options.indexing {
                let indices = Adjacent::All.read(ctx, indices.clone(), &mut workspace)?;
                return Adjacent::All.write(ctx, dst, workspace, |dst, _| {
                    for_element_type!(data_type, T => self.take_elements::<T>(ctx, [&src, &indices], dst.into_slice()?))
                });
            }
            let positions = self.options.indexing.positions(
                ctx,
                src.info(),
                (indices, self.options.zeros_out_of_range),
                &mut workspace,
            )?;
            let form = [selection.slices, selection.slice_len];
            Adjacent::All.write(ctx, dst, workspace, |dst, _| {
                for_element_type!(data_type, T => take_slices::<T>(ctx, src.as_slice()?, form, positions, stored_zero(src.info()), dst.into_slice()?))
            })
        })
    }
}

/// For each outer index of `src`, which is `[outer, slices, len]`, copies the slices at
/// `positions`. A position beyond the slices gives `fallback`.
pub(crate) fn take_slices<T: Element>(
    ctx: &Context,
    src: &[T],
    [slices, len]: [usize; 2],
    positions: &[usize],
    fallback: T,
    dst: &mut [T],
) -> Result<()> {
    let per_chunk = 4096usize.div_ceil(len.max(1));
    ctx.for_each(dst.len(), Chunks::new(dst, per_chunk * len), |(chunk, mut dst)| {
        let (mut outer, mut first) =
            (chunk * per_chunk / positions.len(), chunk * per_chunk % positions.len());
        while !dst.is_empty() {
            let (run, rest) = dst.split_at_mut(dst.len().min((positions.len() - first) * len));
            let (src, positions) =
                (&src[outer * slices * len..][..slices * len], &positions[first..]);
            if len == 1 {
                take_singly(src, positions, fallback, run);
            } else {
                for (to, &at) in run.chunks_exact_mut(len).zip(positions) {
                    if at < slices {
                        to.copy_from_slice(&src[at * len..][..len])
                    } else {
                        to.fill(fallback)
                    }
                }
            }
            (dst, outer, first) = (rest, outer + 1, 0);
        }
        Ok(())
    })
}

fn take_singly<T: Copy>(src: &[T], positions: &[usize], fallback: T, dst: &mut [T]) {
    dst.iter_mut().zip(positions).for_each(|(to, &at)| *to = *src.get(at).unwrap_or(&fallback));
}
