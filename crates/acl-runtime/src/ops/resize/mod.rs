//! Resizing, one axis at a time.

mod blend;
mod coordinates;
mod operator;
mod options;
mod sampling;
mod sparse;

pub use operator::Resize;
pub use options::{Coordinates, Interpolation, ResizeAxis, ResizeOptions};
