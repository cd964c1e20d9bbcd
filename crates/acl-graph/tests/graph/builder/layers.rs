//! Layers, attention, images and quantisation.

use acl_graph::ops::*;
use acl_graph::{AttentionInputs, Bool, Granularity, Graph, RecurrentInputs, TensorView, Value};

use super::case::{check, constant, refusal};

#[test]
fn a_transposed_convolution_and_an_einsum_multiply() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, 2.0], &[1, 1, 2]);
        let (weights, bias) = (constant(graph, &[1.0f32, 10.0], &[1, 1, 2]), graph.list(&[0.5f32]));
        let spread = graph.conv_transpose(x, weights, Some(bias), &ConvTransposeOptions::default());
        feeds.expect(graph, spread, &[1.5f32, 12.5, 20.5], &[1, 1, 3]);
        let outer = graph.einsum(&[x, weights], "abi,abj->ij");
        feeds.expect(graph, outer, &[1.0f32, 10.0, 2.0, 20.0], &[2, 2]);
    });
}

#[test]
fn unpooling_puts_the_maxima_back() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, 5.0, 4.0, 2.0, 9.0], &[1, 1, 5]);
        let pairs = PoolOptions::default().kernel([2]).sliding(Sliding::default().strides([2]));
        let ([maxima, indices], shape) = (graph.pool_with_indices(x, &pairs), graph.shape(x));
        feeds.expect(graph, indices, &[1, 2i64], &[1, 1, 2]);
        let restored = graph.max_unpool(maxima, indices, shape);
        feeds.expect(graph, restored, &[0.0f32, 5.0, 4.0, 0.0, 0.0], &[1, 1, 5]);
    });
}

#[test]
fn each_normalisation_follows_its_formula() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[3.0f32, 4.0], &[1, 2, 1]);
        let (scale, bias) = (graph.list(&[2.0f32, 3.0]), graph.list(&[10.0f32, 20.0]));
        let group = graph.group_norm(x, scale, bias, &GroupNormOptions::new(1).epsilon(0.0));
        feeds.expect(graph, group, &[8.0f32, 23.0], &[1, 2, 1]);
        let local = graph.lrn(x, &LrnOptions::new(3).alpha(3.0).beta(1.0).bias(0.0));
        feeds.expect(graph, local, &[3.0f32 / 25.0, 4.0 / 25.0], &[1, 2, 1]);
        let unit = graph.normalize(x, &NormalizeOptions::new(Norm::L2, [1]));
        feeds.expect(graph, unit, &[0.6f32, 0.8], &[1, 2, 1]);
    });
}

#[test]
fn images_are_resampled() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, 2.0, 3.0, 4.0], &[1, 1, 2, 2]);
        let wider = ResizeOptions::new([ResizeAxis::by_scale(-1, 2.0)], Interpolation::Linear);
        let wider = graph.resize(x, &wider);
        feeds.expect(graph, wider, &[1.0f32, 1.25, 1.75, 2.0, 3.0, 3.25, 3.75, 4.0], &[1, 1, 2, 4]);
        let rows = feeds.input(graph, &[1i64], &[1]);
        let lower = graph.resize_to(x, &[-2], rows, &ResizeOptions::new([], Interpolation::Linear));
        feeds.expect(graph, lower, &[2.0f32, 3.0], &[1, 1, 1, 2]);
        let grid = feeds.input(graph, &[0.0f32, 1.0], &[1, 1, 1, 2]);
        let sampled = graph.grid_sample(x, grid, &GridSampleOptions::default().align_corners(true));
        feeds.expect(graph, sampled, &[3.5f32], &[1, 1, 1, 1]);
        let (left_column, images) =
            (constant(graph, &[0.0f32, 0.0, 0.0, 1.0], &[1, 4]), graph.list(&[0i64]));
        let pooled =
            graph.roi_pool(x, left_column, images, &RoiPoolOptions::new(RoiMethod::Max, [1, 1]));
        feeds.expect(graph, pooled, &[3.0f32], &[1, 1, 1, 1]);
    });
}

#[test]
fn signals_are_folded_and_transformed() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, 2.0, 3.0, 4.0], &[1, 2, 2]);
        let folded = graph.col2im(x, &Col2ImOptions::new([3], [2]));
        feeds.expect(graph, folded, &[1.0f32, 5.0, 4.0], &[1, 1, 3]);
        // Over two points on each axis, the transform is sums and differences.
        let real = graph.unsqueeze(x, &[-1]);
        let spectrum = graph.fft(real, &FftOptions::new([1, 2]));
        feeds.expect(
            graph,
            spectrum,
            &[10.0f32, 0.0, -2.0, 0.0, -4.0, 0.0, 0.0, 0.0],
            &[1, 2, 2, 2],
        );
    });
}

#[test]
fn detections_have_as_many_rows_as_are_kept() {
    check(|graph, feeds| {
        let corners = [[0.0f32, 0.0, 4.0, 4.0], [0.0, 1.0, 4.0, 5.0], [8.0, 8.0, 9.0, 9.0]];
        let boxes = feeds.input(graph, corners.as_flattened(), &[1, 3, 4]);
        let scores = feeds.input(graph, &[0.6f32, 0.9, 0.3], &[1, 1, 3]);
        let suppression = SuppressionOptions::new(Suppression::Hard { iou: 0.5 });
        let kept =
            graph.non_max_suppression(boxes, scores, &NonMaxSuppressionOptions::new(suppression));
        feeds.expect(graph, kept.indices, &[0, 0, 1, 0, 0, 2i64], &[2, 3]);
        feeds.expect(graph, kept.scores, &[0.9f32, 0.3], &[2]);
        feeds.expect(graph, kept.boxes, corners[1..].as_flattened(), &[2, 4]);
    });
}

#[test]
fn attention_takes_a_mask_and_either_kind_of_cache() {
    check(|graph, feeds| {
        // The keys' weights are as 1 to 3 to 4.
        let q = feeds.input(graph, &[1.0f32], &[1, 1, 1, 1]);
        let k = feeds.input(graph, &[1.0f32, 3.0, 4.0].map(f32::ln), &[1, 1, 3, 1]);
        let v = feeds.input(graph, &[8.0f32, 0.0, 2.0], &[1, 1, 3, 1]);
        let (options, mask) =
            (AttentionOptions::default(), graph.list(&[true, false, true].map(Bool::from)));
        let masked = graph.attention(q, k, v, Some(mask), &options);
        feeds.expect(graph, masked, &[3.2f32], &[1, 1, 1, 1]);

        let first = AttentionInputs::new(q, k, v).lengths(graph.list(&[1i64]));
        let first = graph.attention_with(first, &options.cache(KvCache::Lengths));
        assert!(first.present.is_none() && first.scores.is_none());
        feeds.expect(graph, first.result, &[8.0f32], &[1, 1, 1, 1]);

        let ([past_k, k], [past_v, v]) = (graph.split(k, 2, None), graph.split(v, 2, None));
        let options = options.cache(KvCache::Extend).scores(Some(ScoreStage::Probabilities));
        let step =
            graph.attention_with(AttentionInputs::new(q, k, v).past(past_k, past_v), &options);
        let [keys, values] = step.present.unwrap();
        feeds.expect(graph, step.result, &[2.0f32], &[1, 1, 1, 1]);
        feeds.expect(graph, keys, &[1.0f32, 3.0, 4.0].map(f32::ln), &[1, 1, 3, 1]);
        feeds.expect(graph, values, &[8.0f32, 0.0, 2.0], &[1, 1, 3, 1]);
        feeds.expect(graph, step.scores.unwrap(), &[0.125f32, 0.375, 0.5], &[1, 1, 1, 3]);
    });
}

#[test]
fn a_rotation_looks_its_angle_up_by_position() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, 2.0], &[1, 1, 1, 2]);
        let (cosines, sines) =
            (constant(graph, &[1.0f32, 0.6], &[2, 1]), constant(graph, &[0.0f32, 0.8], &[2, 1]));
        let position = feeds.input(graph, &[1i64], &[1, 1]);
        let rotated =
            graph.rotary_embedding(x, cosines, sines, Some(position), &Default::default());
        feeds.expect(graph, rotated, &[0.6f32 - 1.6, 0.8 + 1.2], &[1, 1, 1, 2]);
    });
}

#[test]
fn a_recurrent_layer_takes_a_bias_lengths_and_a_first_state() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[1.0f32, 2.0, 3.0], &[3, 1, 1]);
        let [w, r] = [1.0f32, 10.0].map(|weight| constant(graph, &[weight], &[1, 1, 1]));
        let inputs = RecurrentInputs::new(x, w, r)
            .bias(constant(graph, &[0.5f32], &[1, 1]))
            .lengths(feeds.input(graph, &[2i32], &[1]))
            .hidden_state(feeds.input(graph, &[4.0f32], &[1, 1, 1]));
        let options =
            RecurrentOptions::new(RecurrentCell::Rnn).activations([[Activation::Relu; 3]; 2]);
        let rnn = graph.recurrent(inputs, &options);
        assert!(rnn.cell_state.is_none());
        feeds.expect(graph, rnn.sequence, &[41.5f32, 417.5, 0.0], &[3, 1, 1, 1]);
        feeds.expect(graph, rnn.hidden_state, &[417.5f32], &[1, 1, 1]);
    });
}

#[test]
fn an_lstm_takes_peepholes_and_a_projection_whether_packed_or_not() {
    let logistic = |x: f32| 1.0 / (1.0 + (-x).exp());
    let (x, hidden, cell) = (1.0f32, 0.5f32, -0.25f32);
    let (w, r, peepholes) = ([0.1f32, 0.2, 0.3, 0.4], [0.5f32, 0.6, 0.7, 0.8], [0.9f32, 1.0, 1.1]);
    let [i, o, f, n] = [0, 1, 2, 3].map(|gate| w[gate] * x + r[gate] * hidden);
    let (i, f) = (logistic(i + peepholes[0] * cell), logistic(f + peepholes[2] * cell));
    let next_cell = f * cell + i * n.tanh();
    let next_hidden = 2.0 * logistic(o + peepholes[1] * next_cell) * next_cell.tanh() + 3.0;
    for is_packed in [false, true] {
        check(|graph, feeds| {
            let [x, hidden, cell] =
                [x, hidden, cell].map(|it| feeds.input(graph, &[it], &[1, 1, 1]));
            let mut weights = |data: &[f32], shape: &[usize]| match is_packed {
                true => constant(graph, data, shape),
                false => feeds.input(graph, data, shape),
            };
            let inputs = RecurrentInputs::new(x, weights(&w, &[1, 4, 1]), weights(&r, &[1, 4, 1]))
                .peepholes(weights(&peepholes, &[1, 3]))
                .projection(weights(&[2.0], &[1, 1, 1]))
                .projection_bias(weights(&[3.0], &[1, 1]))
                .hidden_state(hidden)
                .cell_state(cell);
            let lstm = graph.recurrent(inputs, &RecurrentOptions::new(RecurrentCell::Lstm));
            feeds.expect(graph, lstm.hidden_state, &[next_hidden], &[1, 1, 1]);
            feeds.expect(graph, lstm.cell_state.unwrap(), &[next_cell], &[1, 1, 1]);
        });
    }
}

#[test]
fn an_lstm_normalises_its_gates() {
    check(|graph, feeds| {
        // Each gate's two units are 0 and 1000, which normalise to -1 and 1.
        let x = feeds.input(graph, &[1000.0f32], &[1, 1, 1]);
        let w = constant(graph, [[0.0f32, 1.0]; 4].as_flattened(), &[1, 8, 1]);
        let (r, scale) =
            (constant(graph, &[0.0f32; 16], &[1, 8, 2]), constant(graph, &[0.5f32; 8], &[1, 8]));
        let inputs = RecurrentInputs::new(x, w, r).layer_norm(scale);
        let lstm = graph.recurrent(inputs, &RecurrentOptions::new(RecurrentCell::Lstm));
        let cell = [-0.5f32, 0.5].map(|gate| gate.tanh() / (1.0 + (-gate).exp()));
        feeds.expect(graph, lstm.cell_state.unwrap(), &cell, &[1, 1, 2]);
    });
}

#[test]
fn scales_are_shared_by_channel_or_by_block() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[2.0f32, 4.0, 6.0, 8.0], &[2, 2]);
        let (scales, zero_points) = (graph.list(&[1.0f32, 2.0]), graph.list(&[0, -10i8]));
        let codes = graph.quantize(x, scales, zero_points, Granularity::PerChannel { axis: 1 });
        feeds.expect(graph, codes, &[2, -8, 6, -6i8], &[2, 2]);
        let scales = constant(graph, &[0.5f32, 10.0], &[2, 1]);
        let rows =
            graph.dequantize(codes, scales, None, Granularity::PerBlock { axis: 1, size: 2 });
        feeds.expect(graph, rows, &[1.0f32, -4.0, 60.0, -60.0], &[2, 2]);

        let x = feeds.input(graph, &[-10.0f32, 500.0], &[2]);
        let [codes, scale, zero_point] = graph.dynamic_quantize(x);
        feeds.expect(graph, codes, &[0, 255u8], &[2]);
        feeds.expect(graph, scale, &[2.0f32], &[]);
        feeds.expect(graph, zero_point, &[5u8], &[]);
    });
}

#[test]
fn a_layer_between_dequantize_and_quantize_stays_in_integers() {
    for is_layer in [false, true] {
        let plan = check(|graph, feeds| {
            let (half, ten) = (graph.scalar(0.5f32), graph.scalar(10u8));
            let x = feeds.input(graph, &[12, 6u8], &[1, 2]);
            let x = graph.dequantize(x, half, Some(ten), Granularity::PerTensor);
            let weights = constant(graph, &[2, 4, 4, -6i8], &[2, 2]);
            let weights = graph.dequantize(weights, half, None, Granularity::PerTensor);
            // [1, -2] times the symmetric [[1, 2], [2, -3]] is [-3, 8].
            let y = match is_layer {
                true => graph.fully_connected(x, weights, None),
                false => graph.mat_mul(x, weights),
            };
            let y = graph.quantize(y, half, ten, Granularity::PerTensor);
            feeds.expect(graph, y, &[4, 26u8], &[1, 2]);
        });
        assert_eq!(
            Vec::from_iter(plan.steps.iter().map(|step| &step.operator)),
            ["FullyConnected"]
        );
    }
}

#[test]
fn block_weights_keep_each_blocks_scale_and_zero_point() {
    // Two outputs of three blocks of eight codes, which are all 3 and all 5.
    let codes = [[0x33u8; 12], [0x55; 12]];
    let codes = TensorView::new(codes.as_flattened(), [2, 3, 4]).unwrap();
    let scales = TensorView::new(&[1.0f32, 2.0, 4.0, 0.5, 0.5, 0.5], [2, 3]).unwrap();
    let zero_points = TensorView::new(&[0, 1, 2, 15, 4, 3u8], [2, 3]).unwrap();
    let weights = BlockWeights::new(24, 4, codes, scales).zero_points(zero_points);
    for is_packed in [false, true] {
        check(|graph, feeds| {
            let x = feeds.input(graph, &[0.125f32; 24], &[1, 24]);
            let bias = [100.0f32, 0.0];
            let bias = if is_packed { graph.list(&bias) } else { feeds.input(graph, &bias, &[2]) };
            let y = graph.fully_connected_from_blocks(x, &weights, Some(bias));
            feeds.expect(graph, y, &[100.0f32 + 3.0 + 4.0 + 4.0, -5.0 + 0.5 + 1.0], &[1, 2]);
        });
    }
}

#[test]
fn inputs_that_contradict_the_options_are_refused() {
    let refuses = |reason: &str, add: fn(&mut Graph, Value) -> Value| {
        let message = refusal(|graph, feeds| {
            let x = feeds.input(graph, &[1.0f32, 2.0], &[1, 1, 1, 2]);
            let y = add(graph.name("it"), x);
            graph.output("y", y);
        });
        assert!(message.starts_with("node \"it\": ") && message.contains(reason), "{message}");
    };
    refuses("KvCache::Extend", |graph, x| {
        graph.attention(x, x, x, None, &AttentionOptions::default().cache(KvCache::Extend))
    });
    refuses("KvCache::Lengths", |graph, x| {
        graph.attention_with(AttentionInputs::new(x, x, x).lengths(x), &Default::default()).result
    });
    refuses("both first states", |graph, x| {
        let inputs = RecurrentInputs::new(x, x, x).hidden_state(x);
        graph.recurrent(inputs, &RecurrentOptions::new(RecurrentCell::Lstm)).sequence
    });
    refuses("only an LSTM", |graph, x| {
        let inputs = RecurrentInputs::new(x, x, x).cell_state(x);
        graph.recurrent(inputs, &RecurrentOptions::new(RecurrentCell::Rnn)).sequence
    });
    refuses("none are given", |graph, x| {
        let options = RecurrentOptions::new(RecurrentCell::Rnn).lengths(true);
        graph.recurrent(RecurrentInputs::new(x, x, x), &options).sequence
    });
    refuses("no axes", |graph, x| {
        graph.resize_to(
            x,
            &[0],
            x,
            &ResizeOptions::new([ResizeAxis::to_len(0, 2)], Interpolation::Linear),
        )
    });
    refuses("one scale and one zero point, not 2 and 1", |graph, x| {
        let (scales, zero_point) = (graph.list(&[1.0f32, 2.0]), graph.scalar(0u8));
        graph.quantize(x, scales, zero_point, Granularity::PerTensor)
    });
    refuses("below 16", |graph, x| {
        let codes = TensorView::new(&[0u8; 4], [1, 1, 4]).unwrap();
        let scales = TensorView::new(&[1.0f32], [1, 1]).unwrap();
        let zero_points = TensorView::new(&[16u8], [1, 1]).unwrap();
        let weights = BlockWeights::new(2, 4, codes, scales).zero_points(zero_points);
        graph.fully_connected_from_blocks(x, &weights, None)
    });
}

#[test]
fn a_deformable_convolution_weighs_what_its_taps_read() {
    check(|graph, feeds| {
        let x = feeds.input(graph, &[2.0f32, 4.0, 8.0, 1.0, 3.0, 5.0], &[1, 2, 3]);
        let offsets = feeds.input(graph, &[0.5f32, -1.0, 0.0, 0.5], &[1, 2, 2]);
        let weights = constant(graph, &[1.0f32, 10.0, 100.0, 1000.0], &[1, 2, 2]);
        let deformation = acl_graph::Deformation { offsets, mask: None, groups: 1 };
        let y = graph.deform_conv(x, weights, None, deformation, &ConvOptions::default());
        // The taps read at 0.5 and 1, and then at 0 and 2.5.
        feeds.expect(graph, y, &[3243.0f32, 2642.0], &[1, 1, 2]);
    });
}
