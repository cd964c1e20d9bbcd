//! acl's side of `race.mjs`: a model with one input and one output of `f32`.
#![cfg(target_arch = "wasm32")]
#![allow(unsafe_code)]

use std::slice;

use acl_onnx::{Context, Model, Outputs, Result, TensorView};

#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Throws an exception.
    safe fn fail(message: *const u8, len: usize) -> !;
}

fn or_throw<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        let message = error.to_string();
        fail(message.as_ptr(), message.len())
    })
}

/// A model, and the tensors of its runs.
pub struct Runner {
    model: Model,
    name: String,
    shape: Vec<usize>,
    input: Vec<f32>,
    outputs: Outputs,
}

/// Memory for the arguments of [`load`], which is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn allocate(bytes: usize) -> *mut usize {
    vec![0; bytes.div_ceil(size_of::<usize>())].leak().as_mut_ptr()
}

/// Compiles an ONNX file whose input has this name and shape.
///
/// # Safety
/// Each pointer covers as many items as the number after it says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn load(
    file: *const u8,
    file_len: usize,
    name: *const u8,
    name_len: usize,
    shape: *const usize,
    rank: usize,
) -> Box<Runner> {
    // SAFETY: the caller's contract.
    let (file, name, shape) = unsafe {
        (
            slice::from_raw_parts(file, file_len),
            slice::from_raw_parts(name, name_len),
            slice::from_raw_parts(shape, rank),
        )
    };
    let graph = or_throw(acl_onnx::from_bytes(file));
    Box::new(Runner {
        model: or_throw(graph.compile(&Context::default())),
        name: String::from_utf8_lossy(name).into(),
        shape: shape.into(),
        input: vec![0.0; shape.iter().product()],
        outputs: Outputs::default(),
    })
}

/// Where to write the input.
#[unsafe(no_mangle)]
pub extern "C" fn input(runner: &mut Runner) -> *mut f32 {
    runner.input.as_mut_ptr()
}

/// Runs the model, and returns the length of its output.
#[unsafe(no_mangle)]
pub extern "C" fn run(Runner { model, name, shape, input, outputs }: &mut Runner) -> usize {
    let input = or_throw(TensorView::new(input, &*shape));
    or_throw(model.run_into(&[(name, input)], outputs));
    outputs[0].info().element_count()
}

/// Where to read the output of the last run.
#[unsafe(no_mangle)]
pub extern "C" fn output(runner: &Runner) -> *const f32 {
    or_throw(runner.outputs[0].as_slice()).as_ptr()
}
