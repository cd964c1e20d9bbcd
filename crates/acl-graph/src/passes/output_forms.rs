//! Tells users of the types and the dimensions of a model's outputs.

use std::collections::HashMap;

use super::editor::Editor;
use super::inference::Size;
use crate::signature::{Dim, Output};

/// What is inferred goes before what a file declares, but for the names of dimensions.
pub(super) fn run(graph: &Editor<'_>, outputs: &mut [Output]) {
    let mut of_inputs = HashMap::new();
    for (input, value) in &graph.program.inputs {
        let sizes = graph.sizes(*value).unwrap_or_default();
        of_inputs.extend(sizes.iter().cloned().zip(input.dims().unwrap_or_default()));
    }
    for (output, (_, value)) in outputs.iter_mut().zip(&graph.program.outputs) {
        output.data_type = graph.type_of(*value).or(output.data_type);
        let Some(sizes) = graph.sizes(*value) else { continue };
        let declared = output.dims.take().filter(|dims| dims.len() == sizes.len());
        let dim = |(axis, size): (usize, &Size)| {
            let fixed = size.fixed().map(|size| Dim::Fixed(size as usize));
            let named = declared.as_ref().map(|dims| &dims[axis]).or(of_inputs.get(size).copied());
            fixed
                .or(named.cloned())
                .unwrap_or_else(|| Dim::Symbolic(format!("{}.{axis}", output.name)))
        };
        output.dims = Some(sizes.iter().enumerate().map(dim).collect());
    }
}
