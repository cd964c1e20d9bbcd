//! Finding what each node stands for: a user's operator, a function, or an operator of acl's.

use acl_core::internal::ResultExt;
use acl_core::{Error, ErrorKind, Result, bail, ensure};
use acl_graph::internal::Inputs;

use super::bodies::Scope;
use super::datum::Datum;
use super::description::full_name;
use super::structured::{self, Call};
use super::{Frame, ITEM_BYTES, Importer, Names, Opsets, canonical_domain, registered};
use crate::attributes::Attributes;
use crate::limits::{MAX_CALL_DEPTH, Tally};
use crate::node::Node;
use crate::{operators, order, proto};

const OLDEST_OPSET: i64 = 7;

/// A function may leave an output out.
type Outputs = Vec<Option<Datum>>;

impl<'a, 's> Importer<'a, 's> {
    pub(super) fn nodes(
        &mut self,
        nodes: &'a [proto::Node],
        names: &mut Names<'a>,
        frame: &Frame<'a, '_>,
    ) -> Result<()> {
        for node in order::sorted(nodes)? {
            self.counts.add(Tally::Nodes, 1)?;
            self.count_edges(node.input.len() + node.output.len() + node.attribute.len())?;
            let name = [&node.name].into_iter().chain(&node.output).find(|name| !name.is_empty());
            let name = name.unwrap_or(&node.op_type);
            self.growth.add((ITEM_BYTES + name.len()) as u64)?;
            self.graph.name(name);
            let outputs = self.node(node, Scope { name, names, frame });
            let outputs = outputs.or_else(|error| self.stand_ins(node, name, error))?;
            let named = node.output.iter().zip(outputs).filter(|(name, _)| !name.is_empty());
            names.extend(named.map(|(name, datum)| (&**name, datum)));
        }
        Ok(())
    }

    /// Outputs to go on with, if the node has failed for something that acl lacks.
    fn stand_ins(&mut self, node: &proto::Node, name: &str, error: Error) -> Result<Outputs> {
        let place = format!("node {name:?}");
        // A stand-in is a tensor even if it stands for a sequence, which its reader then refuses.
        let may_follow_from_lack = !self.lacking.is_empty()
            && structured::rule(canonical_domain(&node.domain), &node.op_type).is_some();
        if error.kind() == ErrorKind::Unsupported {
            self.lacking.note(&full_name(node).escape_debug().to_string(), &error, &place);
            self.lacking.has_nodes = true;
        } else if !may_follow_from_lack {
            return Err(error).within(place);
        }
        Ok(vec![Some(self.stand_in().into()); node.output.len()])
    }

    fn node(&mut self, node: &'a proto::Node, scope: Scope<'a, '_>) -> Result<Outputs> {
        let mut call = self.call(node, scope)?;
        let (domain, frame) = (canonical_domain(&node.domain), scope.frame);
        if let Some(factory) = self.options.factory(domain, &node.op_type) {
            let (mut node, opset) = (self.on_tensors(call)?, frame.opsets.get(domain).copied());
            let outputs = registered::translate(&mut node, scope.name, opset, factory)?;
            return Ok(outputs.into_iter().map(|value| Some(value.into())).collect());
        }
        if let Some((function, opsets)) =
            self.functions.get(&[&*node.domain, &node.op_type, &node.overload])
        {
            return self.function(function, opsets, call);
        }
        call.opset = match frame.opset {
            // What the operators of other domains do depends on no standard opset.
            _ if domain != operators::STANDARD => OLDEST_OPSET,
            None => bail!("the model does not say which opset it uses"),
            // Not has had one version, so a model of nothing else may claim the first opset.
            Some(opset @ ..OLDEST_OPSET) if node.op_type != "Not" => {
                return Err(Error::unsupported(format_args!(
                    "of opset {opset}, older than {OLDEST_OPSET}"
                )));
            }
            Some(opset) => opset,
        };
        let Some(rule) = structured::rule(domain, &node.op_type) else {
            return self.built_in(node, call);
        };
        if node.op_type != "Identity" {
            self.refuse_small_types(call.inputs.iter().flatten())?;
        }
        let outputs = rule(self, &mut call)?;
        call.attributes.finish()?;
        ensure!(outputs.len() >= node.output.len(), "it has {} outputs", outputs.len());
        Ok(outputs.into_iter().map(Some).collect())
    }

    /// The node's inputs and attributes, with what their names stand for.
    fn call<'c>(&mut self, node: &'a proto::Node, scope: Scope<'a, 'c>) -> Result<Call<'a, 'c>> {
        let input = |name: &String| match scope.names.get(&**name) {
            _ if name.is_empty() => Ok(None),
            Some(datum) => Ok(datum.clone()),
            None => bail!("nothing makes its input {name:?}"),
        };
        let inputs = node.input.iter().map(input).collect::<Result<_>>()?;
        let attributes = node.attribute.iter().filter_map(|attribute| {
            let value = match &*attribute.ref_attr_name {
                "" => attribute,
                name => scope.frame.attributes.get(name)?,
            };
            Some((&*attribute.name, value))
        });
        let attributes = Attributes(attributes.collect());
        for (_, proto::Attribute { s, ints, strings, .. }) in &attributes.0 {
            // Operators keep copies of these.
            self.growth
                .add((s.len() + size_of_val(&ints[..]) + size_of_val(&strings[..])) as u64)?;
        }
        Ok(Call { inputs, attributes, outputs: &node.output, opset: OLDEST_OPSET, scope })
    }

    fn built_in(&mut self, node: &proto::Node, call: Call<'a, '_>) -> Result<Outputs> {
        let row = operators::find(&node.domain, &node.op_type)?;
        let mut translation = self.on_tensors(call)?;
        let outputs = row.translate(&mut translation)?;
        translation.finish(outputs.len())?;
        Ok(outputs.into_iter().map(|value| Some(value.into())).collect())
    }

    /// The node of an operator whose inputs are all tensors.
    fn on_tensors(&mut self, call: Call<'a, '_>) -> Result<Node<'_, 's>> {
        let mut node = self.builder();
        let inputs = (0..call.inputs.len()).map(|at| call.optional_tensor(&mut node, at));
        let inputs = inputs.collect::<Result<Inputs<_>>>()?;
        let Call { attributes, outputs, opset, .. } = call;
        Ok(Node { inputs, attributes, outputs, opset, ..node })
    }

    fn function(
        &mut self,
        function: &'a proto::Function,
        opsets: &'a Opsets<'a>,
        Call { inputs, mut attributes, scope, .. }: Call<'a, '_>,
    ) -> Result<Outputs> {
        let depth = scope.frame.depth + 1;
        ensure!(depth <= MAX_CALL_DEPTH, "functions nest over {MAX_CALL_DEPTH} deep, or recurse");
        let proto::Function { input, output, attribute_proto, .. } = function;
        self.count_edges(input.len() + output.len() + attribute_proto.len())?;
        attributes.0.extend(attribute_proto.iter().map(|default| (&*default.name, default)));
        let opset = opsets.get(operators::STANDARD).copied().or(scope.frame.opset);
        let inputs = inputs.into_iter().chain(std::iter::repeat(None));
        let mut names: Names<'a> = input.iter().map(|name| &**name).zip(inputs).collect();
        let frame = Frame { opsets, opset, attributes: &attributes, depth };
        self.nodes(&function.node, &mut names, &frame)?;
        Ok(output.iter().map(|name| names.get(&**name).cloned().flatten()).collect())
    }
}
