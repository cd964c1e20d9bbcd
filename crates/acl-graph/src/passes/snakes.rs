//! Recognises the Snake activation of vocoders, which exporters spell out in five nodes.

use acl_runtime::ops::{BinaryOp, UnaryOp};

use super::editor::Editor;
use super::pattern::{Name, Pattern, binary, unary, x};
use crate::ir::Op;

const FREQUENCY: Name = Name::A;
const GAIN: Name = Name::B;

pub(super) fn run(graph: &mut Editor<'_>) {
    let wave = unary(UnaryOp::Sin, x() * Pattern::Any(FREQUENCY));
    let square = binary(BinaryOp::Pow, wave.clone(), 2.0) | (wave.clone() * wave);
    let snake = x() + square * Pattern::Any(GAIN);
    graph.rewrite(|graph, node| {
        let found = snake.find(graph, node.outputs[0])?;
        let [x, frequency, gain] = [Name::X, FREQUENCY, GAIN].map(|name| found.get(name));
        let inputs = [x?, frequency?, gain?];
        inputs.iter().all(|&it| graph.is_float(it)).then(|| graph.add(Op::Snake, &inputs))
    });
}
