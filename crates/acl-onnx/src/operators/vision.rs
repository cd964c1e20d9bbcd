//! Operators that resample images.

use acl_core::Result;
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::{
    GridSampleOptions, Interpolation, PadMode, RoiMethod, RoiPoolOptions, Rounding,
};

use super::layers::{pooling, sliding};
use super::table::{Table, direct};
use crate::node::Node;

pub(super) const OPERATORS: Table = &[
    direct("Col2Im", |node| Ok(Op::Vision(VisionOp::Col2Im(sliding(node)?)))),
    direct("GridSample", |node| Ok(Op::Vision(VisionOp::GridSample(grid_sample(node)?)))),
    direct("MaxUnpool", |node| Ok(Op::Vision(VisionOp::MaxUnpool(pooling(node)?)))),
    direct("RoiAlign", |node| Ok(Op::Vision(VisionOp::RoiAlign(roi_align(node)?)))),
];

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
