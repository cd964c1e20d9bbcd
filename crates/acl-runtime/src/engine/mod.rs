//! The engines that carry most operators. Each takes views of any strides, and shares out the work.

mod axis_set;
mod convert;
mod copy;
mod kernels;
mod lines;
mod map;
mod positions;
mod range;
mod reduce;

pub(crate) use axis_set::AxisSet;
pub(crate) use convert::{cast, convert_values};
pub(crate) use copy::{clear_around, copy_strided, zero};
pub(crate) use kernels::RowKernels;
pub(crate) use lines::{for_each_block_of_lines, for_each_line_tile, long_rows};
pub(crate) use map::{
    InOut, Map, broadcast_info, map_rows, map_values, present, scalar, zip_rows, zip3_rows,
};
pub(crate) use positions::{Slices, mark_positions, take_singly};
pub(crate) use reduce::Reducer;

/// A row of fewer elements costs more to start than to compute.
pub(crate) const SHORT_ROW: usize = 24;
