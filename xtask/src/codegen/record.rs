//! `Lanewise` as SVE instructions: running a formula on a [`Recorder`] writes its code.
//!
//! p7 is all true. Lanes past the end of a row are computed too, and never stored.

use super::program::{Form, Recorder, Value};
use crate::vector::Lanewise;

impl Recorder {
    /// `name` merges into its first operand, and `swapped` does with the operands exchanged.
    fn merging(&self, name: &str, swapped: Option<&str>, a: Value, b: Value) -> Value {
        let way =
            |over: usize, name: &str| (over, format!("{name} %d.s, p7/m, %d.s, %{}.s", 1 - over));
        let ways = [way(0, name)].into_iter().chain(swapped.map(|name| way(1, name)));
        self.compute(Form::Destructive(ways.collect()), &[a, b])
    }

    /// These can write anywhere, but would then wait for what that register held.
    fn unary(&self, name: &str, x: Value) -> Value {
        self.compute(Form::Destructive(vec![(0, format!("{name} %d.s, p7/m, %0.s"))]), &[x])
    }

    fn predicate(&self, name: &str, size: char, a: Value, b: Value) -> Value {
        self.compute(
            Form::Predicate(format!("{name} %d.{size}, p7/z, %0.{size}, %1.{size}")),
            &[a, b],
        )
    }
}

#[rustfmt::skip]
impl Lanewise for &Recorder {
    type F32 = Value;
    type I32 = Value;
    type Mask = Value;

    fn splat(self, x: f32) -> Value { self.constant(x.to_bits()) }
    fn add(self, a: Value, b: Value) -> Value { self.free("fadd %d.s, %0.s, %1.s", &[a, b]) }
    fn sub(self, a: Value, b: Value) -> Value { self.free("fsub %d.s, %0.s, %1.s", &[a, b]) }
    fn mul(self, a: Value, b: Value) -> Value { self.free("fmul %d.s, %0.s, %1.s", &[a, b]) }
    fn div(self, a: Value, b: Value) -> Value { self.merging("fdiv", Some("fdivr"), a, b) }
    fn min(self, a: Value, b: Value) -> Value { self.merging("fmin", Some("fmin"), a, b) }
    fn max(self, a: Value, b: Value) -> Value { self.merging("fmax", Some("fmax"), a, b) }
    fn sqrt(self, x: Value) -> Value { self.unary("fsqrt", x) }
    fn abs(self, x: Value) -> Value { self.unary("fabs", x) }
    fn neg(self, x: Value) -> Value { self.unary("fneg", x) }
    fn round(self, x: Value) -> Value { self.unary("frintn", x) }
    fn floor(self, x: Value) -> Value { self.unary("frintm", x) }
    fn ceil(self, x: Value) -> Value { self.unary("frintp", x) }

    fn eq(self, a: Value, b: Value) -> Value { self.predicate("fcmeq", 's', a, b) }
    fn lt(self, a: Value, b: Value) -> Value { self.predicate("fcmgt", 's', b, a) }
    fn le(self, a: Value, b: Value) -> Value { self.predicate("fcmge", 's', b, a) }
    fn both(self, a: Value, b: Value) -> Value { self.predicate("and", 'b', a, b) }
    fn either(self, a: Value, b: Value) -> Value { self.predicate("orr", 'b', a, b) }

    fn to_int(self, x: Value) -> Value { self.unary("fcvtzs", self.round(x)) }
    fn to_float(self, x: Value) -> Value { self.unary("scvtf", x) }
    fn as_int(self, x: Value) -> Value { x }
    fn as_float(self, x: Value) -> Value { x }
    fn splat_int(self, x: i32) -> Value { self.constant(x as u32) }
    fn add_int(self, a: Value, b: Value) -> Value { self.free("add %d.s, %0.s, %1.s", &[a, b]) }
    fn sub_int(self, a: Value, b: Value) -> Value { self.free("sub %d.s, %0.s, %1.s", &[a, b]) }
    fn and(self, a: Value, b: Value) -> Value { self.free("and %d.d, %0.d, %1.d", &[a, b]) }
    fn or(self, a: Value, b: Value) -> Value { self.free("orr %d.d, %0.d, %1.d", &[a, b]) }
    fn xor(self, a: Value, b: Value) -> Value { self.free("eor %d.d, %0.d, %1.d", &[a, b]) }
    fn shl(self, x: Value, bits: i32) -> Value { self.free(&format!("lsl %d.s, %0.s, #{bits}"), &[x]) }
    fn shr(self, x: Value, bits: i32) -> Value { self.free(&format!("asr %d.s, %0.s, #{bits}"), &[x]) }

    fn select(self, mask: Value, yes: Value, no: Value) -> Value {
        self.free("sel %d.s, %0, %1.s, %2.s", &[mask, yes, no])
    }

    fn mul_add(self, a: Value, b: Value, c: Value) -> Value {
        let ways = [
            (2, "fmla %d.s, p7/m, %0.s, %1.s".into()),
            (0, "fmad %d.s, p7/m, %1.s, %2.s".into()),
            (1, "fmad %d.s, p7/m, %0.s, %2.s".into()),
        ];
        self.compute(Form::Destructive(ways.into()), &[a, b, c])
    }

    // `n` is whole, so it needs no rounding.
    fn scale(self, x: Value, n: Value) -> Value {
        self.merging("fscale", None, x, self.unary("fcvtzs", n))
    }

    fn scale_normal(self, x: Value, n: Value) -> Value { self.scale(x, n) }

    // SVE2 clears bits and takes the exclusive or in one instruction.
    fn flip_sign(self, x: Value, sign: Value) -> Value {
        let text = ".if @sve2; movprfx %d, %0; bcax %d.d, %d.d, %1.d, %2.d
            .else; bic %d.d, %1.d, %2.d; eor %d.d, %d.d, %0.d; .endif";
        self.compute(Form::Apart(text.into()), &[x, sign, self.splat_int(i32::MAX)])
    }
}
