//! Operators that treat each element on its own.

use acl_core::{Bool, Error, Result};
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::internal::ports::{Port, SRC};
use acl_graph::ops::{Activation, BinaryOp, UnaryOp};

use crate::node::{Node, Translation};
use crate::tensors::data_type;

/// Of Dropout.
const TRAINING_MODE: Port = Port::new(2, "training_mode");

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let simple = unary(operator, node)?.map(Op::Unary);
    let simple = simple.or(binary(operator, node)?.map(|op| Op::Binary(op.into())));
    if let Some(op) = simple.or(activation(operator, node)?.map(Op::Activation)) {
        return node.emit(op).map(Some);
    }
    Ok(Some(match operator {
        "BitShift" => {
            let directions = [("LEFT", BinaryOp::ShiftLeft), ("RIGHT", BinaryOp::ShiftRight)];
            let op = node.choice("direction", &directions)?;
            node.emit(Op::Binary(op.into()))?
        }
        "Cast" | "CastLike" => {
            // These concern only 8-bit floats.
            node.ignore::<i64>("saturate")?;
            node.ignore::<&[u8]>("round_mode")?;
            let op = match operator {
                "Cast" => Op::Cast(data_type(node.required("to")?).map_err(to_elements)?),
                _ => Op::CastLike,
            };
            node.emit(op)?
        }
        "Clip" => vec![clip(node)?],
        "Dropout" => dropout(node)?,
        "Max" => vec![fold(node, BinaryOp::Max)?],
        "Mean" => vec![node.in_f32(mean)?],
        "Min" => vec![fold(node, BinaryOp::Min)?],
        "Sum" if node.inputs.count() > 2 => vec![node.in_f32(|node| fold(node, BinaryOp::Add))?],
        "Sum" => vec![fold(node, BinaryOp::Add)?],
        "Where" => node.emit(Op::Select)?,
        _ => return Ok(None),
    }))
}

fn to_elements(error: Error) -> Error {
    Error::new(error.kind(), format_args!("to {error}"))
}

fn unary(operator: &str, node: &mut Node<'_, '_>) -> Result<Option<UnaryOp>> {
    Ok(Some(match operator {
        "Abs" => UnaryOp::Abs,
        "BitwiseNot" | "Not" => UnaryOp::Not,
        "Ceil" => UnaryOp::Ceil,
        "Cos" => UnaryOp::Cos,
        "Erf" => UnaryOp::Erf,
        "Exp" => UnaryOp::Exp,
        "Expm1" => UnaryOp::Expm1,
        "Floor" => UnaryOp::Floor,
        "IsInf" => UnaryOp::IsInf {
            positive: node.flag("detect_positive", true)?,
            negative: node.flag("detect_negative", true)?,
        },
        "IsNaN" => UnaryOp::IsNan,
        "Log" => UnaryOp::Log,
        "Log1p" => UnaryOp::Log1p,
        "Neg" => UnaryOp::Neg,
        "Reciprocal" => UnaryOp::Reciprocal,
        "Round" => UnaryOp::Round,
        "Sign" => UnaryOp::Sign,
        "Sin" => UnaryOp::Sin,
        "Sqrt" => UnaryOp::Sqrt,
        "Tan" => UnaryOp::Tan,
        _ => return Ok(None),
    }))
}

fn binary(operator: &str, node: &mut Node<'_, '_>) -> Result<Option<BinaryOp>> {
    Ok(Some(match operator {
        "Add" => BinaryOp::Add,
        "And" | "BitwiseAnd" => BinaryOp::And,
        "Div" => BinaryOp::Div,
        "Equal" => BinaryOp::Equal,
        "Greater" => BinaryOp::Greater,
        "GreaterOrEqual" => BinaryOp::GreaterOrEqual,
        "Less" => BinaryOp::Less,
        "LessOrEqual" => BinaryOp::LessOrEqual,
        "Mod" if node.flag("fmod", false)? => BinaryOp::Fmod,
        "Mod" => BinaryOp::Mod,
        "Mul" => BinaryOp::Mul,
        "Or" | "BitwiseOr" => BinaryOp::Or,
        "Pow" => BinaryOp::Pow,
        "PRelu" => BinaryOp::PRelu,
        "Sub" => BinaryOp::Sub,
        "Xor" | "BitwiseXor" => BinaryOp::Xor,
        _ => return Ok(None),
    }))
}

fn activation(operator: &str, node: &mut Node<'_, '_>) -> Result<Option<Activation>> {
    Ok(Some(match operator {
        "Celu" => Activation::Celu { alpha: node.float("alpha", 1.0)? },
        "Elu" => Activation::Elu { alpha: node.float("alpha", 1.0)? },
        "Gelu" => node
            .choice("approximate", &[("none", Activation::Gelu), ("tanh", Activation::GeluTanh)])?,
        "HardSigmoid" => Activation::HardSigmoid {
            slope: node.float("alpha", 0.2)?,
            offset: node.float("beta", 0.5)?,
        },
        "HardSwish" => Activation::HardSwish,
        "LeakyRelu" => Activation::LeakyRelu { slope: node.float("alpha", 0.01)? },
        "Mish" => Activation::Mish,
        "Relu" => Activation::Relu,
        "Selu" => Activation::Selu {
            alpha: node.float("alpha", 1.673_263_2)?,
            gamma: node.float("gamma", 1.050_701)?,
        },
        "Sigmoid" => Activation::Logistic,
        "Softplus" => Activation::Softplus,
        "Softsign" => Activation::Softsign,
        "Swish" => Activation::Swish { beta: node.float("alpha", 1.0)? },
        "Tanh" => Activation::Tanh { output_scale: 1.0, input_scale: 1.0 },
        "ThresholdedRelu" => Activation::ThresholdedRelu { threshold: node.float("alpha", 1.0)? },
        _ => return Ok(None),
    }))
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

fn dropout(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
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
