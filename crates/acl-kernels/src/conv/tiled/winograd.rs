//! Winograd's transforms, built by Toom-Cook interpolation at 0, pairs ±p, and infinity.
//!
//! A transform of `N` points takes `N` inputs to `N - taps + 1` outputs. The two points of a
//! pair share their sums over even and odd positions, which nearly halves the arithmetic.
//! One point stands for an axis that is not filtered.
//!
//! See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2015).

use crate::vector::Floats;

/// The positive point of each pair. All are exact in binary. With six points, a pair of near
/// reciprocals keeps the coefficients closer to one than the customary ±1 and ±2 do.
const fn pairs(points: usize) -> &'static [f32] {
    match points {
        4 => &[1.0],
        6 => &[0.625, 1.5],
        8 => &[1.0, 0.5, 2.0],
        _ => &[],
    }
}

/// For each pair, the coefficients in `x²` of the product of `x² - p²` over the other pairs;
/// and last, over all pairs.
const fn products(points: usize) -> [[f32; 4]; 4] {
    let pairs = pairs(points);
    let mut table = [[1.0, 0.0, 0.0, 0.0]; 4];
    let mut step = 0;
    while step < 4 * pairs.len() {
        let (row, pair) = (step % 4, step / 4);
        if row != pair {
            let ([a, b, c, d], square) = (table[row], pairs[pair] * pairs[pair]);
            table[row] = [-square * a, a - square * b, b - square * c, c - square * d];
        }
        step += 1;
    }
    table
}

/// What tap `tap` of `taps` contributes to the transformed kernel at `point` of `points`.
pub(super) fn kernel_coefficient(points: usize, point: usize, taps: usize, tap: usize) -> f64 {
    if point == points - 1 {
        return f64::from(tap == taps - 1);
    }
    let nodes = || pairs(points).iter().flat_map(|&p| [p, -p]).map(f64::from);
    let node = point.checked_sub(1).and_then(|index| nodes().nth(index)).unwrap_or(0.0);
    let others = nodes().chain([0.0]).filter(|&other| other != node);
    node.powi(tap as i32) / others.map(|other| node - other).product::<f64>()
}

/// `Σ coefficients[k] * d[first + 2k]` up to `degree`, whose coefficient is one.
#[inline(always)]
fn alternate<V: Floats>(
    v: V,
    d: &[V::Lanes],
    first: usize,
    coefficients: [f32; 4],
    degree: usize,
) -> V::Lanes {
    let mut sum = d[first + 2 * degree];
    for k in 0..degree {
        sum = v.mul_add(d[first + 2 * k], v.splat(coefficients[k]), sum);
    }
    sum
}

/// Inputs to points.
#[inline(always)]
pub(super) fn forward<V: Floats, const N: usize>(v: V, d: [V::Lanes; N]) -> [V::Lanes; N] {
    let (pairs, products) = const { (pairs(N), products(N)) };
    let mut points = d;
    if N > 1 {
        points[0] = alternate(v, &d, 0, products[3], pairs.len());
        points[N - 1] = alternate(v, &d, 1, products[3], pairs.len());
    }
    for (pair, &p) in pairs.iter().enumerate() {
        let even = alternate(v, &d, 2, products[pair], pairs.len() - 1);
        let odd = alternate(v, &d, 1, products[pair], pairs.len() - 1);
        points[2 * pair + 1] = v.mul_add(odd, v.splat(p), even);
        points[2 * pair + 2] = v.mul_add(odd, v.splat(-p), even);
    }
    points
}

/// Points to outputs.
#[inline(always)]
pub(super) fn backward<V: Floats, const N: usize, const OUTPUTS: usize>(
    v: V,
    m: [V::Lanes; N],
) -> [V::Lanes; OUTPUTS] {
    let pairs = const { pairs(N) };
    let mut outputs = [m[0]; OUTPUTS];
    outputs[OUTPUTS - 1] = m[N - 1];
    for (pair, &p) in pairs.iter().enumerate() {
        let (plus, minus) = (m[2 * pair + 1], m[2 * pair + 2]);
        let (halves, mut power) = ([v.add(plus, minus), v.sub(plus, minus)], 1.0);
        unrolled!(i in ..OUTPUTS => {
            let (half, factor) = (halves[i % 2], v.splat(power));
            let is_unset = pair == 0 && i > 0 && i < OUTPUTS - 1;
            outputs[i] = if is_unset { v.mul(half, factor) } else { v.mul_add(half, factor, outputs[i]) };
            power *= p;
        });
    }
    outputs
}
