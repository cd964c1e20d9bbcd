//! Softmax and the normalisations.

use acl_core::{Error, Result};
use acl_graph::Value;
use acl_graph::internal::ports::SRC;
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::{
    BatchNormOptions, GroupNormOptions, LayerNormOptions, LrnOptions, Norm, NormalizeOptions,
    SoftmaxOptions,
};

use crate::node::{Node, Translation};

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let op = match operator {
        "BatchNormalization" => {
            let options = BatchNormOptions::default().epsilon(epsilon(node)?);
            let (momentum, training) =
                (node.float("momentum", 0.9)?, node.flag("training_mode", false)?);
            if !node.flag("spatial", true)? || (!training && node.output_count() > 1) {
                return Err(Error::unsupported(
                    "in the training or per-element modes of old opsets",
                ));
            }
            Op::BatchNorm(if training { options.training(momentum) } else { options })
        }
        "GroupNormalization" => Op::GroupNorm(
            GroupNormOptions::new(node.size("num_groups", None)?).epsilon(epsilon(node)?),
        ),
        "InstanceNormalization" => {
            Op::GroupNorm(GroupNormOptions::instance().epsilon(epsilon(node)?))
        }
        "LayerNormalization" => {
            let options = LayerNormOptions::new(node.int("axis", -1)?).epsilon(epsilon(node)?);
            Op::LayerNorm(options.statistics(node.output_count() > 1))
        }
        "LpNormalization" => {
            let norm = match node.int("p", 2)? {
                1 => Norm::L1,
                2 => Norm::L2,
                p => return Err(Error::unsupported(format_args!("with p {p}"))),
            };
            Op::Vision(VisionOp::Normalize(NormalizeOptions::new(norm, [node.int("axis", -1)?])))
        }
        "LRN" => {
            let options =
                LrnOptions::new(node.size("size", None)?).alpha(node.float("alpha", 1e-4)?);
            Op::Lrn(options.beta(node.float("beta", 0.75)?).bias(node.float("bias", 1.0)?))
        }
        "MeanVarianceNormalization" => {
            let axes: &[i64] = node.attribute("axes")?.unwrap_or(&[0, 2, 3]);
            let axes: Vec<_> = axes.iter().map(|&axis| axis as isize).collect();
            let options = NormalizeOptions::new(Norm::MeanDeviation, axes)
                .epsilon(node.float("epsilon", 1e-9)?);
            Op::Vision(VisionOp::Normalize(options))
        }
        "RMSNormalization" => Op::LayerNorm(rms_options(node)?),
        // ONNX Runtime has it in the standard domain.
        "SimplifiedLayerNormalization" => return simplified_norm(node).map(Some),
        "Softmax" | "LogSoftmax" => {
            let flatten = node.opset < 13;
            let options = SoftmaxOptions::new(node.int("axis", if flatten { 1 } else { -1 })?);
            Op::Softmax { options: options.log(operator == "LogSoftmax"), flatten }
        }
        _ => return Ok(None),
    };
    // Statistics are always kept in f32 or better.
    node.ignore::<i64>("stash_type")?;
    node.emit(op).map(Some)
}

fn rms_options(node: &mut Node<'_, '_>) -> Result<LayerNormOptions> {
    Ok(LayerNormOptions::rms(node.int("axis", -1)?).epsilon(epsilon(node)?))
}

/// The result has the type of the scale.
fn simplified_norm(node: &mut Node<'_, '_>) -> Result<Vec<Value>> {
    let options = rms_options(node)?;
    node.ignore::<i64>("stash_type")?;
    let (src, scale) = (node.input(SRC)?, node.input(SRC.nth(1))?);
    let is_narrow = node.constant(scale).is_some_and(|it| it.view().info().data_type().size() == 2);
    let src = if is_narrow { src } else { node.add(Op::Widen, &[src]) };
    let result = node.add(Op::LayerNorm(options), &[src, scale]);
    Ok(vec![node.add(Op::CastLike, &[result, scale])])
}

fn epsilon(node: &mut Node<'_, '_>) -> Result<f32> {
    node.float("epsilon", 1e-5)
}
