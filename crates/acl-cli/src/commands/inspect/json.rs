//! What `acl inspect --json` tells programs.

use acl_graph::{Dim, TensorInfo};
use acl_onnx::internal::{Declared, Description};
use anyhow::Result;
use serde_json::{Value, json};

use super::Planned;
use crate::profile::step_json;
use crate::terminal::with_causes;

pub(super) fn report(description: &Description, planned: &Result<Planned>) -> Value {
    let Description { inputs, outputs, metadata, opsets, operators } = description;
    json!({
        "inputs": Value::from_iter(inputs.iter().map(declared)),
        "outputs": Value::from_iter(outputs.iter().map(declared)),
        "metadata": {
            "name": metadata.name,
            "description": metadata.description,
            "domain": metadata.domain,
            "version": metadata.version,
            "producer": metadata.producer,
            "producer_version": metadata.producer_version,
            "properties": metadata.properties,
        },
        "opsets": opsets,
        "operators": operators,
        "plan": planned.as_ref().ok().map(plan),
        "not_planned": planned.as_ref().err().map(with_causes),
    })
}

fn declared(Declared { name, type_name, dims }: &Declared) -> Value {
    let dim = |dim: &Dim| match dim {
        Dim::Fixed(size) => Value::from(*size),
        named => named.to_string().into(),
    };
    let shape = dims.as_ref().map(|dims| Value::from_iter(dims.iter().map(dim)));
    json!({ "name": name, "type": type_name, "shape": shape })
}

fn plan(Planned { inputs, outputs, plan }: &Planned) -> Value {
    let tensor = |(name, info): &(String, TensorInfo)| {
        let (data_type, shape) = (info.data_type().to_string(), info.shape().to_vec());
        json!({ "name": name, "type": data_type, "shape": shape })
    };
    json!({
        "inputs": Value::from_iter(inputs.iter().map(tensor)),
        "outputs": Value::from_iter(outputs.iter().map(tensor)),
        "steps": Value::from_iter(plan.steps.iter().map(step_json)),
        "flops": plan.flops(),
        "arena_bytes": plan.arena_bytes,
        "workspace_bytes": plan.workspace_bytes,
    })
}
