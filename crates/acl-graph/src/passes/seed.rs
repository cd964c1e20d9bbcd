//! Derives the generators of random nodes from the model's seed.
//!
//! It runs before any node is removed, so the numbers are the same with the optimiser as without.

use acl_runtime::ops::Generator;

use crate::ir::{Op, Program};

pub(super) fn run(program: &mut Program, source: &Generator) {
    for node in &mut program.nodes {
        if let Op::Random(random) = &mut node.op
            && !random.is_seeded
        {
            random.generator = source.split();
        }
    }
    program.bodies.iter_mut().for_each(|body| run(body, source));
}
