//! Fourier transforms of 16x16 tiles, each lane of a vector being a channel.
//!
//! A real tile has 16x9 independent bins. A complex product takes three real ones (Gauss):
//! `(a + ib)(c + id) = (k1 - k3) + i(k1 + k2)` with `k1 = (a + b)c`, `k2 = a(d - c)` and
//! `k3 = b(c + d)`. So each bin is three points, and the products are those of Winograd's method.

use std::f64::consts::TAU;

use crate::vector::Floats;

pub(super) const SIDE: usize = 16;
const BINS_ACROSS: usize = SIDE / 2 + 1;
pub(super) const POINTS: usize = 3 * SIDE * BINS_ACROSS;

/// `cos(2πk / 16)` for `k` in `0..=8`.
const COSINES: [f32; 9] = {
    let (a, b, c) = (0.923_879_5, std::f32::consts::FRAC_1_SQRT_2, 0.382_683_43);
    [1.0, a, b, c, 0.0, -c, -b, -a, -1.0]
};

type Complex<V> = [<V as Floats>::Lanes; 2];

/// What the tap at `[y, x]` contributes to the transformed kernel at `point`. The kernel's
/// spectrum is conjugated, which makes the product a correlation, and carries the scaling.
pub(super) fn kernel_coefficient(point: usize, [y, x]: [usize; 2]) -> f64 {
    let (across, down) = (point / 3 / SIDE, point / 3 % SIDE);
    let (d, c) = (TAU * (down * y + across * x) as f64 / SIDE as f64).sin_cos();
    [c, d - c, c + d][point % 3] / (SIDE * SIDE) as f64
}

/// An unscaled radix-2 transform with exponents of the given `sign`.
#[inline(always)]
fn transform<V: Floats>(v: V, input: &[Complex<V>; SIDE], sign: f32) -> [Complex<V>; SIDE] {
    let mut data = *input;
    for (index, value) in data.iter_mut().enumerate() {
        *value = input[usize::from((index as u8).reverse_bits() >> 4)];
    }
    for half in [1, 2, 4, 8] {
        for butterfly in 0..SIDE / 2 {
            let (low, turn) =
                (butterfly / half * 2 * half + butterfly % half, butterfly % half * (8 / half));
            let (cos, sin) = (COSINES[turn], sign * COSINES[turn.abs_diff(4)]);
            let ([a, b], [c, d]) = (data[low], data[low + half]);
            let re = v.mul_add(d, v.splat(-sin), v.mul(c, v.splat(cos)));
            let im = v.mul_add(c, v.splat(sin), v.mul(d, v.splat(cos)));
            data[low] = [v.add(a, re), v.add(b, im)];
            data[low + half] = [v.sub(a, re), v.sub(b, im)];
        }
    }
    data
}

/// Inputs, by row and column, to points.
#[inline(always)]
pub(super) fn forward<V: Floats>(
    v: V,
    mut input: impl FnMut(usize, usize) -> V::Lanes,
    point: impl Fn(usize, V::Lanes),
) {
    let mut columns = [[[v.zero(); 2]; SIDE]; BINS_ACROSS];
    for y in 0..SIDE {
        let mut row = [[v.zero(); 2]; SIDE];
        for (x, value) in row.iter_mut().enumerate() {
            value[0] = input(y, x);
        }
        for (column, bin) in columns.iter_mut().zip(transform(v, &row, -1.0)) {
            column[y] = bin;
        }
    }
    for (across, column) in columns.iter().enumerate() {
        for (down, [a, b]) in transform(v, column, -1.0).into_iter().enumerate() {
            let first = 3 * (across * SIDE + down);
            point(first, v.add(a, b));
            point(first + 1, a);
            point(first + 2, b);
        }
    }
}

/// Points to the first `rows` rows of outputs. Only those that no wrap-around reaches are right.
#[inline(always)]
pub(super) fn backward<V: Floats>(
    v: V,
    rows: usize,
    point: impl Fn(usize) -> V::Lanes,
    output: impl Fn(usize, usize, V::Lanes),
) {
    let mut columns = [[[v.zero(); 2]; SIDE]; BINS_ACROSS];
    for (across, column) in columns.iter_mut().enumerate() {
        for (down, bin) in column.iter_mut().enumerate() {
            let first = 3 * (across * SIDE + down);
            let shared = point(first);
            *bin = [v.sub(shared, point(first + 2)), v.add(shared, point(first + 1))];
        }
        *column = transform(v, column, 1.0);
    }
    for y in 0..rows {
        let mut row = [[v.zero(); 2]; SIDE];
        for (x, column) in columns.iter().enumerate() {
            let [re, im] = column[y];
            row[(SIDE - x) % SIDE] = [re, v.mul(im, v.splat(-1.0))];
            row[x] = [re, im];
        }
        for (x, [re, _]) in transform(v, &row, 1.0).into_iter().enumerate() {
            output(y, x, re);
        }
    }
}
