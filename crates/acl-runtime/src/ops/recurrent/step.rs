//! One step of a float layer, for the whole batch: GEMMs, and the gates' arithmetic between.

use std::ops::Range;

use acl_kernels::internal::{BlockMut, Epilogue, GemmArgs, Panels, Rhs, RowNorm};
use acl_kernels::{GemmKernel, Matrix, MatrixMut};

use super::RecurrentCell::{CifgLstm, Gru, InputForgetLstm, Rnn};
use super::RecurrentOptions;
use super::packing::Packed;
use super::weights::Sizes;
use crate::engine::RowKernels;
use crate::gemm::{Cut, Driver, Work, gemm_threads};
use crate::operator::prelude::*;

/// Added to the variance of a gate, as in ACL and TensorFlow Lite.
pub(super) const LAYER_NORM_EPSILON: f32 = 1e-8;

/// Matrices with a row for each sequence.
pub(super) struct State<'a> {
    pub hidden: &'a mut [f32],
    pub cell: &'a mut [f32],
    /// What a step's second GEMM reads or writes, a gate wide.
    pub spare: &'a mut [f32],
}

/// One direction of a layer during a run.
pub(super) struct OneWay<'a> {
    pub ctx: &'a Context,
    pub gemm: &'a GemmKernel,
    pub kernels: &'a RowKernels,
    pub options: &'a RecurrentOptions,
    pub activations: [Activation; 3],
    pub sizes: Sizes,
    pub weights: Packed<'a>,
}

impl OneWay<'_> {
    /// Starts the gates of all steps at once with `W·x`, and the bias unless that comes later.
    pub(super) fn start_gates(&self, src: &[f32], gates: &mut [f32]) -> Result<()> {
        let Sizes { inputs, width, .. } = self.sizes;
        let Packed { input, bias, layer_norm, .. } = &self.weights;
        let rows = gates.len() / width;
        let epilogue = with_bias(layer_norm.is_empty().then_some(bias));
        self.multiply(Matrix::new(src, rows, inputs)?, *input, epilogue, gates, 0..width)
    }

    /// Finishes one step's `gates`, and writes the new hidden state to `next`. Only the sequences
    /// that are `live` change their cell state.
    pub(super) fn step(
        &self,
        gates: &mut [f32],
        state: &mut State<'_>,
        live: impl Fn(usize) -> bool + Sync,
        next: &mut [f32],
    ) -> Result<()> {
        let Sizes { units, width, outputs, .. } = self.sizes;
        let (batch, early) = (gates.len() / width, self.sizes.early_width());
        let State { hidden, cell, spare } = state;
        let accumulate = Epilogue { accumulate: true, ..Epilogue::default() };
        let previous = Matrix::new(hidden, batch, outputs)?;
        self.multiply(previous, self.weights.hidden, accumulate, gates, 0..early)?;

        match (self.options.cell, self.weights.late) {
            (Rnn, _) => self.for_each_row(gates, [next], |_, gate, [next]| {
                self.activate(1, gate);
                next.copy_from_slice(gate);
            }),
            (Gru { linear_before_reset: true }, Some(late)) => {
                let epilogue = with_bias(Some(self.weights.late_bias));
                self.multiply(previous, late, epilogue, spare, 0..units)?;
                self.for_each_row(gates, [next, spare], |row, gates, [next, product]| {
                    let (gates_before, candidate) = gates.split_at_mut(early);
                    self.activate(0, gates_before);
                    combine(candidate, &gates_before[units..], product, |n, r, x| n + r * x);
                    self.finish_gru(gates, &hidden[row * units..][..units], next);
                })
            }
            (Gru { .. }, Some(late)) => {
                self.for_each_row(gates, [spare], |row, gates, [reset]| {
                    self.activate(0, &mut gates[..early]);
                    combine(reset, &gates[units..], &hidden[row * units..], |_, r, h| r * h);
                })?;
                self.multiply(
                    Matrix::new(spare, batch, units)?,
                    late,
                    accumulate,
                    gates,
                    early..width,
                )?;
                self.for_each_row(gates, [next], |row, gates, [next]| {
                    self.finish_gru(gates, &hidden[row * units..][..units], next);
                })
            }
            (_, projection) => {
                let unprojected = if projection.is_some() { &mut **spare } else { &mut *next };
                self.for_each_row(gates, [cell, unprojected], |row, gates, [cell, next]| {
                    if live(row) { self.lstm(gates, cell, next) } else { next.fill(0.0) }
                })?;
                let Some(projection) = projection else { return Ok(()) };
                let activation = self.options.projection_clip.map_or(Activation::Identity, clamp);
                let epilogue = Epilogue { activation, ..with_bias(Some(self.weights.late_bias)) };
                self.multiply(
                    Matrix::new(spare, batch, units)?,
                    projection,
                    epilogue,
                    next,
                    0..outputs,
                )
            }
        }
    }

    fn finish_gru(&self, gates: &mut [f32], hidden: &[f32], next: &mut [f32]) {
        let (update, candidate) = gates.split_at_mut(2 * hidden.len());
        self.activate(1, candidate);
        next.copy_from_slice(hidden);
        combine(next, update, candidate, |h, z, n| (1.0 - z) * n + z * h);
    }

    fn lstm(&self, gates: &mut [f32], cell: &mut [f32], next: &mut [f32]) {
        let (units, kind) = (self.sizes.units, self.options.cell);
        let (input, gates) = gates.split_at_mut(gates.len() - 3 * units);
        let (output, gates) = gates.split_at_mut(units);
        let (forget, candidate) = gates.split_at_mut(units);
        let start = input.len();
        self.lstm_gate(start + 2 * units, candidate, None);
        if kind != CifgLstm {
            self.lstm_gate(0, input, Some(cell));
        }
        if kind != InputForgetLstm {
            self.lstm_gate(start + units, forget, Some(cell));
        }
        match kind {
            CifgLstm => combine(cell, forget, candidate, |c, f, n| f * c + (1.0 - f) * n),
            InputForgetLstm => combine(cell, input, candidate, |c, i, n| (1.0 - i) * c + i * n),
            _ => {
                combine(next, input, candidate, |_, i, n| i * n);
                combine(cell, forget, next, |c, f, new| f * c + new);
            }
        }
        self.options.cell_clip.inspect(|&bound| self.apply(clamp(bound), cell));
        self.lstm_gate(start, output, Some(cell));
        candidate.copy_from_slice(cell);
        self.apply(self.activations[2], candidate);
        combine(next, output, candidate, |_, o, c| o * c);
    }

    /// Finishes the gate whose first column is `start`. All but the candidate may see the `cell`.
    fn lstm_gate(&self, start: usize, gate: &mut [f32], cell: Option<&[f32]>) {
        let cols = start..start + gate.len();
        if let (Some(cell), Some(peepholes)) = (cell, self.weights.peepholes.get(cols.clone())) {
            combine(gate, peepholes, cell, |x, p, c| x + p * c);
        }
        if let Some(scale) = self.weights.layer_norm.get(cols.clone()) {
            let bias = Some(&self.weights.bias[cols]);
            let norm = RowNorm { centered: true, epsilon: LAYER_NORM_EPSILON, scale, bias };
            self.kernels.layer_norm.run(norm, None, &mut BlockMut::row_of(gate));
        }
        self.activate(usize::from(cell.is_none()), gate);
    }

    /// Clips, and applies one of the layer's activations.
    fn activate(&self, which: usize, gates: &mut [f32]) {
        self.options.clip.inspect(|&bound| self.apply(clamp(bound), gates));
        self.apply(self.activations[which], gates);
    }

    fn apply(&self, function: Activation, values: &mut [f32]) {
        self.kernels.activation.run(&function, None, &mut BlockMut::row_of(values));
    }

    /// Calls `body` with each sequence's number, its gates and its row of `others`, a gate wide.
    fn for_each_row<const N: usize>(
        &self,
        gates: &mut [f32],
        others: [&mut [f32]; N],
        body: impl Fn(usize, &mut [f32], [&mut [f32]; N]) + Sync,
    ) -> Result<()> {
        if gates.len() == self.sizes.width {
            body(0, gates, others);
            return Ok(());
        }
        let work = 4 * gates.len();
        let gates = Chunks::new(gates, self.sizes.width);
        let others = others.map(|all| Chunks::new(all, self.sizes.units));
        self.ctx.for_each(work, (gates, others), |((row, gates), others)| {
            body(row, gates, others.map(|(_, values)| values));
            Ok(())
        })
    }

    /// A GEMM with packed weights, into the columns at `place` of `rows`. It leaves out the
    /// batches and the staging of the general stack, which would cost a small step more than its
    /// arithmetic.
    fn multiply(
        &self,
        lhs: Matrix<'_>,
        rhs: Panels<'_>,
        epilogue: Epilogue<'_>,
        rows: &mut [f32],
        place: Range<usize>,
    ) -> Result<()> {
        let (gemm, args) = (self.gemm, GemmArgs { lhs, rhs: Rhs::Packed(rhs), epilogue });
        let (depth, cols, shape) = (lhs.cols(), place.len(), [lhs.rows(), rows.len() / lhs.rows()]);
        let threads = gemm_threads(lhs.rows(), depth * cols, self.ctx.threads());
        if threads == 1 {
            let mut dst = BlockMut::strided(rows, shape, shape[1]);
            return gemm.run_part(&args, [0, 0], dst.part(&[0..shape[0], place]).matrix(), &mut []);
        }
        let dst = TensorViewMut::new(rows, shape)?.narrow(1, place)?;
        let steps = &[gemm.layout(depth, cols).width()];
        // No weights count as small, so any finer cut is by columns.
        let cut = Cut::Gemm { reread: usize::MAX, growth: 1.0 };
        let work = Work { steps, rows: lhs.rows(), weights: depth * cols, cut };
        Driver { ctx: self.ctx, threads, scratch: &mut [] }.run(work, dst, &|cell, part, _| {
            let corner = [cell[0].start(), cell[1].start()];
            gemm.run_part(&args, corner, MatrixMut::from_view(part)?, &mut [])
        })
    }
}

fn with_bias(bias: Option<&[f32]>) -> Epilogue<'_> {
    Epilogue { bias, ..Epilogue::default() }
}

fn clamp(bound: f32) -> Activation {
    Activation::Clamp { min: -bound, max: bound }
}

/// Replaces each of `values` by `f` of it and its counterparts.
#[inline]
fn combine(values: &mut [f32], a: &[f32], b: &[f32], f: impl Fn(f32, f32, f32) -> f32) {
    values.iter_mut().zip(a).zip(b).for_each(|((x, &a), &b)| *x = f(*x, a, b));
}
