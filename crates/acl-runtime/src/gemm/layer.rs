//! What the operators that multiply by weights have in common: their operands and their epilogue.

use std::sync::Arc;

use acl_kernels::internal::Encoding;

use super::method::{Operands, ResidualSum};
use super::types::{check_residual, check_result};
use crate::engine::convert_values;
use crate::operator::prelude::*;
use crate::weights::Weights;

/// `activation(scale * src * weights + bias + residual)`, as an operator was configured. Its inputs
/// are `src`, the weights and the bias if they are not constant, and the residual if it has one.
#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub src_type: DataType,
    pub weights: TensorInfo,
    pub has_constant_weights: bool,
    pub scale: f32,
    pub bias: Bias,
    pub has_residual: bool,
    pub activation: Activation,
    /// The bytes that its result usually is, if they are not sums.
    pub result: Option<Encoding>,
    pub residual_sum: Option<ResidualSum>,
}

/// What an operator keeps of its bias.
#[derive(Clone, Debug)]
pub(crate) enum Bias {
    Absent,
    /// Contiguous, and `f32` unless it was `i32`.
    Constant(Arc<Tensor>),
    RunTime,
}

impl Bias {
    /// A constant one is copied.
    pub(crate) fn keep(ctx: &Context, bias: Option<Weights<'_>>) -> Result<Self> {
        let Some(Weights::Constant(view)) = bias else {
            return Ok(bias.map_or(Self::Absent, |_| Self::RunTime));
        };
        let given = view.info().data_type();
        let kept = if given.is_float() { DataType::F32 } else { given };
        let mut tensor = Tensor::zeros(TensorInfo::new(view.shape(), kept)?)?;
        convert_values(ctx, &view, tensor.view_mut())?;
        Ok(Self::Constant(Arc::new(tensor)))
    }
}

/// Two for each multiply-add of a result whose elements are each a sum of `depth` products.
pub(crate) fn flops(dst: &TensorInfo, depth: usize) -> u64 {
    (2 * dst.element_count() as u64).saturating_mul(depth as u64)
}

impl Layer {
    /// A layer with nothing but its weights.
    pub(crate) fn new(src: &TensorInfo, weights: &Weights<'_>) -> Self {
        Self {
            src_type: src.data_type(),
            weights: weights.info().clone(),
            has_constant_weights: weights.constant().is_some(),
            scale: 1.0,
            bias: Bias::Absent,
            has_residual: false,
            activation: Activation::Identity,
            result: None,
            residual_sum: None,
        }
    }

    pub(crate) fn constant_bias(&self) -> Option<TensorView<'_>> {
        if let Bias::Constant(tensor) = &self.bias { Some(tensor.view()) } else { None }
    }

    /// Whether the weights, the bias and the residual are inputs.
    pub(crate) fn optional_inputs(&self) -> [bool; 3] {
        [!self.has_constant_weights, matches!(self.bias, Bias::RunTime), self.has_residual]
    }

    /// The operands that a plan is for.
    pub(crate) fn infos(&self, planner: &Planner<'_>) -> Result<Operands<TensorInfo>> {
        let ([src], [weights, bias, addend]) = planner.sorted_inputs(self.optional_inputs())?;
        self.check_src(src)?;
        let (weights, bias, addend) = (weights.cloned(), bias.cloned(), addend.cloned());
        let bias = bias.or_else(|| Some(self.constant_bias()?.info().clone()));
        Ok(Operands { weights, bias, ..self.operands(src.clone(), addend) })
    }

    /// The operands of a run.
    pub(crate) fn views<'a, 'r: 'a>(&'a self, run: &Run<'r>) -> Operands<TensorView<'a>> {
        let ([src], [weights, bias, addend]) = run.sorted_inputs(self.optional_inputs());
        let (weights, bias, addend) = (weights.cloned(), bias.cloned(), addend.cloned());
        let bias = bias.or_else(|| self.constant_bias());
        Operands { weights, bias, ..self.operands(src.clone(), addend) }
    }

    /// Those with neither weights nor bias.
    pub(crate) fn operands<T>(&self, src: T, addend: Option<T>) -> Operands<T> {
        let Self { activation, residual_sum, .. } = *self;
        let (weights, bias) = (None, None);
        Operands { src, weights, bias, addend, activation, residual_sum, origin: [0; 3] }
    }

    /// Checks that `src` has the type that the kernels were chosen for.
    pub(crate) fn check_src(&self, src: &TensorInfo) -> Result<()> {
        let types @ [given, own] = [src.data_type(), self.src_type];
        let are_bytes = types.iter().all(|it| matches!(it, DataType::U8 | DataType::I8));
        ensure!(are_bytes || given == own, "the operator was configured for {own}, not for {src}");
        Ok(())
    }

    /// The constant weights, or else a run's `own`, which must have the configured shape.
    pub(crate) fn weights_or<'a>(&'a self, own: Option<&'a TensorInfo>) -> Result<&'a TensorInfo> {
        let weights = own.unwrap_or(&self.weights);
        validate::shape("weights", weights, &self.weights.shape())?;
        Ok(weights)
    }

    /// Declares the output, which may have other types than the `usual` one, and returns the info
    /// that it really has.
    pub(crate) fn output(
        &self,
        planner: &mut Planner<'_>,
        operands: &Operands<TensorInfo>,
        usual: TensorInfo,
    ) -> Result<TensorInfo> {
        if let Some(residual) = &operands.addend {
            check_residual("residual", residual, &usual)?;
        }
        let has_float_bias = operands.bias.as_ref().is_some_and(|it| it.data_type().is_float());
        let is_bare = self.scale == 1.0 && operands.addend.is_none() && !has_float_bias;
        planner.output_checked_by(usual, &|dst, usual| {
            check_result(dst, usual, self.activation, is_bare)
        })
    }
}
