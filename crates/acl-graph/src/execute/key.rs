//! The keys under which segments are cached.

use acl_core::internal::for_element_type;
use acl_core::{Result, TensorInfo, TensorView};

/// All that a segment's steps depend on. Its memory is reused from one segment to the next.
#[derive(Debug, Default)]
pub(super) struct Key(Vec<u8>);

impl Key {
    /// Begins the key of a first segment. No segment has the serial number zero.
    pub(super) fn begin_first(&mut self, threads: usize) {
        self.begin_after(0);
        self.0.extend(threads.to_ne_bytes());
    }

    /// Begins the key of a segment that follows the one with this serial number.
    pub(super) fn begin_after(&mut self, serial: u64) {
        self.0.clear();
        self.0.extend(serial.to_ne_bytes());
    }

    pub(super) fn push_info(&mut self, info: &TensorInfo) {
        self.0.extend([info.data_type() as u8, info.rank() as u8]);
        self.0.extend(bytemuck::cast_slice(&info.shape()));
    }

    pub(super) fn push_elements(&mut self, view: &TensorView<'_>) -> Result<()> {
        for_element_type!(view.info().data_type(), T => for row in view.rows::<T>()? {
            row.iter().for_each(|element| self.0.extend(bytemuck::bytes_of(&element)));
        });
        Ok(())
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }
}
