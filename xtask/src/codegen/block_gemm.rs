//! The SVE tiles for quantised rows times block-quantised weights. They do what the portable tile
//! in acl-kernels' `gemm/block_quantized` does, in the same order, and so give the same bits.
//!
//! | Registers | Hold |
//! |---|---|
//! | x1 | the next row of the panel |
//! | x2, x3, x4 | the blocks that are left, the steps in one, and those that are left |
//! | x5, x6 | the type of the scales, and whether there are zero points |
//! | x8 to x11, x12 to x15 | the header of each row's block, and its next inputs |
//! | z0, z1 | inputs |
//! | z2 to z5 | codes, or zero points |
//! | z6, z7 | the block's scales |
//! | z16 to z23, z24 to z31 | the block's integer sums, and the totals |

use super::listing::Listing;
use super::panel::predicates;

/// The tall tile takes all the registers that a function need not keep.
pub const ROWS: usize = 4;
pub const VECTORS: usize = 2;

const CODES: usize = 2;
const SCALES: usize = 6;
const SUMS: usize = 16;
const TOTALS: usize = 24;

const HEADERS: usize = 8;
const INPUTS: usize = 12;

/// The bytes of a header, and those of a row's inputs for one step.
const UNIT: usize = 8;

/// A tile for each size of code and each height, of which the template's operands choose one.
pub fn generate() -> Listing {
    let mut out = Listing::default();
    emit!(out, ".arch_extension sve");
    for (bits, rows) in [(4, 1), (4, ROWS), (8, 1), (8, ROWS)] {
        emit!(out, ".if @bits == {bits} && @rows == {rows}");
        tile(&mut out, bits, rows);
        emit!(out, ".endif");
    }
    out
}

fn tile(out: &mut Listing, bits: usize, rows: usize) {
    predicates(out, VECTORS);
    emit!(out, "ldr x1, [x0, #@panel]; ldr x2, [x0, #@blocks]; ldr x3, [x0, #@steps]");
    emit!(out, "ldr x5, [x0, #@scale_type]; ldrb w6, [x0, #@has_zero_points]");
    emit!(out, "ldr x{HEADERS}, [x0, #@inputs]; ldr x7, [x0, #@inputs_stride]");
    for header in HEADERS + 1..HEADERS + rows {
        emit!(out, "add x{header}, x{}, x7, lsl #2", header - 1);
    }
    (0..rows * VECTORS).for_each(|index| emit!(out, "mov z{}.s, #0", TOTALS + index));

    emit!(out, "cbz x2, 9f; 1:");
    load_floats(out, SCALES);
    emit!(out, "cbz w6, 2f");
    add_zero_points(out, bits, rows);
    emit!(out, "2:");
    dot_products(out, bits, rows);
    for row in 0..rows {
        add_scaled(out, row, SCALES);
        emit!(out, "mov x{}, x{}", HEADERS + row, INPUTS + row);
    }
    emit!(out, "subs x2, x2, #1; b.ne 1b");

    emit!(out, "9:; ldr x1, [x0, #@sums]; ldr x7, [x0, #@sums_stride]");
    for row in 0..rows {
        for j in 0..VECTORS {
            emit!(out, "st1w z{}.s, p{j}, [x1, #{j}, mul vl]", TOTALS + row * VECTORS + j);
        }
        emit!(out, "add x1, x1, x7, lsl #2");
    }
    emit!(out, "ret");
}

/// Takes a row of words from the panel, into the registers from `first` on.
fn load_words(out: &mut Listing, first: usize) {
    (0..VECTORS).for_each(|j| emit!(out, "ldr z{}, [x1, #{j}, mul vl]", first + j));
    emit!(out, "prfm pldl1keep, [x1, #@ahead]; addvl x1, x1, #{VECTORS}");
}

/// Takes a row of scales or of zero points, as `f32`.
fn load_floats(out: &mut Listing, first: usize) {
    let registers = first..first + VECTORS;
    emit!(out, "cmp x5, #@f32; b.ne 4f");
    load_words(out, first);
    emit!(out, "b 6f; 4:");
    (0..VECTORS).for_each(|j| emit!(out, "ld1h z{}.s, p7/z, [x1, #{j}, mul vl]", first + j));
    emit!(out, "prfm pldl1keep, [x1, #@ahead]; addvl x1, x1, #{}", VECTORS / 2);
    emit!(out, "cmp x5, #@f16; b.ne 5f");
    registers.clone().for_each(|n| emit!(out, "fcvt z{n}.s, p7/m, z{n}.h"));
    emit!(out, "b 6f; 5:");
    registers.for_each(|n| emit!(out, "lsl z{n}.s, z{n}.s, #16"));
    emit!(out, "6:");
}

/// Adds as many more offsets as the zero points call for than the middle of the range does.
fn add_zero_points(out: &mut Listing, bits: usize, rows: usize) {
    load_floats(out, CODES);
    let inverse_of_middle = 0.5f32.powi(bits as i32 - 1).to_bits();
    emit!(out, "mov w7, #{inverse_of_middle:#x}; mov z0.s, w7");
    for (n, scales) in (CODES..).zip(SCALES..SCALES + VECTORS) {
        emit!(out, "fmul z{n}.s, z{n}.s, z0.s; fsub z{n}.s, p7/m, z{n}.s, #1.0");
        emit!(out, "fmul z{n}.s, z{n}.s, z{scales}.s");
    }
    for row in 0..rows {
        load_offsets(out, row);
        add_scaled(out, row, CODES);
    }
}

fn sums_of(row: usize) -> std::ops::Range<usize> {
    SUMS + row * VECTORS..SUMS + (row + 1) * VECTORS
}

fn load_offsets(out: &mut Listing, row: usize) {
    sums_of(row).for_each(|n| emit!(out, "ld1rw z{n}.s, p7/z, [x{}, #@offset]", HEADERS + row));
}

/// Sums a block. Codes of 4 bits are unsigned, so their sums start from the offsets.
fn dot_products(out: &mut Listing, bits: usize, rows: usize) {
    for row in 0..rows {
        match bits {
            4 => load_offsets(out, row),
            _ => sums_of(row).for_each(|n| emit!(out, "mov z{n}.s, #0")),
        }
        emit!(out, "add x{}, x{}, #{UNIT}", INPUTS + row, HEADERS + row);
    }
    emit!(out, "mov x4, x3; 3:");
    load_words(out, CODES);
    match bits {
        4 => (CODES..CODES + VECTORS).for_each(|n| {
            emit!(out, "lsr z{}.b, z{n}.b, #4; and z{n}.b, z{n}.b, #15", n + VECTORS);
        }),
        _ => load_words(out, CODES + VECTORS),
    }
    for row in 0..rows {
        let (x, inputs) = (row % 2, INPUTS + row);
        emit!(out, "ld1rd z{x}.d, p7/z, [x{inputs}]; add x{inputs}, x{inputs}, #{UNIT}");
        for word in 0..2 {
            for (sums, codes) in sums_of(row).zip(CODES + word * VECTORS..) {
                emit!(out, "sdot z{sums}.s, z{codes}.b, z{x}.b[{word}]");
            }
        }
    }
    emit!(out, "subs x4, x4, #1; b.ne 3b");
}

/// Adds a row's sums, times its own scale and the registers from `scales` on, to its totals.
fn add_scaled(out: &mut Listing, row: usize, scales: usize) {
    emit!(out, "ld1rw z0.s, p7/z, [x{}, #@scale]", HEADERS + row);
    for (n, scales) in sums_of(row).zip(scales..) {
        emit!(out, "scvtf z{n}.s, p7/m, z{n}.s; fmul z{n}.s, z{n}.s, z{scales}.s");
        emit!(out, "fmla z{}.s, p7/m, z{n}.s, z0.s", n - SUMS + TOTALS);
    }
}
