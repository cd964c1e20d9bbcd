//! A small graph with the tensors to feed it and those to expect.

use acl_graph::{CompileOptions, Context, DataType, Element, Graph, Plan, Result, Tensor, Value};

#[derive(Default)]
pub struct Feeds {
    inputs: Vec<(String, Tensor)>,
    expected: Vec<Tensor>,
}

impl Feeds {
    /// An input, so that what reads it is not folded.
    pub fn input<T: Element>(&mut self, graph: &mut Graph, data: &[T], shape: &[usize]) -> Value {
        let name = format!("in{}", self.inputs.len());
        let value = graph.input(&name, T::DATA_TYPE, shape.iter().copied());
        self.inputs.push((name, Tensor::from_slice(data, shape).unwrap()));
        value
    }

    pub fn expect<T: Element>(
        &mut self,
        graph: &mut Graph,
        value: Value,
        data: &[T],
        shape: &[usize],
    ) {
        graph.output(&format!("out{}", self.expected.len()), value);
        self.expected.push(Tensor::from_slice(data, shape).unwrap());
    }
}

pub fn constant<T: Element>(graph: &mut Graph, data: &[T], shape: &[usize]) -> Value {
    graph.constant(Tensor::from_slice(data, shape).unwrap())
}

/// Checks the outputs with the optimiser off and on, and gives the optimised plan.
pub fn check(build: impl Fn(&mut Graph, &mut Feeds)) -> Plan {
    run(&build, false).unwrap();
    run(&build, true).unwrap()
}

/// The error of compiling or running.
pub fn refusal(build: impl Fn(&mut Graph, &mut Feeds)) -> String {
    run(&build, true).unwrap_err().to_string()
}

fn run(build: &impl Fn(&mut Graph, &mut Feeds), optimize: bool) -> Result<Plan> {
    let (mut graph, mut feeds) = (Graph::new(), Feeds::default());
    build(&mut graph, &mut feeds);
    let ctx = Context::builder().threads(1).build()?;
    let model = graph.compile_with(&ctx, &CompileOptions::default().optimize(optimize))?;
    let views = Vec::from_iter(feeds.inputs.iter().map(|(name, it)| (name.as_str(), it.view())));
    for ((name, got), expected) in model.run(&views)?.iter().zip(&feeds.expected) {
        assert_eq!(got.info().to_string(), expected.info().to_string(), "{name}");
        if expected.info().data_type() == DataType::F32 {
            let (got, expected) = (got.to_vec::<f32>()?, expected.to_vec::<f32>()?);
            let is_close = got.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-5);
            assert!(is_close, "{name} is {got:?}, not {expected:?}");
        } else {
            assert_eq!(got.as_bytes(), expected.as_bytes(), "{name}");
        }
    }
    model.plan(&views)
}
