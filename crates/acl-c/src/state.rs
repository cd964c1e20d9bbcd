//! What a session keeps from one run for the next.

use std::ffi::c_char;

use crate::pointers::{create, invalid, place, reference, text};
use crate::session::acl_session;
use crate::status::{acl_status, guarded};
use crate::tensors::acl_tensors;
use crate::view::{acl_view, copy_of};

/// Gives a copy of a state, as a list of one tensor. It has no value until it is set or run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_get_state(
    session: *mut acl_session,
    name: *const c_char,
    value: *mut *mut acl_tensors,
) -> acl_status {
    // SAFETY: the header's rules.
    unsafe {
        create(value, "value", || {
            let (handle, name) = (reference(session, "session")?, text(name, "name")?);
            match handle.lock()?.state(name) {
                Some(state) => Ok(acl_tensors(vec![copy_of(&handle.ctx, state)?])),
                None => invalid(format_args!("there is no state {name:?} with a value")),
            }
        })
    }
}

/// Copies `value` to a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_set_state(
    session: *mut acl_session,
    name: *const c_char,
    value: *const acl_view,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        let (name, value) = (text(name, "name")?, reference(value, "value")?.borrow()?);
        reference(session, "session")?.lock()?.set_state(name, value)
    })
}

/// Tells how many positions the states that grow have. For a decoder, those are the tokens so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_cached_length(
    session: *mut acl_session,
    length: *mut usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe {
        place(length, "length")?.write(reference(session, "session")?.lock()?.cached_len());
        Ok(())
    })
}

/// Makes room for the states to grow to `length`. Otherwise they double when they are full.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_reserve(
    session: *mut acl_session,
    length: usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { reference(session, "session") }?.lock()?.reserve(length))
}

/// Drops all but the first `length` positions. It fails if a state that does not grow has been
/// rewritten since then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_rewind(
    session: *mut acl_session,
    length: usize,
) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { reference(session, "session") }?.lock()?.rewind(length))
}

/// Starts the states afresh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_session_reset(session: *mut acl_session) -> acl_status {
    // SAFETY: the header's rules.
    guarded(|| unsafe { reference(session, "session") }?.lock().map(|mut it| it.reset()))
}
