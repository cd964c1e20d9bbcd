//! The operators. Each has `validate`, `new` and `run`, and implements [`Operator`](crate::Operator).

/// Gives an options struct one builder method for each listed field.
macro_rules! setters {
    ($options:ty { $($field:ident: $type:ty),+ }) => {
        impl $options {
            $(
                #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
                #[must_use]
                pub fn $field(mut self, $field: $type) -> Self {
                    self.$field = $field.into();
                    self
                }
            )+
        }
    };
}

#[macro_use]
mod single_output;

mod attention;
mod boxes;
mod elementwise;
mod fixed_arity;
mod fourier;
mod indexing;
mod movement;
mod normalization;
mod product;
mod recurrent;
mod reduction;
mod resize;
mod sampling;
mod spatial;
mod staging;
mod weights;

pub use attention::*;
pub use boxes::*;
pub use elementwise::*;
use fixed_arity::{FixedArity, Run, fixed_arity_operator};
pub use fourier::*;
pub use indexing::*;
pub use movement::*;
pub use normalization::*;
pub use product::*;
pub use recurrent::*;
pub use reduction::*;
pub use resize::*;
pub use sampling::*;
use single_output::infos_of;
pub use spatial::*;
use staging::{Adjacent, InF32};
pub use weights::Weights;
use weights::{Bias, sort_inputs};
