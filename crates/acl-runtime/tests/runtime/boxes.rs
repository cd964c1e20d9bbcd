//! The operators on boxes, against their definitions in f64 and values worked out on paper.

use acl_runtime::DataType::*;
use acl_runtime::ops::*;
use acl_runtime::{Context, Operator};

use crate::array::{Array, check, check_counted, indices};

const HARD: Suppression = Suppression::Hard { iou: 0.3 };

/// An image, a class and an index; a score; and corners.
type Detection = ([usize; 3], f64, [f64; 4]);

/// Corners of `[.., 4]`, scattered so that many boxes overlap.
fn random_boxes(shape: &[usize], seed: u64) -> Array {
    let random = Array::random(shape, seed).values;
    let corners = random
        .chunks(4)
        .flat_map(|x| [x[0], x[1], x[0] + 1.0 + x[2] / 3.0, x[1] + 1.0 + x[3] / 3.0]);
    Array::new(F32, shape, &corners.map(|x| 20.0 + 10.0 * x).collect::<Vec<_>>())
}

fn four(array: &Array, index: &[usize]) -> [f64; 4] {
    array.slice(&[index, &[0]].concat(), &[index.len()]).try_into().unwrap()
}

fn iou(a: [f64; 4], b: [f64; 4], extra: f64) -> f64 {
    let area = |[x0, y0, x1, y1]: [f64; 4]| (x1 - x0 + extra).max(0.0) * (y1 - y0 + extra).max(0.0);
    let common = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    common / (area(a) + area(b) - common)
}

fn moved([x0, y0, x1, y1]: [f64; 4], [dx, dy, dw, dh]: [f64; 4], extra: f64) -> [f64; 4] {
    let (width, height) = (x1 - x0 + extra, y1 - y0 + extra);
    let (x, y) = (x0 + width / 2.0 + dx * width, y0 + height / 2.0 + dy * height);
    let (across, down) = (width * dw.exp() / 2.0, height * dh.exp() / 2.0);
    [x - across, y - down, x + across, y + down]
}

fn best_first(list: &mut [Detection]) {
    list.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
}

/// Takes the best of the pool, and lets it act on the rest, until none is left.
fn contest(options: &SuppressionOptions, mut pool: Vec<Detection>) -> Vec<Detection> {
    let (extra, mut kept) = (f64::from(options.inclusive), Vec::new());
    pool.retain(|entry| entry.1 > options.score_threshold.into());
    best_first(&mut pool);
    pool.truncate(options.max_candidates);
    pool.retain(|(_, _, b)| (b[2] - b[0]).min(b[3] - b[1]) + extra >= options.min_size.into());
    while !pool.is_empty() && kept.len() < options.max_per_class {
        let winner = pool.remove(0);
        pool.retain_mut(|(_, score, corners)| {
            let overlap = iou(winner.2, *corners, extra);
            let (factor, min_score) = match options.method {
                Suppression::Hard { iou } => return overlap <= iou.into(),
                Suppression::Linear { iou, min_score } => {
                    (if overlap > iou.into() { 1.0 - overlap } else { 1.0 }, min_score)
                }
                Suppression::Gaussian { sigma, min_score } => {
                    ((-overlap * overlap / f64::from(sigma)).exp(), min_score)
                }
                _ => unreachable!(),
            };
            *score *= factor;
            *score >= min_score.into()
        });
        best_first(&mut pool);
        kept.push(winner);
    }
    kept
}

fn detections(
    options: &SuppressionOptions,
    [images, classes, boxes]: [usize; 3],
    entry: impl Fn([usize; 3]) -> (f64, [f64; 4]),
) -> Vec<Detection> {
    let entry = |place| (place, entry(place).0, entry(place).1);
    let classes = || (0..classes).filter(|&class| Some(class) != options.background);
    let of_image = |image| {
        let ranked = |index| {
            let mut all: Vec<_> = classes().map(|class| entry([image, class, index])).collect();
            best_first(&mut all);
            all
        };
        let mut kept: Vec<_> = match options.classes_per_box {
            Some(count) => {
                let winners = contest(options, (0..boxes).map(|index| ranked(index)[0]).collect());
                winners
                    .iter()
                    .flat_map(|winner| ranked(winner.0[2]).into_iter().take(count))
                    .collect()
            }
            None => classes()
                .flat_map(|class| {
                    contest(options, (0..boxes).map(|index| entry([image, class, index])).collect())
                })
                .collect(),
        };
        best_first(&mut kept);
        kept.truncate(options.max_per_image);
        kept.sort_by_key(|(place, ..)| if options.sort_by_score { 0 } else { place[1] });
        kept
    };
    (0..images).flat_map(of_image).collect()
}

#[track_caller]
fn check_detections(op: &dyn Operator, inputs: &[&Array], found: &[Detection]) {
    assert!(found.len() > 1);
    let infos: Vec<_> = inputs.iter().map(|input| input.info()).collect();
    let rows = op.output_infos(&infos).unwrap()[1].element_count();
    let padded = || (0..rows).map(|row| found.get(row).copied().unwrap_or_default());
    let places: Vec<_> = padded().flat_map(|(place, ..)| place.map(|at| at as f64)).collect();
    let scores: Vec<_> = padded().map(|(_, score, _)| score).collect();
    let boxes: Vec<_> = padded().flat_map(|(.., corners)| corners).collect();
    check_counted(op, inputs, &[&places, &scores, &boxes, &[found.len() as f64]], 1e-5);
}

#[test]
fn suppression_is_hard_or_soft_and_keeps_every_limit() {
    let new = SuppressionOptions::new;
    let (boxes, scores) = (random_boxes(&[2, 400, 4], 1), Array::random(&[2, 11, 400], 2));
    for options in [
        new(HARD),
        new(HARD).max_per_class(30).background(0).inclusive(true).min_size(9.0),
        new(HARD).score_threshold(1.0).max_candidates(20).max_per_image(25),
        new(HARD).classes_per_box(2).background(1).max_per_class(9).sort_by_score(true),
        new(Suppression::Linear { iou: 0.2, min_score: 1.0 }).score_threshold(1.5),
        new(Suppression::Gaussian { sigma: 0.5, min_score: 0.1 })
            .max_candidates(30)
            .max_per_class(12),
    ] {
        let op = NonMaxSuppression::new(
            &Context::default(),
            &boxes.info(),
            &scores.info(),
            &NonMaxSuppressionOptions::new(options),
        );
        let found = detections(&options, [2, 11, 400], |at| {
            (scores.at(&at), four(&boxes, &[at[0], at[2]]))
        });
        check_detections(&op.unwrap(), &[&boxes, &scores], &found);
    }
}

#[test]
fn adaptive_suppression_tightens_with_each_kept_box() {
    // The first two overlap by 0.6, and so do the last two. The bound goes 0.8, 0.64, 0.512.
    let corners = [0.0, 1.0, 10.0, 11.0].map(|x| [x, 0.0, x + 4.0, 1.0]);
    let boxes = Array::new(F32, &[1, 4, 1, 4], corners.as_flattened());
    let scores = Array::new(F32, &[1, 1, 4], &[4.0, 3.0, 2.0, 1.0]);
    let options = SuppressionOptions::new(Suppression::Adaptive { iou: 0.8, eta: 0.8 });
    let op = NonMaxSuppression::new(
        &Context::default(),
        &boxes.info(),
        &scores.info(),
        &NonMaxSuppressionOptions::new(options),
    );
    let found = [0, 1, 2].map(|at| ([0, 0, at], scores.values[at], corners[at]));
    check_detections(&op.unwrap(), &[&boxes, &scores], &found);
}

#[test]
fn detection_output_decodes_each_coding() {
    let (deltas, scores) = (Array::random(&[2, 50, 3, 4], 3), Array::random(&[2, 50, 3], 4));
    let mut priors = random_boxes(&[2, 50, 4], 5);
    priors.values[200..].copy_from_slice(&[0.125, 0.125, 0.25, 0.25].repeat(50));
    let suppression = SuppressionOptions::new(HARD).background(0).max_per_image(20);
    for coding in [BoxCoding::CenterSize, BoxCoding::Corners, BoxCoding::CornersBySize] {
        let options =
            DetectionOutputOptions::new(suppression).coding(coding).weights([1.0, 1.0, 2.0, 2.0]);
        let found = detections(&suppression, [2, 3, 50], |[image, class, index]| {
            let (prior, deltas) = (
                four(&priors, &[0, index]),
                four(&deltas, &[image, index, class]).map(|x| x / 8.0),
            );
            let unit = |at: usize| {
                if coding == BoxCoding::Corners { 1.0 } else { prior[2 + at % 2] - prior[at % 2] }
            };
            let corners = match coding {
                BoxCoding::CenterSize => moved(prior, deltas, 0.0),
                _ => [0, 1, 2, 3].map(|at| prior[at] + deltas[at] * unit(at)),
            };
            (scores.at(&[image, index, class]), corners)
        });
        let op = DetectionOutput::new(
            &Context::default(),
            [&deltas.info(), &scores.info(), &priors.info()],
            &options,
        );
        check_detections(&op.unwrap(), &[&deltas, &scores, &priors], &found);
    }
}

#[test]
fn proposals_repeat_the_anchors_over_the_map() {
    let (scores, anchors) = (Array::random(&[2, 3, 4, 5], 6), random_boxes(&[3, 4], 7));
    let deltas = Array::random(&[2, 12, 4, 5], 8).map(F32, |x| x / 4.0);
    let suppression =
        SuppressionOptions::new(HARD).max_candidates(40).min_size(6.0).inclusive(true);
    let transform = BoxTransformOptions::default().inclusive(true).limits([60.0, 45.0]);
    let found = detections(&suppression, [2, 1, 60], |[image, _, index]| {
        let (anchor, y, x) = (index / 20, index / 5 % 4, index % 5);
        let shifted =
            [0, 1, 2, 3].map(|at| anchors.at(&[anchor, at]) + 8.0 * [x, y][at % 2] as f64);
        let corners =
            moved(shifted, [0, 1, 2, 3].map(|at| deltas.at(&[image, 4 * anchor + at, y, x])), 1.0);
        (
            scores.at(&[image, anchor, y, x]),
            [0, 1, 2, 3].map(|at| corners[at].clamp(0.0, [60.0, 45.0][at % 2])),
        )
    });
    let options = GenerateProposalsOptions::new(8.0, suppression).transform(transform);
    let op = GenerateProposals::new(
        &Context::default(),
        [&scores.info(), &deltas.info(), &anchors.info()],
        &options,
    );
    check_detections(&op.unwrap(), &[&scores, &deltas, &anchors], &found);
}

#[test]
fn box_transform_scales_weighs_and_limits_growth() {
    let (boxes, deltas) = (random_boxes(&[600, 4], 9), Array::random(&[600, 8], 10));
    let options =
        BoxTransformOptions::default().scale(2.0).rescale(true).weights([4.0, 4.0, 2.0, 2.0]);
    let options = options.max_log_growth(0.5).inclusive(true).inclusive_result(true);
    let transformed = |at: Vec<usize>| {
        let d = [0, 1, 2, 3].map(|i| deltas.at(&[at[0], 4 * at[1] + i]));
        let d = [d[0] / 4.0, d[1] / 4.0, (d[2] / 2.0).min(0.5), (d[3] / 2.0).min(0.5)];
        let [x0, y0, x1, y1] = moved(four(&boxes, &at[..1]).map(|x| x / 2.0), d, 1.0);
        [x0, y0, x1 - 1.0, y1 - 1.0].map(|x| 2.0 * x)
    };
    let op =
        BoxTransform::new(&Context::default(), &boxes.info(), &deltas.info(), &options).unwrap();
    check(
        &op,
        &[&boxes, &deltas],
        &[&indices(&[600, 2]).flat_map(transformed).collect::<Vec<_>>()],
        1e-5,
    );
}

#[test]
fn priors_are_squares_and_then_each_ratio_and_its_reciprocal() {
    let options = PriorBoxOptions::new([1, 2], [10, 20], [4.0])
        .max_sizes([36.0])
        .aspect_ratios([4.0, 1.0, 0.25]);
    let first = [
        [0.15, 0.3, 0.35, 0.7],
        [0.0, 0.0, 0.55, 1.0],
        [0.05, 0.4, 0.45, 0.6],
        [0.2, 0.1, 0.3, 0.9],
    ];
    let second = [
        [0.65, 0.3, 0.85, 0.7],
        [0.45, 0.0, 1.0, 1.0],
        [0.55, 0.4, 0.95, 0.6],
        [0.7, 0.1, 0.8, 0.9],
    ];
    let expected = [first.as_flattened(), second.as_flattened(), &[0.1; 32]].concat();
    check(
        &PriorBox::new(&Context::default(), &options.clip(true)).unwrap(),
        &[],
        &[&expected],
        1e-6,
    );
}

#[test]
fn mismatched_boxes_are_named() {
    let [boxes, scores] = [[1, 5, 4], [1, 2, 6]].map(|shape| Array::random(&shape, 0).info());
    let error = NonMaxSuppression::validate(
        &boxes,
        &scores,
        &NonMaxSuppressionOptions::new(SuppressionOptions::new(HARD)),
    )
    .unwrap_err();
    assert!(error.to_string().starts_with("NonMaxSuppression: boxes are"), "{error}");
}
