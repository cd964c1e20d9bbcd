//! Recognising expressions. Patterns are written as arithmetic, with `|` between alternatives.

use std::ops::{Add, BitOr, Div, Mul, Sub};

use acl_core::{DataType, f16};
use acl_runtime::ops::{Activation, BinaryOp, BinaryOptions, UnaryOp};

use super::editor::Editor;
use crate::ir::{Op, ValueId};

/// Exporters print constants with five digits or more. Those of few digits must match exactly.
const TOLERANCE: f32 = 2e-5;

/// The names that a pattern may give to values. `X` is the main operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Name {
    X,
    A,
    B,
    C,
    D,
}

#[derive(Clone, Debug)]
pub(super) enum Pattern {
    /// Any value, but the same one wherever the name appears.
    Any(Name),
    /// Like `Any`, but a constant float with one element.
    Scalar(Name),
    Number(f32),
    /// The result of a node. The operands of a commutative one match in either order.
    Node(Op, Vec<Pattern>),
    Either(Box<[Pattern; 2]>),
}

/// The values that a match gave names to.
#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    values: [Option<ValueId>; 5],
    /// The highest rank among the scalars, to which broadcasting raises the result's.
    scalar_rank: usize,
}

impl Match {
    pub(super) fn get(&self, name: Name) -> Option<ValueId> {
        self.values[name as usize]
    }

    pub(super) fn scalar(&self, graph: &Editor<'_>, name: Name) -> Option<f32> {
        graph.constant(self.get(name)?)?.as_f32()
    }

    fn bind(mut self, name: Name, value: ValueId) -> Option<Self> {
        (*self.values[name as usize].get_or_insert(value) == value).then_some(self)
    }
}

impl Pattern {
    /// The first way in which `value` matches without its scalars adding axes to `X`.
    pub(super) fn find(&self, graph: &Editor<'_>, value: ValueId) -> Option<Match> {
        self.find_all(graph, value).next()
    }

    /// All such ways.
    pub(super) fn find_all(
        &self,
        graph: &Editor<'_>,
        value: ValueId,
    ) -> impl Iterator<Item = Match> {
        self.matches(graph, value, Match::default()).into_iter().filter(|found| {
            let rank = found.get(Name::X).and_then(|x| graph.rank(x)).unwrap_or(0);
            found.scalar_rank <= rank
        })
    }

    fn matches(&self, graph: &Editor<'_>, value: ValueId, so_far: Match) -> Vec<Match> {
        let scalar = || {
            let constant = graph.constant(value)?;
            let scalar_rank = so_far.scalar_rank.max(constant.info.rank());
            Some((constant.as_f32()?, Match { scalar_rank, ..so_far }))
        };
        match self {
            Self::Any(name) => Vec::from_iter(so_far.bind(*name, value)),
            Self::Scalar(name) => {
                Vec::from_iter(scalar().and_then(|(_, found)| found.bind(*name, value)))
            }
            Self::Number(wanted) => {
                // bf16 is too coarse to tell a rounded constant from a different one.
                let is_f16 = graph.type_of(value) == Some(DataType::F16);
                let wanted = if is_f16 { f16::from_f32(*wanted).to_f32() } else { *wanted };
                let slack = if wanted % 0.5 == 0.0 { 0.0 } else { TOLERANCE * wanted.abs() };
                let near = |given: f32| (given - wanted).abs() <= slack;
                Vec::from_iter(scalar().filter(|(given, _)| near(*given)).map(|(_, found)| found))
            }
            Self::Either(both) => {
                both.iter().flat_map(|p| p.matches(graph, value, so_far)).collect()
            }
            Self::Node(op, operands) => {
                let Some(node) = graph.producer(value).filter(|node| node.op == *op) else {
                    return Vec::new();
                };
                let in_order = |inputs: &[ValueId]| {
                    let start = Vec::from_iter((inputs.len() == operands.len()).then_some(so_far));
                    operands.iter().zip(inputs).fold(start, |found, (operand, &input)| {
                        found.into_iter().flat_map(|m| operand.matches(graph, input, m)).collect()
                    })
                };
                let mut inputs: Vec<_> = node.operands().collect();
                let mut found = in_order(&inputs);
                if op.is_commutative() {
                    inputs.reverse();
                    found.extend(in_order(&inputs));
                }
                found
            }
        }
    }
}

pub(super) fn x() -> Pattern {
    Pattern::Any(Name::X)
}

pub(super) fn unary(op: UnaryOp, operand: Pattern) -> Pattern {
    Pattern::Node(Op::Unary(op), vec![operand])
}

pub(super) fn activation(function: Activation, operand: Pattern) -> Pattern {
    Pattern::Node(Op::Activation(function), vec![operand])
}

pub(super) fn binary(op: BinaryOp, a: Pattern, b: impl Into<Pattern>) -> Pattern {
    Pattern::Node(Op::Binary(BinaryOptions::new(op)), vec![a, b.into()])
}

impl From<f32> for Pattern {
    fn from(number: f32) -> Self {
        Self::Number(number)
    }
}

macro_rules! arithmetic {
    ($($name:ident $method:ident),+) => {$(
        impl<T: Into<Pattern>> $name<T> for Pattern {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                binary(BinaryOp::$name, self, other)
            }
        }
    )+};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl BitOr for Pattern {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::Either(Box::new([self, other]))
    }
}
