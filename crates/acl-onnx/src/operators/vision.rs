//! Operators that resample images.

use acl_core::{Result, bail};
use acl_graph::Deformation;
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::{
    ConvOptions, GridSampleOptions, Interpolation, PadMode, RoiMethod, RoiPoolOptions, Rounding,
};

use super::layers::{convolution, pooling, sliding};
use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    direct("AffineGrid", |node| {
        Ok(Op::Vision(VisionOp::AffineGrid { align_corners: node.flag("align_corners", false)? }))
    }),
    direct("Col2Im", |node| Ok(Op::Vision(VisionOp::Col2Im(sliding(node)?)))),
    expanded("DeformConv", deform_conv),
    direct("GridSample", |node| Ok(Op::Vision(VisionOp::GridSample(grid_sample(node)?)))),
    expanded("MaxRoiPool", max_roi_pool),
    direct("MaxUnpool", |node| Ok(Op::Vision(VisionOp::MaxUnpool(pooling(node)?)))),
    direct("RoiAlign", |node| Ok(Op::Vision(VisionOp::RoiAlign(roi_align(node)?)))),
];

fn deform_conv(node: &mut Node<'_, '_>) -> Translation {
    let ([src, weights, offsets], [.., bias, mask]) =
        (node.required_inputs()?, node.leading_inputs::<5>());
    let deformation = Deformation { offsets, mask, groups: node.size("offset_group", Some(1))? };
    let (sliding, groups) = convolution(node)?;
    let options = ConvOptions::default().sliding(sliding).groups(groups);
    Ok(vec![node.graph.deform_conv(src, weights, bias, deformation, &options)])
}

fn max_roi_pool(node: &mut Node<'_, '_>) -> Translation {
    let ([src, table], size) = (node.required_inputs()?, node.sizes("pooled_shape")?);
    let [height, width] = size[..] else {
        bail!("pooled_shape is {size:?}, but must be two sizes")
    };
    let options = RoiPoolOptions::new(RoiMethod::Max, [height, width]);
    let options = options.scale(node.float("spatial_scale", 1.0)?);
    let columns = node.graph.list(&[1i64, 4]);
    let [images, boxes] = node.graph.split(table, 1, Some(columns));
    let images = node.graph.squeeze(images, &[1]);
    Ok(vec![node.graph.roi_pool(src, boxes, images, &options)])
}

fn grid_sample(node: &mut Node<'_, '_>) -> Result<GridSampleOptions> {
    let (linear, cubic) = (Interpolation::Linear, Interpolation::Cubic { a: -0.75 });
    let modes = [
        ("linear", linear),
        ("bilinear", linear),
        ("nearest", Interpolation::Nearest(Rounding::HalfEven)),
        ("cubic", cubic),
        ("bicubic", cubic),
    ];
    let align_corners = node.flag("align_corners", false)?;
    let mirror = if align_corners { PadMode::Reflect } else { PadMode::Symmetric };
    let borders = [("zeros", PadMode::Constant), ("border", PadMode::Edge), ("reflection", mirror)];
    Ok(GridSampleOptions::default()
        .interpolation(node.choice("mode", &modes)?)
        .border(node.choice("padding_mode", &borders)?)
        .align_corners(align_corners))
}

fn roi_align(node: &mut Node<'_, '_>) -> Result<RoiPoolOptions> {
    let shifts = [("half_pixel", true), ("output_half_pixel", false)];
    let half_pixel = node.opset >= 16 && node.choice("coordinate_transformation_mode", &shifts)?;
    let samples = node.size("sampling_ratio", Some(0))?;
    let modes = [
        ("avg", RoiMethod::Align { samples, half_pixel }),
        ("max", RoiMethod::AlignMax { samples, half_pixel }),
    ];
    let size = [node.size("output_height", Some(1))?, node.size("output_width", Some(1))?];
    let options = RoiPoolOptions::new(node.choice("mode", &modes)?, size);
    Ok(options.scale(node.float("spatial_scale", 1.0)?))
}
