//! `acl inspect`.

mod guesses;
mod json;
mod text;

use std::io::Write;

use acl_graph::{Context, DataType, Dim, Model, Plan, TensorInfo};
use acl_onnx::internal::{Declared, Description};
use anyhow::{Context as _, Error, Result};
use guesses::{FIRST_GUESS, Guess, OTHER_GUESSES};

use crate::feeds::{Feeds, Given, SampleInputs};
use crate::network::Network;
use crate::terminal::printable_json;

/// Show a model's inputs, outputs and operators, and the steps that it is optimised to
#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    network: Network,
    #[command(flatten)]
    inputs: SampleInputs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A model that has compiled, and the inputs that it was compiled for.
struct Compiled {
    model: Model,
    given: Given,
    feeds: Result<Feeds>,
}

/// A plan, and the tensors that it is for.
struct Planned {
    inputs: Vec<(String, TensorInfo)>,
    outputs: Vec<(String, TensorInfo)>,
    plan: Plan,
}

impl Inspect {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let ctx = self.network.execution.context()?;
        let mut description = self.network.describe()?.unwrap_or_default();
        let compiled = self.compile(&ctx, FIRST_GUESS);
        if let Ok(Compiled { model, .. }) = &compiled {
            add_inferred(&mut description, model);
        }
        if !self.json {
            // Planning runs loops, which may take long on inputs that are made up.
            text::write_description(out, &description)?;
            out.flush()?;
        }

        // Inputs that were made up may be why there is no plan, and that is not the model's fault.
        let needs_plan = compiled.as_ref().map_or(true, |it| it.given.is_complete());
        let planned = compiled.and_then(|compiled| self.plan(&ctx, compiled));
        match &planned {
            _ if self.json => {
                writeln!(out, "{}", printable_json(&json::report(&description, &planned)))?
            }
            Ok(planned) => text::write_plan(out, planned)?,
            Err(_) if needs_plan => {}
            Err(error) => text::write_obstacle(out, error)?,
        }
        if needs_plan { planned.map(drop) } else { Ok(()) }
    }

    fn compile(&self, ctx: &Context, guess: Guess) -> Result<Compiled> {
        let graph = self.network.load()?;
        let given = self.inputs.read(&Vec::from_iter(graph.inputs().cloned()))?;
        let feeds = self.feeds(&given, guess);
        let model = self.network.compile(ctx, graph, feeds.as_ref().unwrap_or(given.feeds()))?;
        Ok(Compiled { model, given, feeds })
    }

    fn feeds(&self, given: &Given, guess: Guess) -> Result<Feeds> {
        given.completed(|input, axis| self.network.usual_size(axis).or(guess.size(input, axis)))
    }

    /// For the first guess that the model accepts. If there is none, the error is the first one's.
    fn plan(&self, ctx: &Context, Compiled { model, given, feeds }: Compiled) -> Result<Planned> {
        let feeds = feeds?;
        let obstacle: Error = match Planned::new(&model, &feeds) {
            Ok(planned) => return Ok(planned),
            Err(error) => error,
        };
        let mut tried = vec![infos(&feeds)];
        let mut is_accepted = |guess: &Guess| {
            let Ok(feeds) = self.feeds(&given, *guess) else { return false };
            let is_new = !tried.contains(&infos(&feeds));
            tried.push(infos(&feeds));
            is_new && model.plan(&feeds.views()).is_ok()
        };
        let Some(guess) = OTHER_GUESSES.into_iter().find(&mut is_accepted) else {
            return Err(obstacle);
        };
        // Methods are chosen for the sizes that a model is compiled for.
        drop((model, given, feeds));
        let Compiled { model, feeds, .. } = self.compile(ctx, guess)?;
        Planned::new(&model, &feeds?)
    }
}

impl Planned {
    fn new(model: &Model, feeds: &Feeds) -> Result<Self> {
        let inputs = infos(feeds);
        let plan = model.plan(&feeds.views());
        let plan = plan.with_context(|| format!("cannot plan for {}", text::listed(&inputs)))?;
        let outputs = model.output_names().map(String::from).zip(plan.outputs.clone()).collect();
        Ok(Self { inputs, outputs, plan })
    }
}

fn infos(feeds: &Feeds) -> Vec<(String, TensorInfo)> {
    feeds.views().into_iter().map(|(name, view)| (name.into(), view.info().clone())).collect()
}

/// Compiling finds out more about the outputs than most files say.
fn add_inferred(description: &mut Description, model: &Model) {
    let tensor = |name: &str, data_type: Option<DataType>, dims: Option<&[Dim]>| Declared {
        name: name.into(),
        type_name: data_type.map_or("tensor".into(), |it| it.to_string()),
        dims: dims.map(Vec::from),
    };
    description.inputs =
        model.inputs().map(|it| tensor(it.name(), Some(it.data_type()), it.dims())).collect();
    description.outputs =
        model.outputs().map(|it| tensor(it.name(), it.data_type(), it.dims())).collect();
    description.metadata = model.metadata().clone();
}
