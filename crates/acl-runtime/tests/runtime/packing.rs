//! Packed codes against their bits written out one by one, and GGUF's blocks against ONNX's decoder.

use acl_runtime::DataType::{U8, U32};
use acl_runtime::ops::*;
use acl_runtime::{Context, Result, Tensor, TensorView};

use crate::array::{Array, check, each};

#[test]
fn groups_of_digits_follow_each_other_without_gaps() -> Result<()> {
    let ctx = Context::default();
    for (radix, group_size, width) in [(2, 1, 1), (8, 1, 3), (3, 5, 8), (5, 3, 7), (3, 39, 62)] {
        for (word, word_bits) in [(U8, 8), (U32, 32)] {
            let codes = Array::random(&[2, 83, 3], 1).map(U8, |x| (x + 2.0) / 4.0 * radix as f64);
            let shape = [2, (83usize.div_ceil(group_size) * width).div_ceil(word_bits), 3];
            let words = each(&shape, |i| {
                let line = codes.slice(&[i[0], 0, i[2]], &[1]);
                let bits = line.chunks(group_size).flat_map(|digits| {
                    let terms = (0..).zip(digits).map(|(at, &x)| x as u64 * (radix as u64).pow(at));
                    let number: u64 = terms.sum();
                    (0..width).map(move |bit| number >> bit & 1)
                });
                let own = bits.skip(i[1] * word_bits).take(word_bits);
                own.enumerate().map(|(at, bit)| bit << at).sum::<u64>() as f64
            });
            let format = CodeFormat::new(radix).group_size(group_size).axis(1);
            check(&PackCodes::new(&ctx, &codes.info(), format, word)?, &[&codes], &[&words], 0.0);
            let words = Array::new(word, &shape, &words);
            check(
                &UnpackCodes::new(&ctx, &words.info(), format, 83)?,
                &[&words],
                &[&codes.values],
                0.0,
            );
        }
    }
    Ok(())
}

#[test]
fn codes_beyond_the_radix_and_wrong_counts_are_refused() -> Result<()> {
    let (ctx, format, src) =
        (Context::default(), CodeFormat::new(4), TensorView::new(&[4u8], [1])?);
    let error = UnpackCodes::validate(src.info(), format, 5).unwrap_err();
    assert!(error.to_string().contains("5 codes take 2"), "{error}");
    let (pack, mut dst) =
        (PackCodes::new(&ctx, src.info(), format, U8)?, Tensor::zeros(src.info().clone())?);
    let error = pack.run(&ctx, src, dst.view_mut()).unwrap_err();
    assert!(error.to_string().contains("code 4 is not below"), "{error}");
    Ok(())
}

/// Each format's bytes in a block, and what `onnx.reference` of ONNX 1.24 makes of 40 blocks whose
/// byte `i` is `(i² + 7 i) % 251`: the sum of each finite value's bits times its number, from one.
const DECODED: &[(&str, usize, u64)] = &[
    ("q4_0", 18, 1526097911749632),
    ("q4_1", 20, 1954905515481710),
    ("q5_0", 22, 1680658957260288),
    ("q5_1", 24, 1479995289955895),
    ("q8_0", 34, 1782949337169408),
    ("q8_1", 36, 1776722555842304),
    ("q2_k", 84, 105607853809149757),
    ("q3_k", 110, 99658638540641408),
    ("q4_k", 144, 118817509892430358),
    ("q5_k", 176, 109290003121667770),
    ("q6_k", 210, 114099865480544074),
    ("q8_k", 292, 105470381041898854),
    ("iq4_nl", 18, 1661174163915072),
    ("iq4_xs", 136, 107251963978286484),
    ("tq1_0", 54, 72344806230294528),
    ("tq2_0", 66, 86773086418067456),
    ("mxfp4", 17, 1446036442710016),
    ("nvfp4", 36, 5983782289276928),
    ("q1_0", 18, 26647163733803008),
    ("q2_0", 18, 5000786538987520),
];

#[test]
fn gguf_blocks_decode_to_the_bits_of_onnx() -> Result<()> {
    let ctx = Context::default();
    for &(name, size, expected) in DECODED {
        let bytes = Vec::from_iter((0..40 * size).map(|i| ((i * i + 7 * i) % 251) as u8));
        let (src, format) =
            (TensorView::new(&bytes, [bytes.len()])?, GgufFormat::named(name).unwrap());
        let mut dst = Tensor::zeros(DequantizeGguf::validate(src.info(), format)?)?;
        DequantizeGguf::new(&ctx, src.info(), format)?.run(&ctx, src, dst.view_mut())?;
        let finite = (1..).zip(dst.as_slice::<f32>()?).filter(|(_, x)| x.is_finite());
        // Adding zero takes the sign off a zero.
        let sum: u64 = finite.map(|(number, x)| number * u64::from((x + 0.0).to_bits())).sum();
        assert_eq!(sum, expected, "{name}");
    }
    Ok(())
}
