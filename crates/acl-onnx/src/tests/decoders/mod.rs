//! One small language model in each of the forms that exporters write, against its definition.

mod exports;
mod operators;
mod reference;
mod writer;

use exports::{Style, export};
use reference::{CONTEXT, HEAD_SIZE, KV_HEADS, LAYERS, VOCABULARY};
use writer::{F16, F32};

use super::import;
use crate::{CompileOptions, Context, Decoder, Model, Tensor, TensorInfo, TensorView};

const STYLES: [Style; 6] = [
    Style::SpeltOut,
    Style::Merged,
    Style::Attention,
    Style::Scatter,
    Style::Grouped,
    Style::MultiHead,
];

fn compiled(style: Style, float_type: i32, threads: usize, options: &CompileOptions) -> Model {
    let ctx = Context::builder().threads(threads).build().unwrap();
    import(&export(style, float_type)).unwrap().compile_with(&ctx, options).unwrap()
}

fn decoder(style: Style) -> Decoder {
    Decoder::new(&compiled(style, F32, 1, &CompileOptions::default())).unwrap()
}

fn text(len: usize, seed: u64) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.u32(..VOCABULARY as u32)).collect()
}

#[track_caller]
fn assert_near(got: TensorView<'_>, expected: &[Vec<f64>], tolerance: f64, style: Style) {
    let (got, expected) = (got.to_vec::<f32>().unwrap(), expected.concat());
    assert_eq!(got.len(), expected.len(), "{style:?}");
    for (got, exact) in got.into_iter().zip(expected) {
        assert!((f64::from(got) - exact).abs() <= tolerance, "{style:?}: {got} is not {exact}");
    }
}

#[test]
fn every_form_gives_the_logits_of_the_definition() {
    let tokens = text(262, 1);
    let expected = reference::logits(&tokens);
    // f16 has 11 bits, and each layer rounds several times.
    let cases = [(F32, true, 2e-5), (F32, false, 2e-5), (F16, true, 2e-2)];
    for (style, (float_type, optimize, tolerance)) in
        STYLES.into_iter().flat_map(|it| cases.map(|case| (it, case)))
    {
        let model = compiled(style, float_type, 2, &CompileOptions::default().optimize(optimize));
        let mut decoder = Decoder::new(&model).unwrap();
        for count in [1, 1, 5, 1, 1, 2, 243, 1, 1, 1, 1, 3, 1] {
            decoder.feed(&tokens[decoder.position()..][..count]).unwrap();
            let last = decoder.position() - 1;
            assert_near(decoder.logits(0).unwrap(), &expected[last..=last], tolerance, style);
        }
    }
}

#[test]
fn a_token_takes_the_same_few_steps_in_every_form_and_copies_no_cache() {
    for style in STYLES {
        let mut decoder = decoder(style);
        decoder.feed(&text(40, 2)).unwrap();
        let plan = decoder.profile(&[&[3]], &[]).unwrap();
        let count = |name| plan.steps.iter().filter(|step| step.operator == name).count();
        assert_eq!([count("Attention"), count("Gate")], [LAYERS; 2], "{style:?}\n{plan}");
        assert_eq!(count("FullyConnected"), 4 * LAYERS + 1, "{style:?}\n{plan}");
        assert!((LAYERS..=2 * LAYERS).contains(&count("RotaryEmbedding")), "{style:?}\n{plan}");
        let mut copies = plan.steps.iter().filter(|step| step.operator == "Copy");
        assert!(copies.all(|step| step.outputs[0].element_count() < 40), "{style:?}\n{plan}");
    }
}

#[test]
fn a_warm_token_allocates_nothing() {
    for style in STYLES {
        let mut decoder = decoder(style);
        decoder.feed(&text(9, 3)).unwrap();
        let mut next = || decoder.feed(&[decoder.likeliest(0).unwrap()]).unwrap();
        (0..2).for_each(|_| next());
        let counts = allocation_counter::measure(|| (11..CONTEXT).for_each(|_| next()));
        assert_eq!(counts.count_total, 0, "{style:?}");
    }
}

#[test]
fn a_prefill_computes_logits_only_where_they_are_asked_for() {
    let tokens = text(7, 4);
    let expected = reference::logits(&tokens);
    for style in STYLES {
        let mut decoder = decoder(style);
        for (start, end, wanted) in [(-1, 7, 6..7), (2, -1, 2..6), (-9, 9, 0..7)] {
            decoder.reset();
            decoder.select_positions(start..end).unwrap();
            let plan = decoder.profile(&[&tokens], &[]).unwrap();
            let head = plan.steps.iter().rfind(|step| step.operator == "FullyConnected").unwrap();
            assert_eq!(head.outputs[0].shape(), [1, wanted.len(), VOCABULARY]);
            assert_near(decoder.logits(0).unwrap(), &expected[wanted], 2e-5, style);
        }
    }
}

#[test]
fn a_rewound_decoder_goes_on_as_if_it_had_seen_no_more() {
    let (tokens, detour) = (text(12, 5), text(6, 6));
    let expected = reference::logits(&tokens);
    for style in STYLES {
        let mut decoder = decoder(style);
        for kept in [0, 9, 4] {
            decoder.rewind(kept).unwrap();
            decoder.feed(&detour).unwrap();
            decoder.rewind(kept).unwrap();
            decoder.feed(&tokens[kept..]).unwrap();
            assert_near(decoder.logits(0).unwrap(), &expected[11..], 2e-5, style);
        }
        assert!(decoder.rewind(13).is_err());
    }
}

#[test]
fn left_padding_changes_no_sequence() {
    let texts = [text(9, 7), text(4, 8), text(6, 9)];
    for style in [Style::SpeltOut, Style::Merged, Style::MultiHead] {
        let mut decoder = decoder(style);
        decoder.feed(&[1]).unwrap();
        decoder.reset();
        for left in [3, 2, 1, 0] {
            let fed = texts
                .each_ref()
                .map(|it| &it[if left == 3 { 0 } else { it.len() - left - 1 }..it.len() - left]);
            decoder.feed_batch(&fed, &[]).unwrap();
        }
        for (sequence, tokens) in texts.iter().enumerate() {
            let expected = &reference::logits(tokens)[tokens.len() - 1..];
            assert_near(decoder.logits(sequence).unwrap(), expected, 2e-5, style);
        }
    }
    let message =
        decoder(Style::Grouped).feed_batch(&[&[1, 2], &[3]], &[]).unwrap_err().to_string();
    assert!(message.contains("attention_mask and position_ids"), "{message}");
}

#[test]
fn a_plain_run_takes_and_gives_the_whole_cache() {
    let tokens = text(8, 10);
    let expected = reference::logits(&tokens);
    for style in [Style::SpeltOut, Style::Attention, Style::Grouped] {
        let model = compiled(style, F32, 1, &CompileOptions::default());
        let empty = || {
            Tensor::zeros(
                TensorInfo::new([1, KV_HEADS, 0, HEAD_SIZE], crate::DataType::F32).unwrap(),
            )
        };
        let mut cache = Vec::from_iter((0..2 * LAYERS).map(|_| empty().unwrap()));
        for fed in [0..5, 5..6, 6..7, 7..8] {
            let ids = Vec::from_iter(tokens[fed.clone()].iter().map(|&it| i64::from(it)));
            let (mask, positions) =
                (vec![1i64; fed.end], Vec::from_iter(fed.clone().map(|it| it as i64)));
            let mut pasts = cache.iter().map(Tensor::view);
            let inputs = model.inputs().map(|input| {
                let numbers = match input.name() {
                    "input_ids" => &ids,
                    "attention_mask" => &mask,
                    "position_ids" => &positions,
                    name => return (name, pasts.next().unwrap()),
                };
                (input.name(), TensorView::new(numbers, [1, numbers.len()]).unwrap())
            });
            let mut outputs = model.run(&Vec::from_iter(inputs)).unwrap().into_tensors();
            assert_near(outputs.pop().unwrap().view(), &expected[fed.clone()], 2e-5, style);
            assert!(outputs.iter().all(|it| it.shape() == [1, KV_HEADS, fed.end, HEAD_SIZE]));
            cache = outputs;
        }
    }
}

#[test]
fn a_step_that_fails_leaves_the_decoder_as_it_was() {
    let tokens = text(5, 11);
    for style in STYLES {
        let mut decoder = decoder(style);
        decoder.feed(&tokens[..4]).unwrap();
        assert_eq!(decoder.context_len(), Some(CONTEXT), "{style:?}");
        let message = decoder.feed(&[0; CONTEXT]).unwrap_err().to_string();
        assert_eq!(message, "304 tokens are more than the model's context of 300");
        assert!(decoder.feed(&[VOCABULARY as u32]).is_err() && decoder.feed(&[]).is_err());
        decoder.session().canceller().cancel();
        assert_eq!(decoder.feed(&[0]).unwrap_err().kind(), crate::ErrorKind::Cancelled);
        decoder.feed(&tokens[4..]).unwrap();
        assert_near(decoder.logits(0).unwrap(), &reference::logits(&tokens)[4..], 2e-5, style);
    }
}
