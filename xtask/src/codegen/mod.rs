//! The generator of acl-kernels' Arm assembly.
//!
//! The GEMM microkernels are written out directly. The element-wise and row-wise loops are put
//! around formulas that are recorded from acl-kernels' own source.
//!
//! The text is a template for `naked_asm!`: `{name}` is a field's offset, and `{{` a brace.

#[macro_use]
mod listing;

mod allocate;
mod block_gemm;
mod element;
mod lane_gemm;
mod loops;
mod panel;
mod program;
mod record;
pub mod shared;
mod sme2_gemm;

use self::lane_gemm::Product;
use self::panel::Vectors;

const BANNER: &str = "// Written by `cargo xtask codegen` from xtask/src/codegen. Do not edit.\n";

/// The name and the text of each generated file.
pub fn files() -> [(&'static str, String); 9] {
    let tiles = [
        ("LANE_ROWS", lane_gemm::ROWS),
        ("LANE_VECTORS", lane_gemm::VECTORS),
        ("LONG_ROWS", lane_gemm::LONG_ROWS),
        ("SME2_VECTORS", sme2_gemm::VECTORS),
        ("BLOCK_ROWS", block_gemm::ROWS),
        ("BLOCK_VECTORS", block_gemm::VECTORS),
    ];
    let tiles = tiles.map(|(name, n)| format!("pub(crate) const {name}: usize = {n};\n")).concat();
    [
        ("gemm_neon.s", lane_gemm::generate(Vectors::Neon, Product::ByLane).to_string()),
        ("gemm_neon_in_order.s", lane_gemm::generate_in_order().to_string()),
        ("gemm_neon_paired.s", lane_gemm::generate(Vectors::Neon, Product::Paired).to_string()),
        ("gemm_neon_long.s", lane_gemm::generate(Vectors::Neon, Product::Long).to_string()),
        ("gemm_sve.s", lane_gemm::generate(Vectors::Sve, Product::ByLane).to_string()),
        ("gemm_sve_paired.s", lane_gemm::generate(Vectors::Sve, Product::Paired).to_string()),
        ("gemm_sme2.s", sme2_gemm::generate().to_string()),
        ("block_gemm_sve.s", block_gemm::generate().to_string()),
        ("mod.rs", format!("{}\n{tiles}\n{}", loops::generate(), element::Element::constants())),
    ]
    .map(|(name, text)| (name, format!("{BANNER}\n{text}")))
}
