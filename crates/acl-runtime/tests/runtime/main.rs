//! Schedulers and operators, through the public API.

mod array;
mod attention;
mod elementwise;
mod logging;
mod movement;
mod normalization;
mod product;
mod reduction;
mod schedulers;
mod spatial;
