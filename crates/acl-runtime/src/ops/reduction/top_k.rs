//! TopK.

use acl_kernels::internal::{Block, BlockMut};

use crate::operator::prelude::*;
use crate::parallel::parts_for;

/// Elements are compared with the worst of the best so far this many at a time, in vectors.
const CHUNK: usize = 32;

/// So few of a short line are found by insertion.
const FEW: usize = 8;

options! {
    /// What a [`TopK`] looks for.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct TopKOptions {
        /// How many elements of each line.
        pub k: usize,
        /// The axis, counted from the end if it is negative. The default is the last.
        pub axis: isize = -1,
        /// Whether they are the largest, as is the default, rather than the smallest.
        pub largest: bool = true,
    }

    /// The `k` largest along the last axis.
    pub fn new(k: usize);
}

/// Finds the largest or smallest elements along an axis, of any type, and their indices as i64.
///
/// The best comes first, and so does the first of equals. NaN counts as larger than any number.
///
/// ```
/// use acl_runtime::ops::{TopK, TopKOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), TopKOptions::new(2));
/// let src = TensorView::new(&[0.1f32, 0.6, 0.3], [3])?;
/// let [values, indices] = TopK::validate(src.info(), &options)?;
/// let (mut values, mut indices) = (Tensor::zeros(values)?, Tensor::zeros(indices)?);
/// TopK::new(&ctx, src.info(), &options)?.run(&ctx, src, values.view_mut(), indices.view_mut())?;
/// assert_eq!(values.as_slice::<f32>()?, [0.6, 0.3]);
/// assert_eq!(indices.as_slice::<i64>()?, [1, 2]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TopK {
    options: TopKOptions,
}

typed_methods! {
    TopK(src; options: &TopKOptions) -> (values, indices): [TensorInfo; 2],
    |_| Self { options: *options }
}

impl TopK {
    /// The order of the axes that puts the searched one last.
    fn order(&self, rank: usize) -> Result<PerAxis<usize>> {
        let axis = validate::axis(self.options.axis, rank)?;
        Ok((0..rank).filter(|&other| other != axis).chain([axis]).collect())
    }

    /// The indices of the best of `line`, in linear time: whenever the shortlist fills it is cut
    /// back to `k`, and from then on only what beats the worst of those joins it.
    fn select<'l, T: Convert>(
        &self,
        line: &[T],
        list: &'l mut [u128],
    ) -> impl Iterator<Item = usize> + use<'l, T> {
        let TopKOptions { k, largest, .. } = self.options;
        // An entry is a rank above an index, so that the smallest entry is the best.
        let flip = if largest { u64::MAX } else { 0 };
        let entry = |index: usize| u128::from(rank(line[index]) ^ flip) << 64 | index as u128;
        let best = |list: &'l [u128]| list[..k].iter().map(|&entry| entry as usize);
        if k <= FEW && line.len() <= 2 * CHUNK {
            // Each entry sinks through the best so far, with no branch to mispredict.
            list[..k].fill(u128::MAX);
            for mut new in (0..line.len()).map(entry) {
                list[..k].iter_mut().for_each(|old| (*old, new) = (new.min(*old), new.max(*old)));
            }
            return best(list);
        }
        let (mut len, mut bar) = (0, None);
        for (start, chunk) in (0usize..).step_by(CHUNK).zip(line.chunks(CHUNK)) {
            let mut contenders = match bar {
                Some(bar) if largest => unless(chunk, |x| x.widen() <= bar),
                Some(bar) => unless(chunk, |x| x.widen() >= bar),
                None => unless(chunk, |_| false),
            };
            while contenders != 0 {
                let index = start + contenders.trailing_zeros() as usize;
                list[len] = entry(index);
                (len, contenders) = (len + 1, contenders & (contenders - 1));
            }
            if len + CHUNK > list.len() {
                let worst = *list[..len].select_nth_unstable(k - 1).1;
                (len, bar) = (k, Some(line[worst as usize].widen()));
            }
        }
        list[..len].select_nth_unstable(k - 1).0.sort_unstable();
        best(list)
    }
}

/// A bit for each element of a chunk that does not lose. Most chunks have none.
#[inline(always)]
fn unless<T: Copy>(chunk: &[T], loses: impl Fn(T) -> bool) -> u64 {
    if chunk.iter().fold(true, |all, &x| all & loses(x)) {
        return 0;
    }
    chunk.iter().rev().fold(0, |bits, &x| bits << 1 | u64::from(!loses(x)))
}

/// A number in the same order as the elements.
fn rank<T: Convert>(x: T) -> u64 {
    const SIGN: u64 = 1 << 63;
    match T::DATA_TYPE {
        DataType::U64 => x.cast(),
        float if float.is_float() => {
            // Adding zero makes the two zeros one.
            let x = x.cast::<f64>() + 0.0;
            let negative = (x.to_bits() as i64 >> 63) as u64;
            if x.is_nan() { u64::MAX } else { x.to_bits() ^ (negative | SIGN) }
        }
        _ => x.cast::<u64>() ^ SIGN,
    }
}

impl Definition for TopK {
    const NAME: &str = "TopK";
    type Plan = SlotReservation<u128>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Self::Plan> {
        let [src] = planner.inputs()?;
        let (k, axis) = (self.options.k, validate::axis(self.options.axis, src.rank())?);
        ensure!(k <= src.shape()[axis], "src is {src}, with fewer than {k} along axis {axis}");
        let shape = src.narrow(axis, 0..k)?.shape();
        planner.output("values", TensorInfo::new(shape, src.data_type())?)?;
        planner.output("indices", TensorInfo::new(shape, DataType::I64)?)?;
        planner.stage_input(0, Staging::ROWS.in_order(&self.order(src.rank())?));
        Ok(planner.budget.reserve_for_work(2 * (k + CHUNK), src.element_count()))
    }

    fn compute(&self, shortlists: &Self::Plan, run: &mut Run<'_>) -> Result<()> {
        let (([src], [values, indices]), slots) = (run.operands(), run.claim(shortlists)?);
        let (order, last) = (self.order(src.info().rank())?, src.info().rank() - 1);
        let src = src.permute(&order)?;
        let (values, indices) = (values.permute(&order)?, indices.permute(&order)?);
        let grid = Grid::new(values.shape()).cut_until(parts_for(slots.count()), 0..last);
        let tiles = (Tiles::new(values, grid)?, Tiles::new(indices, grid)?);
        run.ctx.for_each_with(slots, tiles, |((cell, mut values), (_, mut indices)), list| {
            let src = (0..last).try_fold(src.clone(), |src, at| src.narrow(at, cell[at].range()))?;
            for_element_type!(src.info().data_type(), T => {
                let results = BlockMut::all(&mut values).zip(BlockMut::all(&mut indices));
                for (lines, (mut values, mut indices)) in Block::all(&src).zip(results) {
                    for row in 0..lines.shape()[0] {
                        let (line, places) = (lines.row::<T>(row), values.elements(row).zip(indices.elements(row)));
                        for (index, (value, to)) in self.select(line, list).zip(places) {
                            (*value, *to) = (line[index], index as i64);
                        }
                    }
                }
            });
            Ok(())
        })
    }
}
