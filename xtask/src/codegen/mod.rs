//! The generator of acl-kernels' Arm assembly.
//!
//! The product kernels are written out directly. The element-wise and row-wise loops are put
//! around formulas that are recorded from acl-kernels' own source.
//!
//! The text is a template for `naked_asm!`: `{name}` is a field's offset, and `{{` a brace.

#[macro_use]
mod listing;

mod allocate;
mod lane_gemm;
mod loops;
mod panel;
mod program;
mod record;
pub mod shared;
mod sme2_gemm;

use self::panel::Vectors;

const BANNER: &str = "// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.\n";

/// The name and the text of each generated file.
pub fn files() -> [(&'static str, String); 4] {
    let widths = format!(
        "pub(crate) const LANE_VECTORS: usize = {};\npub(crate) const SME2_VECTORS: usize = {};\n",
        lane_gemm::VECTORS,
        sme2_gemm::VECTORS
    );
    [
        ("gemm_neon.s", lane_gemm::generate(Vectors::Neon).to_string()),
        ("gemm_sve.s", lane_gemm::generate(Vectors::Sve).to_string()),
        ("gemm_sme2.s", sme2_gemm::generate().to_string()),
        ("mod.rs", format!("{}\n{widths}", loops::generate())),
    ]
    .map(|(name, text)| (name, format!("{BANNER}\n{text}")))
}
