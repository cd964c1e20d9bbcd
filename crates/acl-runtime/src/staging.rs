//! Detours through the workspace for tensors whose strides or types do not suit a kernel.
//!
//! Operators accept any strides, while kernels want a row, or everything, to be adjacent. Most
//! kernels also want `f32`, and this is the one layer that gives them the other real types.

use acl_core::internal::PerAxis;
use acl_core::{DataType, Result, Tensor, TensorInfo, TensorView, TensorViewMut};

use crate::Context;
use crate::engine::{convert_values, copy_strided};
use crate::numeric::encoded_like;
use crate::workspace::{Budget, Reservation, Workspace};

/// What a kernel needs to be adjacent in memory.
#[derive(Clone, Copy)]
enum Adjacent {
    Nothing,
    /// The elements along the last axis.
    Rows,
    /// All elements, in row-major order.
    All,
}

/// The form in which a kernel needs a tensor.
#[derive(Clone, Copy)]
pub(crate) struct Staging {
    adjacent: Adjacent,
    /// The type of floats to convert it to.
    floats: Option<DataType>,
    /// The order of the axes that `adjacent` speaks of, if not their own.
    order: Option<PerAxis<u8>>,
}

impl Staging {
    /// With adjacent elements along the last axis.
    pub(crate) const ROWS: Self = Self { adjacent: Adjacent::Rows, floats: None, order: None };
    /// As it is.
    pub(crate) const ANY: Self = Self { adjacent: Adjacent::Nothing, ..Self::ROWS };
    /// As one slice in row-major order.
    pub(crate) const CONTIGUOUS: Self = Self { adjacent: Adjacent::All, ..Self::ROWS };
    /// As `f32` values, with any strides.
    pub(crate) const F32: Self = Self::ANY.of(DataType::F32);
    pub(crate) const F32_ROWS: Self = Self::ROWS.of(DataType::F32);
    pub(crate) const F32_CONTIGUOUS: Self = Self::CONTIGUOUS.of(DataType::F32);

    /// As values of this type of floats.
    pub(crate) const fn of(self, floats: DataType) -> Self {
        Self { floats: Some(floats), ..self }
    }

    /// For a kernel that permutes the tensor by `order` first.
    pub(crate) fn in_order(self, order: &[usize]) -> Self {
        Self { order: Some(order.iter().map(|&axis| axis as u8).collect()), ..self }
    }

    fn order(&self) -> Option<PerAxis<usize>> {
        self.order.map(|order| order.iter().map(|&axis| usize::from(axis)).collect())
    }

    /// Whether a tensor has this form as it is.
    pub(crate) fn suits(self, info: &TensorInfo) -> bool {
        let is_adjacent = |info: &TensorInfo| match (self.adjacent, info.shape().last()) {
            (Adjacent::Nothing, _) | (Adjacent::Rows, None | Some(1)) => true,
            (Adjacent::Rows, _) => info.strides().last() == Some(&1),
            (Adjacent::All, _) => info.is_contiguous(),
        };
        self.floats.is_none_or(|floats| floats == info.data_type())
            && match self.order() {
                Some(order) => info.permute(&order).is_ok_and(|info| is_adjacent(&info)),
                None => is_adjacent(info),
            }
    }

    /// Describes a copy of `info` in this form.
    fn form_of(self, info: &TensorInfo) -> Result<TensorInfo> {
        let copy = match self.floats {
            Some(floats) => TensorInfo::new(info.shape(), floats)?,
            None => encoded_like(info.shape(), info)?,
        };
        let copy = copy.with_layout(info.layout());
        self.order().iter().try_fold(copy, |copy, order| copy.with_memory_order(order))
    }

    /// Describes a tensor as a kernel will find it.
    pub(crate) fn applied_to(self, info: &TensorInfo) -> Result<TensorInfo> {
        if self.suits(info) { Ok(info.clone()) } else { self.form_of(info) }
    }

    /// Reserves room for a copy of a tensor, unless it suits.
    pub(crate) fn reserve(self, info: &TensorInfo, budget: &mut Budget) -> Staged {
        let size = self.floats.unwrap_or(info.data_type()).size();
        let room =
            (!self.suits(info)).then(|| budget.reserve(info.element_count().saturating_mul(size)));
        Staged { staging: self, room }
    }

    /// A copy of constant weights in this form, unless they suit.
    pub(crate) fn copy_of(self, ctx: &Context, view: &TensorView<'_>) -> Result<Option<Tensor>> {
        if self.suits(view.info()) {
            return Ok(None);
        }
        let mut copy = Tensor::zeros(self.form_of(view.info())?)?;
        transfer(ctx, view, copy.view_mut())?;
        Ok(Some(copy))
    }
}

/// The planned staging of one tensor. The [`Planner`](crate::operator::Planner) sees to that of
/// whole operands; a plan keeps one of these for a view that `compute` makes.
pub(crate) struct Staged {
    staging: Staging,
    room: Option<Reservation<u8>>,
}

impl Staged {
    pub(crate) fn takes_detour(&self) -> bool {
        self.room.is_some()
    }

    /// A tensor of unspecified contents to take the place of one that does not suit.
    pub(crate) fn stand_in<'a>(
        &self,
        info: &TensorInfo,
        workspace: &mut Workspace<'a>,
    ) -> Result<TensorViewMut<'a>> {
        let room = workspace.claim(self.room.as_ref().expect("it takes a detour"))?;
        TensorViewMut::from_bytes(room, self.staging.form_of(info)?)
    }

    /// The view itself if it suits, or else a copy.
    pub(crate) fn read<'a>(
        &self,
        ctx: &Context,
        view: &TensorView<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Result<TensorView<'a>> {
        if !self.takes_detour() {
            return Ok(view.clone());
        }
        let mut copy = self.stand_in(view.info(), workspace)?;
        transfer(ctx, view, copy.view_mut())?;
        Ok(copy.into_view())
    }

    /// Lets `body` write `dst` if it suits, or else a tensor that is then copied to it.
    pub(crate) fn write(
        &self,
        ctx: &Context,
        dst: TensorViewMut<'_>,
        workspace: &mut Workspace<'_>,
        body: impl FnOnce(TensorViewMut<'_>, &mut Workspace<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.takes_detour() {
            return body(dst, workspace);
        }
        let mut stand_in = self.stand_in(dst.info(), workspace)?;
        body(stand_in.view_mut(), workspace)?;
        transfer(ctx, &stand_in.view(), dst)
    }
}

/// Copies between a tensor and its stand-in.
pub(crate) fn transfer(ctx: &Context, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
    match src.info().data_type() == dst.info().data_type() {
        true => copy_strided(ctx, src, dst),
        false => convert_values(ctx, src, dst),
    }
}
