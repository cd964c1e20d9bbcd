//! Tensors, views and windows, through the public API.

mod info;
#[cfg(feature = "ndarray")]
mod ndarray;
mod sharing;
mod views;
mod windows;
