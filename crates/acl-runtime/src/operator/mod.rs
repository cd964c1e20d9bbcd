//! What an operator is: the [`Operator`] that users see, and the [`Definition`] that it is made of.

pub(crate) mod checks;
mod definition;
mod interface;
mod options;
mod planner;
mod run;
mod typed_methods;

pub(crate) use definition::{Definition, configured, named};
pub use interface::{Alias, Operator, Prepared};
pub(crate) use planner::Planner;
pub(crate) use run::Run;

/// The names that most files of operators and of the GEMM stack need.
pub(crate) mod prelude {
    pub(crate) use acl_core::internal::{Chunks, Grid, PerAxis, ResultExt, Slots, Tiles};
    pub(crate) use acl_core::{
        Bool, DataType, Element, Error, Layout, MAX_RANK, Quantization, Result, Shape, Tensor,
        TensorInfo, TensorPack, TensorView, TensorViewMut, Window, bail, ensure, for_element_type,
        validate,
    };
    pub(crate) use acl_kernels::{Activation, CpuInfo};
    pub(crate) use arrayvec::ArrayVec;

    pub(crate) use super::checks::{FLOATS, expect_float, expect_like, expect_real};
    pub(crate) use super::options::options;
    pub(crate) use super::typed_methods::{operand, run_methods, typed_methods};
    pub(crate) use super::{Alias, Definition, Operator, Planner, Run, configured, named};
    pub(crate) use crate::Context;
    pub(crate) use crate::engine::copy_strided;
    pub(crate) use crate::numeric::{Convert, cpu_for, encoded_like};
    pub(crate) use crate::staging::{Staged, Staging};
    pub(crate) use crate::workspace::{Budget, Reservation, SlotReservation, TensorReservation};
}
