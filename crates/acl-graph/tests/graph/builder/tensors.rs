//! Views, movement, indexing and reductions.

use acl_graph::ops::*;
use acl_graph::{Bool, DataType};

use super::case::{check, refusal};

#[test]
fn axes_are_added_removed_swapped_and_broadcast() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1, 2, 3, 4, 5, 6i32], &[1, 2, 3]);
        let (matrix, shape) = (graph.squeeze(x, &[0]), graph.shape(x));
        feeds.expect(graph, matrix, &[1, 2, 3, 4, 5, 6i32], &[2, 3]);
        feeds.expect(graph, shape, &[1, 2, 3i64], &[3]);
        let spread = graph.unsqueeze(matrix, &[1, -1]);
        feeds.expect(graph, spread, &[1, 2, 3, 4, 5, 6i32], &[2, 1, 3, 1]);
        let tight = graph.squeeze(spread, &[]);
        let transposed = graph.transpose(tight);
        feeds.expect(graph, transposed, &[1, 4, 2, 5, 3, 6i32], &[3, 2]);
        let column = feeds.input(graph, &[7, 8i32], &[2, 1]);
        let expanded = graph.expand(column, shape);
        feeds.expect(graph, expanded, &[7, 7, 7, 8, 8, 8i32], &[1, 2, 3]);
    });
}

#[test]
fn slices_take_computed_bounds_and_run_backwards() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9i32], &[2, 5]);
        let (starts, ends) = (feeds.input(graph, &[1, 1i64], &[2]), graph.list(&[-1, 100i64]));
        let part = graph.slice(x, starts, ends, &[-1, 0]);
        feeds.expect(graph, part, &[6, 7, 8i32], &[1, 3]);
        let (last, first) = (graph.list(&[-1i64]), graph.list(&[i64::MIN]));
        let reversed = graph.strided_slice(x, last, first, &[1], &[-2]);
        feeds.expect(graph, reversed, &[4, 2, 0, 9, 7, 5i32], &[2, 3]);
        let sizes = graph.list(&[1, 4i64]);
        let [left, right] = graph.split(x, -1, Some(sizes));
        feeds.expect(graph, left, &[0, 5i32], &[2, 1]);
        feeds.expect(graph, right, &[1, 2, 3, 4, 6, 7, 8, 9i32], &[2, 4]);
    });
}

#[test]
fn an_error_names_the_input_that_is_wrong() {
    let message = refusal(|graph, feeds| {
        let (x, starts, ends) =
            (feeds.input(graph, &[1i32], &[1]), graph.list(&[0i64]), graph.list(&[1f32]));
        let y = graph.name("cut").slice(x, starts, ends, &[0]);
        graph.output("y", y);
    });
    assert_eq!(message, "node \"cut\": input 2 (ends): expected i64 or i32, but got f32");
}

#[test]
fn each_axis_has_its_own_border_and_repeats() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1, 2, 3, 4i32], &[2, 2]);
        let zeros = graph.pad(x, None, &PadOptions::new([[1, 0], [-1, 2]]));
        feeds.expect(graph, zeros, &[0, 0, 0, 2, 0, 0, 4, 0, 0i32], &[3, 3]);
        let edges = graph.pad(x, None, &PadOptions::new([[0, 0], [1, 0]]).mode(PadMode::Edge));
        feeds.expect(graph, edges, &[1, 1, 2, 3, 3, 4i32], &[2, 3]);
        let repeats = graph.list(&[1, 2i64]);
        let tiled = graph.tile(x, repeats);
        feeds.expect(graph, tiled, &[1, 2, 1, 2, 3, 4, 3, 4i32], &[2, 4]);
    });
}

#[test]
fn depth_and_space_trade_places_in_either_order() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[0, 1, 2, 3, 4, 5, 6, 7u8], &[1, 8, 1, 1]);
        let by_pixel = graph.depth_to_space(x, 2, BlockOrder::ChannelsInner);
        feeds.expect(graph, by_pixel, &[0, 2, 4, 6, 1, 3, 5, 7u8], &[1, 2, 2, 2]);
        let by_channel = graph.space_to_depth(by_pixel, 2, BlockOrder::PixelsInner);
        feeds.expect(graph, by_channel, &[0, 2, 4, 6, 1, 3, 5, 7u8], &[1, 8, 1, 1]);
    });
}

#[test]
fn triangles_and_diagonals_count_upwards() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1, 2, 3, 4, 5, 6i32], &[2, 3]);
        let (upper, lower) =
            (graph.trilu(x, Triangle::Upper(1)), graph.trilu(x, Triangle::Lower(0)));
        feeds.expect(graph, upper, &[0, 2, 3, 0, 0, 6i32], &[2, 3]);
        feeds.expect(graph, lower, &[1, 0, 0, 4, 5, 0i32], &[2, 3]);
        let eye = graph.eye_like(x, 1, DataType::U8);
        feeds.expect(graph, eye, &[0, 1, 0, 0, 0, 1u8], &[2, 3]);
    });
}

#[test]
fn indices_gather_scatter_and_mark() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[10, 20, 30i32], &[3]);
        let (indices, updates) =
            (feeds.input(graph, &[2, 0i64], &[2]), feeds.input(graph, &[1, 2i32], &[2]));
        let elements = Indexing::Elements { axis: 0 };
        let gathered = graph.gather(x, indices, elements);
        feeds.expect(graph, gathered, &[30, 10i32], &[2]);
        let add = ScatterOptions::new(elements).reduction(ScatterReduction::Add);
        let scattered = graph.scatter(x, indices, updates, add);
        feeds.expect(graph, scattered, &[12, 20, 31i32], &[3]);
        let marks = graph.one_hot(indices, updates, &OneHotOptions::new(3).axis(0));
        feeds.expect(graph, marks, &[1, 2, 1, 1, 2, 1i32], &[3, 2]);
    });
}

#[test]
fn a_size_may_depend_on_the_data() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[0, 7, 0, 5, 0, 1u8], &[2, 3]);
        let places = graph.non_zero(x);
        feeds.expect(graph, places, &[0, 1, 1, 1, 0, 2i64], &[2, 3]);
        let (start, limit, step) =
            (graph.scalar(9i32), feeds.input(graph, &[2i32], &[]), graph.scalar(-3i32));
        let range = graph.range(start, limit, step);
        feeds.expect(graph, range, &[9, 6, 3i32], &[3]);
    });
}

#[test]
fn elements_are_selected_and_cast() {
    check(|graph, feeds| {
        let condition = feeds.input(graph, &[true, false].map(Bool::from), &[2]);
        let (x, other) = (feeds.input(graph, &[1.75f32, 2.5], &[2]), graph.scalar(-3.5f32));
        let selected = graph.select(condition, x, other);
        feeds.expect(graph, selected, &[1.75f32, -3.5], &[2]);
        let whole = graph.cast(selected, DataType::I16);
        feeds.expect(graph, whole, &[1, -3i16], &[2]);
        let back = graph.cast_like(whole, x);
        feeds.expect(graph, back, &[1.0f32, -3.0], &[2]);
    });
}

#[test]
fn a_reduction_takes_all_some_or_no_axes() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1, 2, 3, 4i32], &[2, 2]);
        let sum = ReduceOptions::new(ReduceOp::Sum).keep_dims(false);
        let all = graph.reduce_with(x, &sum);
        feeds.expect(graph, all, &[10i32], &[]);
        let columns = graph.reduce_with(x, &sum.clone().axes([0]).keep_dims(true));
        feeds.expect(graph, columns, &[4, 6i32], &[1, 2]);
        let none = graph.reduce_with(x, &sum.axes([]));
        feeds.expect(graph, none, &[1, 2, 3, 4i32], &[2, 2]);
    });
}

#[test]
fn elements_are_ranked_and_summed_along_an_axis() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[3, 9, 1, 8, 2, 5i32], &[2, 3]);
        let largest = graph.arg_reduce(x, &ArgReduceOptions::max(1).keep_dims(false));
        feeds.expect(graph, largest, &[1, 0i64], &[2]);
        let [least, places] = graph.top_k(x, &TopKOptions::new(1).axis(0).largest(false));
        feeds.expect(graph, least, &[3, 2, 1i32], &[1, 3]);
        feeds.expect(graph, places, &[0, 1, 0i64], &[1, 3]);
        let marks = graph.hardmax(x, 0);
        feeds.expect(graph, marks, &[0, 1, 0, 1, 0, 1i32], &[2, 3]);
        let before = graph.cum_sum(x, &CumSumOptions::new(-1).exclusive(true));
        feeds.expect(graph, before, &[0, 3, 12, 0, 8, 10i32], &[2, 3]);
        let onwards = graph.cum_sum(x, &CumSumOptions::new(0).reverse(true));
        feeds.expect(graph, onwards, &[11, 11, 6, 8, 2, 5i32], &[2, 3]);
    });
}

#[test]
fn compress_and_unique_give_as_many_slices_as_they_find() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[7, 3, 7, 1, 2, 1i32], &[2, 3]);
        let condition = feeds.input(graph, &[false, true, true, true].map(Bool::from), &[4]);
        let kept = graph.compress(x, condition, -1);
        feeds.expect(graph, kept, &[3, 7, 2, 1i32], &[2, 2]);
        let found = graph.unique(x, &UniqueOptions::new(1));
        feeds.expect(graph, found.values, &[3, 7, 2, 1i32], &[2, 2]);
        feeds.expect(graph, found.firsts, &[1, 0i64], &[2]);
        feeds.expect(graph, found.inverse, &[1, 0, 1i64], &[3]);
        feeds.expect(graph, found.counts, &[1, 2i64], &[2]);
    });
}

#[test]
fn a_bit_cast_is_a_view_between_steps_of_two_types() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, -2.0], &[2]);
        let negated = graph.unary(x, UnaryOp::Neg);
        let bits = graph.bit_cast(negated, DataType::U32);
        let flipped = graph.unary(bits, UnaryOp::Not);
        let both = graph.concat(&[bits, flipped], 0);
        feeds.expect(graph, both, &[0xbf80_0000u32, 0x4000_0000, 0x407f_ffff, 0xbfff_ffff], &[4]);
    });
}

#[test]
fn a_sequence_longer_than_its_axis_is_an_error() {
    let message = refusal(|graph, feeds| {
        let (x, lengths) =
            (feeds.input(graph, &[1, 2u8], &[1, 2]), feeds.input(graph, &[3i64], &[1]));
        let reversed = graph.reverse_sequence(x, lengths, 1);
        graph.output("y", reversed);
    });
    assert!(message.contains("sequence 0 has length 3, but src has 2 time steps"), "{message}");
}
