//! For each operator, a way to call it that is right until the choices spoil it.

use acl_runtime::DataType::{Bool, F32, I16, I32, I64, U8};
use acl_runtime::ops::*;
use acl_runtime::{Quantization, Result};

use super::case::{Case, Operand};
use super::choices::varied;

/// An operator's name, and a call of it given four sizes.
pub type Row = (&'static str, fn(&Case<'_>, [usize; 4]) -> Result<()>);

/// `Operator(arguments after the context);` where `x` is the shape `[n, k, h, w]`.
macro_rules! rows {
    ($c:ident $x:ident $n:ident $k:ident $h:ident $w:ident; $($name:ident($($argument:expr),*);)+) => {
        &[$((stringify!($name), |$c, $x| {
            #[allow(unused_variables)]
            let [$n, $k, $h, $w] = $x;
            $c.run(&$name::new($c.ctx, $($argument),*)?)
        })),+]
    };
}

/// Every operator.
pub fn rows() -> Vec<Row> {
    let with_weights: &[Row] = &[
        ("Attention", attention),
        ("BlockWeights", block_weights),
        ("Conv", conv),
        ("ConvTranspose", conv_transpose),
        ("FullyConnected", fully_connected),
        ("Gemm", gemm),
        ("QuantizedLstm", quantized_lstm),
        ("Recurrent", recurrent),
    ];
    [with_weights, PLAIN].concat()
}

#[rustfmt::skip]
const PLAIN: &[Row] = rows! { c x n k h w;
    AddMulAdd([&c.input(&x)?, &c.input(&x)?, &c.input(&[w])?, &c.input(&[w])?], &varied!(c, AddMulAddOptions::default(), activation sum));
    AffineGrid(&c.input(&[n, 2, 3])?, &varied!(c, AffineGridOptions::new([h, w]), size align_corners));
    ArgReduce(&c.input(&x)?, &varied!(c, ArgReduceOptions::max(c.any()), largest keep_dims last_index));
    BatchNorm(&c.input(&x)?, [&c.input(&[k])?, &c.input(&[k])?, &c.input(&[k])?, &c.input(&[k])?], &varied!(c, BatchNormOptions::default(), epsilon momentum activation));
    BoxTransform(&c.input(&[n, 4])?, &c.input(&[n, k.wrapping_mul(4)])?, &c.any());
    Cast(&c.input(&x)?, varied!(c, CastOptions::new(c.any()), overflow));
    Col2Im(&c.input(&[n, k, h])?, &varied!(c, Col2ImOptions::new([h, 1], [k, 1]), size kernel sliding));
    ComplexMul(&c.input(&[n, k, 2])?, &c.input(&[k, 2])?);
    Concat(&[c.input(&x)?, c.input(&[n, c.any(), h, w])?], c.any());
    CumSum(&c.input(&x)?, &varied!(c, CumSumOptions::new(c.any()), running exclusive reverse));
    DeformedWindows(&c.input(&x)?, &c.input(&[n, 2, h, w])?, c.optional(c.any(), &[n, 1, h, w])?.as_ref(), &varied!(c, DeformedWindowsOptions::new([1, 1]), kernel sliding offset_groups));
    DepthToSpace(&c.input(&x)?, c.any(), c.any());
    Dequantize(&c.input(&x)?, c.any());
    DequantizeGguf(&c.input_of(U8, &[n.wrapping_mul(18)])?, GgufFormat::named(c.pick(&["q4_0", "q1_0", "q4_k"])).unwrap());
    DetectionOutput([&c.input(&[n, h, 4])?, &c.input(&[n, h, k])?, &c.input(&[h, 4])?], &varied!(c, DetectionOutputOptions::new(c.any()), prior_format coding weights));
    Determinant(&c.input(&[n, h, h])?);
    DynamicQuantize(&c.input(&x)?);
    Einsum(&[c.input(&[n, k, h])?, c.input(&[n, h, w])?], &equation(c));
    ElementwiseActivation(&c.input(&x)?, c.any());
    ElementwiseBinary(&c.input(&x)?, &c.input(&x[c.below(5)..])?, varied!(c, BinaryOptions::new(c.any()), activation overflow));
    ElementwiseUnary(&c.input(&x)?, c.any());
    EyeLike(&c.info(c.any(), &[h, w])?, c.any());
    Fft(&c.input(&[n, h, w, c.pick(&[2, 1])])?, &varied!(c, FftOptions::new([1, 2]), axes lens inverse one_sided));
    Fill(&c.info(F32, &x)?, c.any::<f32>());
    Gather(&c.input(&x)?, &c.input_of(c.pick(&[I64, I32]), &x[c.below(5)..])?, varied!(c, GatherOptions::new(c.any()), zeros_out_of_range));
    GenerateProposals([&c.input(&x)?, &c.input(&[n, k.wrapping_mul(4), h, w])?, &c.input(&[k, 4])?], &varied!(c, GenerateProposalsOptions::new(c.any(), c.any()), transform));
    GridSample(&c.input(&x)?, &c.input(&[n, c.any(), c.any(), 2])?, &varied!(c, GridSampleOptions::default(), interpolation border align_corners));
    GroupNorm(&c.input(&x)?, &c.input(&[k])?, &c.input(&[k])?, &varied!(c, GroupNormOptions::instance(), groups epsilon));
    Hardmax(&c.input(&x)?, c.any());
    InTopK(&c.input(&[n, k])?, &c.input_of(I32, &[n])?, c.any());
    LayerNorm(&c.input(&x)?, &c.input(&[w])?, c.optional(c.any(), &[w])?.as_ref(), &varied!(c, LayerNormOptions::new(-1), axis centered epsilon statistics));
    Lrn(&c.input(&x)?, &varied!(c, LrnOptions::new(c.any()), window alpha beta bias));
    MatMul(&c.input(&x[c.below(4)..])?, &c.input(&[k, w, c.any()][c.below(2)..])?, &varied!(c, MatMulOptions::default(), scale));
    MaxUnpool(&c.input(&x)?, &c.input_of(I64, &x)?, &c.list(2));
    MelWeights(&varied!(c, MelWeightsOptions::new(n, k, h), lowest highest data_type));
    Multinomial(&c.input(&[n, k])?, c.any(), &Generator::new(1));
    NonMaxSuppression(&c.input(&[n, h, 4])?, &c.input(&[n, k, h])?, &varied!(c, NonMaxSuppressionOptions::new(c.any()), format));
    NonZero(&c.input(&x)?);
    Normalize(&c.input(&x)?, &varied!(c, NormalizeOptions::new(c.any(), [1]), axes epsilon scale offset));
    OneHot(&c.input_of(I64, &[n, k])?, &c.input(&[2])?, &varied!(c, OneHotOptions::new(c.any()), axis));
    PackCodes(&c.input_of(U8, &x)?, varied!(c, CodeFormat::new(256), radix group_size axis), c.pick(&[U8, U8, I32]));
    Pad(&c.input(&[h, w])?, c.optional(c.any(), &[])?.as_ref(), &varied!(c, PadOptions::new(c.list(2)), mode));
    Pool(&c.input(&x)?, &varied!(c, PoolOptions::default(), kind kernel sliding count_padding indices column_major_indices));
    PriorBox(&varied!(c, PriorBoxOptions::new([h, w], c.any(), c.list(1)), max_sizes aspect_ratios flip clip variances steps offset));
    Quantize(&c.input(&x)?, c.any(), &Quantization::per_tensor(c.any(), c.any::<u32>() as i32)?);
    Random(&c.input(&x)?, varied!(c, RandomOptions::new(c.any()), data_type), &Generator::new(1));
    Range(c.any::<f32>(), c.any(), c.any());
    Range(c.any::<i64>(), c.any(), c.any());
    Rearrange(&c.input(&x)?, &c.any());
    Reduce(&c.input(&x)?, &varied!(c, ReduceOptions::new(c.any()), axes keep_dims));
    Resize(&c.input(&x)?, &varied!(c, ResizeOptions::new(c.list(c.below(3)), c.any()), coordinates antialias exclude_outside constant_border extrapolation));
    ReverseSequence(&c.input(&x)?, &c.input_of(I64, &[n])?, c.any());
    RoiPool([&c.input(&x)?, &c.input(&[n, 4])?, &c.input_of(I32, &[n])?], &varied!(c, RoiPoolOptions::new(c.any(), c.any()), scale));
    RotaryEmbedding(&c.input(&[n, k, h, w.wrapping_mul(2)])?, &c.input(&[n, h, w]).and(c.input(&[n, h, w]))?, None, &varied!(c, RotaryEmbeddingOptions::default(), interleaved rotated packed_heads));
    RotaryEmbedding(&c.input(&[n, h, w.wrapping_mul(2)])?, &c.input(&[k, w]).and(c.input(&[k, w]))?, Some(&c.input_of(I64, &[n, h])?), &varied!(c, RotaryEmbeddingOptions::default(), interleaved rotated packed_heads));
    ScaledMul(&c.input(&x)?, &c.input(&x)?, &varied!(c, ScaledMulOptions::new(c.any()), rounding overflow data_type));
    Scatter(&c.input(&[n, k])?, &c.input_of(I64, &[h, w])?, &c.input(&[h, w, k][..1 + c.below(3)])?, varied!(c, ScatterOptions::new(c.any()), reduction));
    Select(&c.input_of(Bool, &[w])?, &c.input(&x)?, &c.input(&[h, 1])?);
    Softmax(&c.input(&x)?, &varied!(c, SoftmaxOptions::new(c.any()), beta log));
    SpaceToDepth(&c.input(&x)?, c.any(), c.any());
    Stft(&c.input(&[n, h, c.pick(&[1, 2])])?, c.optional(c.any(), &[k])?.as_ref(), &varied!(c, StftOptions::new(k, c.any()), frame_len one_sided));
    TensorCopy(&c.input(&x)?);
    Tile(&c.input(&x)?, &c.list(4));
    TopK(&c.input(&x)?, &varied!(c, TopKOptions::new(c.any()), axis largest));
    Trilu(&c.input(&x)?, c.any());
    Unique(&c.input(&x)?, &varied!(c, UniqueOptions::new(c.any()), sorted));
    UnpackCodes(&c.input_of(U8, &x)?, varied!(c, CodeFormat::new(256), radix group_size axis), w);
};

fn equation(c: &Case<'_>) -> String {
    let mut letters = Vec::from_iter(c.pick(&["bij,bjk->bik", "...ij,...jk"]).chars());
    for _ in 0..c.below(4) {
        let at = c.below(letters.len());
        letters[at] = c.pick(&['b', 'i', 'j', 'k', 'Z', ',', '.', '-', '>', ' ', 'é']);
    }
    String::from_iter(letters)
}

fn attention(c: &Case<'_>, [n, heads, keys, size]: [usize; 4]) -> Result<()> {
    let options = varied!(c, AttentionOptions::default(),
        scale causal left_window right_window softcap cache scores);
    let (packed, queries) = (c.one_in(4), c.any());
    let options = options.packed_heads(packed.then(|| c.any()));
    let input = |length| match packed {
        true => c.input(&[n, length, heads.wrapping_mul(size)]),
        false => c.input(&[n, heads, length, size]),
    };
    let (q, k, v) = (input(queries)?, input(keys)?, input(keys)?);
    let mask = c.optional(c.any(), &[queries, keys])?;
    let past = [n, heads, c.any(), size];
    c.optional(options.cache == KvCache::Extend, &past)?;
    c.optional(options.cache == KvCache::Extend, &past)?;
    (options.cache == KvCache::Lengths).then(|| c.input_of(I64, &[n])).transpose()?;
    c.run(&Attention::new(c.ctx, &q, &k, &v, mask.as_ref(), &options)?)
}

fn block_weights(c: &Case<'_>, [rows, outputs, blocks, size]: [usize; 4]) -> Result<()> {
    let (bits, size) = (c.pick(&[4, 8, c.any()]), size.wrapping_mul(8));
    let codes = c.constant(U8, &[outputs, blocks, size.wrapping_mul(bits) / 8])?;
    let scales = c.constant(F32, &[outputs, blocks])?;
    let inputs = blocks.wrapping_mul(size).wrapping_sub(c.pick(&[0, c.any()]));
    let weights = BlockWeights::new(inputs, bits, codes.view().unwrap(), scales.view().unwrap())
        .int8_activations(c.pick(&[false, true]));
    let src = c.input(&[rows, inputs])?;
    c.run(&FullyConnected::from_blocks(c.ctx, &src, &weights, None, &Default::default())?)
}

fn conv(c: &Case<'_>, [n, k, h, w]: [usize; 4]) -> Result<()> {
    let options = varied!(c, ConvOptions::default(), sliding groups residual activation method);
    let outputs = options.groups.wrapping_mul(c.any());
    let rank = c.pick(&[4, 4, 3, 5]);
    let src = c.input(&[n, k.wrapping_mul(options.groups), h, w, 2][..rank])?;
    let taps = c.pick(&[[1, 1], [3, 3], c.any()]);
    let weights = c.operand(c.any(), &[outputs, k, taps[0], taps[1], 1][..rank])?;
    let bias = c.bias(outputs)?;
    c.optional(options.residual, &[1])?;
    let bias = bias.as_ref().map(Operand::weights);
    c.run(&Conv::new(c.ctx, &src, weights.weights(), bias, &options)?)
}

fn conv_transpose(c: &Case<'_>, [n, k, h, w]: [usize; 4]) -> Result<()> {
    let options = varied!(c, ConvTransposeOptions::default(),
        sliding output_padding output_size groups activation);
    let (inputs, outputs) = (k.wrapping_mul(options.groups), c.any());
    let src = c.input(&[n, inputs, h, w])?;
    let weights = c.operand(c.any(), &[inputs, outputs, c.any(), c.any()])?;
    let bias = c.bias(outputs.wrapping_mul(options.groups))?;
    let bias = bias.as_ref().map(Operand::weights);
    c.run(&ConvTranspose::new(c.ctx, &src, weights.weights(), bias, &options)?)
}

fn fully_connected(c: &Case<'_>, [n, rows, inputs, outputs]: [usize; 4]) -> Result<()> {
    let options = varied!(c, FullyConnectedOptions::default(), flatten scale residual activation);
    let (src, weights) = (c.input(&[n, rows, inputs])?, c.operand(c.any(), &[outputs, inputs])?);
    let bias = c.bias(outputs)?;
    c.optional(options.residual, &[outputs])?;
    let bias = bias.as_ref().map(Operand::weights);
    c.run(&FullyConnected::new(c.ctx, &src, weights.weights(), bias, &options)?)
}

fn gemm(c: &Case<'_>, [m, k, n, _]: [usize; 4]) -> Result<()> {
    let options = varied!(c, GemmOptions::default(), alpha beta transpose_a transpose_b activation);
    let a = c.input(&if options.transpose_a { [k, m] } else { [m, k] })?;
    let b = c.operand(c.any(), &if options.transpose_b { [n, k] } else { [k, n] })?;
    let addend = c.optional(c.any(), &[m, n][c.below(3)..])?;
    c.run(&Gemm::new(c.ctx, &a, b.weights(), addend.as_ref(), &options)?)
}

fn quantized_lstm(c: &Case<'_>, [steps, batch, inputs, units]: [usize; 4]) -> Result<()> {
    let options = varied!(c, QuantizedLstmOptions::default(), cifg cell_clip projection_clip);
    let rows = units.wrapping_mul(if options.cifg { 3 } else { 4 });
    let (src, hidden) = (c.input(&[steps, batch, inputs])?, c.input(&[1, batch, units])?);
    let cell = c.quantized_input(I16, &[1, batch, units])?;
    let (w, r) = (c.operand(true, &[1, rows, inputs])?, c.operand(true, &[1, rows, units])?);
    let weights = RecurrentWeights::new(w.weights(), r.weights());
    c.run(&QuantizedLstm::new(c.ctx, [&src, &hidden, &cell], &weights, &options)?)
}

fn recurrent(c: &Case<'_>, [steps, batch, inputs, units]: [usize; 4]) -> Result<()> {
    use RecurrentCell::*;
    let gru = Gru { linear_before_reset: c.any() };
    let (cell, gates) = c.pick(&[(Rnn, 1), (gru, 3), (Lstm, 4), (CifgLstm, 3)]);
    let mut options = varied!(c, RecurrentOptions::new(cell), clip lengths);
    options.direction = c.pick(&[RecurrentDirection::Reverse, RecurrentDirection::Both]);
    let (directions, rows) = (options.direction.count(), units.wrapping_mul(gates));
    let (src, constant) = (c.input(&[steps, batch, inputs])?, c.any());
    let w = c.operand(constant, &[directions, rows, inputs])?;
    let r = c.operand(constant, &[directions, rows, units])?;
    options.lengths.then(|| c.input_of(I32, &[batch])).transpose()?;
    c.run(&Recurrent::new(c.ctx, &src, &RecurrentWeights::new(w.weights(), r.weights()), &options)?)
}
