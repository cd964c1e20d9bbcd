//! Schedulers and operators, through the public API.

mod array;
mod elementwise;
mod normalization;
mod reduction;
