//! One pass of interpolation: weighted sums along an axis.

use acl_kernels::internal::MAX_CHAIN;

use super::sampling::OUTSIDE;
use crate::engine::Slices;
use crate::operator::prelude::*;

/// Which slices make each output along the axis.
#[derive(Clone, Copy)]
pub(super) struct Blend<'a> {
    pub positions: &'a [usize],
    pub weights: &'a [f32],
    /// How many of each there are for an output.
    pub taps: usize,
}

impl Blend<'_> {
    /// For each outer index of `src`, writes the weighted sum of each output's slices.
    pub(super) fn run(self, ctx: &Context, src: Slices<'_, f32>, dst: &mut [f32]) -> Result<()> {
        if self.taps > MAX_CHAIN {
            self.run_in_f64(ctx, src, dst)
        } else if src.len == 1 && !self.positions.contains(&OUTSIDE) {
            self.run_on_elements(ctx, src, dst)
        } else {
            self.run_on_slices(ctx, src, dst)
        }
    }

    fn run_on_slices(self, ctx: &Context, src: Slices<'_, f32>, dst: &mut [f32]) -> Result<()> {
        let Slices { elements: src, count: size, len, outside } = src;
        let (Self { positions, weights, taps }, work) = (self, dst.len().saturating_mul(self.taps));
        let (outputs, per_chunk) = (positions.len() / taps, 4096usize.div_ceil(len));
        ctx.for_each(work, Chunks::new(dst, per_chunk * len), |(chunk, dst)| {
            let mut outer = chunk * per_chunk / outputs;
            let mut output = chunk * per_chunk % outputs;
            for to in dst.chunks_exact_mut(len) {
                let positions = &positions[output * taps..][..taps];
                let weights = &weights[output * taps..][..taps];
                let slice = |position: usize| &src[(outer * size + position) * len..][..len];
                if positions[0] == OUTSIDE || positions[taps - 1] == OUTSIDE {
                    to.fill(0.0);
                    for (&p, &u) in positions.iter().zip(weights).filter(|(_, u)| **u != 0.0) {
                        match p {
                            OUTSIDE => to.iter_mut().for_each(|to| *to += u * outside),
                            _ => to.iter_mut().zip(slice(p)).for_each(|(to, a)| *to += u * a),
                        }
                    }
                } else {
                    // Taps come in pairs, and a pair at a time halves the traffic on `to`.
                    let pairs =
                        positions.as_chunks().0.iter().zip(weights.as_chunks().0).enumerate();
                    for (pair, (&[p, q], &[u, v])) in pairs {
                        for ((to, a), b) in to.iter_mut().zip(slice(p)).zip(slice(q)) {
                            *to = if pair == 0 { u * a + v * b } else { *to + (u * a + v * b) };
                        }
                    }
                }
                (outer, output) =
                    if output + 1 == outputs { (outer + 1, 0) } else { (outer, output + 1) };
            }
            Ok(())
        })
    }

    /// Along the innermost axis, where a slice is one element, with no tap outside.
    fn run_on_elements(self, ctx: &Context, src: Slices<'_, f32>, dst: &mut [f32]) -> Result<()> {
        let Slices { elements: src, count: size, .. } = src;
        let (Self { positions, weights, taps }, work) = (self, dst.len().saturating_mul(self.taps));
        let outputs = positions.len() / taps;
        let per_chunk = 4096usize.div_ceil(outputs);
        let (positions, weights) = (positions.as_chunks().0, weights.as_chunks().0);
        ctx.for_each(work, Chunks::new(dst, per_chunk * outputs), |(chunk, dst)| {
            let rows = src[chunk * per_chunk * size..].chunks_exact(size);
            for (from, to) in rows.zip(dst.chunks_exact_mut(outputs)) {
                let pair = |(&[p, q], &[u, v]): (&[usize; 2], &[f32; 2])| u * from[p] + v * from[q];
                let mut pairs = positions.iter().zip(weights).map(pair);
                if taps == 2 {
                    to.iter_mut().zip(pairs).for_each(|(to, sum)| *to = sum);
                } else {
                    to.fill_with(|| pairs.by_ref().take(taps / 2).sum());
                }
            }
            Ok(())
        })
    }

    /// For so many taps that their sums need `f64`.
    fn run_in_f64(self, ctx: &Context, src: Slices<'_, f32>, dst: &mut [f32]) -> Result<()> {
        const BLOCK: usize = 256;
        let Slices { elements: src, count: size, len, outside } = src;
        let (Self { positions, weights, taps }, work) = (self, dst.len().saturating_mul(self.taps));
        let outputs = positions.len() / taps;
        ctx.for_each(work, Chunks::new(dst, len), |(slice, dst)| {
            let (outer, own) = (slice / outputs, slice % outputs * taps);
            let taps = positions[own..][..taps].iter().zip(&weights[own..]);
            for (first, dst) in (0..).step_by(BLOCK).zip(dst.chunks_mut(BLOCK)) {
                let start = |position: usize| (outer * size + position) * len + first;
                let sums = &mut [0.0; BLOCK][..dst.len()];
                for (&position, &weight) in taps.clone().filter(|(_, weight)| **weight != 0.0) {
                    let add = |(sum, &x): (&mut f64, &f32)| *sum += f64::from(weight * x);
                    match position {
                        OUTSIDE => sums.iter_mut().zip(std::iter::repeat(&outside)).for_each(add),
                        _ => sums.iter_mut().zip(&src[start(position)..]).for_each(add),
                    }
                }
                dst.iter_mut().zip(sums).for_each(|(to, sum)| *to = *sum as f32);
            }
            Ok(())
        })
    }
}
