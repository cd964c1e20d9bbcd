//! The scores of a block of queries against a block of keys: products, soft cap and masks.

use std::ops::Range;

use acl_kernels::GemmKernel;
use acl_kernels::internal::{
    ACTIVATION, ActivationKernel, Block, BlockMut, CACHE_PRODUCTS, CacheKernel, Direction, EXP_SUM,
    Epilogue, ExpSumKernel, Fold, GemmArgs, MASK, Mask, MaskKernel, MaskRule, REDUCE, ReduceKernel,
    Rhs,
};

use super::ScoreStage;
use super::formula::Formula;
use super::head::Head;
use crate::numeric::{TileBuffer, convert, tile_shape, tiles};
use crate::operator::prelude::*;

/// The queries whose scores stay in L1 while the masks and the search for the largest pass over them.
const BAND: usize = 16;

/// Where the scores against a block of keys go.
pub(super) struct Scores<'a> {
    pub(super) keys: Range<usize>,
    /// A dense row for each query.
    pub(super) values: BlockMut<'a>,
    /// The largest of each row, or NaN if any is.
    pub(super) largest: &'a mut [f32],
    /// For a copy at the stage that the options name.
    pub(super) record: Option<BlockMut<'a>>,
    /// For the GEMM, and for keys that have to be widened.
    pub(super) scratch: &'a mut [f32],
}

impl Scores<'_> {
    fn record_at(&mut self, stage: ScoreStage, formula: &Formula<'_>) {
        let is_wanted = formula.options.scores == Some(stage);
        if let Some(record) = self.record.as_mut().filter(|_| is_wanted) {
            convert(self.values.as_block(), record);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Kernels {
    pub(super) gemm: GemmKernel,
    pub(super) reduce: ReduceKernel,
    pub(super) exp_sum: ExpSumKernel,
    pub(super) cache: CacheKernel,
    activation: ActivationKernel,
    mask: MaskKernel,
}

impl Kernels {
    pub(super) fn select(cpu: &CpuInfo) -> Self {
        Self {
            gemm: GemmKernel::select(cpu),
            reduce: REDUCE.select(cpu),
            activation: ACTIVATION.select(cpu),
            exp_sum: EXP_SUM.select(cpu),
            cache: CACHE_PRODUCTS.select(cpu),
            mask: MASK.select(cpu),
        }
    }

    pub(super) fn name(&self) -> String {
        format!("tiled {}", self.gemm.name())
    }

    /// Writes `src`, or else `dst` itself, times `scale`.
    pub(super) fn scale(&self, scale: f32, src: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        self.activation.run(&Activation::Linear { scale, offset: 0.0 }, src, dst);
    }

    /// Fills `scores` for the head's queries, which are already scaled.
    pub(super) fn score(&self, head: &Head<'_>, scores: &mut Scores<'_>) -> Result<()> {
        let steps_done = self.start(head, scores)?;
        let (formula, keys) = (head.formula, scores.keys.clone());
        let queries = head.q.shape()[0];
        // Both ends of what a query sees move on with it.
        let hides = head.visible(queries - 1).start > keys.start || head.visible(0).end < keys.end;
        scores.largest.fill(f32::NEG_INFINITY);
        for first in (0..queries).step_by(BAND) {
            let rows = first..queries.min(first + BAND);
            let mut band = scores.values.part(&[rows.clone(), 0..keys.len()]);
            for (step, mask) in formula.steps.iter().zip(&head.masks).skip(steps_done) {
                match mask {
                    Some(mask) => self.mask(step.factor, part(mask, &rows, &keys), &mut band),
                    None => self.scale(step.factor, None, &mut band),
                }
            }
            for query in rows.clone().filter(|_| hides) {
                let (row, visible) = (band.row::<f32>(query - first), head.visible(query));
                let [start, end] = [visible.start, visible.end]
                    .map(|key| key.clamp(keys.start, keys.end) - keys.start);
                row[..start].fill(f32::NEG_INFINITY);
                row[end..].fill(f32::NEG_INFINITY);
            }
            let largest = &mut scores.largest[rows];
            self.reduce.run(Fold::Max, Direction::AlongRows, band.as_block(), None, largest);
        }
        scores.record_at(ScoreStage::Masked, formula);
        scores.record_at(ScoreStage::Probabilities, formula);
        Ok(())
    }

    /// Writes the capped products, and takes those of the formula's first steps that cost nothing
    /// more. Returns their number.
    fn start(&self, head: &Head<'_>, scores: &mut Scores<'_>) -> Result<usize> {
        let ([queries, size], keys) = (head.q.shape(), scores.keys.clone());
        let mask_of = |step: usize| Some(part(head.masks[step].as_ref()?, &(0..queries), &keys));
        let (formula, is_recorded) = (head.formula, scores.record.is_some());

        // Nothing that comes before a mask matters where it replaces every score.
        for step in (0..formula.steps.len()).rev().filter(|_| !is_recorded) {
            if let Some(value) = mask_of(step).and_then(uniform_fill) {
                (0..queries).for_each(|query| scores.values.row(query).fill(value));
                return Ok(step + 1);
            }
        }

        let softcap = formula.options.softcap;
        let masks_products = !is_recorded
            && !head.is_group
            && softcap <= 0.0
            && formula.product_scale == 1.0
            && formula.steps.first().is_some_and(|step| step.factor == 1.0);
        let addend = mask_of(0).filter(|mask| {
            masks_products && mask.rule == MaskRule::Add && mask.elements.has_dense_rows()
        });
        if head.is_group {
            self.cache.scores(head.q, head.k, keys, &mut scores.values);
        } else {
            let epilogue =
                Epilogue { addend: addend.map(|it| it.elements.matrix()), ..Epilogue::default() };
            let (keys, scratch) = widened(head.k.part(&[keys, 0..size]), scores.scratch);
            let rhs = Rhs::Scaled(keys.matrix().transposed(), 1.0);
            let args = GemmArgs { lhs: head.q.matrix(), rhs, epilogue };
            self.gemm.run_part(&args, [0, 0], scores.values.matrix(), scratch)?;
        }
        if formula.product_scale != 1.0 {
            self.scale(formula.product_scale, None, &mut scores.values);
        }
        scores.record_at(ScoreStage::Product, formula);

        if softcap > 0.0 {
            let cap = Activation::Tanh { output_scale: softcap, input_scale: 1.0 / softcap };
            self.activation.run(&cap, None, &mut scores.values);
        }
        scores.record_at(ScoreStage::Capped, formula);
        Ok(usize::from(addend.is_some()))
    }

    /// Scales and masks as many columns of `scores` as the mask has.
    fn mask(&self, factor: f32, mask: Mask<'_>, scores: &mut BlockMut<'_>) {
        let Mask { rule, elements } = mask;
        let shape = elements.shape();
        if elements.has_dense_rows() {
            self.mask.run(factor, mask, &mut scores.part(&shape.map(|len| 0..len)));
        } else {
            let (mut buffer, scattered) = (TileBuffer::default(), !elements.has_constant_rows());
            for tile in tiles(shape, tile_shape(shape, TileBuffer::CAPACITY, scattered)) {
                let elements = buffer.load(elements.part(&tile), elements.data_type());
                self.mask.run(factor, Mask { rule, elements }, &mut scores.part(&tile));
            }
        }
    }
}

/// A block of keys or values as `f32`, and the part of `scratch` that a copy has left.
pub(super) fn widened<'a>(block: Block<'a>, scratch: &'a mut [f32]) -> (Block<'a>, &'a mut [f32]) {
    if block.data_type() == DataType::F32 {
        return (block, scratch);
    }
    let shape @ [rows, cols] = block.shape();
    let (copy, rest) = scratch.split_at_mut((rows * cols).next_multiple_of(16));
    let mut copy = BlockMut::strided(copy, shape, cols);
    convert(block, &mut copy);
    (copy.into_block(), rest)
}

/// The mask of some queries against those of `keys` that it is long enough for.
fn part<'a>(mask: &Mask<'a>, queries: &Range<usize>, keys: &Range<usize>) -> Mask<'a> {
    let width = mask.elements.shape()[1];
    let ranges = [queries.clone(), keys.start.min(width)..keys.end.min(width)];
    Mask { rule: mask.rule, elements: mask.elements.part(&ranges) }
}

/// The value that `mask` puts in the place of every score, if it does.
fn uniform_fill(Mask { rule, elements }: Mask<'_>) -> Option<f32> {
    let MaskRule::Fill { when, value } = rule else { return None };
    let fills = |condition: Bool| bool::from(condition) == when;
    let fills_row = |row| match elements.has_dense_rows() {
        // Without an early exit the loop is vectorised.
        true => elements.row(row).iter().fold(true, |all, &condition| all & fills(condition)),
        false => elements.elements(row).all(fills),
    };
    // A causal mask leaves most to the last query.
    (0..elements.shape()[0]).rev().all(fills_row).then_some(value)
}
