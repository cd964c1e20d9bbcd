//! Operators that are spelt out in several nodes round f16 only once. Results are worked by hand.

use super::*;

/// The result of a node that makes `half y` from `half x` and `half w`, which are f16.
fn in_f16(operator: Node, dims: &[usize], x: &[f32], others: Vec<Tensor>) -> Vec<f32> {
    let halve = |name| node("Cast", &[name], &format!("half {name}")).int("to", 10);
    let nodes = vec![halve("x"), halve("w"), operator, node("Cast", &["half y"], "y").int("to", 1)];
    result(&model(nodes, others), dims, x).unwrap().1
}

#[test]
fn a_sum_or_a_mean_may_pass_the_largest_f16_on_its_way() {
    for (operator, inputs) in
        [("Mean", &["half x", "half x"][..]), ("Sum", &["half x", "half x", "half w"])]
    {
        let w = vec![floats("w", &[1], &[-4e4])];
        assert_eq!(in_f16(node(operator, inputs, "half y"), &[1], &[4e4], w), [4e4]);
    }
}

#[test]
fn the_factors_of_gemm_and_its_product_are_not_rounded() {
    // The product is 2^17, and the second factor is below the least f16.
    for (alpha, y) in [(0.125, 16384.0), (2f32.powi(-27), 1.0 / 1024.0)] {
        let gemm = node("Gemm", &["half x", "half w"], "half y");
        let gemm = gemm.with(Attribute { f: alpha, ..attribute("alpha") });
        let w = vec![floats("w", &[2, 1], &[256.0; 2])];
        assert_eq!(in_f16(gemm, &[1, 2], &[256.0; 2], w), [y]);
    }
}

#[test]
fn a_mean_loss_keeps_its_digits_when_most_targets_are_ignored() {
    const COUNT: usize = 4096;
    let targets = Vec::from_iter((0..COUNT).map(|at| if at == 0 { 0 } else { -100 }));
    let loss = node("NegativeLogLikelihoodLoss", &["half x", "targets"], "half y");
    let others = vec![floats("w", &[], &[0.0]), longs("targets", &targets)];
    let small = 2f32.powi(-14);
    let y = in_f16(loss.int("ignore_index", -100), &[COUNT, 1], &[-small; COUNT], others);
    assert_eq!(y, [small]);
}
