//! ComplexMul.

use acl_core::internal::coalesce;
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure};
use num_complex::Complex32;

use crate::operator::configured;
use crate::ops::{FixedArity, InF32, Run, expect_float, fixed_arity_operator};
use crate::{Context, Operator};

/// Multiplies complex numbers, broadcast as in NumPy.
///
/// The tensors are f32, f16 or bf16, and their last axis holds the real and the imaginary part.
///
/// ```
/// use acl_runtime::ops::ComplexMul;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let a = TensorView::new(&[1.0f32, 2.0, 3.0, 0.0], [2, 2])?;
/// let i = TensorView::new(&[0.0f32, 1.0], [2])?;
/// let mut dst = Tensor::zeros(ComplexMul::validate(a.info(), i.info())?)?;
/// ComplexMul::new(&ctx, a.info(), i.info())?.run(&ctx, a, i, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [-2.0, 1.0, 0.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComplexMul;

impl ComplexMul {
    /// Describes the result.
    pub fn validate(a: &TensorInfo, b: &TensorInfo) -> Result<TensorInfo> {
        Self.check([a, b]).map(|[dst]| dst)
    }

    /// Checks the inputs.
    pub fn new(_ctx: &Context, a: &TensorInfo, b: &TensorInfo) -> Result<Self> {
        Self::validate(a, b)?;
        configured(Self, (a, b))
    }

    /// Writes the products to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        a: TensorView<'_>,
        b: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[a, b], &mut [dst]))
    }
}

impl FixedArity<2, 1> for ComplexMul {
    const NAME: &str = "ComplexMul";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, [a, b]: [&TensorInfo; 2]) -> Result<[TensorInfo; 1]> {
        for (name, info) in [("a", a), ("b", b)] {
            expect_float(name, info)?;
            ensure!(
                info.shape().last() == Some(&2),
                "{name} is {info}, but must end in an axis of 2"
            );
        }
        Ok([TensorInfo::new(a.shape().broadcast(&b.shape())?, a.data_type())?])
    }

    fn workspace(
        &self,
        [a, b]: [&TensorInfo; 2],
        [dst]: [&TensorInfo; 1],
        _threads: usize,
    ) -> Result<usize> {
        Ok(InF32::ROWS.total([a, b]) + InF32::ALL.bytes(dst))
    }

    fn compute<'a>(
        &self,
        Run { ctx, mut workspace, .. }: Run<'a>,
        inputs: &[TensorView<'a>; 2],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        let [a, b] = [0, 1].map(|at| {
            InF32::ROWS.read(ctx, inputs[at].clone(), &mut workspace)?.broadcast_to(dst.shape())
        });
        let (a, b, parts) = (a?, b?, dst.info().rank() - 1);
        InF32::ALL.write(ctx, dst, workspace, |dst, _| {
            ctx.for_each_tile(dst, &[parts], 2, &|window, tile| {
                // The parts are adjacent in all three, so each row is a slice of whole numbers.
                let (mut tile, [a, b]) = coalesce(tile, [&a.window(window)?, &b.window(window)?])?;
                for (mut row, (a, b)) in tile.rows_mut::<f32>()?.zip(a.rows()?.zip(b.rows()?)) {
                    let slices = row.as_mut_slice().zip(a.as_slice().zip(b.as_slice()));
                    let (row, (a, b)) = slices.expect("the rows were staged");
                    multiply(a, b, row);
                }
                Ok(())
            })
        })
    }
}

fn multiply(a: &[f32], b: &[f32], dst: &mut [f32]) {
    let [a, b] = [a, b].map(bytemuck::cast_slice::<_, Complex32>);
    let dst = bytemuck::cast_slice_mut::<_, Complex32>(dst);
    dst.iter_mut().zip(a.iter().zip(b)).for_each(|(y, (a, b))| *y = a * b);
}

fixed_arity_operator!(ComplexMul);
