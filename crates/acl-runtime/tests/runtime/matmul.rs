//! Matrix products against their definition.

use acl_runtime::ops::*;
use acl_runtime::{Context, DataType, TensorInfo};

use crate::array::{Array, check, each, for_each_seed, indices, random_shape};

/// `a * b` with broadcast batches, for ranks of two or more.
fn multiply(a: &Array, b: &Array, shape: &[usize]) -> Vec<f64> {
    let (last, depth) = (shape.len() - 1, a.shape[a.shape.len() - 1]);
    let element = |index: Vec<usize>| {
        let (mut left, mut right) = (index.clone(), index);
        let term = |k| {
            (left[last], right[last - 1]) = (k, k);
            a.at(&left) * b.at(&right)
        };
        (0..depth).map(term).sum()
    };
    indices(shape).map(element).collect()
}

#[test]
fn mat_mul_broadcasts_batches() {
    let cases: [[&[usize]; 3]; 6] = [
        [&[37, 50], &[50, 130], &[37, 130]],
        [&[2, 1, 9, 40], &[3, 40, 70], &[2, 3, 9, 70]],
        [&[4, 3, 20, 33], &[33, 65], &[4, 3, 20, 65]],
        [&[1, 300], &[300, 200], &[1, 200]],
        [&[700, 90], &[90, 1], &[700, 1]],
        [&[2, 0], &[0, 3], &[2, 3]],
    ];
    for [a, b, shape] in cases {
        let (a, b) = (Array::random(a, 1), Array::random(b, 2));
        for scale in [1.0, 0.25] {
            let options = MatMulOptions::default().scale(scale);
            let op = MatMul::new(&Context::default(), &a.info(), &b.info(), &options).unwrap();
            let expected: Vec<_> =
                multiply(&a, &b, shape).iter().map(|x| x * f64::from(scale)).collect();
            check(&op, &[&a, &b], &[&expected], 2e-5);
        }
    }
}

#[test]
fn random_products_match_the_definition() {
    for_each_seed(40, |rng| {
        let [m, k, n] = random_shape(rng, 3, 8000)[..] else { unreachable!() };
        let batches: Vec<_> = (0..rng.usize(..3)).map(|_| rng.usize(1..4)).collect();
        // Each batch axis is whole on one side, and may be one on the other.
        let sides: Vec<_> = batches.iter().map(|_| rng.usize(..3)).collect();
        let operand = |side: usize, matrix: [usize; 2]| {
            let batches =
                batches.iter().zip(&sides).map(|(&size, &it)| if it == side { 1 } else { size });
            Array::random(&Vec::from_iter(batches.chain(matrix)), side as u64)
        };
        let (a, b) = (operand(0, [m, k]), operand(1, [k, n]));
        let op = MatMul::new(&Context::default(), &a.info(), &b.info(), &MatMulOptions::default());
        check(
            &op.unwrap(),
            &[&a, &b],
            &[&multiply(&a, &b, &[&batches[..], &[m, n]].concat())],
            2e-5,
        );
    });
}

#[test]
fn mat_mul_takes_vectors_and_integers() {
    for data_type in [DataType::F32, DataType::F64, DataType::I32, DataType::I64] {
        let vector = Array::row(data_type, &[1.0, -2.0]);
        let matrix = Array::new(data_type, &[2, 2], &[1.0, 2.0, 3.0, 4.0]);
        let cases: [(_, _, &[f64]); 3] = [
            (&vector, &matrix, &[-5.0, -6.0]),
            (&matrix, &vector, &[-3.0, -5.0]),
            (&vector, &vector, &[5.0]),
        ];
        for (a, b, expected) in cases {
            let op =
                MatMul::new(&Context::default(), &a.info(), &b.info(), &MatMulOptions::default());
            check(&op.unwrap(), &[a, b], &[expected], 0.0);
        }
    }
}

#[test]
fn mat_mul_of_f64_and_wide_integers_is_exact_in_blocks_and_batches() {
    let cases: [[&[usize]; 3]; 3] = [
        [&[9, 300], &[300, 270], &[9, 270]],
        [&[2, 1, 70, 5], &[3, 5, 33], &[2, 3, 70, 33]],
        [&[3, 0], &[0, 2], &[3, 2]],
    ];
    for data_type in [DataType::F64, DataType::I32, DataType::I64] {
        for [a, b, shape] in cases {
            let whole =
                |shape, seed| Array::random(shape, seed).map(data_type, |x| (900.0 * x).round());
            let (a, b) = (whole(a, 1), whole(b, 2));
            let op = MatMul::new(&Context::default(), &a.info(), &b.info(), &Default::default());
            check(&op.unwrap(), &[&a, &b], &[&multiply(&a, &b, shape)], 0.0);
        }
    }
}

#[test]
fn gemm_scales_transposes_and_broadcasts_c() {
    let (ctx, shape) = (Context::default(), [21, 75]);
    let (a, b) = (Array::random(&[21, 60], 3), Array::random(&[60, 75], 4));
    let product = multiply(&a, &b, &shape);
    for (c_shape, beta) in [(&[75][..], 1.0), (&[21, 1], 1.0), (&[21, 75], 0.5), (&[], 0.0)] {
        let c = Array::random(c_shape, 5);
        let sum = |(index, product): (Vec<usize>, &f64)| {
            (2.0 * product + f64::from(beta) * c.at(&index)).max(0.0)
        };
        let expected: Vec<_> = indices(&shape).zip(&product).map(sum).collect();
        let options = GemmOptions::default().alpha(2.0).beta(beta).activation(Activation::Relu);
        let packed =
            Gemm::new(&ctx, &a.info(), b.tensor(2).view(), Some(&c.info()), &options).unwrap();
        check(&packed, &[&a, &c], &[&expected], 2e-5);

        let (a, b, options) =
            (a.permuted(&[1, 0]), b.permuted(&[1, 0]), options.transpose_a(true).transpose_b(true));
        let unpacked = Gemm::new(&ctx, &a.info(), &b.info(), Some(&c.info()), &options).unwrap();
        check(&unpacked, &[&a, &b, &c], &[&expected], 2e-5);
    }
}

#[test]
fn fully_connected_adds_bias_and_residual() {
    let ctx = Context::default();
    let (weights, bias) = (Array::random(&[100, 48], 6), Array::random(&[100], 7));
    let cases: [(&[usize], &[usize], bool); 3] = [
        (&[3, 50, 48], &[3, 50, 100], false),
        (&[5, 4, 3, 4], &[5, 100], true),
        (&[48], &[100], false),
    ];
    for (src_shape, dst_shape, flatten) in cases {
        let (src, residual) = (Array::random(src_shape, 8), Array::random(dst_shape, 9));
        let rows = Array::new(DataType::F32, &[src.values.len() / 48, 48], &src.values);
        let product = multiply(&rows, &weights.permuted(&[1, 0]), &[rows.shape[0], 100]);
        let finish =
            |(i, sum): (usize, &f64)| (sum + bias.values[i % 100] + residual.values[i]).tanh();
        let expected: Vec<_> = product.iter().enumerate().map(finish).collect();

        let options = FullyConnectedOptions::default()
            .flatten(flatten)
            .residual(true)
            .activation(Activation::TANH);
        let (w, b) = (weights.tensor(0), bias.tensor(3));
        let constant =
            FullyConnected::new(&ctx, &src.info(), w.view(), Some(b.view().into()), &options);
        check(&constant.unwrap(), &[&src, &residual], &[&expected], 1e-5);
        let given =
            FullyConnected::new(&ctx, &src.info(), w.info(), Some(b.info().into()), &options);
        check(&given.unwrap(), &[&src, &weights, &bias, &residual], &[&expected], 1e-5);
    }
}

#[test]
fn errors_say_what_was_expected() {
    let info = |shape: &[usize]| TensorInfo::new(shape, DataType::F32).unwrap();
    let error = Gemm::validate(&info(&[2, 3]), &info(&[4, 5]), None, &GemmOptions::default());
    assert_eq!(error.unwrap_err().to_string(), "Gemm: a has 3 columns, but b has 4 rows");
    let error = MatMul::validate(&info(&[2, 1, 3]), &info(&[3, 3, 1]), &MatMulOptions::default());
    assert_eq!(error.unwrap_err().to_string(), "MatMul: shapes [2] and [3] do not broadcast");
}

/// Laplace's expansion along the first row.
fn cofactor_sum(matrix: &[f64], size: usize) -> f64 {
    let term = |column: usize| {
        let minor = (size..matrix.len()).filter(|at| at % size != column).map(|at| matrix[at]);
        [1.0, -1.0][column % 2] * matrix[column] * cofactor_sum(&Vec::from_iter(minor), size - 1)
    };
    if size == 0 { 1.0 } else { (0..size).map(term).sum() }
}

#[test]
fn determinants_survive_zero_pivots_and_singular_matrices() {
    for size in 0..6 {
        let x = Array::random(&[3, 20, size, size], 1).map(DataType::F64, f64::trunc);
        let of = |i: &[usize]| cofactor_sum(&x.slice(&[i[0], i[1], 0, 0], &[2, 3]), size);
        let op = Determinant::new(&Context::default(), &x.info()).unwrap();
        check(&op, &[&x], &[&each(&[3, 20], of)], 1e-12);
    }
}
