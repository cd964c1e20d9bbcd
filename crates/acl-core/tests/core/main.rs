//! Tensors, views and windows, through the public API.

mod info;
mod sharing;
mod views;
mod windows;
