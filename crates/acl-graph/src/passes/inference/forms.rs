//! The types and sizes of a node's outputs in any run that succeeds, from those of its inputs.
//!
//! Lowering tells a node's shapes for one guess. These rules tell which of its sizes are fixed or
//! equal to others, and they carry on where lowering cannot, as after a computed size.

use acl_core::{DataType, Layout, MAX_RANK};
use acl_runtime::ops::Indexing;

use super::Sample;
use super::size::{Size, Unknowns};
use super::types::output_type;
use crate::ir::ports::{self, Port, SRC};
use crate::ir::{Draw, Inputs, Op, QuantizedOp, RandomOp, RotaryTables, VisionOp};
use crate::lower::views::shape_axes;
use crate::slot::resolved;

pub(super) struct Form {
    pub data_type: DataType,
    /// They are there if the rank is certain.
    pub sizes: Option<Vec<Size>>,
}

pub(super) struct Rules<'a> {
    pub inputs: &'a Inputs<Sample>,
    pub unknowns: &'a Unknowns,
}

impl Rules<'_> {
    /// Those of the first so many of a node's `outputs`, as far as rules tell their types.
    pub(super) fn forms(&self, op: &Op, outputs: usize) -> Vec<Form> {
        let type_of = |port| Some(self.inputs.get(port)?.slot.info.data_type());
        let first = self.sizes(op);
        let form = |at: usize| {
            let sizes = match *op {
                Op::Split { axis } => first.as_ref().and_then(|all| self.part(all, axis, at)),
                Op::Recurrent(_) => self.recurrent(at),
                Op::Quantized(QuantizedOp::DynamicQuantize) if at > 0 => Some(Vec::new()),
                Op::Attention(_) if at > 0 => Some(self.unknown(4)),
                Op::TopK { .. } => first.clone(),
                _ => first.clone().filter(|_| at == 0),
            };
            Some(Form { data_type: output_type(op, at, &type_of)?, sizes })
        };
        (0..outputs).map_while(form).collect()
    }

    /// Number `at` of the parts that a tensor is split into.
    fn part(&self, whole: &[Size], axis: isize, at: usize) -> Option<Vec<Size>> {
        let length = self.list(ports::split::SIZES).and_then(|it| it.get(at).cloned());
        let length = self.or_fresh(length.filter(Size::is_never_negative));
        Some(replaced(whole, self.axis(axis)?, length))
    }

    /// Those of the sequence, which comes first, or of a last state.
    fn recurrent(&self, output: usize) -> Option<Vec<Size>> {
        let [steps, batch, _] = self.of(SRC)? else { return None };
        let [directions, _, width] = self.of(ports::recurrent::HIDDEN_WEIGHTS)? else {
            return None;
        };
        Some([steps, directions, batch, width].into_iter().skip(output.min(1)).cloned().collect())
    }

    /// Those of the first output.
    fn sizes(&self, op: &Op) -> Option<Vec<Size>> {
        match *op {
            Op::Reshape { allow_zero } => return self.reshaped(allow_zero),
            Op::Range => return Some(vec![self.unknowns.fresh()]),
            Op::Shape { start, end } => {
                let count = self.of(SRC).map(|src| shape_axes(src.len(), start, end).len().into());
                return Some(vec![self.or_fresh(count)]);
            }
            Op::OnQuantized { ref op, .. } => {
                let inputs = &self.inputs.before(ports::on_quantized::SOURCE_SCALE);
                return Rules { inputs, ..*self }.sizes(op);
            }
            // The source has as many axes as the weights.
            Op::Conv(_) | Op::ConvTranspose(_) if self.of(SRC).is_none() => {
                return self.with_residual(self.unknown(self.of(ports::layer::WEIGHTS)?.len()));
            }
            _ => {}
        }
        let src = self.of(SRC)?;
        let (rank, with_last) =
            (src.len(), |last| Some(replaced(src, src.len().checked_sub(1)?, last)));
        let has_channels_first =
            rank > 2 && self.inputs.get(SRC)?.slot.info.layout() == Layout::Nchw;
        let only_first = |kept: usize| {
            Vec::from_iter(
                (0..rank).map(|axis| self.or_fresh(src.get(axis).filter(|_| axis < kept).cloned())),
            )
        };
        match *op {
            Op::Identity
            | Op::Split { .. }
            | Op::Scatter(_)
            | Op::ReverseSequence { .. }
            | Op::Trilu { .. }
            | Op::Unary(_)
            | Op::Activation(_)
            | Op::Cast(_)
            | Op::CastLike
            | Op::BitCast(_)
            | Op::Widen
            | Op::Hardmax { .. }
            | Op::CumSum { .. }
            | Op::Softmax { .. }
            | Op::BatchNorm(_)
            | Op::GroupNorm(_)
            | Op::Lrn(_)
            | Op::Random(RandomOp { draw: Draw::Like(_), .. })
            | Op::RotaryEmbedding(_, RotaryTables::OfPairs | RotaryTables::TellingSize)
            | Op::Quantized(
                QuantizedOp::Annotate(_)
                | QuantizedOp::Quantize(..)
                | QuantizedOp::Dequantize(..)
                | QuantizedOp::DynamicQuantize
                | QuantizedOp::Round(_),
            ) => Some(src.to_vec()),
            Op::LayerNorm(_)
            | Op::Binary(_)
            | Op::Gate(_)
            | Op::Snake
            | Op::Select
            | Op::RotaryEmbedding(_, RotaryTables::OfElements) => {
                let mut all = self.inputs.present().map(|input| input.sizes.as_deref());
                all.try_fold(Vec::new(), |sizes, other| Some(self.broadcast(&sizes, other?)))
            }
            Op::Pad(_)
            | Op::Tile
            | Op::Resize(_)
            | Op::DynamicResize { .. }
            | Op::DepthToSpace { .. }
            | Op::SpaceToDepth { .. }
            | Op::Quantized(QuantizedOp::LookUp) => Some(only_first(0)),
            Op::Pool(_) if has_channels_first => Some(only_first(2)),

            Op::NonZero if rank > 0 => Some(vec![rank.into(), self.unknowns.fresh()]),
            Op::Random(RandomOp { draw: Draw::Classes(samples), .. }) => with_last(samples.into()),
            Op::Vision(VisionOp::Stft { one_sided }) => {
                let frame_len = match self.inputs.has(ports::stft::FRAME_LENGTH) {
                    true => self.list(ports::stft::FRAME_LENGTH),
                    false => self.of(ports::stft::WINDOW),
                };
                let frame_len = frame_len.and_then(|it| it.first()?.fixed());
                let bins = frame_len.map(|len| if one_sided { len / 2 + 1 } else { len }.into());
                let (batch, frames) = (src.first()?.clone(), self.unknowns.fresh());
                Some(vec![batch, frames, self.or_fresh(bins), 2i64.into()])
            }
            Op::Expand => Some(self.broadcast(src, &self.sizes_in(ports::expand::SHAPE)?)),
            Op::Transpose(None) => Some(src.iter().rev().cloned().collect()),
            Op::Transpose(Some(ref order)) => {
                order.iter().map(|&it| src.get(it).cloned()).collect()
            }
            Op::TransposeMatrices => {
                let mut sizes = src.to_vec();
                sizes[rank.saturating_sub(2)..].reverse();
                Some(sizes)
            }
            Op::Flatten { axis } => {
                let at = if axis == rank as isize { rank } else { self.axis(axis)? };
                Some([&src[..at], &src[at..]].map(|it| self.or_fresh(Size::product(it))).into())
            }
            Op::Squeeze => {
                let axes = self.axes(ports::squeeze::AXES, rank).filter(|it| !it.is_empty())?;
                Some(without(src, &axes))
            }
            Op::Unsqueeze => {
                let rank = rank + self.list(ports::squeeze::AXES)?.len();
                let (axes, mut rest) =
                    (self.axes(ports::squeeze::AXES, rank)?, src.iter().cloned());
                (0..rank)
                    .map(|it| if axes.contains(&it) { Some(one()) } else { rest.next() })
                    .collect()
            }
            Op::Slice => Some(self.sliced(src).unwrap_or_else(|| only_first(0))),
            Op::Concat { axis } => self.joined(axis),
            Op::Gather(Indexing::Slices { axis }) => {
                let axis = self.axis(axis)?;
                Some([&src[..axis], self.of(ports::gather::INDICES)?, &src[axis + 1..]].concat())
            }
            Op::Gather(Indexing::Elements { .. }) => {
                Some(self.of(ports::gather::INDICES)?.to_vec())
            }
            Op::Gather(Indexing::Coordinates { batch_axes }) => {
                let (depth, points) = self.of(ports::gather::INDICES)?.split_last()?;
                let indexed = batch_axes.checked_add(depth.fixed()?.try_into().ok()?)?;
                Some([points, src.get(indexed..)?].concat())
            }
            Op::TopK { axis, .. } => Some(replaced(src, self.axis(axis)?, self.unknowns.fresh())),
            Op::ArgReduce(options) => {
                Some(reduced(src, &[self.axis(options.axis)?], options.keep_dims))
            }
            Op::Reduce { keep_dims, .. } => {
                let axes = self.axes(ports::reduce::AXES, rank).filter(|it| !it.is_empty())?;
                Some(reduced(src, &axes, keep_dims))
            }

            Op::Determinant => Some(src[..rank.checked_sub(2)?].to_vec()),
            Op::MatMul => self.product(src, self.of(ports::mat_mul::RIGHT)?),
            Op::FullyConnected(_) => {
                self.with_residual(with_last(self.of(ports::layer::WEIGHTS)?.first()?.clone())?)
            }
            Op::Quantized(QuantizedOp::BlockMatMul(format, _)) => {
                self.with_residual(with_last(format.outputs.into())?)
            }
            Op::Quantized(QuantizedOp::DequantizeBlocks { bits, .. }) => {
                with_last(src.last()?.times(&(8 / bits).into())?)
            }
            Op::Conv(_) if has_channels_first => {
                let channels = self.of(ports::layer::WEIGHTS)?.first()?.clone();
                self.with_residual(replaced(&only_first(1), 1, channels))
            }
            Op::ConvTranspose(_) => Some(only_first(1)),

            Op::Attention(_) => {
                let values = self.of(ports::attention::VALUE)?.last().filter(|_| rank == 4);
                with_last(self.or_fresh(values.cloned()))
            }
            Op::SplitHeads(count) => match src {
                [batch, length, width] => {
                    let size = self.or_fresh(width.over(&count.into()));
                    Some(vec![batch.clone(), count.into(), length.clone(), size])
                }
                _ => Some(src.to_vec()),
            },
            Op::RepeatHeads(times) => Some(replaced(src, 1, src.get(1)?.times(&times.into())?)),
            Op::CacheUpdate { axis, .. } => {
                let update = self.of(ports::cache_update::UPDATE)?;
                Some(replaced(update, resolved(axis, update.len())?, self.unknowns.fresh()))
            }
            _ => None,
        }
    }

    fn reshaped(&self, allow_zero: bool) -> Option<Vec<Size>> {
        let (src, port) = (self.of(SRC), ports::reshape::SHAPE);
        let Some(target) = self.list(port) else { return self.sizes_in(port) };
        let size = |(axis, size): (usize, &Size)| match src.map(|it| it.get(axis)) {
            _ if !size.is_never_negative() => None,
            // A zero that has no size to copy is an error.
            _ if allow_zero || size.fixed() > Some(0) => Some(size.clone()),
            Some(None) => Some(size.clone()),
            Some(Some(copied)) => Some(self.unknowns.unless_zero(size, copied)),
            None => None,
        };
        let mut sizes = Vec::from_iter(target.iter().enumerate().map(size));
        if let Some(axis) = target.iter().position(|size| size.is(-1)) {
            sizes[axis] = Some(one());
            let others = sizes.iter().map(Option::as_ref).collect::<Option<Vec<_>>>();
            sizes[axis] = src
                .zip(others)
                .and_then(|(src, others)| Size::product(src)?.over(&Size::product(others)?));
        }
        Some(sizes.into_iter().map(|size| self.or_fresh(size)).collect())
    }

    fn sliced(&self, src: &[Size]) -> Option<Vec<Size>> {
        use ports::slice::{AXES, ENDS, STARTS, STEPS};
        let axes = match self.inputs.has(AXES) {
            true => self.axes(AXES, src.len())?,
            false => (0..self.sizes_in(STARTS)?.len()).collect(),
        };
        let mut sizes = src.to_vec();
        for (at, &axis) in axes.iter().enumerate() {
            let number = |port| self.list(port)?.get(at)?.fixed();
            let step = if self.inputs.has(STEPS) { number(STEPS) } else { Some(1) };
            let length = match (number(STARTS), number(ENDS), step, src.get(axis)?.fixed()) {
                (Some(0), Some(i64::MAX), Some(1), _) => Some(src[axis].clone()),
                (Some(start), Some(end), Some(1), Some(size)) => {
                    let [start, end] = [start, end].map(|i| if i < 0 { i + size } else { i });
                    Some((end.clamp(0, size) - start.clamp(0, size)).max(0).into())
                }
                _ => None,
            };
            sizes[axis] = self.or_fresh(length);
        }
        Some(sizes)
    }

    /// The other sizes of an empty part mean nothing, so a size is known only if all agree, or if
    /// its part is never empty.
    fn joined(&self, axis: isize) -> Option<Vec<Size>> {
        let parts = self.inputs.present().map(|part| part.sizes.as_deref());
        let parts = parts.collect::<Option<Vec<_>>>()?;
        let rank = parts.iter().map(|part| part.len()).max()?;
        let axis = resolved(axis, rank).filter(|_| parts.iter().all(|part| part.len() == rank))?;
        let filled = parts.iter().find(|part| part[axis].fixed() > Some(0));
        let size = |at: usize| match filled {
            _ if at == axis => parts.iter().try_fold(Size::default(), |sum, it| sum.plus(&it[at])),
            Some(filled) => Some(filled[at].clone()),
            None => parts.iter().all(|it| it[at] == parts[0][at]).then(|| parts[0][at].clone()),
        };
        Some((0..rank).map(|at| self.or_fresh(size(at))).collect())
    }

    fn product(&self, left: &[Size], right: &[Size]) -> Option<Vec<Size>> {
        let ([left @ .., rows, _], [right @ .., _, columns]) = (left, right) else { return None };
        Some([self.broadcast(left, right), vec![rows.clone(), columns.clone()]].concat())
    }

    fn with_residual(&self, sizes: Vec<Size>) -> Option<Vec<Size>> {
        match self.inputs.get(ports::layer::RESIDUAL) {
            Some(residual) => Some(self.broadcast(&sizes, residual.sizes.as_ref()?)),
            None => Some(sizes),
        }
    }

    fn broadcast(&self, a: &[Size], b: &[Size]) -> Vec<Size> {
        let (rank, one) = (a.len().max(b.len()), one());
        let size = |sizes: &[Size], axis: usize| {
            (axis + sizes.len()).checked_sub(rank).map_or(&one, |at| &sizes[at]).clone()
        };
        (0..rank).map(|axis| self.unknowns.broadcast(&size(a, axis), &size(b, axis))).collect()
    }

    fn of(&self, port: Port) -> Option<&[Size]> {
        self.inputs.get(port)?.sizes.as_deref()
    }

    fn list(&self, port: Port) -> Option<&[Size]> {
        self.inputs.get(port)?.elements.as_deref()
    }

    /// The sizes that an input lists, if their number is fixed.
    fn sizes_in(&self, port: Port) -> Option<Vec<Size>> {
        let count = usize::try_from(Size::product(self.of(port)?)?.fixed()?).ok()?;
        let listed = |at: usize| self.list(port)?.get(at).filter(|it| it.is_never_negative());
        let size = |at| self.or_fresh(listed(at).cloned());
        (count <= MAX_RANK).then(|| (0..count).map(size).collect())
    }

    fn axis(&self, axis: isize) -> Option<usize> {
        resolved(axis, self.of(SRC)?.len())
    }

    fn axes(&self, port: Port, rank: usize) -> Option<Vec<usize>> {
        self.list(port)?.iter().map(|axis| resolved(axis.fixed()?.try_into().ok()?, rank)).collect()
    }

    fn unknown(&self, rank: usize) -> Vec<Size> {
        (0..rank).map(|_| self.unknowns.fresh()).collect()
    }

    fn or_fresh(&self, size: Option<Size>) -> Size {
        size.unwrap_or_else(|| self.unknowns.fresh())
    }
}

fn one() -> Size {
    1i64.into()
}

fn replaced(sizes: &[Size], axis: usize, size: Size) -> Vec<Size> {
    let mut sizes = sizes.to_vec();
    sizes[axis] = size;
    sizes
}

fn without(sizes: &[Size], axes: &[usize]) -> Vec<Size> {
    (0..sizes.len()).filter(|axis| !axes.contains(axis)).map(|axis| sizes[axis].clone()).collect()
}

fn reduced(sizes: &[Size], axes: &[usize], keep_dims: bool) -> Vec<Size> {
    match keep_dims {
        true => axes.iter().fold(sizes.to_vec(), |sizes, &axis| replaced(&sizes, axis, one())),
        false => without(sizes, axes),
    }
}
