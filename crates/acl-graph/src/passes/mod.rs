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
mod fold_sizes;
mod fully_connected;
mod gates;
mod inference;
mod inline_branches;
mod methods;
mod nest_concats;
mod normalizations;
mod output_forms;
mod pattern;
mod quantized;
mod repeated_heads;
mod rotary;
mod scopes;
mod seed;
mod sibling_matmuls;
mod simplify;
mod sink_matmuls;
mod snakes;

use acl_core::Result;
use acl_core::internal::{ResultExt, check_room, return_free_pages};
use acl_runtime::Context;
use acl_runtime::ops::Generator;
use editor::Editor;
use scopes::Scopes;

use crate::ir::Program;
use crate::options::CompileOptions;
use crate::signature::Output;

/// In the order in which they run. The editor removes dead nodes as they appear.
const OPTIMIZATIONS: &[fn(&mut Editor<'_>)] = &[
    simplify::run,
    quantized::run,
    fold_constants::run,
    repeated_heads::run,
    fold_sizes::run,
    // Patterns take for granted that equal values are one value.
    common_subexpressions::run,
    activations::run,
    snakes::run,
    normalizations::run,
    rotary::run,
    attention::run,
    common_subexpressions::run,
    gates::run,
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
const BYTES_PER_EDGE: u64 = 4608;

fn count_edges(program: &Program) -> usize {
    let own: usize =
        program.nodes.iter().map(|node| node.inputs.count() + node.outputs.len()).sum();
    own + program.bodies.iter().map(count_edges).sum::<usize>()
}

/// Packing so many bytes leaves holes in the heap that are worth the time to give back.
const LARGE_WEIGHTS: usize = 16 << 20;

fn constant_bytes(program: &Program) -> usize {
    let own: usize = program.constants.iter().flatten().map(|it| it.storage.as_bytes().len()).sum();
    own + program.bodies.iter().map(constant_bytes).sum::<usize>()
}

/// It adds what it learns to the description of the `outputs`.
pub(crate) fn compile(
    ctx: &Context,
    mut program: Program,
    outputs: &mut [Output],
    options: &CompileOptions,
) -> Result<Program> {
    let edges = count_edges(&program);
    check_room(edges as u64 * BYTES_PER_EDGE)
        .within(format_args!("a graph whose nodes have {edges} inputs and outputs"))?;
    if let Some(seed) = options.seed {
        seed::run(&mut program, &Generator::new(seed));
    }
    let has_large_weights = constant_bytes(&program) >= LARGE_WEIGHTS;
    let (mut scopes, mut next) = (Scopes::new(Editor::new(ctx, program)), 0);
    while let Some(graph) = scopes.graphs.get_mut(next) {
        if options.optimize {
            common_subexpressions::run(graph);
        }
        assume_shapes::run(graph, options);
        if next == 0 {
            output_forms::run(graph, outputs);
        }
        if options.optimize {
            OPTIMIZATIONS.iter().for_each(|pass| pass(graph));
        }
        scopes.open_bodies(next);
        next += 1;
    }
    methods::pack(&mut scopes.graphs)?;
    if has_large_weights {
        return_free_pages();
    }
    Ok(scopes.close())
}
