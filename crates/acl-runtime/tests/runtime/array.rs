//! Row-major f64 arrays for references, and a harness that runs an operator on them every way.

use std::sync::Arc;

use acl_core::{bf16, f16};
use acl_runtime::{
    Alias, Bool, Context, DataType, Operator, Quantization, Tensor, TensorInfo, TensorPack,
};

use crate::faulty::Fickle;

/// The exact values of a tensor.
#[derive(Clone, Debug)]
pub struct Array {
    pub data_type: DataType,
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    pub quantization: Option<Quantization>,
}

/// Every index of `shape`, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = shape.to_vec();
        for dim in index.iter_mut().rev() {
            (*dim, flat) = (flat % *dim, flat / *dim);
        }
        index
    })
}

/// Runs `property` on generators of this many seeds. `ACL_SEEDS=100` takes a hundred times as many.
pub fn for_each_seed(count: u64, property: impl Fn(&mut fastrand::Rng)) {
    let factor = std::env::var("ACL_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    for seed in 0..count * factor {
        println!("seed {seed}");
        property(&mut fastrand::Rng::with_seed(seed));
    }
}

/// A size that is small, or else near a multiple of the length of a vector.
pub fn random_size(rng: &mut fastrand::Rng) -> usize {
    if rng.bool() {
        rng.usize(1..7)
    } else {
        rng.choice([8, 16, 32, 64]).unwrap() + rng.usize(..5) - 2
    }
}

/// A shape of this rank with at most `limit` elements.
pub fn random_shape(rng: &mut fastrand::Rng, rank: usize, limit: usize) -> Vec<usize> {
    let mut shape: Vec<_> = (0..rank).map(|_| random_size(rng)).collect();
    while shape.iter().product::<usize>() > limit {
        shape[rng.usize(..rank)] = rng.usize(1..4);
    }
    shape
}

/// The value at every index of `shape`, in row-major order.
pub fn each(shape: &[usize], value: impl Fn(&[usize]) -> f64) -> Vec<f64> {
    indices(shape).map(|index| value(&index)).collect()
}

/// Evaluates `$body` with `$to` and `$from` converting between f64 and the type's elements.
macro_rules! with_conversions {
    ($data_type:expr, $to:ident, $from:ident => $body:expr) => {
        with_conversions!($data_type, $to, $from, $body;
            U8 u8, I8 i8, U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64, F32 f32, F64 f64)
    };
    ($data_type:expr, $to:pat, $from:pat, $body:expr; $($variant:ident $type:ty),+) => {
        match $data_type {
            $(DataType::$variant => {
                let ($to, $from) = (|x: f64| x as $type, |x: $type| x as f64);
                $body
            })+
            DataType::F16 => { let ($to, $from) = (f16::from_f64, f16::to_f64); $body }
            // `bf16::from_f64` ignores the low 32 bits, and so takes near ties for ties.
            DataType::Bf16 => { let ($to, $from) = (|x: f64| bf16::from_f32(x as f32), bf16::to_f64); $body }
            _ => {
                let $to = |x: f64| Bool::from(x != 0.0);
                let $from = |x: Bool| f64::from(u8::from(bool::from(x)));
                $body
            }
        }
    };
}

impl Array {
    /// The values, rounded to the type.
    pub fn new(data_type: DataType, shape: &[usize], values: &[f64]) -> Self {
        let round = |&x: &f64| with_conversions!(data_type, to, from => from(to(x)));
        let values = values.iter().map(round).collect();
        Self { data_type, shape: shape.to_vec(), values, quantization: None }
    }

    pub fn row(data_type: DataType, values: &[f64]) -> Self {
        Self::new(data_type, &[values.len()], values)
    }

    /// f32 between -2 and 2.
    pub fn random(shape: &[usize], seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let values: Vec<_> = (0..shape.iter().product()).map(|_| rng.f64() * 4.0 - 2.0).collect();
        Self::new(DataType::F32, shape, &values)
    }

    pub fn map(&self, data_type: DataType, f: impl Fn(f64) -> f64) -> Self {
        Self::new(data_type, &self.shape, &self.values.iter().map(|&x| f(x)).collect::<Vec<_>>())
    }

    pub fn info(&self) -> TensorInfo {
        quantized(TensorInfo::new(&self.shape, self.data_type).unwrap(), self.quantization.as_ref())
    }

    /// The element that broadcasts to `index`.
    pub fn at(&self, index: &[usize]) -> f64 {
        let index = &index[index.len() - self.shape.len()..];
        self.values[self.shape.iter().zip(index).fold(0, |flat, (dim, i)| flat * dim + i % dim)]
    }

    /// The elements that differ from `index` only along `axes`.
    pub fn slice(&self, index: &[usize], axes: &[usize]) -> Vec<f64> {
        let dims: Vec<_> = axes.iter().map(|&axis| self.shape[axis]).collect();
        let mut index = index.to_vec();
        let at = |along: Vec<usize>| {
            axes.iter().zip(along).for_each(|(&axis, i)| index[axis] = i);
            self.at(&index)
        };
        indices(&dims).map(at).collect()
    }

    /// Axis `i` of the result is axis `order[i]` of this.
    pub fn permuted(&self, order: &[usize]) -> Self {
        let values = self.slice(&vec![0; order.len()], order);
        Self {
            data_type: self.data_type,
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            values,
            quantization: None,
        }
    }

    pub fn tensor(&self, arrangement: usize) -> Tensor {
        let mut tensor = Tensor::zeros(arrange(&self.info(), arrangement)).unwrap();
        let mut view = tensor.view_mut();
        with_conversions!(self.data_type, to, _from => {
            let mut values = self.values.iter();
            for mut row in view.rows_mut().unwrap() {
                row.iter_mut().for_each(|x| *x = to(*values.next().unwrap()));
            }
        });
        tensor
    }
}

pub fn values(tensor: &Tensor) -> Vec<f64> {
    with_conversions!(tensor.info().data_type(), _to, from => {
        tensor.to_vec().unwrap().into_iter().map(from).collect()
    })
}

pub fn quantized(info: TensorInfo, quantization: Option<&Quantization>) -> TensorInfo {
    quantization.cloned().into_iter().try_fold(info, TensorInfo::with_quantization).unwrap()
}

/// Row-major, channels-last, column-major, or backwards with gaps.
fn arrange(info: &TensorInfo, arrangement: usize) -> TensorInfo {
    let info =
        quantized(TensorInfo::new(info.shape(), info.data_type()).unwrap(), info.quantization());
    let mut order: Vec<_> = (0..info.rank()).collect();
    match arrangement {
        1 if info.rank() > 1 => order[1..].rotate_left(1),
        2 => order.reverse(),
        3 => {
            let strides: Vec<_> = info.strides().iter().map(|stride| -2 * stride).collect();
            let offset = 2 * info.shape().iter().map(|dim| dim.max(&1)).product::<usize>();
            return info.with_strides(&strides, offset).unwrap();
        }
        _ => {}
    }
    info.with_memory_order(&order).unwrap()
}

fn execute(
    op: &dyn Operator,
    ctx: &Context,
    inputs: &[Tensor],
    mut outputs: Vec<Tensor>,
    aliases: &[Alias],
) -> Vec<Vec<f64>> {
    let infos = |tensors: &[Tensor]| tensors.iter().map(|t| t.info().clone()).collect::<Vec<_>>();
    let bytes = op.workspace_size(&infos(inputs), &infos(&outputs), ctx.threads()).unwrap();
    let mut workspace = vec![POISON; bytes];
    let lends = ctx.scheduler().name() != Fickle::NAME;
    let is_listed = |index: &usize| aliases.iter().all(|alias| alias.input != *index);
    let views: Vec<_> =
        (0..inputs.len()).filter(is_listed).map(|index| inputs[index].view()).collect();
    let mut results: Vec<_> = outputs.iter_mut().map(Tensor::view_mut).collect();
    let pack = TensorPack::new(&views, &mut results);
    let pack = if lends { pack.with_workspace(&mut workspace) } else { pack };
    match aliases {
        [] => op.execute(ctx, pack),
        [Alias::FIRST] => op.execute_in_place(ctx, pack),
        _ => op.execute_aliased(ctx, pack, aliases),
    }
    .unwrap();
    outputs.iter().map(values).collect()
}

/// Makes NaNs, and integers with every bit set.
pub const POISON: u8 = 0xff;

pub fn full_of(byte: u8, info: TensorInfo) -> Tensor {
    let mut tensor = Tensor::zeros(info).unwrap();
    tensor.as_bytes_mut().fill(byte);
    tensor
}

thread_local! {
    /// One thread, and the others to compare it with. A pool that tests shared would be too busy.
    static CONTEXTS: (Context, [Context; 4]) = {
        let with = |threads| Context::builder().threads(threads).build().unwrap();
        let fickle = Context::builder().scheduler(Arc::new(Fickle::default())).build().unwrap();
        (with(1), [with(3), with(2), with(8), fickle])
    };
}

/// Runs `op` with its tensors arranged in several ways, on 1, 2, 3 and 8 threads and on a changing
/// number, and with its aliases. Every output must be within `tolerance` of `expected`, relative
/// to one or more, and have the same bits for any count of threads.
#[track_caller]
pub fn check(op: &dyn Operator, inputs: &[&Array], expected: &[&[f64]], tolerance: f64) {
    check_as(op, inputs, TensorInfo::clone, expected, |e| tolerance * e.abs().max(1.0));
}

/// Like [`check`], with the outputs that `retype` makes of the usual ones, and any tolerance.
#[track_caller]
pub fn check_as(
    op: &dyn Operator,
    inputs: &[&Array],
    retype: impl Fn(&TensorInfo) -> TensorInfo,
    expected: &[&[f64]],
    tolerance: impl Fn(f64) -> f64,
) {
    check_from(POISON, op, inputs, retype, expected, tolerance);
}

/// Like [`check`], for an operator that counts its results and leaves the rest of its outputs as
/// they are, which here is zero.
#[track_caller]
pub fn check_counted(op: &dyn Operator, inputs: &[&Array], expected: &[&[f64]], tolerance: f64) {
    check_from(0, op, inputs, TensorInfo::clone, expected, |e| tolerance * e.abs().max(1.0));
}

/// The outputs are full of the byte `start` before each run.
#[track_caller]
fn check_from(
    start: u8,
    op: &dyn Operator,
    inputs: &[&Array],
    retype: impl Fn(&TensorInfo) -> TensorInfo,
    expected: &[&[f64]],
    tolerance: impl Fn(f64) -> f64,
) {
    let (one, many) = CONTEXTS.with(Clone::clone);
    let ways = [
        (0, 0, &many[..]),
        (1, 1, &many[..1]),
        (2, 0, &many[1..2]),
        (0, 3, &many[2..3]),
        (3, 1, &many[3..]),
    ];
    for (from, to, contexts) in ways {
        let tensors: Vec<_> = inputs.iter().map(|input| input.tensor(from)).collect();
        let infos: Vec<_> = tensors.iter().map(|tensor| tensor.info().clone()).collect();
        let output_infos: Vec<_> = op.output_infos(&infos).unwrap().iter().map(&retype).collect();
        assert!(output_infos.iter().all(TensorInfo::is_dense));
        let outputs = || -> Vec<_> {
            output_infos.iter().map(|info| full_of(start, arrange(info, to))).collect()
        };
        let mut runs = vec![execute(op, &one, &tensors, outputs(), &[])];
        let bits = |run: &[Vec<f64>]| run.concat().iter().map(|x| x.to_bits()).collect::<Vec<_>>();
        for ctx in contexts {
            let threaded = execute(op, ctx, &tensors, outputs(), &[]);
            assert!(bits(&runs[0]) == bits(&threaded), "{op:?} differs on {:?}", ctx.scheduler());
        }
        // Each alias alone, and then with those after it.
        let singles = op.aliases().chunks(1);
        for aliases in
            singles.chain((0..op.aliases().len()).rev().skip(1).map(|at| &op.aliases()[at..]))
        {
            let fits = |it: &Alias| inputs[it.input].info() == arrange(&output_infos[it.output], 0);
            if aliases.iter().all(fits) {
                let mut outputs = outputs();
                aliases.iter().for_each(|it| outputs[it.output] = inputs[it.input].tensor(to));
                runs.push(execute(op, &contexts[0], &tensors, outputs, aliases));
            }
        }
        for run in runs {
            assert!(run.iter().map(Vec::len).eq(expected.iter().map(|values| values.len())));
            for (i, (y, e)) in run.concat().into_iter().zip(expected.concat()).enumerate() {
                let close = e.is_finite() && (y - e).abs() <= tolerance(e);
                assert!(
                    close || y == e || y.is_nan() && e.is_nan(),
                    "{op:?} on {infos:?}, output arranged as {to}: element {i} is {y}, not {e}"
                );
            }
        }
    }
}
