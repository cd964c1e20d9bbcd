//! Recognises GELU, Swish and HardSwish where exporters have spelt them out.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use acl_core::DataType;
use acl_runtime::ops::{Activation, BinaryOp, UnaryOp};

use super::editor::Editor;
use super::pattern::{Name, Pattern, activation, binary, unary, x};
use crate::ir::Op;

pub(super) fn run(graph: &mut Editor<'_>) {
    let patterns = [
        (gelu(), Activation::Gelu),
        (gelu_tanh(), Activation::GeluTanh),
        (hard_swish(), Activation::HardSwish),
    ];
    let swish = x() * activation(Activation::Logistic, x() | (x() * Pattern::Scalar(Name::A)));
    graph.rewrite(|graph, node| {
        let output = node.outputs[0];
        // The constants of the patterns are only as precise as `f32`.
        if graph.type_of(output) == Some(DataType::F64) {
            return None;
        }
        let fixed =
            |(pattern, function): &(Pattern, _)| Some((pattern.find(graph, output)?, *function));
        let (found, function) = patterns.iter().find_map(fixed).or_else(|| {
            let found = swish.find(graph, output)?;
            Some((found, Activation::Swish { beta: found.scalar(graph, Name::A).unwrap_or(1.0) }))
        })?;
        Some(graph.add(Op::Activation(function), &[found.get(Name::X)?]))
    });
}

/// `x * gate / divisor`, multiplied in any order.
fn gated(gate: Pattern, divisor: f32) -> Pattern {
    let divided = |dividend: Pattern| (dividend.clone() / divisor) | (dividend * divisor.recip());
    divided(x() * gate.clone()) | (divided(x()) * gate.clone()) | (x() * divided(gate))
}

fn gelu() -> Pattern {
    gated(unary(UnaryOp::Erf, (x() / SQRT_2) | (x() * FRAC_1_SQRT_2)) + 1.0, 2.0)
}

fn gelu_tanh() -> Pattern {
    const CUBIC: f32 = 0.044715;
    const SCALE: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    let cube = binary(BinaryOp::Pow, x(), 3.0) | (x() * x() * x());
    let square_term = (x() * CUBIC * x()) | (x() * x() * CUBIC);
    let argument = ((x() + cube * CUBIC) * SCALE) | (x() * SCALE * (square_term + 1.0));
    let tanh = Activation::Tanh { output_scale: 1.0, input_scale: 1.0 };
    gated(activation(tanh, argument) + 1.0, 2.0)
}

fn hard_swish() -> Pattern {
    let sigmoid = Activation::HardSigmoid { slope: 1.0 / 6.0, offset: 0.5 };
    let relu6 = Activation::Clamp { min: 0.0, max: 6.0 };
    (x() * activation(sigmoid, x())) | gated(activation(relu6, x() + 3.0), 6.0)
}
