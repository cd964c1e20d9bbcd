//! Sums of a million terms and more against f64. `--nocapture` prints the errors.
//!
//! Terms are positive, so that rounding errors do not cancel. Those of a constant all lean the same
//! way, which makes it the hardest case.

use acl_core::f16;
use acl_runtime::ops::*;
use acl_runtime::{
    Context, DataType, Operator, Result, Tensor, TensorInfo, TensorPack, TensorView,
};

use crate::array::{Array, check, each, indices};

const TOLERANCE: f64 = 1e-5;

/// The terms of sums of `side * side`, and the largest error so far.
struct Survey {
    side: usize,
    len: usize,
    /// Twice as many as a sum has.
    terms: Vec<f32>,
    contexts: [Context; 2],
    worst: std::cell::Cell<f64>,
}

/// Runs `case` on each constant, and on random terms.
fn survey(case: fn(&Survey) -> Result<()>, side: usize, constants: &[f32]) -> Result<()> {
    let mut worst = 0.0f64;
    for constant in constants.iter().copied().map(Some).chain([None]) {
        println!("terms: {}", constant.map_or("random".into(), |constant| constant.to_string()));
        let (mut rng, len) = (fastrand::Rng::with_seed(0), side * side);
        let terms = (0..2 * len).map(|_| constant.unwrap_or_else(|| 0.1 + rng.f32())).collect();
        let contexts = [1, 3].map(|threads| Context::builder().threads(threads).build().unwrap());
        let survey = Survey { side, len, terms, contexts, worst: 0.0.into() };
        case(&survey)?;
        worst = worst.max(survey.worst.get());
    }
    assert!(worst < TOLERANCE, "the largest relative error is {worst:.1e}");
    Ok(())
}

impl Survey {
    fn ctx(&self) -> &Context {
        &self.contexts[0]
    }

    /// The first terms, in row-major order.
    fn view<const N: usize>(&self, shape: [usize; N]) -> Result<TensorView<'_>> {
        TensorView::new(&self.terms[..shape.iter().product()], shape)
    }

    /// The terms of one sum.
    fn row(&self) -> impl Iterator<Item = f64> + Clone {
        self.terms[..self.len].iter().map(|&x| x.into())
    }

    /// The first of two sums that lie interleaved.
    fn column(&self) -> impl Iterator<Item = f64> + Clone {
        self.terms.iter().step_by(2).map(|&x| x.into())
    }

    /// The first output, which must have the same bits on one thread and on three.
    fn run(&self, op: &dyn Operator, inputs: &[TensorView<'_>]) -> Result<Tensor> {
        let infos: Vec<_> = inputs.iter().map(|input| input.info().clone()).collect();
        let [one, three] = self.contexts.each_ref().map(|ctx| -> Result<Tensor> {
            let outputs = op.output_infos(&infos)?.into_iter().map(Tensor::zeros);
            let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
            let mut views: Vec<_> = outputs.iter_mut().map(Tensor::view_mut).collect();
            op.execute(ctx, TensorPack::new(inputs, &mut views))?;
            Ok(outputs.swap_remove(0))
        });
        let (one, three) = (one?, three?);
        assert!(one.as_bytes() == three.as_bytes(), "{} depends on the threads", op.name());
        Ok(one)
    }

    /// Compares the first element of the first output.
    fn check(
        &self,
        what: &str,
        op: &dyn Operator,
        inputs: &[TensorView<'_>],
        expected: f64,
    ) -> Result<()> {
        let output = self.run(op, inputs)?;
        let first = output.view().get::<f32>(&vec![0; output.info().rank()])?;
        self.record(&format!("{} {what}", op.name()), first, expected);
        Ok(())
    }

    fn record(&self, what: &str, value: f32, expected: f64) {
        let error = (f64::from(value) / expected - 1.0).abs();
        println!("  {what}: {error:.1e}");
        self.worst.set(self.worst.get().max(if error.is_nan() { f64::INFINITY } else { error }));
    }
}

fn mean(terms: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = terms.fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    sum / count
}

fn power_sum(terms: impl Iterator<Item = f64>, p: i32) -> f64 {
    terms.map(|x| x.powi(p)).sum()
}

fn pooling(s: &Survey) -> Result<()> {
    let (side, len) = (s.side, s.len);
    let pool = |what: &str, src: TensorView<'_>, options: PoolOptions, expected| {
        s.check(what, &Pool::new(s.ctx(), src.info(), &options)?, &[src], expected)
    };
    let (image, global) = (s.view([1, 1, side, side])?, |kind| PoolOptions::default().kind(kind));
    let average = global(PoolKind::Average);
    pool("average", image.clone(), average.clone(), mean(s.row()))?;
    pool("of a line", s.view([1, 1, len])?, average.clone(), mean(s.row()))?;
    pool("of a volume", s.view([1, 1, len / 4, 2, 2])?, average.clone(), mean(s.row()))?;
    let channels_last = s.view([1, side, side, 2])?.permute(&[0, 3, 1, 2])?;
    pool("channels last", channels_last, average.clone(), mean(s.column()))?;
    let padded = Sliding::default().pads([1; 4]).strides([3, 3]);
    let padded = average.kernel([side + 2; 2]).sliding(padded).count_padding(true);
    let area = (side + 2).pow(2) as f64;
    pool("padded", image.clone(), padded, s.row().sum::<f64>() / area)?;
    pool("L2", image.clone(), global(PoolKind::L2), mean(s.row().map(|x| x * x)).sqrt())?;
    (1..=3).try_for_each(|p| {
        let norm = power_sum(s.row(), p as i32).powf(1.0 / f64::from(p));
        pool(&format!("norm {p}"), image.clone(), global(PoolKind::Norm { p }), norm)
    })
}

fn reductions(s: &Survey) -> Result<()> {
    let reduce = |what: &str, src: TensorView<'_>, op, axes: &[isize], expected| {
        let op = Reduce::new(s.ctx(), src.info(), &ReduceOptions::new(op).axes(axes))?;
        s.check(what, &op, &[src], expected)
    };
    let (len, sum) = (s.len, s.row().sum::<f64>());
    let (row, columns) = (s.view([len])?, s.view([len, 2])?);
    reduce("mean", row.clone(), ReduceOp::Mean, &[0], mean(s.row()))?;
    reduce("L2", row.clone(), ReduceOp::L2, &[0], power_sum(s.row(), 2).sqrt())?;
    reduce("of columns", columns.clone(), ReduceOp::Sum, &[0], s.column().sum())?;
    reduce("with gaps", columns.select(1, 0)?, ReduceOp::Sum, &[0], s.column().sum())?;
    // With many results, a sum is not cut into segments for the threads.
    let few = s.view([len / 16, 2, 16])?.select(1, 0)?;
    let of_few = s.terms.chunks(32).flat_map(|row| &row[..16]).map(|&x| f64::from(x)).sum();
    reduce(
        "of short runs",
        few.broadcast_to([if len > 1 << 24 { 64 } else { 1 }, len / 16, 16])?,
        ReduceOp::Sum,
        &[1, 2],
        of_few,
    )?;
    let across = TensorInfo::new([len, 1100], DataType::F32)?.with_strides(&[1, 1], 0)?;
    let across = TensorView::with_info(&s.terms, across)?.narrow(0, 0..len / 16)?.step_along(
        0,
        0,
        len / 32,
        2,
    )?;
    reduce("of many columns", across, ReduceOp::Sum, &[0], s.column().take(len / 32).sum())?;

    let backwards = CumSum::new(s.ctx(), row.info(), &CumSumOptions::new(0).reverse(true))?;
    s.check("", &backwards, &[row], sum)
}

fn softmaxes(s: &Survey) -> Result<()> {
    // A first term that stands out leaves the others with weights that are not one.
    let mut terms = s.terms.clone();
    terms[0] = 2.0;
    for width in [1, 2] {
        let src = TensorView::new(&terms[..s.len * width], [s.len, width])?;
        let line = terms.iter().step_by(width).take(s.len);
        let share = 1.0 / line.map(|&x| (f64::from(x) - 2.0).exp()).sum::<f64>();
        for (log, expected) in [(false, share), (true, share.ln())] {
            let softmax = Softmax::new(s.ctx(), src.info(), &SoftmaxOptions::new(0).log(log))?;
            s.check(
                &format!("of {width} columns, log {log}"),
                &softmax,
                std::slice::from_ref(&src),
                expected,
            )?;
        }
    }
    Ok(())
}

fn norms(s: &Survey) -> Result<()> {
    let (ctx, len, ones) = (s.ctx(), s.len, vec![1.0f32; s.len]);
    let (scale, row) = (TensorView::new(&ones, [len])?, s.view([1, len])?);
    let (first, squares) = (f64::from(s.terms[0]), power_sum(s.row(), 2));
    let rms = LayerNorm::new(
        ctx,
        row.info(),
        scale.info(),
        None,
        &LayerNormOptions::rms(-1).epsilon(0.0),
    )?;
    s.check("RMS", &rms, &[row.clone(), scale.clone()], first / (squares / len as f64).sqrt())?;
    for (norm, divisor) in [(Norm::L1, s.row().sum()), (Norm::L2, squares.sqrt())] {
        let normalize = Normalize::new(ctx, row.info(), &NormalizeOptions::new(norm, [1]))?;
        s.check(&format!("{norm:?}"), &normalize, std::slice::from_ref(&row), first / divisor)?;
    }

    // A mean is taken from the differences to a centre, which a first outlier must not spoil.
    let mut terms = s.terms.clone();
    for (outlier, width) in
        [(-3.0, 1), (-3.0, 2), (1e3 * s.side as f32, 1), (1e3 * s.side as f32, 2)]
    {
        (terms[0], terms[width]) = (outlier, -1e3);
        let line = terms.iter().step_by(width).take(len).map(|&x| f64::from(x));
        let center = mean(line.clone());
        let expected = (-1e3 - center) / mean(line.map(|x| (x - center).powi(2))).sqrt();
        let src = TensorView::new(&terms[..len * width], [1, len, width])?.permute(&[0, 2, 1])?;
        let (one, zeros) =
            (scale.narrow(0, 0..width)?, TensorView::new(&[0.0f32; 2][..width], [width])?);
        let layer = LayerNorm::new(
            ctx,
            src.info(),
            scale.info(),
            None,
            &LayerNormOptions::new(-1).epsilon(0.0),
        )?;
        let group = GroupNorm::new(
            ctx,
            src.info(),
            one.info(),
            one.info(),
            &GroupNormOptions::instance().epsilon(0.0),
        )?;
        let batch = BatchNorm::new(
            ctx,
            src.info(),
            [one.info(); 4],
            &BatchNormOptions::default().epsilon(0.0).training(0.9),
        )?;
        let cases: [(&dyn Operator, &[_]); 3] = [
            (&layer, &[src.clone(), scale.clone()]),
            (&group, &[src.clone(), one.clone(), zeros.clone()]),
            (&batch, &[src, one.clone(), zeros.clone(), zeros, one]),
        ];
        for (op, inputs) in cases {
            let second = s.run(op, inputs)?.view().get(&[0, 0, 1])?;
            s.record(&format!("{} of {width} columns from {outlier}", op.name()), second, expected);
        }
        terms[width] = s.terms[width];
    }
    Ok(())
}

fn local_responses(s: &Survey) -> Result<()> {
    let (side, squares) = (s.side, power_sum(s.row(), 2));
    for (src, window, size, area) in [
        (s.view([1, 1, side, side])?, LrnWindow::Square, 2 * side, 4 * s.len),
        (s.view([1, s.len])?, LrnWindow::Channels, 2 * s.len, 2 * s.len),
    ] {
        let options = LrnOptions::new(size).window(window).alpha(1.0).beta(1.0).bias(0.0);
        let expected = f64::from(s.terms[0]) / (squares / area as f64);
        s.check(
            &format!("{window:?}"),
            &Lrn::new(s.ctx(), src.info(), &options)?,
            &[src],
            expected,
        )?;
    }
    Ok(())
}

fn products(s: &Survey) -> Result<()> {
    let (ctx, len) = (s.ctx(), s.len);
    let (rows, columns) = (s.view([2, len])?, s.view([len, 2])?);
    let (row, squares) = (rows.narrow(0, 0..1)?, power_sum(s.row(), 2));
    let mixed: f64 = s.row().zip(s.column()).map(|(a, b)| a * b).sum();
    for (what, a, b, expected) in [
        ("of vectors", row.clone(), s.view([len, 1])?, squares),
        ("of matrices", rows.clone(), columns.clone(), mixed),
        ("of transposes", columns.permute(&[1, 0])?, rows.permute(&[1, 0])?, mixed),
    ] {
        s.check(
            what,
            &MatMul::new(ctx, a.info(), b.info(), &MatMulOptions::default())?,
            &[a, b],
            expected,
        )?;
    }
    let total = Einsum::new(ctx, &[columns.info().clone()], "ij->j")?;
    s.check("", &total, std::slice::from_ref(&columns), s.column().sum())?;

    let depth = len.min(1 << 22);
    let (rows, bias) = (rows.narrow(1, 0..depth)?, TensorView::new(&[1e4f32; 2], [2])?);
    let layer = FullyConnected::new(
        ctx,
        rows.info(),
        rows.clone(),
        Some(bias.into()),
        &Default::default(),
    )?;
    let squares = power_sum(s.row().take(depth), 2);
    s.check("", &layer, std::slice::from_ref(&rows), squares + 1e4)?;

    let (codes, blocks) = (vec![0xbbu8; depth / 2], depth / 32);
    let weights = BlockWeights::new(
        depth,
        4,
        TensorView::new(&codes, [1, blocks, 16])?,
        s.view([1, blocks])?,
    );
    let layer = FullyConnected::from_blocks(ctx, rows.info(), &weights, None, &Default::default())?;
    let products =
        s.row().take(depth).enumerate().map(|(k, x)| x * 3.0 * f64::from(s.terms[k / 32]));
    s.check("in blocks", &layer, &[rows], products.sum())
}

fn convolutions(s: &Survey) -> Result<()> {
    let side = s.side.min(2048);
    let squares = power_sum(s.row().take(side * side), 2);
    for shape in [[1, side * side, 1, 1], [1, 1, side, side], [1, 64, side / 8, side / 8]] {
        let src = s.view(shape)?;
        let conv = Conv::new(s.ctx(), src.info(), src.clone(), None, &ConvOptions::default())?;
        s.check(&conv.kernel(), &conv, &[src], squares)?;
    }
    Ok(())
}

fn attention(s: &Survey) -> Result<()> {
    let (q, v) = (TensorView::new(&[1.0f32, 0.5], [1, 1, 2, 1])?, s.view([1, 1, s.len, 2])?);
    // Scores that keep rising make every block of keys rescale what came before it.
    let rising: Vec<_> = (0..s.len).map(|key| 3.0 * key as f32 / s.len as f32).collect();
    for (what, keys) in [("", &s.terms[..s.len]), ("with rising scores", &rising)] {
        let k = TensorView::new(keys, [1, 1, s.len, 1])?;
        let op = Attention::new(s.ctx(), q.info(), k.info(), v.info(), None, &Default::default())?;
        let weights = keys.iter().map(|&score| f64::from(score).exp());
        let mixed: f64 = weights.clone().zip(s.column()).map(|(weight, x)| weight * x).sum();
        s.check(what, &op, &[q.clone(), k, v.clone()], mixed / weights.sum::<f64>())?;
    }
    Ok(())
}

fn resampling(s: &Survey) -> Result<()> {
    for (src, expected) in
        [(s.view([s.len])?, mean(s.row())), (s.view([s.len, 2])?, mean(s.column()))]
    {
        let area = ResizeOptions::new([ResizeAxis::to_len(0, 1)], Interpolation::Area);
        s.check("by area", &Resize::new(s.ctx(), src.info(), &area)?, &[src], expected)?;
    }
    // The kernel is a triangle, of which the middle half meets the input.
    let (line, len) = (s.view([s.len])?, s.len as f64);
    let options = ResizeOptions::new([ResizeAxis::to_len(0, 1)], Interpolation::Linear);
    let resize = Resize::new(s.ctx(), line.info(), &options.antialias(true).exclude_outside(true))?;
    let weights = (0..s.len).map(|at| 1.0 - ((at as f64 + 0.5) / len - 0.5).abs());
    let mixed: f64 = weights.clone().zip(s.row()).map(|(weight, x)| weight * x).sum();
    s.check("antialiased", &resize, &[line], mixed / weights.sum::<f64>())?;

    // Each sample falls on the centre of a pixel.
    let corners = [0.0, 0.0, s.side as f32, s.side as f32];
    let inputs = [
        s.view([1, 1, s.side, s.side])?,
        TensorView::new(&corners, [1, 4])?,
        TensorView::new(&[0i64], [1])?,
    ];
    let options = RoiPoolOptions::new(RoiMethod::Align { samples: 0, half_pixel: true }, [1, 1]);
    let align = RoiPool::new(s.ctx(), inputs.each_ref().map(TensorView::info), &options)?;
    s.check("", &align, &inputs, mean(s.row()))
}

fn scatters(s: &Survey) -> Result<()> {
    let (indices, sum) = (vec![0i32; s.len], s.row().sum::<f64>());
    let (zeros, indices) =
        (TensorView::new(&[0.0f32; 2], [2])?, TensorView::new(&indices, [s.len])?);
    let inputs = [zeros, indices, s.view([s.len])?];
    let [src, indices, updates] = inputs.each_ref().map(TensorView::info);
    for (reduction, expected) in [
        (ScatterReduction::Add, sum),
        (ScatterReduction::Sub, -sum),
        (ScatterReduction::Mean, sum / (s.len + 1) as f64),
    ] {
        let options = ScatterOptions::new(Indexing::Elements { axis: 0 }).reduction(reduction);
        let scatter = Scatter::new(s.ctx(), src, indices, updates, options)?;
        s.check(&format!("{reduction:?}"), &scatter, &inputs, expected)?;
    }
    Ok(())
}

macro_rules! surveys {
    ($($case:ident),+) => {$(
        mod $case {
            #[test]
            fn of_a_million() -> super::Result<()> {
                super::survey(super::$case, 1024, &[0.7])
            }

            #[test]
            #[ignore = "takes gigabytes"]
            fn of_36_million() -> super::Result<()> {
                super::survey(super::$case, 6000, &[0.7, 1.0, 0.1, 1.0 / 3.0])
            }
        }
    )+};
}

surveys!(
    pooling,
    reductions,
    softmaxes,
    norms,
    local_responses,
    products,
    convolutions,
    attention,
    resampling,
    scatters
);

#[test]
fn a_scatter_of_halves_rounds_each_sum_once() -> Result<()> {
    // In steps of f16, 2048 + 1 is 2048.
    let (ctx, src) = (Context::default(), [f16::from_f32(2048.0)]);
    let (src, indices) = (TensorView::new(&src, [1])?, TensorView::new(&[0i64; 4], [4])?);
    let updates = TensorView::new(&[f16::ONE; 4], [4])?;
    let options =
        ScatterOptions::new(Indexing::Slices { axis: 0 }).reduction(ScatterReduction::Add);
    let scatter = Scatter::new(&ctx, src.info(), indices.info(), updates.info(), options)?;
    let mut dst = Tensor::zeros(src.info().clone())?;
    scatter.run(&ctx, src, indices, updates, dst.view_mut())?;
    assert_eq!(dst.as_slice::<f16>()?, [f16::from_f32(2052.0)]);
    Ok(())
}

// The surveys look at one output. These look at all, just past where the ways of summing change.

#[test]
fn a_deep_product_keeps_its_rows_columns_and_epilogue_apart() -> Result<()> {
    let (ctx, [size, depth]) = (Context::default(), [70, 66_000]);
    let numbers: Vec<_> = (0..size).map(|i| (i % 11) as f32 - 5.0).collect();
    let (a, bias) = (TensorView::new(&numbers, [size, 1])?, TensorView::new(&numbers, [size])?);
    let (a, options) = (a.broadcast_to([size, depth])?, FullyConnectedOptions::default());
    let options = options.activation(Activation::Relu).residual(true);
    let layer =
        FullyConnected::new(&ctx, a.info(), a.clone(), Some(bias.clone().into()), &options)?;
    let mut dst = Tensor::zeros(TensorInfo::new([size, size], DataType::F32)?)?;
    layer.run_with_residual(&ctx, a, bias.broadcast_to([size, size])?, dst.view_mut())?;
    let row = |x: f32| numbers.iter().map(move |y| (x * y * depth as f32 + 2.0 * y).max(0.0));
    assert!(dst.to_vec::<f32>()?.into_iter().eq(numbers.iter().copied().flat_map(row)));
    Ok(())
}

#[test]
fn large_windows_are_pooled_for_every_pixel_and_channel() -> Result<()> {
    let x = Array::random(&[1, 258, 2, 140], 1);
    let sliding = Sliding::default().strides([1, 3]).pads([0, 3, 0, 0]);
    let options = PoolOptions::default().kind(PoolKind::Average).kernel([2, 131]).sliding(sliding);
    let expected = each(&[1, 258, 1, 5], |at| {
        let columns = (3 * at[3]).saturating_sub(3)..3 * at[3] + 128;
        let row = |y: usize| &x.values[(at[1] * 2 + y) * 140..][columns.clone()];
        mean(row(0).iter().chain(row(1)).copied())
    });
    check(&Pool::new(&Context::default(), &x.info(), &options)?, &[&x], &[&expected], 1e-6);
    Ok(())
}

#[test]
fn long_reductions_fill_every_total() -> Result<()> {
    let (ctx, terms) = (Context::default(), Array::random(&[3 * 2200 + 2 * 1100], 1).tensor(0));
    let values = terms.as_slice::<f32>()?;
    for stride in [1, 2] {
        let info =
            TensorInfo::new([2, 2200, 1100], DataType::F32)?.with_strides(&[1, 3, stride], 0)?;
        let src = TensorView::with_info(values, info)?;
        let options = ReduceOptions::new(ReduceOp::Mean).axes([1]);
        let mut dst = Tensor::zeros(Reduce::validate(src.info(), &options)?)?;
        Reduce::new(&ctx, src.info(), &options)?.run(&ctx, src, dst.view_mut())?;
        for at in indices(&[2, 1, 1100]).step_by(7) {
            let terms = values[at[0] + at[2] * stride as usize..].iter().step_by(3).take(2200);
            let error = f64::from(dst.view().get::<f32>(&at)?) - mean(terms.map(|&x| x.into()));
            assert!(error.abs() < 1e-6, "{at:?} with a stride of {stride} is off by {error}");
        }
    }
    Ok(())
}

#[test]
fn wide_areas_are_averaged_for_every_output() -> Result<()> {
    let x = Array::random(&[2, 600, 3], 1);
    let expected =
        each(&[2, 2, 3], |at| mean(x.slice(at, &[1])[300 * at[1]..][..300].iter().copied()));
    let options = ResizeOptions::new([ResizeAxis::to_len(1, 2)], Interpolation::Area);
    check(&Resize::new(&Context::default(), &x.info(), &options)?, &[&x], &[&expected], 1e-6);
    Ok(())
}

#[test]
fn queries_that_see_only_some_stretches_of_keys_give_their_softmax() -> Result<()> {
    let keys = 33_000;
    let seen = [0..keys, 0..10, 20_000..20_100, keys - 5..keys, 0..0];
    let [q, k, v] = [[5, 1], [keys, 1], [keys, 2]]
        .map(|[len, size]| Array::random(&[1, 1, len, size], len as u64));
    let mask: Vec<_> =
        seen.iter().flat_map(|seen| (0..keys).map(|key| f64::from(seen.contains(&key)))).collect();
    let mask = Array::new(DataType::Bool, &[5, keys], &mask);
    let expected = each(&[5, 2], |at| {
        let weight = |key: usize| (q.values[at[0]] * k.values[key]).exp();
        let total: f64 = seen[at[0]].clone().map(weight).sum();
        seen[at[0]].clone().map(|key| weight(key) / total * v.values[2 * key + at[1]]).sum()
    });
    let (ctx, options) = (Context::default(), AttentionOptions::default());
    let op = Attention::new(&ctx, &q.info(), &k.info(), &v.info(), Some(&mask.info()), &options)?;
    check(&op, &[&q, &k, &v, &mask], &[&expected], 2e-6);
    Ok(())
}
