//! RNN, GRU and LSTM.

use std::ops::Range;

use acl_core::{Error, Result, ensure};
use acl_graph::internal::Op;
use acl_graph::internal::ports::{
    Port, SRC,
    recurrent::{CELL_STATE, HIDDEN_STATE, LAYER_NORM, LENGTHS},
};
use acl_graph::ops::{Activation, RecurrentCell, RecurrentDirection, RecurrentOptions};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

const DIRECTIONS: &[(&str, RecurrentDirection)] = &[
    ("forward", RecurrentDirection::Forward),
    ("reverse", RecurrentDirection::Reverse),
    ("bidirectional", RecurrentDirection::Both),
];

const STATES: [Port; 2] = [HIDDEN_STATE, CELL_STATE];

pub(super) const OPERATORS: Table = &[
    expanded("GRU", |node| {
        let linear_before_reset = node.flag("linear_before_reset", false)?;
        recurrent(node, RecurrentCell::Gru { linear_before_reset }, 0..2)
    }),
    expanded("LSTM", lstm),
    expanded("RNN", |node| recurrent(node, RecurrentCell::Rnn, 1..2)),
];

pub(super) fn lstm(node: &mut Node<'_, '_>) -> Translation {
    let is_coupled = node.flag("input_forget", false)?;
    recurrent(
        node,
        if is_coupled { RecurrentCell::InputForgetLstm } else { RecurrentCell::Lstm },
        0..3,
    )
}

/// `places` are those among acl's activations of the ones that ONNX lists.
fn recurrent(node: &mut Node<'_, '_>, cell: RecurrentCell, places: Range<usize>) -> Translation {
    // The node has inputs that ONNX lacks.
    node.inputs = node.inputs.before(LAYER_NORM);
    // The weights' shapes say it too.
    node.ignore::<i64>("hidden_size")?;
    let mut options = RecurrentOptions::new(cell)
        .direction(node.choice("direction", DIRECTIONS)?)
        .clip(node.attribute::<f32>("clip")?)
        .lengths(node.optional_input(LENGTHS).is_some());
    let (listed, needed) = (activations(node)?, options.direction.count() * places.len());
    ensure!(listed.is_empty() || listed.len() >= needed, "it needs {needed} activations");
    for (own, listed) in options.activations.iter_mut().zip(listed.chunks_exact(places.len())) {
        own[places.clone()].copy_from_slice(listed);
    }

    if let Some(state) = STATES.iter().find_map(|&port| node.optional_input(port)) {
        options.initial_state = true;
        let has_cell_state = matches!(cell, RecurrentCell::Lstm | RecurrentCell::InputForgetLstm);
        let missing = STATES.into_iter().find(|&port| node.optional_input(port).is_none());
        if let Some(missing) = missing.filter(|_| has_cell_state) {
            let operands = [node.number_like(0.0, state), node.shape_of(state)];
            let zeros = node.add(Op::Expand, &operands);
            node.inputs.set(missing, zeros);
        }
    }
    if !node.flag("layout", false)? {
        return node.emit(Op::Recurrent(options));
    }
    for port in STATES.into_iter().chain([SRC]) {
        let steps_first =
            node.optional_input(port).map(|input| node.graph.permute(input, &[1, 0, 2]));
        node.inputs.set(port, steps_first);
    }
    let outputs = node.emit(Op::Recurrent(options))?.into_iter().enumerate();
    let order = |at| if at == 0 { &[2, 0, 1, 3][..] } else { &[1, 0, 2] };
    Ok(outputs.map(|(at, output)| node.graph.permute(output, order(at))).collect())
}

/// Those that have an alpha or a beta take them from the two lists in turn.
fn activations(node: &mut Node<'_, '_>) -> Result<Vec<Activation>> {
    let mut list =
        |name| node.attribute::<&[f32]>(name).map(|it| it.unwrap_or_default().iter().copied());
    let (mut alphas, mut betas) = (list("activation_alpha")?, list("activation_beta")?);
    let names: &[Vec<u8>] = node.attribute("activations")?.unwrap_or_default();
    names.iter().map(|name| named_activation(name, &mut alphas, &mut betas)).collect()
}

/// It takes an alpha and a beta if it has them.
pub(super) fn named_activation(
    name: &[u8],
    alphas: &mut impl Iterator<Item = f32>,
    betas: &mut impl Iterator<Item = f32>,
) -> Result<Activation> {
    let mut alpha = |default| alphas.next().unwrap_or(default);
    let mut beta = |default| betas.next().unwrap_or(default);
    Ok(match &*String::from_utf8_lossy(name).to_lowercase() {
        "affine" => Activation::Linear { scale: alpha(1.0), offset: beta(0.0) },
        "elu" => Activation::Elu { alpha: alpha(1.0) },
        "hardsigmoid" => Activation::HardSigmoid { slope: alpha(0.2), offset: beta(0.5) },
        "leakyrelu" => Activation::LeakyRelu { slope: alpha(0.01) },
        "relu" => Activation::Relu,
        "scaledtanh" => Activation::Tanh { output_scale: alpha(1.0), input_scale: beta(1.0) },
        "sigmoid" => Activation::Logistic,
        "softplus" => Activation::Softplus,
        "softsign" => Activation::Softsign,
        "tanh" => Activation::TANH,
        "thresholdedrelu" => Activation::ThresholdedRelu { threshold: alpha(1.0) },
        other => return Err(Error::unsupported(format_args!("with activation {other:?}"))),
    })
}
