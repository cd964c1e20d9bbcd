//! The NEON and SVE GEMM microkernels: tiles of up to six rows by four vectors, multiplied by lane.
//!
//! Only the loop along the depth has a copy for each shape of tile. What comes before and after
//! handles any shape. SVE has predicates for the last columns, and NEON takes whole vectors only.
//!
//! Those for i8mm are *paired*: an instruction multiplies two rows by two columns, over two words
//! of the depth. Both sides come packed for that, so the loop only loads and multiplies. The two
//! registers and pointers of a pair of rows then serve its first two words, and the next two.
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

/// MR, and NR in vectors.
pub const ROWS: usize = 6;
pub const VECTORS: usize = 4;

const SUMS: usize = ROWS * VECTORS;

/// The steps in a trip of the main loop, which are the lanes that a multiply-add can name.
const STEPS: usize = 4;

#[derive(Clone, Copy)]
struct Tile {
    isa: Vectors,
    paired: bool,
}

pub fn generate(isa: Vectors, paired: bool) -> Listing {
    let (tile, mut listing) = (Tile { isa, paired }, Listing::default());
    let out = &mut listing;
    let extensions: &[&str] = match (isa, paired) {
        (Vectors::Neon, false) => &["dotprod", "bf16", "fp16"],
        (Vectors::Neon, true) => &["i8mm"],
        (Vectors::Sve, false) => &["sve", "bf16"],
        (Vectors::Sve, true) => &["sve", "i8mm"],
    };
    extensions.iter().for_each(|name| emit!(out, ".arch_extension {name}"));
    element::define_epilogue(out, isa);
    if paired {
        tile.define_paired_step(out);
    } else {
        element::define_product(out, isa);
        tile.define_step(out);
    }
    tile.define_depth(out);

    out.push(panel::SAVE);
    if isa == Vectors::Sve {
        panel::predicates(out, VECTORS);
        if !paired {
            emit!(out, "ptrue p6.b, vl4");
        }
    }
    tile.pace_prefetches(out);

    emit!(out, "mov x1, #0; 10:");
    emit!(out, "// Share the remaining rows evenly, so that no tile is left with too few sums.");
    emit!(out, "ldr x9, [x0, #@rows]; sub x9, x9, x1");
    tile.count(out);
    emit!(out, "sub x9, x9, #1; udiv x2, x9, x10; add x2, x2, #1");
    if paired {
        emit!(out, "// Whole pairs, except for the last row of all.");
        emit!(
            out,
            "add x9, x9, #1; add x2, x2, #1; and x2, x2, #-2; cmp x2, x9; csel x2, x2, x9, lo"
        );
    }

    (0..SUMS).for_each(|n| out.push(&isa.zero(tile.sum(0, n))));
    if !paired {
        emit!(out, "// Start from a bias or an earlier sum.");
        tile.each_sum(out, "start", |sum, j| isa.load(sum, "x10", j));
    }

    panel::first_segment(out);
    let step_bytes = 4 * tile.together();
    emit!(out, "lsl x9, x9, #{}; and x8, x9, #-{}", step_bytes.ilog2(), step_bytes * STEPS);
    if paired {
        emit!(out, "// The tile's first pair of rows, and two rows of `b` at a time.");
        emit!(out, "ldr x5, [x0, #@packed_a]; lsr x7, x1, #1; madd x5, x7, x9, x5; lsl x4, x4, #1");
    }
    emit!(out, "// The first shape that covers the tile runs.");
    for used in 1..=VECTORS {
        if used < VECTORS {
            out.push(&isa.branch_if_wider(used, "12f"));
        }
        for rows in (1..=ROWS).filter(|rows| rows % tile.together() == 0) {
            emit!(out, "along_depth {rows}, {used}");
        }
        emit!(out, "12:");
    }
    emit!(out, "13:");
    tile.untangle_sums(out);

    tile.each_sum(out, "addend", |sum, j| isa.add_from(sum, "x10", j));
    out.push(isa.load_bounds());
    tile.each_sum(out, "c", |sum, j| isa.clamp_and_store(sum, j));
    panel::next_tile(out, "10b");
    out.push(panel::RESTORE);
    emit!(out, "ret; .purgem depth_step; .purgem along_depth");
    if !paired {
        emit!(out, ".purgem product");
    }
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
        8 + row * VECTORS + vector
    }

    /// The rows, and the steps along the depth, that one instruction takes.
    fn together(self) -> usize {
        if self.paired { 2 } else { 1 }
    }

    /// Puts the number of tiles for the rows in x9 into x10.
    fn count(self, out: &mut Listing) {
        emit!(out, "add x10, x9, #{}; mov x11, #{}; udiv x10, x10, x11", ROWS - 1, ROWS);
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
        for row in 0..ROWS {
            if row > 0 {
                emit!(out, "cmp x2, #{row}; b.eq 8f; add x10, x10, x11");
            }
            for j in 0..VECTORS {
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
        for (row, j) in (0..ROWS).step_by(2).flat_map(|row| (0..VECTORS).map(move |j| (row, j))) {
            let [upper, lower] = [row, row + 1].map(|row| self.sum(row, j));
            out.push(&self.transpose_halves([4, lower], [upper, lower]));
            let arrangement = if self.isa == Vectors::Neon { "16b" } else { "2d" };
            emit!(out, "mov {}, {}", self.isa.of(upper, arrangement), self.isa.of(4, arrangement));
        }
    }

    /// The outer product of one lane of `a`'s registers and the next row of `b`.
    fn define_step(self, out: &mut Listing) {
        let (isa, b) = (self.isa, |j: usize| 6 + j % 2);
        emit!(out, ".macro depth_step rows, vectors, lane");
        first(out, "vectors", VECTORS, |out, j| {
            if j % 2 == 0 {
                let (pair, single) = (isa.load_pair(b(j), "x3", j), isa.load(b(j), "x3", j));
                emit!(out, ".ifgt \\vectors - {}; {pair}; .else; {single}; .endif", j + 1);
            }
            first(out, "rows", ROWS, |out, row| {
                emit!(out, "product {}, {}, {row}, \\lane, {}", self.sum(row, j), b(j), j % 2);
            });
        });
        emit!(out, "add x3, x3, x4; .endm");
    }

    /// The same for two steps, from `lane` on. The first row of `b` has the first two of every four
    /// columns, whose sums take the upper row's registers, and the second row has the others.
    fn define_paired_step(self, out: &mut Listing) {
        let isa = self.isa;
        emit!(out, ".macro depth_step rows, vectors, lane");
        first(out, "vectors", VECTORS, |out, j| {
            for half in 0..2 {
                // LLVM's cores dispatch `ldp` as three operations, and this loop has none to spare.
                let (b, place) = (6 + half, format!("({half} * \\vectors + {j})"));
                match isa {
                    Vectors::Neon => emit!(out, "ldr q{b}, [x3, #16 * {place}]"),
                    Vectors::Sve => emit!(out, "ld1w z{b}.s, p7/z, [x3, #{place}, mul vl]"),
                }
                first(out, "rows / 2", ROWS / 2, |out, pair| {
                    let sum = isa.name(self.sum(2 * pair + half, j));
                    let [early, late, b] = [2 * pair, 2 * pair + 1, b].map(|n| isa.of(n, "16b"));
                    emit!(out, ".ifeq \\lane; smmla {sum}, {early}, {b}");
                    emit!(out, ".else; smmla {sum}, {late}, {b}; .endif");
                });
            }
        });
        emit!(out, "add x3, x3, x4; .endm");
    }

    /// Loads the next `steps` words of each row of `a`.
    fn load_factors(self, out: &mut Listing, steps: usize) {
        let bytes = 4 * steps * self.together();
        first(out, "rows", ROWS, |out, row| {
            let address = format!("[x{}, x7]", 10 + row);
            match (self.isa, bytes) {
                // The last two words of a pair fill only its first register.
                (_, 16) if self.paired && row % 2 == 1 => {}
                (Vectors::Neon, 4) => emit!(out, "ldr s{row}, {address}"),
                (Vectors::Neon, _) => emit!(out, "ldr q{row}, {address}"),
                (Vectors::Sve, 4) => emit!(out, "ld1rqb z{row}.b, p6/z, {address}"),
                (Vectors::Sve, _) => emit!(out, "ld1rqb z{row}.b, p7/z, {address}"),
            }
        });
        emit!(out, "add x7, x7, #{bytes}");
    }

    /// If `rows` rows cover the tile, adds every segment to the sums and goes on at label 13.
    fn define_depth(self, out: &mut Listing) {
        let steps = |out: &mut Listing, count: usize| {
            for lane in (0..count).step_by(self.together()) {
                emit!(out, "depth_step \\rows, \\vectors, {lane}");
            }
        };
        emit!(out, ".macro along_depth rows, vectors; cmp x2, #\\rows; b.hi 6f; 1:");
        first(out, "rows", ROWS, |out, row| match (self.paired, 10 + row) {
            (false, n) => emit!(out, "ldr x{n}, [x5, #{}]", 8 * row),
            (true, 10) => emit!(out, "mov x10, x5"),
            (true, n) if row % 2 == 0 => emit!(out, "add x{n}, x{}, x9", n - 2),
            (true, n) => emit!(out, "add x{n}, x{}, #16", n - 1),
        });
        emit!(out, "mov x7, #0; cbz x8, 4f; 2:");
        self.load_factors(out, STEPS);
        emit!(out, "prfm pldl2keep, [x16]; add x16, x16, x17");
        steps(out, STEPS);
        emit!(out, "cmp x7, x8; b.lo 2b; b 4f; 3:; // The last steps.");
        self.load_factors(out, self.together());
        steps(out, self.together());
        emit!(out, "4:; cmp x7, x9; b.lo 3b");
        if !self.paired {
            panel::next_segment(out, "1b");
        }
        emit!(out, "b 13f; 6:; .endm");
    }
}
