//! One convolution, on buffers that the program already has.
//!
//! ```sh
//! cargo run -p acl-runtime --example convolution
//! ```

use acl_runtime::ops::{Activation, Conv2d, ConvOptions, Sliding};
use acl_runtime::{Context, DataType, Layout, Operator, Result, TensorInfo};
use acl_runtime::{TensorView, TensorViewMut};

fn main() -> Result<()> {
    let nhwc = |dims| TensorInfo::new(dims, DataType::F32).map(|it| it.with_layout(Layout::Nhwc));

    // A 32x32 image of three channels, and eight 3x3 filters that each take a window's mean.
    let (image, filters, bias) =
        (vec![1.0f32; 32 * 32 * 3], vec![1.0f32 / 27.0; 8 * 27], [0.5f32; 8]);
    let src = TensorView::with_info(&image, nhwc([1, 32, 32, 3])?)?;
    let weights = TensorView::with_info(&filters, nhwc([8, 3, 3, 3])?)?;
    let bias = TensorView::new(&bias, [8])?;
    let sliding = Sliding::default().strides([2, 2]).pads([1, 1, 1, 1]);
    let options = ConvOptions::default().sliding(sliding).activation(Activation::Relu);

    // Validation needs no data, and describes the result.
    let dst_info = Conv2d::validate(src.info(), weights.info(), Some(bias.info()), &options)?;
    let mut result = vec![0.0f32; dst_info.element_count()];

    // Configuring picks the kernels and packs the weights, which are not needed afterwards.
    let ctx = Context::default();
    let conv = Conv2d::new(&ctx, src.info(), weights, Some(bias.into()), &options)?;
    println!("{} gives {dst_info}, by {}", src.info(), conv.kernel());

    // This step can be repeated, from any thread and on images of any size.
    conv.run(&ctx, src, TensorViewMut::with_info(&mut result, dst_info)?)?;

    // The first window has five of its nine pixels in the padding, and the last has none.
    let (first, last) = (result[0], result[result.len() - 1]);
    println!("first {first}, last {last}");
    assert!((first - (0.5 + 4.0 / 9.0)).abs() < 1e-5 && (last - 1.5).abs() < 1e-5);
    Ok(())
}
