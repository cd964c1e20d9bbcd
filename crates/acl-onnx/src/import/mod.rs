//! From a decoded model to a graph.
//!
//! An operator on tensors is translated in [`operators`]. Those that have bodies, or work on
//! sequences or optionals, are [`structured`] and translated here.

mod bodies;
mod datum;
mod description;
mod lacking;
mod nodes;
mod registered;
mod signature;
mod single_node;
pub(crate) mod structured;

use std::collections::HashMap;
use std::path::Path;

use acl_core::internal::ResultExt;
use acl_core::{Error, ErrorKind, Result, bail, ensure};
use acl_graph::internal::{Inputs, Op, add_input, add_node, add_output, declare_output};
use acl_graph::{Graph, Value};
use datum::Datum;
pub use description::{Declared, Description, describe};
use lacking::Lacking;
pub use registered::NodeInfo;
pub use single_node::{AttributeValue, SingleNode};

use crate::attributes::Attributes;
use crate::decode::{self, Source};
use crate::limits::{Counts, Growth, Tally};
use crate::node::Node;
use crate::tensors::{ExternalData, TensorReader, data_type};
use crate::{LoadOptions, operators, proto};

const NO_GRAPH: &str = "the file has no graph: is it an ONNX model?";
/// About the memory that the graph takes for a node, and for each input, output and attribute.
const ITEM_BYTES: usize = 512;

/// The values of a graph or of one call of a function. An input that is left out is `None`.
type Names<'a> = HashMap<&'a str, Option<Datum>>;

/// The version of each domain, by its [canonical](canonical_domain) name.
type Opsets<'a> = HashMap<&'a str, i64>;

/// A model's functions, by domain, name and overload.
type Functions<'a> = HashMap<[&'a str; 3], (&'a proto::Function, Opsets<'a>)>;

/// What the nodes of a graph, or of one call of a function, have in common.
struct Frame<'a, 'f> {
    opsets: &'a Opsets<'a>,
    /// That of the standard domain, which a function may inherit.
    opset: Option<i64>,
    /// The caller's.
    attributes: &'f Attributes<'a>,
    depth: usize,
}

struct Importer<'a, 's> {
    graph: Graph,
    tensors: TensorReader<'s>,
    options: &'a LoadOptions<'a>,
    functions: &'a Functions<'a>,
    /// With functions expanded: a small file can call a large one often.
    counts: Counts,
    growth: Growth,
    lacking: Lacking,
}

pub(crate) fn model<'s>(
    mut source: Source<'s>,
    path: Option<&'s Path>,
    options: &'s LoadOptions<'s>,
) -> Result<Graph> {
    let model = decode::model(&mut source)?;
    let Some(graph) = &model.graph else { bail!("{NO_GRAPH}") };
    if !graph.sparse_initializer.is_empty() {
        return Err(Error::unsupported("sparse initializers are not supported"));
    }
    let functions = model.functions.iter();
    let functions =
        functions.map(|f| ([&*f.domain, &f.name, &f.overload], (f, opsets(&f.opset_import))));
    let functions = functions.collect();
    let mut importer = Importer::new(source, path, options, &functions);

    let (mut names, opsets) = (importer.inputs(graph)?, &opsets(&model.opset_import));
    let opset = opsets.get(operators::STANDARD).copied();
    let frame = Frame { opsets, opset, attributes: &Attributes::default(), depth: 0 };
    importer.nodes(&graph.node, &mut names, &frame)?;
    let outputs = importer.outputs(graph, &names);
    importer.lacking.report()?;
    outputs?;
    *importer.graph.metadata_mut() = signature::metadata(&model);
    Ok(importer.graph)
}

/// The standard domain has two names.
pub(crate) fn canonical_domain(domain: &str) -> &str {
    if domain.is_empty() { operators::STANDARD } else { domain }
}

/// Of several for one domain, the newest holds.
fn opsets(imports: &[proto::OperatorSet]) -> Opsets<'_> {
    let mut opsets = Opsets::new();
    for proto::OperatorSet { domain, version } in imports {
        let newest = opsets.entry(canonical_domain(domain)).or_insert(*version);
        *newest = *version.max(newest);
    }
    opsets
}

/// What an output of a graph or of a body names.
fn made(names: &Names<'_>, output: &proto::ValueInfo) -> Result<Datum> {
    let datum = names.get(&*output.name).cloned().flatten();
    datum.ok_or_else(|| Error::invalid(format_args!("nothing makes output {:?}", output.name)))
}

impl<'a, 's: 'a> Importer<'a, 's> {
    fn new(
        source: Source<'s>,
        path: Option<&'s Path>,
        options: &'s LoadOptions<'s>,
        functions: &'a Functions<'a>,
    ) -> Self {
        let external = ExternalData { model: path, in_memory: &options.external_data };
        Self {
            graph: Graph::new(),
            tensors: TensorReader { source, external, smalls: HashMap::new() },
            options,
            functions,
            counts: Counts::default(),
            growth: Growth::default(),
            lacking: Lacking::default(),
        }
    }
}

impl<'a, 's> Importer<'a, 's> {
    /// The initializers, and the inputs that are none.
    fn inputs(&mut self, graph: &'a proto::Graph) -> Result<Names<'a>> {
        let mut names = Names::new();
        for tensor in &graph.initializer {
            let value = self.tensors.add_to(&mut self.graph, tensor);
            let place = format!("initializer {:?}", tensor.name);
            names.insert(&tensor.name, Some(self.or_stand_in(value, "tensors of", &place)?.into()));
        }
        for input in &graph.input {
            if !names.contains_key(&*input.name) {
                let (value, place) = (self.input(input), format!("input {:?}", input.name));
                let value = self.or_stand_in(value, "inputs of", &place)?;
                names.insert(&input.name, Some(value.into()));
            }
        }
        Ok(names)
    }

    fn input(&mut self, input: &proto::ValueInfo) -> Result<Value> {
        let Some(tensor) = signature::declared(input) else {
            return Err(Error::unsupported("sequence, map or optional type"));
        };
        let dims = signature::dims(input)?;
        Ok(add_input(&mut self.graph, &input.name, data_type(tensor.elem_type.into())?, dims))
    }

    fn outputs(&mut self, graph: &proto::Graph, names: &Names<'_>) -> Result<()> {
        ensure!(!graph.output.is_empty(), "the graph has no outputs");
        for output in &graph.output {
            let (datum, declared) = (made(names, output)?, signature::declared(output));
            let value = match datum {
                Datum::Tensor(value) if self.tensors.small(value).is_some() => {
                    Err(Error::unsupported("sub-byte or 8-bit float elements"))
                }
                Datum::Tensor(value) => Ok(value),
                Datum::Optional(_) if declared.is_some() => datum.tensor(&mut self.builder()),
                _ => Err(Error::unsupported("sequence or optional type")),
            };
            let value =
                self.or_stand_in(value, "outputs of", &format!("output {:?}", output.name))?;
            add_output(&mut self.graph, &output.name, value);
            let declared = declared.and_then(|it| data_type(it.elem_type.into()).ok());
            declare_output(&mut self.graph, declared, signature::dims(output).unwrap_or_default());
        }
        Ok(())
    }

    /// The shorthand of translations, on the graph that is being filled.
    fn builder(&mut self) -> Node<'_, 's> {
        Node::blank(&mut self.graph, &mut self.tensors)
    }

    fn count_edges(&mut self, edges: usize) -> Result<()> {
        self.counts.add(Tally::Edges, edges as u64)?;
        self.growth.add(edges as u64 * ITEM_BYTES as u64)
    }

    /// Notes what is unsupported and gives a value to go on with, so that all is reported at once.
    fn or_stand_in(&mut self, value: Result<Value>, what: &str, place: &str) -> Result<Value> {
        match value {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                self.lacking.note(what, &error, place);
                Ok(self.stand_in())
            }
            other => other.within(place),
        }
    }

    fn stand_in(&mut self) -> Value {
        add_node(&mut self.graph, Op::Identity, Inputs::default(), 1)[0]
    }
}
