//! The output stage of a low-precision run, from the scales and zero points of its tensors.
//!
//! With `a` and `b` as the kernel sees them, and `za` and `zb` their zero points,
//! `Σ(a - za)(b - zb) = Σab - za (Σb - depth zb) - zb Σa`. The sums of `b` are taken when it is
//! packed. The kernel takes those of `a`, which are needed only if the weights are not symmetric.

use acl_kernels::internal::{Addend, Block, Encoding, IntegerTerms, OutputStage, Word};
use bytemuck::cast_slice_mut;

use super::method::Operands;
use super::types::can_exceed;
use crate::operator::prelude::*;

/// How a kernel's sums differ from those of factors with their zero points taken away.
pub(super) struct Corrections<'a> {
    /// As the kernel sees it.
    pub src_zero_point: i32,
    /// What was added to each weight, and the sum of each column afterwards.
    pub weight_shift: i32,
    pub column_sums: &'a [i32],
    /// What the kernel adds to the sums of each column.
    pub excess: &'a [i32],
    /// With the padding, where `a` is `za`.
    pub depth: usize,
}

/// The words that [`output_stage`] takes: four terms for each output, in whole cache lines.
pub(super) fn terms_len(outputs: usize) -> usize {
    outputs.next_multiple_of(16).saturating_mul(4)
}

/// Whether a tensor is no matrix with a row for each pixel, as the stage wants it.
pub(super) fn has_uneven_rows(info: &TensorInfo) -> bool {
    as_matrix(info).ok().and_then(|shape| info.try_reshape(shape)).is_none()
}

fn as_matrix(info: &TensorInfo) -> Result<Shape> {
    let cols = info.shape()[info.rank() - 1];
    Shape::new([info.element_count() / cols, cols])
}

/// The stage for `scale` times the sums of `operands`, whose terms it writes to `room`.
pub(super) fn output_stage<'a>(
    operands: &Operands<TensorView<'a>>,
    weights: &TensorInfo,
    scale: f32,
    corrections: Option<Corrections<'_>>,
    dst: &TensorInfo,
    room: &'a mut [Word],
) -> Result<OutputStage<'a>> {
    let (src, matrix) = (operands.src.info(), as_matrix(dst)?);
    let [src_scale, dst_scale] = [src, dst].map(|it| Encoding::of(it).scale_and_zero_point().0);
    let mut terms =
        room.chunks_exact_mut(terms_len(matrix[1]) / 4).map(|term| &mut term[..matrix[1]]);
    let mut next_term = || terms.next().expect("there is room for four");

    let multipliers = cast_slice_mut(next_term());
    spread(multipliers, weights.quantization().map_or(&[1.0], Quantization::scales), |weight| {
        // Scales of zero can make it 0 / 0, which quantises to the zero point.
        let multiplier = src_scale * weight / dst_scale * scale;
        if !(src_scale.is_finite() && weight.is_finite()) {
            return multiplier;
        }
        let is_void = multiplier.is_nan() && (!scale.is_nan() || dst.data_type().is_integer());
        if is_void { 0.0 } else { multiplier.clamp(f32::MIN, f32::MAX) }
    });

    let offsets = cast_slice_mut(next_term());
    offsets.fill(0);
    let is_integer = src.data_type().is_integer();
    let corrections = corrections.filter(|_| is_integer);
    let zero_points = corrections.and_then(|it| it.apply(weights, offsets, next_term()));

    let (mut bias, mut big_bias) = (None, None);
    match &operands.bias {
        Some(given) if given.info().data_type() == DataType::I32 => {
            big_bias = fold_bias(given.as_slice()?, src, weights, offsets);
        }
        Some(given) => {
            let steps = cast_slice_mut(next_term());
            spread(steps, given.as_slice::<f32>()?, |bias| bias / dst_scale);
            bias = Some(&*steps);
        }
        None => {}
    }

    let addend = operands.addend.as_ref().filter(|_| operands.residual_sum.is_none());
    let addend = addend.map(|addend| addend.reshape(matrix)).transpose()?;
    let clamp = operands.activation.as_clamp();
    let (low, high) = clamp.unwrap_or((f32::NEG_INFINITY, f32::INFINITY));
    let (low, high) = if dst_scale.is_sign_negative() { (high, low) } else { (low, high) };
    Ok(OutputStage {
        integers: is_integer.then_some(IntegerTerms { offsets, zero_points, big_bias }),
        multipliers,
        bias,
        addend: addend.map(|it| Addend { values: Block::at(&it, &[]), factor: 1.0 / dst_scale }),
        clamp: (low / dst_scale, high / dst_scale),
        activation: clamp.is_none().then_some(operands.activation),
    })
}

impl Corrections<'_> {
    /// Writes `-za (Σb - depth zb) - excess` to `offsets`, and returns each `zb` unless all are zero.
    fn apply<'a>(
        &self,
        weights: &TensorInfo,
        offsets: &mut [i32],
        room: &'a mut [Word],
    ) -> Option<&'a [i32]> {
        let given = weights.quantization().map_or(&[0][..], Quantization::zero_points);
        let is_symmetric = given.iter().fold(0, |any, zero| any | (zero + self.weight_shift)) == 0;
        let zero_points = (!is_symmetric).then(|| {
            let shifted = cast_slice_mut(room);
            spread(shifted, given, |zero| zero + self.weight_shift);
            &*shifted
        });
        // After a ReLU it is zero, which saves most layers this pass.
        if self.src_zero_point != 0 {
            let depth = self.depth as i32;
            spread(offsets, zero_points.unwrap_or(&[0]), |zero| zero.wrapping_mul(depth));
            for (offset, &sum) in offsets.iter_mut().zip(self.column_sums) {
                *offset = offset.wrapping_sub(sum).wrapping_mul(self.src_zero_point);
            }
        }
        for (offset, &excess) in offsets.iter_mut().zip(self.excess) {
            *offset = offset.wrapping_sub(excess);
        }
        zero_points
    }
}

/// Adds `bias` to the offsets, or else returns it, if a sum with it could overflow.
fn fold_bias<'a>(
    bias: &'a [i32],
    src: &TensorInfo,
    weights: &TensorInfo,
    offsets: &mut [i32],
) -> Option<&'a [i32]> {
    // A bound that is at most twice too large, and much quicker to find.
    let largest = bias.iter().fold(0, |bound, bias| bound | bias.unsigned_abs());
    let headroom = (i32::MAX as u32).saturating_sub(largest).into();
    if can_exceed(headroom, src, weights, weights.element_count() / bias.len()) {
        return Some(bias);
    }
    offsets.iter_mut().zip(bias).for_each(|(offset, &bias)| *offset = offset.wrapping_add(bias));
    None
}

/// Fills `to` from one value, or from one for each of its elements.
fn spread<T: Copy>(to: &mut [T], from: &[T], f: impl Fn(T) -> T) {
    match from {
        &[only] => to.fill(f(only)),
        _ => to.iter_mut().zip(from).for_each(|(y, &x)| *y = f(x)),
    }
}
