//! What `acl inspect` shows to people.

use std::io::{Result, Write};

use acl_graph::{Dim, Metadata, TensorInfo};
use acl_onnx::internal::{Declared, Description};

use super::Planned;
use crate::terminal::{printable, with_causes};

/// Some files keep a whole vocabulary in one property.
const LONGEST_PROPERTY: usize = 200;

pub(super) fn write_description(out: &mut impl Write, description: &Description) -> Result<()> {
    let Description { inputs, outputs, metadata, opsets, operators } = description;
    let opsets = opsets.iter().map(|(domain, version)| format!("{domain} {version}"));
    let operators = operators.iter().map(|(name, count)| format!("{count:5}  {name}"));
    let sections: [(_, Vec<_>); 5] = [
        ("Inputs", inputs.iter().map(declared).collect()),
        ("Outputs", outputs.iter().map(declared).collect()),
        ("Metadata", metadata_lines(metadata)),
        ("Opsets", opsets.collect()),
        ("Operators", operators.collect()),
    ];
    for (title, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        write_section(out, title, lines)?;
    }
    Ok(())
}

pub(super) fn write_plan(out: &mut impl Write, planned: &Planned) -> Result<()> {
    let title = format!("Outputs for {}", listed(&planned.inputs));
    write_section(out, &title, &Vec::from_iter(planned.outputs.iter().map(named)))?;
    writeln!(out, "Steps\n{}", planned.plan)
}

pub(super) fn write_obstacle(out: &mut impl Write, error: &anyhow::Error) -> Result<()> {
    writeln!(out, "Not planned\n  {}", printable(with_causes(error)))?;
    writeln!(out, "  Give sizes with --dim, and inputs whose elements decide shapes with --inputs.")
}

pub(super) fn listed(tensors: &[(String, TensorInfo)]) -> String {
    Vec::from_iter(tensors.iter().map(named)).join(", ")
}

fn write_section(out: &mut impl Write, title: &str, lines: &[String]) -> Result<()> {
    writeln!(out, "{}", printable(title))?;
    lines.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    writeln!(out)
}

fn named((name, info): &(String, TensorInfo)) -> String {
    format!("{name}: {info}")
}

fn declared(Declared { name, type_name, dims }: &Declared) -> String {
    match dims.as_ref().map(|dims| Vec::from_iter(dims.iter().map(Dim::to_string))) {
        Some(dims) => format!("{name}: {type_name}[{}]", dims.join(", ")),
        None => format!("{name}: {type_name} of any shape"),
    }
}

fn metadata_lines(metadata: &Metadata) -> Vec<String> {
    let producer = format!("{} {}", metadata.producer, metadata.producer_version);
    let version = if metadata.version == 0 { String::new() } else { metadata.version.to_string() };
    let fields = [
        ("name", &*metadata.name),
        ("description", &metadata.description),
        ("domain", &metadata.domain),
        ("version", &version),
        ("producer", producer.trim()),
    ];
    let fields = fields.into_iter().filter(|(_, text)| !text.is_empty());
    let properties = metadata.properties.iter().map(|(key, text)| (&**key, &**text));
    let line = |(key, text): (&str, &str)| match text.char_indices().nth(LONGEST_PROPERTY) {
        Some((end, _)) => format!("{key}: {}... (--json has the rest)", &text[..end]),
        None => format!("{key}: {text}"),
    };
    fields.chain(properties).map(line).collect()
}
