//! The kernel that applies an output stage to sums in memory.

use acl_core::DataType;

use super::codec::{Codec, bounds, with_codec, within_bounds};
use super::convert::{CONVERT, ConvertKernel};
use super::requantize::{Requantization, saturating_add};
use super::stage::{Addend, IntegerTerms, OutputStage};
use crate::block::{Block, BlockMut, RowStarts};
use crate::cpu::CpuInfo;
use crate::elementwise::{ACTIVATION, ActivationKernel};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{GROUP, Span, Vector, for_each_group, for_each_span};

/// A stage without its activation. All blocks and slices have the shape of `dst`.
pub struct OutputJob<'a> {
    stage: OutputStage<'a>,
    sums: Block<'a>,
    row_sums: &'a [i32],
    dst: Block<'a>,
}

type OutputFn = unsafe fn(&OutputJob<'_>);

pub(crate) static OUTPUT_STAGE: Family<OutputFn> =
    portable_family!("output_stage", finish(job: &OutputJob<'_>));

/// Applies an [`OutputStage`] on the calling thread.
#[derive(Clone, Copy, Debug)]
pub struct OutputKernel {
    finish: Kernel<OutputFn>,
    activation: ActivationKernel,
    convert: ConvertKernel,
}

impl OutputKernel {
    /// The best variants for `cpu`.
    pub fn select(cpu: &CpuInfo) -> Self {
        Self {
            finish: OUTPUT_STAGE.select(cpu),
            activation: ACTIVATION.select(cpu),
            convert: CONVERT.select(cpu),
        }
    }

    /// Writes the result of `sums`, which are `i32` or `f32` and may be overwritten, to `dst`.
    /// Both have dense rows. `row_sums` are read only if the stage has zero points.
    pub fn run(
        &self,
        stage: &OutputStage<'_>,
        sums: &mut BlockMut<'_>,
        row_sums: &[i32],
        dst: &mut BlockMut<'_>,
    ) {
        let shape @ [rows, cols] = dst.as_block().shape();
        let job = OutputJob {
            stage: stage.part(&[0..rows, 0..cols]),
            sums: sums.as_block(),
            row_sums,
            dst: dst.as_block(),
        };
        let floats = job.sums.reinterpret(DataType::F32);
        floats.f32_rows(shape, false);
        if let Some(addend) = job.stage.addend {
            addend.values.f32_rows(shape, false);
        }
        assert!(job.dst.has_dense_rows() && job.dst.data_type() != DataType::Bool);
        assert!(job.dst.data_type().size() <= 4);
        assert!(!stage.needs_row_sums() || row_sums.len() >= rows);

        let Some(activation) = &stage.activation else {
            // SAFETY: a `Kernel` has its features, and `dst` is borrowed exclusively.
            return unsafe { self.finish.function()(&job) };
        };
        // SAFETY: so are the sums, of which each is read before its place is written.
        unsafe { self.finish.function()(&OutputJob { dst: floats, ..job }) };
        let mut values = sums.reinterpret(DataType::F32);
        if dst.as_block().data_type() == DataType::F32 {
            self.activation.run(activation, Some(values.as_block()), dst);
        } else {
            self.activation.run(activation, None, &mut values);
            self.convert.run(values.as_block(), dst);
        }
    }
}

/// # Safety
/// The job's `dst` may be written.
#[inline(always)]
unsafe fn finish<V: Vector>(v: V, job: &OutputJob<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match Requantization::new(&job.stage, &job.dst) {
            Some(stage) if job.sums.data_type() == DataType::I32 => requantize(v, stage, job.sums),
            _ => with_codec!(job.dst.encoding(), codec => rows(v, codec, job)),
        }
    }
}

/// Goes down the rows with the terms of one vector of columns in registers.
#[inline(always)]
unsafe fn requantize<V: Vector>(v: V, stage: Requantization<'_>, sums: Block<'_>) {
    let [rows, cols] = sums.shape();
    let sums = RowStarts::<f32>::new(sums.row_address(0).cast::<f32>(), sums.strides()[0]);
    for_each_span(
        v,
        cols,
        #[inline(always)]
        // SAFETY: the span is within every row and slice.
        |span| unsafe {
            let (lanes, whole) = (stage.of_span(v, span, 0), rows - rows % GROUP);
            for top in (0..whole).step_by(GROUP) {
                let column = each!(row in ..GROUP => v.as_int(span.load(sums.at(top + row))));
                lanes.store(column, GROUP, stage.dst.skip(top));
            }
            for row in whole..rows {
                lanes.store([v.as_int(span.load(sums.at(row)))], 1, stage.dst.skip(row));
            }
        },
    );
}

#[inline(always)]
unsafe fn rows<V: Vector>(v: V, codec: impl Codec<V>, job: &OutputJob<'_>) {
    let &OutputJob { stage, sums, row_sums, dst } = job;
    let ([rows, cols], (least, _)) = (dst.shape(), bounds(dst.encoding()));
    let [low, high] = within_bounds(stage.clamp, dst.encoding());
    let is_clamped = low.is_finite() || high.is_finite() || low >= high;
    for row in 0..rows {
        let (from, to) = (sums.row_address(row), dst.row_address(row));
        let row_sum = row_sums.get(row).copied().unwrap_or_default();
        // SAFETY: the spans are within every row and slice.
        for_each_group!(v: V, cols, |spans| 'group: { unsafe {
            let mut x = each!(i in spans => spans[i].load(from.cast()));
            if let Some(terms) = &stage.integers {
                let mut whole = each!(i in spans => v.as_int(x[i]));
                if sums.data_type() == DataType::F32 {
                    whole = each!(i in spans => v.to_int(x[i]));
                }
                whole = corrected(v, spans, whole, terms, row_sum);
                if dst.data_type() == DataType::I32 {
                    each!(i in spans => spans[i].store(to.cast(), v.as_float(whole[i])));
                    break 'group;
                }
                x = each!(i in spans => v.to_float(whole[i]));
            }
            x = each!(i in spans => v.mul(x[i], spans[i].load(stage.multipliers.as_ptr())));
            if let Some(bias) = stage.bias {
                x = each!(i in spans => v.add(x[i], spans[i].load(bias.as_ptr())));
            }
            if let Some(Addend { values, factor }) = stage.addend {
                let (values, factor) = (values.row_address(row).cast(), v.splat(factor));
                x = each!(i in spans => v.add(x[i], v.mul(spans[i].load(values), factor)));
            }
            if least.is_finite() {
                x = each!(i in spans => v.select(v.eq(x[i], x[i]), x[i], v.zero()));
            }
            if is_clamped {
                x = each!(i in spans => v.clamp(x[i], v.splat(low), v.splat(high)));
            }
            codec.store_group(v, spans, to, x)
        }});
    }
}

#[inline(always)]
unsafe fn corrected<V: Vector, const N: usize>(
    v: V,
    spans: [Span<V>; N],
    sums: [V::I32; N],
    terms: &IntegerTerms<'_>,
    row_sum: i32,
) -> [V::I32; N] {
    macro_rules! load {
        ($values:expr, $i:ident) => {
            // SAFETY: the caller vouches for the spans.
            v.as_int(unsafe { spans[$i].load($values.as_ptr().cast()) })
        };
    }
    let mut sums = each!(i in spans => v.add_int(sums[i], load!(terms.offsets, i)));
    if let Some(zero_points) = terms.zero_points {
        let row_sum = v.splat_int(row_sum);
        sums = each!(i in spans => v.sub_int(sums[i], v.mul_int(load!(zero_points, i), row_sum)));
    }
    if let Some(bias) = terms.big_bias {
        sums = each!(i in spans => saturating_add(v, load!(bias, i), sums[i]));
    }
    sums
}
