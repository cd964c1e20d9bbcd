//! The passes that turn a program as it was built into one that is ready to run.

mod activations;
mod assume_shapes;
mod attention;
mod common_subexpressions;
mod compile_bodies;
mod conv_chains;
mod editor;
mod epilogue;
mod fold_constants;
mod fold_padding;
mod fully_connected;
mod nest_concats;
mod normalizations;
mod pack_weights;
mod pattern;
mod quantized;
mod sibling_products;
mod simplify;
mod sink_products;

use acl_core::Result;
use acl_core::internal::{ResultExt, try_vec};
use acl_runtime::Context;
use editor::Editor;

use crate::CompileOptions;
use crate::execute::Executable;
use crate::ir::Program;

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
    sink_products::run,
    epilogue::run,
    sibling_products::run,
    nest_concats::run,
    conv_chains::run,
];

/// The most that compiling and planning were measured to take for an input or output of a node.
const BYTES_PER_LINK: usize = 3 << 10;

/// Nodes and plans are many small allocations, which abort if they fail. One large one, which is
/// never touched, finds out first whether there is room.
fn check_room(program: &Program) -> Result<()> {
    let links = program.nodes.iter().map(|node| node.inputs.len() + node.outputs.len()).sum();
    let room = std::hint::black_box(try_vec::<[u8; BYTES_PER_LINK]>(links));
    room.map(drop).within(format_args!("a graph whose nodes have {links} inputs and outputs"))
}

pub(crate) fn compile(
    ctx: &Context,
    program: Program,
    options: &CompileOptions,
) -> Result<Executable> {
    check_room(&program)?;
    let mut graph = Editor::new(ctx, program);
    if options.optimize {
        common_subexpressions::run(&mut graph);
    }
    assume_shapes::run(&mut graph, options);
    if options.optimize {
        OPTIMIZATIONS.iter().for_each(|pass| pass(&mut graph));
    }
    compile_bodies::run(&mut graph, options)?;
    pack_weights::run(&mut graph)?;
    Ok(Executable::new(graph.finish(), options.cached_plans))
}
