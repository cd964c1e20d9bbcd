//! The NEON and SVE product kernels: tiles of up to six rows by four vectors, multiplied by lane.
//!
//! Only the loop along the depth has a copy for each shape of tile. What comes before and after
//! handles any shape. SVE has predicates for the last columns, and NEON takes whole vectors only.
//!
//! | Registers | Hold |
//! |---|---|
//! | vectors 0 to 5 | four steps of each row of `a`, repeated in every 128 bits |
//! | vectors 6 and 7 | `b`, two vectors at a time |
//! | vectors 8 to 31 | the sums |
//! | x7, x8, x9 | bytes along the depth: those done, those in whole trips, and all |
//! | x10 to x15 | the rows of `a` |
//! | x16, x17 | the address to prefetch, and its advance in a trip |

use super::listing::Listing;
use super::panel::{self, Vectors};

const ROWS: usize = 6;
pub const VECTORS: usize = 4;

/// The steps in a trip of the main loop, which are the lanes that a multiply-add can name.
const STEPS: usize = 4;

fn sum(row: usize, vector: usize) -> usize {
    8 + row * VECTORS + vector
}

pub fn generate(isa: Vectors) -> Listing {
    let mut out = Listing::default();
    if isa == Vectors::Sve {
        emit!(out, ".arch_extension sve");
    }
    step_macro(&mut out, isa);
    depth_macro(&mut out, isa);

    out.push(panel::SAVE);
    if isa == Vectors::Sve {
        panel::predicates(&mut out, VECTORS);
        emit!(out, "ptrue p6.b, vl4");
    }
    pace_prefetches(&mut out);

    emit!(out, "mov x1, #0; 10:");
    emit!(out, "// Share the remaining rows evenly, so that no tile is left with too few sums.");
    emit!(out, "ldr x9, [x0, #@rows]; sub x9, x9, x1");
    count_tiles(&mut out);
    emit!(out, "sub x9, x9, #1; udiv x2, x9, x10; add x2, x2, #1");

    emit!(out, "// Start from zero, a bias or an earlier sum.");
    (sum(0, 0)..sum(ROWS, 0)).for_each(|sum| out.push(&isa.zero(sum)));
    each_sum(&mut out, isa, "start", |sum, j| isa.load(sum, "x10", j));

    panel::first_segment(&mut out);
    emit!(out, "lsl x9, x9, #2; and x8, x9, #-{}", 4 * STEPS);
    emit!(out, "// The first shape that covers the tile runs.");
    for vectors in 1..=VECTORS {
        if vectors < VECTORS {
            out.push(&isa.branch_if_wider(vectors, "12f"));
        }
        for rows in 1..=ROWS {
            emit!(out, "along_depth {rows}, {vectors}");
        }
        emit!(out, "12:");
    }
    emit!(out, "13:");

    each_sum(&mut out, isa, "addend", |sum, j| isa.add_from(sum, "x10", j));
    out.push(isa.load_bounds());
    each_sum(&mut out, isa, "c", |sum, j| isa.clamp_and_store(sum, j));
    panel::next_tile(&mut out, "10b");
    out.push(panel::RESTORE);
    emit!(out, "ret; .purgem depth_step; .purgem along_depth");
    out
}

/// Puts the number of tiles for the rows in x9 into x10.
fn count_tiles(out: &mut Listing) {
    emit!(out, "add x10, x9, #{}; mov x11, #{ROWS}; udiv x10, x10, x11", ROWS - 1);
}

fn pace_prefetches(out: &mut Listing) {
    emit!(out, "// Spread the upcoming memory over the trips, a cache line each at most.");
    emit!(out, "ldr x9, [x0, #@rows]");
    count_tiles(out);
    emit!(out, "ldr x11, [x0, #@segments]; mul x10, x10, x11");
    emit!(out, "ldr x11, [x0, #@depth]; lsr x11, x11, #{}; mul x10, x10, x11", STEPS.ilog2());
    emit!(out, "ldr x17, [x0, #@upcoming_len]; lsl x17, x17, #2; udiv x17, x17, x10");
    emit!(out, "mov x11, #64; cmp x17, x11; csel x17, x17, x11, lo; ldr x16, [x0, #@upcoming]");
}

/// Walks the tile's rows of `matrix` with x10, if the job has it. `visit` gives the code for a sum
/// and its place in the row.
fn each_sum(out: &mut Listing, isa: Vectors, matrix: &str, visit: impl Fn(usize, usize) -> String) {
    panel::first_row(out, matrix, ["x10", "x11"], Some("8f"));
    if isa == Vectors::Neon {
        emit!(out, "// A bit for each vector that the job lacks.");
        emit!(out, "ldr x12, [x0, #@cols]; lsr x12, x12, #2; mov x13, #-1; lsl x12, x13, x12");
    }
    for row in 0..ROWS {
        if row > 0 {
            emit!(out, "cmp x2, #{row}; b.eq 8f; add x10, x10, x11");
        }
        for j in 0..VECTORS {
            if isa == Vectors::Neon && j > 0 {
                emit!(out, "tbnz x12, #{j}, 7f");
            }
            out.push(&visit(sum(row, j), j));
        }
        if isa == Vectors::Neon {
            emit!(out, "7:");
        }
    }
    emit!(out, "8:");
}

/// Emits `line(i)` for each `i` below the macro's argument `count`, which is from 1 to `most`.
fn first(out: &mut Listing, count: &str, most: usize, line: impl Fn(&mut Listing, usize)) {
    for i in 0..most {
        if i > 0 {
            emit!(out, ".ifgt \\{count} - {i}");
        }
        line(out, i);
    }
    out.push(&".endif;".repeat(most - 1));
}

/// The outer product of one lane of `a`'s registers and the next row of `b`.
fn step_macro(out: &mut Listing, isa: Vectors) {
    let b = |j: usize| 6 + j % 2;
    emit!(out, ".macro depth_step rows, vectors, lane");
    first(out, "vectors", VECTORS, |out, j| {
        if j % 2 == 0 {
            let (pair, single) = (isa.load_pair(b(j), "x3", j), isa.load(b(j), "x3", j));
            emit!(out, ".ifgt \\vectors - {}; {pair}; .else; {single}; .endif", j + 1);
        }
        first(out, "rows", ROWS, |out, row| {
            let (sum, b) = (isa.name(sum(row, j)), isa.name(b(j)));
            let letter = if isa == Vectors::Neon { 'v' } else { 'z' };
            emit!(out, "fmla {sum}, {b}, {letter}{row}.s[\\lane]");
        });
    });
    emit!(out, "add x3, x3, x4; .endm");
}

/// If the tile has `rows` rows, adds every segment to the sums and goes on at label 13.
fn depth_macro(out: &mut Listing, isa: Vectors) {
    let load_factors = |out: &mut Listing, steps: usize| {
        first(out, "rows", ROWS, |out, row| {
            let address = format!("[x{}, x7]", 10 + row);
            match (isa, steps) {
                (Vectors::Neon, 1) => emit!(out, "ldr s{row}, {address}"),
                (Vectors::Neon, _) => emit!(out, "ldr q{row}, {address}"),
                (Vectors::Sve, 1) => emit!(out, "ld1rqb z{row}.b, p6/z, {address}"),
                (Vectors::Sve, _) => emit!(out, "ld1rqb z{row}.b, p7/z, {address}"),
            }
        });
        emit!(out, "add x7, x7, #{}", 4 * steps);
    };
    emit!(out, ".macro along_depth rows, vectors; cmp x2, #\\rows; b.ne 6f; 1:");
    first(out, "rows", ROWS, |out, row| emit!(out, "ldr x{}, [x5, #{}]", 10 + row, 8 * row));
    emit!(out, "mov x7, #0; cbz x8, 4f; 2:");
    load_factors(out, STEPS);
    emit!(out, "prfm pldl2keep, [x16]; add x16, x16, x17");
    for lane in 0..STEPS {
        emit!(out, "depth_step \\rows, \\vectors, {lane}");
    }
    emit!(out, "cmp x7, x8; b.lo 2b; b 4f; 3:; // The last steps, one at a time.");
    load_factors(out, 1);
    emit!(out, "depth_step \\rows, \\vectors, 0; 4:; cmp x7, x9; b.lo 3b");
    panel::next_segment(out, "1b");
    emit!(out, "b 13f; 6:; .endm");
}
