//! What a model needs and acl lacks, gathered so that one error lists it all.

use std::collections::BTreeMap;

use acl_core::{Error, Result};

const NEXT_STEP: &str = "docs/onnx-operators.md lists the operators that acl has. \
    Export the model without the others, or register your own with `LoadOptions::operator`.";

#[derive(Default)]
pub(super) struct Lacking {
    /// For each thing, where it is first needed and how often.
    things: BTreeMap<String, (String, usize)>,
    /// Whether any is needed by a node, for which a user can stand in.
    pub has_nodes: bool,
}

impl Lacking {
    pub(super) fn note(&mut self, what: &str, why: &Error, place: &str) {
        let thing = format!("{what} {why}").trim_end().into();
        self.things.entry(thing).or_insert_with(|| (place.into(), 0)).1 += 1;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.things.is_empty()
    }

    pub(super) fn report(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let mut lines =
            Vec::from_iter(self.things.iter().map(|(thing, (place, count))| match count - 1 {
                0 => format!("  {thing} ({place})"),
                more => format!("  {thing} ({place} and {more} more)"),
            }));
        lines.extend(self.has_nodes.then(|| NEXT_STEP.into()));
        Err(Error::unsupported(format_args!("acl does not support:\n{}", lines.join("\n"))))
    }
}
