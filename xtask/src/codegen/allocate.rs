//! Chooses a program's registers, in one pass and without spills.
//!
//! As many constants and parameters as fit stay in registers. The rest are loaded at each use, from
//! the tables at x1 and x2.

use super::listing::Listing;
use super::program::{Form, Program, Step, Value};

/// A stretch of a routine's text, and its name if many routines share it.
pub struct Piece {
    pub name: Option<String>,
    pub listing: Listing,
}

/// The program as text, after the loads of the constants that stay in registers.
pub fn allocate(program: &Program) -> Vec<Piece> {
    let mut uniforms = Vec::new();
    for &value in program.steps.iter().flat_map(|step| &step.operands) {
        if address(value).is_some() && !uniforms.contains(&value) {
            uniforms.push(value);
        }
    }
    // The ones used most are the best to keep.
    let uses = |value| program.steps.iter().filter(|step| step.operands.contains(&value)).count();
    uniforms.sort_by_key(|&value| std::cmp::Reverse(uses(value)));
    let mut attempts =
        (0..=uniforms.len()).rev().map(|kept| Allocator::run(program, &uniforms[..kept]));
    attempts
        .find_map(|pieces| pieces)
        .expect("a formula has more live values than SVE has registers")
}

fn address(value: Value) -> Option<String> {
    match value {
        Value::Constant(index) => Some(format!("[x1, #{}]", 4 * index)),
        Value::Parameter(index) => Some(format!("[x2, #{}]", 4 * index)),
        Value::Pinned(_) | Value::Result(_) => None,
    }
}

struct Register {
    name: String,
    holds: Option<Value>,
}

struct Allocator<'a> {
    program: &'a Program,
    resident: &'a [Value],
    registers: Vec<Register>,
    pieces: Vec<Piece>,
}

impl<'a> Allocator<'a> {
    /// `None` if the registers run out.
    fn run(program: &'a Program, resident: &'a [Value]) -> Option<Vec<Piece>> {
        // z8 to z15 belong partly to the caller. p0 is the loop's predicate, and p7 all true.
        let vectors = (0..8).chain(16..32).map(|n| format!("z{n}"));
        let predicates = (1..7).chain(8..16).map(|n| format!("p{n}"));
        let registers = vectors.chain(predicates).map(|name| Register { name, holds: None });
        let mut this =
            Self { program, resident, registers: registers.collect(), pieces: Vec::new() };
        for index in 0..program.pinned {
            this.registers[index].holds = Some(Value::Pinned(index));
        }
        this.emit("ptrue p7.b");
        for &value in resident {
            this.fetch(value)?;
        }
        for (index, step) in program.steps.iter().enumerate() {
            this.place(index, step)?;
        }
        Some(this.pieces)
    }

    fn emit(&mut self, text: &str) {
        if self.pieces.last().is_none_or(|piece| piece.name.is_some()) {
            self.pieces.push(Piece { name: None, listing: Listing::default() });
        }
        self.pieces.last_mut().expect("there is one now").listing.push(text);
    }

    fn vacant(&self, kind: char) -> Option<usize> {
        self.registers.iter().position(|it| it.holds.is_none() && it.name.starts_with(kind))
    }

    /// The register that holds `value`, after loading it if need be.
    fn fetch(&mut self, value: Value) -> Option<usize> {
        if let Some(register) = self.registers.iter().position(|it| it.holds == Some(value)) {
            return Some(register);
        }
        let (register, address) =
            (self.vacant('z')?, address(value).expect("a result is kept until its last use"));
        self.registers[register].holds = Some(value);
        self.emit(&format!("ld1rw {}.s, p7/z, {address}", self.registers[register].name));
        Some(register)
    }

    /// Frees the registers whose values are not needed after step `index`.
    fn release(&mut self, index: usize) {
        let later = &self.program.steps[index + 1..];
        for register in &mut self.registers {
            register.holds = register.holds.filter(|value| match value {
                Value::Pinned(_) => true,
                Value::Result(_) => later.iter().any(|step| step.operands.contains(value)),
                Value::Constant(_) | Value::Parameter(_) => self.resident.contains(value),
            });
        }
    }

    fn place(&mut self, index: usize, step: &Step) -> Option<()> {
        let operands: Vec<_> =
            step.operands.iter().map(|&value| self.fetch(value)).collect::<Option<_>>()?;
        let apart = step.target.filter(|target| !operands.contains(target));
        let apart = if step.target.is_some() { apart } else { self.vacant('z') };
        self.release(index);

        let (result, text) = match &step.form {
            Form::Shared(name, text) => {
                let mut listing = Listing::default();
                listing.push(text);
                self.pieces.push(Piece { name: Some(name.clone()), listing });
                return Some(());
            }
            Form::Effect(text) => (None, text.clone()),
            Form::Predicate(text) => (Some(self.vacant('p')?), text.clone()),
            Form::Free(text) => (Some(step.target.or(self.vacant('z'))?), text.clone()),
            Form::Apart(text) => (Some(apart?), text.clone()),
            Form::Destructive(ways) => {
                let may_overwrite = |register: usize| match step.target {
                    Some(target) => register == target,
                    None => self.registers[register].holds.is_none(),
                };
                match ways.iter().find(|(over, _)| may_overwrite(operands[*over])) {
                    Some((over, text)) => (Some(operands[*over]), text.clone()),
                    None => (Some(apart?), format!("movprfx %d, %{}; {}", ways[0].0, ways[0].1)),
                }
            }
        };

        let name = |register: usize| &self.registers[register].name;
        let mut text = result.map_or(text.clone(), |register| text.replace("%d", name(register)));
        for (position, &register) in operands.iter().enumerate() {
            text = text.replace(&format!("%{position}"), name(register));
        }
        self.emit(&text);
        if let (Some(register), None) = (result, step.target) {
            self.registers[register].holds = Some(Value::Result(index));
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codegen::program::Recorder;
    use crate::vector::Lanewise;

    /// The code of a formula whose input is in z0, without the first and the last line.
    fn code(formula: impl FnOnce(&Recorder, Value) -> Value) -> Vec<String> {
        let v = Recorder::default();
        v.effect("store %0", &[formula(&v, v.pin())]);
        let lines = allocate(&v.finish()).remove(0).listing.0;
        lines[1..lines.len() - 1].to_vec()
    }

    #[test]
    fn an_operand_is_overwritten_only_at_its_last_use() {
        let lines = code(|v, x| {
            let square = v.mul(x, x);
            v.div(v.max(square, x), square)
        });
        let max = ["movprfx z2, z1", "fmax z2.s, p7/m, z2.s, z0.s"];
        assert_eq!(lines, ["fmul z1.s, z0.s, z0.s", max[0], max[1], "fdiv z2.s, p7/m, z2.s, z1.s"]);
    }

    #[test]
    fn the_form_that_spares_a_copy_is_chosen() {
        assert_eq!(code(|v, x| v.div(x, v.add(x, x)))[1], "fdivr z1.s, p7/m, z1.s, z0.s");
        assert_eq!(code(|v, x| v.mul_add(x, v.add(x, x), x))[1], "fmad z1.s, p7/m, z0.s, z0.s");
    }

    #[test]
    fn a_repeated_expression_is_computed_once() {
        let lines = code(|v, x| v.mul(v.add(x, x), v.add(x, x)));
        assert_eq!(lines, ["fadd z1.s, z0.s, z0.s", "fmul z1.s, z1.s, z1.s"]);
    }

    #[test]
    fn constants_that_do_not_fit_are_loaded_where_they_are_used() {
        let lines = code(|v, x| (0..30).fold(x, |sum, n| v.add(sum, v.splat(n as f32))));
        let is_load = |line: &&String| line.starts_with("ld1rw");
        // Of 24 registers, the input, the sum and the passing constant take three.
        assert_eq!(lines.iter().take_while(is_load).count(), 21);
        assert_eq!(lines.iter().filter(is_load).count(), 30);
        assert!(!(8..16).any(|n| lines.concat().contains(&format!("z{n}."))));
    }
}
