//! Tensors that are known before a run.

use std::sync::Arc;

use acl_core::{DataType, Element, Error, Result, Tensor, TensorInfo, TensorView, bf16, f16};

/// A view of a shared tensor, so that transposing or broadcasting weights copies nothing.
#[derive(Clone, Debug)]
pub struct Constant {
    pub(crate) storage: Arc<Tensor>,
    pub(crate) info: TensorInfo,
}

impl From<Tensor> for Constant {
    fn from(tensor: Tensor) -> Self {
        Self { info: tensor.info().clone(), storage: Arc::new(tensor) }
    }
}

impl Constant {
    /// A constant of one dimension.
    pub fn list<T: Element>(items: &[T]) -> Result<Self> {
        Tensor::from_slice(items, [items.len()]).map(Self::from)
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
        let (a, b) = (&self.storage, &other.storage);
        self.info == other.info && (Arc::ptr_eq(a, b) || a.as_bytes() == b.as_bytes())
    }

    /// The elements of a short list of sizes, axes or indices.
    pub(crate) fn integers(&self) -> Result<Vec<i64>> {
        match self.info.data_type() {
            DataType::I64 => self.parameters(),
            DataType::I32 => Ok(self.parameters::<i32>()?.into_iter().map(i64::from).collect()),
            other => Err(Error::invalid(format_args!("expected i64 or i32, but got {other}"))),
        }
    }

    /// The elements, which must be few enough to be an operator's parameters.
    pub(crate) fn parameters<T: Element>(&self) -> Result<Vec<T>> {
        check_parameter_size(&self.info)?;
        self.view().to_vec()
    }
}

/// Refuses a list of parameters that is far longer than any operator has use for.
pub(crate) fn check_parameter_size(info: &TensorInfo) -> Result<()> {
    acl_core::ensure!(info.element_count() <= 1 << 16, "{info} is too long a list of parameters");
    Ok(())
}
