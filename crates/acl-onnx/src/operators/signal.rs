//! Fourier transforms, and the windows and filters that go with them.

use std::f64::consts::TAU;

use acl_core::{DataType, Result};
use acl_graph::internal::ports::{SRC, dft};
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::{BinaryOp, FftOptions, UnaryOp};

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("BlackmanWindow", |node| window(node, &[0.42, -0.5, 0.08])),
    direct("DFT", dft),
    expanded("HammingWindow", hamming_window),
    expanded("HannWindow", |node| window(node, &[0.5, -0.5])),
    direct("MelWeightMatrix", |node| Ok(Op::Vision(VisionOp::MelWeights(output_type(node)?)))),
    expanded("STFT", short_time_transform),
];

fn dft(node: &mut Node<'_, '_>) -> Result<Op> {
    if node.opset < 20 {
        let axis = node.int("axis", 1)? as i64;
        let axis = node.graph.scalar(axis);
        node.inputs.set(dft::AXIS, axis);
    }
    let options = FftOptions::new([-2]).inverse(node.flag("inverse", false)?);
    Ok(Op::Vision(VisionOp::Dft(options.one_sided(node.flag("onesided", false)?))))
}

/// Exporters spell a phase out as the arctangent of a quotient, less π unless the imaginary part is
/// positive. An exact zero there gives -π where PyTorch has π, or NaN beside a real zero, and both
/// spoil a vocoder's sound. So each imaginary part is raised by far less than any rounding error.
fn short_time_transform(node: &mut Node<'_, '_>) -> Translation {
    let one_sided = node.flag("onesided", true)?;
    let spectra = node.emit(Op::Vision(VisionOp::Stft { one_sided }))?[0];
    let nudge = node.graph.list(&[0.0, 1e-30f32]);
    let nudge = node.graph.cast_like(nudge, spectra);
    Ok(vec![node.graph.binary(spectra, nudge, BinaryOp::Add)])
}

fn output_type(node: &mut Node<'_, '_>) -> Result<DataType> {
    Ok(node.element_type("output_datatype")?.unwrap_or(DataType::F32))
}

fn hamming_window(node: &mut Node<'_, '_>) -> Translation {
    let [alpha, beta] = match node.opset {
        ..29 => [25.0 / 46.0, 21.0 / 46.0],
        _ => [node.float("alpha", 0.54)?, node.float("beta", 0.46)?].map(f64::from),
    };
    window(node, &[alpha, -beta])
}

/// A constant and then the harmonics of a cosine, with these `weights`, summed in f64.
fn window(node: &mut Node<'_, '_>, weights: &[f64]) -> Translation {
    let (size, to) = (node.input(SRC)?, output_type(node)?);
    let size = node.graph.cast(size, DataType::I64);
    let shortfall = i64::from(!node.flag("periodic", true)?);
    let [positions, period] =
        [node.count_to(size), node.with_integer(BinaryOp::Sub, size, shortfall)]
            .map(|it| node.graph.cast(it, DataType::F64));
    let graph = &mut *node.graph;
    let turns = graph.binary(positions, period, BinaryOp::Div);
    let mut sum = graph.scalar(weights[0]);
    for (harmonic, &weight) in (1..).zip(&weights[1..]) {
        let [speed, weight] = [TAU * f64::from(harmonic), weight].map(|it| graph.scalar(it));
        let angles = graph.binary(turns, speed, BinaryOp::Mul);
        let cosines = graph.unary(angles, UnaryOp::Cos);
        let term = graph.binary(cosines, weight, BinaryOp::Mul);
        sum = graph.binary(sum, term, BinaryOp::Add);
    }
    Ok(vec![graph.cast(sum, to)])
}
