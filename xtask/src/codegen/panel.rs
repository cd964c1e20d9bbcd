//! What the GEMM microkernels have in common. They keep the job's address in x0. In SVE, vector `j`
//! of a row has the predicate `pj`, and p7 is all true.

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

    pub fn copy(self, to: usize, from: usize) -> String {
        let lanes = if self == Self::Neon { "16b" } else { "2d" };
        format!("mov {}, {}", self.of(to, lanes), self.of(from, lanes))
    }

    /// `x = instruction(x, other)`, for one that SVE has only with a predicate.
    pub fn update(self, instruction: &str, x: &str, other: &str) -> String {
        let all = if self == Self::Sve { " p7/m," } else { "" };
        format!("{instruction} {x},{all} {x}, {other}")
    }

    /// Goes to `label` if the job has more than that many vectors. It may overwrite x7.
    pub fn branch_if_wider(self, vectors: usize, label: &str) -> String {
        match self {
            Self::Neon => format!("ldr x7, [x0, #@cols]; cmp x7, #{}; b.hi {label}", 4 * vectors),
            Self::Sve => format!("ptest p7, p{vectors}.b; b.any {label}"),
        }
    }
}
