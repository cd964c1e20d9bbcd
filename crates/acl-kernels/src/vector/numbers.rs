//! Vectors of `f32`, `f64` or `i32`, as far as a plain GEMM needs them.

#[cfg(target_arch = "wasm32")]
use std::arch::wasm32::{f64x2_add, f64x2_mul, f64x2_splat, v128};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use pulp::Simd;

use super::{Lanewise, Vector};

pub(crate) trait Numbers<T>: Copy {
    type Lanes: Copy;
    const LANES: usize;

    fn splat(self, x: T) -> Self::Lanes;
    fn add(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    /// `a * b + c`, fused where the hardware can.
    fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes;

    /// # Safety
    /// `count` is from one to `LANES`, and that many elements are readable at `from`.
    unsafe fn load_up_to(self, from: *const T, count: usize) -> Self::Lanes;

    /// # Safety
    /// As for [`load_up_to`](Self::load_up_to), but they are writable.
    unsafe fn store_up_to(self, to: *mut T, count: usize, x: Self::Lanes);

    /// Asks for the line at `address`, which need not be valid, to be brought into L1.
    fn prefetch(self, address: *const T);
}

impl<V: Vector> Numbers<f32> for V {
    type Lanes = V::F32;
    const LANES: usize = <V as Vector>::LANES;

    inlined! {
        fn splat(self, x: f32) -> V::F32 { Lanewise::splat(self, x) }
        fn add(self, a: V::F32, b: V::F32) -> V::F32 { Lanewise::add(self, a, b) }
        fn mul_add(self, a: V::F32, b: V::F32, c: V::F32) -> V::F32 { Lanewise::mul_add(self, a, b, c) }
        unsafe fn load_up_to(self, from: *const f32, count: usize) -> V::F32 {
            // SAFETY: the caller's contract.
            unsafe { Vector::load_up_to(self, from, count) }
        }
        unsafe fn store_up_to(self, to: *mut f32, count: usize, x: V::F32) {
            // SAFETY: the caller's contract.
            unsafe { Vector::store_up_to(self, to, count, x) }
        }
        fn prefetch(self, address: *const f32) { self.prefetch_l1(address) }
    }
}

impl<V: Vector> Numbers<i32> for V {
    type Lanes = V::I32;
    const LANES: usize = <V as Vector>::LANES;

    inlined! {
        fn splat(self, x: i32) -> V::I32 { self.splat_int(x) }
        fn add(self, a: V::I32, b: V::I32) -> V::I32 { self.add_int(a, b) }
        fn mul_add(self, a: V::I32, b: V::I32, c: V::I32) -> V::I32 { self.add_int(self.mul_int(a, b), c) }
        unsafe fn load_up_to(self, from: *const i32, count: usize) -> V::I32 {
            // SAFETY: the caller's contract.
            self.as_int(unsafe { Vector::load_up_to(self, from.cast(), count) })
        }
        unsafe fn store_up_to(self, to: *mut i32, count: usize, x: V::I32) {
            // SAFETY: the caller's contract.
            unsafe { Vector::store_up_to(self, to.cast(), count, self.as_float(x)) }
        }
        fn prefetch(self, address: *const i32) { self.prefetch_l1(address.cast()) }
    }
}

impl Numbers<f64> for pulp::Scalar {
    type Lanes = f64;
    const LANES: usize = 1;

    inlined! {
        fn splat(self, x: f64) -> f64 { x }
        fn add(self, a: f64, b: f64) -> f64 { a + b }
        fn mul_add(self, a: f64, b: f64, c: f64) -> f64 { a * b + c }
        unsafe fn load_up_to(self, from: *const f64, _: usize) -> f64 {
            // SAFETY: the caller's contract.
            unsafe { *from }
        }
        unsafe fn store_up_to(self, to: *mut f64, _: usize, x: f64) {
            // SAFETY: the caller's contract.
            unsafe { *to = x }
        }
        fn prefetch(self, _: *const f64) {}
    }
}

/// Memory is that of `f32`, with two lanes for each element.
macro_rules! doubles {
    ($($arch:literal: $token:ty),+) => {$(
        #[cfg(target_arch = $arch)]
        impl Numbers<f64> for $token {
            type Lanes = <Self as Simd>::f64s;
            const LANES: usize = <Self as Vector>::LANES / 2;

            inlined! {
                fn splat(self, x: f64) -> Self::Lanes { self.splat_f64s(x) }
                fn add(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes { self.add_f64s(a, b) }
                fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes {
                    self.mul_add_f64s(a, b, c)
                }
                unsafe fn load_up_to(self, from: *const f64, count: usize) -> Self::Lanes {
                    // SAFETY: the caller's contract.
                    pulp::cast(unsafe { Vector::load_up_to(self, from.cast(), 2 * count) })
                }
                unsafe fn store_up_to(self, to: *mut f64, count: usize, x: Self::Lanes) {
                    // SAFETY: the caller's contract.
                    unsafe { Vector::store_up_to(self, to.cast(), 2 * count, pulp::cast(x)) }
                }
                fn prefetch(self, address: *const f64) { self.prefetch_l1(address.cast()) }
            }
        }
    )+};
}

doubles!("x86_64": pulp::x86::V3, "x86_64": pulp::x86::V4, "aarch64": pulp::aarch64::Neon);

#[cfg(target_arch = "wasm32")]
impl Numbers<f64> for super::Simd128 {
    type Lanes = v128;
    const LANES: usize = 2;

    inlined! {
        fn splat(self, x: f64) -> v128 { f64x2_splat(x) }
        fn add(self, a: v128, b: v128) -> v128 { f64x2_add(a, b) }
        fn mul_add(self, a: v128, b: v128, c: v128) -> v128 { f64x2_add(f64x2_mul(a, b), c) }
        unsafe fn load_up_to(self, from: *const f64, count: usize) -> v128 {
            // SAFETY: the caller's contract.
            unsafe { Vector::load_up_to(self, from.cast(), 2 * count) }
        }
        unsafe fn store_up_to(self, to: *mut f64, count: usize, x: v128) {
            // SAFETY: the caller's contract.
            unsafe { Vector::store_up_to(self, to.cast(), 2 * count, x) }
        }
        fn prefetch(self, _: *const f64) {}
    }
}
