//! The corners of ONNX Runtime's operators that a whole decoder does not reach.

use super::writer::{F32, I32, Writer, declared};
use crate::proto::{self, Node, OperatorSet, Tensor};
use crate::tests::{import, longs};
use crate::{Context, Metadata};

/// The outputs of a graph with no inputs.
fn results<const N: usize>(describe: impl FnOnce(&mut Writer) -> [String; N]) -> [Vec<f32>; N] {
    let mut writer = Writer::default();
    for (at, value) in describe(&mut writer).iter().enumerate() {
        writer.output(&format!("y{at}"), value);
    }
    let outputs = import(&file(writer.graph))
        .unwrap()
        .compile(&Context::default())
        .unwrap()
        .run(&[])
        .unwrap();
    std::array::from_fn(|at| outputs[at].to_vec().unwrap())
}

fn file(graph: proto::Graph) -> proto::Model {
    let opset_import = vec![OperatorSet { domain: String::new(), version: 24 }];
    proto::Model { graph: Some(graph), opset_import, ..proto::Model::default() }
}

fn small(writer: &mut Writer, data_type: i32, dims: &[i64], elements: &[i32]) -> String {
    writer.tensor(Tensor {
        data_type,
        dims: dims.into(),
        int32_data: elements.into(),
        ..Tensor::default()
    })
}

#[test]
fn grouped_attention_writes_each_sequence_at_its_own_length_and_keeps_its_window() {
    // With keys of zero, a result is the mean of the values that it sees.
    let [result, values] = results(|w| {
        let (zeros, new) = (w.floats(&[2, 1, 1], &[0.0; 2]), w.floats(&[2, 1, 1], &[10.0, 20.0]));
        let past_keys = w.floats(&[2, 1, 3, 1], &[0.0; 6]);
        let past_values = w.floats(&[2, 1, 3, 1], &[1.0, 2.0, 3.0, 4.0, 99.0, 99.0]);
        let (last_keys, total) = (small(w, I32, &[2], &[3, 1]), small(w, I32, &[], &[4]));
        let inputs = [&*zeros, &zeros, &new, &past_keys, &past_values, &last_keys, &total];
        let finish = |node: Node| {
            node.int("num_heads", 1).int("kv_num_heads", 1).int("local_window_size", 3)
        };
        let [result, _, values] = w.many("ms.GroupQueryAttention", &inputs, finish);
        [result, values]
    });
    assert_eq!(result, [5.0, 12.0]);
    assert_eq!(values, [1.0, 2.0, 3.0, 10.0, 4.0, 20.0, 0.0, 0.0]);
}

#[test]
fn multi_head_attention_adds_no_bias_to_keys_and_values_that_are_split_already() {
    let [packed, split] = results(|w| {
        let (query, bias) = (w.floats(&[1, 1, 1], &[0.0]), w.floats(&[3], &[0.0, 0.0, 100.0]));
        [&[1, 2, 1][..], &[1, 1, 2, 1]].map(|dims| {
            let (keys, values) = (w.floats(dims, &[0.0; 2]), w.floats(dims, &[1.0, 3.0]));
            w.with("ms.MultiHeadAttention", &[&query, &keys, &values, &bias], |it| {
                it.int("num_heads", 1)
            })
        })
    });
    assert_eq!([packed, split], [[102.0], [2.0]]);
}

#[test]
fn multi_head_attention_takes_lengths_and_never_hides_keys_from_its_last_query() {
    let [padded, unidirectional, empty] = results(|w| {
        let (keys, values) = (w.floats(&[1, 3, 1], &[0.0; 3]), w.floats(&[1, 3, 1], &[1., 3., 8.]));
        let lengths = small(w, I32, &[1], &[2]);
        [(2, &*lengths, 0), (2, "", 1), (0, "", 1)].map(|(queries, mask, flag)| {
            let query = w.floats(&[1, queries, 1], &vec![0.0; queries]);
            w.with("ms.MultiHeadAttention", &[&query, &keys, &values, "", mask], |it| {
                it.int("num_heads", 1).int("unidirectional", flag)
            })
        })
    });
    assert_eq!([padded, unidirectional, empty], [vec![2.0, 2.0], vec![1.0, 4.0], vec![]]);
}

#[test]
fn norms_of_f16_do_not_overflow_on_the_way_to_a_result_that_fits() {
    const F16: i64 = 10;
    let [skipped, scaled] = results(|w| {
        let cast = |w: &mut Writer, src: &str, to| w.with("Cast", &[src], |it| it.int("to", to));
        let (large, ones) = (w.floats(&[1, 1, 2], &[4e4, -4e4]), w.floats(&[2], &[1.0; 2]));
        let (large, ones) = (cast(w, &large, F16), cast(w, &ones, F16));
        let skipped = w.op("ms.SkipSimplifiedLayerNormalization", &[&large, &large, &ones]);
        let scale = w.floats(&[2], &[1e6; 2]);
        [cast(w, &skipped, F32.into()), w.op("SimplifiedLayerNormalization", &[&large, &scale])]
    });
    assert_eq!(skipped, [1.0, -1.0]);
    assert!((scaled[0] - 1e6).abs() < 1.0 && scaled[1] == -scaled[0], "{scaled:?}");
}

#[test]
fn a_single_position_is_that_of_the_first_token() {
    // Position one turns a pair by a quarter, and position two by half.
    let [turned] = results(|w| {
        let (src, first) = (w.floats(&[1, 2, 2], &[1.0, 2.0, 3.0, 4.0]), w.list(&[1]));
        let (cos, sin) =
            (w.floats(&[3, 1], &[1.0, 0.0, -1.0]), w.floats(&[3, 1], &[0.0, 1.0, 0.0]));
        [w.op("ms.RotaryEmbedding", &[&src, &first, &cos, &sin])]
    });
    assert_eq!(turned, [-2.0, 1.0, -3.0, -4.0]);
}

#[test]
fn rows_of_a_block_quantised_table_are_dequantised() {
    const U8: i32 = 2;
    let [centred, shifted, bytes] = results(|w| {
        let (codes, rows) =
            (small(w, U8, &[2, 2], &[0x98, 0xf0, 0x21, 0x43]), w.tensor(longs("", &[-1, 0])));
        let (scales, zeros) =
            (w.floats(&[2, 2], &[1.0, 2.0, 0.5, -1.0]), small(w, U8, &[2, 1], &[0x08, 0x31]));
        [(4, 2, ""), (4, 2, &zeros), (8, 1, "")].map(|(bits, size, zeros)| {
            let finish = |node: Node| node.int("bits", bits).int("block_size", size);
            w.with("ms.GatherBlockQuantized", &[&codes, &rows, &scales, zeros], finish)
        })
    });
    assert_eq!(centred, [-3.5, -3.0, 5.0, 4.0, 0.0, 1.0, -16.0, 14.0]);
    assert_eq!(shifted, [0.0, 0.5, 0.0, -1.0, 0.0, 1.0, 0.0, 30.0]);
    assert_eq!(bytes, [-47.5, 61.0, 24.0, 224.0]);
}

#[test]
fn a_model_tells_of_its_outputs_and_of_itself() {
    let mut writer = Writer::default();
    let doubled = writer.concat(&["x", "x"], 1);
    writer.output("inferred", &doubled);
    let found = writer.op("NonZero", &["x"]);
    writer.output("declared", &found);
    writer.graph.input.push(declared("x", F32, &["batch", "3"]));
    writer.graph.output[1] = declared("declared", 7, &["axes", "count"]);
    let property = proto::Property { key: "rate".into(), value: b"16\xff".into() };
    let file = proto::Model {
        producer_name: "tool".into(),
        metadata_props: vec![property],
        ..file(writer.graph)
    };

    let model = import(&file).unwrap().compile(&Context::default()).unwrap();
    let outputs = Vec::from_iter(model.outputs().map(ToString::to_string));
    assert_eq!(outputs, ["inferred: f32[batch, 6]", "declared: i64[2, count]"]);
    let Metadata { producer, properties, .. } = model.metadata();
    assert_eq!((&**producer, &*properties["rate"]), ("tool", "16\u{fffd}"));
}
