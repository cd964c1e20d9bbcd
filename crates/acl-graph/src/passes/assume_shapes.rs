//! Shape inference, with likely sizes for symbolic dimensions.
//!
//! Later passes learn types and ranks from it, and operators choose their methods by it.

use acl_core::TensorInfo;

use super::editor::Editor;
use crate::{CompileOptions, Dim};

pub(super) fn run(graph: &mut Editor<'_>, options: &CompileOptions) {
    let failures = assume(graph, options, typical_size);
    // Typical sizes can contradict each other, as when one length is the sum of two others.
    // Ones seldom do, because they broadcast.
    if failures > 0 && assume(graph, options, |_, _| 1) >= failures {
        assume(graph, options, typical_size);
    }
}

/// One colour image, or one short sequence.
fn typical_size(axis: usize, rank: usize) -> usize {
    match (axis, rank) {
        (0, _) => 1,
        (1, 4) => 3,
        (_, 4) => 224,
        _ => 64,
    }
}

fn assume(
    graph: &mut Editor<'_>,
    options: &CompileOptions,
    guess: fn(usize, usize) -> usize,
) -> usize {
    let mut sizes = options.dims.clone();
    let infos = graph.program.inputs.iter().map(|(input, _)| {
        let dims = input.dims()?;
        let shape = dims.iter().enumerate().map(|(axis, dim)| match dim {
            Dim::Fixed(size) => *size,
            Dim::Symbolic(name) => *sizes.entry(name.clone()).or_insert(guess(axis, dims.len())),
        });
        TensorInfo::new(shape.collect::<Vec<_>>(), input.data_type()).ok()
    });
    let infos = infos.collect();
    graph.assume(infos)
}
