//! Operators that read images at places which are themselves data.
//!
//! All work with the channels innermost, so that a place is worked out once for all channels.

mod affine_grid;
mod deformed_windows;
mod grid_sample;
mod image;
mod regions;
mod roi_pool;
mod taps;

pub use affine_grid::{AffineGrid, AffineGridOptions};
pub use deformed_windows::{DeformedWindows, DeformedWindowsOptions};
pub use grid_sample::{GridSample, GridSampleOptions};
pub use regions::RoiMethod;
pub use roi_pool::{RoiPool, RoiPoolOptions};
