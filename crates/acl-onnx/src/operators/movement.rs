//! Operators that join, pad, index or resample.

use acl_core::{DataType, Result, ensure};
use acl_graph::internal::ports::{Port, SRC, pad, resize};
use acl_graph::internal::{Aspect, Inputs, Op};
use acl_graph::ops::{
    BinaryOp, BlockOrder, Coordinates, Indexing, Interpolation, PadMode, ResizeOptions, Rounding,
    ScatterOptions, ScatterReduction,
};

use super::table::{Table, direct};
use crate::node::Node;

const BLOCK_ORDERS: &[(&str, BlockOrder)] =
    &[("DCR", BlockOrder::ChannelsInner), ("CRD", BlockOrder::PixelsInner)];

const PAD_MODES: &[(&str, PadMode)] = &[
    ("constant", PadMode::Constant),
    ("edge", PadMode::Edge),
    ("reflect", PadMode::Reflect),
    ("wrap", PadMode::Wrap),
];

const REDUCTIONS: &[(&str, ScatterReduction)] = &[
    ("none", ScatterReduction::Replace),
    ("add", ScatterReduction::Add),
    ("mul", ScatterReduction::Mul),
    ("max", ScatterReduction::Max),
    ("min", ScatterReduction::Min),
    ("mean", ScatterReduction::Mean),
];

const COORDINATES: &[(&str, Coordinates)] = &[
    ("half_pixel", Coordinates::HalfPixel),
    ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
    ("pytorch_half_pixel", Coordinates::PytorchHalfPixel),
    ("tf_half_pixel_for_nn", Coordinates::TensorFlowHalfPixel),
    ("align_corners", Coordinates::AlignCorners),
    ("asymmetric", Coordinates::Asymmetric),
    ("tf_crop_and_resize", Coordinates::CropAndResize),
];

const ROUNDINGS: &[(&str, Rounding)] = &[
    ("round_prefer_floor", Rounding::HalfDown),
    ("round_prefer_ceil", Rounding::HalfUp),
    ("floor", Rounding::Floor),
    ("ceil", Rounding::Ceil),
];

const ASPECTS: &[(&str, Aspect)] = &[
    ("stretch", Aspect::Stretch),
    ("not_larger", Aspect::NotLarger),
    ("not_smaller", Aspect::NotSmaller),
];

pub(super) const OPERATORS: Table = &[
    direct("CenterCropPad", center_crop_pad),
    direct("Concat", |node| Ok(Op::Concat { axis: node.required::<i64>("axis")? as isize })),
    direct("DepthToSpace", |node| {
        blocks(node).map(|(size, order)| Op::DepthToSpace { size, order })
    }),
    direct("Gather", |node| Ok(Op::Gather(Indexing::Slices { axis: node.int("axis", 0)? }))),
    direct("GatherElements", |node| {
        Ok(Op::Gather(Indexing::Elements { axis: node.int("axis", 0)? }))
    }),
    direct("GatherND", |node| {
        Ok(Op::Gather(Indexing::Coordinates { batch_axes: node.size("batch_dims", Some(0))? }))
    }),
    direct("Pad", padding),
    // Low-precision floats are always counted in a wider type.
    direct("Range", |node| node.ignore::<i64>("stash_type").map(|()| Op::Range)),
    direct("Resize", |node| if node.opset > 10 { resize(node) } else { resize_by_scales(node) }),
    direct("ReverseSequence", reverse_sequence),
    direct("Scatter", scatter_elements),
    direct("ScatterElements", scatter_elements),
    direct("ScatterND", |node| scatter(node, Indexing::Coordinates { batch_axes: 0 })),
    direct("SpaceToDepth", |node| {
        blocks(node).map(|(size, order)| Op::SpaceToDepth { size, order })
    }),
    direct("Tile", |_| Ok(Op::Tile)),
    direct("Trilu", |node| Ok(Op::Trilu { upper: node.flag("upper", true)? })),
    direct("Upsample", resize_by_scales),
];

fn blocks(node: &mut Node<'_, '_>) -> Result<(usize, BlockOrder)> {
    Ok((node.size("blocksize", None)?, node.choice("mode", BLOCK_ORDERS)?))
}

fn padding(node: &mut Node<'_, '_>) -> Result<Op> {
    node.list_as_input("pads", pad::PADS)?;
    match node.float("value", 0.0)? {
        0.0 => {}
        value => {
            let value = node.number_like(value, node.input(SRC)?);
            node.inputs.set(pad::VALUE, value);
        }
    }
    Ok(Op::Pad(node.choice("mode", PAD_MODES)?))
}

fn scatter_elements(node: &mut Node<'_, '_>) -> Result<Op> {
    let axis = node.int("axis", 0)?;
    scatter(node, Indexing::Elements { axis })
}

fn scatter(node: &mut Node<'_, '_>, indexing: Indexing) -> Result<Op> {
    let reduction = node.choice("reduction", REDUCTIONS)?;
    Ok(Op::Scatter(ScatterOptions::new(indexing).reduction(reduction)))
}

fn interpolation(node: &mut Node<'_, '_>, rounding: Rounding) -> Result<ResizeOptions> {
    let choices = [
        ("nearest", Interpolation::Nearest(rounding)),
        ("linear", Interpolation::Linear),
        ("cubic", Interpolation::Cubic { a: node.float("cubic_coeff_a", -0.75)? }),
    ];
    Ok(ResizeOptions::new([], node.choice("mode", &choices)?))
}

fn resize(node: &mut Node<'_, '_>) -> Result<Op> {
    let rounding = node.choice("nearest_mode", ROUNDINGS)?;
    let options = interpolation(node, rounding)?
        .coordinates(node.choice("coordinate_transformation_mode", COORDINATES)?)
        .antialias(node.flag("antialias", false)?)
        .exclude_outside(node.flag("exclude_outside", false)?)
        .extrapolation(node.float("extrapolation_value", 0.0)?);
    if options.coordinates != Coordinates::CropAndResize {
        node.inputs.set(resize::REGION, None);
    }
    let axes = node.attribute::<&[i64]>("axes")?.filter(|axes| !axes.is_empty()).map(Vec::from);
    Ok(Op::DynamicResize {
        options,
        axes,
        aspect: node.choice("keep_aspect_ratio_policy", ASPECTS)?,
    })
}

/// Up to opset 10, the only other input or attribute is the scales.
fn resize_by_scales(node: &mut Node<'_, '_>) -> Result<Op> {
    let scales = match node.attribute::<&[f32]>("scales")? {
        Some(scales) => node.graph.list(scales),
        None => node.input(Port::new(1, "scales"))?,
    };
    node.inputs = Inputs::of([node.input(SRC)?]).with(resize::SCALES, scales);
    let options = interpolation(node, Rounding::Floor)?.shrink_rounding(Rounding::Ceil);
    Ok(Op::DynamicResize {
        options: options.coordinates(Coordinates::Asymmetric),
        axes: None,
        aspect: Aspect::Stretch,
    })
}

/// Negative pads crop. An odd element is added or taken at the end.
fn center_crop_pad(node: &mut Node<'_, '_>) -> Result<Op> {
    let [src, target] = node.required_inputs()?;
    let axes = node.attribute::<&[i64]>("axes")?.map(|axes| node.graph.list(axes));
    let (shape, target) = (node.shape_of(src), node.graph.cast(target, DataType::I64));
    let sizes =
        axes.map_or(shape, |axes| node.graph.gather(shape, axes, Indexing::Slices { axis: 0 }));
    let growth = node.graph.binary(target, sizes, BinaryOp::Sub);
    let before = node.with_integer(BinaryOp::Div, growth, 2);
    let after = node.graph.binary(growth, before, BinaryOp::Sub);
    node.inputs = Inputs::of([src, node.graph.concat(&[before, after], 0)]).with(pad::AXES, axes);
    Ok(Op::Pad(PadMode::Constant))
}

fn reverse_sequence(node: &mut Node<'_, '_>) -> Result<Op> {
    let axes = [node.size("batch_axis", Some(1))?, node.size("time_axis", Some(0))?];
    ensure!(matches!(axes, [0, 1] | [1, 0]), "batch_axis and time_axis are {axes:?}, not 0 and 1");
    Ok(Op::ReverseSequence { time_axis: axes[1] })
}
