//! Sessions, and their runs.

use std::ffi::c_char;
use std::sync::{Mutex, MutexGuard, TryLockError};

use acl_onnx::{
    Canceller, Context, Input, Result, Session, SessionOptions, TensorView, TensorViewMut,
};

use crate::feed::feed;
use crate::model::{acl_dim, acl_model};
use crate::pointers::{
    Strings, array, create, free, growable, invalid, place, reference, text, texts,
};
use crate::status::{acl_status, guarded};
use crate::tensors::acl_tensors;
use crate::view::{acl_view, acl_view_mut, may_overlap};

/// One user of a model, with its own scratch memory and state. It may move between threads, but
/// serves one call at a time and refuses others meanwhile, except for `acl_session_cancel`.
pub struct acl_session {
    session: Mutex<Session>,
    pub(crate) ctx: Context,
    canceller: Canceller,
    inputs: Names,
    outputs: Names,
}

/// An input whose value is what an output was in the last run. It starts as zeros.
#[repr(C)]
pub struct acl_state {
    /// The input's name, which is also the state's.
    pub input: *const c_char,
    /// The output's name.
    pub output: *const c_char,
}

/// What a session keeps and gives. Zero is each field's default.
#[repr(C)]
pub struct acl_session_options {
    /// `sizeof(acl_session_options)`.
    pub struct_size: usize,
    /// If not zero, a decoder's past keys and values are states.
    pub kv_cache: usize,
    /// Other states.
    pub states: *const acl_state,
    /// The length of `states`.
    pub state_count: usize,
    /// The sizes that states start with, such as the length of a static cache.
    pub dims: *const acl_dim,
    /// The length of `dims`.
    pub dim_count: usize,
    /// The names of the outputs that runs give, in order. By default they are all but the states.
    pub outputs: *const *const c_char,
    /// The length of `outputs`.
    pub output_count: usize,
}

/// Starts a session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_create(
    model: *const acl_model,
    options: *const acl_session_options,
    session: *mut *mut acl_session,
) -> acl_status {
    // SAFETY: the header's rules. The options are numbers and pointers.
    unsafe {
        create(session, "session", || {
            let (model, given) = (reference(model, "model")?, growable(options, "options")?);
            let mut options = SessionOptions::default().kv_cache(given.kv_cache != 0);
            for state in array(given.states, given.state_count, "states")? {
                let input = text(state.input, "a state's input")?;
                options = options.state(input, text(state.output, "a state's output")?);
            }
            for dim in array(given.dims, given.dim_count, "dims")? {
                options = options.dim(text(dim.name, "a dim's name")?, dim.size);
            }
            let mut session = model.model.session_with(&options)?;
            if given.output_count != 0 {
                session.select(&texts(given.outputs, given.output_count, "outputs")?)?;
            }
            Ok(acl_session {
                ctx: model.ctx.clone(),
                canceller: session.canceller(),
                inputs: Names::new(session.inputs().map(Input::name)),
                outputs: Names::new(session.output_names()),
                session: Mutex::new(session),
            })
        })
    }
}

/// Gives the names of what each run must be given, in order. They last until the session is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_input_names(
    session: *const acl_session,
    names: *mut *const *const c_char,
    count: *mut usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { reference(session, "session")?.inputs.give(names, count) })
}

/// Gives the names of what each run gives, in order. They last until the session is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_output_names(
    session: *const acl_session,
    names: *mut *const *const c_char,
    count: *mut usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { reference(session, "session")?.outputs.give(names, count) })
}

/// Runs the model, and gives outputs that outlast later runs and the session. `names` has the name
/// of each input, or is null if they are in the session's order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_run(
    session: *mut acl_session,
    names: *const *const c_char,
    inputs: *const acl_view,
    input_count: usize,
    outputs: *mut *mut acl_tensors,
) -> acl_status {
    // SAFETY: the header's rules.
    unsafe {
        create(outputs, "outputs", || {
            let handle = reference(session, "session")?;
            let inputs = feed(names, inputs, input_count, handle.inputs.iter())?;
            let mut session = handle.lock()?;
            session.run(&inputs)?;
            Ok(acl_tensors(session.take_outputs().into_tensors()))
        })
    }
}

/// Like `acl_session_run`, into a view of the right type and shape for each output. The memory
/// from an output's lowest element to its highest may not meet that of another output or an input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_run_into(
    session: *mut acl_session,
    names: *const *const c_char,
    inputs: *const acl_view,
    input_count: usize,
    outputs: *const acl_view_mut,
    output_count: usize,
) -> acl_status {
    // SAFETY: the header's rules. No element is touched until the views are known to be apart.
    guarded(|| unsafe {
        let handle = reference(session, "session")?;
        let inputs = feed(names, inputs, input_count, handle.inputs.iter())?;
        let outputs = array(outputs, output_count, "outputs")?.iter().enumerate();
        let outputs = outputs.map(|(at, output)| {
            output.borrow().map_err(|error| error.within(format_args!("output {at}")))
        });
        let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
        check_apart(&inputs, &outputs)?;
        handle.lock()?.run_into(&inputs, &mut outputs)
    })
}

/// Stops the run that is under way before its next step, or else the next run. That run fails with
/// `ACL_CANCELLED`, and later ones go ahead. Any thread may call this at any time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_cancel(session: *mut acl_session) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { reference(session, "session") }.map(|it| it.canceller.cancel()))
}

/// Frees a session.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_free(session: *mut acl_session) -> acl_status {
    // SAFETY: the header's rules.
    unsafe { free(session) }
}

impl acl_session {
    /// It does not wait, so a scheduler that calls back into the session cannot deadlock.
    pub(crate) fn lock(&self) -> Result<MutexGuard<'_, Session>> {
        self.session.try_lock().or_else(|error| match error {
            TryLockError::WouldBlock => invalid("the session is in use by another call"),
            TryLockError::Poisoned(_) => invalid("the session has had an internal error"),
        })
    }
}

fn check_apart(inputs: &[(&str, TensorView<'_>)], outputs: &[TensorViewMut<'_>]) -> Result<()> {
    for (at, output) in outputs.iter().enumerate() {
        let output = output.view();
        if let Some((name, _)) = inputs.iter().find(|(_, input)| may_overlap(input, &output)) {
            return invalid(format_args!("output {at} overlaps input {name:?}"));
        }
        if let Some(other) = outputs[..at].iter().position(|it| may_overlap(&it.view(), &output)) {
            return invalid(format_args!("output {at} overlaps output {other}"));
        }
    }
    Ok(())
}

/// A list of names, for Rust and for C.
struct Names {
    names: Vec<String>,
    pointers: Vec<*const c_char>,
    _strings: Strings,
}

impl Names {
    fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let (names, mut strings) = (Vec::from_iter(names.map(String::from)), Strings::default());
        let pointers = names.iter().map(|name| strings.keep(name)).collect();
        Self { names, pointers, _strings: strings }
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// # Safety
    /// The pointers follow the header's rules.
    unsafe fn give(&self, names: *mut *const *const c_char, count: *mut usize) -> Result<()> {
        // SAFETY: passed on from the caller.
        let (names, count) = unsafe { (place(names, "names")?, place(count, "count")?) };
        names.write(self.pointers.as_ptr());
        count.write(self.pointers.len());
        Ok(())
    }
}
