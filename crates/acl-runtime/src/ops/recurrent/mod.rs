//! Recurrent layers, over whole sequences.

mod fixed_point;
mod operator;
mod options;
mod packing;
mod quantized;
mod step;
mod weights;

pub use operator::Recurrent;
pub use options::{RecurrentCell, RecurrentDirection, RecurrentOptions};
pub use quantized::{QuantizedLstm, QuantizedLstmOptions};
pub use weights::RecurrentWeights;
