//! Einsum, as a chain of matmuls.

mod equation;

use acl_core::internal::ALIGNMENT;

use self::equation::{Action, Binding, Equation, LabelSet, Roles, axes_of, set_of};
use super::{MatMul, MatMulOptions};
use crate::numeric::compute_type;
use crate::operator::prelude::*;
use crate::staging::transfer;

/// The memory of a run's temporary tensors. How many there are depends on the equation, so they
/// share one reservation.
struct Arena<'a> {
    ctx: &'a Context,
    binding: &'a Binding,
    free: &'a mut [u8],
}

impl<'a> Arena<'a> {
    /// What so many bytes take of an arena.
    fn room(bytes: usize) -> usize {
        bytes.min(usize::MAX / 2).next_multiple_of(ALIGNMENT)
    }

    fn bytes(&mut self, len: usize) -> &'a mut [u8] {
        self.free.split_off_mut(..Self::room(len)).expect("the plan has counted it")
    }

    fn tensor(&mut self, info: TensorInfo) -> Result<TensorViewMut<'a>> {
        TensorViewMut::from_bytes(self.bytes(info.storage_bytes()), info)
    }

    /// A contiguous copy, in the type that is computed in.
    fn copy(&mut self, view: &TensorView<'_>) -> Result<TensorView<'a>> {
        let mut copy = self.tensor(computed_as(view.info())?)?;
        transfer(self.ctx, view, copy.view_mut())?;
        Ok(copy.into_view())
    }

    /// Drops the axes of size one, and takes the diagonal of those that share a label.
    fn term(&mut self, mut view: TensorView<'a>, mut labels: PerAxis<u8>) -> Result<Term<'a>> {
        while let Some(axis) = view.shape().iter().position(|&size| size == 1) {
            view = view.select(axis, 0)?;
            labels.remove(axis);
        }
        if set_of(&labels).count_ones() as usize == labels.len() {
            return Ok(Term { view, labels });
        }
        let view = if view.info().is_contiguous() { view } else { self.copy(&view)? };
        let (info, distinct) = (view.info(), axes_of([set_of(&labels), 0, 0])?);
        let (mut dims, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
        for (axis, label) in labels.iter().enumerate() {
            let place = distinct.partition_point(|other| other < label);
            dims[place] = info.shape()[axis];
            strides[place] += info.strides()[axis];
        }
        let diagonal = TensorInfo::new(&dims[..distinct.len()], info.data_type())?;
        let diagonal = diagonal.with_strides(&strides[..distinct.len()], 0)?;
        let view = for_element_type!(info.data_type(), T => {
            TensorView::with_info(view.as_slice::<T>()?, diagonal)?
        });
        Ok(Term { view, labels: distinct })
    }

    fn matrices(&mut self, term: &Term<'a>, sets: [LabelSet; 3]) -> Result<TensorView<'a>> {
        let view = term.arranged(self.binding, &axes_of(sets)?)?;
        let shape = self.binding.matrices(sets)?.shape();
        match view.info().try_reshape(shape) {
            Some(_) => view.reshape(shape),
            None => self.copy(&view)?.reshape(shape),
        }
    }
}

fn computed_as(info: &TensorInfo) -> Result<TensorInfo> {
    TensorInfo::new(info.shape(), compute_type(info.data_type()))
}

/// A tensor with a label for each axis, none twice.
#[derive(Clone)]
struct Term<'a> {
    view: TensorView<'a>,
    labels: PerAxis<u8>,
}

impl<'a> Term<'a> {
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
    matmul: MatMul,
}

impl Einsum {
    /// Checks the equation against the operands, and describes the result.
    pub fn validate(inputs: &[TensorInfo], equation: &str) -> Result<TensorInfo> {
        named(Self::NAME, || Equation::parse(equation)?.bind(inputs.iter())?.result())
    }

    /// Parses the equation and picks the kernel.
    pub fn new(ctx: &Context, inputs: &[TensorInfo], equation: &str) -> Result<Self> {
        Self::validate(inputs, equation)?;
        let matrix = TensorInfo::new([1, 1], DataType::F32)?;
        let einsum = Self {
            equation: Equation::parse(equation)?,
            matmul: MatMul::new(ctx, &matrix, &matrix, &MatMulOptions::default())?,
        };
        configured(einsum, (equation, inputs))
    }

    run_methods! {
        /// Writes the result to `dst`.
        run(inputs: [_]) -> (dst);
    }

    /// The most workspace for a matmul of these matrices, whatever their strides.
    fn scratch_bytes(&self, binding: &Binding, roles: Roles, threads: usize) -> Result<usize> {
        let [lhs, rhs, dst] = roles.matrices().map(|sets| binding.matrices(sets));
        let strided =
            |info: TensorInfo| TensorInfo::new([], info.data_type())?.broadcast_to(info.shape());
        self.matmul.workspace_size(&[strided(lhs?)?, strided(rhs?)?], &[dst?], threads)
    }

    fn multiply<'a>(
        &self,
        arena: &mut Arena<'a>,
        [a, b]: [Term<'a>; 2],
        roles: Roles,
    ) -> Result<Term<'a>> {
        let ([lhs, rhs, dst], binding) = (roles.matrices(), arena.binding);
        let factors = [arena.matrices(&a, lhs)?, arena.matrices(&b, rhs)?];
        let mut result = arena.tensor(binding.matrices(dst)?)?;
        let scratch = arena.bytes(self.scratch_bytes(binding, roles, arena.ctx.threads())?);
        let (outputs, labels) = (&mut [result.view_mut()], axes_of(dst)?);
        self.matmul
            .execute(arena.ctx, TensorPack::new(&factors, outputs).with_workspace(scratch))?;
        Ok(Term { view: result.into_view().reshape(binding.shape(&labels)?)?, labels })
    }
}

pub(crate) struct EinsumPlan {
    binding: Binding,
    arena: Reservation<u8>,
}

impl Definition for Einsum {
    const NAME: &str = "Einsum";
    type Plan = EinsumPlan;

    fn variant(&self) -> String {
        self.matmul.kernel()
    }

    /// Reserves enough even if every term has to be copied.
    fn plan(&self, planner: &mut Planner<'_>) -> Result<EinsumPlan> {
        let binding = self.equation.bind(planner.all_inputs())?;
        planner.output("dst", binding.result()?)?;
        if compute_type(binding.data_type) != binding.data_type {
            planner.stage_output(0, Staging::F32_CONTIGUOUS);
        }
        let mut bytes = 0usize;
        let mut count = |len: usize| bytes = bytes.saturating_add(Arena::room(len));
        self.equation.fold(&binding, &|at| planner.input(at), (), |action| {
            match action {
                Action::Load(at) => {
                    let (input, copy) = (planner.input(at), computed_as(planner.input(at))?);
                    let is_ready = input.is_contiguous() && input.data_type() == copy.data_type();
                    count(if is_ready { 0 } else { copy.storage_bytes() });
                }
                Action::Multiply(_, roles) => {
                    count(self.scratch_bytes(&binding, roles, planner.budget.threads())?);
                    for sets in roles.matrices() {
                        count(binding.matrices(sets)?.storage_bytes());
                    }
                }
            }
            Ok(())
        })?;
        Ok(EinsumPlan { binding, arena: planner.budget.reserve(bytes) })
    }

    fn compute(&self, EinsumPlan { binding, arena }: &EinsumPlan, run: &mut Run<'_>) -> Result<()> {
        let (ctx, inputs, data_type) = (run.ctx, run.all_inputs(), compute_type(binding.data_type));
        let (mut word, scalar) = (0u64, TensorInfo::new([], data_type)?);
        let mut one = TensorViewMut::from_bytes(bytemuck::bytes_of_mut(&mut word), scalar)?;
        for_element_type!(data_type, T => one.set::<T>(&[], 1u8.cast()))?;
        let one = Term { view: one.into_view(), labels: PerAxis::default() };

        let arena = &mut Arena { ctx, binding, free: run.claim(arena)? };
        let act = |action| match action {
            Action::Load(at) => {
                let input: &TensorView<'_> = &inputs[at];
                let is_ready = input.info().data_type() == data_type;
                let view = if is_ready { input.clone() } else { arena.copy(input)? };
                arena.term(view, self.equation.input_labels(at, input.info()))
            }
            Action::Multiply(terms, roles) => self.multiply(arena, terms, roles),
        };
        let total = self.equation.fold(binding, &|at| inputs[at].info(), one, act)?;
        transfer(ctx, &total.arranged(binding, &binding.output)?, run.output(0))
    }
}
