//! Tensors that own their memory.

use crate::buffer::Buffer;
use crate::{Element, Result, TensorInfo, TensorView, TensorViewMut, ensure, validate};

/// A [`TensorInfo`] and 64-byte-aligned storage for it.
///
/// ```
/// use acl_core::Tensor;
///
/// let mut tensor = Tensor::from_slice(&[1, 2, 3, 4i32], [2, 2])?;
/// tensor.as_mut_slice::<i32>()?[3] = 9;
/// assert_eq!(tensor.view().select(0, 1)?.to_vec::<i32>()?, [3, 9]);
/// # Ok::<(), acl_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Tensor {
    info: TensorInfo,
    storage: Buffer,
}

impl Tensor {
    /// Allocates zeros. Dynamic axes take the size of their hint.
    pub fn zeros(info: TensorInfo) -> Result<Self> {
        ensure!(!info.may_overlap(), "a tensor cannot own overlapping strides {:?}", info.strides);
        let storage = Buffer::zeroed(info.storage_bytes())?;
        Ok(Self { info: TensorInfo { dynamic: 0, ..info }, storage })
    }

    /// Copies row-major elements. To borrow them instead, use [`TensorView::new`].
    pub fn from_slice<T: Element>(data: &[T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let info = TensorView::new(data, shape)?.info().clone();
        Ok(Self { info, storage: Buffer::copy_of(bytemuck::cast_slice(data))? })
    }

    /// A tensor of no dimensions.
    pub fn scalar<T: Element>(value: T) -> Result<Self> {
        Self::from_slice(&[value], [])
    }

    /// A copy with the same info.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { info: self.info.clone(), storage: Buffer::copy_of(&self.storage)? })
    }

    /// Describes the same storage in another way, such as a reshape or another layout.
    pub fn with_info(mut self, info: TensorInfo) -> Result<Self> {
        self.info = TensorViewMut::from_bytes(&mut self.storage, info)?.info().clone();
        Ok(self)
    }

    /// The description.
    pub fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// The dimensions.
    pub fn shape(&self) -> crate::Shape {
        self.info.shape
    }

    /// Borrows the valid region.
    pub fn view(&self) -> TensorView<'_> {
        TensorView::from_bytes(&self.storage, self.info.clone()).expect("the storage fits the info")
    }

    /// Borrows the valid region to write it.
    pub fn view_mut(&mut self) -> TensorViewMut<'_> {
        TensorViewMut::from_bytes(&mut self.storage, self.info.clone())
            .expect("the storage fits the info")
    }

    /// The elements of a contiguous tensor.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.view().as_slice()
    }

    /// The elements of a contiguous tensor, to write.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_slice()
    }

    /// The elements in row-major order, whatever the strides.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// All of the storage, gaps and padding included.
    pub fn storage<T: Element>(&self) -> Result<&[T]> {
        validate::data_type("the tensor", &self.info, &[T::DATA_TYPE])?;
        Ok(bytemuck::cast_slice(&self.storage[..self.info.storage_bytes()]))
    }

    /// All of the storage, as bytes in the machine's order.
    pub fn as_bytes(&self) -> &[u8] {
        &self.storage
    }

    /// All of the storage, as bytes to write.
    pub fn as_bytes_mut(&mut self) -> &mut [u8] {
        &mut self.storage
    }
}
