//! The C interface. cbindgen turns its public items and their comments into `include/acl.h`.
//!
//! # Safety
//! Every function relies on the rules at the top of that header, which `cbindgen.toml` holds:
//! chiefly, that a pointer which is not null points to what its type and its count say, and that
//! a handle has not been freed. *The header's rules* in a safety comment are those.

// Types have the names that C sees, and the header states the rules of safety once for all.
#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

pub mod context;
pub mod description;
mod feed;
pub mod model;
pub mod operator;
mod pointers;
pub mod session;
pub mod state;
pub mod status;
pub mod tensors;
pub mod view;
