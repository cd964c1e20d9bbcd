//! `acl inspect`.

use std::io::Write;

use anyhow::{Context, Result};

use crate::feeds::SampleInputs;
use crate::network::Network;
use crate::terminal::printable;

/// Show a model's inputs and outputs, and the steps that it is optimised to
#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    inputs: SampleInputs,
}

/// What is assumed of a symbolic dimension other than the batch. It suits images and sequences.
const ASSUMED_SIZE: usize = 64;

impl Inspect {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let (ctx, graph) = (self.network.execution.context()?, self.network.load()?);
        writeln!(out, "Inputs")?;
        for input in graph.inputs() {
            writeln!(out, "  {}", printable(input))?;
        }
        let feeds = self
            .inputs
            .feeds(&graph, |axis| self.network.usual_size(axis).or(Some(ASSUMED_SIZE)))?;
        let (model, views) = (self.network.compile(&ctx, graph, &feeds)?, feeds.views());
        let fed: Vec<_> = views.iter().map(|(name, v)| format!("{name}: {}", v.info())).collect();
        let fed = printable(fed.join(", "));
        let plan = model.plan(&views);
        let plan =
            plan.with_context(|| format!("cannot plan for {fed} (see --dim and --inputs)"))?;

        writeln!(out, "\nOutputs for {fed}")?;
        for (name, info) in model.output_names().zip(&plan.outputs) {
            writeln!(out, "  {}: {info}", printable(name))?;
        }
        Ok(writeln!(out, "\nSteps\n{plan}")?)
    }
}
