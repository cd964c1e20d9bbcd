//! Turns the generated text of a loop into a function, and tells it where its job's fields are.
//!
//! Naked functions leave symbols and sections to the compiler, so the text suits any object format.

use std::ptr;

use crate::block::RowStarts;

/// The block that a routine runs over. It has at least one row and one column.
#[repr(C)]
pub(crate) struct Job {
    pub(super) shape: [usize; 2],
    pub(super) dst: RowStarts,
    pub(super) inputs: [RowStarts; 4],
    /// Bit `i` is set if input `i` has one value for each row.
    pub(super) constant: usize,
}

impl Job {
    #[inline(always)]
    pub(super) fn new(shape: [usize; 2], dst: RowStarts, inputs: &[RowStarts]) -> Self {
        let mut job = Self { shape, dst, inputs: [one_row(ptr::null()); _], constant: 0 };
        job.inputs[..inputs.len()].copy_from_slice(inputs);
        job
    }
}

pub(super) fn one_row(first: *const f32) -> RowStarts {
    RowStarts { first: first.cast_mut(), stride: 0 }
}

/// Generated code and the constants that it loads.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    /// For SVE and for SVE2. The arguments are the job, the constants and the parameters.
    pub(super) code: [unsafe extern "C" fn(&Job, *const u32, *const f32) -> f32; 2],
    pub(super) constants: &'static [u32],
}

/// A formula that xtask has recorded.
#[diagnostic::on_unimplemented(note = "run `cargo xtask codegen`")]
pub(crate) trait Recorded {
    const ROUTINE: Routine;
}

/// A `Routine` from its constants and the pieces of its text.
macro_rules! routine {
    ([$($constant:literal),*], $($text:expr),+ $(,)?) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn code<const SVE2: bool>(_: &Job, _: *const u32, _: *const f32) -> f32 {
            std::arch::naked_asm!(
                // Every operand has to be mentioned.
                "/* {shape} {dst} {inputs} {input_size} {constant} {sve2} */",
                // A landing pad for branch target identification, which other cores ignore.
                "bti c",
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

/// Whether the routine at this address starts with `bti c`.
///
/// # Safety
/// It must be that of a function, whose code can be read.
#[cfg(test)]
pub(crate) unsafe fn has_landing_pad(routine: *const ()) -> bool {
    // SAFETY: a function has at least one instruction, which is aligned.
    unsafe { routine.cast::<u32>().read() == 0xd503_245f }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::elementwise::formulas::Cos;

    #[test]
    fn routines_may_be_called_through_pointers_under_bti() {
        // SAFETY: they are functions.
        assert!(Cos::ROUTINE.code.iter().all(|&code| unsafe { has_landing_pad(code as _) }));
    }
}
