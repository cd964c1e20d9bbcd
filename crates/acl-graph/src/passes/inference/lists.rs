//! The elements of short lists of sizes, as formulas.
//!
//! Exporters compute each shape from `Shape` nodes. Following those computations shows which of the
//! results are constant, and which are sizes that some tensor has already.

use acl_core::{Bool, DataType, MAX_RANK, TensorInfo};
use acl_runtime::ops::{BinaryOp, BinaryOptions, Indexing};

use super::Sample;
use super::size::Size;
use crate::ir::ports::{SRC, binary, gather, select, slice};
use crate::ir::{Constant, Inputs, Op};
use crate::lower::views::shape_axes;
use crate::slot::resolved;

/// Whether a tensor's elements are followed. Truth values count as zero and one.
pub(super) fn is_short_list(info: &TensorInfo) -> bool {
    matches!(info.data_type(), DataType::I64 | DataType::Bool)
        && info.rank() <= 1
        && info.element_count() <= MAX_RANK
}

pub(super) fn of_constant(constant: &Constant) -> Option<Vec<Size>> {
    if !is_short_list(&constant.info) {
        return None;
    }
    let truths = || constant.parameters::<Bool>();
    Some(match constant.info.data_type() {
        DataType::I64 => constant.integers().ok()?.into_iter().map(Size::from).collect(),
        _ => truths().ok()?.into_iter().map(|it| i64::from(bool::from(it)).into()).collect(),
    })
}

/// Those of a node's output, which is a short list of `count` elements in every run.
pub(super) fn of_output(op: &Op, inputs: &Inputs<Sample>, count: usize) -> Option<Vec<Size>> {
    let list = |port| inputs.get(port)?.elements.as_deref();
    let numbers = |port| list(port)?.iter().map(Size::fixed).collect::<Option<Vec<_>>>();
    let stretched = |port, at: usize| list(port).and_then(|it| it.get(at % it.len().max(1)));
    let each = |element: &dyn Fn(usize) -> Option<Size>| (0..count).map(element).collect();
    match *op {
        Op::Shape { start, end } => {
            let sizes = inputs.get(SRC)?.sizes.as_ref()?;
            Some(sizes[shape_axes(sizes.len(), start, end)].to_vec())
        }
        Op::Identity
        | Op::Reshape { .. }
        | Op::Squeeze
        | Op::Unsqueeze
        | Op::Expand
        | Op::Cast(DataType::I64) => each(&|at| stretched(SRC, at).cloned()),
        Op::Concat { .. } => {
            let parts = inputs.present().map(|part| part.elements.as_deref());
            parts.collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        }
        Op::Gather(Indexing::Slices { .. }) => {
            let (src, indices) = (list(SRC)?, numbers(gather::INDICES)?);
            each(&|at| Some(src[resolved(*indices.get(at)? as isize, src.len())?].clone()))
        }
        Op::Slice if !inputs.has(slice::STEPS) || numbers(slice::STEPS)? == [1] => {
            let (src, &[start]) = (list(SRC)?, &numbers(slice::STARTS)?[..]) else { return None };
            let len = src.len() as i64;
            let start = if start < 0 { start + len } else { start }.clamp(0, len) as usize;
            each(&|at| src.get(start + at).cloned())
        }
        Op::Select => each(&|at| match stretched(select::CONDITION, at)?.fixed()? {
            0 => stretched(select::IF_FALSE, at).cloned(),
            _ => stretched(select::IF_TRUE, at).cloned(),
        }),
        Op::Binary(options) if options == BinaryOptions::new(options.op) => each(&|at| {
            combine(options.op, stretched(binary::LEFT, at)?, stretched(binary::RIGHT, at)?)
        }),
        _ => None,
    }
}

fn combine(op: BinaryOp, a: &Size, b: &Size) -> Option<Size> {
    match op {
        BinaryOp::Add => a.plus(b),
        BinaryOp::Sub => a.minus(b),
        BinaryOp::Mul => a.times(b),
        BinaryOp::Div => match (a.fixed(), b.fixed()?) {
            (Some(a), b) => a.checked_div(b).map(Size::from),
            _ => a.over(b),
        },
        BinaryOp::Equal if a == b => Some(1i64.into()),
        BinaryOp::Equal => {
            let exceeds = |a: &Size, b| Some(a.minus(b)?.minus(&1i64.into())?.is_never_negative());
            (exceeds(a, b)? || exceeds(b, a)?).then(Size::default)
        }
        _ => None,
    }
}
