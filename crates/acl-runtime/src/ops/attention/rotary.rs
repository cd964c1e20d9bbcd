//! RotaryEmbedding.

use acl_core::internal::ensure;
use acl_core::{
    DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, Window, validate,
};

use super::{SWAP_HEADS, split_heads};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{InF32, expect_float, sort_inputs};
use crate::{Context, Operator};

const NAME: &str = "RotaryEmbedding";

/// Options of [`RotaryEmbedding`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RotaryEmbeddingOptions {
    /// Whether a pair is two neighbours, rather than one element of each half.
    pub interleaved: bool,
    /// How many leading elements of a head are rotated. The default is all.
    pub rotated: Option<usize>,
    /// The number of heads, if `src` is `[batch, length, heads * size]`.
    pub packed_heads: Option<usize>,
}

setters!(RotaryEmbeddingOptions {
    interleaved: bool,
    rotated: impl Into<Option<usize>>,
    packed_heads: impl Into<Option<usize>>
});

/// Rotates pairs of elements in each `f32` head of `[batch, heads, length, size]` by angles that
/// depend on the token's position.
///
/// The cosines and sines are `[batch, length, pairs]`. With `i64` positions of `[batch, length]`,
/// they are tables of `[position, pairs]` instead. The inputs of [`execute`](Operator::execute)
/// are `src`, the cosines, the sines, and the positions if there are any.
///
/// ```
/// use acl_runtime::ops::{RotaryEmbedding, RotaryEmbeddingOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), RotaryEmbeddingOptions::default());
/// let src = TensorView::new(&[1.0f32, 2.0], [1, 1, 1, 2])?;
/// let (cos, sin) = (TensorView::new(&[0.0f32], [1, 1, 1])?, TensorView::new(&[1.0f32], [1, 1, 1])?);
/// let mut dst = Tensor::zeros(RotaryEmbedding::validate(src.info(), cos.info(), None, &options)?)?;
/// let rotary = RotaryEmbedding::new(&ctx, src.info(), cos.info(), None, &options)?;
/// rotary.run(&ctx, src, [cos, sin], None, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [-2.0, 1.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RotaryEmbedding {
    has_positions: bool,
    options: RotaryEmbeddingOptions,
}

/// `[batch, length, heads, size]`, and the number of pairs.
fn check(
    src: &TensorInfo,
    tables: [&TensorInfo; 2],
    positions: Option<&TensorInfo>,
    options: &RotaryEmbeddingOptions,
) -> Result<([usize; 4], usize)> {
    expect_float("src", src)?;
    let dims @ [batch, length, _, size] = match options.packed_heads {
        Some(heads) => split_heads("src", src, heads)?,
        None => validate::rank("src", src, 4).map(|()| SWAP_HEADS.map(|axis| src.shape()[axis]))?,
    };
    let rotated = options.rotated.unwrap_or(size);
    ensure!(
        rotated <= size && rotated.is_multiple_of(2),
        "{rotated} elements of a head of {size} cannot be paired"
    );
    for table in tables {
        expect_float("a table of angles", table)?;
        validate::rank("a table of angles", table, if positions.is_some() { 2 } else { 3 })?;
        ensure!(
            table.shape()[table.rank() - 1] == rotated / 2,
            "a table of angles is {table}, but must have {} columns",
            rotated / 2
        );
        if positions.is_none() {
            named("a table of angles", || table.broadcast_to([batch, length, rotated / 2]))?;
        }
    }
    if let Some(positions) = positions {
        validate::data_type("positions", positions, &[DataType::I64])?;
        named("positions", || positions.broadcast_to([batch, length]))?;
    }
    Ok((dims, rotated / 2))
}

impl RotaryEmbedding {
    /// Checks the operands and describes the result. `table` describes the cosines and the sines.
    pub fn validate(
        src: &TensorInfo,
        table: &TensorInfo,
        positions: Option<&TensorInfo>,
        options: &RotaryEmbeddingOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || check(src, [table; 2], positions, options))?;
        src.dense_like(src.shape(), src.data_type())
    }

    /// Keeps the options.
    pub fn new(
        _ctx: &Context,
        src: &TensorInfo,
        table: &TensorInfo,
        positions: Option<&TensorInfo>,
        options: &RotaryEmbeddingOptions,
    ) -> Result<Self> {
        Self::validate(src, table, positions, options)?;
        configured(
            Self { has_positions: positions.is_some(), options: *options },
            (src, table, options),
        )
    }

    /// Rotates `src` by the angles of the cosines and sines.
    pub fn run<'a>(
        &self,
        ctx: &Context,
        src: TensorView<'a>,
        [cos, sin]: [TensorView<'a>; 2],
        positions: Option<TensorView<'a>>,
        dst: TensorViewMut<'a>,
    ) -> Result<()> {
        match positions {
            Some(positions) => {
                self.execute(ctx, TensorPack::new(&[src, cos, sin, positions], &mut [dst]))
            }
            None => self.execute(ctx, TensorPack::new(&[src, cos, sin], &mut [dst])),
        }
    }

    fn rotate(&self, src: &[f32], cos: &[f32], sin: &[f32], dst: &mut [f32]) {
        let (pairs, angles) = (cos.len(), cos.iter().zip(sin));
        let turn =
            |x: f32, y: f32, (cos, sin): (&f32, &f32)| [x * cos - y * sin, x * sin + y * cos];
        let (dst, rest) = dst.split_at_mut(2 * pairs);
        rest.copy_from_slice(&src[2 * pairs..]);
        if self.options.interleaved {
            for ((to, &[x, y]), angle) in
                dst.as_chunks_mut().0.iter_mut().zip(src.as_chunks().0).zip(angles)
            {
                *to = turn(x, y, angle);
            }
        } else {
            let (xs, ys) = dst.split_at_mut(pairs);
            let from = src.iter().zip(&src[pairs..]);
            for (((to_x, to_y), (&x, &y)), angle) in xs.iter_mut().zip(ys).zip(from).zip(angles) {
                [*to_x, *to_y] = turn(x, y, angle);
            }
        }
    }
}

impl Operator for RotaryEmbedding {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || {
            let ([src, cos, sin], [positions]) = sort_inputs(inputs, [self.has_positions])?;
            check(src, [cos, sin], positions, &self.options)?;
            Ok(vec![src.dense_like(src.shape(), src.data_type())?])
        })
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        _: usize,
    ) -> Result<usize> {
        Ok(inputs
            .iter()
            .take(3)
            .chain(named(NAME, || expect_infos::<1>(outputs))?)
            .map(|info| InF32::ROWS.bytes(info))
            .sum())
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let (main @ [src, cos, sin], [positions]) =
                sort_inputs(pack.inputs, [self.has_positions])?;
            let (dims @ [batch, length, ..], pairs) = check(
                src.info(),
                [cos.info(), sin.info()],
                positions.map(TensorView::info),
                &self.options,
            )?;
            let [dst] = pack.take_outputs()?;
            validate::matches("dst", dst.info(), src.info())?;
            let bytes = main
                .iter()
                .map(TensorView::info)
                .chain([dst.info()])
                .map(|info| InF32::ROWS.bytes(info))
                .sum();
            let mut lease = ctx.lease(pack.workspace, bytes)?;
            let mut workspace = lease.workspace();
            let [src, cos, sin] =
                main.clone().map(|view| InF32::ROWS.read(ctx, view, &mut workspace));
            let (src, tables) = (src?, [cos?, sin?]);
            let positions = positions.map(|view| view.broadcast_to([batch, length])).transpose()?;
            let angles = |table: usize, token: &[usize]| match &positions {
                Some(positions) => {
                    let (position, rows) = (positions.get::<i64>(token)?, tables[table].shape()[0]);
                    ensure!(
                        (0..rows as i64).contains(&position),
                        "position {position} is outside a table of {rows}"
                    );
                    tables[table].select(0, position as usize)?.as_slice::<f32>()
                }
                None => tables[table]
                    .broadcast_to([batch, length, pairs])?
                    .select(0, token[0])?
                    .select(0, token[1])?
                    .as_slice(),
            };

            InF32::ROWS.write(ctx, dst, workspace, |dst, _| {
                let (src, dst) = match self.options.packed_heads {
                    Some(_) => (src.reshape(dims)?, dst.reshape(dims)?),
                    None => (src.permute(&SWAP_HEADS)?, dst.permute(&SWAP_HEADS)?),
                };
                ctx.for_each_tile(dst, &[2, 3], 2, &|cell, mut tile| {
                    let mut heads = src.window(cell)?.rows::<f32>()?.zip(tile.rows_mut::<f32>()?);
                    for token in
                        Window::new(&[cell[0].range().into(), cell[1].range().into()])?.indices()
                    {
                        let (cos, sin) = (angles(0, &token)?, angles(1, &token)?);
                        for (from, mut to) in heads.by_ref().take(dims[2]) {
                            self.rotate(
                                from.as_slice().unwrap_or_default(),
                                cos,
                                sin,
                                to.as_mut_slice().unwrap_or_default(),
                            );
                        }
                    }
                    Ok(())
                })
            })
        })
    }
}
