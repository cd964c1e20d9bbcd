//! Shape inference, with likely sizes for symbolic dimensions.
//!
//! Later passes learn types and ranks from it, and operators choose their methods by it.

use super::editor::Editor;
use super::inference::typical_size;
use crate::options::CompileOptions;

pub(super) fn run(graph: &mut Editor<'_>, options: &CompileOptions) {
    let mut assume = |guess: fn(usize, usize) -> usize| {
        let mut sizes = options.dims.clone();
        graph.assume(|name, axis, rank| *sizes.entry(name.into()).or_insert(guess(axis, rank)))
    };
    let failures = assume(typical_size);
    // Typical sizes can contradict each other, as when one length is the sum of two others.
    // Ones seldom do, because they broadcast.
    if failures > 0 && assume(|_, _| 1) >= failures {
        assume(typical_size);
    }
}
