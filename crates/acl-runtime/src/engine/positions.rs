//! Reading and marking contiguous tensors at tables of positions.

use acl_core::internal::Chunks;
use acl_core::{Element, Result, TensorViewMut};

use crate::Context;

/// About the elements that a thread takes at a time.
const CHUNK: usize = 4096;

/// A contiguous tensor as `[outer, count, len]`.
#[derive(Clone, Copy)]
pub(crate) struct Slices<'a, T> {
    pub elements: &'a [T],
    /// The slices for each outer index.
    pub count: usize,
    /// The elements in a slice.
    pub len: usize,
    /// What the slices beyond those are full of.
    pub outside: T,
}

impl<T: Element> Slices<'_, T> {
    /// For each outer index, copies the slices at `positions`.
    pub(crate) fn take(self, ctx: &Context, positions: &[usize], dst: &mut [T]) -> Result<()> {
        let Self { elements, count, len, outside } = self;
        let per_chunk = CHUNK.div_ceil(len.max(1));
        ctx.for_each(dst.len(), Chunks::new(dst, per_chunk * len), |(chunk, mut dst)| {
            let mut outer = chunk * per_chunk / positions.len();
            let mut positions_left = &positions[chunk * per_chunk % positions.len()..];
            while !dst.is_empty() {
                let (taken, rest) = dst.split_at_mut(dst.len().min(positions_left.len() * len));
                let src = &elements[outer * count * len..][..count * len];
                if len == 1 {
                    take_singly(src, positions_left, outside, taken);
                } else {
                    for (to, &at) in taken.chunks_exact_mut(len).zip(positions_left) {
                        match at < count {
                            true => to.copy_from_slice(&src[at * len..][..len]),
                            false => to.fill(outside),
                        }
                    }
                }
                (dst, outer, positions_left) = (rest, outer + 1, positions);
            }
            Ok(())
        })
    }
}

/// Copies the elements at `positions`. One beyond the end gives `outside`.
pub(crate) fn take_singly<T: Copy>(src: &[T], positions: &[usize], outside: T, dst: &mut [T]) {
    dst.iter_mut().zip(positions).for_each(|(to, &at)| *to = *src.get(at).unwrap_or(&outside));
}

/// Sets each line of the contiguous `dst` along `axis` to `off`, but for `on` at the line's position.
pub(crate) fn mark_positions<T: Element>(
    ctx: &Context,
    positions: &[i64],
    axis: usize,
    [off, on]: [T; 2],
    dst: TensorViewMut<'_>,
) -> Result<()> {
    let shape = dst.shape();
    let (depth, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let planes_per_part = CHUNK.div_ceil((depth * inner).max(1));
    let parts = Chunks::new(dst.into_slice()?, planes_per_part * depth * inner);
    ctx.for_each(shape.element_count(), parts, |(part, planes)| {
        planes.fill(off);
        let positions = positions[part * planes_per_part * inner..].chunks(inner);
        for (plane, positions) in planes.chunks_mut(depth * inner).zip(positions) {
            for (col, &position) in positions.iter().enumerate() {
                let row = if position < 0 { position + depth as i64 } else { position };
                if (0..depth as i64).contains(&row) {
                    plane[row as usize * inner + col] = on;
                }
            }
        }
        Ok(())
    })
}
