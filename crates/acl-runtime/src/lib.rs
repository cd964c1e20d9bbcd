//! Threaded machine-learning operators and schedulers for CPUs.
