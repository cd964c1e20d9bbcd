//! Loading and compiling models.

use std::ffi::{c_char, c_void};

use acl_onnx::{CompileOptions, Context, Graph, Input, LoadOptions, Model, Result};

use crate::context::acl_context;
use crate::description::{Description, acl_model_info};
use crate::feed::feed;
use crate::pointers::{array, create, free, growable, invalid, place, reference, text};
use crate::status::{acl_status, guarded};
use crate::view::acl_view;

/// A network or one operator, with its weights packed. Any number of threads may share one.
pub struct acl_model {
    pub(crate) model: Model,
    pub(crate) ctx: Context,
    description: Description,
}

/// The size of a dimension that a model names.
#[repr(C)]
pub struct acl_dim {
    /// The model's name for it.
    pub name: *const c_char,
    /// Its size.
    pub size: usize,
}

/// A file of external data that is in memory.
#[repr(C)]
pub struct acl_external_data {
    /// The model's name for the file.
    pub location: *const c_char,
    /// Its content.
    pub bytes: *const c_void,
    /// The length of `bytes`.
    pub size: usize,
}

/// How a model is loaded. Zero is each field's default.
#[repr(C)]
pub struct acl_model_options {
    /// `sizeof(acl_model_options)`.
    pub struct_size: usize,
    /// If not zero, constants are not folded and nodes are not fused.
    pub skip_optimizer: usize,
    /// The sizes that operators choose their methods for. Runs may still have others.
    pub dims: *const acl_dim,
    /// The length of `dims`.
    pub dim_count: usize,
    /// Files that go before those beside the model.
    pub external_data: *const acl_external_data,
    /// The length of `external_data`.
    pub external_data_count: usize,
}

/// Loads an ONNX file, and any external data in its folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_model_load(
    context: *const acl_context,
    path: *const c_char,
    options: *const acl_model_options,
    model: *mut *mut acl_model,
) -> acl_status {
    // SAFETY: the header's rules.
    unsafe { load(context, options, model, |it| acl_onnx::load_with(text(path, "path")?, it)) }
}

/// Loads an ONNX file that is in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_model_from_bytes(
    context: *const acl_context,
    bytes: *const c_void,
    size: usize,
    options: *const acl_model_options,
    model: *mut *mut acl_model,
) -> acl_status {
    // SAFETY: the header's rules.
    unsafe {
        load(context, options, model, |loading| {
            acl_onnx::from_bytes_with(array(bytes.cast(), size, "bytes")?, loading)
        })
    }
}

/// Gives a model's inputs, outputs and metadata, which last until it is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_model_describe(
    model: *const acl_model,
    info: *mut *const acl_model_info,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        place(info, "info")?.write(&raw const reference(model, "model")?.description.info);
        Ok(())
    })
}

/// Tells the type and shape of every output for these inputs, as row-major views with null `data`.
/// It runs only what shapes depend on. The inputs are given as to `acl_session_run`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_model_output_shapes(
    model: *const acl_model,
    names: *const *const c_char,
    inputs: *const acl_view,
    input_count: usize,
    outputs: *mut acl_view,
    output_count: usize,
) -> acl_status {
    guarded(|| {
        // SAFETY: the header's rules.
        let plan = unsafe {
            let model = &reference(model, "model")?.model;
            model.plan(&feed(names, inputs, input_count, model.inputs().map(Input::name))?)?
        };
        let count = plan.outputs.len();
        if output_count != count {
            return invalid(format_args!("there are {output_count} views for {count} outputs"));
        }
        for (at, info) in plan.outputs.iter().enumerate() {
            // SAFETY: the header's rules. If `outputs` is null, the first turn returns.
            let output = unsafe { place(outputs.wrapping_add(at), "outputs") }?;
            output.write(acl_view::row_major(std::ptr::null(), info));
        }
        Ok(())
    })
}

/// Frees a model. Its sessions keep working.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_model_free(model: *mut acl_model) -> acl_status {
    // SAFETY: the header's rules.
    unsafe { free(model) }
}

impl acl_model {
    pub(crate) fn compile(ctx: &Context, graph: Graph, options: &CompileOptions) -> Result<Self> {
        let model = graph.compile_with(ctx, options)?;
        Ok(Self { description: Description::of(&model), model, ctx: ctx.clone() })
    }
}

/// Gives the caller a model of the graph that `read` makes.
///
/// # Safety
/// The pointers follow the header's rules.
unsafe fn load(
    context: *const acl_context,
    options: *const acl_model_options,
    model: *mut *mut acl_model,
    read: impl FnOnce(&LoadOptions<'_>) -> Result<Graph>,
) -> acl_status {
    // SAFETY: passed on from the caller. The options are numbers and pointers.
    unsafe {
        create(model, "model", || {
            let (ctx, options) = (&reference(context, "context")?.0, growable(options, "options")?);
            let mut compiling = CompileOptions::default().optimize(options.skip_optimizer == 0);
            for dim in array(options.dims, options.dim_count, "dims")? {
                compiling = compiling.dim(text(dim.name, "a dim's name")?, dim.size);
            }
            let mut loading = LoadOptions::default();
            let files = array(options.external_data, options.external_data_count, "external_data")?;
            for file in files {
                let bytes = array(file.bytes.cast::<u8>(), file.size, "external data")?;
                loading = loading.external_data(text(file.location, "location")?, bytes);
            }
            acl_model::compile(ctx, read(&loading)?, &compiling)
        })
    }
}
