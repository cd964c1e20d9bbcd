//! Fourier transforms and the product of spectra.
//!
//! As in ONNX, the last axis of a tensor holds the parts of each number: the real and the
//! imaginary, or only the real.

mod complex_mul;
mod fft;
mod mel_weights;
mod pass;
mod plans;
mod stft;

pub use complex_mul::ComplexMul;
pub use fft::{Fft, FftOptions};
pub use mel_weights::{MelWeights, MelWeightsOptions};
pub use stft::{Stft, StftOptions};
