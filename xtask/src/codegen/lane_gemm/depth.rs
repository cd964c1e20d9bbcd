//! A tile's loop along the depth.

use super::{Product, ROWS, Routine, VECTORS, first, sum};
use crate::codegen::element::{self, Element};
use crate::codegen::listing::Listing;
use crate::codegen::panel::Vectors;

impl Routine {
    /// The words in a trip of the main loop. Four are the lanes that a multiply-add can name.
    pub(super) fn steps(self) -> usize {
        if self.product == Product::Long { 1 } else { 4 }
    }

    /// The rows, and the words along the depth, that one instruction takes.
    pub(super) fn together(self) -> usize {
        if self.product == Product::Paired { 2 } else { 1 }
    }

    /// Defines `depth_step rows, vectors, lane, left`, which adds one outer product to the sums.
    /// It is followed by `left` more in its trip.
    pub(super) fn define_step(self, out: &mut Listing) {
        if self.product == Product::ByLane {
            element::define_product(out, self.isa);
        }
        emit!(out, ".macro depth_step rows, vectors, lane, left");
        match self.product {
            Product::ByLane if self.loads_ahead => step_ahead(out),
            Product::ByLane => self.step_by_lane(out),
            Product::Paired => self.paired_step(out),
            Product::Long => self.long_step(out),
        }
        emit!(out, ".endm");
    }

    /// Registers 0 to 5 hold four words of each row of `a`, and 6 and 7 take turns to hold `b`.
    fn step_by_lane(self, out: &mut Listing) {
        first(out, "vectors", VECTORS, |out, j| {
            match self.isa {
                Vectors::Sve => out.push(&self.isa.load(6 + j % 2, "x3", j)),
                Vectors::Neon if j % 2 == 0 => {
                    emit!(out, ".ifgt \\vectors - {}; ld1 <v6.4s, v7.4s>, [x3], #32", j + 2);
                    emit!(out, ".elseif \\vectors == {}; ld1 <v6.4s, v7.4s>, [x3], x4", j + 2);
                    emit!(out, ".else; ld1 <v6.4s>, [x3], x4; .endif");
                }
                Vectors::Neon => {}
            }
            multiply_by_lane(out, j);
        });
        if self.isa == Vectors::Sve {
            emit!(out, "add x3, x3, x4");
        }
    }

    /// The two registers of a pair of rows hold its first two words, and the next two. The first
    /// row of `b` has the first two of every four columns, whose sums take the upper row's
    /// registers, and the second row has the others.
    fn paired_step(self, out: &mut Listing) {
        let isa = self.isa;
        first(out, "vectors", VECTORS, |out, j| {
            for half in 0..2 {
                // LLVM's cores dispatch `ldp` as three operations, and this loop has none to spare.
                let (b, place) = (6 + half, format!("({half} * \\vectors + {j})"));
                match isa {
                    Vectors::Neon => emit!(out, "ldr q{b}, [x3, #16 * {place}]"),
                    Vectors::Sve => emit!(out, "ld1w z{b}.s, p7/z, [x3, #{place}, mul vl]"),
                }
                first(out, "rows / 2", ROWS / 2, |out, pair| {
                    let sum = isa.name(sum(2 * pair + half, j));
                    let [early, late, b] = [2 * pair, 2 * pair + 1, b].map(|n| isa.of(n, "16b"));
                    emit!(out, ".ifeq \\lane; smmla {sum}, {early}, {b}");
                    emit!(out, ".else; smmla {sum}, {late}, {b}; .endif");
                });
            }
        });
        emit!(out, "add x3, x3, x4");
    }

    /// Two products of bytes are summed in 16 bits, and `sadalp` adds two such sums to 32.
    ///
    /// `a * b + c * d` would overflow when all four are -128. `a * b - !c * d` never does, and is
    /// larger only by `d`, which the caller knows beforehand.
    ///
    /// Registers 0 to 3 hold `b`, with the first halves of a vector's words before the second
    /// halves. Rows of `a` take turns in 4 and 5, and 6 and 7. The products are in 28 to 31.
    fn long_step(self, out: &mut Listing) {
        let halves = |row: usize| [4, 5].map(|n| n + 2 * (row % 2));
        let load = |out: &mut Listing, row: usize| {
            let [low, high] = halves(row);
            emit!(out, "ld2r <v{low}.8h, v{high}.8h>, [x{}], #4", 10 + row);
        };
        load(out, 0);
        emit!(out, "load_row \\vectors, x3, x4, 0, 1, 2, 3");
        first(out, "rows", self.rows(), |out, row| {
            let [low, high] = halves(row);
            if row + 1 < self.rows() {
                emit!(out, ".ifgt \\rows - {}", row + 1);
                load(out, row + 1);
                emit!(out, ".endif");
            }
            emit!(out, "mvn v{high}.16b, v{high}.16b");
            first(out, "vectors", VECTORS, |out, j| {
                emit!(out, "smull v{}.8h, v{j}.8b, v{low}.8b", 28 + j);
            });
            first(out, "vectors", VECTORS, |out, j| {
                emit!(out, "smlsl2 v{}.8h, v{j}.16b, v{high}.16b", 28 + j);
            });
            first(out, "vectors", VECTORS, |out, j| {
                emit!(out, "sadalp v{}.4s, v{}.8h", sum(row, j), 28 + j);
            });
        });
    }

    /// Adds every segment to the sums, and moves x2 on to the next tile.
    pub(super) fn along_depth(self, out: &mut Listing) {
        emit!(out, "ldr x3, [x0, #@b]");
        if self.product == Product::Paired {
            first(out, "rows / 2", ROWS / 2, |out, pair| {
                emit!(out, "mov x{}, x2; add x{}, x2, #16", 10 + 2 * pair, 11 + 2 * pair);
                emit!(out, "add x2, x2, x9");
            });
        } else {
            emit!(out, "mov x5, x2; add x2, x2, #8 * \\rows; ldr x6, [x0, #@segments]; 1:");
            first(out, "rows", self.rows(), |out, row| {
                emit!(out, "ldr x{}, [x5, #{}]", 10 + row, 8 * row);
            });
        }
        emit!(out, "mov x7, #0; cbz x8, 4f; 2:; prfm pldl2keep, [x16]; add x16, x16, x17");
        self.take_words(out, self.steps());
        emit!(out, "cmp x7, x8; b.lo 2b; 4:");
        if self.steps() > 1 {
            emit!(out, "cmp x7, x9; b.hs 5f; 3:");
            self.take_words(out, self.together());
            emit!(out, "cmp x7, x9; b.lo 3b; 5:");
        }
        if self.product != Product::Paired {
            emit!(out, "add x5, x5, x26; subs x6, x6, #1; b.ne 1b");
        }
    }

    /// Adds the products of the next `words` of each row.
    fn take_words(self, out: &mut Listing, words: usize) {
        let bytes = 4 * words * self.together();
        if self.loads_ahead {
            emit!(out, "ldr q6, [x3]");
        }
        if self.product != Product::Long {
            first(out, "rows", ROWS, |out, row| {
                let address = format!("[x{}, x7]", 10 + row);
                match (self.isa, bytes) {
                    // The last two words of a pair fill only its first register.
                    (_, 16) if self.product == Product::Paired && row % 2 == 1 => {}
                    (Vectors::Neon, 4) => emit!(out, "ldr s{row}, {address}"),
                    (Vectors::Neon, _) => emit!(out, "ldr q{row}, {address}"),
                    (Vectors::Sve, 4) => emit!(out, "ld1rqb z{row}.b, p6/z, {address}"),
                    (Vectors::Sve, _) => emit!(out, "ld1rqb z{row}.b, p7/z, {address}"),
                }
            });
        }
        emit!(out, "add x7, x7, #{bytes}");
        let steps = |out: &mut Listing, lanes: usize| {
            for lane in (0..lanes).step_by(self.together()) {
                emit!(
                    out,
                    "depth_step \\rows, \\vectors, {lane}, {}",
                    lanes - lane - self.together()
                );
            }
        };
        if self.product == Product::ByLane {
            Element::Half.either(out, |out| steps(out, 2 * words), |out| steps(out, words));
        } else {
            steps(out, words);
        }
    }
}

/// Like [`Routine::step_by_lane`], but its first vector of `b` has been loaded, and it loads the
/// first of the next step as soon as register 6 is free.
fn step_ahead(out: &mut Listing) {
    let load_next_step = ".ifgt \\left; ldr q6, [x3]; .endif";
    first(out, "vectors", VECTORS, |out, j| {
        let (next, ends_in_6) = (j + 1, j % 2 == 0);
        emit!(out, ".ifgt \\vectors - {next}; ldr q{}, [x3, #{}]", 6 + next % 2, 16 * next);
        emit!(out, ".else; add x3, x3, x4");
        if !ends_in_6 {
            out.push(load_next_step);
        }
        emit!(out, ".endif");
        multiply_by_lane(out, j);
        if ends_in_6 {
            emit!(out, ".ifeq \\vectors - {next}; {load_next_step}; .endif");
        }
    });
}

/// Adds the products of vector `j` of `b`, which is in register 6 or 7, with every row.
fn multiply_by_lane(out: &mut Listing, j: usize) {
    first(out, "rows", ROWS, |out, row| {
        emit!(out, "product {}, {}, {row}, \\lane, {}", sum(row, j), 6 + j % 2, j % 2);
    });
}
