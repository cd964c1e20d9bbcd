//! The table in docs/operators.md, whose types are those that each operator really runs on.
//!
//! After a change, run this test with `ACL_WRITE_DOCS=1`.

use std::fmt::Write;

use acl_runtime::DataType::{self, *};
use acl_runtime::ops::*;
use acl_runtime::{Context, Operator, Quantization, Result, Tensor, TensorInfo, TensorPack};

/// Small tensors of one type, which is quantised or not.
struct Probe {
    ctx: Context,
    data_type: DataType,
    quantized: bool,
}

impl Probe {
    fn of(&self, dims: &[usize]) -> TensorInfo {
        let info = plain(dims, self.data_type);
        if self.quantized {
            info.with_quantization(Quantization::per_tensor(0.5, 0).unwrap()).unwrap()
        } else {
            info
        }
    }

    /// Runs on zeros.
    fn run(&self, operator: impl Operator, inputs: &[&TensorInfo]) -> Result<()> {
        let infos: Vec<_> = inputs.iter().copied().cloned().collect();
        let zeros = |infos: Vec<TensorInfo>| {
            infos.into_iter().map(Tensor::zeros).collect::<Result<Vec<_>>>()
        };
        let (mut outputs, inputs) = (zeros(operator.output_infos(&infos)?)?, zeros(infos)?);
        let mut outputs: Vec<_> = outputs.iter_mut().map(Tensor::view_mut).collect();
        operator.execute(
            &self.ctx,
            TensorPack::new(&Vec::from_iter(inputs.iter().map(Tensor::view)), &mut outputs),
        )
    }
}

fn plain(dims: &[usize], data_type: DataType) -> TensorInfo {
    TensorInfo::new(dims, data_type).unwrap()
}

const HARD: Suppression = Suppression::Hard { iou: 0.5 };

/// ACL's names, ours, the families of kernels, and a run.
type Row = (&'static str, &'static str, &'static str, fn(&Probe) -> Result<()>);

/// `names => ours, kernels, operator, [inputs];` where `x` is an image and `m` a square matrix.
macro_rules! rows {
    ($p:ident $ctx:ident $x:ident $m:ident; $($names:literal => $ours:literal, $kernels:literal, $new:expr, [$($input:expr),*];)+) => {
        &[$(($names, $ours, $kernels, |$p| {
            #[allow(unused_variables)]
            let ($ctx, $x, $m) = (&$p.ctx, &$p.of(&[1, 4, 2, 2]), &$p.of(&[4, 4]));
            $p.run($new?, &[$($input),*])
        })),+]
    };
}

#[rustfmt::skip]
const ROWS: &[Row] = rows! { p ctx x m;
    "Activation" => "`ElementwiseActivation`", "maths", ElementwiseActivation::new(ctx, x, Activation::Gelu), [x];
    "ElementwiseUnary Floor" => "`ElementwiseUnary`; `Neg` and `Abs` take I too", "maths", ElementwiseUnary::new(ctx, x, UnaryOp::Floor), [x];
    "ArithmeticAddition ArithmeticSubtraction" => "`ElementwiseBinary`: `Add`, `Sub`, with an `Overflow`", "maths", ElementwiseBinary::new(ctx, x, x, BinaryOp::Sub), [x, x];
    "PRelu ElementwiseMax ElementwiseMin ElementwiseSquaredDiff ElementwiseDivision ElementwisePower" => "`ElementwiseBinary`: `PRelu`, `Max`, `Min`, `SquaredDiff`, `Div`, `Pow`", "maths", ElementwiseBinary::new(ctx, x, x, BinaryOp::Pow), [x, x];
    "PixelWiseMultiplication" => "`ScaledMul`", "maths", ScaledMul::new(ctx, x, x, &ScaledMulOptions::new(255)), [x, x];
    "ComplexPixelWiseMultiplication" => "`ComplexMul`", "", ComplexMul::new(ctx, x, x), [x, x];
    "ElementwiseComparison" => "`ElementwiseBinary`: `Equal`, `Less` and so on", "", ElementwiseBinary::new(ctx, x, x, BinaryOp::Less), [x, x];
    "AddMulAdd" => "`AddMulAdd`", "maths", AddMulAdd::new(ctx, [x; 4], &Default::default()), [x, x, x, x];
    "LogicalAnd LogicalOr BitwiseAnd BitwiseOr BitwiseXor" => "`ElementwiseBinary`: `And`, `Or`, `Xor`", "", ElementwiseBinary::new(ctx, x, x, BinaryOp::Xor), [x, x];
    "LogicalNot BitwiseNot" => "`ElementwiseUnary`: `Not`", "", ElementwiseUnary::new(ctx, x, UnaryOp::Not), [x];
    "Select" => "`Select`; the condition broadcasts", "", Select::new(ctx, &plain(&[], Bool), x, x), [&plain(&[], Bool), x, x];

    "GEMM GEMMLowpMatrixMultiplyCore" => "`Gemm`", "products", Gemm::new(ctx, m, m, None, &Default::default()), [m, m];
    "MatMul" => "`MatMul`", "products", MatMul::new(ctx, m, m, &Default::default()), [m, m];
    "FullyConnected" => "`FullyConnected`", "products", FullyConnected::new(ctx, m, m, None, &Default::default()), [m, m];
    "Convolution GEMMConvolution GEMMConv2d DirectConvolution WinogradConvolution FFTConvolution Conv3D" => "`Conv`; a `ConvMethod` can be forced", "products", Conv::new(ctx, x, x, None, &Default::default()), [x, x];
    "DepthwiseConvolution" => "`Conv` with `groups`", "images", Conv::new(ctx, x, &p.of(&[8, 1, 2, 2]), None, &ConvOptions::default().groups(4)), [x, &p.of(&[8, 1, 2, 2])];
    "Deconvolution" => "`ConvTranspose`", "products", ConvTranspose::new(ctx, x, &p.of(&[4, 1, 2, 2]), None, &Default::default()), [x, &p.of(&[4, 1, 2, 2])];
    "Pooling Pooling3d" => "`Pool`; `Max` takes plain bytes too", "images", Pool::new(ctx, x, &PoolOptions::default().kind(PoolKind::L2)), [x];
    "MaxUnpooling" => "`MaxUnpool`", "", MaxUnpool::new(ctx, x, &plain(&[1, 4, 2, 2], I64), &[4, 4]), [x, &plain(&[1, 4, 2, 2], I64)];

    "BatchNormalization FuseBatchNormalization" => "`BatchNorm`; `fold_batch_norm`", "maths", BatchNorm::new(ctx, x, [&plain(&[4], F32); 4], &Default::default()), [x, &plain(&[4], F32), &plain(&[4], F32), &plain(&[4], F32), &plain(&[4], F32)];
    "InstanceNormalization MeanStdDevNormalization L2Normalize" => "`Normalize`: `MeanVariance`, `L2`", "maths", Normalize::new(ctx, x, &NormalizeOptions::new(Norm::MeanVariance, [2, 3])), [x];
    "Normalization" => "`Lrn`, with an `LrnWindow`", "maths", Lrn::new(ctx, x, &LrnOptions::new(3)), [x];
    "Softmax LogSoftmax" => "`Softmax`", "maths", Softmax::new(ctx, x, &SoftmaxOptions::new(1).log(true)), [x];
    "ReductionOperation ReduceMean" => "`Reduce`", "maths", Reduce::new(ctx, x, &ReduceOptions::new(ReduceOp::Mean)), [x];
    "ArgMinMax" => "`ArgReduce`", "maths", ArgReduce::new(ctx, x, &ArgReduceOptions::max(1)), [x];
    "TopKV CPPTopKV" => "`InTopK`", "", InTopK::new(ctx, m, &plain(&[4], U32), 2), [m, &plain(&[4], U32)];

    "RNN LSTM" => "`Recurrent`, with a `RecurrentCell`", "products", recurrent(p), [&p.of(&[1, 1, 1])];
    "LSTMLayerQuantized QLSTM" => "`QuantizedLstm`", "", quantized_lstm(p), [&p.of(&[1, 1, 1]), &p.of(&[1, 1, 1]), &cell_state()];

    "Cast DepthConvert" => "`Cast`, with an `Overflow`", "conversions", Cast::new(ctx, x, F16), [x];
    "Quantization GEMMLowpOutputStage" => "`Quantize`; it also takes quantised `i32` sums", "conversions", Quantize::new(ctx, x, U8, &Quantization::per_tensor(1.0, 3)?), [x];
    "Dequantization" => "`Dequantize`", "conversions", Dequantize::new(ctx, x, F32), [x];
    "Scale" => "`Resize`", "", Resize::new(ctx, x, &ResizeOptions::new([ResizeAxis::by_scale(3, 2.0)], Interpolation::Linear)), [x];
    "FFT1D FFT2D" => "`Fft`", "rustfft's", Fft::new(ctx, x, &FftOptions::new([1, 2])), [x];

    "Copy Reshape Flatten Permute CPPPermute Transpose Split CPPSplit Unstack" => "`TensorCopy` of a view: `reshape`, `permute`, `narrow`, `select`", "images", TensorCopy::new(ctx, x), [x];
    "Concatenate Stack" => "`Concat`; to stack, of `insert_axis` views", "images", Concat::new(ctx, &[x.clone(), x.clone()], 0), [x, x];
    "Pad FillBorder" => "`Pad`; `Pad::fill_border`", "", Pad::new(ctx, m, None, &PadOptions::new([[1, 2]; 2])), [m];
    "Tile" => "`Tile`", "", Tile::new(ctx, m, &[2, 3]), [m];
    "Slice StridedSlice Reverse" => "`Rearrange`: `Slice`, `Reverse`", "", Rearrange::new(ctx, x, &Rearrangement::Reverse(vec![1])), [x];
    "ChannelShuffle ConvertFullyConnectedWeights" => "`Rearrange`: `Shuffle`", "images", Rearrange::new(ctx, x, &Rearrangement::Shuffle { axis: 1, groups: 2 }), [x];
    "BatchToSpace SpaceToBatch CPPUpsample Reorder" => "`Rearrange`: the same names, `Spread`, `Interleave`", "", Rearrange::new(ctx, x, &Rearrangement::Interleave { axis: 1, block: 3 }), [x];
    "DepthToSpace SpaceToDepth Reorg" => "`DepthToSpace`, `SpaceToDepth`", "images", DepthToSpace::new(ctx, x, 2, BlockOrder::default()), [x];
    "Gather" => "`Gather`, with `zeros_out_of_range`", "", Gather::new(ctx, m, &plain(&[3], I32), Indexing::Slices { axis: 1 }), [m, &plain(&[3], I32)];
    "Scatter" => "`Scatter`; to start from zeros, `Fill` first", "", Scatter::new(ctx, m, &plain(&[4, 4], I32), m, Indexing::Elements { axis: 0 }), [m, &plain(&[4, 4], I32), m];
    "Fill Range" => "`Fill`; `Range`, of numbers", "", acl_core::for_element_type!(p.data_type, T => Fill::new(ctx, x, T::default())), [];

    "ROIAlign ROIPooling CropResize" => "`RoiPool`: `Align`, `Max`, `Crop`, which takes any type", "", RoiPool::new(ctx, [x, m, &plain(&[4], I32)], &RoiPoolOptions::new(RoiMethod::Max, [1, 1])), [x, m, &plain(&[4], I32)];
    "BoundingBoxTransform" => "`BoxTransform`", "", BoxTransform::new(ctx, m, m, &Default::default()), [m, m];
    "GenerateProposals" => "`GenerateProposals`", "", GenerateProposals::new(ctx, [&p.of(&[1, 1, 2, 2]), x, &p.of(&[1, 4])], &GenerateProposalsOptions::new(8.0, SuppressionOptions::new(HARD))), [&p.of(&[1, 1, 2, 2]), x, &p.of(&[1, 4])];
    "PriorBox" => "`PriorBox`", "", prior_box(p), [];
    "DetectionPostProcess CPPDetectionPostProcess CPPDetectionOutput" => "`DetectionOutput`", "", DetectionOutput::new(ctx, [&p.of(&[1, 4, 4]), &p.of(&[1, 4, 2]), m], &DetectionOutputOptions::new(SuppressionOptions::new(HARD))), [&p.of(&[1, 4, 4]), &p.of(&[1, 4, 2]), m];
    "CPPNonMaximumSuppression CPPBoxWithNonMaximaSuppressionLimit" => "`NonMaxSuppression`, hard or soft", "", NonMaxSuppression::new(ctx, &p.of(&[1, 4, 4]), &p.of(&[1, 2, 4]), &NonMaxSuppressionOptions::new(SuppressionOptions::new(HARD))), [&p.of(&[1, 4, 4]), &p.of(&[1, 2, 4])];
};

fn recurrent(p: &Probe) -> Result<Recurrent> {
    let matrix = Tensor::zeros(p.of(&[1, 4, 1]))?;
    let weights = RecurrentWeights::new(matrix.view(), matrix.view());
    Recurrent::new(&p.ctx, &p.of(&[1, 1, 1]), &weights, &RecurrentOptions::new(RecurrentCell::Lstm))
}

fn cell_state() -> TensorInfo {
    Probe { ctx: Context::default(), data_type: I16, quantized: true }.of(&[1, 1, 1])
}

fn quantized_lstm(p: &Probe) -> Result<QuantizedLstm> {
    let (matrix, state) = (Tensor::zeros(p.of(&[1, 4, 1]))?, &p.of(&[1, 1, 1]));
    let weights = RecurrentWeights::new(matrix.view(), matrix.view());
    QuantizedLstm::new(&p.ctx, [state, state, &cell_state()], &weights, &Default::default())
}

/// It has no input, so its type is that of its result.
fn prior_box(p: &Probe) -> Result<PriorBox> {
    let options = PriorBoxOptions::new([1, 1], [8, 8], [4.0]);
    acl_core::validate::data_type("dst", &PriorBox::validate(&options)?, &[p.data_type])?;
    PriorBox::new(&p.ctx, &options)
}

/// The types that `run` succeeds on, in the document's shorthand.
fn types(run: fn(&Probe) -> Result<()>) -> String {
    let quantized = [U8, I8, U16, I16].map(|data_type| (data_type, true));
    let all = DataType::ALL.iter().map(|&data_type| (data_type, false)).chain(quantized);
    let runs = |&(data_type, quantized): &_| {
        run(&Probe { ctx: Context::default(), data_type, quantized }).is_ok()
    };
    let names = all
        .filter(runs)
        .map(|(data_type, quantized)| format!("{}{data_type} ", if quantized { "q" } else { "" }));
    let groups = [
        ("f16 bf16 f32 ", "F "),
        ("qu8 qi8 qu16 qi16 ", "Q "),
        ("u8 i8 u16 i16 u32 i32 u64 i64 ", "I "),
        ("bool I F f64 Q ", "any "),
    ];
    groups
        .into_iter()
        .fold(names.collect::<String>(), |names, (long, short)| names.replace(long, short))
}

#[test]
fn the_manual_maps_every_acl_operator_to_ours() {
    const HEADER: &str = "| ACL | acl | Types | Kernels |\n|---|---|---|---|\n";
    assert_eq!(
        ROWS.iter()
            .flat_map(|row| row.0.split(' '))
            .collect::<std::collections::HashSet<_>>()
            .len(),
        105
    );
    let mut table = HEADER.to_owned();
    for &(names, ours, kernels, run) in ROWS {
        let types = types(run);
        assert!(!types.is_empty(), "{ours} runs on no type");
        writeln!(table, "| {} | {ours} | {types}| {kernels} |", names.replace(' ', ", ")).unwrap();
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operators.md");
    let manual = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let (before, rest) = manual.split_once(HEADER).unwrap();
    let current = format!("{before}{table}{}", &rest[rest.find("\n## ").unwrap()..]);
    if std::env::var_os("ACL_WRITE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(manual == current, "docs/operators.md is stale. Its table should be:\n{table}");
}
