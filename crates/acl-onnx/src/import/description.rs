//! What a file says, whether or not acl can run it.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use acl_core::Result;
use acl_core::internal::ResultExt;
use acl_graph::{Dim, Metadata};

use super::{NO_GRAPH, canonical_domain, signature};
use crate::decode::{self, Source, open_file};
use crate::operators::STANDARD;
use crate::proto;
use crate::tensors::data_type;

/// A model's file, without its weights.
#[derive(Debug, Default)]
pub struct Description {
    /// Those that are no initializers.
    pub inputs: Vec<Declared>,
    /// In the file's order.
    pub outputs: Vec<Declared>,
    /// What the model says about itself.
    pub metadata: Metadata,
    /// The version of each domain.
    pub opsets: BTreeMap<String, i64>,
    /// How many nodes each operator has in the graph, its bodies and the functions.
    pub operators: BTreeMap<String, usize>,
}

/// An input or an output.
#[derive(Debug)]
pub struct Declared {
    /// The name by which it is fed or found.
    pub name: String,
    /// The element type, or else what kind of value it is.
    pub type_name: String,
    /// Those of a tensor whose rank is known.
    pub dims: Option<Vec<Dim>>,
}

/// Reads all of a file but the elements of its tensors.
pub fn describe(path: &Path) -> Result<Description> {
    let read = || {
        let model = decode::model(&mut Source::new(open_file(path)?)?)?;
        let Some(graph) = &model.graph else { acl_core::bail!("{NO_GRAPH}") };
        let constants = HashSet::<_>::from_iter(graph.initializer.iter().map(|it| &it.name));
        let inputs = graph.input.iter().filter(|input| !constants.contains(&input.name));
        let mut operators = BTreeMap::new();
        count_operators(&graph.node, &mut operators);
        model.functions.iter().for_each(|it| count_operators(&it.node, &mut operators));
        let opsets = super::opsets(&model.opset_import).into_iter();
        Ok(Description {
            inputs: inputs.map(declared).collect(),
            outputs: graph.output.iter().map(declared).collect(),
            metadata: signature::metadata(&model),
            opsets: opsets.map(|(domain, version)| (domain.into(), version)).collect(),
            operators,
        })
    };
    read().within(path.display())
}

/// An operator's name, after its domain unless that is the standard one.
pub(super) fn full_name(node: &proto::Node) -> String {
    match canonical_domain(&node.domain) == STANDARD {
        true => node.op_type.clone(),
        false => format!("{}.{}", node.domain, node.op_type),
    }
}

fn count_operators(nodes: &[proto::Node], counts: &mut BTreeMap<String, usize>) {
    for node in nodes {
        *counts.entry(full_name(node)).or_default() += 1;
        let bodies = node.attribute.iter().filter_map(|attribute| attribute.g.as_deref());
        bodies.for_each(|body| count_operators(&body.node, counts));
    }
}

fn declared(value: &proto::ValueInfo) -> Declared {
    let type_name = match &value.r#type {
        Some(proto::Type { tensor_type: Some(tensor), .. }) => {
            data_type(tensor.elem_type.into()).map_or("tensor".into(), |it| it.to_string())
        }
        Some(proto::Type { sequence_type: Some(_), .. }) => "sequence".into(),
        Some(proto::Type { optional_type: Some(_), .. }) => "optional".into(),
        _ => "value".into(),
    };
    let dims = signature::dims(value).unwrap_or_default();
    Declared { name: value.name.clone(), type_name, dims }
}
