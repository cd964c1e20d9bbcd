//! The case of each family in the registry. References are written from the definitions.

mod attention;
mod compressed;
mod convolutions;
mod elementwise;
mod encodings;
mod gemm;
mod images;
mod lowp_gemm;
mod quantized;
mod rowwise;

use acl_kernels::families;

pub use self::convolutions::shape;
use crate::harness::{Trial, check_family};

/// A test for each `family: case`, named after the family.
macro_rules! cases {
    ($($family:ident: $case:path,)+) => {
        const COVERED: &[&str] = &[$(stringify!($family)),+];

        $(#[test]
        fn $family() {
            let family = families().iter().find(|it| it.name() == stringify!($family));
            check_family(*family.expect("the registry has no such family"), $case);
        })+
    };
}

cases! {
    gemm_f32: gemm::tiles,
    gemv_f32: gemm::vectors,
    gemm_small_f32: gemm::small,
    gemm_f64: gemm::doubles,
    gemm_i32: gemm::integers,
    gemm_i8: lowp_gemm::bytes,
    gemm_bf16: lowp_gemm::bf16s,
    gemm_f16: lowp_gemm::f16s,
    gemm_half: convolutions::half_gemm_over_windows,
    block_gemv_f32: compressed::few_rows_by_blocks,
    block_expand_f32: compressed::many_rows_by_blocks,
    block_quantize_f32: compressed::quantized_rows,
    block_gemm_i8: compressed::integer_tiles,
    widened_gemv_f32: compressed::few_rows_widened,
    widened_expand_f32: compressed::many_rows_widened,
    output_stage: encodings::output_stage,
    convert_f32: encodings::conversions,
    depthwise_f32: convolutions::depthwise,
    depthwise_half: convolutions::half_depthwise,
    depthwise_i8: quantized::depthwise,
    add_i8: quantized::sums,
    conv_input_transform_f32: convolutions::many_inputs_transformed,
    conv_output_transform_f32: convolutions::many_outputs_transformed,
    conv_input_transform_half: convolutions::half_transformed,
    conv_output_transform_half: convolutions::half_transformed,
    pool_f32: images::pooling,
    max_pool_half: images::half_maxima,
    transpose_32: images::transposition,
    activation_f32: elementwise::activation,
    activation_half: convolutions::half_activations,
    binary_f32: elementwise::binary,
    binary_half: encodings::half_arithmetic,
    mask_f32: elementwise::mask,
    normalize_f32: elementwise::normalize,
    unary_f32: elementwise::unary,
    exp_sum_f32: rowwise::exp_sum,
    layer_norm_f32: rowwise::layer_norm,
    reduce_f32: rowwise::reduce,
    softmax_f32: rowwise::softmax,
    attention_cache: attention::cache_products,
}

#[test]
fn every_family_has_a_case() {
    for family in families() {
        assert!(COVERED.contains(&family.name()), "{} has no case", family.name());
    }
}

/// Matrices whose rows have every length of tail, and one that outlasts any unrolled loop. Most
/// are low, to spare emulators; a few are taller than any group of rows.
fn row_shapes(trial: &mut Trial) -> Vec<[usize; 2]> {
    let mut rows = || if trial.rng.usize(..12) == 0 { 19 } else { trial.rng.usize(1..5) };
    (1..=70).chain([333]).map(|len| [rows(), len]).collect()
}
