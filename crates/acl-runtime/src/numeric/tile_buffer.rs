//! The buffer that stands in for a tile which a kernel cannot use as it lies.

use std::ops::Range;

use acl_core::DataType;
use acl_kernels::internal::BlockMut;

/// Room for one tile of any type. It costs nothing until it is used.
#[derive(Default)]
pub(crate) struct TileBuffer(Option<Words>);

#[repr(align(64))]
struct Words([u64; TileBuffer::CAPACITY]);

impl TileBuffer {
    /// The most elements in a tile.
    pub(crate) const CAPACITY: usize = 1024;

    /// Dense rows of unspecified contents.
    pub(crate) fn blank(&mut self, data_type: DataType, shape: [usize; 2]) -> BlockMut<'_> {
        #[allow(clippy::unnecessary_lazy_evaluations, reason = "zeroing is not free")]
        let words = self.0.get_or_insert_with(|| Words([0; _]));
        BlockMut::within(&mut words.0, data_type, shape)
    }
}

/// The shape of tiles of up to `capacity` elements for a block. If its rows are `scattered` the
/// tiles are squarish, so that the cache lines that one row fetches serve the next rows too.
pub(crate) fn tile_shape([rows, cols]: [usize; 2], capacity: usize, scattered: bool) -> [usize; 2] {
    let width = if scattered { capacity / rows.clamp(1, 32) } else { capacity };
    let width = cols.clamp(1, width);
    [capacity / width, width]
}

/// The rows and the columns of a tile.
type Ranges = [Range<usize>; 2];

/// Each tile of a block, in row-major order.
pub(crate) fn tiles(shape: [usize; 2], tile: [usize; 2]) -> impl Iterator<Item = Ranges> {
    let cuts = move |axis: usize| {
        let (len, step) = (shape[axis], tile[axis]);
        (0..len).step_by(step).map(move |start| start..len.min(start + step))
    };
    cuts(0).flat_map(move |rows| cuts(1).map(move |cols| [rows.clone(), cols]))
}
