//! Who makes and who reads each value of a finished program.

use smallvec::SmallVec;

use super::node::ValueId;
use super::op::Op;
use super::ports::SRC;
use super::program::Program;

pub(crate) struct Usage(Vec<Record>);

#[derive(Clone, Default)]
struct Record {
    makers: SmallVec<[usize; 2]>,
    readers: usize,
    is_measured: bool,
}

impl Usage {
    pub(crate) fn of(program: &Program) -> Self {
        let mut records = vec![Record::default(); program.value_count()];
        for (at, node) in program.nodes.iter().enumerate() {
            node.outputs.iter().for_each(|output| records[output.0].makers.push(at));
            for value in node.operands() {
                match node.op {
                    Op::Shape { .. } => records[value.0].is_measured = true,
                    _ => records[value.0].readers += 1,
                }
            }
        }
        program.outputs.iter().for_each(|(_, value)| records[value.0].readers += 1);
        Self(records)
    }

    /// The positions of the nodes that make it. The result of a branch has one in each body.
    pub(crate) fn makers(&self, value: ValueId) -> &[usize] {
        &self.0[value.0].makers
    }

    /// How often its elements are read, by a node or as an output.
    pub(crate) fn readers(&self, value: ValueId) -> usize {
        self.0[value.0].readers
    }

    /// Whether a node reads its shape alone.
    pub(crate) fn is_measured(&self, value: ValueId) -> bool {
        self.0[value.0].is_measured
    }

    /// The earliest value that is the same tensor in every run.
    pub(crate) fn alias(&self, program: &Program, mut value: ValueId) -> ValueId {
        while let &[at] = self.makers(value)
            && program.nodes[at].op == Op::Identity
            && let Some(src) = program.nodes[at].input(SRC)
        {
            value = src;
        }
        value
    }

    /// Each node other than an identity that makes `value` in some run, with its own output.
    pub(crate) fn origins(&self, program: &Program, value: ValueId) -> Vec<(usize, ValueId)> {
        let (mut origins, mut pending) = (Vec::new(), vec![value]);
        let mut seen = std::collections::HashSet::new();
        while let Some(value) = pending.pop() {
            for &at in self.makers(value).iter().filter(|&&at| seen.insert(at)) {
                match &program.nodes[at] {
                    node if node.op == Op::Identity => pending.extend(node.input(SRC)),
                    _ => origins.push((at, value)),
                }
            }
        }
        origins
    }
}
