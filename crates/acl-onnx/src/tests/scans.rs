//! Scan's axes, directions and lengths. ONNX's own tests have only the defaults.

use super::*;

/// Its state is a running sum, which it also scans. `y` is the output `wanted`.
fn running_sum(inputs: &[&str], wanted: usize) -> Node {
    let body = [node("Add", &["sum", "item"], "next")];
    let scan = node("Scan", inputs, "").outputs(&[["y", "all"], ["last", "y"]][wanted]);
    with_bodies(scan, &[("body", &["sum", "item"], &body, &["next", "next"])])
        .int("num_scan_inputs", 1)
}

fn scanned(scan: Node, dims: &[usize]) -> Result<(Vec<usize>, Vec<f32>)> {
    let file = model(vec![scan], vec![floats("first", &[], &[100.0])]);
    result(&file, dims, &counting(dims.iter().product()))
}

#[test]
fn any_axis_is_read_and_written_in_either_direction() {
    const DIMS: [usize; 3] = [2, 3, 4];
    for (from, to) in (-3..3i64).flat_map(|from| (-3..3i64).map(move |to| (from, to))) {
        for [reads_back, writes_back] in [[0, 0], [0, 1], [1, 0], [1, 1]] {
            let scan = running_sum(&["first", "x"], 1)
                .ints("scan_input_axes", &[from])
                .ints("scan_output_axes", &[to])
                .ints("scan_input_directions", &[reads_back])
                .ints("scan_output_directions", &[writes_back]);
            // The size and the stride in `x` of each axis of the result.
            let mut axes = Vec::from_iter(DIMS.into_iter().zip([12, 4, 1]));
            let (length, stride) = axes.remove(from.rem_euclid(3) as usize);
            let to = to.rem_euclid(3) as usize;
            axes.insert(to, (length, 0));
            let turned = |at: usize, is_back| if is_back == 1 { length - 1 - at } else { at };
            let expected = (0..24).map(|at| {
                let (middle, last) = (axes[1].0, axes[2].0);
                let index = [at / last / middle, at / last % middle, at % last];
                let start: usize = index.iter().zip(&axes).map(|(at, axis)| at * axis.1).sum();
                let steps = 0..=turned(index[to], writes_back);
                100.0
                    + steps.map(|it| (start + turned(it, reads_back) * stride) as f32).sum::<f32>()
            });
            let shape = axes.iter().map(|axis| axis.0).collect();
            assert_eq!(scanned(scan, &DIMS), Ok((shape, expected.collect())));
        }
    }
}

#[test]
fn no_iterations_leave_the_state_and_give_an_empty_stack_of_the_right_shape() {
    let scan = |wanted| running_sum(&["first", "x"], wanted).ints("scan_output_axes", &[1]);
    assert_eq!(scanned(scan(0), &[0, 2, 3]), Ok((vec![], vec![100.0])));
    assert_eq!(scanned(scan(1), &[0, 2, 3]), Ok((vec![2, 0, 3], vec![])));
}

#[test]
fn opset_8_scans_each_entry_of_a_batch_up_to_its_length() {
    let batched = |lengths: &[i64], wanted| {
        let scan = running_sum(&["lengths", "first", "x"], wanted).ints("directions", &[1]);
        let constants = vec![longs("lengths", lengths), floats("first", &[2], &[10.0, 20.0])];
        result(&model(vec![scan], constants).opset(8), &[2, 3], &counting(6))
    };
    assert_eq!(batched(&[3, 2], 0), Ok((vec![2], vec![13.0, 27.0])));
    assert_eq!(batched(&[3, 2], 1), Ok((vec![2, 3], vec![12.0, 13.0, 13.0, 24.0, 27.0, 0.0])));
    assert_refused(batched(&[3, 4], 1), "above the input's");
}

#[test]
fn attributes_and_lengths_that_contradict_the_inputs_are_refused() {
    let scan = || running_sum(&["first", "x"], 1);
    assert_refused(scanned(scan().ints("scan_input_axes", &[0, 0]), &[2]), "must list 1");
    assert_refused(scanned(scan().ints("scan_input_directions", &[2]), &[2]), "cannot hold 2");
    assert_refused(scanned(scan().ints("scan_input_axes", &[1]), &[2]), "out of range");
    assert_refused(scanned(scan().ints("scan_output_axes", &[2]), &[2, 2]), "out of range");
    assert_refused(scanned(running_sum(&[], 1), &[2]), "num_scan_inputs is 1, but it has 0");

    let body = [node("Add", &["a", "b"], "c")];
    let zip = with_bodies(node("Scan", &["x", "w"], "y"), &[("body", &["a", "b"], &body, &["c"])]);
    let file = model(vec![zip.int("num_scan_inputs", 2)], vec![floats("w", &[3], &[1.0; 3])]);
    assert_eq!(result(&file, &[3], &counting(3)), Ok((vec![3], vec![1.0, 2.0, 3.0])));
    assert_refused(result(&file, &[2], &counting(2)), "differ in length");
}
