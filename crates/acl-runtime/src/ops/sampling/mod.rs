//! Operators that read images at places which are themselves data.
//!
//! All work with the channels innermost, so that a place is worked out once for all channels.

mod grid_sample;
mod image;
mod regions;
mod roi_pool;
mod taps;

pub use grid_sample::{GridSample, GridSampleOptions};
pub use regions::RoiMethod;
pub use roi_pool::{RoiPool, RoiPoolOptions};
