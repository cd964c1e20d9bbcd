//! Where the outputs of a run go: to tensors that are reused while they fit, or to the caller's
//! buffers.

use acl_core::internal::for_element_type;
use acl_core::{Result, Tensor, TensorInfo, TensorViewMut, ensure};
use acl_runtime::Context;
use acl_runtime::ops::TensorCopy;

use crate::plan::Destination;

/// Makes the tensor at `position`, which may be the next, match `info`. One that does is kept.
pub(super) fn provide<'t>(
    tensors: &'t mut Vec<Tensor>,
    position: usize,
    info: &TensorInfo,
) -> Result<&'t mut Tensor> {
    match tensors.get_mut(position) {
        Some(tensor) if tensor.info() == info => {}
        Some(tensor) => *tensor = Tensor::zeros(info.clone())?,
        None => tensors.push(Tensor::zeros(info.clone())?),
    }
    Ok(&mut tensors[position])
}

impl Destination for Vec<Tensor> {
    fn provide(&mut self, infos: &mut dyn Iterator<Item = &TensorInfo>) -> Result<()> {
        let mut count = 0;
        for info in infos {
            provide(self, count, info)?;
            count += 1;
        }
        self.truncate(count);
        Ok(())
    }

    fn bytes(&mut self, position: usize) -> Result<&mut [u8]> {
        Ok(self[position].as_bytes_mut())
    }
}

/// One view for each output. Steps write straight to those that are contiguous.
pub(crate) struct CallerBuffers<'b, 'v> {
    pub views: &'b mut [TensorViewMut<'v>],
    pub names: &'b [String],
    /// Stand-ins for the others, in order.
    pub staging: &'b mut Vec<Tensor>,
}

impl CallerBuffers<'_, '_> {
    /// Copies the stand-ins to their views.
    pub(crate) fn finish(self, ctx: &Context) -> Result<()> {
        let strided = self.views.iter_mut().filter(|view| !view.info().is_contiguous());
        strided.zip(&*self.staging).try_for_each(|(view, tensor)| {
            TensorCopy::new(ctx, tensor.info())?.run(ctx, tensor.view(), view.view_mut())
        })
    }
}

impl Destination for CallerBuffers<'_, '_> {
    fn provide(&mut self, infos: &mut dyn Iterator<Item = &TensorInfo>) -> Result<()> {
        let mut staged = 0;
        for ((info, view), name) in infos.zip(&*self.views).zip(self.names) {
            let given = view.info();
            let fits = (given.shape(), given.data_type()) == (info.shape(), info.data_type());
            ensure!(fits, "output {name:?} is {info}, but its buffer is {given}");
            if !given.is_contiguous() {
                provide(self.staging, staged, info)?;
                staged += 1;
            }
        }
        Ok(())
    }

    fn bytes(&mut self, position: usize) -> Result<&mut [u8]> {
        if !self.views[position].info().is_contiguous() {
            let earlier = self.views[..position].iter().filter(|it| !it.info().is_contiguous());
            return self.staging.bytes(earlier.count());
        }
        let view = self.views[position].view_mut();
        for_element_type!(view.info().data_type(), T => view.into_slice::<T>().map(bytemuck::cast_slice_mut))
    }
}
