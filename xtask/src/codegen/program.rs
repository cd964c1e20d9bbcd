//! SVE code whose registers are not chosen yet.

use std::cell::RefCell;

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A register that lives through the whole routine.
    Pinned(usize),
    /// An element of the routine's table of constants, in every lane.
    Constant(usize),
    /// One of the caller's parameters, in every lane.
    Parameter(usize),
    /// The result of the step with this index. It does not live across a label.
    Result(usize),
}

/// Where an instruction can put its result. In its text, `%d` is that register and `%0` the first
/// operand.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// In any vector register.
    Free(String),
    /// In a vector register that is not an operand.
    Apart(String),
    /// Over an operand. Each way to write it names the operand that it destroys.
    Destructive(Vec<(usize, String)>),
    /// In a predicate register.
    Predicate(String),
    /// Nowhere: a store, a branch, or work on general registers.
    Effect(String),
    /// Like `Effect`, for named text that is the same in many routines.
    Shared(String, String),
}

/// An instruction, or a few that belong together.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub form: Form,
    pub operands: Vec<Value>,
    /// The pinned register that receives the result.
    pub target: Option<usize>,
}

/// A routine's steps, and the constants that they use.
#[derive(Debug, Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub constants: Vec<u32>,
    /// How many registers are pinned, from z0 on.
    pub pinned: usize,
}

/// A program that is being written.
#[derive(Default)]
pub struct Recorder(RefCell<Program>);

impl Recorder {
    pub fn finish(self) -> Program {
        self.0.into_inner()
    }

    /// The next register from z0 on.
    pub fn pin(&self) -> Value {
        let mut program = self.0.borrow_mut();
        program.pinned += 1;
        Value::Pinned(program.pinned - 1)
    }

    pub fn constant(&self, bits: u32) -> Value {
        let constants = &mut self.0.borrow_mut().constants;
        if !constants.contains(&bits) {
            constants.push(bits);
        }
        Value::Constant(constants.iter().take_while(|&&known| known != bits).count())
    }

    /// Appends a step, unless the same result is at hand since the last effect or assignment.
    pub fn compute(&self, form: Form, operands: &[Value]) -> Value {
        let step = Step { form, operands: operands.to_vec(), target: None };
        let steps = &mut self.0.borrow_mut().steps;
        let is_pure = |step: &Step| {
            step.target.is_none() && !matches!(step.form, Form::Effect(_) | Form::Shared(..))
        };
        let mut recent = steps.iter().enumerate().rev().take_while(|(_, step)| is_pure(step));
        let known = recent.find(|(_, other)| **other == step).map(|(index, _)| index);
        Value::Result(known.unwrap_or_else(|| {
            steps.push(step);
            steps.len() - 1
        }))
    }

    /// Makes the last step, whose result is `value`, write to the pinned register `target`.
    pub fn assign(&self, target: Value, value: Value) {
        let steps = &mut self.0.borrow_mut().steps;
        let (Value::Pinned(target), Value::Result(index)) = (target, value) else {
            panic!("cannot assign {value:?} to {target:?}");
        };
        assert_eq!(index + 1, steps.len(), "only the last result can be assigned");
        steps[index].target = Some(target);
    }

    /// An instruction that can write to any vector register.
    pub fn free(&self, text: &str, operands: &[Value]) -> Value {
        self.compute(Form::Free(text.into()), operands)
    }

    /// Statements with no result.
    pub fn effect(&self, text: &str, operands: &[Value]) {
        self.compute(Form::Effect(text.into()), operands);
    }

    /// Statements that the generated file holds once, as the macro `name`.
    pub fn shared(&self, name: &str, text: &str) {
        self.compute(Form::Shared(name.into(), text.into()), &[]);
    }

    /// Statements with no result and no vector operand.
    pub fn push(&self, text: &str) {
        self.effect(text, &[]);
    }
}
