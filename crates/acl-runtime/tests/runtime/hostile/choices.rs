//! Turns bytes into arguments that are nearly right: most are plausible, and a few are extreme.

use std::cell::Cell;

use acl_runtime::ops::*;
use acl_runtime::{DataType, Layout};

const EXTREME_SIZES: &[usize] =
    &[0, 0, 0, 17, 65, 1 << 40, 1 << 57, (1 << 58) + 1, 1 << 62, 1 << 63, !0 >> 1, !0 - 1, !0];

/// Bytes that have not been used yet. After them come zeros, which choose what is plainest.
pub struct Choices<'a>(Cell<&'a [u8]>);

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Cell::new(bytes))
    }

    pub fn below(&self, count: usize) -> usize {
        let (&byte, rest) = self.0.get().split_first().unwrap_or((&0, &[]));
        self.0.set(rest);
        usize::from(byte) % count.max(1)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn any<T: Any>(&self) -> T {
        T::any(self)
    }

    /// Usually `count` items.
    pub fn list<T: Any>(&self, count: usize) -> Vec<T> {
        let count = if self.one_in(32) { self.below(11) } else { count };
        (0..count).map(|_| self.any()).collect()
    }
}

/// A type of argument.
pub trait Any {
    fn any(c: &Choices<'_>) -> Self;
}

/// `type => how;` where `c` names the choices.
macro_rules! any {
    ($c:ident; $($type:ty => $how:expr;)+) => {
        $(impl Any for $type {
            fn any($c: &Choices<'_>) -> Self {
                $how
            }
        })+
    };
}

/// `options` with about half of the listed fields chosen anew.
macro_rules! varied {
    ($c:ident, $options:expr, $($field:ident)+) => {{
        let mut options = $options;
        $(if $c.any() {
            options.$field = $c.any();
        })+
        options
    }};
}
pub(super) use varied;

impl<T: Any> Any for Option<T> {
    fn any(c: &Choices<'_>) -> Self {
        c.one_in(2).then(|| c.any())
    }
}

impl<T: Any> Any for Vec<T> {
    fn any(c: &Choices<'_>) -> Self {
        c.list(c.pick(&[2, 2, 2, 1]))
    }
}

impl<T: Any, const N: usize> Any for [T; N] {
    fn any(c: &Choices<'_>) -> Self {
        std::array::from_fn(|_| c.any())
    }
}

#[rustfmt::skip]
any! { c;
    bool => c.one_in(2);
    usize => c.pick(if c.one_in(10) { EXTREME_SIZES } else { &[1, 1, 2, 2, 3, 4] });
    isize => if c.any() { c.any::<usize>().wrapping_neg() } else { c.any::<usize>().wrapping_sub(1) } as isize;
    i64 => c.any::<isize>() as i64;
    u32 => c.any::<usize>() as u32;
    u16 => c.any::<usize>() as u16;
    (usize, usize) => (c.any(), c.any());
    f32 => match c.one_in(6) {
        true => c.pick(&[0.0, -1.0, 1e-42, 1e-20, 1e20, f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]),
        false => c.pick(&[1.0, 0.5, 0.25, 2.0]),
    };
    f64 => c.any::<f32>().into();
    DataType => if c.any() { c.pick(DataType::ALL) } else { DataType::F32 };
    Layout => c.pick(&[Layout::Nchw, Layout::Nchw, Layout::Nhwc]);
    Activation => c.pick(&[Activation::Identity, Activation::Gelu, Activation::Clamp { min: c.any(), max: c.any() }, Activation::BoundedRelu { max: c.any() }]);
    UnaryOp => c.pick(&[UnaryOp::Abs, UnaryOp::Neg, UnaryOp::Not, UnaryOp::Sign, UnaryOp::Tan, UnaryOp::IsNan]);
    BinaryOp => { use BinaryOp::*; c.pick(&[Add, Sub, Mul, Div, Max, Mod, Fmod, Pow, PRelu, SquaredDiff, Xor, ShiftLeft, ShiftRight, Less]) };
    ReduceOp => { use ReduceOp::*; c.pick(&[L1, L2, LogSum, LogSumExp, Max, Mean, Min, Prod, Sum, SumSquare]) };
    Distribution => c.pick(&[Distribution::Normal { mean: c.any(), deviation: c.any() }, Distribution::Uniform { low: c.any(), high: c.any() }]);
    Running => c.pick(&[Running::Sum, Running::Product, Running::LogSumExp]);
    Overflow => c.pick(&[Overflow::Wrap, Overflow::Saturate]);
    Rounding => { use Rounding::*; c.pick(&[HalfDown, HalfUp, Floor, Ceil, HalfEven, HalfAway, TowardsZero]) };
    Pads => c.pick(&[Pads::Valid, Pads::SameUpper, Pads::SameLower, Pads::Explicit(c.list(c.pick(&[4, 4, 2, 6])))]);
    Sliding => varied!(c, Sliding::default(), strides dilations pads ceil_mode);
    ConvMethod => c.pick(&[c.pick(ConvMethod::ALL), ConvMethod::Winograd { tile: c.any() }]);
    PoolKind => c.pick(&[PoolKind::Max, PoolKind::Average, PoolKind::L2, PoolKind::Norm { p: c.any() }]);
    PadMode => { use PadMode::*; c.pick(&[Constant, Edge, Reflect, Symmetric, Wrap]) };
    BlockOrder => c.pick(&[BlockOrder::ChannelsInner, BlockOrder::PixelsInner]);
    Triangle => c.pick(&[Triangle::Upper(c.any()), Triangle::Lower(c.any())]);
    AxisSlice => c.pick(&[AxisSlice::Range { start: c.any(), end: c.any(), step: c.any() }, AxisSlice::Index(c.any())]);
    Rearrangement => match c.below(7) {
        0 => Rearrangement::Slice(c.any()),
        1 => Rearrangement::Reverse(c.any()),
        2 => Rearrangement::Shuffle { axis: c.any(), groups: c.any() },
        3 => Rearrangement::SpaceToBatch { block: c.any(), pads: c.any() },
        4 => Rearrangement::BatchToSpace { block: c.any(), crops: c.any() },
        5 => Rearrangement::Spread { steps: c.any(), pads: c.any() },
        _ => Rearrangement::Interleave { axis: c.any(), block: c.any() },
    };
    Indexing => c.pick(&[Indexing::Slices { axis: c.any() }, Indexing::Elements { axis: c.any() }, Indexing::Coordinates { batch_axes: c.any::<usize>().wrapping_sub(1) }]);
    ScatterReduction => { use ScatterReduction::*; c.pick(&[Replace, Add, Sub, Mul, Max, Min, Mean]) };
    Interpolation => c.pick(&[Interpolation::Linear, Interpolation::Area, Interpolation::Nearest(c.any()), Interpolation::Cubic { a: c.any() }]);
    Coordinates => { use Coordinates::*; c.pick(&[HalfPixel, HalfPixelSymmetric, PytorchHalfPixel, TensorFlowHalfPixel, AlignCorners, Asymmetric, CropAndResize]) };
    ResizeAxis => varied!(c, ResizeAxis::to_len(c.any(), c.any()), len scale region);
    RoiMethod => c.pick(&[RoiMethod::Max, RoiMethod::Align { samples: c.any(), half_pixel: c.any() }, RoiMethod::AlignMax { samples: c.any(), half_pixel: c.any() }, RoiMethod::Crop { interpolation: c.any(), outside: c.any() }]);
    Norm => c.pick(&[Norm::L1, Norm::L2, Norm::MeanVariance, Norm::MeanDeviation]);
    LrnWindow => c.pick(&[LrnWindow::Channels, LrnWindow::Row, LrnWindow::Square]);
    KvCache => c.pick(&[KvCache::None, KvCache::Start, KvCache::Extend, KvCache::Lengths]);
    ScoreStage => c.pick(&[ScoreStage::Product, ScoreStage::Capped, ScoreStage::Masked, ScoreStage::Probabilities]);
    BoxFormat => c.pick(&[BoxFormat::Corners, BoxFormat::CenterSize]);
    BoxCoding => c.pick(&[BoxCoding::CenterSize, BoxCoding::Corners, BoxCoding::CornersBySize]);
    Suppression => c.pick(&[Suppression::Hard { iou: c.any() }, Suppression::Adaptive { iou: c.any(), eta: c.any() }, Suppression::Linear { iou: c.any(), min_score: c.any() }, Suppression::Gaussian { sigma: c.any(), min_score: c.any() }]);
    SuppressionOptions => varied!(c, SuppressionOptions::new(c.any()), background classes_per_box score_threshold max_candidates min_size max_per_class max_per_image sort_by_score inclusive);
    BoxTransformOptions => varied!(c, BoxTransformOptions::default(), scale weights max_log_growth inclusive inclusive_result limits rescale);
}
