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

/// The body of a product kernel, which reads the fields that all do and the listed ones.
macro_rules! panel_asm {
    ($file:literal $(, $more:ident)*) => {
        panel_asm!(
            @ $file, rows cols a segments depth b b_stride c c_stride start start_stride addend
            addend_stride low high $($more)*
        )
    };
    (@ $file:literal, $($field:ident)+) => {
        naked_asm!(include_str!($file), $($field = const offset_of!(PanelJob, $field)),+)
    };
}

/// Runs a job whose width is a whole number of vectors, and `LANE_VECTORS` at most.
///
/// # Safety
/// The job's pointers cover what its documentation says.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn neon_panel(_: &PanelJob) {
    panel_asm!("generated/gemm_neon.s", upcoming, upcoming_len)
}

/// Runs a job of at most `LANE_VECTORS` vectors' width.
///
/// # Safety
/// The CPU has SVE, and the job's pointers cover what its documentation says.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sve_panel(_: &PanelJob) {
    panel_asm!("generated/gemm_sve.s", upcoming, upcoming_len)
}

/// Runs a job of at most `SME2_VECTORS` streaming vectors' width.
///
/// # Safety
/// The CPU has SME2, and the job's pointers cover what its documentation says.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn sme2_panel(_: &PanelJob) {
    panel_asm!("generated/gemm_sme2.s")
}
