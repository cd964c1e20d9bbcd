//! Turns generated text into functions, and tells it where the fields of its job are.
//!
//! Naked functions leave symbols and sections to the compiler, so the text suits any object format.

use std::arch::naked_asm;
use std::mem::offset_of;

use crate::gemm::PanelJob;

/// A `Routine` from its constants and the pieces of its text.
macro_rules! routine {
    ([$($constant:literal),*], $($text:expr),+ $(,)?) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn code<const SVE2: bool>(_: &Job, _: *const u32, _: *const f32) -> f32 {
            std::arch::naked_asm!(
                // Every operand has to be mentioned.
                "/* {shape} {dst} {inputs} {input_size} {constant} {sve2} */",
                ".arch_extension sve2",
                $($text,)+
                shape = const std::mem::offset_of!(Job, shape),
                dst = const std::mem::offset_of!(Job, dst),
                inputs = const std::mem::offset_of!(Job, inputs),
                input_size = const size_of::<$crate::block::RowStarts>(),
                constant = const std::mem::offset_of!(Job, constant),
                sve2 = const SVE2 as u8,
            )
        }
        Routine { code: [code::<false>, code::<true>], constants: &[$($constant),*] }
    }};
}

/// The body of a product kernel, which is told its element and the offsets of the job's fields.
macro_rules! panel_asm {
    ($file:literal, $element:expr) => {
        panel_asm!(
            @ $file, $element, rows cols a segments depth b b_stride c c_stride start start_stride
            addend addend_stride low high upcoming upcoming_len
        )
    };
    (@ $file:literal, $element:expr, $($field:ident)+) => {
        naked_asm!(
            // Every operand has to be mentioned.
            "/* {upcoming} {upcoming_len} {start} {start_stride} */",
            include_str!($file),
            element = const $element,
            $($field = const offset_of!(PanelJob, $field)),+
        )
    };
}

/// Runs a job whose width is a whole number of vectors, and `LANE_VECTORS` at most.
///
/// # Safety
/// The CPU has the instruction, and the job's pointers cover what its documentation says. So it is
/// for the routines below.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn neon_panel<const ELEMENT: u8>(_: &PanelJob) {
    panel_asm!("generated/gemm_neon.s", ELEMENT)
}

/// Runs a job of at most `LANE_VECTORS` vectors' width.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sve_panel<const ELEMENT: u8>(_: &PanelJob) {
    panel_asm!("generated/gemm_sve.s", ELEMENT)
}

/// Runs a job of at most `SME2_VECTORS` streaming vectors' width.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sme2_panel<const ELEMENT: u8>(_: &PanelJob) {
    panel_asm!("generated/gemm_sme2.s", ELEMENT)
}

/// Runs a job of bytes, of an even depth and up to `PAIRED_VECTORS` whole vectors' width.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn neon_paired_panel(_: &PanelJob) {
    panel_asm!("generated/gemm_neon_paired.s", super::I8)
}

/// Like [`neon_paired_panel`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sve_paired_panel(_: &PanelJob) {
    panel_asm!("generated/gemm_sve_paired.s", super::I8)
}
