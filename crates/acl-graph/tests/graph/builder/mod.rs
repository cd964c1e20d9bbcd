//! The builder's methods, against values that follow from each node's definition.

mod case;
mod control;
mod foreign;
mod layers;
mod tensors;
