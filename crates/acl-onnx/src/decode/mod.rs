//! From the bytes of a file to its messages, within the limits.
//!
//! A decoder allocates for whatever it meets, and cannot be told to stop. So it is given an
//! outline of the file, which is counted while it is made and leaves out the elements of tensors.

mod outline;
mod schema;
mod source;

use acl_core::Result;
use prost::Message;

pub use self::source::refuse_placeholder;
pub(crate) use self::source::{Number, Source, Value, open_file, system_error};
use crate::proto::Model;

pub(crate) fn model(source: &mut Source<'_>) -> Result<Model> {
    Model::decode(&outline::of(source)?[..]).map_err(source::malformed)
}
