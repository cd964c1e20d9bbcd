//! Sizes and bounds that a 32-bit target could get wrong. xtask also runs these as WebAssembly.

use acl_core::DataType;
use acl_graph::internal::Op;
use acl_graph::ops::{BinaryOp, Hardmax};
use acl_graph::{CompileOptions, Context, Result, Tensor, TensorInfo, TensorView};
use acl_runtime::Operator;

use crate::tape::Tape;

/// A square of `f32` with this side takes a little over [`LARGE`] bytes.
const SIDE: usize = 4100;
const LARGE: usize = 64 << 20;

#[test]
fn a_workspace_may_be_large() -> Result<()> {
    let (ctx, mut row) = (Context::default(), vec![0.0f32; SIDE]);
    row[SIDE - 1] = 1.0;
    let src = TensorView::new(&row, [1, SIDE])?.broadcast_to([SIDE, SIDE])?;
    // Hardmax stages a transposed result whole.
    let transposed = TensorInfo::new([SIDE, SIDE], DataType::F32)?.with_memory_order(&[1, 0])?;
    let hardmax = Hardmax::new(&ctx, src.info(), -1)?;
    let (inputs, outputs) = ([src.info().clone()], [transposed.clone()]);
    assert!(hardmax.workspace_size(&inputs, &outputs, 1)? > 4 * SIDE * SIDE);

    let mut dst = Tensor::zeros(transposed)?;
    hardmax.run(&ctx, src, dst.view_mut())?;
    assert_eq!(dst.view().select(0, SIDE - 1)?.to_vec::<f32>()?, row);
    Ok(())
}

#[test]
fn an_arena_may_be_large() {
    let mut tape = Tape::new(1);
    let (column, row) = (tape.input(&[SIDE, 1], 0), tape.input(&[1, SIDE], 0));
    let square = tape.binary(column, row, BinaryOp::Add);
    let result = tape.linear(square, 1);
    let plan = tape.check_with(&[result], &CompileOptions::default());
    assert!(plan.arena_bytes > LARGE, "{plan}");
}

#[test]
fn the_bounds_of_a_slice_may_be_beyond_32_bits() -> Result<()> {
    let cases: [([i64; 3], &[f32]); 4] = [
        ([1, i64::MAX, 1], &[1.0, 2.0, 3.0]),
        ([i64::MAX, i64::MIN, -1], &[3.0, 2.0, 1.0, 0.0]),
        ([-(1 << 32) + 2, (1 << 32) + 1, 2], &[0.0, 2.0]),
        ([1, 4, (1 << 32) + 1], &[1.0]),
    ];
    for ([start, end, step], expected) in cases {
        let mut tape = Tape::new(1);
        let src = tape.feed(tape.floats(&[0.0, 1.0, 2.0, 3.0], &[4]), 1);
        let [start, end, axis, step] = [start, end, 0, step].map(|it| tape.list(&[it]));
        let slice = tape.node(Op::Slice, &[src, start, end, axis, step]);
        assert_eq!(tape.expected(slice).view().to_vec::<f32>()?, expected);
        tape.check(&[slice]);
    }
    Ok(())
}

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[test]
fn without_threads_or_a_clock_asking_for_them_is_an_error() {
    let refused = acl_runtime::scheduler::ThreadPool::new(2).unwrap_err();
    assert!(refused.to_string().contains("cannot start a thread"), "{refused}");

    let mut tape = Tape::new(1);
    let src = tape.input(&[4], 0);
    let result = tape.relu(src);
    let model = tape.compile(&[result], &CompileOptions::default());
    let refused = model.profile(&tape.views()).unwrap_err();
    assert!(refused.to_string().contains("no clock"), "{refused}");
}
