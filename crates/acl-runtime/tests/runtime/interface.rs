//! What the `Operator` trait does for every operator: counting operands, aliases and workspaces.

use acl_runtime::ops::{
    BatchNorm, BatchNormOptions, ElementwiseUnary, Hardmax, Indexing, Scatter, Softmax,
    SoftmaxOptions, UnaryOp,
};
use acl_runtime::{
    Alias, Context, DataType, Operator, Result, Tensor, TensorInfo, TensorPack, TensorView,
    TensorViewMut,
};

fn floats(shape: &[usize]) -> TensorInfo {
    TensorInfo::new(shape, DataType::F32).unwrap()
}

fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn training_updates_the_running_statistics_where_they_are() -> Result<()> {
    let (ctx, one) = (Context::default(), Tensor::from_slice(&[1.0f32], [1])?);
    let src = TensorView::new(&[1.0f32, 5.0], [2, 1])?;
    let options = BatchNormOptions::default().epsilon(0.0).training(0.75);
    let norm = BatchNorm::new(&ctx, src.info(), [one.info(); 4], &options)?;

    let (mut dst, mut mean, mut variance) = ([0.0f32; 2], [7.0f32], [8.0f32]);
    let mut outputs = [
        TensorViewMut::new(&mut dst, [2, 1])?,
        TensorViewMut::new(&mut mean, [1])?,
        TensorViewMut::new(&mut variance, [1])?,
    ];
    let aliases = [Alias { input: 4, output: 2 }, Alias { input: 3, output: 1 }];
    let inputs = [src, one.view(), one.view()];
    norm.execute_aliased(&ctx, TensorPack::new(&inputs, &mut outputs), &aliases)?;
    // The batch has a mean of 3 and a variance of 4.
    assert_eq!((dst, mean, variance), ([0.0, 2.0], [6.0], [7.0]));
    Ok(())
}

#[test]
fn a_scatter_in_place_keeps_what_it_does_not_select() -> Result<()> {
    let (ctx, mut cache) = (Context::default(), [1, 2, 3, 4, 5, 6i32]);
    let inputs = [TensorView::new(&[1i64], [1])?, TensorView::new(&[-1, -2i32], [1, 2])?];
    // Transposed, it has to be staged.
    let dst = TensorViewMut::new(&mut cache, [2, 3])?.permute(&[1, 0])?;
    let rows = Indexing::Slices { axis: 0 };
    let scatter = Scatter::new(&ctx, dst.info(), inputs[0].info(), inputs[1].info(), rows)?;
    scatter.execute_in_place(&ctx, TensorPack::new(&inputs, &mut [dst]))?;
    assert_eq!(cache, [1, -1, 3, 4, -2, 6]);
    Ok(())
}

#[test]
fn aliases_that_an_operator_does_not_declare_are_refused() -> Result<()> {
    let (ctx, mut tensor) = (Context::default(), Tensor::zeros(floats(&[3]))?);
    let hardmax = Hardmax::new(&ctx, tensor.info(), 0)?;
    let negate = ElementwiseUnary::new(&ctx, tensor.info(), UnaryOp::Neg)?;
    assert_eq!((hardmax.aliases(), negate.aliases()), (&[][..], &[Alias::FIRST][..]));

    let mut refusal = |operator: &dyn Operator, aliases: &[Alias]| {
        message(operator.execute_aliased(
            &ctx,
            TensorPack::new(&[], &mut [tensor.view_mut()]),
            aliases,
        ))
    };
    assert_eq!(refusal(&hardmax, &[Alias::FIRST]), "Hardmax: it cannot run in place");
    for aliases in [&[Alias::FIRST; 2][..], &[Alias { input: usize::MAX, output: 9 }]] {
        assert!(refusal(&negate, aliases).starts_with("ElementwiseUnary: it cannot run with"));
    }
    assert_eq!(
        message(negate.execute_in_place(&ctx, TensorPack::default())),
        "ElementwiseUnary: there is no output 0 to hold input 0"
    );
    Ok(())
}

#[test]
fn wrong_numbers_of_operands_are_named_by_every_method() -> Result<()> {
    let (ctx, src) = (Context::default(), Tensor::zeros(floats(&[3]))?);
    let (hardmax, infos) = (Hardmax::new(&ctx, src.info(), 0)?, vec![floats(&[3]); 2]);
    assert_eq!(message(hardmax.output_infos(&infos)), "Hardmax: expected 1 inputs, but got 2");
    assert_eq!(
        message(hardmax.workspace_size(&infos[..1], &infos, 1)),
        "Hardmax: expected 1 outputs, but got 2"
    );
    assert_eq!(
        message(hardmax.execute(&ctx, TensorPack::new(&[src.view()], &mut []))),
        "Hardmax: expected 1 outputs, but got 0"
    );
    Ok(())
}

#[test]
fn the_workspace_is_what_the_method_for_those_strides_takes() -> Result<()> {
    let (ctx, rows) = (Context::default(), Tensor::zeros(floats(&[4, 8]))?);
    let softmax = Softmax::new(&ctx, rows.info(), &SoftmaxOptions::new(-1))?;
    let size = |src: &TensorInfo, dst: &TensorInfo| {
        softmax.workspace_size(std::slice::from_ref(src), std::slice::from_ref(dst), 1)
    };
    assert_eq!(size(rows.info(), rows.info())?, 0);

    let mut columns = Tensor::zeros(floats(&[4, 8]).with_memory_order(&[1, 0])?)?;
    let mut workspace = vec![0; size(rows.info(), columns.info())?];
    let mut run_with = |workspace: &mut [u8]| {
        let (inputs, mut outputs) = ([rows.view()], [columns.view_mut()]);
        softmax.execute(&ctx, TensorPack::new(&inputs, &mut outputs).with_workspace(workspace))
    };
    assert!(message(run_with(&mut workspace[1..])).starts_with("Softmax: the workspace has"));
    run_with(&mut workspace)?;
    assert_eq!(columns.to_vec::<f32>()?, [0.125; 32]);
    Ok(())
}
