//! The kinds of element that one text of a GEMM microkernel serves. The Rust function that holds the
//! text picks one with the operand `element`, and assembler macros hide the differences.

use super::listing::Listing;
use super::panel::Vectors;

/// What a 32-bit word of each operand holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F32,
    /// Two f16, as in a word of the sums. A word along the depth has two rows of `b`.
    Half,
    Bf16,
    /// Its sums are f16 too, until they are widened at the end.
    F16,
    I8,
}

impl Element {
    const ALL: [Self; 5] = [Self::F32, Self::Half, Self::Bf16, Self::F16, Self::I8];

    /// The Rust constants that name each.
    pub fn constants() -> String {
        let name = |element: Self| format!("{element:?}").to_uppercase();
        Self::ALL.map(|it| format!("pub(crate) const {}: u8 = {};\n", name(it), it as u8)).concat()
    }

    /// Assembles what `body` emits only for these elements.
    pub fn only(elements: &[Self], out: &mut Listing, body: impl FnOnce(&mut Listing)) {
        let tests = elements.iter().map(|&element| format!("(@element == {})", element as u8));
        emit!(out, ".if {}", Vec::from_iter(tests).join(" || "));
        body(out);
        emit!(out, ".endif");
    }

    /// Assembles what `then` emits for this element, and what `otherwise` emits for the others.
    pub fn either(
        self,
        out: &mut Listing,
        then: impl FnOnce(&mut Listing),
        otherwise: impl FnOnce(&mut Listing),
    ) {
        Self::only(&[self], out, |out| {
            then(out);
            emit!(out, ".else");
            otherwise(out);
        });
    }
}

/// Defines `accumulate sum, term`, which takes registers' numbers.
pub fn define_accumulate(out: &mut Listing, isa: Vectors) {
    use Element::*;
    emit!(out, ".macro accumulate sum, term");
    for (elements, add, lanes) in
        [(&[F32, Bf16, F16][..], "fadd", "4s"), (&[Half], "fadd", "8h"), (&[I8], "add", "4s")]
    {
        let [sum, term] = ["\\sum\\()", "\\term\\()"].map(|n| isa.of(n, lanes));
        Element::only(elements, out, |out| emit!(out, "{add} {sum}, {sum}, {term}"));
    }
    emit!(out, ".endm");
}

/// Defines `product sum, b, a, lane, odd`: the word of `a` in that lane times each word of `b`.
///
/// For f16, `b` holds the first halves of two vectors' words, or the second halves if it is `odd`.
/// For halves, the lane counts elements, and `b` is the row of that element.
pub fn define_product(out: &mut Listing, isa: Vectors) {
    use Element::*;
    let lines: &[(Element, &str)] = match isa {
        Vectors::Neon => &[
            (F32, "fmla SUM.4s, B.4s, A.s[\\lane]"),
            (Half, "fmla SUM.8h, B.8h, A.h[\\lane]"),
            (Bf16, "bfdot SUM.4s, B.8h, A.2h[\\lane]"),
            (F16, "fmla SUM.8h, B.8h, A.h[2 * \\lane + \\odd]"),
            (I8, "sdot SUM.4s, B.16b, A.4b[\\lane]"),
        ],
        Vectors::Sve => &[
            (F32, "fmla SUM.s, B.s, A.s[\\lane]"),
            (Half, "fmla SUM.h, B.h, A.h[\\lane]"),
            (Bf16, "bfdot SUM.s, B.h, A.h[\\lane]"),
            (F16, "fmla SUM.h, B.h, A.h[2 * \\lane + \\odd]"),
            (I8, "sdot SUM.s, B.b, A.b[\\lane]"),
        ],
    };
    emit!(out, ".macro product sum, b, a, lane, odd");
    for &(element, line) in lines {
        Element::only(&[element], out, |out| {
            out.push(&with_registers(line, isa, ["SUM", "A", "B"]))
        });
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
    emit!(out, ".macro widen even, odd; {lines}; accumulate \\even, 4; accumulate \\odd, 5; .endm");
}

/// Replaces each capitalised name by the register whose number is the macro's argument of that name.
fn with_registers<const N: usize>(text: &str, isa: Vectors, names: [&str; N]) -> String {
    names.into_iter().fold(text.to_owned(), |text, name| {
        text.replace(name, &format!("{}\\{}\\()", isa.letter(), name.to_lowercase()))
    })
}
