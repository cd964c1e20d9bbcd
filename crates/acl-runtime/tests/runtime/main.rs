//! Schedulers and operators, through the public API.

mod array;
mod attention;
mod elementwise;
mod movement;
mod normalization;
mod product;
mod reduction;
mod spatial;
