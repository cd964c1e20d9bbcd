//! The operators that find or mark places, against their definitions.

use acl_runtime::Context;
use acl_runtime::DataType::*;
use acl_runtime::ops::*;

use crate::array::{Array, check, check_counted, each, indices};

#[test]
fn non_zero_lists_coordinates_in_row_major_order() {
    for (shape, data_type) in
        [(&[3, 70, 5][..], F32), (&[200, 190], Bool), (&[0, 3], I64), (&[], U8)]
    {
        let src = Array::random(shape, 1).map(data_type, |x| if x > 1.0 { x } else { -0.0 });
        let found: Vec<_> = indices(shape).filter(|index| src.at(index) != 0.0).collect();
        let coordinate =
            |axis: usize, col: usize| found.get(col).map_or(0.0, |index| index[axis] as f64);
        let rows: Vec<_> =
            indices(&[shape.len(), src.values.len()]).map(|at| coordinate(at[0], at[1])).collect();
        let op = NonZero::new(&Context::default(), &src.info()).unwrap();
        check_counted(&op, &[&src], &[&rows, &[found.len() as f64]], 0.0);
    }
}

#[test]
fn one_hot_wraps_negative_indices_and_ignores_those_out_of_range() {
    let (positions, values) =
        (Array::random(&[90, 70], 2).map(F32, |x| 4.0 * x), Array::row(I16, &[-1.0, 7.0]));
    for axis in 0..3 {
        let mut shape = positions.shape.clone();
        shape.insert(axis, 6);
        let marked = |mut index: Vec<usize>| {
            let place = index.remove(axis) as f64;
            values.values[usize::from([place, place - 6.0].contains(&positions.at(&index).trunc()))]
        };
        let options = OneHotOptions::new(6).axis(axis as isize - 3);
        let op =
            OneHot::new(&Context::default(), &positions.info(), &values.info(), &options).unwrap();
        check(
            &op,
            &[&positions, &values],
            &[&indices(&shape).map(marked).collect::<Vec<_>>()],
            0.0,
        );
    }
}

#[test]
fn eye_like_takes_any_diagonal() {
    let like = Array::random(&[4, 3], 0).map(F16, |x| x);
    for diagonal in [i64::MIN, -2, 0, 1, 3, i64::MAX] {
        let ones =
            indices(&like.shape).map(|at| f64::from(at[1] as i64 - at[0] as i64 == diagonal));
        let op = EyeLike::new(&Context::default(), &like.info(), diagonal).unwrap();
        check(&op, &[], &[&ones.collect::<Vec<_>>()], 0.0);
    }
}

#[test]
fn the_integer_mean_of_scattered_updates_rounds_down() {
    let [src, at, updates] =
        [[-2.0, 8.0, 9.0], [0.0, 0.0, 1.0], [-3.0, -3.0, 5.0]].map(|row| Array::row(I64, &row));
    let (ctx, indexing) = (Context::default(), Indexing::Elements { axis: 0 });
    let op = Scatter::new(
        &ctx,
        &src.info(),
        &at.info(),
        &updates.info(),
        ScatterOptions::new(indexing).reduction(ScatterReduction::Mean),
    );
    check(&op.unwrap(), &[&src, &at, &updates], &[&[-3.0, 6.0, 9.0]], 0.0);
}

#[test]
fn distinct_slices_are_sorted_or_kept_in_order() {
    let nan = f64::NAN;
    let x =
        Array::new(F32, &[2, 6], &[nan, 1.0, 0.0, nan, 1.0, -0.0, 2.0, 5.0, 9.0, 2.0, 4.0, 9.0]);
    let ascending = [[2, 4, 1, 0, 0, 0], [3, 2, 0, 3, 1, 0], [2, 1, 1, 2, 0, 0]];
    let in_order = [[0, 1, 2, 4, 0, 0], [0, 1, 2, 0, 3, 2], [2, 1, 2, 1, 0, 0]];
    for (sorted, lists) in [(true, ascending), (false, in_order)] {
        let [firsts, inverse, counts] = lists.map(|list| list.map(f64::from));
        let op =
            Unique::new(&Context::default(), &x.info(), &UniqueOptions::new(-1).sorted(sorted));
        check(&op.unwrap(), &[&x], &[&firsts, &inverse, &counts, &[4.0]], 0.0);
    }
}

#[test]
fn only_the_start_of_each_sequence_is_reversed() {
    let (x, lengths) = (Array::random(&[4, 4, 3], 1), Array::row(I64, &[0.0, 4.0, 1.0, 3.0]));
    for time in 0..2 {
        let expected = each(&x.shape, |i| {
            let (mut from, length) = (i.to_vec(), lengths.values[i[1 - time]] as usize);
            from[time] = length.checked_sub(i[time] + 1).unwrap_or(i[time]);
            x.at(&from)
        });
        let op = ReverseSequence::new(&Context::default(), &x.info(), &lengths.info(), time);
        check(&op.unwrap(), &[&x, &lengths], &[&expected], 0.0);
    }
}
