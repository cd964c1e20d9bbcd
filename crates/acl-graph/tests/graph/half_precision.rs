//! Convolutional networks under fast-math. Only Arm cores with FP16 take half precision, so these
//! run under emulation too.

use acl_core::f16;
use acl_graph::internal::Op;
use acl_graph::ops::BinaryOp::{Add, Mul};
use acl_graph::ops::{Activation, Conv, ConvOptions, PoolOptions, Sliding};
use acl_graph::{
    Caches, Context, CpuInfo, DataType, Feature, Isa, Layout, Plan, Result, Tensor, TensorInfo,
    TensorView, Value,
};

use crate::tape::Tape;

/// SME2 multiplies `f32` faster, so it is left out. Small caches make small layers run in bands.
fn context(threads: usize) -> Context {
    let host = CpuInfo::host().clone();
    let cpu = if host.has(Feature::Sme2) { host.capped(Isa::Neon) } else { host };
    let cpu = cpu.with_caches(Caches::new(8 << 10, 16 << 10, 0));
    Context::builder().threads(threads).cpu(cpu).fast_math(true).build().unwrap()
}

fn has_half_precision() -> bool {
    context(1).cpu().has(Feature::Fp16)
}

fn conv(tape: &mut Tape, src: Value, outputs: usize, size: usize, groups: usize) -> Value {
    let shape = [outputs, tape.shape(src)[1] / groups, size, size];
    let limit = (3.0 / (shape[1] * size * size) as f32).sqrt();
    let weights = tape.random(&shape, -limit..limit);
    let inputs = [src, tape.constant(weights), tape.weights(&[outputs])];
    let sliding = Sliding::default().pads([size / 2; 4]);
    tape.node(Op::Conv(ConvOptions::default().sliding(sliding).groups(groups)), &inputs)
}

/// Checks the graph to 2% of its largest result, with the same bits on one thread and three.
fn check(build: impl Fn(&mut Tape) -> Value) -> Result<Plan> {
    let run = |threads| -> Result<(Vec<f32>, Plan)> {
        let mut tape = Tape::new(1);
        let output = build(&mut tape);
        let model = tape.finish(&[output]).compile(&context(threads))?;
        let got = model.run(&tape.views())?[0].to_vec::<f32>()?;
        let expected = tape.expected(output).to_vec::<f32>()?;
        let tolerance = 0.02 * expected.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()));
        assert!(
            got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() <= tolerance)
        );
        Ok((got, model.plan(&tape.views())?))
    };
    let (bits, plan) = run(1)?;
    assert_eq!(run(3)?.0, bits);
    Ok(plan)
}

#[test]
fn emulated_network_stays_in_f16_from_its_first_layer_to_its_last() -> Result<()> {
    let plan = check(|tape| {
        let image = tape.input(&[1, 3, 26, 26], 0);
        let x = conv(tape, image, 16, 3, 1);
        let pool =
            PoolOptions::default().kernel([2, 2]).sliding(Sliding::default().strides([2, 2]));
        let x = tape.node(Op::Pool(pool), &[x]);
        let wide = conv(tape, x, 64, 1, 1);
        let wide = tape.node(Op::Activation(Activation::SILU), &[wide]);
        let wide = conv(tape, wide, 64, 3, 64);
        let y = conv(tape, wide, 16, 1, 1);
        let y = tape.binary(y, x, Add);
        let both = tape.node(Op::Concat { axis: 1 }, &[x, y]);
        let y = conv(tape, both, 16, 3, 1);
        // What follows the last layer is not rounded, and may leave the range of f16.
        let y = tape.node(Op::Activation(Activation::Square), &[y]);
        tape.with_number(Mul, y, 1e6)
    })?;
    let types = Vec::from_iter(plan.steps.iter().map(|step| step.outputs[0].data_type()));
    let halves = types.iter().take_while(|&&it| it == DataType::F16).count();
    if has_half_precision() {
        let mut layers = plan.steps.iter().filter(|step| step.operator.starts_with("Conv"));
        assert!(layers.all(|step| step.kernel.split(", ").all(|it| it.contains("half"))), "{plan}");
        assert!(plan.steps.iter().any(|step| step.operator == "ConvChain"), "{plan}");
    }
    assert!(!types[halves..].contains(&DataType::F16), "{plan}");
    assert_eq!(halves > 0, has_half_precision(), "{plan}");
    Ok(())
}

#[test]
fn emulated_layers_may_have_any_number_of_outputs() -> Result<()> {
    for channels in [5, 6, 20, 58] {
        let plan = check(|tape| {
            let image = tape.input(&[1, 4, 12, 12], 0);
            let x = conv(tape, image, channels, 1, 1);
            let x = tape.node(Op::Pool(PoolOptions::default().kernel([3, 3])), &[x]);
            let y = conv(tape, x, channels, 3, channels);
            let y = conv(tape, y, channels, 1, 1);
            let y = tape.binary(y, x, Add);
            conv(tape, y, channels, 3, 1)
        })?;
        let mut layers = plan.steps.iter().filter(|step| step.operator.starts_with("Conv"));
        let is_half = layers.all(|step| step.kernel.split(", ").all(|it| it.contains("half")));
        assert_eq!(is_half, has_half_precision() && channels % 2 == 0, "{plan}");
    }
    Ok(())
}

#[test]
fn emulated_epilogue_of_the_last_layer_may_leave_the_range_of_f16() -> Result<()> {
    let large_sums = |tape: &mut Tape| {
        let x = tape.random(&[1, 16, 3, 3], -1e3..1e3);
        let x = tape.feed(x, 0);
        conv(tape, x, 16, 1, 1)
    };
    for function in [Activation::Square, Activation::Linear { scale: 1e3, offset: 0.0 }] {
        check(|tape| {
            let y = large_sums(tape);
            tape.node(Op::Activation(function), &[y])
        })?;
    }
    let plan = check(|tape| {
        let (y, residual) = (large_sums(tape), tape.random(&[1, 16, 3, 3], 7e4..8e4));
        let residual = tape.feed(residual, 0);
        tape.binary(y, residual, Add)
    })?;
    let is_half = plan.steps.iter().any(|step| step.kernel.contains("half"));
    assert_eq!(is_half, has_half_precision(), "{plan}");
    Ok(())
}

#[test]
fn emulated_layers_whose_weights_are_beyond_f16_stay_in_f32() -> Result<()> {
    for scale in [1e-9, 1e6] {
        let plan = check(|tape| {
            let (x, weights) =
                (tape.input(&[1, 8, 3, 3], 0), tape.random(&[8, 8, 1, 1], -scale..scale));
            let weights = tape.constant(weights);
            tape.node(Op::Conv(ConvOptions::default()), &[x, weights])
        })?;
        assert!(plan.steps.iter().all(|step| !step.kernel.contains("half")), "{plan}");
    }
    Ok(())
}

#[test]
fn emulated_images_of_f16_may_have_any_strides() -> Result<()> {
    let whole = |len: usize| Vec::from_iter((0..len).map(|i| f16::from_f32((i % 5) as f32 - 2.0)));
    let (ctx, weights) = (context(1), whole(64 * 4));
    let weights = TensorView::new(&weights, [64, 1, 1, 4])?;
    let image = |channels| {
        TensorInfo::new([1, 1, 3, channels], DataType::F16).map(|it| it.with_layout(Layout::Nhwc))
    };
    for (pixel, first) in [(4, 0), (6, 1), (5, 0)] {
        let memory = whole(3 * pixel);
        let src = TensorView::with_info(&memory, image(pixel)?)?.narrow(3, first..first + 4)?;
        let conv = Conv::new(&ctx, src.info(), weights.clone(), None, &ConvOptions::default())?;
        let mut dst = Tensor::zeros(image(65)?)?;
        conv.run(&ctx, src.clone(), dst.view_mut().narrow(3, 1..65)?)?;
        for [x, output] in (0..3).flat_map(|x| (0..64).map(move |output| [x, output])) {
            let product = |i| -> Result<f16> {
                Ok(src.get::<f16>(&[0, 0, x, i])? * weights.get::<f16>(&[output, 0, 0, i])?)
            };
            let expected: f16 = (0..4).map(product).sum::<Result<_>>()?;
            assert_eq!(dst.view().get::<f16>(&[0, 0, x, 1 + output])?, expected);
        }
    }
    Ok(())
}
