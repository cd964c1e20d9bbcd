//! From a decoded model to a graph: names, inputs, outputs, functions and bodies.

mod control;
mod description;
mod signature;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use acl_core::internal::ResultExt;
use acl_core::{Error, ErrorKind, Result, bail, ensure};
use acl_graph::internal::ports::SRC;
use acl_graph::internal::{
    Inputs, Op, add_control, add_input, add_node, add_output, declare_output, new_body,
};
use acl_graph::{Graph, Value};
use control::Control;
pub use description::{Declared, Description, describe};

use crate::attributes::Attributes;
use crate::decode::{self, Source};
use crate::limits::{Counts, Growth, MAX_CALL_DEPTH, Tally};
use crate::node::Node;
use crate::tensors::{TensorReader, data_type};
use crate::{operators, order, proto};

const NO_GRAPH: &str = "the file has no graph: is it an ONNX model?";
const OLDEST_OPSET: i64 = 7;
/// About the memory that the graph takes for a node, and for each input, output and attribute.
const ITEM_BYTES: usize = 512;

/// The values of a graph or of one call of a function. An input that is left out is `None`.
type Names<'a> = HashMap<&'a str, Option<Value>>;

/// What the nodes of a graph, or of one call of a function, have in common.
struct Frame<'a> {
    opset: Option<i64>,
    /// The caller's.
    attributes: Attributes<'a>,
    depth: usize,
}

struct Importer<'a, 's> {
    graph: Graph,
    tensors: TensorReader<'s>,
    functions: HashMap<[&'a str; 3], &'a proto::Function>,
    /// With functions expanded: a small file can call a large one often.
    counts: Counts,
    growth: Growth,
    /// For each thing that is lacking, where it is first needed and how often.
    lacking: BTreeMap<String, (String, usize)>,
}

pub(crate) fn model<'s>(mut source: Source<'s>, path: Option<&'s Path>) -> Result<Graph> {
    let model = decode::model(&mut source)?;
    let metadata = signature::metadata(&model);
    let proto::Model { graph, opset_import, functions, .. } = model;
    let Some(graph) = graph else { bail!("{NO_GRAPH}") };
    let mut importer = Importer {
        graph: Graph::new(),
        tensors: TensorReader { source, path, smalls: HashMap::new() },
        functions: functions.iter().map(|f| ([&*f.domain, &f.name, &f.overload], f)).collect(),
        counts: Counts::default(),
        growth: Growth::default(),
        lacking: BTreeMap::new(),
    };
    if !graph.sparse_initializer.is_empty() {
        return Err(Error::unsupported("sparse initializers are not supported"));
    }

    let mut names = Names::new();
    for tensor in &graph.initializer {
        let value = importer.tensors.add_to(&mut importer.graph, tensor);
        let place = format!("initializer {:?}", tensor.name);
        names.insert(&tensor.name, Some(importer.or_stand_in(value, "tensors of", &place)?));
    }
    for input in &graph.input {
        if !names.contains_key(&*input.name) {
            let value = importer.input(input);
            let value =
                importer.or_stand_in(value, "inputs of", &format!("input {:?}", input.name))?;
            names.insert(&input.name, Some(value));
        }
    }

    let frame =
        Frame { opset: standard_opset(&opset_import), attributes: Attributes::default(), depth: 0 };
    importer.nodes(&graph.node, &mut names, &frame)?;
    importer.report_lacking()?;
    ensure!(!graph.output.is_empty(), "the graph has no outputs");
    importer.outputs(&graph, &names)?;
    *importer.graph.metadata_mut() = metadata;
    Ok(importer.graph)
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | operators::STANDARD)
}

/// Of several, the newest holds.
fn standard_opset(imports: &[proto::OperatorSet]) -> Option<i64> {
    imports.iter().filter(|set| is_standard(&set.domain)).map(|set| set.version).max()
}

impl<'a> Importer<'a, '_> {
    fn input(&mut self, input: &proto::ValueInfo) -> Result<Value> {
        let Some(tensor) = signature::declared(input) else {
            return Err(Error::unsupported("sequence, map or optional type"));
        };
        let dims = signature::dims(input)?;
        Ok(add_input(&mut self.graph, &input.name, data_type(tensor.elem_type.into())?, dims))
    }

    fn outputs(&mut self, graph: &proto::Graph, names: &Names<'_>) -> Result<()> {
        for output @ proto::ValueInfo { name, .. } in &graph.output {
            let Some(Some(value)) = names.get(&**name) else {
                bail!("nothing makes output {name:?}")
            };
            if self.tensors.small(*value).is_some() {
                let what = format_args!("outputs of sub-byte or 8-bit float elements ({name:?})");
                return Err(Error::unsupported(format_args!("acl does not support {what}")));
            }
            add_output(&mut self.graph, name, *value);
            let declared =
                signature::declared(output).and_then(|it| data_type(it.elem_type.into()).ok());
            declare_output(&mut self.graph, declared, signature::dims(output).unwrap_or_default());
        }
        Ok(())
    }

    fn nodes(
        &mut self,
        nodes: &'a [proto::Node],
        names: &mut Names<'a>,
        frame: &Frame<'a>,
    ) -> Result<()> {
        for node in order::sorted(nodes)? {
            self.counts.add(Tally::Nodes, 1)?;
            self.count_edges(node.input.len() + node.output.len() + node.attribute.len())?;
            let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
            let name = name.unwrap_or(&node.op_type);
            self.growth.add((ITEM_BYTES + name.len()) as u64)?;
            self.graph.name(name);
            let outputs = match self.node(node, names, frame) {
                Ok(outputs) => outputs,
                Err(error) => {
                    let what = description::full_name(node).escape_debug().to_string();
                    let stand_in =
                        self.or_stand_in(Err(error), &what, &format!("node {name:?}"))?;
                    vec![Some(stand_in); node.output.len()]
                }
            };
            let named = node.output.iter().zip(outputs).filter(|(name, _)| !name.is_empty());
            names.extend(named.map(|(name, value)| (&**name, value)));
        }
        Ok(())
    }

    fn node(
        &mut self,
        node: &'a proto::Node,
        names: &Names<'a>,
        frame: &Frame<'a>,
    ) -> Result<Vec<Option<Value>>> {
        let input = |name: &String| match names.get(&**name) {
            _ if name.is_empty() => Ok(None),
            Some(value) => Ok(*value),
            None => bail!("nothing makes its input {name:?}"),
        };
        let inputs = node.input.iter().map(input).collect::<Result<Inputs<_>>>()?;
        let attributes = node.attribute.iter().filter_map(|attribute| {
            let value = match &*attribute.ref_attr_name {
                "" => attribute,
                name => frame.attributes.get(name)?,
            };
            Some((&*attribute.name, value))
        });
        let attributes = Attributes(attributes.collect());
        for (_, proto::Attribute { s, ints, strings, .. }) in &attributes.0 {
            // Operators keep copies of these.
            self.growth
                .add((s.len() + size_of_val(&ints[..]) + size_of_val(&strings[..])) as u64)?;
        }

        if let Some(function) = self.functions.get(&[&*node.domain, &node.op_type, &node.overload])
        {
            return self.call(function, inputs, attributes, frame);
        }
        let is_extension = node.domain == operators::MICROSOFT;
        let opset = match frame.opset {
            // What these operators do depends on no opset.
            _ if is_extension => OLDEST_OPSET,
            _ if !is_standard(&node.domain) => return Err(Error::unsupported("")),
            None => bail!("the model does not say which opset it uses"),
            // Not has had one version, so a model of nothing else may claim the first opset.
            Some(opset @ ..OLDEST_OPSET) if node.op_type != "Not" => {
                return Err(Error::unsupported(format_args!(
                    "of opset {opset}, older than {OLDEST_OPSET}"
                )));
            }
            Some(opset) => opset,
        };
        if !is_extension && matches!(&*node.op_type, "If" | "Loop") {
            ensure!(frame.depth < MAX_CALL_DEPTH, "graphs nest over {MAX_CALL_DEPTH} deep");
            let outputs =
                self.control(Control::read(&node.op_type, inputs, attributes)?, names, frame)?;
            ensure!(outputs.len() >= node.output.len(), "it has {} outputs", outputs.len());
            return Ok(outputs.into_iter().map(Some).collect());
        }
        let (graph, tensors, outputs) = (&mut self.graph, &mut self.tensors, &node.output[..]);
        let mut translation = Node { graph, tensors, opset, inputs, outputs, attributes };
        let outputs = operators::translate(&node.domain, &node.op_type, &mut translation)?;
        translation.finish(outputs.len())?;
        Ok(outputs.into_iter().map(Some).collect())
    }

    fn call(
        &mut self,
        function: &'a proto::Function,
        inputs: Inputs<Value>,
        mut attributes: Attributes<'a>,
        caller: &Frame<'a>,
    ) -> Result<Vec<Option<Value>>> {
        ensure!(
            caller.depth < MAX_CALL_DEPTH,
            "functions nest over {MAX_CALL_DEPTH} deep, or recurse"
        );
        let proto::Function { input, output, attribute_proto, .. } = function;
        self.count_edges(input.len() + output.len() + attribute_proto.len())?;
        attributes
            .0
            .extend(function.attribute_proto.iter().map(|default| (&*default.name, default)));
        let opset = standard_opset(&function.opset_import).or(caller.opset);
        let inputs = (0..).map(|at| inputs.get(SRC.nth(at)).copied());
        let mut names: Names<'a> = function.input.iter().map(|name| &**name).zip(inputs).collect();
        self.nodes(
            &function.node,
            &mut names,
            &Frame { opset, attributes, depth: caller.depth + 1 },
        )?;
        Ok(function.output.iter().map(|name| names.get(&**name).copied().flatten()).collect())
    }

    fn control(
        &mut self,
        control: Control<'a>,
        names: &Names<'a>,
        frame: &Frame<'a>,
    ) -> Result<Vec<Value>> {
        let Control { flow, inputs, bodies } = control;
        let outer: BTreeSet<_> = bodies.iter().flat_map(|body| order::captured(body)).collect();
        let captured: Names<'a> =
            outer.into_iter().filter_map(|name| Some((name, *names.get(name)?))).collect();
        let frame =
            Frame { attributes: frame.attributes.clone(), depth: frame.depth + 1, ..*frame };
        let mut graphs = Vec::new();
        for body in bodies {
            let empty = new_body(&self.graph);
            let outer = std::mem::replace(&mut self.graph, empty);
            let imported = self.body(body, &captured, &frame);
            graphs.push(std::mem::replace(&mut self.graph, outer));
            imported?;
        }
        add_control(&mut self.graph, flow, graphs, inputs)
    }

    /// Fills the importer's graph, which is empty.
    fn body(
        &mut self,
        body: &'a proto::Graph,
        captured: &Names<'a>,
        frame: &Frame<'a>,
    ) -> Result<()> {
        if !body.sparse_initializer.is_empty() {
            return Err(Error::unsupported("with sparse initializers"));
        }
        let proto::Graph { input, output, initializer, .. } = body;
        self.count_edges(input.len() + output.len() + initializer.len() + captured.len())?;
        let copied: usize = input.iter().chain(output).map(|value| value.name.len()).sum();
        self.growth.add(copied as u64)?;
        let mut names = captured.clone();
        for (position, input) in input.iter().enumerate() {
            names.insert(&input.name, Some(control::body_input(&mut self.graph, position, input)));
        }
        for tensor in initializer {
            let name = &tensor.name;
            let value = self.tensors.add_to(&mut self.graph, tensor);
            names.insert(name, Some(value.within(format_args!("initializer {name:?}"))?));
        }
        self.nodes(&body.node, &mut names, frame)?;
        self.outputs(body, &names)
    }

    fn count_edges(&mut self, edges: usize) -> Result<()> {
        self.counts.add(Tally::Edges, edges as u64)?;
        self.growth.add(edges as u64 * ITEM_BYTES as u64)
    }

    /// Notes what is unsupported and gives a value to go on with, so that all is reported at once.
    fn or_stand_in(&mut self, value: Result<Value>, what: &str, place: &str) -> Result<Value> {
        match value {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                let what = format!("{what} {error}").trim_end().into();
                self.lacking.entry(what).or_insert_with(|| (place.into(), 0)).1 += 1;
                Ok(add_node(&mut self.graph, Op::Identity, Inputs::default(), 1)[0])
            }
            other => other.within(place),
        }
    }

    fn report_lacking(&self) -> Result<()> {
        let lines = self.lacking.iter().map(|(what, (place, count))| match count - 1 {
            0 => format!("\n  {what} ({place})"),
            more => format!("\n  {what} ({place} and {more} more)"),
        });
        match lines.collect::<String>() {
            lines if lines.is_empty() => Ok(()),
            lines => Err(Error::unsupported(format_args!("acl does not support:{lines}"))),
        }
    }
}
