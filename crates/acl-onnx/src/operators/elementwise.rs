//! Operators that treat each element on its own.

use acl_core::{Bool, DataType, Error, Result};
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::internal::ports::{Port, SRC};
use acl_graph::ops::{Activation, BinaryOp, UnaryOp};

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};
use crate::tensors::data_type;

/// Of Dropout.
const TRAINING_MODE: Port = Port::new(2, "training_mode");

pub(super) const OPERATORS: Table =
    &[
        direct("Abs", |_| unary(UnaryOp::Abs)),
        direct("Acos", |_| unary(UnaryOp::Acos)),
        direct("Acosh", |_| unary(UnaryOp::Acosh)),
        direct("Add", |_| binary(BinaryOp::Add)),
        direct("And", |_| binary(BinaryOp::And)),
        direct("Asin", |_| unary(UnaryOp::Asin)),
        direct("Asinh", |_| unary(UnaryOp::Asinh)),
        direct("Atan", |_| unary(UnaryOp::Atan)),
        direct("Atanh", |_| unary(UnaryOp::Atanh)),
        direct("BitCast", bit_cast),
        direct("BitShift", bit_shift),
        direct("BitwiseAnd", |_| binary(BinaryOp::And)),
        direct("BitwiseNot", |_| unary(UnaryOp::Not)),
        direct("BitwiseOr", |_| binary(BinaryOp::Or)),
        direct("BitwiseXor", |_| binary(BinaryOp::Xor)),
        direct("Ceil", |_| unary(UnaryOp::Ceil)),
        direct("Celu", |node| activation(Activation::Celu { alpha: node.float("alpha", 1.0)? })),
        expanded("Clip", |node| Ok(vec![clip(node)?])),
        direct("Cos", |_| unary(UnaryOp::Cos)),
        direct("Cosh", |_| unary(UnaryOp::Cosh)),
        direct("Div", |_| binary(BinaryOp::Div)),
        expanded("Dropout", dropout),
        direct("Elu", |node| activation(Activation::Elu { alpha: node.float("alpha", 1.0)? })),
        direct("Equal", |_| binary(BinaryOp::Equal)),
        direct("Erf", |_| unary(UnaryOp::Erf)),
        direct("Exp", |_| unary(UnaryOp::Exp)),
        direct("Expm1", |_| unary(UnaryOp::Expm1)),
        direct("Floor", |_| unary(UnaryOp::Floor)),
        direct("Gelu", |node| {
            activation(node.choice(
                "approximate",
                &[("none", Activation::Gelu), ("tanh", Activation::GeluTanh)],
            )?)
        }),
        direct("Greater", |_| binary(BinaryOp::Greater)),
        direct("GreaterOrEqual", |_| binary(BinaryOp::GreaterOrEqual)),
        direct("HardSigmoid", |node| {
            activation(Activation::HardSigmoid {
                slope: node.float("alpha", 0.2)?,
                offset: node.float("beta", 0.5)?,
            })
        }),
        direct("HardSwish", |_| activation(Activation::HardSwish)),
        direct("IsInf", |node| {
            unary(UnaryOp::IsInf {
                positive: node.flag("detect_positive", true)?,
                negative: node.flag("detect_negative", true)?,
            })
        }),
        direct("IsNaN", |_| unary(UnaryOp::IsNan)),
        direct("LeakyRelu", |node| {
            activation(Activation::LeakyRelu { slope: node.float("alpha", 0.01)? })
        }),
        direct("Less", |_| binary(BinaryOp::Less)),
        direct("LessOrEqual", |_| binary(BinaryOp::LessOrEqual)),
        direct("Log", |_| unary(UnaryOp::Log)),
        direct("Log1p", |_| unary(UnaryOp::Log1p)),
        expanded("Max", |node| Ok(vec![fold(node, BinaryOp::Max)?])),
        expanded("Mean", |node| Ok(vec![node.in_f32(mean)?])),
        expanded("Min", |node| Ok(vec![fold(node, BinaryOp::Min)?])),
        direct("Mish", |_| activation(Activation::Mish)),
        direct("Mod", |node| {
            binary(if node.flag("fmod", false)? { BinaryOp::Fmod } else { BinaryOp::Mod })
        }),
        direct("Mul", |_| binary(BinaryOp::Mul)),
        direct("Neg", |_| unary(UnaryOp::Neg)),
        direct("Not", |_| unary(UnaryOp::Not)),
        direct("Or", |_| binary(BinaryOp::Or)),
        direct("Pow", |_| binary(BinaryOp::Pow)),
        direct("PRelu", |_| binary(BinaryOp::PRelu)),
        direct("Reciprocal", |_| unary(UnaryOp::Reciprocal)),
        direct("Relu", |_| activation(Activation::Relu)),
        direct("Round", |_| unary(UnaryOp::Round)),
        direct("Selu", |node| {
            activation(Activation::Selu {
                alpha: node.float("alpha", 1.673_263_2)?,
                gamma: node.float("gamma", 1.050_701)?,
            })
        }),
        expanded("Shrink", |node| Ok(vec![shrink(node)?])),
        direct("Sigmoid", |_| activation(Activation::Logistic)),
        direct("Sign", |_| unary(UnaryOp::Sign)),
        direct("Sin", |_| unary(UnaryOp::Sin)),
        direct("Sinh", |_| unary(UnaryOp::Sinh)),
        direct("Softplus", |_| activation(Activation::Softplus)),
        direct("Softsign", |_| activation(Activation::Softsign)),
        direct("Sqrt", |_| unary(UnaryOp::Sqrt)),
        direct("Sub", |_| binary(BinaryOp::Sub)),
        expanded("Sum", |node| Ok(vec![sum(node)?])),
        direct("Swish", |node| activation(Activation::Swish { beta: node.float("alpha", 1.0)? })),
        direct("Tan", |_| unary(UnaryOp::Tan)),
        direct("Tanh", |_| activation(Activation::Tanh { output_scale: 1.0, input_scale: 1.0 })),
        direct("ThresholdedRelu", |node| {
            activation(Activation::ThresholdedRelu { threshold: node.float("alpha", 1.0)? })
        }),
        direct("Where", |_| Ok(Op::Select)),
        direct("Xor", |_| binary(BinaryOp::Xor)),
    ];

fn unary(op: UnaryOp) -> Result<Op> {
    Ok(Op::Unary(op))
}

fn binary(op: BinaryOp) -> Result<Op> {
    Ok(Op::Binary(op.into()))
}

fn activation(function: Activation) -> Result<Op> {
    Ok(Op::Activation(function))
}

fn bit_cast(node: &mut Node<'_, '_>) -> Result<Op> {
    // Those are held in wider types, whose bits differ.
    if node.small_type(node.input(SRC)?).is_some() {
        return Err(Error::unsupported("of 8-bit floats or elements of less than a byte"));
    }
    Ok(Op::BitCast(data_type(node.required("to")?)?))
}

fn bit_shift(node: &mut Node<'_, '_>) -> Result<Op> {
    let directions = [("LEFT", BinaryOp::ShiftLeft), ("RIGHT", BinaryOp::ShiftRight)];
    binary(node.choice("direction", &directions)?)
}

fn sum(node: &mut Node<'_, '_>) -> Result<Value> {
    match node.inputs.count() {
        ..=2 => fold(node, BinaryOp::Add),
        _ => node.in_f32(|node| fold(node, BinaryOp::Add)),
    }
}

fn fold(node: &mut Node<'_, '_>, op: BinaryOp) -> Result<Value> {
    (1..node.inputs.count()).try_fold(node.input(SRC)?, |result, at| {
        let operand = node.input(SRC.nth(at))?;
        Ok(node.graph.binary(result, operand, op))
    })
}

fn mean(node: &mut Node<'_, '_>) -> Result<Value> {
    let sum = fold(node, BinaryOp::Add)?;
    Ok(node.with_number(BinaryOp::Div, sum, node.inputs.count() as f32))
}

fn clip(node: &mut Node<'_, '_>) -> Result<Value> {
    let src = node.input(SRC)?;
    let [_, low, high] = node.leading_inputs();
    if node.opset < 11 {
        let (min, max) = (node.float("min", f32::MIN)?, node.float("max", f32::MAX)?);
        return Ok(node.graph.activation(src, Activation::Clamp { min, max }));
    }
    let known = |bound: Option<Value>, default| match bound {
        Some(bound) => node.constant(bound)?.as_f32(),
        None => Some(default),
    };
    Ok(match (known(low, f32::NEG_INFINITY), known(high, f32::INFINITY)) {
        _ if low.or(high).is_none() => src,
        (Some(min), Some(max)) => node.graph.activation(src, Activation::Clamp { min, max }),
        _ => {
            let raised = low.map_or(src, |low| node.graph.binary(src, low, BinaryOp::Max));
            high.map_or(raised, |high| node.graph.binary(raised, high, BinaryOp::Min))
        }
    })
}

/// In f64, since the parameters of integers may have fractions.
fn shrink(node: &mut Node<'_, '_>) -> Result<Value> {
    let (src, bias, limit) =
        (node.input(SRC)?, node.float("bias", 0.0)?, node.float("lambd", 0.5)?);
    let (x, mut result) = (node.graph.cast(src, DataType::F64), node.graph.scalar(0.0f64));
    for (comparison, side) in [(BinaryOp::Greater, 1.0), (BinaryOp::Less, -1.0)] {
        let is_beyond = node.with_number(comparison, x, side * limit);
        let moved = node.with_number(BinaryOp::Sub, x, side * bias);
        result = node.graph.select(is_beyond, moved, result);
    }
    Ok(node.graph.cast_like(result, src))
}

fn dropout(node: &mut Node<'_, '_>) -> Translation {
    node.ignore::<f32>("ratio")?;
    node.ignore::<i64>("seed")?;
    let is_false = |flag| {
        node.constant(flag).is_some_and(|c| c.view().to_vec() == Ok(vec![Bool::from(false)]))
    };
    if !node.optional_input(TRAINING_MODE).is_none_or(is_false) {
        return Err(Error::unsupported("in training mode"));
    }
    let src = node.input(SRC)?;
    let kept = if node.opset < 10 {
        node.number_like(1.0, src)
    } else {
        node.graph.scalar(Bool::from(true))
    };
    let shape = node.shape_of(src);
    Ok(vec![src, node.add(Op::Expand, &[kept, shape])])
}
