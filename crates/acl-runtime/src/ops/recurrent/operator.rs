//! Recurrent.

use std::sync::Arc;

use acl_core::internal::Buffer;
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{ensure, validate};

use super::packing::Packing;
use super::step::{Kernels, Layer, State};
use super::weights::{NAMES, Parts, Sizes};
use super::{RecurrentDirection, RecurrentOptions, RecurrentWeights};
use crate::operator::{configured, named};
use crate::ops::weights::SharesWeights;
use crate::ops::{InF32, Run, Weights, cast, expect_float, expect_output, sort_inputs};
use crate::workspace::{Workspace, bytes_for};
use crate::{Context, Operator};

const NAME: &str = "Recurrent";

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
    kernels: Kernels,
    packing: Packing,
    packed: Option<Arc<Buffer<f32>>>,
    /// Which of the weights each run is given.
    given: [bool; 7],
}

/// The inputs of a run, or their infos.
struct Inputs<'i, T> {
    src: &'i T,
    lengths: Option<&'i T>,
    states: [Option<&'i T>; 2],
    weights: Parts<&'i T>,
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
        named(NAME, || {
            weights.constants()?;
            Ok(results(src, &float_sizes(weights.infos(), options)?)?[..output_count(options)]
                .into())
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
        let (infos, kernels) = (weights.infos(), Kernels::select(ctx.cpu()));
        let (sizes, present) = (Sizes::of(infos, options)?, infos.map(|info| info.is_some()));
        let packing = Packing::new(&kernels.gemm, sizes, options.cell, present);
        let mut layer =
            Self { options: *options, sizes, kernels, packing, packed: None, given: present };
        if let Some(parts) = weights.constants()? {
            let mut packed = Buffer::zeroed(packing.storage_len())?;
            let mut lease = ctx.lease(None, InF32::ROWS.total(infos.into_iter().flatten()))?;
            packing.pack((ctx, &kernels.gemm), parts, lease.workspace(), &mut packed)?;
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

    /// Sorts and checks the inputs, and describes an LSTM's outputs.
    fn check<'i, T: AsRef<TensorInfo>>(
        &self,
        inputs: &'i [T],
    ) -> Result<(Inputs<'i, T>, [TensorInfo; 3])> {
        let RecurrentOptions { cell, lengths, initial_state, .. } = self.options;
        let mut present = [lengths; 10];
        present[1..3].copy_from_slice(&[initial_state, initial_state && cell.is_lstm()]);
        present[3..].copy_from_slice(&self.given);
        let ([src], [lengths, hidden, cell, weights @ ..]) = sort_inputs(inputs, present)?;
        if self.packed.is_none() {
            let sizes = float_sizes(weights.map(|part| part.map(T::as_ref)), &self.options)?;
            ensure!(sizes == self.sizes, "the weights have {sizes:?}, but had {:?}", self.sizes);
        }
        let results = results(src.as_ref(), &self.sizes)?;
        if let Some(lengths) = lengths.map(T::as_ref) {
            validate::data_type("lengths", lengths, &[DataType::I32, DataType::I64])?;
            validate::shape("lengths", lengths, &src.as_ref().shape()[1..2])?;
        }
        let states = [("the first hidden state", hidden), ("the first cell state", cell)];
        for ((name, state), like) in states.into_iter().zip(&results[1..]) {
            state.map_or(Ok(()), |state| validate::matches(name, state.as_ref(), like))?;
        }
        Ok((Inputs { src, lengths, states: [hidden, cell], weights }, results))
    }

    /// The elements of the gates, of the hidden and cell states, and of the spare rows.
    fn buffer_lens(&self, src: &TensorInfo) -> [usize; 4] {
        let Sizes { directions, units, width, outputs, .. } = self.sizes;
        let (steps, batch) = (src.shape()[0], src.shape()[1]);
        [steps * width, directions * outputs, directions * units, units].map(|len| len * batch)
    }

    fn workspace<'i, T: AsRef<TensorInfo>>(
        &self,
        inputs: &Inputs<'i, T>,
        outputs: impl Iterator<Item = &'i TensorInfo>,
    ) -> usize {
        let src = inputs.src.as_ref();
        let packed = if self.packed.is_none() { self.packing.storage_len() } else { 0 };
        let floats = self.buffer_lens(src).into_iter().chain([packed]).map(bytes_for::<f32>);
        floats.sum::<usize>()
            + bytes_for::<i64>(src.shape()[1])
            + InF32::ROWS.total(inputs.weights.into_iter().flatten().map(T::as_ref))
            + InF32::ALL.total(inputs.states.into_iter().flatten().map(T::as_ref))
            + InF32::ALL.total(outputs.chain([src]))
    }

    fn compute<'a>(
        &'a self,
        mut run: Run<'a>,
        inputs: &Inputs<'_, TensorView<'a>>,
        outputs: &mut [TensorViewMut<'_>],
    ) -> Result<()> {
        let (ctx, shape) = (run.ctx, inputs.src.shape());
        let (steps, batch) = (shape[0], shape[1]);
        let lengths = lengths(ctx, inputs.lengths, [steps, batch], &mut run.workspace)?;
        let packed: &[f32] = match &self.packed {
            Some(packed) => packed,
            None => {
                let packed = run.workspace.take(self.packing.storage_len())?;
                let kernel = (ctx, &self.kernels.gemm);
                self.packing.pack(kernel, inputs.weights, run.workspace.reborrow(), packed)?;
                packed
            }
        };
        let [gates, hidden, cell, spare] =
            self.buffer_lens(inputs.src.info()).map(|len| run.workspace.take::<f32>(len));
        let (gates, mut states, spare) = (gates?, [hidden?, cell?], spare?);
        for (state, first) in states.iter_mut().zip(inputs.states) {
            match first {
                Some(first) => state.copy_from_slice(run.floats(first)?),
                None => state.fill(0.0),
            }
        }

        let (src, sizes) = (run.floats(inputs.src)?, self.sizes);
        let [hidden_len, cell_len, gates_len] =
            [sizes.outputs, sizes.units, sizes.width].map(|len| batch * len);
        run.write_floats(outputs[0].view_mut(), |all| {
            for direction in (0..sizes.directions).filter(|_| steps > 0) {
                let (kernels, options) = (&self.kernels, &self.options);
                let (activations, weights) =
                    (options.activations[direction], self.packing.direction(packed, direction));
                let layer = Layer { ctx, kernels, options, activations, sizes, weights };
                let [hidden, cell] = &mut states;
                let hidden = &mut hidden[direction * hidden_len..][..hidden_len];
                let cell = &mut cell[direction * cell_len..][..cell_len];
                let mut state = State { hidden, cell, spare };
                let reverse = direction == 1 || options.direction == RecurrentDirection::Reverse;
                layer.start_gates(src, gates)?;
                for step in (0..steps).map(|step| if reverse { steps - 1 - step } else { step }) {
                    let next = &mut all[(step * sizes.directions + direction) * hidden_len..]
                        [..hidden_len];
                    let live = |row: usize| (step as i64) < lengths[row];
                    layer.step(
                        &mut gates[step * gates_len..][..gates_len],
                        &mut state,
                        live,
                        next,
                    )?;
                    let rows =
                        next.chunks_mut(sizes.outputs).zip(state.hidden.chunks_mut(sizes.outputs));
                    for (row, (next, hidden)) in rows.enumerate() {
                        if live(row) { hidden.copy_from_slice(next) } else { next.fill(0.0) }
                    }
                }
            }
            Ok(())
        })?;
        outputs[1..].iter_mut().zip(states).try_for_each(|(last, state)| {
            run.write_floats(last.view_mut(), |last| {
                last.copy_from_slice(state);
                Ok(())
            })
        })
    }
}

/// The length of each sequence.
fn lengths<'a>(
    ctx: &Context,
    given: Option<&TensorView<'_>>,
    [steps, batch]: [usize; 2],
    workspace: &mut Workspace<'a>,
) -> Result<&'a [i64]> {
    let lengths = workspace.take(batch)?;
    match given {
        Some(given) => cast(ctx, given, TensorViewMut::new(lengths, [batch])?)?,
        None => lengths.fill(steps as i64),
    }
    for length in &*lengths {
        ensure!(
            (0..=steps as i64).contains(length),
            "a length is {length}, but src has {steps} steps"
        );
    }
    Ok(lengths)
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
        named(NAME, || options.check().and_then(|()| results(src, &self.sizes)))?;
        let layer = Self { options: *options, ..self.clone() };
        configured(layer, (src, self.sizes, options)).map(Some)
    }
}

impl Operator for Recurrent {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        format!("{:?}, gemm {}", self.options.cell, self.kernels.gemm.name())
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || Ok(self.check(inputs)?.1[..output_count(&self.options)].into()))
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        _: usize,
    ) -> Result<usize> {
        named(NAME, || Ok(self.workspace(&self.check(inputs)?.0, outputs.iter())))
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let Sizes { inputs: features, width, outputs, .. } = self.sizes;
        let rows = self.check(inputs).map_or(0, |(_, [all, ..])| all.element_count() / outputs);
        (2 * rows as u64).saturating_mul((width * (features + outputs)) as u64)
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let ((inputs, results), outputs) = (self.check(pack.inputs)?, pack.outputs);
            let (expected, given) = (output_count(&self.options), outputs.len());
            ensure!(given == expected, "expected {expected} outputs, but got {given}");
            let names = ["the hidden states", "the last hidden state", "the last cell state"];
            for ((name, output), expected) in names.iter().zip(&*outputs).zip(&results) {
                expect_output(name, output.info(), expected)?;
            }
            if results[1].is_empty() {
                return Ok(());
            }
            let bytes = self.workspace(&inputs, outputs.iter().map(TensorViewMut::info));
            let mut lease = ctx.lease(pack.workspace, bytes)?;
            self.compute(
                Run { ctx, threads: ctx.threads(), workspace: lease.workspace() },
                &inputs,
                outputs,
            )
        })
    }
}
