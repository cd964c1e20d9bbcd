//! The passes that turn a program as it was built into one that is ready to run.

mod activations;
mod affine;
mod assume_shapes;
mod attention;
mod common_subexpressions;
mod editor;
mod epilogue;
mod fold_constants;
mod fold_padding;
mod fully_connected;
mod methods;
mod nest_concats;
mod normalizations;
mod pattern;
mod quantized;
mod scopes;
mod sibling_matmuls;
mod simplify;
mod sink_matmuls;

use acl_core::Result;
use acl_core::internal::{ResultExt, check_room};
use acl_runtime::Context;
use editor::Editor;
use scopes::Scopes;

use crate::ir::Program;
use crate::options::CompileOptions;

/// In the order in which they run. The editor removes dead nodes as they appear.
const OPTIMIZATIONS: &[fn(&mut Editor<'_>)] = &[
    simplify::run,
    quantized::run,
    fold_constants::run,
    // Patterns take for granted that equal values are one value.
    common_subexpressions::run,
    activations::run,
    normalizations::run,
    attention::run,
    fully_connected::run,
    fold_padding::run,
    epilogue::run,
    sink_matmuls::run,
    epilogue::run,
    sibling_matmuls::run,
    nest_concats::run,
    methods::optimize,
];

/// The most that compiling and planning were measured to take for an edge: an input or output of a
/// node.
const BYTES_PER_EDGE: u64 = 3 << 10;

fn count_edges(program: &Program) -> usize {
    let own: usize =
        program.nodes.iter().map(|node| node.inputs.count() + node.outputs.len()).sum();
    own + program.bodies.iter().map(count_edges).sum::<usize>()
}

pub(crate) fn compile(
    ctx: &Context,
    program: Program,
    options: &CompileOptions,
) -> Result<Program> {
    let edges = count_edges(&program);
    check_room(edges as u64 * BYTES_PER_EDGE)
        .within(format_args!("a graph whose nodes have {edges} inputs and outputs"))?;
    let (mut scopes, mut next) = (Scopes::new(Editor::new(ctx, program)), 0);
    while let Some(graph) = scopes.graphs.get_mut(next) {
        if options.optimize {
            common_subexpressions::run(graph);
        }
        assume_shapes::run(graph, options);
        if options.optimize {
            OPTIMIZATIONS.iter().for_each(|pass| pass(graph));
        }
        scopes.open_bodies(next);
        next += 1;
    }
    methods::pack(&mut scopes.graphs)?;
    Ok(scopes.close())
}
