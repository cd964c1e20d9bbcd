//! Random graphs agree with their nodes run one at a time: with the optimiser and without, at
//! other sizes than they were compiled for, and on extreme values.

mod floats;
mod quantized;

use acl_graph::{CompileOptions, Tensor, Value};

use crate::tape::Tape;

/// Replays of each graph, on other inputs.
const REPLAYS: usize = 3;

/// The seeds to try. `ACL_SEEDS` multiplies their number.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("ACL_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

/// Checks the last of `values` and a few others, first as they are and then with the float inputs
/// that `elements` makes, of other sizes. It counts the replays whose sizes fit together.
fn check(
    mut tape: Tape,
    values: &[Value],
    elements: impl Fn(&mut Tape, &[usize]) -> Tensor,
) -> usize {
    let mut outputs = vec![values[values.len() - 1]];
    outputs.extend(values.iter().filter(|_| tape.rng.usize(..8) == 0));
    let options =
        if tape.rng.usize(..4) > 0 { tape.present_sizes() } else { CompileOptions::default() };
    let optimize = tape.rng.usize(..5) > 0;
    let model = tape.compile(&outputs, &options.optimize(optimize));
    tape.check_runs(&model, &outputs);

    let floats =
        tape.feeds().iter().filter(|feed| tape.expected(feed.value).info().data_type().is_float());
    let floats: Vec<_> = floats.map(|it| (it.value, tape.shape(it.value), it.symbolic)).collect();
    let replay = |_: &usize| {
        // Equal sizes usually change alike, so that most sums and products still fit.
        let mut sizes: [usize; 8] = std::array::from_fn(|size| size);
        for size in &mut sizes[2..] {
            *size = tape.rng.choice([0, 1, 2, 5, *size, *size, *size, *size]).unwrap();
        }
        let mut tensors = Vec::new();
        for (value, mut shape, symbolic) in floats.clone() {
            for size in shape.iter_mut().take(symbolic) {
                let alike = sizes.get(*size).copied().unwrap_or(*size);
                *size = if tape.rng.usize(..6) == 0 { tape.rng.usize(1..4) } else { alike };
            }
            tensors.push((value, elements(&mut tape, &shape)));
        }
        let fits = tape.replay(tensors).is_ok();
        if fits {
            tape.check_runs(&model, &outputs);
        } else {
            // It may fail, or have dropped the node that does. It must not panic.
            model.run(&tape.views()).ok();
        }
        fits
    };
    (0..REPLAYS).filter(replay).count()
}

/// A recent value, usually.
fn pick(tape: &mut Tape, values: &[Value]) -> Value {
    let recent = if tape.rng.usize(..4) > 0 { values.len() - 1 } else { 0 };
    values[tape.rng.usize(recent..values.len())]
}

/// The shape of `src`, now and then with some sizes of one.
fn broadcast_shape(tape: &mut Tape, src: Value) -> Vec<usize> {
    let shape = tape.shape(src).into_iter();
    shape.map(|size| if tape.rng.usize(..5) == 0 { 1 } else { size }).collect()
}
