//! What an operator is: the [`Operator`] that users see, and the [`Definition`] that it is made of.

pub(crate) mod checks;
mod definition;
mod interface;
mod planner;
mod run;
mod typed_methods;

pub(crate) use definition::{Definition, configured, named};
pub use interface::{Alias, Operator};
pub(crate) use planner::Planner;
pub(crate) use run::Run;

/// The names that nearly every operator's file needs.
pub(crate) mod prelude {
    pub(crate) use acl_core::internal::{Chunks, PerAxis, ResultExt};
    pub(crate) use acl_core::{
        DataType, Error, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, bail, ensure,
        for_element_type, validate,
    };
    pub(crate) use acl_kernels::CpuInfo;

    pub(crate) use super::checks::expect_float;
    pub(crate) use super::typed_methods::typed_methods;
    pub(crate) use super::{Alias, Definition, Operator, Planner, Run, configured, named};
    pub(crate) use crate::Context;
    pub(crate) use crate::staging::Staging;
    pub(crate) use crate::workspace::Reservation;
}
