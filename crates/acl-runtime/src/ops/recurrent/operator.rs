//! Recurrent.

use std::sync::Arc;

use acl_core::internal::Buffer;
use acl_kernels::GemmKernel;

use super::packing::PackedLayout;
use super::step::{OneWay, State};
use super::weights::{NAMES, OUTPUT_NAMES, Parts, Sizes};
use super::{RecurrentDirection, RecurrentOptions, RecurrentWeights};
use crate::engine::{RowKernels, cast};
use crate::operator::prelude::*;
use crate::weights::{SharesWeights, Weights};

/// An RNN, a GRU or an LSTM over sequences of `f32`, `f16` or `bf16`.
///
/// | Inputs | |
/// |---|---|
/// | `src` | `[steps, batch, inputs]`; for the batch first, permute the views |
/// | the lengths, if the options say so | `[batch]` of `i32` or `i64` |
/// | the first hidden state, and an LSTM's cell state, if the options say so | like the last |
/// | the weights, if they are not constant | see [`RecurrentWeights`] |
///
/// | Outputs | |
/// |---|---|
/// | every hidden state, or zeros past a sequence's length | `[steps, directions, batch, outputs]` |
/// | the last hidden state | `[directions, batch, outputs]` |
/// | an LSTM's last cell state | `[directions, batch, units]` |
///
/// ```
/// use acl_runtime::ops::{Activation, Recurrent, RecurrentCell, RecurrentOptions, RecurrentWeights};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let options = RecurrentOptions::new(RecurrentCell::Rnn).activations([[Activation::Relu; 3]; 2]);
/// let src = TensorView::new(&[1.0f32, 2.0, 3.0], [3, 1, 1])?;
/// let (input, hidden) = (TensorView::new(&[1.0f32], [1, 1, 1])?, TensorView::new(&[10.0f32], [1, 1, 1])?);
/// let weights = RecurrentWeights::new(input, hidden);
/// let infos = Recurrent::validate(src.info(), &weights, &options)?;
/// let (mut all, mut last) = (Tensor::zeros(infos[0].clone())?, Tensor::zeros(infos[1].clone())?);
/// let rnn = Recurrent::new(&ctx, src.info(), &weights, &options)?;
/// rnn.run(&ctx, &[src], &mut [all.view_mut(), last.view_mut()])?;
/// assert_eq!(all.as_slice::<f32>()?, [1.0, 12.0, 123.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Recurrent {
    options: RecurrentOptions,
    sizes: Sizes,
    gemm: GemmKernel,
    kernels: RowKernels,
    packing: PackedLayout,
    packed: Option<Arc<Buffer<f32>>>,
    /// Which of the weights each run is given.
    given: [bool; 7],
}

fn float_sizes(weights: Parts<&TensorInfo>, options: &RecurrentOptions) -> Result<Sizes> {
    for (name, part) in NAMES.iter().zip(weights) {
        part.map_or(Ok(()), |part| expect_float(name, part))?;
    }
    Sizes::of(weights, options)
}

/// The infos of an LSTM's outputs. Other cells have the first two.
fn results(src: &TensorInfo, sizes: &Sizes) -> Result<[TensorInfo; 3]> {
    expect_float("src", src)?;
    let [all, hidden, cell] =
        sizes.results(src)?.map(|shape| TensorInfo::new(shape, src.data_type()));
    Ok([all?, hidden?, cell?])
}

fn output_count(options: &RecurrentOptions) -> usize {
    2 + usize::from(options.cell.is_lstm())
}

impl Recurrent {
    /// Checks the operands and describes the outputs.
    pub fn validate(
        src: &TensorInfo,
        weights: &RecurrentWeights<'_>,
        options: &RecurrentOptions,
    ) -> Result<Vec<TensorInfo>> {
        named(Self::NAME, || {
            weights.constants()?;
            let sizes = float_sizes(weights.infos(), options)?;
            Ok(results(src, &sizes)?[..output_count(options)].into())
        })
    }

    /// Picks the kernels, and packs the weights if they are constant.
    pub fn new(
        ctx: &Context,
        src: &TensorInfo,
        weights: &RecurrentWeights<'_>,
        options: &RecurrentOptions,
    ) -> Result<Self> {
        Self::validate(src, weights, options)?;
        let (gemm, kernels) = (GemmKernel::select(ctx.cpu()), RowKernels::select(ctx.cpu()));
        let infos = weights.infos();
        let (sizes, present) = (Sizes::of(infos, options)?, infos.map(|info| info.is_some()));
        let packing = PackedLayout::new(&gemm, sizes, present);
        let mut layer =
            Self { options: *options, sizes, gemm, kernels, packing, packed: None, given: present };
        if let Some(parts) = weights.constants()? {
            let mut packed = Buffer::zeroed(packing.storage_len())?;
            let mut copies = Parts::default();
            for (copy, part) in copies.iter_mut().zip(parts) {
                *copy = part.map_or(Ok(None), |part| Staging::F32_ROWS.copy_of(ctx, part))?;
            }
            let copies = copies.each_ref().map(|copy| copy.as_ref().map(Tensor::view));
            let staged = std::array::from_fn(|at| copies[at].as_ref().or(parts[at]));
            packing.pack(&gemm, staged, &mut packed)?;
            (layer.packed, layer.given) = (Some(Arc::new(packed)), [false; 7]);
        }
        configured(layer, (src, sizes, options))
    }

    /// Runs the sequences. The tensors are listed [above](Self).
    pub fn run<'a>(
        &self,
        ctx: &Context,
        inputs: &[TensorView<'a>],
        outputs: &mut [TensorViewMut<'a>],
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(inputs, outputs))
    }

    /// Which of the lengths, the two first states and the weights are inputs.
    fn optional_inputs(&self) -> [bool; 10] {
        let RecurrentOptions { cell, lengths, initial_state, .. } = self.options;
        let mut present = [lengths; 10];
        present[1..3].copy_from_slice(&[initial_state, initial_state && cell.is_lstm()]);
        present[3..].copy_from_slice(&self.given);
        present
    }
}

pub(crate) struct RecurrentPlan {
    lengths: Reservation<i64>,
    /// For weights that come with the run.
    packed: Reservation<f32>,
    /// The gates of all steps, and the three matrices of a [`State`].
    matrices: [Reservation<f32>; 4],
}

/// The bias is packed with the weights, so a sibling has this layer's and cannot be given another.
impl SharesWeights for Recurrent {
    type Options = RecurrentOptions;

    fn sibling(
        &self,
        _: &Context,
        src: &TensorInfo,
        bias: Option<Weights<'_>>,
        options: &RecurrentOptions,
    ) -> Result<Option<Self>> {
        let is_packed_alike =
            options.cell == self.options.cell && options.direction.count() == self.sizes.directions;
        if self.packed.is_none() || bias.is_some() || !is_packed_alike {
            return Ok(None);
        }
        named(Self::NAME, || options.check().and_then(|()| results(src, &self.sizes)))?;
        let layer = Self { options: *options, ..self.clone() };
        configured(layer, (src, self.sizes, options)).map(Some)
    }
}

impl Definition for Recurrent {
    const NAME: &str = "Recurrent";
    type Plan = RecurrentPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<RecurrentPlan> {
        let ([src], [lengths, hidden, cell, weights @ ..]) =
            planner.sorted_inputs(self.optional_inputs())?;
        if self.packed.is_none() {
            let sizes = float_sizes(weights, &self.options)?;
            ensure!(sizes == self.sizes, "the weights have {sizes:?}, but had {:?}", self.sizes);
        }
        let results = results(src, &self.sizes)?;
        let (steps, batch) = (src.shape()[0], src.shape()[1]);
        if let Some(lengths) = lengths {
            validate::data_type("lengths", lengths, &[DataType::I32, DataType::I64])?;
            validate::shape("lengths", lengths, &[batch])?;
        }
        let states = [("the first hidden state", hidden), ("the first cell state", cell)];
        for ((name, state), like) in states.into_iter().zip(&results[1..]) {
            state.map_or(Ok(()), |state| validate::matches(name, state, like))?;
        }
        for (index, result) in results.into_iter().enumerate().take(output_count(&self.options)) {
            planner.output(OUTPUT_NAMES[index], result)?;
            planner.stage_output(index, Staging::F32_CONTIGUOUS);
        }
        for index in (0..planner.all_inputs().len()).filter(|&at| at != 1 || lengths.is_none()) {
            planner.stage_input(index, Staging::F32_CONTIGUOUS);
        }

        let Sizes { directions, inputs, units, width, outputs, .. } = self.sizes;
        let rows = (steps * directions * batch) as u64;
        planner.count_flops((2 * rows).saturating_mul((width * (inputs + outputs)) as u64));
        let packed_len = if self.packed.is_none() { self.packing.storage_len() } else { 0 };
        let budget = &mut planner.budget;
        let (lengths, packed) = (budget.reserve(batch), budget.reserve(packed_len));
        let (all, last) = (steps * batch, directions * batch);
        let lens = [all * width, last * outputs, last * units, batch * units];
        let matrices = lens.map(|len| budget.reserve(len));
        Ok(RecurrentPlan { lengths, packed, matrices })
    }

    fn compute(&self, plan: &RecurrentPlan, run: &mut Run<'_>) -> Result<()> {
        let ([src], [given_lengths, first_hidden, first_cell, weights @ ..]) =
            run.sorted_inputs(self.optional_inputs());
        let (ctx, steps, batch) = (run.ctx, src.shape()[0], src.shape()[1]);
        let lengths = run.claim(&plan.lengths)?;
        match given_lengths {
            Some(given) => cast(ctx, given, TensorViewMut::new(lengths, [batch])?)?,
            None => lengths.fill(steps as i64),
        }
        if let Some(length) = lengths.iter().find(|length| !(0..=steps as i64).contains(length)) {
            bail!("a length is {length}, but src has {steps} steps");
        }
        let packed: &[f32] = match &self.packed {
            Some(packed) => packed,
            None => {
                let packed = run.claim(&plan.packed)?;
                self.packing.pack(&self.gemm, weights, packed)?;
                packed
            }
        };
        let [gates, hidden, cell, spare] = run.claim(&plan.matrices)?;
        for (state, first) in [(&mut *hidden, first_hidden), (&mut *cell, first_cell)] {
            match first {
                Some(first) => state.copy_from_slice(first.as_slice()?),
                None => state.fill(0.0),
            }
        }

        let Self { ref gemm, ref kernels, ref options, sizes, .. } = *self;
        let [hidden_len, cell_len, gates_len] =
            [sizes.outputs, sizes.units, sizes.width].map(|len| batch * len);
        let all = run.output(0).into_slice::<f32>()?;
        let states = hidden.chunks_mut(hidden_len).zip(cell.chunks_mut(cell_len));
        for (direction, (hidden, cell)) in states.enumerate().filter(|_| steps > 0) {
            let weights = self.packing.direction(packed, direction);
            let activations = options.activations[direction];
            let layer = OneWay { ctx, gemm, kernels, options, activations, sizes, weights };
            let mut state = State { hidden, cell, spare };
            let reverse = direction == 1 || options.direction == RecurrentDirection::Reverse;
            layer.start_gates(src.as_slice()?, gates)?;
            for step in (0..steps).map(|step| if reverse { steps - 1 - step } else { step }) {
                let next =
                    &mut all[(step * sizes.directions + direction) * hidden_len..][..hidden_len];
                let live = |row: usize| (step as i64) < lengths[row];
                layer.step(&mut gates[step * gates_len..][..gates_len], &mut state, live, next)?;
                let rows =
                    next.chunks_mut(sizes.outputs).zip(state.hidden.chunks_mut(sizes.outputs));
                for (row, (next, hidden)) in rows.enumerate() {
                    if live(row) { hidden.copy_from_slice(next) } else { next.fill(0.0) }
                }
            }
        }
        run.output(1).into_slice()?.copy_from_slice(hidden);
        if let Some(last_cell) = run.optional_output(2) {
            last_cell.into_slice()?.copy_from_slice(cell);
        }
        Ok(())
    }

    fn variant(&self) -> String {
        format!("{:?}, gemm {}", self.options.cell, self.gemm.name())
    }
}
