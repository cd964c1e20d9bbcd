//! The output stage of one run, worked out from the scales and zero points of its tensors.

use std::ops::Range;

use acl_core::{DataType, Quantization, Result, TensorInfo};
use acl_kernels::Activation;
use acl_kernels::internal::{
    ACTIVATION, ActivationKernel, Block, BlockMut, Encoding, FINISH, FinishKernel, OutputStage,
    RowCorrection, Sums,
};

use super::types::can_exceed;
use super::{NarrowFilter, Operands};
use crate::Context;
use crate::numeric::convert;
use crate::ops::{Adjacent, InF32};
use crate::workspace::{Workspace, bytes_for};

/// How a kernel's sums differ from those of factors with their zero points taken away.
pub(super) struct Corrections<'a> {
    pub(super) sums: Sums,
    /// The zero point of the left-hand side as the kernel sees it.
    pub(super) lhs_zero_point: i32,
    /// What was added to each weight, and the sum of each column afterwards.
    pub(super) columns: Option<(i32, &'a [i32])>,
}

impl Corrections<'_> {
    pub(super) const NONE: Self =
        Self { sums: Sums::WholeFloats, lhs_zero_point: 0, columns: None };
}

pub(super) struct Output<'a> {
    finish: FinishKernel,
    activate: ActivationKernel,
    /// Unless it is a clamp.
    activation: Option<Activation>,
    stage: OutputStage<'a>,
    /// Those of the weights as the kernel sees them, unless all are zero.
    zero_points: Option<&'a [i32]>,
    /// The steps of the result in a real unit.
    steps: f32,
}

impl<'a> Output<'a> {
    pub(super) fn workspace_size(outputs: usize) -> usize {
        4 * bytes_for::<f32>(outputs)
    }

    pub(super) fn new<'w: 'a>(
        ctx: &Context,
        filter: &NarrowFilter,
        operands: &Operands<'w>,
        (weights, corrections): (&TensorInfo, Corrections<'_>),
        dst: &TensorInfo,
        workspace: &mut Workspace<'w>,
    ) -> Result<Self> {
        let (outputs, depth) =
            (filter.shape.outputs(), filter.shape.taps() * filter.shape.group_inputs);
        let [(src_scale, _), (dst_scale, _)] =
            [operands.src.info(), dst].map(|info| Encoding::of(info).scale_and_zero_point());
        let quantization = weights.quantization();

        let multipliers = workspace.take::<f32>(outputs)?;
        spread(multipliers, quantization.map_or(&[1.0], Quantization::scales), |scale| {
            // Scales of zero can make it 0 / 0, which quantises to the zero point.
            let multiplier = src_scale * scale / dst_scale * filter.scale;
            let is_void = multiplier.is_nan() && !filter.scale.is_nan();
            if is_void { 0.0 } else { multiplier.clamp(f32::MIN, f32::MAX) }
        });

        let (offsets, mut zero_points) = (workspace.take::<i32>(outputs)?, None);
        offsets.fill(0);
        if let Some((shift, column_sums)) = corrections.columns {
            let given = quantization.map_or(&[0][..], Quantization::zero_points);
            if given.iter().fold(0, |any, zero| any | (zero + shift)) != 0 {
                let shifted = workspace.take(outputs)?;
                spread(shifted, given, |zero| zero + shift);
                zero_points = Some(&*shifted);
            }
            // After a ReLU it is zero, which saves most layers this pass.
            if corrections.lhs_zero_point != 0 {
                spread(offsets, zero_points.unwrap_or(&[0]), |zero| {
                    zero.wrapping_mul(depth as i32)
                });
                for (offset, &sum) in offsets.iter_mut().zip(column_sums) {
                    *offset = offset.wrapping_sub(sum).wrapping_mul(corrections.lhs_zero_point);
                }
            }
        }

        let (mut bias, mut big_bias) = (None, None);
        match operands.bias.clone() {
            Some(given) if given.info().data_type() == DataType::I32 => {
                let given = Adjacent::All.read(ctx, given, workspace)?.as_slice::<i32>()?;
                // A bound that is at most twice too large, and much quicker to find.
                let largest = given.iter().fold(0, |bound, bias| bound | bias.unsigned_abs());
                let room = (i32::MAX as u32).saturating_sub(largest).into();
                if can_exceed(room, operands.src.info(), weights, depth) {
                    big_bias = Some(given);
                } else {
                    offsets
                        .iter_mut()
                        .zip(given)
                        .for_each(|(offset, &bias)| *offset = offset.wrapping_add(bias));
                }
            }
            Some(given) => {
                let given = InF32::ALL.read(ctx, given, workspace)?.as_slice::<f32>()?;
                let scaled = workspace.take(outputs)?;
                spread(scaled, given, |bias| bias / dst_scale);
                bias = Some(&*scaled);
            }
            None => {}
        }

        let clamp = operands.activation.as_clamp();
        let (low, high) = clamp.unwrap_or((f32::NEG_INFINITY, f32::INFINITY));
        let (low, high) = if dst_scale.is_sign_negative() { (high, low) } else { (low, high) };
        Ok(Self {
            finish: FINISH.select(ctx.cpu()),
            activate: ACTIVATION.select(ctx.cpu()),
            activation: clamp.is_none().then_some(operands.activation),
            stage: OutputStage {
                sums: corrections.sums,
                offsets,
                correction: None,
                big_bias,
                multipliers,
                bias,
                addend: None,
                clamp: (low / dst_scale, high / dst_scale),
            },
            zero_points,
            steps: 1.0 / dst_scale,
        })
    }

    /// Whether [`write`](Self::write) needs the sum of each row of the left-hand side.
    pub(super) fn needs_row_sums(&self) -> bool {
        self.zero_points.is_some()
    }

    /// The kernel and the stage, if they are all that there is to do.
    pub(super) fn single_stage(&self) -> Option<(FinishKernel, &OutputStage<'a>)> {
        (self.activation.is_none() && self.zero_points.is_none())
            .then_some((self.finish, &self.stage))
    }

    /// Turns a block of sums, in columns `cols` of the whole, into that block of the result.
    pub(super) fn write(
        &self,
        mut sums: BlockMut<'_>,
        cols: Range<usize>,
        (row_sums, addend): (&[i32], Option<Block<'_>>),
        mut dst: BlockMut<'_>,
    ) {
        let stage = OutputStage {
            correction: self
                .zero_points
                .map(|all| RowCorrection { zero_points: &all[cols.clone()], row_sums }),
            addend: addend.map(|addend| (addend, self.steps)),
            ..self.stage.part(&[0..0, cols])
        };
        let Some(activation) = &self.activation else {
            return self.finish.run(&stage, Some(sums.as_block()), &mut dst);
        };
        self.finish.run(&stage, None, &mut sums);
        if dst.as_block().data_type() == DataType::F32 {
            return self.activate.run(activation, Some(sums.as_block()), &mut dst);
        }
        self.activate.run(activation, None, &mut sums);
        convert(sums.as_block(), &mut dst);
    }
}

/// Fills `to` from one value, or from one for each of its elements.
fn spread<T: Copy>(to: &mut [T], from: &[T], f: impl Fn(T) -> T) {
    match from {
        &[only] => to.fill(f(only)),
        _ => to.iter_mut().zip(from).for_each(|(y, &x)| *y = f(x)),
    }
}
