//! RotaryEmbedding.

use super::sizes::{SWAP_HEADS, by_token};
use crate::operator::prelude::*;

options! {
    /// Options of [`RotaryEmbedding`].
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct RotaryEmbeddingOptions {
        /// Whether a pair is two neighbours, rather than one element of each half.
        pub interleaved: bool = false,
        /// How many leading elements of a head are rotated. The default is all.
        pub rotated: Option<usize> = None,
        /// The number of heads, if `src` is `[batch, length, heads * size]`.
        pub packed_heads: Option<usize> = None,
        /// Whether the tables have a column for each rotated element rather than for each pair, as
        /// they do in most PyTorch models.
        pub angle_for_each_element: bool = false,
    }
}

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

impl RotaryEmbedding {
    /// Checks the operands and describes the result. `table` describes the cosines and the sines.
    pub fn validate(
        src: &TensorInfo,
        table: &TensorInfo,
        positions: Option<&TensorInfo>,
        options: &RotaryEmbeddingOptions,
    ) -> Result<TensorInfo> {
        let inputs: Vec<_> = [src, table, table].into_iter().chain(positions).collect();
        Self { has_positions: positions.is_some(), options: *options }.describe(&inputs)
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
        configured(Self { has_positions: positions.is_some(), options: *options }, (src, options))
    }

    run_methods! {
        /// Rotates `src` by the angles of the cosines and sines.
        run(src, cos_and_sin: [_; 2], positions: Option<_>) -> (dst);
    }

    fn rotate(&self, src: &[f32], cos: &[f32], sin: &[f32], dst: &mut [f32]) {
        let are_apart = self.options.angle_for_each_element;
        let pairs = if are_apart { cos.len() / 2 } else { cos.len() };
        let (dst, rest) = dst.split_at_mut(2 * pairs);
        rest.copy_from_slice(&src[2 * pairs..]);
        if self.options.interleaved {
            for (at, (to, &[x, y])) in
                dst.as_chunks_mut().0.iter_mut().zip(src.as_chunks().0).enumerate()
            {
                let [i, j] = if are_apart { [2 * at, 2 * at + 1] } else { [at; 2] };
                *to = [x * cos[i] - y * sin[i], x * sin[j] + y * cos[j]];
            }
        } else {
            let ((to_xs, to_ys), (xs, ys)) = (dst.split_at_mut(pairs), src.split_at(pairs));
            let from = |first: usize| xs.iter().zip(ys).zip(cos[first..].iter().zip(&sin[first..]));
            for (to, ((x, y), (cos, sin))) in to_xs.iter_mut().zip(from(0)) {
                *to = x * cos - y * sin;
            }
            for (to, ((x, y), (cos, sin))) in to_ys.iter_mut().zip(from(cos.len() - pairs)) {
                *to = x * sin + y * cos;
            }
        }
    }
}

impl Definition for RotaryEmbedding {
    const NAME: &str = "RotaryEmbedding";
    /// `[batch, length, heads, size]`.
    type Plan = [usize; 4];

    fn plan(&self, planner: &mut Planner<'_>) -> Result<[usize; 4]> {
        let ([src, cos, sin], [positions]) = planner.sorted_inputs([self.has_positions])?;
        expect_float("src", src)?;
        let dims @ [batch, length, _, size] = by_token("src", src, self.options.packed_heads)?;
        let rotated = self.options.rotated.unwrap_or(size);
        let has_pairs = rotated <= size && rotated.is_multiple_of(2);
        ensure!(has_pairs, "{rotated} elements of a head of {size} cannot be paired");
        let columns = if self.options.angle_for_each_element { rotated } else { rotated / 2 };
        for table in [cos, sin] {
            expect_float("a table of angles", table)?;
            validate::rank("a table of angles", table, if positions.is_some() { 2 } else { 3 })?;
            let has_columns = table.shape()[table.rank() - 1] == columns;
            ensure!(has_columns, "a table of angles is {table}, but must have {columns} columns");
            if positions.is_none() {
                named("a table of angles", || table.broadcast_to([batch, length, columns]))?;
            }
        }
        if let Some(positions) = positions {
            validate::data_type("positions", positions, &[DataType::I64])?;
            named("positions", || positions.broadcast_to([batch, length]))?;
        }
        planner.output_like("dst", src)?;
        (0..3).for_each(|index| planner.stage_input(index, Staging::F32_ROWS));
        planner.stage_output(0, Staging::F32_ROWS);
        Ok(dims)
    }

    fn compute<'a>(&self, &dims: &[usize; 4], run: &mut Run<'a>) -> Result<()> {
        let (([src, cos, sin], [dst]), [batch, length, heads, _]) = (run.operands(), dims);
        let positions =
            run.optional_input(3).map(|view| view.broadcast_to([batch, length])).transpose()?;
        let (src, dst) = match self.options.packed_heads {
            Some(_) => (src.reshape(dims)?, dst.reshape(dims)?),
            None => (src.permute(&SWAP_HEADS)?, dst.permute(&SWAP_HEADS)?),
        };
        run.ctx.for_each_tile(dst, &[2, 3], 2, &|cell, mut tile| {
            let mut rows = src.window(cell)?.rows::<f32>()?.zip(tile.rows_mut::<f32>()?);
            for token in Window::new(&[cell[0].range().into(), cell[1].range().into()])?.indices() {
                let position = positions.as_ref().map(|all| all.get::<i64>(&token)).transpose()?;
                let angles = |table: &TensorView<'a>| match position {
                    Some(position) => {
                        let rows = table.shape()[0];
                        let is_inside = (0..rows as i64).contains(&position);
                        ensure!(is_inside, "position {position} is outside a table of {rows}");
                        table.select(0, position as usize)?.as_slice::<f32>()
                    }
                    None => {
                        let table = table.broadcast_to([batch, length, table.shape()[2]])?;
                        table.select(0, token[0])?.select(0, token[1])?.as_slice()
                    }
                };
                let (cos, sin) = (angles(cos)?, angles(sin)?);
                for (from, mut to) in rows.by_ref().take(heads) {
                    let (from, to) =
                        from.as_slice().zip(to.as_mut_slice()).expect("the rows were staged");
                    self.rotate(from, cos, sin, to);
                }
            }
            Ok(())
        })
    }
}
