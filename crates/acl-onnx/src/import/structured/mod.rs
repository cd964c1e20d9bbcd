//! The operators that have bodies, or take or give sequences or optionals.

mod control;
mod flex_attention;
mod optionals;
mod scan;
mod sequences;

use acl_core::internal::ResultExt;
use acl_core::{Error, Result};
use acl_graph::Value;

use super::Importer;
use super::bodies::Scope;
use super::datum::Datum;
use crate::attributes::Attributes;
use crate::node::Node;
use crate::operators::STANDARD;

/// The domain of operators that are on trial for the standard.
const PREVIEW: &str = "ai.onnx.preview";

type Rule = for<'a> fn(&mut Importer<'a, '_>, &mut Call<'a, '_>) -> Result<Vec<Datum>>;

/// The domain, the name and the translation of each.
const OPERATORS: &[(&str, &str, Rule)] = &[
    (STANDARD, "ConcatFromSequence", sequences::concat),
    (STANDARD, "Identity", |_, call| Ok(vec![call.input(0)?.clone()])),
    (STANDARD, "If", control::if_else),
    (STANDARD, "Loop", control::while_loop),
    (STANDARD, "Optional", optionals::construct),
    (STANDARD, "OptionalGetElement", optionals::get_element),
    (STANDARD, "OptionalHasElement", optionals::has_element),
    (STANDARD, "Scan", scan::translate),
    (STANDARD, "SequenceAt", sequences::at),
    (STANDARD, "SequenceConstruct", sequences::construct),
    (STANDARD, "SequenceEmpty", sequences::empty),
    (STANDARD, "SequenceErase", sequences::erase),
    (STANDARD, "SequenceInsert", sequences::insert),
    (STANDARD, "SequenceLength", sequences::length),
    (STANDARD, "SequenceMap", sequences::map),
    (STANDARD, "SplitToSequence", sequences::split),
    (PREVIEW, "FlexAttention", flex_attention::translate),
];

pub(super) fn rule(domain: &str, name: &str) -> Option<Rule> {
    OPERATORS.iter().find(|row| (row.0, row.1) == (domain, name)).map(|row| row.2)
}

/// The domain and the name of each.
#[cfg(test)]
pub(crate) fn names() -> impl Iterator<Item = [&'static str; 2]> {
    OPERATORS.iter().map(|&(domain, name, _)| [domain, name])
}

/// A node whose inputs may be of any kind.
pub(super) struct Call<'a, 'c> {
    pub inputs: Vec<Option<Datum>>,
    /// Those that have not been read yet.
    pub attributes: Attributes<'a>,
    pub outputs: &'a [String],
    pub opset: i64,
    pub scope: Scope<'a, 'c>,
}

impl Call<'_, '_> {
    fn optional_input(&self, at: usize) -> Option<&Datum> {
        self.inputs.get(at)?.as_ref()
    }

    fn input(&self, at: usize) -> Result<&Datum> {
        self.optional_input(at).ok_or_else(|| Error::invalid(format_args!("input {at} is missing")))
    }

    fn tensor(&self, node: &mut Node<'_, '_>, at: usize) -> Result<Value> {
        self.input(at)?.tensor(node).within(format_args!("input {at}"))
    }

    pub(super) fn optional_tensor(
        &self,
        node: &mut Node<'_, '_>,
        at: usize,
    ) -> Result<Option<Value>> {
        self.optional_input(at).map(|_| self.tensor(node, at)).transpose()
    }

    /// The inputs from `first` on.
    fn tensors(&self, node: &mut Node<'_, '_>, first: usize) -> Result<Vec<Value>> {
        (first..self.inputs.len()).map(|at| self.tensor(node, at)).collect()
    }
}

/// About the inputs and outputs of the nodes that pack or join one listed item.
const EDGES_PER_ITEM: usize = 16;
/// About the memory of the nodes that one operation on a packed sequence takes.
const OPERATION_BYTES: u64 = 32 << 10;

impl Importer<'_, '_> {
    /// Call it before working on each item of sequences: a small file can do so often.
    fn count_items<'d>(&mut self, data: impl IntoIterator<Item = &'d Datum>) -> Result<()> {
        for datum in data.into_iter().filter(|datum| !matches!(datum, Datum::Tensor(_))) {
            self.growth.add(OPERATION_BYTES)?;
            self.count_edges(EDGES_PER_ITEM * datum.listed_count())?;
        }
        Ok(())
    }
}

/// An axis from an attribute. One beyond `isize` is out of range either way.
fn axis(number: i64) -> isize {
    number.clamp(isize::MIN as i64, isize::MAX as i64) as isize
}
