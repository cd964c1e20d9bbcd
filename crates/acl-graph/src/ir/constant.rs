//! Tensors that are known before a run.

use acl_core::{DataType, Element, Error, Result, Tensor, TensorInfo, TensorView, bf16, f16};
use smallvec::SmallVec;

use super::elements::Elements;

/// Sizes, axes and the like, which are seldom more than a tensor has axes.
pub(crate) type List<T> = SmallVec<[T; acl_core::MAX_RANK]>;

/// A view of a shared tensor, so that transposing or broadcasting weights copies nothing.
#[derive(Clone, Debug)]
pub struct Constant {
    pub(crate) storage: Elements,
    pub(crate) info: TensorInfo,
}

impl From<Tensor> for Constant {
    fn from(tensor: Tensor) -> Self {
        Self { info: tensor.info().clone(), storage: tensor.into() }
    }
}

impl Constant {
    /// A constant of one dimension.
    pub fn list<T: Element>(items: &[T]) -> Result<Self> {
        let info = TensorInfo::new([items.len()], T::DATA_TYPE)?;
        let mut storage = Elements::zeros(&info)?;
        storage.as_bytes_mut().copy_from_slice(bytemuck::cast_slice(items));
        Ok(Self { storage, info })
    }

    /// The elements.
    pub fn view(&self) -> TensorView<'_> {
        TensorView::from_bytes(self.storage.as_bytes(), self.info.clone())
            .expect("the info is a rearrangement of the storage's")
    }

    /// The value of a single f32, f16 or bf16, whatever its rank.
    pub fn as_f32(&self) -> Option<f32> {
        let view = (self.info.element_count() == 1).then(|| self.view())?;
        match self.info.data_type() {
            DataType::F16 => view.to_vec().ok()?.pop().map(f16::to_f32),
            DataType::Bf16 => view.to_vec().ok()?.pop().map(bf16::to_f32),
            _ => view.to_vec().ok()?.pop(),
        }
    }

    /// Whether both are the same view of the same bytes, wherever those lie.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.info == other.info && self.storage == other.storage
    }

    /// The elements of a short list of sizes, axes or indices.
    pub(crate) fn integers(&self) -> Result<List<i64>> {
        match self.info.data_type() {
            DataType::I64 => self.parameters(),
            DataType::I32 => Ok(self.parameters::<i32>()?.into_iter().map(i64::from).collect()),
            other => Err(Error::invalid(format_args!("expected i64 or i32, but got {other}"))),
        }
    }

    /// The elements, which must be few enough to be an operator's parameters.
    pub(crate) fn parameters<T: Element>(&self) -> Result<List<T>> {
        check_parameter_size(&self.info)?;
        let (view, mut list) = (self.view(), List::new());
        view.rows::<T>()?.for_each(|row| list.extend(row.iter()));
        Ok(list)
    }
}

/// Refuses a list of parameters that is far longer than any operator has use for.
pub(crate) fn check_parameter_size(info: &TensorInfo) -> Result<()> {
    acl_core::ensure!(info.element_count() <= 1 << 16, "{info} is too long a list of parameters");
    Ok(())
}
