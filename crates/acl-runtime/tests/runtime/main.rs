//! Schedulers and operators, through the public API.

mod array;
mod attention;
mod boxes;
mod catalogue;
mod elementwise;
mod fourier;
mod indexing;
mod logging;
mod movement;
mod narrow;
mod normalization;
mod product;
mod rearrange;
mod recurrent;
mod reduction;
mod sampling;
mod schedulers;
mod spatial;
