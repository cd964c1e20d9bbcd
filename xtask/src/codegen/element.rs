//! The kinds of element that one text of a GEMM microkernel serves. The Rust function that holds the
//! text picks one with the operand `element`, and assembler macros hide the differences.

use super::listing::Listing;
use super::panel::Vectors;

/// What a 32-bit word of each operand holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F32,
    Bf16,
    /// Its sums are f16 too, until they are widened at the end.
    F16,
    // The integers come last.
    I8,
    I16,
}

impl Element {
    const ALL: [Self; 5] = [Self::F32, Self::Bf16, Self::F16, Self::I8, Self::I16];

    /// The Rust constants that name each.
    pub fn constants() -> String {
        let name = |element: Self| format!("{element:?}").to_uppercase();
        Self::ALL.map(|it| format!("pub(crate) const {}: u8 = {};\n", name(it), it as u8)).concat()
    }

    /// Assembles `statements` only for this element.
    pub fn only(self, out: &mut Listing, statements: &str) {
        emit!(out, ".ifeq @element - {}; {statements}; .endif", self as u8);
    }
}

/// Defines `accumulate sum, term` and `clamp sum`, which take registers' numbers. Only sums of f32
/// are clamped, between registers 6 and 7, and a NaN stays.
pub fn define_epilogue(out: &mut Listing, isa: Vectors) {
    let (sum, term) = (isa.named("sum"), isa.named("term"));
    emit!(out, ".macro accumulate sum, term; .iflt @element - {}", Element::I8 as u8);
    emit!(out, "fadd {sum}, {sum}, {term}; .else; add {sum}, {sum}, {term}; .endif; .endm");

    let ([low, high], all) =
        ([6, 7].map(|n| isa.name(n)), if isa == Vectors::Sve { " p7/m," } else { "" });
    emit!(out, ".macro clamp sum");
    Element::F32
        .only(out, &format!("fmax {sum},{all} {sum}, {low}; fmin {sum},{all} {sum}, {high}"));
    emit!(out, ".endm");
}

pub const PURGE_EPILOGUE: &str = ".purgem accumulate; .purgem clamp";

/// Defines `product sum, b, a, lane, odd`: the word of `a` in that lane times each word of `b`.
///
/// For f16, `b` holds the first halves of two vectors' words, or the second halves if it is `odd`.
/// For i16, it holds the first halves of its own words and then the second halves.
pub fn define_product(out: &mut Listing, isa: Vectors) {
    use Element::*;
    let lines: &[(Element, &str)] = match isa {
        Vectors::Neon => &[
            (F32, "fmla SUM.4s, B.4s, A.s[\\lane]"),
            (Bf16, "bfdot SUM.4s, B.8h, A.2h[\\lane]"),
            (F16, "fmla SUM.8h, B.8h, A.h[2 * \\lane + \\odd]"),
            (I8, "sdot SUM.4s, B.16b, A.4b[\\lane]"),
            (I16, "smlal SUM.4s, B.4h, A.h[2 * \\lane]; smlal2 SUM.4s, B.8h, A.h[2 * \\lane + 1]"),
        ],
        Vectors::Sve => &[
            (F32, "fmla SUM.s, B.s, A.s[\\lane]"),
            (Bf16, "bfdot SUM.s, B.h, A.h[\\lane]"),
            (F16, "fmla SUM.h, B.h, A.h[2 * \\lane + \\odd]"),
            (I8, "sdot SUM.s, B.b, A.b[\\lane]"),
        ],
    };
    emit!(out, ".macro product sum, b, a, lane, odd");
    for (element, line) in lines {
        element.only(out, &with_registers(line, isa, ["SUM", "A", "B"]));
    }
    emit!(out, ".endm");
}

/// Defines `widen even, odd`, which turns the two partial sums in f16 of two vectors' worth of
/// columns into their totals in f32. It overwrites registers 4 and 5.
pub fn define_widen(out: &mut Listing, isa: Vectors) {
    let lines = match isa {
        Vectors::Neon => {
            "fcvtl v4.4s, EVEN.4h; fcvtl2 v5.4s, EVEN.8h; fcvtl EVEN.4s, ODD.4h; fcvtl2 ODD.4s, ODD.8h"
        }
        Vectors::Sve => {
            "uunpklo z4.s, EVEN.h; uunpkhi z5.s, EVEN.h; uunpklo EVEN.s, ODD.h; uunpkhi ODD.s, ODD.h
            fcvt z4.s, p7/m, z4.h; fcvt z5.s, p7/m, z5.h
            fcvt EVEN.s, p7/m, EVEN.h; fcvt ODD.s, p7/m, ODD.h"
        }
    };
    let lines = with_registers(lines, isa, ["EVEN", "ODD"]);
    emit!(out, ".macro widen even, odd");
    Element::F16.only(out, &format!("{lines}; accumulate \\even, 4; accumulate \\odd, 5"));
    emit!(out, ".endm");
}

/// Replaces each capitalised name by the register whose number is the macro's argument of that name.
fn with_registers<const N: usize>(text: &str, isa: Vectors, names: [&str; N]) -> String {
    names.into_iter().fold(text.to_owned(), |text, name| {
        text.replace(name, &format!("{}\\{}\\()", isa.letter(), name.to_lowercase()))
    })
}
