//! The generated microkernels as functions.
//!
//! # Safety
//! For each of them, the CPU has the instructions, and the job is what its documentation says.
//! A [`Rounding`] has the job's rows and columns, and is only for integers on NEON and SVE.

use std::arch::naked_asm;
use std::mem::offset_of;

use crate::assembly::I8;
use crate::gemm::microkernel::GemmJob;
use crate::lowp::Rounding;

/// The body of a microkernel, which is told its element and the offsets of the job's fields.
macro_rules! microkernel {
    ($file:literal, $element:expr) => {
        microkernel!(
            @ $file, $element,
            rows cols a packed_a segments depth low high upcoming upcoming_len;
            b b_stride, c c_stride, start start_stride, addend addend_stride
        )
    };
    (@ $file:literal, $element:expr, $($field:ident)+; $($matrix:ident $stride:ident),+) => {
        naked_asm!(
            // Every operand has to be mentioned.
            "/* {a} {packed_a} {upcoming} {upcoming_len} */",
            "/* {offsets} {multipliers} {bias} {bytes} {bytes_stride} {words} */",
            // A landing pad for branch target identification, which other cores ignore.
            "bti c",
            include_str!(concat!("../../assembly/generated/", $file)),
            element = const $element,
            offsets = const offset_of!(Rounding, offsets),
            multipliers = const offset_of!(Rounding, multipliers),
            bias = const offset_of!(Rounding, bias),
            bytes = const offset_of!(Rounding, bytes.first),
            bytes_stride = const offset_of!(Rounding, bytes.stride),
            words = const offset_of!(Rounding, words),
            $($field = const offset_of!(GemmJob, $field),)+
            $(
                $matrix = const offset_of!(GemmJob, $matrix.first),
                $stride = const offset_of!(GemmJob, $matrix.stride),
            )+
        )
    };
}

/// Runs a job whose width is a whole number of vectors, and `LANE_VECTORS` at most.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn neon_panel<const ELEMENT: u8>(_: &GemmJob, _: Option<&Rounding>) {
    microkernel!("gemm_neon.s", ELEMENT)
}

/// Like [`neon_panel`], for cores that run instructions in order.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn in_order_panel<const ELEMENT: u8>(
    _: &GemmJob,
    _: Option<&Rounding>,
) {
    microkernel!("gemm_neon_in_order.s", ELEMENT)
}

/// Runs a job of at most `LANE_VECTORS` vectors' width.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn sve_panel<const ELEMENT: u8>(_: &GemmJob, _: Option<&Rounding>) {
    microkernel!("gemm_sve.s", ELEMENT)
}

/// Runs a job of at most `SME2_VECTORS` streaming vectors' width.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn sme2_panel<const ELEMENT: u8>(_: &GemmJob, _: Option<&Rounding>) {
    microkernel!("gemm_sme2.s", ELEMENT)
}

/// Like [`neon_panel`], for bytes without dot products.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn neon_long_panel(_: &GemmJob, _: Option<&Rounding>) {
    microkernel!("gemm_neon_long.s", I8)
}

/// Runs a job of bytes whose two sides are paired, of up to `LANE_VECTORS` whole vectors' width.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn neon_paired_panel(_: &GemmJob, _: Option<&Rounding>) {
    microkernel!("gemm_neon_paired.s", I8)
}

/// Like [`neon_paired_panel`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn sve_paired_panel(_: &GemmJob, _: Option<&Rounding>) {
    microkernel!("gemm_sve_paired.s", I8)
}
