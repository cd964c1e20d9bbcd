//! The reductions against references in f64.

use acl_runtime::Context;
use acl_runtime::DataType::{self, *};
use acl_runtime::ops::*;

use crate::array::{Array, check, each, for_each_seed, indices, random_shape};

const INF: f64 = f64::INFINITY;

fn exact(op: ReduceOp, values: &[f64]) -> f64 {
    let sum = |f: fn(f64) -> f64| values.iter().map(|&x| f(x)).sum::<f64>();
    match op {
        ReduceOp::L1 => sum(f64::abs),
        ReduceOp::L2 => sum(|x| x * x).sqrt(),
        ReduceOp::LogSum => sum(|x| x).ln(),
        ReduceOp::LogSumExp => sum(f64::exp).ln(),
        ReduceOp::Max => values.iter().copied().fold(-INF, f64::max),
        ReduceOp::Mean => sum(|x| x) / values.len() as f64,
        ReduceOp::Min => values.iter().copied().fold(INF, f64::min),
        ReduceOp::Prod => values.iter().product(),
        ReduceOp::Sum => sum(|x| x),
        _ => sum(|x| x * x),
    }
}

/// The indices of the results of reducing `axes`.
fn results(x: &Array, axes: &[usize]) -> Vec<Vec<usize>> {
    let mut shape = x.shape.clone();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    indices(&shape).collect()
}

#[track_caller]
fn check_reduce(op: ReduceOp, x: &Array, axes: &[usize], tolerance: f64) {
    let signed: Vec<_> = axes.iter().map(|&axis| axis as isize - x.shape.len() as isize).collect();
    let options = ReduceOptions::new(op).axes(signed).keep_dims(axes.len() == 2);
    let expected: Vec<_> = results(x, axes).iter().map(|i| exact(op, &x.slice(i, axes))).collect();
    let reduce = Reduce::new(&Context::default(), &x.info(), &options).unwrap();
    check(&reduce, &[x], &[&expected], tolerance);
}

#[test]
fn every_reduction_over_every_set_of_axes() {
    use ReduceOp::*;
    for (shape, data_type) in [([2, 19, 3, 5], F32), ([3, 1, 4, 2], F64), ([2, 0, 1, 3], F32)] {
        let x = Array::random(&shape, 1).map(data_type, |x| 1.0 + x / 8.0);
        for set in 0..16 {
            let axes: Vec<_> = (0..4).filter(|axis| set >> axis & 1 == 1).collect();
            for op in [L1, L2, LogSum, LogSumExp, Max, Mean, Min, Prod, Sum, SumSquare] {
                check_reduce(op, &x, &axes, if data_type == F32 { 4e-6 } else { 1e-14 });
            }
        }
    }
}

#[test]
fn random_reductions_match_the_definition() {
    use ReduceOp::*;
    for_each_seed(60, |rng| {
        let rank = rng.usize(1..6);
        let x = Array::random(&random_shape(rng, rank, 5000), 1).map(F32, |x| 1.0 + x / 8.0);
        let axes: Vec<_> = (0..rank).filter(|_| rng.bool()).collect();
        let op = rng.choice([L1, L2, LogSum, LogSumExp, Max, Mean, Min, Sum, SumSquare]).unwrap();
        check_reduce(op, &x, &axes, 4e-6);
    });
}

#[test]
fn long_reductions_are_shared_among_threads_and_stay_accurate() {
    let x = Array::random(&[2, 33, 40, 41], 1).map(F32, |x| x + 3.0);
    for axes in [&[0, 1, 2, 3][..], &[2, 3], &[0, 2, 3], &[1]] {
        check_reduce(ReduceOp::Mean, &x, axes, 5e-7);
    }
    check_reduce(ReduceOp::Mean, &Array::new(F16, &[1, 1, 128, 128], &[1.0; 16384]), &[2, 3], 0.0);
}

#[test]
fn short_rows_and_other_types_than_f32_match_the_definition() {
    use ReduceOp::*;
    for (shape, data_type) in [([1100, 3], F32), ([130, 21], F32), ([5, 70], F64), ([70, 37], I16)]
    {
        let x = Array::random(&shape, 1).map(data_type, |x| 100.0 * x);
        for (op, axis) in [Sum, Max, Min, L1].into_iter().flat_map(|op| [(op, 0), (op, 1)]) {
            check_reduce(op, &x.map(data_type, f64::round), &[axis], 0.0);
        }
    }
}

#[test]
fn integers_bools_and_extremes() {
    use ReduceOp::*;
    let cases: [(ReduceOp, DataType, &[f64], f64); _] = [
        (Mean, I8, &[-100.0, -100.0, -99.0], -99.0),
        (L2, I32, &[3.0, -4.0], 5.0),
        (Prod, U64, &[3.0, 4.0], 12.0),
        (Max, I16, &[], -32768.0),
        (Min, U8, &[], 255.0),
        (Max, Bool, &[], 0.0),
        (Min, Bool, &[], 1.0),
        (Min, Bool, &[1.0, 0.0], 0.0),
        (Max, F32, &[1.0, f64::NAN, 2.0], f64::NAN),
        (LogSumExp, F32, &[1000.0, -INF], 1000.0),
        (LogSumExp, F32, &[INF, 1.0], INF),
        (LogSumExp, F32, &[-INF, -INF], -INF),
    ];
    for (op, data_type, values, expected) in cases {
        let x = Array::row(data_type, values);
        let reduce = Reduce::new(&Context::default(), &x.info(), &ReduceOptions::new(op)).unwrap();
        check(&reduce, &[&x], &[&[expected]], 0.0);
    }
}

#[test]
fn arg_reduce_picks_the_first_or_last_of_equals_and_prefers_nan() {
    let shapes = [[3, 4, 70], [2, 300, 3], [30, 75, 2]];
    for (shape, data_type) in shapes.into_iter().flat_map(|it| [F32, F16, I32].map(|to| (it, to))) {
        let mut x = Array::random(&shape, 1).map(data_type, f64::round);
        if data_type.is_float() {
            (x.values[5], x.values[40]) = (f64::NAN, f64::NAN);
            x.values[90..99].fill(-INF);
            x.values[120..129].fill(INF);
        }
        for (axis, mode) in (0..3).flat_map(|axis| (0..4).map(move |mode| (axis, mode))) {
            let (new, op) = match mode / 2 {
                0 => (ArgReduceOptions::max(axis as isize), ReduceOp::Max),
                _ => (ArgReduceOptions::min(axis as isize), ReduceOp::Min),
            };
            let options = new.last_index(mode % 2 == 1).keep_dims(axis == 1);
            let find = |index: &Vec<usize>| {
                let line = x.slice(index, &[axis]);
                let (has_nan, best) = (line.iter().any(|x| x.is_nan()), exact(op, &line));
                let wins = |&i: &usize| if has_nan { line[i].is_nan() } else { line[i] == best };
                let mut winners = (0..line.len()).filter(wins);
                if options.last_index { winners.next_back() } else { winners.next() }.unwrap()
                    as f64
            };
            let expected: Vec<_> = results(&x, &[axis]).iter().map(find).collect();
            let op = ArgReduce::new(&Context::default(), &x.info(), &options).unwrap();
            check(&op, &[&x], &[&expected], 0.0);
        }
    }
    let empty = Array::random(&[2, 0], 1).info();
    assert_eq!(
        ArgReduce::validate(&empty, &ArgReduceOptions::max(1)).unwrap_err().to_string(),
        "ArgReduce: src is f32[2, 0], with nothing along axis 1"
    );
}

#[test]
fn cum_sum_is_inclusive_or_exclusive_from_either_end() {
    for (data_type, axis, last) in [(F32, 0, 6), (F32, 2, 6), (I32, 1, 9), (F32, 1, 1030)] {
        let x = Array::random(&[4, 5, last], 1).map(data_type, |x| x * 10.0);
        for (exclusive, reverse) in [(false, false), (false, true), (true, false), (true, true)] {
            let sum = |index: Vec<usize>| {
                let (line, at) = (x.slice(&index, &[axis]), index[axis]);
                let others = if reverse { &line[at + 1..] } else { &line[..at] };
                others.iter().sum::<f64>() + if exclusive { 0.0 } else { line[at] }
            };
            let options = CumSumOptions::new(axis as isize).exclusive(exclusive).reverse(reverse);
            let op = CumSum::new(&Context::default(), &x.info(), &options).unwrap();
            check(&op, &[&x], &[&indices(&x.shape).map(sum).collect::<Vec<_>>()], 6e-8);
        }
    }
}

#[test]
fn top_k_is_a_stable_sort_cut_short() {
    let ties = |x: f64| (x * 40.0).round();
    let cases = [
        (&[40, 1000][..], 1, 5, F32),
        (&[300, 3], 0, 300, I8),
        (&[2, 500, 3], 1, 1, F16),
        (&[7], 0, 0, U64),
        (&[90, 21], 1, 3, F32),
        (&[3, 50], 0, 3, I8),
    ];
    for ((shape, axis, k, data_type), largest) in
        cases.into_iter().flat_map(|case| [(case, true), (case, false)])
    {
        let src = Array::random(shape, 5)
            .map(data_type, |x| if x > 1.995 { f64::NAN } else { ties(x) + 0.0 });
        let mut dims = shape.to_vec();
        dims[axis] = k;
        let pick = |index: Vec<usize>| {
            let mut line: Vec<_> = src.slice(&index, &[axis]).into_iter().zip(0..).collect();
            line.sort_by(|a, b| if largest { b.0.total_cmp(&a.0) } else { a.0.total_cmp(&b.0) });
            (line[index[axis]].0, f64::from(line[index[axis]].1))
        };
        let (values, places): (Vec<_>, Vec<_>) = indices(&dims).map(pick).unzip();
        let options = TopKOptions::new(k).axis(axis as isize).largest(largest);
        check(
            &TopK::new(&Context::default(), &src.info(), &options).unwrap(),
            &[&src],
            &[&values, &places],
            0.0,
        );
    }
}

#[test]
fn in_top_k_lets_ties_in_and_keeps_bad_targets_out() {
    let scores = Array::new(F32, &[6, 4], &[3.0, 2.0, 2.0, 1.0].repeat(6));
    let targets = Array::row(I32, &[0.0, 1.0, 2.0, 3.0, 4.0, -1.0]);
    let op = InTopK::new(&Context::default(), &scores.info(), &targets.info(), 2).unwrap();
    check(&op, &[&scores, &targets], &[&[1.0, 1.0, 1.0, 0.0, 0.0, 0.0]], 0.0);
    check(&op, &[&scores.map(F32, |_| f64::NAN), &targets], &[&[0.0; 6]], 0.0);
}

#[test]
fn hardmax_marks_the_first_largest() {
    let src = Array::random(&[3, 40, 5], 6).map(F32, f64::round);
    for axis in 0..3 {
        let marked = |index: Vec<usize>| {
            let line = src.slice(&index, &[axis]);
            let largest = line.iter().copied().fold(-INF, f64::max);
            f64::from(line.iter().position(|&x| x == largest) == Some(index[axis]))
        };
        let op = Hardmax::new(&Context::default(), &src.info(), axis as isize).unwrap();
        check(&op, &[&src], &[&indices(&src.shape).map(marked).collect::<Vec<_>>()], 0.0);
    }
}

/// The sum over every assignment of the letters of an explicit equation without `...`.
fn einsum_by_definition(equation: &str, operands: &[Array]) -> Vec<f64> {
    let (inputs, output) = equation.split_once("->").unwrap();
    let terms = || inputs.split(',').zip(operands);
    let mut sizes = std::collections::BTreeMap::new();
    for (letter, &size) in terms().flat_map(|(term, array)| term.chars().zip(&array.shape)) {
        let known = sizes.entry(letter).or_insert(1);
        *known = if size == 1 { *known } else { size };
    }
    let mut sums = vec![0.0; output.chars().map(|letter| sizes[&letter]).product()];
    for index in indices(&sizes.values().copied().collect::<Vec<_>>()) {
        let of = |letter| index[sizes.keys().position(|&other| other == letter).unwrap()];
        let factors =
            terms().map(|(term, array)| array.at(&term.chars().map(of).collect::<Vec<_>>()));
        sums[output.chars().fold(0, |at, letter| at * sizes[&letter] + of(letter))] +=
            factors.product::<f64>();
    }
    sums
}

#[test]
fn einsum_contracts_broadcasts_and_takes_diagonals() {
    let cases: [(&str, &str, &[&[usize]]); 10] = [
        ("bihd,bjhd->bhij", "bihd,bjhd->bhij", &[&[2, 5, 3, 7], &[2, 19, 3, 7]]),
        ("ij,jk,kl->li", "ij,jk,kl->li", &[&[3, 4], &[4, 5], &[5, 2]]),
        ("...ij, ...jk", "abij,bjk->abik", &[&[2, 1, 3, 4], &[5, 4, 2]]),
        ("...ii->...i", "aii->ai", &[&[2, 4, 4]]),
        ("iji,kl->lj", "iji,kl->lj", &[&[3, 2, 3], &[4, 5]]),
        ("ba", "ba->ab", &[&[2, 3]]),
        ("i,i", "i,i->", &[&[70], &[70]]),
        ("ij,ij->i", "ij,ij->i", &[&[3, 1], &[1, 4]]),
        ("ij,jk", "ij,jk->ik", &[&[2, 0], &[0, 3]]),
        (",i->i", ",i->i", &[&[], &[3]]),
    ];
    for (equation, explicit, shapes) in cases {
        for (data_type, tolerance) in [(F32, 1e-5), (I64, 0.0), (F16, 1e-3)] {
            let operand = |(shape, seed): (&&[usize], u64)| {
                Array::random(shape, seed).map(data_type, |x| 1.5 * x)
            };
            let operands: Vec<_> = shapes.iter().zip(0..).map(operand).collect();
            let infos: Vec<_> = operands.iter().map(Array::info).collect();
            let op = Einsum::new(&Context::default(), &infos, equation).unwrap();
            check(
                &op,
                &Vec::from_iter(&operands),
                &[&einsum_by_definition(explicit, &operands)],
                tolerance,
            );
        }
    }
    let matrix = Array::random(&[2, 3], 0).info();
    for equation in ["", "ii", "ij,jk", "ij->k", "ij->ii", "i.j", "ijk...", "...i...", "ié"] {
        let error = Einsum::validate(std::slice::from_ref(&matrix), equation).unwrap_err();
        assert!(error.to_string().starts_with("Einsum: "), "{error}");
    }
}

#[test]
fn running_products_and_log_sums_take_each_prefix() {
    let x = Array::random(&[9, 12], 3);
    for (axis, exclusive) in [(0, false), (1, true)] {
        let prefix =
            |i: &[usize]| x.slice(i, &[axis]).into_iter().take(i[axis] + usize::from(!exclusive));
        let products = each(&x.shape, |i| prefix(i).product());
        let logs = each(&x.shape, |i| prefix(i).map(f64::exp).sum::<f64>().ln());
        for (running, expected) in [(Running::Product, products), (Running::LogSumExp, logs)] {
            let options = CumSumOptions::new(axis as isize).running(running).exclusive(exclusive);
            let op = CumSum::new(&Context::default(), &x.info(), &options).unwrap();
            check(&op, &[&x], &[&expected], 1e-6);
        }
    }
}

#[test]
fn a_running_log_sum_does_not_overflow_or_lose_infinities() {
    let (high, nan) = (f64::INFINITY, f64::NAN);
    let x = Array::row(DataType::F64, &[-high, -high, 900.0, 900.0, high, high, nan, 0.0]);
    let expected = [-high, -high, 900.0, 900.0 + 2f64.ln(), high, high, nan, nan];
    let options = CumSumOptions::new(0).running(Running::LogSumExp);
    check(
        &CumSum::new(&Context::default(), &x.info(), &options).unwrap(),
        &[&x],
        &[&expected],
        1e-15,
    );
}
