//! Schedulers and operators, through the public API.

mod array;
mod attention;
mod boxes;
mod catalogue;
mod edge_cases;
mod elementwise;
mod faulty;
mod fourier;
mod halves;
mod hostile;
mod indexing;
mod logging;
mod long_sums;
mod movement;
mod narrow;
mod normalization;
mod outliers;
mod product;
mod rearrange;
mod recurrent;
mod reduction;
mod sampling;
mod schedulers;
mod spatial;
mod stress;
mod transforms;
