//! SIMD machine-learning kernels for CPUs, chosen at run time.
