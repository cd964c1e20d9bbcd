//! QuantizedLstm.

use acl_core::DataType::{I8, I16, I32, U8};

use super::fixed_point::{
    FixedPoint, GATE_ONE, ONE, WeightRows, dequantize, logistic, round, tanh,
};
use super::step::LAYER_NORM_EPSILON;
use super::weights::{NAMES, OUTPUT_NAMES, Sizes};
use super::{RecurrentCell, RecurrentOptions, RecurrentWeights};
use crate::operator::prelude::*;

const BYTES: &[DataType] = &[U8, I8];
/// For each of the weights, in the order of their names.
const TYPES: [&[DataType]; 7] = [BYTES, BYTES, &[I32], &[I16], &[I16], BYTES, &[I32]];

options! {
    /// Options of [`QuantizedLstm`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct QuantizedLstmOptions {
        /// Whether the cell is [`CifgLstm`](RecurrentCell::CifgLstm), with three gates.
        pub cifg: bool = false,
        /// A bound on the magnitude of the cell state.
        pub cell_clip: Option<f32> = None,
        /// A bound on the magnitude of the projection.
        pub projection_clip: Option<f32> = None,
    }
}

/// A forward LSTM on quantised tensors, which gives the same bits on every CPU.
///
/// The inputs are `src` and the first hidden and cell states, and the outputs every hidden state
/// and the last two states, all shaped as for [`Recurrent`](super::Recurrent). Each tensor's info
/// has its scale, and outputs are quantised like the first states.
///
/// | Tensors | Types | Quantised |
/// |---|---|---|
/// | `src`, hidden states | `u8`, `i8` | per tensor |
/// | cell state | `i16` | per tensor, symmetrically |
/// | matrices | `u8`, `i8` | per tensor or along axis 1, which gives each gate its own scale |
/// | biases | `i32` | likewise, symmetrically |
/// | peepholes, layer norm | `i16` | likewise, symmetrically |
///
/// Gates have 32 bits, and the input of a projection 16, so neither needs a scale of its own.
///
/// ```
/// use acl_runtime::ops::{QuantizedLstm, QuantizedLstmOptions, RecurrentWeights};
/// use acl_runtime::{Context, DataType, Quantization, Tensor, TensorInfo, TensorView};
///
/// let info = |rows, data_type, scale| {
///     TensorInfo::new([1, rows, 1], data_type)?.with_quantization(Quantization::per_tensor(scale, 0)?)
/// };
/// let (ctx, options) = (Context::default(), QuantizedLstmOptions::default());
/// let ones = TensorView::with_info(&[1i8; 4], info(4, DataType::I8, 1.0)?)?;
/// let weights = RecurrentWeights::new(ones.clone(), ones);
/// let inputs = [
///     TensorView::with_info(&[64i8], info(1, DataType::I8, 1.0 / 64.0)?)?,
///     TensorView::with_info(&[0i8], info(1, DataType::I8, 1.0 / 128.0)?)?,
///     TensorView::with_info(&[0i16], info(1, DataType::I16, 1.0 / 2048.0)?)?,
/// ];
/// let infos = inputs.each_ref().map(TensorView::info);
/// let [all, hidden, cell] = QuantizedLstm::validate(infos, &weights, &options)?.map(Tensor::zeros);
/// let mut outputs = [all?, hidden?, cell?];
/// let lstm = QuantizedLstm::new(&ctx, infos, &weights, &options)?;
/// lstm.run(&ctx, inputs, outputs.each_mut().map(Tensor::view_mut))?;
/// // logistic(1) * tanh(1) is 1140 / 2048.
/// assert_eq!(outputs[2].as_slice::<i16>()?, [1140]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct QuantizedLstm {
    options: QuantizedLstmOptions,
    sizes: Sizes,
    input: WeightRows,
    hidden: WeightRows,
    projection: Option<WeightRows>,
    bias: Vec<f64>,
    projection_bias: Vec<f64>,
    /// These two may be empty.
    peepholes: Vec<f64>,
    layer_norm: Vec<f64>,
}

/// The encodings of `src`, the hidden state and the cell state.
fn encodings([src, hidden, cell]: [&TensorInfo; 3]) -> Result<[FixedPoint; 3]> {
    Ok([
        FixedPoint::of("src", src, BYTES)?,
        FixedPoint::of("the hidden state", hidden, BYTES)?,
        FixedPoint::of("the cell state", cell, &[I16])?,
    ])
}

fn results(sizes: &Sizes, [src, hidden, cell]: [&TensorInfo; 3]) -> Result<[TensorInfo; 3]> {
    encodings([src, hidden, cell])?;
    let shapes = sizes.results(src)?;
    validate::shape("the hidden state", hidden, &shapes[1])?;
    validate::shape("the cell state", cell, &shapes[2])?;
    let like = |at: usize, state| encoded_like(shapes[at], state);
    Ok([like(0, hidden)?, like(1, hidden)?, like(2, cell)?])
}

fn sizes(weights: &RecurrentWeights<'_>, options: &QuantizedLstmOptions) -> Result<Sizes> {
    let cell = if options.cifg { RecurrentCell::CifgLstm } else { RecurrentCell::Lstm };
    let float = RecurrentOptions::new(cell).cell_clip(options.cell_clip);
    let sizes = Sizes::of(weights.infos(), &float.projection_clip(options.projection_clip))?;
    for ((name, types), part) in NAMES.iter().zip(TYPES).zip(weights.infos()) {
        part.map_or(Ok(()), |part| FixedPoint::check(name, part, types))?;
    }
    Ok(sizes)
}

impl QuantizedLstm {
    /// Checks the operands and describes the outputs.
    pub fn validate(
        inputs: [&TensorInfo; 3],
        weights: &RecurrentWeights<'_>,
        options: &QuantizedLstmOptions,
    ) -> Result<[TensorInfo; 3]> {
        named(Self::NAME, || results(&sizes(weights, options)?, inputs))
    }

    /// Keeps the weights, which must be constant.
    pub fn new(
        _: &Context,
        inputs: [&TensorInfo; 3],
        weights: &RecurrentWeights<'_>,
        options: &QuantizedLstmOptions,
    ) -> Result<Self> {
        Self::validate(inputs, weights, options)?;
        let sizes = sizes(weights, options)?;
        let Ok(Some(parts)) = weights.constants() else {
            bail!("{}: the weights must be constant", Self::NAME);
        };
        let [input, hidden, bias, peepholes, layer_norm, projection, projection_bias] = parts;
        let rows = |part: Option<_>| part.map(WeightRows::new).transpose();
        let vector = |part: Option<_>, zeros| part.map_or_else(|| Ok(vec![0.0; zeros]), dequantize);
        let mut bias = vector(bias, sizes.width)?;
        let second = bias.split_off(sizes.width);
        bias.iter_mut().zip(second).for_each(|(first, second)| *first += second);
        let lstm = Self {
            options: *options,
            sizes,
            input: rows(input)?.unwrap_or_default(),
            hidden: rows(hidden)?.unwrap_or_default(),
            projection: rows(projection)?,
            bias,
            projection_bias: vector(projection_bias, sizes.outputs)?,
            peepholes: vector(peepholes, 0)?,
            layer_norm: vector(layer_norm, 0)?,
        };
        configured(lstm, (inputs, sizes, options))
    }

    run_methods! {
        /// Runs the sequences.
        run(inputs: [_; 3]) -> (outputs: [_; 3]);
    }

    /// One step of one sequence. The integers have had their zero points taken off.
    fn step(
        &self,
        encodings: &[FixedPoint; 3],
        src: &[i16],
        [hidden, cell]: [&mut [i16]; 2],
        scratch: &mut [i32],
    ) {
        let ([of_src, of_hidden, of_cell], units) = (encodings, self.sizes.units);
        let (gates, unprojected) = scratch.split_at_mut(self.sizes.width);
        let unprojected = &mut bytemuck::cast_slice_mut::<_, i16>(unprojected)[..units];
        let products = self.input.times(src).zip(self.hidden.times(hidden));
        for (gate, (x, h)) in gates.iter_mut().zip(products) {
            *gate = round((x * of_src.scale + h * of_hidden.scale) * GATE_ONE);
        }
        // CIFG has no input gate before these.
        let [output, forget, candidate] = [3, 2, 1].map(|back| gates.len() - back * units);
        for start in (0..=candidate).step_by(units).filter(|&start| start != output) {
            self.finish_gate(start, &mut gates[start..][..units], cell, of_cell.scale);
        }
        let one = f64::from(ONE);
        for (unit, cell) in cell.iter_mut().enumerate() {
            let forget = logistic(gates[forget + unit]);
            let input = if self.options.cifg { ONE - forget } else { logistic(gates[unit]) };
            let new = f64::from(input * tanh(gates[candidate + unit])) / (one * of_cell.scale);
            let sum = f64::from(forget * i32::from(*cell)) + new;
            *cell = of_cell.saturate(sum / one, self.options.cell_clip);
        }
        self.finish_gate(output, &mut gates[output..][..units], cell, of_cell.scale);

        let squashed = |cell: i16| tanh(round(f64::from(cell) * of_cell.scale * GATE_ONE));
        let pairs = cell.iter().zip(&gates[output..]);
        let products =
            pairs.map(|(&cell, &output)| f64::from(logistic(output) * squashed(cell)) / one);
        let Some(projection) = &self.projection else {
            let results = products.map(|x| of_hidden.saturate(x / (one * of_hidden.scale), None));
            return hidden.iter_mut().zip(results).for_each(|(hidden, x)| *hidden = x);
        };
        unprojected.iter_mut().zip(products).for_each(|(to, x)| *to = round(x).min(ONE - 1) as i16);
        let sums = projection.times(unprojected).zip(&self.projection_bias);
        for (hidden, (x, bias)) in hidden.iter_mut().zip(sums) {
            let units = (x / one + bias) / of_hidden.scale;
            *hidden = of_hidden.saturate(units, self.options.projection_clip);
        }
    }

    /// Applies the peepholes, the layer norm and the bias to the gate that begins at `start`.
    fn finish_gate(&self, start: usize, gate: &mut [i32], cell: &[i16], cell_scale: f64) {
        let cols = start..start + gate.len();
        let peepholes = self.peepholes.get(cols.clone()).unwrap_or_default();
        for ((x, weight), &cell) in gate.iter_mut().zip(peepholes).zip(cell) {
            *x = x.saturating_add(round(weight * f64::from(cell) * cell_scale * GATE_ONE));
        }
        if let Some(scales) = self.layer_norm.get(cols.clone()) {
            let count = gate.len() as f64;
            let mean = gate.iter().map(|&x| i64::from(x)).sum::<i64>() as f64 / count;
            let centered = |x: i32| (f64::from(x) - mean) / GATE_ONE;
            let variance = gate.iter().map(|&x| centered(x) * centered(x)).sum::<f64>() / count;
            let factor = GATE_ONE / (variance + f64::from(LAYER_NORM_EPSILON)).sqrt();
            gate.iter_mut()
                .zip(scales)
                .for_each(|(x, scale)| *x = round(centered(*x) * factor * scale));
        }
        gate.iter_mut()
            .zip(&self.bias[cols])
            .for_each(|(x, bias)| *x = x.saturating_add(round(bias * GATE_ONE)));
    }
}

pub(crate) struct QuantizedLstmPlan {
    encodings: [FixedPoint; 3],
    /// `src`, the two states, and every hidden state.
    integers: [Reservation<i16>; 4],
    /// The gates, and the input of the projection.
    scratch: SlotReservation<i32>,
}

impl Definition for QuantizedLstm {
    const NAME: &str = "QuantizedLstm";
    type Plan = QuantizedLstmPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<QuantizedLstmPlan> {
        let inputs @ [src, hidden, cell] = planner.inputs()?;
        let results = results(&self.sizes, inputs)?;
        let lens = [src, hidden, cell, &results[0]].map(TensorInfo::element_count);
        for (name, result) in OUTPUT_NAMES.into_iter().zip(results) {
            let output = planner.output(name, result.clone())?;
            let is_alike = output.quantization() == result.quantization();
            ensure!(is_alike, "{name} must be quantised like the first");
        }
        let Sizes { inputs: features, units, width, outputs, .. } = self.sizes;
        let work = (lens[3] / outputs).saturating_mul(width * (features + outputs)) / 4;
        Ok(QuantizedLstmPlan {
            encodings: encodings(inputs)?,
            integers: lens.map(|len| planner.budget.reserve(len)),
            scratch: planner.budget.reserve_for_work(width + units.div_ceil(2), work),
        })
    }

    fn compute(&self, plan: &QuantizedLstmPlan, run: &mut Run<'_>) -> Result<()> {
        let ([src, hidden, cell], [all_states, last_hidden, last_cell]) = run.operands();
        let (Sizes { inputs, units, outputs: len, .. }, steps) = (self.sizes, src.shape()[0]);
        let encodings @ [of_src, of_hidden, of_cell] = plan.encodings;
        let [values, states, cells, all] = run.claim(&plan.integers)?;
        // With the batch first, each thread has whole sequences to itself.
        of_src.load(run.ctx, &src.permute(&[1, 0, 2])?, values)?;
        of_hidden.load(run.ctx, hidden, states)?;
        of_cell.load(run.ctx, cell, cells)?;
        let (src, hidden, cell, slots) = (&*values, states, cells, run.claim(&plan.scratch)?);
        let rows =
            [Chunks::new(all, steps * len), Chunks::new(hidden, len), Chunks::new(cell, units)];
        run.ctx.for_each_with(slots, rows, |[(row, all), (_, hidden), (_, cell)], scratch| {
            for (step, next) in (row * steps..).zip(all.chunks_mut(len)) {
                self.step(&encodings, &src[step * inputs..][..inputs], [hidden, cell], scratch);
                next.copy_from_slice(hidden);
            }
            Ok(())
        })?;
        of_hidden.store(run.ctx, all, all_states.permute(&[2, 0, 1, 3])?)?;
        of_hidden.store(run.ctx, hidden, last_hidden)?;
        of_cell.store(run.ctx, cell, last_cell)
    }
}
