//! A method with its packed weights, and all that a run of any method has in common.

use std::sync::Arc;

use acl_core::internal::Buffer;
use acl_kernels::ConvMethod;
use acl_kernels::internal::{ConvKernel, WeightBuffer, Word};

use super::batch::merge_batches;
use super::driver::Driver;
use super::method::{Job, Method, Needs, Operands, PackJob, Unit, in_lines};
use crate::operator::prelude::*;
use crate::workspace::Workspace;

/// Computes a matmul or a convolution from tensors of any strides. Clones share the weights.
#[derive(Clone, Debug)]
pub(crate) struct PackedGemm {
    pub(super) method: Arc<dyn Method>,
    pub(super) constant: Option<Arc<PackedWeights>>,
}

#[derive(Debug)]
pub(super) struct PackedWeights {
    pub words: WeightBuffer,
    pub info: TensorInfo,
}

/// The detours and the scratch memory of one run.
pub(crate) struct GemmPlan {
    unit: Unit,
    src: Staged,
    weights: Option<Staged>,
    bias: Option<Staged>,
    /// Before it is broadcast, and after.
    addend: Option<[Staged; 2]>,
    dst: Staged,
    /// The words for weights that come with the run, for the whole job, and for its threads.
    lens: [usize; 3],
    /// So many words for each of the `jobs` that run at once.
    memory: Reservation<Word>,
    /// Those of one job.
    threads: usize,
    jobs: usize,
}

/// The most packed words of a matrix that one thread packs and multiplies by itself. They then
/// never leave its cache.
const MAX_PRIVATE_WEIGHTS: usize = 128 << 10;

/// The memory that holds parts of these lengths, if each starts a cache line.
fn words_of_job(lens: [usize; 3]) -> usize {
    lens.map(in_lines).into_iter().fold(0, usize::saturating_add)
}

impl PackedGemm {
    /// Packs the weights, if they are constant.
    pub(super) fn new(
        ctx: &Context,
        method: Arc<dyn Method>,
        weights: Option<&TensorView<'_>>,
    ) -> Result<Self> {
        let Some(weights) = weights else { return Ok(Self { method, constant: None }) };
        let packing = method.packing(&weights.shape());
        let copy = packing.weights.copy_of(ctx, weights)?;
        let staged = copy.as_ref().map_or_else(|| weights.clone(), Tensor::view);
        let mut words = WeightBuffer::zeroed(packing.packed_len)?;
        let scratch = &mut Buffer::zeroed(packing.scratch_len)?;
        method.pack(PackJob { ctx, weights: &staged, packed: &mut words, scratch })?;
        let constant = Arc::new(PackedWeights { words, info: weights.info().clone() });
        Ok(Self { method, constant: Some(constant) })
    }

    pub(crate) fn kind(&self) -> ConvMethod {
        self.method.kind()
    }

    /// The method and the kernel variant.
    pub(crate) fn describe(&self) -> String {
        self.method.describe()
    }

    /// The kernel and the weights, if this is a convolution in floats with constant ones.
    pub(super) fn as_float_conv(&self) -> Option<(&ConvKernel, &[f32])> {
        Some((self.method.conv_kernel()?, bytemuck::cast_slice(&self.constant.as_ref()?.words)))
    }

    /// Whether any rows of a convolution with constant weights can be computed by themselves, from
    /// this type to the same size of type, and with the same bits.
    pub(crate) fn suits_bands(&self, element: DataType) -> bool {
        // The rounding of a transform depends on where its tiles start.
        let floats = self.as_float_conv().map(|(kernel, _)| kernel);
        floats.map_or(element.is_integer(), |it| !it.is_transformed() && it.element() == element)
    }

    /// What [`compute_band`](Self::compute_band) needs for a result of up to these dimensions.
    pub(crate) fn band_needs(&self, src: &TensorInfo, dst: &[usize]) -> Needs {
        self.method.needs(src, None, dst)
    }

    /// Computes some rows of such a convolution on the one thread of `ctx`, from operands and with
    /// the scratch memory that `needs` asks for.
    pub(crate) fn compute_band(
        &self,
        ctx: &Context,
        (needs, scratch): (&Needs, &mut [Word]),
        operands: &Operands<TensorView<'_>>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let constant = self.constant.as_ref().expect("a band has constant weights");
        let (shared, scratch) = scratch.split_at_mut(in_lines(needs.shared_len));
        let (packed, weights) = (&*constant.words, &constant.info);
        let driver = Driver { ctx, threads: 1, scratch };
        self.method.compute(Job { ctx, operands, packed, weights, shared, driver }, dst)
    }

    /// Reserves what a run on these tensors needs. Their types and shapes have been checked.
    pub(crate) fn plan(
        &self,
        operands: &Operands<TensorInfo>,
        dst: &TensorInfo,
        budget: &mut Budget,
    ) -> Result<GemmPlan> {
        let constant = self.constant.as_ref().map(|packed| &*packed.words);
        let needs = match dst.is_empty() {
            // Nothing is computed, so nothing is packed either.
            true => Needs { unit: Unit::Batch, ..Needs::NONE },
            false => self.method.needs(&operands.src, constant, &dst.shape()),
        };

        let (mut weights, mut packed_len, mut shared_len) = (None, 0, needs.shared_len);
        if let Some(given) = &operands.weights {
            let packing = self.method.packing(&given.shape());
            weights = Some(packing.weights.reserve(given, budget));
            if needs.unit != Unit::Batch {
                packed_len = packing.packed_len;
                shared_len = shared_len.max(packing.scratch_len);
            }
        }
        let bias = operands.bias.as_ref().map(|bias| match bias.data_type() {
            DataType::I32 => Staging::CONTIGUOUS.reserve(bias, budget),
            _ => Staging::F32_CONTIGUOUS.reserve(bias, budget),
        });
        let mut addend = None;
        if let Some(given) = &operands.addend {
            // Converting comes first, while there may be far fewer elements.
            let values = match operands.residual_sum {
                Some(_) => Staging::ANY,
                None => Staging::ANY.of(needs.writes.unwrap_or(DataType::F32)),
            };
            let whole = values.applied_to(given)?.broadcast_to(dst.shape())?;
            let converted = values.reserve(given, budget);
            addend = Some([converted, needs.rows_of(&whole).reserve(&whole, budget)]);
        }
        // Each thread takes whole matrices if there are two for each.
        let are_private = needs.unit == Unit::Matrix
            && (1..=MAX_PRIVATE_WEIGHTS).contains(&packed_len)
            && operands.weights.as_ref().is_some_and(|it| it.rank() > 2);
        let matrices: usize = dst.shape().iter().rev().skip(2).product();
        let (all, most_jobs) = (budget.threads(), if are_private { matrices / 2 } else { 1 });
        let (jobs, threads) = if all <= most_jobs { (all, 1) } else { (1, all) };
        let scratch_len = in_lines(needs.scratch_len);
        let lens_for = |threads| [packed_len, shared_len, scratch_len.saturating_mul(threads)];
        // What serves some threads must serve fewer too, whichever way they share the work.
        let total = |threads| words_of_job(lens_for(threads));
        let words = total(all).max(total(1).saturating_mul(all.min(most_jobs)));
        Ok(GemmPlan {
            unit: needs.unit,
            src: needs.src.reserve(&operands.src, budget),
            weights,
            bias,
            addend,
            dst: needs.rows_of(dst).reserve(dst, budget),
            lens: lens_for(threads),
            memory: budget.reserve(words),
            threads,
            jobs,
        })
    }

    /// Computes `dst`, which is not empty, from the tensors that were planned for.
    pub(crate) fn compute<'a>(
        &self,
        ctx: &Context,
        plan: &GemmPlan,
        mut operands: Operands<TensorView<'a>>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
    ) -> Result<()> {
        let GemmPlan { unit, lens, threads, jobs, .. } = *plan;
        let mut read =
            |staged: &Staged, view: &TensorView<'a>| staged.read(ctx, view, &mut workspace);
        operands.src = read(&plan.src, &operands.src)?;
        if let (Some(staged), Some(weights)) = (&plan.weights, &mut operands.weights) {
            *weights = read(staged, weights)?;
        }
        if let (Some(staged), Some(bias)) = (&plan.bias, &mut operands.bias) {
            *bias = read(staged, bias)?;
        }
        if let (Some([converted, whole]), Some(addend)) = (&plan.addend, &mut operands.addend) {
            *addend = read(converted, addend)?.broadcast_to(dst.shape())?;
            *addend = read(whole, addend)?;
        }
        let memory = workspace.claim(&plan.memory)?;

        let compute = |ctx: &Context,
                       memory: &mut [Word],
                       operands: &Operands<TensorView<'_>>,
                       dst: TensorViewMut<'_>| {
            let (packed, rest) = memory.split_at_mut(in_lines(lens[0]));
            let (shared, scratch) = rest.split_at_mut(in_lines(lens[1]));
            let (packed, shared) = (&mut packed[..lens[0]], &mut shared[..lens[1]]);
            let (packed, weights) = match (&self.constant, &operands.weights) {
                (Some(constant), _) => (&*constant.words, &constant.info),
                (None, given) => {
                    let given = given.as_ref().expect("the operator has counted its inputs");
                    if unit != Unit::Batch {
                        let job = PackJob { ctx, weights: given, packed, scratch: shared };
                        self.method.pack(job)?;
                    }
                    (&*packed, given.info())
                }
            };
            let driver = Driver { ctx, threads, scratch };
            self.method.compute(Job { ctx, operands, packed, weights, shared, driver }, dst)
        };
        plan.dst.write(ctx, dst, &mut workspace, |mut dst, _| {
            if unit != Unit::Images {
                dst = merge_batches(&mut operands, dst)?;
            }
            let batch_axes = if unit == Unit::Matrix { dst.info().rank() - 2 } else { 0 };
            if batch_axes == 0 {
                return compute(ctx, memory, &operands, dst);
            }
            let ctx_of_job = if jobs > 1 { &ctx.alone() } else { ctx };
            let grid = Grid::new(dst.shape()).cut_until(usize::MAX, 0..batch_axes);
            let slots = Slots::new(memory, words_of_job(lens), jobs);
            ctx.for_each_with(slots, Tiles::new(dst, grid)?, |(batch, mut dst), memory| {
                let mut operands = operands.clone();
                for index in &batch[..batch_axes] {
                    operands = operands.rearranged(|view| view.select(0, index.start()))?;
                    dst = dst.select(0, 0)?;
                }
                compute(ctx_of_job, memory, &operands, dst)
            })
        })
    }
}
