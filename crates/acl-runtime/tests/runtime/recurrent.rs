//! The recurrent layers against their definition in f64.

use acl_core::{Granularity, Quantization};
use acl_runtime::DataType::{self, *};
use acl_runtime::ops::*;
use acl_runtime::{Context, Operator, Tensor, TensorInfo};

use crate::array::{Array, check};

const GRUS: [RecurrentCell; 2] = [
    RecurrentCell::Gru { linear_before_reset: false },
    RecurrentCell::Gru { linear_before_reset: true },
];
const LSTMS: [RecurrentCell; 3] =
    [RecurrentCell::Lstm, RecurrentCell::CifgLstm, RecurrentCell::InputForgetLstm];

/// A layer and what it is fed.
struct Case {
    options: RecurrentOptions,
    src: Array,
    lengths: Array,
    states: [Array; 2],
    /// `W`, `R`, the pair of biases, peepholes, layer norm, projection and its bias.
    weights: Vec<Array>,
}

fn gate_names(cell: RecurrentCell) -> &'static str {
    match cell {
        RecurrentCell::Rnn => "n",
        RecurrentCell::Gru { .. } => "zrn",
        RecurrentCell::CifgLstm => "ofn",
        _ => "iofn",
    }
}

fn bounded(x: f64, bound: Option<f32>) -> f64 {
    bound.map_or(x, |bound| x.clamp(-f64::from(bound), bound.into()))
}

fn weights_of(parts: Vec<Weights<'_>>) -> RecurrentWeights<'_> {
    type W<'a> = RecurrentWeights<'a>;
    let setters = [W::bias, W::peepholes, W::layer_norm, W::projection, W::projection_bias];
    let weights = W::new(parts[0].clone(), parts[1].clone());
    parts.into_iter().skip(2).zip(setters).fold(weights, |weights, (part, set)| set(weights, part))
}

impl Case {
    /// With the first `parts` of the weights.
    fn new(
        options: RecurrentOptions,
        [steps, batch, inputs, units]: [usize; 4],
        parts: usize,
    ) -> Self {
        let (directions, width) =
            (options.direction.count(), gate_names(options.cell).len() * units);
        let outputs = if parts > 5 { units - 2 } else { units };
        let shapes = [
            vec![width, inputs],
            vec![width, outputs],
            vec![2 * width],
            vec![width - units],
            vec![width],
            vec![outputs, units],
            vec![outputs],
        ];
        let random = |(shape, seed): (&Vec<usize>, u64)| {
            let depth = *shape.get(1).unwrap_or(&4) as f64;
            Array::random(&[&[directions], &shape[..]].concat(), seed)
                .map(F32, |x| x / depth.sqrt())
        };
        let length = |row| if options.lengths { (3 * row + 2) % (steps + 1) } else { steps } as f64;
        let start = f64::from(options.initial_state) / 2.5;
        Self {
            options,
            src: Array::random(&[steps, batch, inputs], 10),
            lengths: Array::row(I32, &(0..batch).map(length).collect::<Vec<_>>()),
            states: [outputs, units]
                .map(|len| Array::random(&[directions, batch, len], 11).map(F32, |x| x * start)),
            weights: shapes.iter().zip(0..).take(parts).map(random).collect(),
        }
    }

    fn is_lstm(&self) -> bool {
        LSTMS.contains(&self.options.cell)
    }

    fn step(&self, direction: usize, x: &[f64], h: &mut Vec<f64>, c: &mut [f64]) {
        let (names, units) = (gate_names(self.options.cell), c.len());
        let vector =
            |part: usize, at| self.weights.get(part).map_or(0.0, |all| all.at(&[direction, at]));
        let dot = |part: usize, row, x: &[f64]| -> f64 {
            x.iter()
                .enumerate()
                .map(|(col, x)| x * self.weights[part].at(&[direction, row, col]))
                .sum()
        };
        // `reset` scales the product with `h` and its bias.
        let gate = |name: char, h: &[f64], c: &[f64], reset: &[f64]| -> Vec<f64> {
            let rows = (names.find(name).unwrap() * units..).zip(0..units);
            let bias = |row, unit: usize| {
                vector(2, row) + reset[unit] * vector(2, names.len() * units + row)
            };
            let peephole =
                |row, unit: usize| if name == 'n' { 0.0 } else { vector(3, row) * c[unit] };
            let sum = |(row, unit): (usize, usize)| {
                dot(0, row, x) + reset[unit] * dot(1, row, h) + peephole(row, unit)
            };
            let mut sums: Vec<_> = rows.clone().map(sum).collect();
            if self.weights.len() > 4 {
                let mean = sums.iter().sum::<f64>() / units as f64;
                let variance = sums.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / units as f64;
                for (row, unit) in rows.clone() {
                    sums[unit] = (sums[unit] - mean) / (variance + 1e-8).sqrt() * vector(4, row);
                }
            }
            let sums =
                rows.map(|(row, unit)| bounded(sums[unit] + bias(row, unit), self.options.clip));
            sums.map(|x| if name == 'n' { x.tanh() } else { 1.0 / (1.0 + (-x).exp()) }).collect()
        };
        let (ones, old) = (vec![1.0; units], h.clone());
        let plain = |name, c: &[f64]| gate(name, &old, c, &ones);
        let rest = |gate: Vec<f64>| gate.iter().map(|x| 1.0 - x).collect();
        *h = match self.options.cell {
            RecurrentCell::Rnn => plain('n', c),
            RecurrentCell::Gru { linear_before_reset } => {
                let (z, r) = (plain('z', c), plain('r', c));
                let reset: Vec<_> = old.iter().zip(&r).map(|(h, r)| h * r).collect();
                let n = if linear_before_reset {
                    gate('n', &old, c, &r)
                } else {
                    gate('n', &reset, c, &ones)
                };
                (0..units).map(|at| (1.0 - z[at]) * n[at] + z[at] * old[at]).collect()
            }
            cell => {
                let i = if cell == RecurrentCell::CifgLstm {
                    rest(plain('f', c))
                } else {
                    plain('i', c)
                };
                let f = if cell == RecurrentCell::InputForgetLstm {
                    rest(plain('i', c))
                } else {
                    plain('f', c)
                };
                for (at, n) in plain('n', c).into_iter().enumerate() {
                    c[at] = bounded(f[at] * c[at] + i[at] * n, self.options.cell_clip);
                }
                plain('o', c).iter().zip(&*c).map(|(o, c)| o * c.tanh()).collect()
            }
        };
        if self.weights.len() > 5 {
            let projected =
                |row| bounded(dot(5, row, h) + vector(6, row), self.options.projection_clip);
            *h = (0..old.len()).map(projected).collect();
        }
    }

    fn expected(&self) -> Vec<Vec<f64>> {
        let [directions, batch, outputs] = self.states[0].shape[..] else { unreachable!() };
        let mut results =
            vec![vec![0.0; self.src.shape[0] * directions * batch * outputs], vec![], vec![]];
        for (direction, row) in (0..directions * batch).map(|at| (at / batch, at % batch)) {
            let [mut h, mut c] =
                self.states.each_ref().map(|all| all.slice(&[direction, row, 0], &[2]));
            let mut steps: Vec<_> = (0..self.lengths.values[row] as usize).collect();
            if direction == 1 || self.options.direction == RecurrentDirection::Reverse {
                steps.reverse();
            }
            for step in steps {
                self.step(direction, &self.src.slice(&[step, row, 0], &[2]), &mut h, &mut c);
                let place = (step * directions + direction) * batch + row;
                results[0][place * outputs..][..outputs].copy_from_slice(&h);
            }
            results[1].extend(h);
            results[2].extend(c);
        }
        results.truncate(2 + usize::from(self.is_lstm()));
        results
    }

    /// With constant weights, and with weights that each run is given.
    fn check(&self, tolerance: f64) {
        let (ctx, expected) = (Context::default(), self.expected());
        let expected: Vec<_> = expected.iter().map(Vec::as_slice).collect();
        let states = usize::from(self.options.initial_state) * (expected.len() - 1);
        let mut inputs = vec![&self.src];
        inputs.extend(
            self.options.lengths.then_some(&self.lengths).into_iter().chain(&self.states[..states]),
        );
        let tensors: Vec<_> = self.weights.iter().map(|part| part.tensor(2)).collect();
        let layer = |parts| {
            Recurrent::new(&ctx, &self.src.info(), &weights_of(parts), &self.options).unwrap()
        };
        check(
            &layer(tensors.iter().map(|part| part.view().into()).collect()),
            &inputs,
            &expected,
            tolerance,
        );
        inputs.extend(&self.weights);
        check(
            &layer(tensors.iter().map(|part| part.info().into()).collect()),
            &inputs,
            &expected,
            tolerance,
        );
    }
}

#[test]
fn every_cell_reads_sequences_of_any_length_either_way() {
    for cell in [RecurrentCell::Rnn].into_iter().chain(GRUS).chain(LSTMS) {
        let options = RecurrentOptions::new(cell);
        Case::new(options, [3, 1, 4, 5], 2).check(1e-5);
        Case::new(options.initial_state(true), [0, 2, 4, 5], 2).check(0.0);
        Case::new(options.direction(RecurrentDirection::Reverse).clip(0.8), [3, 2, 1, 17], 3)
            .check(1e-5);
        let both = options.direction(RecurrentDirection::Both).lengths(true).initial_state(true);
        Case::new(both, [4, 5, 7, 19], 3).check(1e-5);
    }
}

#[test]
fn lstm_has_peepholes_layer_norm_projection_and_clips() {
    for (cell, parts) in LSTMS.into_iter().flat_map(|cell| (4..=7).map(move |parts| (cell, parts)))
    {
        let options = RecurrentOptions::new(cell).direction(RecurrentDirection::Both).lengths(true);
        Case::new(options.cell_clip(0.6).projection_clip(0.7), [4, 3, 6, 18], parts).check(1e-5);
    }
}

#[test]
fn steps_that_deserve_threads_give_the_same_bits() {
    for cell in [GRUS[0], RecurrentCell::Lstm] {
        Case::new(RecurrentOptions::new(cell).initial_state(true), [2, 26, 3, 112], 3).check(1e-5);
    }
}

#[test]
fn f16_is_rounded_once() {
    let mut case = Case::new(RecurrentOptions::new(GRUS[1]).initial_state(true), [9, 2, 4, 8], 3);
    for array in case.weights.iter_mut().chain(&mut case.states).chain([&mut case.src]) {
        *array = array.map(F16, |x| x);
    }
    case.check(0.5f64.powi(11));
}

#[test]
fn wrong_weights_and_lengths_are_named() {
    let (ctx, options) =
        (Context::default(), RecurrentOptions::new(RecurrentCell::Rnn).lengths(true));
    let [src, square, wide] =
        [[2, 1, 3], [1, 3, 3], [1, 3, 4]].map(|shape| Array::random(&shape, 0).tensor(0));
    let layer = |hidden: &Tensor| {
        Recurrent::new(
            &ctx,
            src.info(),
            &RecurrentWeights::new(square.view(), hidden.view()),
            &options,
        )
    };
    let error = layer(&wide).unwrap_err().to_string();
    assert!(
        error.starts_with("Recurrent: hidden weights is") && error.ends_with("[1, 3, 3]"),
        "{error}"
    );
    let mut outputs =
        [&[2, 1, 1, 3][..], &[1, 1, 3]].map(|shape| Array::random(shape, 0).tensor(0));
    let lengths = Array::row(I32, &[3.0]).tensor(0);
    let result = layer(&square).unwrap().run(
        &ctx,
        &[src.view(), lengths.view()],
        &mut outputs.each_mut().map(Tensor::view_mut),
    );
    assert_eq!(result.unwrap_err().to_string(), "Recurrent: a length is 3, but src has 2 steps");
}

/// Rounds `array` to what the returned tensor stands for. Several scales lie along axis 1.
fn quantize(array: &mut Array, data_type: DataType, scales: Vec<f32>, zero_point: i32) -> Tensor {
    let run = array.values.len() / scales.len();
    let scale = |at: usize| f64::from(scales[at / run]);
    let codes = array
        .values
        .iter()
        .enumerate()
        .map(|(at, x)| (x / scale(at)).round() + f64::from(zero_point));
    let codes = Array::new(data_type, &array.shape, &codes.collect::<Vec<_>>());
    for (at, x) in array.values.iter_mut().enumerate() {
        *x = (codes.values[at] - f64::from(zero_point)) * scale(at);
    }
    let granularity = if scales.len() == 1 {
        Granularity::PerTensor
    } else {
        Granularity::PerChannel { axis: 1 }
    };
    let quantization =
        Quantization::new(granularity, scales.clone(), vec![zero_point; scales.len()]);
    codes
        .tensor(0)
        .with_info(codes.info().with_quantization(quantization.unwrap()).unwrap())
        .unwrap()
}

fn run_quantized(lstm: &QuantizedLstm, threads: usize, inputs: &[Tensor; 3]) -> [Tensor; 3] {
    let infos: Vec<TensorInfo> = inputs.iter().map(|input| input.info().clone()).collect();
    let infos = lstm.output_infos(&infos).unwrap();
    let mut outputs = std::array::from_fn(|at| Tensor::zeros(infos[at].clone()).unwrap());
    let ctx = Context::builder().threads(threads).build().unwrap();
    lstm.run(&ctx, inputs.each_ref().map(Tensor::view), outputs.each_mut().map(Tensor::view_mut))
        .unwrap();
    outputs
}

#[test]
fn quantized_lstm_rounds_each_step_to_the_nearest_code() {
    for (cifg, parts, bytes, zero) in
        [(false, 3, U8, 128), (true, 4, I8, -3), (false, 5, I8, 0), (true, 7, I8, 5)]
    {
        let options = RecurrentOptions::new(LSTMS[usize::from(cifg)]).initial_state(true);
        let mut case =
            Case::new(options.cell_clip(0.9).projection_clip(0.7), [3, 7, 300, 20], parts);
        let types = [bytes, bytes, I32, I16, I16, bytes, I32].into_iter();
        let part = |(array, data_type): (&mut Array, DataType)| {
            let (scale, zero) = if data_type == bytes { (0.004, zero) } else { (1e-4, 0) };
            let rows = if bytes == U8 { 1 } else { array.shape[1] };
            quantize(
                array,
                data_type,
                (0..rows).map(|row| scale * (1 + row / 20) as f32).collect(),
                zero,
            )
        };
        let weights: Vec<_> = case.weights.iter_mut().zip(types).map(part).collect();
        let weights = weights_of(weights.iter().map(|part| part.view().into()).collect());
        let options =
            QuantizedLstmOptions::default().cifg(cifg).cell_clip(0.9).projection_clip(0.7);
        let encode = |case: &mut Case| {
            let ([hidden, cell], src) = (&mut case.states, &mut case.src);
            [
                quantize(src, bytes, vec![0.02], zero),
                quantize(hidden, bytes, vec![1.0 / 120.0], zero),
                quantize(cell, I16, vec![1.0 / 2048.0], 0),
            ]
        };
        let inputs = encode(&mut case);
        let lstm = QuantizedLstm::new(
            &Context::default(),
            inputs.each_ref().map(Tensor::info),
            &weights,
            &options,
        )
        .unwrap();
        let whole = run_quantized(&lstm, 3, &inputs);

        // One step at a time, each from the states that the last one gave.
        let (all, mut sequence) = (case.src.clone(), Vec::new());
        case.lengths.values.fill(1.0);
        for step in all.values.chunks(7 * 300) {
            case.src = Array::new(F64, &[1, 7, 300], step);
            let [_, hidden, cell] = run_quantized(&lstm, 1, &encode(&mut case));
            let code = |&x: &u8| if bytes == U8 { i32::from(x) } else { i32::from(x as i8) } - zero;
            let states: [Vec<_>; 2] = [
                hidden.as_bytes().iter().map(|x| f64::from(code(x)) / 120.0).collect(),
                cell.as_slice::<i16>().unwrap().iter().map(|&x| f64::from(x) / 2048.0).collect(),
            ];
            // The cell state's own rounding adds a little to the hidden state's.
            for ((given, exact), bound) in
                states.iter().zip(&case.expected()[1..]).zip([0.6 / 120.0, 0.7 / 2048.0])
            {
                let worst = given.iter().zip(exact).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
                assert!(worst <= bound, "{parts} parts: an error of {worst}");
            }
            case.states.iter_mut().zip(states).for_each(|(state, values)| state.values = values);
            sequence.extend_from_slice(hidden.as_bytes());
        }
        assert_eq!(whole[0].as_bytes(), sequence);
    }
}
