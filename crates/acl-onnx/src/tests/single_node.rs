//! Graphs of one node that no file describes.

use crate::{
    AttributeValue, Context, DataType, ErrorKind, Result, SingleNode, Tensor, TensorInfo,
    TensorView,
};

fn run(node: SingleNode, input: &[f32], shape: &[usize]) -> Result<Vec<Vec<f32>>> {
    let model = node.into_graph()?.compile(&Context::default())?;
    let outputs = model.run(&[("input0", TensorView::new(input, shape)?)])?;
    outputs.iter().map(|(_, tensor)| tensor.to_vec()).collect()
}

#[test]
fn an_absent_operand_keeps_the_position_of_the_next() -> Result<()> {
    let clip = SingleNode::new("", "Clip").input(DataType::F32, [2]).absent();
    assert_eq!(run(clip.constant(Tensor::scalar(1.0f32)?), &[-5.0, 5.0], &[2])?, [[-5.0, 1.0]]);
    Ok(())
}

#[test]
fn the_opset_chooses_the_definition() -> Result<()> {
    let split = || {
        let node = SingleNode::new("", "Split").input(DataType::F32, [3]).outputs(2);
        node.attribute("split", AttributeValue::Ints(vec![1, 2]))
    };
    assert_eq!(run(split().opset(11), &[1.0, 2.0, 3.0], &[3])?, [vec![1.0], vec![2.0, 3.0]]);
    assert_eq!(split().opset(6).into_graph().unwrap_err().kind(), ErrorKind::Unsupported);
    Ok(())
}

#[test]
fn a_tensor_attribute_reaches_the_operator() -> Result<()> {
    let value = AttributeValue::Tensor(Tensor::from_slice(&[7i32], [1])?.into());
    let node = SingleNode::new("", "ConstantOfShape").attribute("value", value);
    let graph = node.constant(Tensor::from_slice(&[3i64], [1])?).into_graph()?;
    assert_eq!(graph.compile(&Context::default())?.run(&[])?[0].as_slice::<i32>()?, [7; 3]);
    Ok(())
}

#[test]
fn channels_last_moves_the_source_the_weights_and_the_result() -> Result<()> {
    // Two filters over two pixels of two channels. Each picks one element of its window.
    let weights = Tensor::from_slice(&[0.0f32, 1.0, 0.0, 0.0, 0.0, 0.0, 10.0, 0.0], [2, 1, 2, 2])?;
    let conv = SingleNode::new("", "Conv").input(DataType::F32, [1, 1, 3, 2]).constant(weights);
    let outputs = run(conv.channels_last(true), &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[1, 1, 3, 2])?;
    assert_eq!(outputs, [[2.0, 30.0, 4.0, 50.0]]);
    Ok(())
}

#[test]
fn a_convolution_with_channels_last_is_one_step_on_packed_weights() -> Result<()> {
    let zeros = |shape: &[usize]| Tensor::zeros(TensorInfo::new(shape, DataType::F32)?);
    let graph = SingleNode::new("com.microsoft", "FusedConv")
        .attribute("activation", AttributeValue::String("Relu".into()))
        .input(DataType::F32, [1, 12, 10, 8])
        .constant(zeros(&[16, 3, 3, 8])?)
        .constant(zeros(&[16])?)
        .channels_last(true)
        .into_graph()?;
    let src = zeros(&[1, 12, 10, 8])?;
    let plan = graph.compile(&Context::default())?.plan(&[("input0", src.view())])?;
    assert_eq!(Vec::from_iter(plan.steps.iter().map(|step| step.inputs.len())), [1], "{plan}");
    Ok(())
}
