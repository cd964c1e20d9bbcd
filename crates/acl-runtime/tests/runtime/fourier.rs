//! Fourier transforms and complex products.
