//! One lane in plain Rust, for any CPU.
//!
//! It never fuses a multiplication with an addition, so it gives the same bits on every machine.

use acl_core::f16;
use pulp::Scalar;

use super::{Lanewise, MAX_LANES, Vector};

impl Lanewise for Scalar {
    type F32 = f32;
    type I32 = i32;
    type Mask = bool;

    inlined! {
        fn splat(self, x: f32) -> f32 { x }
        fn add(self, a: f32, b: f32) -> f32 { a + b }
        fn sub(self, a: f32, b: f32) -> f32 { a - b }
        fn mul(self, a: f32, b: f32) -> f32 { a * b }
        fn div(self, a: f32, b: f32) -> f32 { a / b }
        fn mul_add(self, a: f32, b: f32, c: f32) -> f32 { a * b + c }
        fn exact_mul_add(self, a: f32, b: f32, c: f32) -> f32 {
            (a as f64 * b as f64 + c as f64) as f32
        }
        fn sqrt(self, x: f32) -> f32 { x.sqrt() }
        fn min(self, a: f32, b: f32) -> f32 { if a < b || a.is_nan() { a } else { b } }
        fn max(self, a: f32, b: f32) -> f32 { if a > b || a.is_nan() { a } else { b } }
        fn at_least(self, x: f32, low: f32) -> f32 { if low > x { low } else { x } }
        fn at_most(self, x: f32, high: f32) -> f32 { if high < x { high } else { x } }
        fn round(self, x: f32) -> f32 { x.round_ties_even() }
        fn floor(self, x: f32) -> f32 { x.floor() }
        fn ceil(self, x: f32) -> f32 { x.ceil() }

        fn eq(self, a: f32, b: f32) -> bool { a == b }
        fn lt(self, a: f32, b: f32) -> bool { a < b }
        fn le(self, a: f32, b: f32) -> bool { a <= b }
        fn both(self, a: bool, b: bool) -> bool { a & b }
        fn either(self, a: bool, b: bool) -> bool { a | b }
        fn select(self, mask: bool, yes: f32, no: f32) -> f32 { if mask { yes } else { no } }

        fn to_int(self, x: f32) -> i32 {
            // Adding 1.5 * 2^52 leaves the rounded integer in the low bits, with no library call.
            (x as f64 + 6_755_399_441_055_744.0).to_bits() as i32
        }
        fn to_float(self, x: i32) -> f32 { x as f32 }
        fn as_int(self, x: f32) -> i32 { x.to_bits() as i32 }
        fn as_float(self, x: i32) -> f32 { f32::from_bits(x as u32) }
        fn splat_int(self, x: i32) -> i32 { x }
        fn add_int(self, a: i32, b: i32) -> i32 { a.wrapping_add(b) }
        fn sub_int(self, a: i32, b: i32) -> i32 { a.wrapping_sub(b) }
        fn and(self, a: i32, b: i32) -> i32 { a & b }
        fn or(self, a: i32, b: i32) -> i32 { a | b }
        fn xor(self, a: i32, b: i32) -> i32 { a ^ b }
        fn shl(self, x: i32, bits: i32) -> i32 { x << bits }
        fn shr(self, x: i32, bits: i32) -> i32 { x >> bits }
    }
}

impl Vector for Scalar {
    const LANES: usize = 1;

    inlined! {
        fn clamp_int(self, x: i32, low: i32, high: i32) -> i32 {
            x.max(low).min(high)
        }
        unsafe fn load(self, from: *const f32) -> f32 {
            // SAFETY: the caller's contract.
            unsafe { *from }
        }
        unsafe fn store(self, to: *mut f32, x: f32) {
            // SAFETY: the caller's contract.
            unsafe { *to = x }
        }
        unsafe fn load_partial(self, from: *const f32, count: usize) -> f32 {
            // SAFETY: the caller vouches for `count` elements.
            if count == 0 { 0.0 } else { unsafe { *from } }
        }
        unsafe fn store_partial(self, to: *mut f32, count: usize, x: f32) {
            if count != 0 {
                // SAFETY: the caller vouches for `count` elements.
                unsafe { *to = x }
            }
        }

        unsafe fn load_u8(self, from: *const u8) -> i32 {
            // SAFETY: the caller's contract.
            unsafe { (*from).into() }
        }
        unsafe fn store_u8(self, to: *mut u8, x: i32) {
            // SAFETY: the caller's contract.
            unsafe { *to = x as u8 }
        }
        unsafe fn load_u16(self, from: *const u16) -> i32 {
            // SAFETY: the caller's contract.
            unsafe { (*from).into() }
        }
        unsafe fn store_u16(self, to: *mut u16, x: i32) {
            // SAFETY: the caller's contract.
            unsafe { *to = x as u16 }
        }
        unsafe fn load_f16(self, from: *const u16) -> f32 {
            // SAFETY: the caller's contract.
            unsafe { f16::from_bits(*from).to_f32() }
        }
        unsafe fn store_f16(self, to: *mut u16, x: f32) {
            // SAFETY: the caller's contract.
            unsafe { *to = f16::from_f32(x).to_bits() }
        }

        fn mul_int(self, a: i32, b: i32) -> i32 { a.wrapping_mul(b) }
        fn first(self, count: usize) -> bool { count != 0 }
        fn any(self, mask: bool) -> bool { mask }
        fn shuffle(self, x: f32, _lanes: i32) -> f32 { x }
        fn sum_lanes(self, x: f32) -> f32 { x }
        fn max_lanes(self, x: f32) -> f32 { x }
        fn transpose(self, _rows: &mut [f32; MAX_LANES]) {}
    }
}
