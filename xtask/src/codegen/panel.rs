//! What the GEMM microkernels have in common. They keep the job's address in x0, the tile's first row
//! in x1 and its height in x2. In SVE, vector `j` of a row has the predicate `pj`, and p7 is all true.

use std::fmt::Display;

use super::listing::Listing;

/// AAPCS64 has a function keep d8 to d15, which are the low ends of z8 to z15.
pub const SAVE: &str = "stp d8, d9, [sp, #-64]!; stp d10, d11, [sp, #16]; stp d12, d13, [sp, #32]; stp d14, d15, [sp, #48]";
pub const RESTORE: &str = "ldp d14, d15, [sp, #48]; ldp d12, d13, [sp, #32]; ldp d10, d11, [sp, #16]; ldp d8, d9, [sp], #64";

/// Sets the predicates. A vector beyond the job's columns gets one that is all false.
pub fn predicates(out: &mut Listing, vectors: usize) {
    emit!(out, "ptrue p7.b; ldr x9, [x0, #@cols]; mov x10, #0");
    for j in 0..vectors {
        emit!(out, "whilelo p{j}.s, x10, x9; incw x10");
    }
}

/// Points `pointer` to the tile's first row in one of the job's matrices, and puts the bytes between
/// rows in `stride`. Goes to `if_null` if the job has no such matrix.
pub fn first_row(
    out: &mut Listing,
    matrix: &str,
    [pointer, stride]: [&str; 2],
    if_null: Option<&str>,
) {
    emit!(out, "ldr {pointer}, [x0, #@{matrix}]");
    if let Some(label) = if_null {
        emit!(out, "cbz {pointer}, {label}");
    }
    emit!(out, "ldr {stride}, [x0, #@{matrix}_stride]; lsl {stride}, {stride}, #2");
    emit!(out, "madd {pointer}, x1, {stride}, {pointer}");
}

/// Starts the walk along the depth: x3 and x4 are `b` and the bytes between its rows, x5 the
/// tile's row pointers, x6 the segments that are left, and x9 the depth.
pub fn first_segment(out: &mut Listing) {
    emit!(out, "ldr x3, [x0, #@b]; ldr x4, [x0, #@b_stride]; lsl x4, x4, #2");
    emit!(out, "ldr x5, [x0, #@a]; add x5, x5, x1, lsl #3");
    emit!(out, "ldr x6, [x0, #@segments]; ldr x9, [x0, #@depth]");
}

/// Goes back to `label` if there is another segment. It overwrites x7.
pub fn next_segment(out: &mut Listing, label: &str) {
    emit!(out, "ldr x7, [x0, #@rows]; add x5, x5, x7, lsl #3; subs x6, x6, #1; b.ne {label}");
}

/// Goes back to `label` if there are more rows.
pub fn next_tile(out: &mut Listing, label: &str) {
    emit!(out, "add x1, x1, x2; ldr x9, [x0, #@rows]; cmp x1, x9; b.lo {label}");
}

/// A kind of vector register, and the code for each thing that a kernel does with one.
#[derive(Clone, Copy, PartialEq)]
pub enum Vectors {
    Neon,
    /// In streaming mode too.
    Sve,
}

impl Vectors {
    pub fn letter(self) -> char {
        if self == Self::Neon { 'v' } else { 'z' }
    }

    /// Register `n`, as lanes of 32 bits.
    pub fn name(self, n: impl Display) -> String {
        self.of(n, "4s")
    }

    /// The same, for the register whose number is a macro's argument.
    pub fn named(self, argument: &str) -> String {
        self.name(format_args!("\\{argument}\\()"))
    }

    /// Register `n` with one of NEON's arrangements, of which SVE takes the letter.
    pub fn of(self, n: impl Display, arrangement: &str) -> String {
        let skipped = if self == Self::Neon { 0 } else { arrangement.len() - 1 };
        format!("{}{n}.{}", self.letter(), &arrangement[skipped..])
    }

    pub fn zero(self, n: usize) -> String {
        match self {
            Self::Neon => format!("movi v{n}.2d, #0"),
            Self::Sve => format!("mov z{n}.s, #0"),
        }
    }

    /// Loads vector `j` of a row into register `n`.
    pub fn load(self, n: usize, row: &str, j: usize) -> String {
        match self {
            Self::Neon => format!("ldr q{n}, [{row}, #{}]", 16 * j),
            Self::Sve => format!("ld1w z{n}.s, p{j}/z, [{row}, #{j}, mul vl]"),
        }
    }

    /// [`load`](Self::load) for two adjacent vectors and registers.
    pub fn load_pair(self, n: usize, row: &str, j: usize) -> String {
        match self {
            Self::Neon => format!("ldp q{n}, q{}, [{row}, #{}]", n + 1, 16 * j),
            Self::Sve => format!("{}; {}", self.load(n, row, j), self.load(n + 1, row, j + 1)),
        }
    }

    /// Adds vector `j` of a row to register `n`, by way of register 5.
    pub fn add_from(self, n: usize, row: &str, j: usize) -> String {
        format!("{}; accumulate {n}, 5", self.load(5, row, j))
    }

    /// Goes to `label` if the job has more than that many vectors. It may overwrite x7.
    pub fn branch_if_wider(self, vectors: usize, label: &str) -> String {
        match self {
            Self::Neon => format!("ldr x7, [x0, #@cols]; cmp x7, #{}; b.hi {label}", 4 * vectors),
            Self::Sve => format!("ptest p7, p{vectors}.b; b.any {label}"),
        }
    }

    /// Loads the job's bounds into registers 6 and 7.
    pub fn load_bounds(self) -> &'static str {
        match self {
            Self::Neon => {
                "add x7, x0, #@low; ld1r <v6.4s>, [x7]; add x7, x0, #@high; ld1r <v7.4s>, [x7]"
            }
            Self::Sve => "ld1rw z6.s, p7/z, [x0, #@low]; ld1rw z7.s, p7/z, [x0, #@high]",
        }
    }

    /// Clamps register `n` and stores it as vector `j` of the row at x10.
    pub fn clamp_and_store(self, n: usize, j: usize) -> String {
        match self {
            Self::Neon => format!("clamp {n}; str q{n}, [x10, #{}]", 16 * j),
            Self::Sve => format!("clamp {n}; st1w z{n}.s, p{j}, [x10, #{j}, mul vl]"),
        }
    }
}
