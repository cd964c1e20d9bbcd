//! The arithmetic of a quantised LSTM, which gives the same bits on every CPU.
//!
//! Sums are exact. Changes of scale are single IEEE operations, rounded to even, and the
//! activations come from a table that the compiler makes of such operations.

use acl_core::Granularity;

use crate::engine::cast;
use crate::operator::prelude::*;

/// One, in a gate before its activation: 16 bits of an `i32` are the fraction.
pub(super) const GATE_ONE: f64 = 65536.0;
/// One, in an activation's result: 15 bits are the fraction.
pub(super) const ONE: i32 = 1 << 15;

/// `2^30 / (1 + e^-x)` from 0 to 16 in steps of 1/64. A chord is within 3e-6 of the curve.
static LOGISTIC: [i32; 1026] = {
    /// `e^(-1/64)`.
    const DECAY: f64 = 0.984_496_437_005_408_5;
    let (mut table, mut exp, mut at) = ([0; _], 1.0, 0);
    while at < table.len() {
        table[at] = ((1 << 30) as f64 / (1.0 + exp) + 0.5) as i32;
        (exp, at) = (exp * DECAY, at + 1);
    }
    table
};

/// `tanh(x / 2)`, which is `2 * logistic(x) - 1`, with a fraction of `bits`.
fn half_tanh(x: i32, bits: u32) -> i32 {
    let magnitude = x.unsigned_abs().min(16 << 16) as usize;
    let (at, part) = (magnitude >> 10, magnitude as i32 & 1023);
    let logistic = LOGISTIC[at] + ((LOGISTIC[at + 1] - LOGISTIC[at]) >> 2) * part / 256;
    x.signum() * ((logistic - (1 << 29) + (1 << (28 - bits))) >> (29 - bits))
}

pub(super) fn logistic(gate: i32) -> i32 {
    ONE / 2 + half_tanh(gate, 14)
}

pub(super) fn tanh(gate: i32) -> i32 {
    half_tanh(gate.saturating_mul(2), 15)
}

/// The nearest integer, or the even one of two, saturating.
pub(super) fn round(x: f64) -> i32 {
    // Adding this leaves no bits for a fraction. Baseline x86 has no instruction that rounds.
    const SHIFT: f64 = (3u64 << 51) as f64;
    (x + SHIFT - SHIFT) as i32
}

/// How the integers of a tensor stand for numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct FixedPoint {
    pub scale: f64,
    pub zero_point: i32,
    range: [i32; 2],
}

impl FixedPoint {
    /// Checks a tensor that is quantised as a whole.
    pub(super) fn of(name: &str, info: &TensorInfo, types: &[DataType]) -> Result<Self> {
        let whole = info.quantization().is_some_and(|q| q.granularity() == Granularity::PerTensor);
        ensure!(whole, "{name} is {info}, but must have one scale and zero point");
        Self::check(name, info, types).map(|()| Self::of_row(info, 0))
    }

    /// Checks a tensor that may have a scale for each index along the second axis.
    pub(super) fn check(name: &str, info: &TensorInfo, types: &[DataType]) -> Result<()> {
        validate::data_type(name, info, types)?;
        let allowed = [Granularity::PerTensor, Granularity::PerChannel { axis: 1 }];
        let Some(given) = info.quantization().filter(|it| allowed.contains(&it.granularity()))
        else {
            bail!("{name} is {info}, but must be quantised per tensor or along axis 1");
        };
        let [low, high] = if info.data_type().size() == 1 { range(info) } else { [0, 0] };
        match given.zero_points().iter().find(|zero| !(low..=high).contains(zero)) {
            Some(zero) => bail!("{name} is {info}, which cannot have a zero point of {zero}"),
            None => Ok(()),
        }
    }

    /// Of one index along the second axis of a tensor that has been checked.
    fn of_row(info: &TensorInfo, row: usize) -> Self {
        let given = info.quantization().expect("it has been checked");
        let at = row.min(given.scales().len() - 1);
        Self {
            scale: given.scales()[at].into(),
            zero_point: given.zero_points()[at],
            range: range(info),
        }
    }

    /// Fills `to` with the bare integers of `src`, less the zero point.
    pub(super) fn load(&self, ctx: &Context, src: &TensorView<'_>, to: &mut [i16]) -> Result<()> {
        cast(ctx, src, TensorViewMut::new(to, src.shape())?)?;
        to.iter_mut().for_each(|x| *x -= self.zero_point as i16);
        Ok(())
    }

    /// The reverse of [`load`](Self::load).
    pub(super) fn store(
        &self,
        ctx: &Context,
        from: &mut [i16],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        from.iter_mut().for_each(|x| *x += self.zero_point as i16);
        cast(ctx, &TensorView::new(from, dst.shape())?, dst)
    }

    /// The nearest integer to `units` of the scale that the type can hold, less the zero point.
    pub(super) fn saturate(&self, units: f64, clip: Option<f32>) -> i16 {
        let bound = clip.map_or(f64::INFINITY, |clip| f64::from(clip) / self.scale);
        let [low, high] = self.range.map(|end| end - self.zero_point);
        round(units.clamp(-bound, bound)).clamp(low, high) as i16
    }
}

fn range(info: &TensorInfo) -> [i32; 2] {
    info.data_type().quantized_range().map_or([i32::MIN, i32::MAX], |it| [*it.start(), *it.end()])
}

/// The rows of constant weights, each as integers less their zero point, and its scale.
#[derive(Debug, Default)]
pub(super) struct WeightRows {
    values: Vec<i16>,
    scales: Vec<f64>,
}

impl WeightRows {
    /// Of 8-bit `[1, rows, depth]`.
    pub(super) fn new(view: &TensorView<'_>) -> Result<Self> {
        let (integers, depth, mut rows) = (integers(view)?, view.shape()[2], Self::default());
        for row in 0..view.shape()[1] {
            let FixedPoint { scale, zero_point, .. } = FixedPoint::of_row(view.info(), row);
            let integers = &integers[row * depth..][..depth];
            rows.values.extend(integers.iter().map(|x| (x - zero_point) as i16));
            rows.scales.push(scale);
        }
        Ok(rows)
    }

    /// The product of each row, with its scale, and the integers `x`.
    pub(super) fn times(&self, x: &[i16]) -> impl Iterator<Item = f64> {
        // So many products of 9 and 16 bits cannot overflow 32, where vectors add them fastest.
        const RUN: usize = 256;
        let dot = |(w, x): (&[i16], &[i16])| {
            let products = w.iter().zip(x).map(|(&w, &x)| i32::from(w) * i32::from(x));
            i64::from(products.fold(0, i32::wrapping_add))
        };
        self.scales.iter().enumerate().map(move |(row, scale)| {
            let weights = &self.values[row * x.len()..][..x.len()];
            weights.chunks(RUN).zip(x.chunks(RUN)).map(dot).sum::<i64>() as f64 * scale
        })
    }
}

/// The numbers that a constant `[1, len]` stands for.
pub(super) fn dequantize(view: &TensorView<'_>) -> Result<Vec<f64>> {
    let number = |(at, x): (usize, i32)| f64::from(x) * FixedPoint::of_row(view.info(), at).scale;
    Ok(integers(view)?.into_iter().enumerate().map(number).collect())
}

fn integers(view: &TensorView<'_>) -> Result<Vec<i32>> {
    for_element_type!(view.info().data_type(), T => Ok(view.to_vec::<T>()?.into_iter().map(Convert::cast).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn activations_are_within_one_unit() {
        for gate in (-20 << 16..20 << 16).step_by(37).chain([i32::MIN, i32::MAX]) {
            let (x, one) = (f64::from(gate) / GATE_ONE, f64::from(ONE));
            assert!((f64::from(logistic(gate)) - one / (1.0 + (-x).exp())).abs() < 1.0, "{x}");
            assert!((f64::from(tanh(gate)) - one * x.tanh()).abs() < 1.0, "{x}");
        }
    }
}
