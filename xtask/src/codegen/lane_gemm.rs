//! The NEON and SVE product kernels: tiles of up to six rows by four vectors, multiplied by lane.
//!
//! Only the loop along the depth has a copy for each shape of tile. What comes before and after
//! handles any shape. SVE has predicates for the last columns, and NEON takes whole vectors only.
//!
//! The kernels for i8mm are *paired*: an instruction multiplies two rows by two columns, over two
//! words of the depth. Pairing the rows costs an instruction for each, so their tile is wider.
//!
//! | Registers | Hold |
//! |---|---|
//! | vectors 0 to 5 | four steps of each row of `a`, repeated in every 128 bits |
//! | vectors 6 and 7 | `b`, two vectors at a time |
//! | vectors 8 to 31 | the sums |
//! | x7, x8, x9 | bytes along the depth: those done, those in whole trips, and all |
//! | x10 to x15 | the rows of `a` |
//! | x16, x17 | the address to prefetch, and its advance in a trip |

use super::element;
use super::listing::Listing;
use super::panel::{self, Vectors};

pub const VECTORS: usize = 4;
pub const PAIRED_VECTORS: usize = 6;

const SUMS: usize = 24;

/// The steps in a trip of the main loop, which are the lanes that a multiply-add can name.
const STEPS: usize = 4;

#[derive(Clone, Copy)]
struct Tile {
    isa: Vectors,
    paired: bool,
    rows: usize,
    vectors: usize,
}

pub fn generate(isa: Vectors, paired: bool) -> Listing {
    let vectors = if paired { PAIRED_VECTORS } else { VECTORS };
    let (tile, mut listing) =
        (Tile { isa, paired, rows: SUMS / vectors, vectors }, Listing::default());
    let out = &mut listing;
    let extensions: &[&str] = match (isa, paired) {
        (Vectors::Neon, false) => &["dotprod", "bf16", "fp16"],
        (Vectors::Neon, true) => &["i8mm"],
        (Vectors::Sve, false) => &["sve", "bf16"],
        (Vectors::Sve, true) => &["sve", "i8mm"],
    };
    extensions.iter().for_each(|name| emit!(out, ".arch_extension {name}"));
    element::define_epilogue(out, isa);
    tile.define_product(out);
    tile.define_step(out);
    tile.define_depth(out);

    out.push(panel::SAVE);
    if isa == Vectors::Sve {
        panel::predicates(out, vectors);
        emit!(out, "ptrue p6.b, vl{}", 4 * tile.last_steps());
    }
    tile.pace_prefetches(out);

    emit!(out, "mov x1, #0; 10:");
    emit!(out, "// Share the remaining rows evenly, so that no tile is left with too few sums.");
    emit!(out, "ldr x9, [x0, #@rows]; sub x9, x9, x1");
    tile.count(out);
    emit!(out, "sub x9, x9, #1; udiv x2, x9, x10; add x2, x2, #1");

    (0..SUMS).for_each(|n| out.push(&isa.zero(tile.sum(0, n))));
    if !paired {
        emit!(out, "// Start from a bias or an earlier sum.");
        tile.each_sum(out, "start", |sum, j| isa.load(sum, "x10", j));
    }

    panel::first_segment(out);
    emit!(out, "lsl x9, x9, #2; and x8, x9, #-{}", 4 * STEPS);
    emit!(out, "// The first shape that covers the tile runs.");
    for used in 1..=vectors {
        if used < vectors {
            out.push(&isa.branch_if_wider(used, "12f"));
        }
        (1..=tile.rows).for_each(|rows| emit!(out, "along_depth {rows}, {used}"));
        emit!(out, "12:");
    }
    emit!(out, "13:");
    tile.untangle_sums(out);

    tile.each_sum(out, "addend", |sum, j| isa.add_from(sum, "x10", j));
    out.push(isa.load_bounds());
    tile.each_sum(out, "c", |sum, j| isa.clamp_and_store(sum, j));
    panel::next_tile(out, "10b");
    out.push(panel::RESTORE);
    emit!(out, "ret; .purgem product; .purgem depth_step; .purgem along_depth");
    out.push(element::PURGE_EPILOGUE);
    listing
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

impl Tile {
    fn sum(self, row: usize, vector: usize) -> usize {
        8 + row * self.vectors + vector
    }

    /// The steps that are taken at once after the last whole trip.
    fn last_steps(self) -> usize {
        if self.paired { 2 } else { 1 }
    }

    /// Puts the number of tiles for the rows in x9 into x10.
    fn count(self, out: &mut Listing) {
        emit!(out, "add x10, x9, #{}; mov x11, #{}; udiv x10, x10, x11", self.rows - 1, self.rows);
    }

    fn pace_prefetches(self, out: &mut Listing) {
        emit!(out, "// Spread the upcoming memory over the trips, a cache line each at most.");
        emit!(out, "ldr x9, [x0, #@rows]");
        self.count(out);
        emit!(out, "ldr x11, [x0, #@segments]; mul x10, x10, x11");
        emit!(out, "ldr x11, [x0, #@depth]; lsr x11, x11, #{}; mul x10, x10, x11", STEPS.ilog2());
        emit!(out, "ldr x17, [x0, #@upcoming_len]; lsl x17, x17, #2; udiv x17, x17, x10");
        emit!(out, "mov x11, #64; cmp x17, x11; csel x17, x17, x11, lo; ldr x16, [x0, #@upcoming]");
    }

    /// Walks the tile's rows of `matrix` with x10, if the job has it. `visit` gives the code for a
    /// sum and its place in the row.
    fn each_sum(self, out: &mut Listing, matrix: &str, visit: impl Fn(usize, usize) -> String) {
        let is_neon = self.isa == Vectors::Neon;
        panel::first_row(out, matrix, ["x10", "x11"], Some("8f"));
        if is_neon {
            emit!(out, "// A bit for each vector that the job lacks.");
            emit!(out, "ldr x12, [x0, #@cols]; lsr x12, x12, #2; mov x13, #-1; lsl x12, x13, x12");
        }
        for row in 0..self.rows {
            if row > 0 {
                emit!(out, "cmp x2, #{row}; b.eq 8f; add x10, x10, x11");
            }
            for j in 0..self.vectors {
                if is_neon && j > 0 {
                    emit!(out, "tbnz x12, #{j}, 7f");
                }
                out.push(&visit(self.sum(row, j), j));
            }
            if is_neon {
                emit!(out, "7:");
            }
        }
        emit!(out, "8:");
    }

    /// `[low, high]` get the first and the second 64 bits of each 128 of `from`'s two registers.
    fn transpose_halves(self, [low, high]: [usize; 2], from: [usize; 2]) -> String {
        let ([low, high], [a, b]) =
            ([low, high].map(|n| self.isa.of(n, "2d")), from.map(|n| self.isa.of(n, "2d")));
        format!("trn1 {low}, {a}, {b}; trn2 {high}, {a}, {b}")
    }

    /// Leaves each register with 32-bit sums of one row.
    fn untangle_sums(self, out: &mut Listing) {
        if !self.paired {
            element::define_widen(out, self.isa);
            (0..SUMS)
                .step_by(2)
                .for_each(|n| emit!(out, "widen {}, {}", self.sum(0, n), self.sum(0, n + 1)));
            return emit!(out, ".purgem widen");
        }
        for (row, j) in
            (0..self.rows).step_by(2).flat_map(|row| (0..self.vectors).map(move |j| (row, j)))
        {
            let [upper, lower] = [row, row + 1].map(|row| self.sum(row, j));
            out.push(&self.transpose_halves([4, lower], [upper, lower]));
            let arrangement = if self.isa == Vectors::Neon { "16b" } else { "2d" };
            emit!(out, "mov {}, {}", self.isa.of(upper, arrangement), self.isa.of(4, arrangement));
        }
    }

    fn define_product(self, out: &mut Listing) {
        if !self.paired {
            return element::define_product(out, self.isa);
        }
        // Even steps bring the first two of every four columns, and odd steps the others. The first
        // two steps take the first words of a pair of rows, and the next two the rest.
        emit!(out, ".macro product left, right, b, early, late, lane");
        for lane in 0..STEPS {
            let sum = self.isa.named(["left", "right"][lane % 2]);
            let [a, b] = [["early", "late"][lane / 2], "b"]
                .map(|name| self.isa.of(format_args!("\\{name}\\()"), "16b"));
            emit!(out, ".ifeq \\lane - {lane}; smmla {sum}, {a}, {b}; .endif");
        }
        emit!(out, ".endm");
    }

    /// The outer product of one lane of `a`'s registers and the next row of `b`.
    fn define_step(self, out: &mut Listing) {
        let (isa, b) = (self.isa, |j: usize| 6 + j % 2);
        emit!(out, ".macro depth_step rows, vectors, lane");
        first(out, "vectors", self.vectors, |out, j| {
            // LLVM's cores dispatch `ldp` as three operations, and a paired tile has none to spare.
            if self.paired {
                out.push(&isa.load(b(j), "x3", j));
            } else if j % 2 == 0 {
                let (pair, single) = (isa.load_pair(b(j), "x3", j), isa.load(b(j), "x3", j));
                emit!(out, ".ifgt \\vectors - {}; {pair}; .else; {single}; .endif", j + 1);
            }
            first(out, "rows", self.rows, |out, row| {
                let (sum, b, next) = (self.sum(row, j), b(j), row + 1);
                if !self.paired {
                    emit!(out, "product {sum}, {b}, {row}, \\lane, {}", j % 2);
                } else if row % 2 == 0 {
                    emit!(out, "product {sum}, {}, {b}, {row}, {next}, \\lane", self.sum(next, j));
                }
            });
        });
        emit!(out, "add x3, x3, x4; .endm");
    }

    /// Loads the next `steps` words of each row of `a`.
    fn load_factors(self, out: &mut Listing, steps: usize) {
        first(out, "rows", self.rows, |out, row| {
            let address = format!("[x{}, x7]", 10 + row);
            let n = if self.paired { 4 + row % 2 } else { row };
            match (self.isa, steps) {
                (Vectors::Neon, 1) => emit!(out, "ldr s{n}, {address}"),
                (Vectors::Neon, 2) => emit!(out, "ldr d{n}, {address}"),
                (Vectors::Neon, _) => emit!(out, "ldr q{n}, {address}"),
                (Vectors::Sve, STEPS) => emit!(out, "ld1rqb z{n}.b, p7/z, {address}"),
                (Vectors::Sve, _) => emit!(out, "ld1rqb z{n}.b, p6/z, {address}"),
            }
            if self.paired {
                // A last row that has no partner is paired with whatever is there.
                let transpose = self.transpose_halves([row & !1, row | 1], [4, 5]);
                match row % 2 {
                    0 => emit!(out, ".ifeq \\rows - {}; {transpose}; .endif", row + 1),
                    _ => out.push(&transpose),
                }
            }
        });
        emit!(out, "add x7, x7, #{}", 4 * steps);
    }

    /// If the tile has `rows` rows, adds every segment to the sums and goes on at label 13.
    fn define_depth(self, out: &mut Listing) {
        let steps = |out: &mut Listing, count: usize| {
            (0..count).for_each(|lane| emit!(out, "depth_step \\rows, \\vectors, {lane}"));
        };
        emit!(out, ".macro along_depth rows, vectors; cmp x2, #\\rows; b.ne 6f; 1:");
        first(out, "rows", self.rows, |out, row| {
            emit!(out, "ldr x{}, [x5, #{}]", 10 + row, 8 * row)
        });
        emit!(out, "mov x7, #0; cbz x8, 4f; 2:");
        self.load_factors(out, STEPS);
        emit!(out, "prfm pldl2keep, [x16]; add x16, x16, x17");
        steps(out, STEPS);
        emit!(out, "cmp x7, x8; b.lo 2b; b 4f; 3:; // The last steps.");
        self.load_factors(out, self.last_steps());
        steps(out, self.last_steps());
        emit!(out, "4:; cmp x7, x9; b.lo 3b");
        panel::next_segment(out, "1b");
        emit!(out, "b 13f; 6:; .endm");
    }
}
