//! A fully connected layer in 8 bits: quantise, multiply, dequantise.
//!
//! ```sh
//! cargo run -p acl-runtime --example int8_layer
//! ```

use acl_runtime::ops::{Activation, Dequantize, FullyConnected, FullyConnectedOptions, Quantize};
use acl_runtime::{Context, DataType, Operator, Quantization, Result};
use acl_runtime::{Tensor, TensorInfo, TensorView};

fn quantize(ctx: &Context, src: TensorView<'_>, to: DataType, by: &Quantization) -> Result<Tensor> {
    let mut dst = Tensor::zeros(Quantize::validate(src.info(), to, by)?)?;
    Quantize::new(ctx, src.info(), to, by)?.run(ctx, src, dst.view_mut())?;
    Ok(dst)
}

fn main() -> Result<()> {
    let ctx = Context::default();
    let input = TensorView::new(&[0.5f32, -1.0, 2.0], [1, 3])?;
    let weights = TensorView::new(&[1.0f32, 0.5, 0.25, -4.0, 8.0, 2.0], [2, 3])?;

    // Activations have one scale and a zero point. Weights have a scale for each output.
    let input = quantize(&ctx, input, DataType::U8, &Quantization::per_tensor(1.0 / 32.0, 128)?)?;
    let per_output = Quantization::symmetric(0, vec![1.0 / 64.0, 1.0 / 8.0])?;
    let weights = quantize(&ctx, weights, DataType::I8, &per_output)?;

    // The result's own info says how the exact sums are brought back to 8 bits.
    let info = TensorInfo::new([1, 2], DataType::U8)?;
    let mut output = Tensor::zeros(info.with_quantization(Quantization::per_tensor(0.125, 0)?)?)?;
    let options = FullyConnectedOptions::default().activation(Activation::Relu);
    let layer = FullyConnected::new(&ctx, input.info(), weights.view(), None, &options)?;
    layer.run(&ctx, input.view(), output.view_mut())?;

    let mut real = Tensor::zeros(Dequantize::validate(output.info(), DataType::F32)?)?;
    Dequantize::new(&ctx, output.info(), DataType::F32)?.run(
        &ctx,
        output.view(),
        real.view_mut(),
    )?;
    let (stored, real) = (output.as_slice::<u8>()?, real.as_slice::<f32>()?);
    println!("{stored:?} stands for {real:?}, by {}", layer.kernel());
    assert_eq!(real, [0.5, 0.0]);
    Ok(())
}
