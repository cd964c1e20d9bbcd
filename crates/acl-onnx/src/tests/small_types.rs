//! Integers of 2 or 4 bits, and floats of 4 or 8.

use super::quantized::{I8, integers, outcome};
use super::*;

const E4M3: i32 = 17;
const E5M2: i32 = 19;
const INT4: i32 = 22;
const E2M1: i32 = 23;
const E8M0: i32 = 24;

/// `x` after a cast to a small type and back.
fn rounded(to: i32, saturate: bool, x: &[f32]) -> Result<Vec<f32>> {
    let there = node("Cast", &["x"], "small").int("to", to.into()).int("saturate", saturate.into());
    run(import(&model(vec![there, node("Cast", &["small"], "y").int("to", 1)], vec![])), x)
}

#[test]
fn small_floats_round_to_even_and_overflow_as_their_format_does() -> Result<()> {
    let x = [17.0, 19.0, -0.0029, 464.0, 465.0, f32::INFINITY];
    assert_eq!(rounded(E4M3, true, &x)?, [16.0, 20.0, -1.0 / 512.0, 448.0, 448.0, 448.0]);
    let plain = rounded(E4M3, false, &x)?;
    assert!(plain[3] == 448.0 && plain[4].is_nan() && plain[5].is_nan(), "{plain:?}");
    assert_eq!(rounded(E5M2, false, &[61439.0, -61440.0])?, [57344.0, f32::NEG_INFINITY]);
    assert_eq!(rounded(E2M1, false, &[0.25, 0.75, 2.5, 5.0, -9.0])?, [0.0, 1.0, 2.0, 4.0, -6.0]);
    Ok(())
}

#[test]
fn four_bit_floats_take_powers_of_two_as_scales() -> Result<()> {
    let nodes = vec![
        node("DequantizeLinear", &["codes", "scales"], "weights")
            .int("axis", 0)
            .int("block_size", 2),
        node("Mul", &["x", "weights"], "y"),
    ];
    // 0.5, 6 and -1.5, and the scales 4 and 1/2.
    let constants = vec![
        integers("codes", E2M1, &[3], &[0x71, 0x0b]),
        integers("scales", E8M0, &[2], &[129, 126]),
    ];
    assert_eq!(result(&model(nodes, constants), &[1], &[1.0])?.1, [2.0, 24.0, -0.75]);
    Ok(())
}

#[test]
fn a_zero_point_keeps_its_type_when_it_is_moved() -> Result<()> {
    let nodes = vec![
        node("Reshape", &["listed", "no axes"], "zero"),
        node("QuantizeLinear", &["x", "scale", "zero"], "codes"),
        node("DequantizeLinear", &["codes", "scale", "zero"], "y"),
    ];
    let constants = vec![
        integers("listed", INT4, &[1], &[0xe]),
        longs("no axes", &[]),
        floats("scale", &[], &[0.5]),
    ];
    assert_eq!(result(&model(nodes, constants), &[3], &[-9.0, 1.2, 9.0])?.1, [-3.0, 1.0, 4.5]);
    Ok(())
}

#[test]
fn blocked_weights_stay_codes_in_one_layer_with_their_bias() -> Result<()> {
    let nibbles = integers("codes", INT4, &[9, 2], &[0x81, 0, 0, 0, 0, 0, 0, 0x20, 0x7f]);
    let bytes = [[1, -128], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0], [0, 2], [-1, 127]];
    let bytes = integers("codes", I8, &[9, 2], bytes.as_flattened());
    for (codes, expected) in [(nibbles, [-2.5, 4.5]), (bytes, [-2.5, -205.5])] {
        let dequantize = node("DequantizeLinear", &["codes", "scales"], "weights");
        let nodes = vec![
            dequantize.int("axis", 0).int("block_size", 8),
            node("MatMul", &["x", "weights"], "product"),
            node("Add", &["product", "bias"], "y"),
        ];
        let scales = floats("scales", &[2, 2], &[0.5, 2.0, 4.0, 0.25]);
        let model = model(nodes, vec![codes, scales, floats("bias", &[2], &[1.0, 14.75])]);
        let (y, steps) = outcome(&model, &[1, 9], &[1.0; 9], true)?;
        assert_eq!((&y[..], steps), (&expected[..], strings(&["FullyConnected"])));
        assert_eq!(outcome(&model, &[1, 9], &[1.0; 9], false)?.0, expected);
    }
    Ok(())
}

#[test]
fn a_model_cannot_give_a_small_type() {
    let model = model(vec![node("Cast", &["x"], "y").int("to", INT4.into())], vec![]);
    assert_refused(import(&model), "outputs of sub-byte or 8-bit float elements");
}
