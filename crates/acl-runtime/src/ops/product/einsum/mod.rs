//! Einsum, as a chain of batched products.

mod equation;

use acl_core::internal::PerAxis;
use acl_core::{DataType, MAX_RANK, Result, TensorInfo, TensorPack};
use acl_core::{TensorView, TensorViewMut, for_element_type};
use acl_kernels::GemmKernel;

use self::equation::{Binding, Equation, LabelSet, Step, axes_of, set_of};
use super::{MatMul, MatMulOptions};
use crate::numeric::{Convert, compute_type};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{Adjacent, InF32, Run, copy_strided, expect_output, staging};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "Einsum";

/// A tensor with a label for each axis, none twice.
#[derive(Clone)]
struct Term<'a> {
    view: TensorView<'a>,
    labels: PerAxis<u8>,
}

impl<'a> Term<'a> {
    /// Drops the axes of size one, and takes the diagonal of those that share a label.
    fn new(run: &mut Run<'a>, mut view: TensorView<'a>, mut labels: PerAxis<u8>) -> Result<Self> {
        while let Some(axis) = view.shape().iter().position(|&size| size == 1) {
            view = view.select(axis, 0)?;
            labels.remove(axis);
        }
        if set_of(&labels).count_ones() as usize == labels.len() {
            return Ok(Self { view, labels });
        }
        let view = Adjacent::All.read(run.ctx, view, &mut run.workspace)?;
        let (info, distinct) = (view.info(), axes_of([set_of(&labels), 0, 0])?);
        let (mut dims, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        for (axis, label) in labels.iter().enumerate() {
            let place = distinct.partition_point(|other| other < label);
            dims[place] = info.shape()[axis];
            strides[place] += info.strides()[axis];
        }
        let diagonal = TensorInfo::new(&dims[..distinct.len()], info.data_type())?;
        let diagonal = diagonal.with_strides(&strides[..distinct.len()], 0)?;
        let view = for_element_type!(info.data_type(), T => TensorView::with_info(view.as_slice::<T>()?, diagonal))?;
        Ok(Self { view, labels: distinct })
    }

    /// The view with these axes, repeated along those that it lacks.
    fn arranged(&self, binding: &Binding, labels: &[u8]) -> Result<TensorView<'a>> {
        let axis = |label| self.labels.iter().position(|own| own == label);
        let mut view =
            self.view.permute(&labels.iter().filter_map(axis).collect::<PerAxis<_>>())?;
        for (place, _) in labels.iter().enumerate().filter(|(_, label)| axis(label).is_none()) {
            view = view.insert_axis(place)?;
        }
        view.broadcast_to(binding.shape(labels)?)
    }

    fn matrices(
        &self,
        run: &mut Run<'a>,
        binding: &Binding,
        sets: [LabelSet; 3],
    ) -> Result<TensorView<'a>> {
        let (view, shape) =
            (self.arranged(binding, &axes_of(sets)?)?, binding.matrices(sets)?.shape());
        match view.info().try_reshape(shape) {
            Some(_) => view.reshape(shape),
            None => staging::copy(run.ctx, &view, &mut run.workspace)?.into_view().reshape(shape),
        }
    }
}

/// Sums products of any number of operands by an equation such as `bij,bjk->bik`, as NumPy does.
///
/// `...` and axes of size one broadcast, and a letter that an operand repeats takes a diagonal.
/// Operands are multiplied from left to right, each pair as one [`MatMul`]. They have one of its
/// types, or `f16` or `bf16`.
///
/// ```
/// use acl_runtime::ops::Einsum;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let (a, b) = (TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [2, 2])?, TensorView::new(&[10.0f32, 1.0], [2])?);
/// let infos = [a.info().clone(), b.info().clone()];
/// let mut dst = Tensor::zeros(Einsum::validate(&infos, "ji,j->i")?)?;
/// Einsum::new(&ctx, &infos, "ji,j->i")?.run(&ctx, &[a, b], dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [13.0, 24.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Einsum {
    equation: Equation,
    kernel: GemmKernel,
    product: MatMul,
}

impl Einsum {
    /// Checks the equation against the operands, and describes the result.
    pub fn validate(inputs: &[TensorInfo], equation: &str) -> Result<TensorInfo> {
        named(NAME, || Equation::parse(equation)?.bind(inputs)?.result())
    }

    /// Parses the equation and picks the kernel.
    pub fn new(ctx: &Context, inputs: &[TensorInfo], equation: &str) -> Result<Self> {
        Self::validate(inputs, equation)?;
        let matrix = TensorInfo::new([1, 1], DataType::F32)?;
        let einsum = Self {
            equation: Equation::parse(equation)?,
            kernel: GemmKernel::select(ctx.cpu()),
            product: MatMul::new(ctx, &matrix, &matrix, &MatMulOptions::default())?,
        };
        configured(einsum, (equation, inputs))
    }

    /// Writes the result to `dst`.
    pub fn run<'a>(
        &self,
        ctx: &Context,
        inputs: &[TensorView<'a>],
        dst: TensorViewMut<'a>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(inputs, &mut [dst]))
    }

    /// The most that a product into a contiguous result needs.
    fn scratch_bytes(&self, lhs: &TensorInfo, threads: usize) -> usize {
        bytes_for::<f32>(
            self.kernel.scratch_len(lhs.shape()[2], false, false).saturating_mul(threads),
        )
    }

    /// Enough even if every term has to be copied.
    fn workspace(
        &self,
        inputs: &[impl AsRef<TensorInfo>],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let binding = self.equation.bind(inputs)?;
        let staged = |info| {
            if binding.is_narrow() { InF32::ALL.bytes(info) } else { Adjacent::All.bytes(info) }
        };
        let mut bytes = staged(dst);
        self.equation.fold((&binding, inputs), (), |step| {
            bytes = bytes.saturating_add(match step {
                Step::Load(at) => staged(inputs[at].as_ref()),
                Step::Multiply(_, [batch, rows, cols], depth) => {
                    let [lhs, rhs, result] = [[rows, depth], [depth, cols], [rows, cols]]
                        .map(|[rows, cols]| binding.matrices([batch, rows, cols]));
                    let all = [lhs?, rhs?, result?];
                    let scratch = bytes_for::<u8>(self.scratch_bytes(&all[0], threads));
                    scratch + all.iter().map(staging::copy_bytes).sum::<usize>()
                }
            });
            Ok(())
        })?;
        Ok(bytes)
    }

    fn compute<'a>(
        &self,
        mut run: Run<'a>,
        binding: &Binding,
        inputs: &[TensorView<'a>],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let (mut word, data_type) = ([0u64], compute_type(binding.data_type));
        for_element_type!(data_type, T => bytemuck::cast_slice_mut::<_, T>(&mut word)[0] = 1u8.cast());
        let one =
            TensorView::from_bytes(bytemuck::bytes_of(&word), TensorInfo::new([], data_type)?)?;
        let (ctx, one) = (run.ctx, Term { view: one, labels: PerAxis::default() });
        // `one` does not live for `'a`, so the terms take a shorter lifetime.
        let mut run = Run { workspace: run.workspace.reborrow(), ..run };
        let total = self.equation.fold((binding, inputs), one, |step| match step {
            Step::Load(at) => {
                let mut view = inputs[at].clone();
                let labels = self.equation.input_labels(at, view.info());
                if binding.is_narrow() {
                    view = InF32::ALL.read(ctx, view, &mut run.workspace)?;
                }
                Term::new(&mut run, view, labels)
            }
            Step::Multiply([a, b], groups @ [batch, rows, cols], depth) => {
                let lhs = a.matrices(&mut run, binding, [batch, rows, depth])?;
                let rhs = b.matrices(&mut run, binding, [batch, depth, cols])?;
                let mut result =
                    staging::temporary(&binding.matrices(groups)?, &mut run.workspace)?;
                let scratch = run.workspace.take(self.scratch_bytes(lhs.info(), run.threads))?;
                let (operands, results) = (&[lhs, rhs], &mut [result.view_mut()]);
                self.product
                    .execute(ctx, TensorPack::new(operands, results).with_workspace(scratch))?;
                let labels = axes_of(groups)?;
                Ok(Term { view: result.into_view().reshape(binding.shape(&labels)?)?, labels })
            }
        })?;
        let total = total.arranged(binding, &binding.output)?;
        match binding.is_narrow() {
            true => {
                InF32::ALL.write(ctx, dst, run.workspace, |dst, _| copy_strided(ctx, &total, dst))
            }
            false => copy_strided(ctx, &total, dst),
        }
    }
}

impl Operator for Einsum {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.product.kernel()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || Ok(vec![self.equation.bind(inputs)?.result()?]))
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        named(NAME, || self.workspace(inputs, &expect_infos::<1>(outputs)?[0], threads))
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let ctx = &*crate::context::hold_threads(ctx);
            let (inputs, [dst], threads) = (pack.inputs, pack.take_outputs()?, ctx.threads());
            let binding = self.equation.bind(inputs)?;
            expect_output("dst", dst.info(), &binding.result()?)?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(inputs, dst.info(), threads)?)?;
            self.compute(Run { ctx, threads, workspace: lease.workspace() }, &binding, inputs, dst)
        })
    }
}
