//! Shape inference, with likely sizes for symbolic dimensions.
//!
//! Later passes learn types and ranks from it, and operators choose their methods by it.

use super::editor::Editor;
use super::inference::typical_size;
use crate::options::CompileOptions;
use crate::signature::{names_in, sum_of_terms};

pub(super) fn run(graph: &mut Editor<'_>, options: &CompileOptions) {
    let mut assume = |guess: fn(usize, usize) -> usize| {
        let mut sizes = options.dims.clone();
        let is_given = |name: &str| options.dims.contains_key(name);
        graph.assume(|name, axis, rank| {
            let mut size = |name: &str| *sizes.entry(name.into()).or_insert(guess(axis, rank));
            let is_sum_of_given = !is_given(name) && names_in(name).any(is_given);
            let sum = is_sum_of_given.then(|| sum_of_terms(name, |term| Some(size(term))));
            sum.flatten().unwrap_or_else(|| size(name))
        })
    };
    let failures = assume(typical_size);
    // Typical sizes can contradict each other, as when one length is the sum of two others.
    // Ones seldom do, because they broadcast.
    if failures > 0 && assume(|_, _| 1) >= failures {
        assume(typical_size);
    }
}
