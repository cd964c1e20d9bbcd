//! Loads a model, runs it on zeros and prints the start of each output.
//!
//! ```sh
//! cargo run --release -p acl-onnx --example run_model -- MODEL.onnx
//! ```

use acl_onnx::{Context, Dim, Tensor, TensorInfo};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: run_model MODEL.onnx")?;
    let model = acl_onnx::load(path)?.compile(&Context::default())?;

    // Your own data would be borrowed instead, with `TensorView::new(&data, shape)`.
    let mut tensors = Vec::new();
    for input in model.inputs() {
        println!("{input}");
        let size = |dim: &Dim| if let Dim::Fixed(size) = dim { *size } else { 1 };
        let shape: Vec<_> = input.dims().unwrap_or_default().iter().map(size).collect();
        tensors.push((input.name(), Tensor::zeros(TensorInfo::new(shape, input.data_type())?)?));
    }
    let inputs: Vec<_> = tensors.iter().map(|(name, tensor)| (*name, tensor.view())).collect();

    for (name, tensor) in model.run(&inputs)?.iter() {
        println!("{name}: {}", tensor.info());
        if let Ok(elements) = tensor.as_slice::<f32>() {
            println!("  {:?}", &elements[..elements.len().min(5)]);
        }
    }
    Ok(())
}
