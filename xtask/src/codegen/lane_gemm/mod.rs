//! The NEON and SVE GEMM microkernels, which keep a tile of up to six rows by four vectors in
//! registers.
//!
//! With a short depth, what comes before and after the loop is much of a tile's time. So each
//! shape of tile has its own straight-line copy of all three parts, which an assembler macro stamps
//! out. SVE has predicates for the last columns, and NEON takes whole vectors only.
//!
//! A routine takes a `GemmJob`, and a `Rounding` if its sums are integers. That is null, or takes
//! the sums instead of the job's `c`.
//!
//! | Registers | Hold |
//! |---|---|
//! | vectors 0 to 7 | operands |
//! | vectors 8 to 31 | the sums, row after row |
//! | x1, x2 | the rows that are left, and the tile's place in the left-hand side |
//! | x3, x4 | `b`, and what takes it to the next row |
//! | x5, x6 | the segment's row pointers, and the segments that are left |
//! | x7, x8, x9 | bytes along the depth: those done, those in whole trips, and all |
//! | x10 to x15 | the rows of `a` |
//! | x16, x17 | the address to prefetch, and its advance in a trip |
//! | x19 to x24 | the next row and the stride of the result, of `start` and of `addend` |
//! | x25 | the `Rounding`, or for floats the number of bounds to apply |
//! | x26 | the bytes between segments' row pointers |
//! | w27, w28 | the bounds, as words |

mod depth;
mod finish;

use super::element::{self, Element};
use super::listing::Listing;
use super::panel::{self, Vectors};

/// MR, and NR in vectors.
pub const ROWS: usize = 6;
pub const VECTORS: usize = 4;

/// The MR of [`Product::Long`], which needs four registers for its products.
pub const LONG_ROWS: usize = 5;

/// How a routine multiplies.
#[derive(Clone, Copy, PartialEq)]
pub enum Product {
    /// A vector of `b` times one lane of `a`, in any [`Element`].
    ByLane,
    /// i8mm's two rows by two columns, over two words of the depth. Both sides come packed for
    /// that, so the loop only loads and multiplies.
    Paired,
    /// Bytes by `smull`, for NEON without dot products.
    Long,
}

#[derive(Clone, Copy)]
struct Routine {
    isa: Vectors,
    product: Product,
    /// Whether it loads each vector of `b` one ahead of its use, as cores that run in order need.
    /// The others hide a load's latency themselves, and gain by taking two vectors at once.
    loads_ahead: bool,
}

const SAVE: &str = "stp x19, x20, [sp, #-80]!; stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]
    stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64]";
const RESTORE: &str = "ldp x27, x28, [sp, #64]; ldp x25, x26, [sp, #48]; ldp x23, x24, [sp, #32]
    ldp x21, x22, [sp, #16]; ldp x19, x20, [sp], #80";

pub fn generate(isa: Vectors, product: Product) -> Listing {
    listing_of(Routine { isa, product, loads_ahead: false })
}

/// NEON's routine by lane, for cores that run instructions in order.
pub fn generate_in_order() -> Listing {
    listing_of(Routine { isa: Vectors::Neon, product: Product::ByLane, loads_ahead: true })
}

fn listing_of(routine: Routine) -> Listing {
    let (Routine { isa, product, .. }, mut listing) = (routine, Listing::default());
    let out = &mut listing;
    let extensions: &[&str] = match (isa, product) {
        (Vectors::Neon, Product::ByLane) => &["dotprod", "bf16", "fp16"],
        (Vectors::Neon, _) => &["i8mm", "fp16"],
        (Vectors::Sve, _) => &["sve", "bf16", "i8mm"],
    };
    extensions.iter().for_each(|name| emit!(out, ".arch_extension {name}"));
    element::define_accumulate(out, isa);
    routine.define_step(out);
    routine.define_rows(out);
    routine.define_tile(out);

    emit!(out, "{}; {SAVE}", panel::SAVE);
    routine.read_job(out);
    for vectors in (1..=VECTORS).rev() {
        routine.panel_of_width(out, vectors);
    }
    emit!(out, "13:; {RESTORE}; {}; ret", panel::RESTORE);
    out.purge_macros();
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

/// The register of a sum.
fn sum(row: usize, vector: usize) -> usize {
    8 + row * VECTORS + vector
}

impl Routine {
    fn rows(self) -> usize {
        if self.product == Product::Long { LONG_ROWS } else { ROWS }
    }

    /// Fills the registers that last for the whole job.
    fn read_job(self, out: &mut Listing) {
        if self.isa == Vectors::Sve {
            panel::predicates(out, VECTORS);
            emit!(out, "ptrue p6.b, vl4");
        }
        for (matrix, n) in [("c", 19), ("start", 21), ("addend", 23)] {
            let stride = n + 1;
            emit!(out, "ldr x{n}, [x0, #@{matrix}]; ldr x{stride}, [x0, #@{matrix}_stride]");
            emit!(out, "lsl x{stride}, x{stride}, #2");
        }
        self.read_finish(out);
        emit!(out, "ldr x1, [x0, #@rows]; lsl x26, x1, #3; ldr x9, [x0, #@depth]");

        emit!(out, "// Spread the upcoming memory over the trips, a cache line each at most.");
        emit!(out, "ldr x10, [x0, #@segments]; mul x10, x10, x1; mul x10, x10, x9");
        emit!(out, "ldr x17, [x0, #@upcoming_len]; mov x11, #{}", 4 * self.rows() * self.steps());
        emit!(out, "mul x17, x17, x11; udiv x17, x17, x10");
        emit!(out, "mov x11, #64; cmp x17, x11; csel x17, x17, x11, lo; ldr x16, [x0, #@upcoming]");

        let (step_bytes, lhs) = match self.product {
            Product::Paired => (8usize, "packed_a"),
            _ => (4, "a"),
        };
        let shift = step_bytes.ilog2();
        emit!(out, "lsl x9, x9, #{shift}; and x8, x9, #-{}", step_bytes * self.steps());
        emit!(out, "ldr x2, [x0, #@{lhs}]; ldr x4, [x0, #@b_stride]; lsl x4, x4, #{shift}");
        Element::only(&[Element::Half], out, |out| emit!(out, "asr x4, x4, #1"));
    }

    /// Runs the job if it has that many vectors. The wider ones have been tried.
    fn panel_of_width(self, out: &mut Listing, vectors: usize) {
        let rows = self.rows();
        if vectors > 1 {
            emit!(out, "{}; b 12f; 9:", self.isa.branch_if_wider(vectors - 1, "9f"));
        }
        let loads_twos = (self.isa, self.product) == (Vectors::Neon, Product::ByLane);
        if loads_twos && !self.loads_ahead && vectors > 2 {
            emit!(out, "// The first two vectors of a row of `b` advance it too.; sub x4, x4, #32");
        }
        emit!(out, "10:; mov x6, #{rows}; cmp x1, #{}; b.hs 11f; cbz x1, 13f", self.last_rows());
        self.choose_height(out);
        emit!(out, "11:");
        for height in (1..=rows).rev() {
            let computed = height.next_multiple_of(self.together());
            emit!(out, "tile {height}, {computed}, {vectors}");
        }
        emit!(out, "12:");
    }

    /// With fewer rows than this left, a tile may be lower than MR.
    fn last_rows(self) -> usize {
        self.rows() * if self.product == Product::Paired { 2 } else { self.rows() - 1 }
    }

    /// Puts the height of one of the last tiles into x6, which holds MR. They have nearly equal
    /// heights, since a low one has too few sums to hide its loads and their latency.
    fn choose_height(self, out: &mut Listing) {
        let rows = self.rows();
        if self.product == Product::Paired {
            emit!(out, "add x6, x1, #3; lsr x6, x6, #2; lsl x6, x6, #1");
        } else {
            // Bit `n` is set if `n` rows are whole tiles. Any other number takes MR - 1, or half.
            let multiples: u32 = (1..rows - 1).map(|tiles| 1 << (tiles * rows)).sum();
            emit!(
                out,
                "mov w7, #{:#x}; movk w7, #{:#x}, lsl #16",
                multiples & 0xffff,
                multiples >> 16
            );
            emit!(out, "lsr x7, x7, x1; tbnz x7, #0, 11f; mov x7, #{}", rows - 1);
            emit!(out, "add x6, x1, #1; lsr x6, x6, #1; cmp x6, x7; csel x6, x6, x7, lo");
        }
        emit!(out, "cmp x1, #{rows}; csel x6, x1, x6, ls");
    }

    /// If x6 is `height`, computes a tile and goes on at label 10. It has `rows` rows of sums.
    fn define_tile(self, out: &mut Listing) {
        emit!(out, ".macro tile height, rows, vectors; cmp x6, #\\height; b.ne 21f; 20:");
        self.start_sums(out);
        self.along_depth(out);
        self.finish_tile(out, |out| {
            emit!(out, "sub x1, x1, #\\height; .ifeq \\height - {}", self.rows());
            emit!(out, "cmp x1, #{}; b.hs 20b; .endif; b 10b", self.last_rows());
        });
        emit!(out, "21:; .endm");
    }
}
