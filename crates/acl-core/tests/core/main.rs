//! Tensors, views and windows, through the public API.

mod errors;
mod info;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pointers;
mod sharing;
mod views;
mod windows;

/// How often a property is tried: `usual` times, or far fewer under Miri, which is slow.
fn trials(usual: usize) -> usize {
    if cfg!(miri) { usual / 25 } else { usual }
}
