//! The weights of cubic interpolation.

/// Keys' kernel.
#[inline]
pub(crate) fn cubic_weight(a: f32, distance: f64) -> f64 {
    match (f64::from(a), distance) {
        (a, d @ ..1.0) => (d - 1.0) * ((a + 2.0) * d * d - d - 1.0),
        (_, 2.0..) => 0.0,
        (a, d) => a * (d - 1.0) * (d - 2.0) * (d - 2.0),
    }
}
