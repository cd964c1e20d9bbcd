//! Nodes that draw random numbers.

use acl_runtime::ops::{Generator, RandomOptions};

use super::graph::{Graph, Value};
use crate::ir::{Draw, Op, RandomOp};

/// Nodes that draw new numbers in each run, and in each iteration of a loop.
///
/// With a `seed`, or else with [that of the model](crate::CompileOptions::seed), the n-th run of a
/// node draws the same numbers whenever the graph is compiled.
impl Graph {
    /// Numbers in the shape of `like`. See [`Random`](acl_runtime::ops::Random).
    ///
    /// ```
    /// use acl_graph::ops::Distribution;
    /// use acl_graph::{Context, Graph};
    ///
    /// let mut graph = Graph::new();
    /// let like = graph.list(&[0.0f32; 4]);
    /// let noise = graph.random(like, Distribution::Normal { mean: 0.0, deviation: 1.0 }, None);
    /// graph.output("noise", noise);
    ///
    /// let model = graph.compile(&Context::default())?;
    /// assert_ne!(model.run(&[])?[0].as_slice::<f32>()?, model.run(&[])?[0].as_slice::<f32>()?);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn random(
        &mut self,
        like: Value,
        options: impl Into<RandomOptions>,
        seed: Option<u64>,
    ) -> Value {
        self.draw(like, Draw::Like(options.into()), seed)
    }

    /// See [`Multinomial`](acl_runtime::ops::Multinomial).
    pub fn multinomial(&mut self, logits: Value, samples: usize, seed: Option<u64>) -> Value {
        self.draw(logits, Draw::Classes(samples), seed)
    }

    fn draw(&mut self, src: Value, draw: Draw, seed: Option<u64>) -> Value {
        let generator = seed.map_or_else(Generator::default, Generator::new);
        self.add(Op::Random(RandomOp { draw, generator, is_seeded: seed.is_some() }), [src])
    }
}
