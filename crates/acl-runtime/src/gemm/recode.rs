//! The factors of a low-precision GEMM in its microkernel's types, with runs padded to KR.

use std::ops::Range;

use acl_kernels::internal::{
    AdjacentRows, Block, ConvShape, Encoding, LowpGemm, LowpWindows, Word,
};
use bytemuck::cast_slice_mut;

use super::method::Operands;
use crate::engine::{Map, convert_values, copy_strided, map_rows, zip3_rows};
use crate::operator::prelude::*;

/// Writes factors to the room that it is given, unless the kernel can read them where they lie.
pub(super) struct Recoder<'a> {
    pub ctx: &'a Context,
    pub gemm: &'a LowpGemm,
}

impl Recoder<'_> {
    /// What stands for zero in a left-hand side, as the kernel sees it.
    pub(super) fn zero_point(&self, src: &TensorInfo) -> i32 {
        Encoding::of(src).scale_and_zero_point().1 + shift(src.data_type(), self.gemm.elements()[0])
    }

    /// Weights of `[outputs, .., inputs]`, as one column after another.
    pub(super) fn columns<'r>(
        &self,
        weights: &TensorView<'_>,
        room: &'r mut [Word],
    ) -> Result<&'r [Word]> {
        let (mut dims, last) = (PerAxis::from(&*weights.shape()), weights.info().rank() - 1);
        dims[last] = dims[last].next_multiple_of(self.gemm.kr());
        let is_padded = *dims != *weights.shape();
        let copy = blank(&dims, self.gemm.elements()[1], is_padded.then_some(0), room)?;
        recode(self.ctx, weights, copy.narrow(last, 0..weights.shape()[last])?)?;
        Ok(room)
    }

    /// The left-hand side of a matmul.
    pub(super) fn matrix<'r>(
        &self,
        src: &TensorView<'r>,
        room: &'r mut [Word],
    ) -> Result<TensorView<'r>> {
        let (rows, depth, element) = (src.shape()[0], src.shape()[1], self.gemm.elements()[0]);
        let padded = depth.next_multiple_of(self.gemm.kr());
        let has_whole_words = AdjacentRows::new(Block::at(src, &[])).is_some();
        if src.info().data_type() == element && padded == depth && has_whole_words {
            return Ok(src.clone());
        }
        let padding = (padded > depth).then(|| self.zero_point(src.info()));
        let mut copy = blank(&[rows, padded], element, padding, room)?;
        recode_channels(self.ctx, src, copy.view_mut())?;
        Ok(copy.into_view())
    }

    /// Images that hold every window of a result of these dimensions, padding included.
    pub(super) fn images<'r>(
        &self,
        shape: &ConvShape,
        operands: &Operands<TensorView<'r>>,
        dst: &[usize],
        room: &'r mut [Word],
    ) -> Result<TensorView<'r>> {
        let (src, before) = reach(shape, operands, [1, 2, 3].map(|i| 0..dst[i]))?;
        let (size, dims) = (src.shape(), padded_dims(shape, self.gemm.kr(), dst));
        let is_whole = *size == dims;
        if is_whole && LowpWindows::can_read(self.gemm, shape, src.info()) {
            return Ok(src);
        }
        let (element, zero_point) = (self.gemm.elements()[0], self.zero_point(src.info()));
        let mut copy = blank(&dims, element, (!is_whole).then_some(zero_point), room)?;
        let inside = |padded| {
            (0..3).try_fold(padded, |view: TensorViewMut<'_>, axis| {
                view.narrow(1 + axis, before[axis]..before[axis] + size[1 + axis])
            })
        };
        if element.size() == 1 && (size[4], dims[4]) == (3, 4) {
            let bytes: &mut [u8] = copy.view_mut().reinterpret(DataType::U8)?.into_slice()?;
            let pixels = TensorViewMut::new::<u32>(cast_slice_mut(bytes), &dims[..4])?;
            self.interleave(&src, inside(pixels)?)?;
        } else {
            let groups = shape.groups;
            let grouped =
                |channels| [size[0], size[1], size[2], size[3], groups, channels / groups];
            let inside = inside(copy.view_mut())?.reshape(grouped(dims[4]))?;
            recode_channels(self.ctx, &src.reshape(grouped(size[4]))?, inside)?;
        }
        Ok(copy.into_view())
    }

    /// [`recode`] to bytes for the three colours of an image, which make one word of each pixel.
    fn interleave(&self, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        let flip = shift(src.info().data_type(), self.gemm.elements()[0]) as u8;
        let padding = u32::from(self.zero_point(src.info()) as u8);
        let bytes = src.reinterpret(DataType::U8)?;
        let colours = [bytes.select(4, 0)?, bytes.select(4, 1)?, bytes.select(4, 2)?];
        let map = Map::plain([DataType::U8; 3], DataType::U32);
        map.run(self.ctx, colours.each_ref().map(Some), dst, &|colours, dst| {
            zip3_rows(colours, dst, |r: u8, g: u8, b| {
                let [r, g, b] = [r, g, b].map(|byte| u32::from(byte ^ flip));
                u32::from_le(r | g << 8 | b << 16 | padding << 24)
            })
        })
    }
}

/// The dimensions of what [`Recoder::images`] makes.
pub(super) fn padded_dims(shape: &ConvShape, kr: usize, dst: &[usize]) -> [usize; 5] {
    let span = |axis: usize| shape.span(axis, dst[1 + axis]);
    let channels = shape.group_inputs.next_multiple_of(kr).saturating_mul(shape.groups);
    [dst[0], span(0), span(1), span(2), channels]
}

/// The part of the source that some outputs read, and how much padding comes before it along each axis.
pub(super) fn reach<'a>(
    shape: &ConvShape,
    Operands { src, origin, .. }: &Operands<TensorView<'a>>,
    outputs: [Range<usize>; 3],
) -> Result<(TensorView<'a>, [usize; 3])> {
    let (mut src, mut before) = (src.clone(), [0; 3]);
    for (axis, outputs) in outputs.into_iter().enumerate() {
        let start = origin[axis] + (outputs.start * shape.strides[axis]) as isize;
        let (span, size) = (shape.span(axis, outputs.len()) as isize, src.shape()[1 + axis]);
        let [first, end] = [start, start + span].map(|at| at.clamp(0, size as isize) as usize);
        src = src.narrow(1 + axis, first..end)?;
        before[axis] = (-start).clamp(0, span) as usize;
    }
    Ok((src, before))
}

/// What [`recode`] adds to bytes: they are signed for every kernel but that of unsigned ones.
pub(super) fn shift(from: DataType, to: DataType) -> i32 {
    match (from, to) {
        (DataType::U8, DataType::I8) => -128,
        (DataType::I8, DataType::U8) => 128,
        _ => 0,
    }
}

/// A contiguous tensor of 8- or 16-bit elements at the start of `room`. Every byte of it is
/// `padding`, which for floats is zero.
fn blank<'r>(
    dims: &[usize],
    element: DataType,
    padding: Option<i32>,
    room: &'r mut [Word],
) -> Result<TensorViewMut<'r>> {
    let info = TensorInfo::new(dims, element)?;
    let words = &mut room[..info.storage_bytes() / size_of::<Word>()];
    if let Some(value) = padding {
        cast_slice_mut(words).fill(value as u8);
    }
    TensorViewMut::from_bytes(cast_slice_mut(words), info)
}

/// [`recode`] to the start of each row of `dst`.
fn recode_channels(ctx: &Context, src: &TensorView<'_>, mut dst: TensorViewMut<'_>) -> Result<()> {
    let last = src.info().rank() - 1;
    let channels = src.shape()[last];
    // Rows of so few channels are too short to loop over, so each goes by itself.
    let at_once = if channels < 4 { 1 } else { channels };
    (0..channels).step_by(at_once).try_for_each(|first| {
        let range = first..first + at_once;
        recode(ctx, &src.narrow(last, range.clone())?, dst.view_mut().narrow(last, range)?)
    })
}

/// Writes a factor in the type that the kernel takes it in.
fn recode(ctx: &Context, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
    let (from, to) = (src.info().data_type(), dst.info().data_type());
    if to.is_float() {
        return convert_values(ctx, src, dst);
    }
    let (src, flip) = (src.reinterpret(DataType::U8)?, shift(from, to) as u8);
    let (map, mut dst) = (Map::plain([DataType::U8], DataType::U8), dst.reinterpret(DataType::U8)?);
    // A matrix that lies the other way is transposed by squares, and then flipped where it is.
    let is_transposed =
        matches!(src.info().strides(), [1, _]) && src.shape().iter().all(|&len| len >= 8);
    if is_transposed {
        copy_strided(ctx, &src, dst.view_mut())?;
        if flip == 0 {
            return Ok(());
        }
    }
    map.run(ctx, [(!is_transposed).then_some(&src)], dst, &|src, dst| {
        map_rows(src, dst, |x: u8| x ^ flip)
    })
}
