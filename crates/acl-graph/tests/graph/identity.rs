//! Rewrites give what the graph says, on extreme values and at sizes that were not guessed.
//! Results are worked by hand.

use acl_core::Bool;
use acl_graph::internal::{Inputs, Op, QuantizedOp, ScaleGranularity, add_input, add_node};
use acl_graph::ops::BinaryOp::{Add, Div, Mul, Pow};
use acl_graph::ops::{
    Activation, BatchNormOptions, BinaryOp, ConvOptions, LayerNormOptions, PadMode, PoolKind,
    PoolOptions, ReduceOp, Sliding, UnaryOp,
};
use acl_graph::{CompileOptions, Context, DataType, Dim, Graph, Tensor, TensorView, Value};

use crate::control::compile;
use crate::tape::Tape;

const INF: f32 = f32::INFINITY;

/// A tensor's shape and elements.
type Floats<'a> = (&'a [usize], &'a [f32]);

fn constant(graph: &mut Graph, (shape, elements): Floats<'_>) -> Value {
    graph.constant(Tensor::from_slice(elements, shape).unwrap())
}

fn list(graph: &mut Graph, items: &[i64]) -> Value {
    graph.constant(Tensor::from_slice(items, [items.len()]).unwrap())
}

fn node(graph: &mut Graph, op: Op, inputs: &[Value]) -> Value {
    add_node(graph, op, Inputs::of(inputs.iter().copied()), 1)[0]
}

fn with(graph: &mut Graph, src: Value, op: BinaryOp, operand: Floats<'_>) -> Value {
    let operand = constant(graph, operand);
    graph.binary(src, operand, op)
}

/// Runs a graph with the optimiser and without. Its inputs are symbolic, and compiled for `guesses`.
#[track_caller]
fn assert_gives<const N: usize>(
    build: impl Fn(&mut Graph, [Value; N]) -> Value,
    guesses: [&[usize]; N],
    inputs: [Floats<'_>; N],
    (shape, elements): Floats<'_>,
) {
    let names: [_; N] = std::array::from_fn(|at| format!("in{at}"));
    for optimize in [false, true] {
        let (mut graph, mut options) = (Graph::new(), CompileOptions::default().optimize(optimize));
        let values = std::array::from_fn(|at| {
            let dims = Vec::from_iter((0..guesses[at].len()).map(|axis| format!("{at}.{axis}")));
            for (dim, &size) in dims.iter().zip(guesses[at]) {
                options = options.clone().dim(dim, size);
            }
            graph.input(&names[at], DataType::F32, dims.into_iter().map(Dim::Symbolic))
        });
        let result = build(&mut graph, values);
        graph.output("y", result);
        let views = inputs.map(|(shape, elements)| TensorView::new(elements, shape).unwrap());
        let feeds = Vec::from_iter(names.iter().map(String::as_str).zip(views));
        let y = &graph.compile_with(&Context::default(), &options).unwrap().run(&feeds).unwrap()[0];
        let got = y.to_vec::<f32>().unwrap();
        let agree =
            |(a, b): (&f32, &f32)| a == b || (a / b - 1.0).abs() < 1e-5 || a.is_nan() && b.is_nan();
        assert_eq!(*y.shape(), *shape, "optimised: {optimize}");
        assert!(got.iter().zip(elements).all(agree), "optimised: {optimize}, {got:?}");
    }
}

#[test]
fn an_extreme_factor_stays_out_of_the_weights() {
    for (x, weights, (op, operand), y) in [
        ([1.0, 1.0], [2.0, -1.5], (Mul, f32::MIN), f32::MIN / 2.0),
        ([1.0, 1.0], [2.0, -1.5], (Div, 3e-39), 0.5 / 3e-39),
        ([1.0, 1.0], [2.0, -1.5], (Mul, INF), INF),
        ([1.0, 1.0], [2.0, 0.0], (Div, 0.0), INF),
        // The weights would be finite, but not their products.
        ([1e9, 1e9], [2.0, -1.875], (Mul, 1e30), 1.25e38),
        ([1e30, 0.0], [1e-5, 1.0e-5], (Mul, 1e-37), 1e-12),
        ([1e30, 0.0], [1e-10, 1e-10], (Mul, 1e-36), 1e-16),
        ([INF, 0.0], [1e-3, 1e-3], (Mul, 1e-44), INF),
    ] {
        let build = |graph: &mut Graph, [x]: [Value; 1]| {
            let weights = constant(graph, (&[2, 1], &weights));
            let product = graph.mat_mul(x, weights);
            with(graph, product, op, (&[], &[operand]))
        };
        assert_gives(build, [&[1, 2]], [(&[1, 2], &x)], (&[1, 1], &[y]));
    }
}

#[test]
fn a_large_term_is_not_merged_with_a_bias() {
    // From here on the steps of f32 are whole, so adding it and taking it away rounds.
    const WHOLE: f32 = (3 << 22) as f32;
    for (x, [first, second], y) in [
        (f32::MAX, [f32::MIN, f32::MIN], f32::MIN),
        (1e9, [1.0, -1e9], 0.0),
        (2.0, [f32::MIN, f32::MAX], 0.0),
        (2.25, [WHOLE, -WHOLE], 2.0),
    ] {
        let build = |graph: &mut Graph, [x]: [Value; 1]| {
            let weights = constant(graph, (&[1, 1], &[1.0]));
            let product = graph.mat_mul(x, weights);
            let sum = with(graph, product, Add, (&[1], &[first]));
            with(graph, sum, Add, (&[1], &[second]))
        };
        assert_gives(build, [&[1, 1]], [(&[1, 1], &[x])], (&[1, 1], &[y]));
    }
}

#[test]
fn a_large_term_is_added_to_the_whole_product() {
    // Beside it, the steps of f32 are whole.
    const LARGE: f32 = (3 << 22) as f32;
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let weights = constant(graph, (&[200, 1], &[0.25; 200]));
        let product = graph.mat_mul(x, weights);
        let sum = with(graph, product, Add, (&[1], &[LARGE]));
        with(graph, sum, Add, (&[1], &[-LARGE]))
    };
    assert_gives(build, [&[1, 200]], [(&[1, 200], &[1.0; 200])], (&[1, 1], &[50.0]));
}

#[test]
fn a_large_bias_is_not_merged_with_a_term_that_cancels_it() {
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let (weights, bias) = (constant(graph, (&[1, 1], &[1.0])), constant(graph, (&[1], &[1e9])));
        let y = graph.fully_connected(x, weights, Some(bias));
        with(graph, y, Add, (&[1], &[-1e9]))
    };
    assert_gives(build, [&[1, 1]], [(&[1, 1], &[2.0])], (&[1, 1], &[0.0]));
}

#[test]
fn a_folded_batch_norm_keeps_its_activation() {
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let weights = constant(graph, (&[1, 1, 1], &[2.0]));
        let y = graph.conv(x, weights, None, &ConvOptions::default());
        let parameters = [3.0, 1.0, 0.0, 1.0].map(|it| constant(graph, (&[1], &[it])));
        let options = BatchNormOptions::default().epsilon(0.0).activation(Activation::Relu);
        graph.batch_norm(y, parameters, &options)
    };
    assert_gives(build, [&[1, 1, 2]], [(&[1, 1, 2], &[-1.0, 1.0])], (&[1, 1, 2], &[0.0, 7.0]));
}

#[test]
fn a_batch_norm_that_runs_as_a_layer_accepts_an_empty_image() {
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let x = graph.permute(x, &[0, 3, 1, 2]);
        let parameters = [3.0, 1.0, 0.0, 1.0].map(|it| constant(graph, (&[2], &[it; 2])));
        graph.batch_norm(x, parameters, &BatchNormOptions::default().epsilon(0.0))
    };
    let guess = [&[1, 8, 8, 2][..]];
    assert_gives(build, guess, [(&[1, 1, 1, 2], &[1.0, 2.0])], (&[1, 2, 1, 1], &[4.0, 7.0]));
    assert_gives(build, guess, [(&[1, 0, 3, 2], &[])], (&[1, 2, 0, 3], &[]));
}

#[test]
fn an_infinite_weight_meets_the_zeros_of_a_pad() {
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let pads = list(graph, &[0, 0, 1, 0, 0, 0, 0, 0]);
        let weights = constant(graph, (&[2, 1, 2, 1], &[INF, 1.0, 5.0, 1.0]));
        let padded = node(graph, Op::Pad(PadMode::Constant), &[x, pads]);
        graph.conv(padded, weights, None, &ConvOptions::default().groups(2))
    };
    let (shape, y) = (&[1, 2, 2, 1], [f32::NAN, INF, 3.0, 19.0]);
    assert_gives(build, [shape], [(shape, &[1.0, 2.0, 3.0, 4.0])], (shape, &y));
}

#[test]
fn a_power_near_two_is_no_square() {
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let (powers, last) = (with(graph, x, Pow, (&[], &[2.00001])), list(graph, &[-1]));
        let mean = graph.reduce(powers, last, ReduceOp::Mean);
        let variance = with(graph, mean, Add, (&[], &[1e-5]));
        let deviation = graph.unary(variance, UnaryOp::Sqrt);
        graph.binary(x, deviation, Div)
    };
    assert_gives(build, [&[2]], [(&[2], &[-1.0, 1.0])], (&[2], &[f32::NAN; 2]));
}

#[test]
fn a_zero_in_a_computed_shape_copies_a_size_of_the_product() {
    let build = |graph: &mut Graph, [x, start]: [Value; 2]| {
        let (rows, weights) = (list(graph, &[-1, 4]), constant(graph, (&[2, 4], &[1.0; 8])));
        let rows = graph.reshape(x, rows);
        let product = graph.fully_connected(rows, weights, None);
        let (start, end) =
            (node(graph, Op::Shape { start: 0, end: 2 }, &[start]), list(graph, &[2]));
        let shape = graph.concat(&[start, end], 0);
        graph.reshape(product, shape)
    };
    let inputs = [(&[2, 3, 4][..], &[1.0; 24][..]), (&[3, 0], &[])];
    assert_gives(build, [&[2, 3, 4], &[2, 3]], inputs, (&[3, 2, 2], &[4.0; 12]));
}

#[test]
fn a_residual_may_be_larger_than_its_layer() {
    let build = |graph: &mut Graph, [x, residual]: [Value; 2]| {
        let weights = constant(graph, (&[2, 2, 1, 1], &[1.0; 4]));
        let y = graph.conv(x, weights, None, &ConvOptions::default());
        graph.binary(y, residual, Add)
    };
    let inputs = [(&[1, 2, 1, 1][..], &[1.0; 2][..]), (&[1, 2, 1, 2], &[0.0, 1.0, 2.0, 3.0])];
    assert_gives(build, [&[1, 2, 8, 8]; 2], inputs, (&[1, 2, 1, 2], &[2.0, 3.0, 4.0, 5.0]));
}

#[test]
fn a_residual_may_be_larger_than_its_chain() {
    let mut tape = Tape::new(1);
    let [x, residual] = [(); 2].map(|()| tape.input(&[1, 8, 2, 2], 4));
    let wide = tape.conv(x, 48, 1);
    let depthwise = ConvOptions::default().groups(48).sliding(Sliding::default().pads([1; 4]));
    let wide = tape.with_weights(Op::Conv(depthwise), wide, &[48, 1, 3, 3]);
    let y = tape.conv(wide, 8, 1);
    let y = tape.binary(y, residual, Add);
    let y = tape.relu(y);
    let large = ["in0.2", "in0.3", "in1.2", "in1.3"].into_iter();
    let options = large.fold(tape.present_sizes(), |options, dim| options.dim(dim, 1000));
    let model = tape.compile(&[y], &options);

    let pixel = tape.random(&[1, 8, 1, 1], -1.0..1.0);
    tape.replay([(x, pixel)]).unwrap();
    let steps = tape.check_runs(&model, &[y]).steps;
    assert_eq!([&steps[0].operator, &steps[1].operator], ["ConvChain", "ElementwiseBinary"]);
}

#[test]
fn a_scale_may_be_longer_than_the_rows_that_are_normalised() {
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let one = constant(graph, (&[1], &[1.0]));
        let y = graph.layer_norm(x, one, None, &LayerNormOptions::rms(-1).epsilon(0.0));
        let y = with(graph, y, Mul, (&[2], &[2.0, 3.0]));
        with(graph, y, Add, (&[2], &[10.0, 20.0]))
    };
    assert_gives(build, [&[2, 2]], [(&[2, 1], &[5.0, -7.0])], (&[2, 2], &[12.0, 23.0, 8.0, 17.0]));
}

#[test]
fn a_rank_that_depends_on_sizes_is_not_trusted() {
    // With one row as guessed, axis 0 would be the last.
    let build = |graph: &mut Graph, [x]: [Value; 1]| {
        let (x, first) = (node(graph, Op::Squeeze, &[x]), list(graph, &[0]));
        let squares = graph.binary(x, x, Mul);
        let mean = graph.reduce(squares, first, ReduceOp::Mean);
        let variance = with(graph, mean, Add, (&[], &[0.0]));
        let deviation = graph.unary(variance, UnaryOp::Sqrt);
        graph.binary(x, deviation, Div)
    };
    let (x, y) = ([1.0, 7.0, 1.0, -7.0], [1.0, 1.0, 1.0, -1.0]);
    assert_gives(build, [&[1, 2]], [(&[2, 2], &x)], (&[2, 2], &y));
}

#[test]
fn a_quantised_product_may_be_too_deep_for_its_integers() {
    const DEPTH: usize = 1 << 17;
    let build = |graph: &mut Graph, factors: [Value; 2]| {
        let (scale, granularity) =
            (constant(graph, (&[], &[1.0])), ScaleGranularity::PerChannel { axis: 0 });
        let [a, b] = factors.map(|x| {
            let x =
                node(graph, Op::Quantized(QuantizedOp::Quantize(granularity, None)), &[x, scale]);
            node(graph, Op::Quantized(QuantizedOp::Dequantize(granularity, None)), &[x, scale])
        });
        graph.mat_mul(a, b)
    };
    let (x, y) = (vec![128.0; DEPTH], [128.0 * 128.0 * DEPTH as f32]);
    assert_gives(build, [&[1, 4], &[4, 1]], [(&[1, DEPTH], &x), (&[DEPTH, 1], &x)], (&[1, 1], &y));
}

#[test]
fn a_quantised_maximum_of_padding_alone_is_minus_infinity() {
    let dilated = Sliding::default().dilations([3]).pads([1, 3]);
    for (sliding, y) in [(dilated, [-INF, 5.0]), (Sliding::default().pads([2, 0]), [-INF, 5.0])] {
        let build = |graph: &mut Graph, [x]: [Value; 1]| {
            let (scale, granularity) =
                (constant(graph, (&[], &[1.0])), ScaleGranularity::PerChannel { axis: 0 });
            let x =
                node(graph, Op::Quantized(QuantizedOp::Quantize(granularity, None)), &[x, scale]);
            let x =
                node(graph, Op::Quantized(QuantizedOp::Dequantize(granularity, None)), &[x, scale]);
            let options = PoolOptions::default().kernel([2]).sliding(sliding.clone());
            node(graph, Op::Pool(options), &[x])
        };
        assert_gives(build, [&[1, 1, 8]], [(&[1, 1, 1], &[5.0])], (&[1, 1, 2], &y));
    }
}

#[test]
fn a_branch_is_refused_only_when_it_is_taken() {
    let mut graph = Graph::new();
    let condition = graph.input("condition", DataType::Bool, [1]);
    let x = graph.input("x", DataType::F32, [1, 1, 2]);
    let [fitting, unfitting] = [1, 2].map(|channels| {
        move |body: &mut Graph| {
            let weights = constant(body, (&[1, channels, 1], &[3.0; 2][..channels]));
            Ok([body.conv(x, weights, None, &ConvOptions::default())])
        }
    });
    let y = graph.if_else(condition, fitting, unfitting).unwrap();
    let model = compile(graph, &y);
    let run = |holds: bool| {
        let (condition, x) = ([Bool::from(holds)], TensorView::new(&[1.0f32, 2.0], [1, 1, 2])?);
        model.run(&[("condition", TensorView::new(&condition, [1])?), ("x", x)])?[0].to_vec::<f32>()
    };
    assert_eq!(run(true).unwrap(), [3.0, 6.0]);
    let message = run(false).unwrap_err().to_string();
    assert!(message.contains("weights have 2 input channels, but src has 1"), "{message}");
}

#[test]
fn a_quantised_layer_is_packed_without_knowing_its_input() {
    let mut graph = Graph::new();
    let (x, scale) =
        (add_input(&mut graph, "x", DataType::U8, None), constant(&mut graph, (&[], &[0.5])));
    let weights = graph.constant(Tensor::from_slice(&[3i8, -1], [1, 2, 1]).unwrap());
    let annotate = Op::Quantized(QuantizedOp::Annotate(ScaleGranularity::PerChannel { axis: 0 }));
    let factors = [x, weights].map(|it| node(&mut graph, annotate.clone(), &[it, scale]));
    let conv = Op::Conv(ConvOptions::default()).on_quantized(DataType::I32);
    let y = node(&mut graph, conv, &factors);
    let x = TensorView::new(&[200u8, 7], [1, 2, 1]).unwrap();
    assert_eq!(compile(graph, &[y]).run(&[("x", x)]).unwrap()[0].to_vec::<i32>().unwrap(), [593]);
}

#[test]
fn the_mean_of_a_vast_flat_image_is_its_value() {
    for (side, value) in [(6000, 1.0), (2048, 0.7)] {
        let build = |graph: &mut Graph, [x]: [Value; 1]| {
            node(graph, Op::Pool(PoolOptions::default().kind(PoolKind::Average)), &[x])
        };
        let image = (&[1, 1, side, side][..], &vec![value; side * side][..]);
        assert_gives(build, [&[1, 1, 8, 8]], [image], (&[1; 4], &[value]));
    }
}

#[test]
fn a_causal_convolution_of_the_default_method_does_not_see_the_future() {
    const LEN: usize = 4000;
    const LATER: usize = 2003;
    let mut tape = Tape::new(1);
    let (mut graph, weights) = (Graph::new(), tape.random(&[64, 64, 3], -0.5..0.5));
    let (x, weights) = (graph.input("x", DataType::F32, [1, 64, LEN]), graph.constant(weights));
    let causal = ConvOptions::default().sliding(Sliding::default().pads([2, 0]));
    let y = graph.conv(x, weights, None, &causal);
    let model = compile(graph, &[y]);

    let mut samples = tape.random(&[64, LEN], 0.9..1.1).to_vec::<f32>().unwrap();
    let mut run_with = |sample| {
        samples[LATER] = sample;
        let x = TensorView::new(&samples, [1, 64, LEN]).unwrap();
        model.run(&[("x", x)]).unwrap()[0].to_vec::<f32>().unwrap()
    };
    let ordinary = run_with(1.0);
    for extreme in [1e6, f32::MIN, INF, f32::NAN] {
        for (at, (got, before)) in run_with(extreme).iter().zip(&ordinary).enumerate() {
            let reads_it = (LATER..LATER + 3).contains(&(at % LEN));
            assert!(reads_it || (got - before).abs() < 1e-3, "{extreme} makes {at} {got}");
        }
    }
}
