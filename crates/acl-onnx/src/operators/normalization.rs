//! Softmax and the normalisations.

use acl_core::{Error, Result};
use acl_graph::internal::ports::SRC;
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::{
    BatchNormOptions, GroupNormOptions, LayerNormOptions, LrnOptions, Norm, NormalizeOptions,
    SoftmaxOptions,
};

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    direct("BatchNormalization", batch_norm),
    direct("GroupNormalization", |node| {
        let options = GroupNormOptions::new(node.size("num_groups", None)?);
        Ok(Op::GroupNorm(options.epsilon(epsilon(node)?)))
    }),
    direct("InstanceNormalization", |node| {
        Ok(Op::GroupNorm(GroupNormOptions::instance().epsilon(epsilon(node)?)))
    }),
    direct("LayerNormalization", layer_norm),
    direct("LogSoftmax", |node| softmax(node, true)),
    direct("LpNormalization", lp_norm),
    direct("LRN", lrn),
    direct("MeanVarianceNormalization", mean_variance),
    direct("RMSNormalization", |node| Ok(Op::LayerNorm(rms_options(node)?))),
    // ONNX Runtime has it in the standard domain.
    expanded("SimplifiedLayerNormalization", simplified_norm),
    direct("Softmax", |node| softmax(node, false)),
];

fn batch_norm(node: &mut Node<'_, '_>) -> Result<Op> {
    let options = BatchNormOptions::default().epsilon(epsilon(node)?);
    let (momentum, training) = (node.float("momentum", 0.9)?, node.flag("training_mode", false)?);
    if !node.flag("spatial", true)? || (!training && node.output_count() > 1) {
        return Err(Error::unsupported("in the training or per-element modes of old opsets"));
    }
    Ok(Op::BatchNorm(if training { options.training(momentum) } else { options }))
}

fn layer_norm(node: &mut Node<'_, '_>) -> Result<Op> {
    let options = LayerNormOptions::new(node.int("axis", -1)?).epsilon(epsilon(node)?);
    Ok(Op::LayerNorm(options.statistics(node.output_count() > 1)))
}

fn lp_norm(node: &mut Node<'_, '_>) -> Result<Op> {
    let norm = match node.int("p", 2)? {
        1 => Norm::L1,
        2 => Norm::L2,
        p => return Err(Error::unsupported(format_args!("with p {p}"))),
    };
    Ok(Op::Vision(VisionOp::Normalize(NormalizeOptions::new(norm, [node.int("axis", -1)?]))))
}

fn lrn(node: &mut Node<'_, '_>) -> Result<Op> {
    let options = LrnOptions::new(node.size("size", None)?).alpha(node.float("alpha", 1e-4)?);
    Ok(Op::Lrn(options.beta(node.float("beta", 0.75)?).bias(node.float("bias", 1.0)?)))
}

fn mean_variance(node: &mut Node<'_, '_>) -> Result<Op> {
    let axes: &[i64] = node.attribute("axes")?.unwrap_or(&[0, 2, 3]);
    let axes: Vec<_> = axes.iter().map(|&axis| axis as isize).collect();
    let options =
        NormalizeOptions::new(Norm::MeanDeviation, axes).epsilon(node.float("epsilon", 1e-9)?);
    Ok(Op::Vision(VisionOp::Normalize(options)))
}

fn softmax(node: &mut Node<'_, '_>, log: bool) -> Result<Op> {
    let flatten = node.opset < 13;
    let options = SoftmaxOptions::new(node.int("axis", if flatten { 1 } else { -1 })?);
    Ok(Op::Softmax { options: options.log(log), flatten })
}

fn rms_options(node: &mut Node<'_, '_>) -> Result<LayerNormOptions> {
    Ok(LayerNormOptions::rms(node.int("axis", -1)?).epsilon(epsilon(node)?))
}

/// The result has the type of the scale.
fn simplified_norm(node: &mut Node<'_, '_>) -> Translation {
    let options = rms_options(node)?;
    let (src, scale) = (node.input(SRC)?, node.input(SRC.nth(1))?);
    let is_narrow = node.constant(scale).is_some_and(|it| it.view().info().data_type().size() == 2);
    let src = if is_narrow { src } else { node.add(Op::Widen, &[src]) };
    let result = node.add(Op::LayerNorm(options), &[src, scale]);
    Ok(vec![node.add(Op::CastLike, &[result, scale])])
}

fn epsilon(node: &mut Node<'_, '_>) -> Result<f32> {
    // Statistics are always kept in f32 or better.
    node.ignore::<i64>("stash_type")?;
    node.float("epsilon", 1e-5)
}
