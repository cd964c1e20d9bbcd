//! The packed form of block-quantised weights.
//!
//! Panels all have the same width. One has, for each block in turn, a row of scales, a row of zero
//! points unless they are all in the middle of the range, and then rows of words. A word holds
//! neighbours along the depth, as a dot product takes them:
//!
//! - Eight codes of 4 bits: the first four in the low halves of its bytes, and the rest in the high.
//! - Four codes of 8 bits, less 128, as signed bytes.

use acl_core::internal::ensure;
use acl_core::{Result, f16};
use bytemuck::cast_slice_mut;

use crate::chunks::chunks;
use crate::gemm::microkernel::Word;
use crate::vector::Vector;

/// The codes of a column that kernels take at once. A block is a whole number of such steps.
pub(super) const STEP: usize = 8;

/// The size of block that most files have, for which kernels unroll their loops.
pub(super) const USUAL_BLOCK: usize = 32;

/// Block-quantised weights, one column after another: `weight = scale * (code - zero_point)`.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedMatrix<'a> {
    /// The depth and the columns.
    pub shape: [usize; 2],
    /// The bits of a code: 4 or 8.
    pub bits: usize,
    /// The codes that share a scale: a multiple of 8.
    pub block_size: usize,
    /// The codes of whole blocks, with the first of two in the low half of its byte.
    pub codes: &'a [u8],
    /// One for each block.
    pub scales: &'a [f32],
    /// One for each block. Without them, each is in the middle of the range.
    pub zero_points: Option<&'a [f32]>,
}

/// How scales and zero points are stored: in 16 bits if that changes none of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub enum ScaleType {
    Bf16,
    F16,
    F32,
}

impl ScaleType {
    fn narrowest(matrix: &QuantizedMatrix<'_>) -> Self {
        let values = || matrix.scales.iter().chain(matrix.zero_points.unwrap_or_default());
        if values().all(|value| value.to_bits() as u16 == 0) {
            Self::Bf16
        } else if values().all(|&value| f16::from_f32(value).to_f32() == value) {
            Self::F16
        } else {
            Self::F32
        }
    }

    /// Sets element `col` of a row of them.
    fn store(self, row: &mut [Word], col: usize, value: f32) {
        match self {
            Self::Bf16 => cast_slice_mut(row)[col] = (value.to_bits() >> 16) as u16,
            Self::F16 => cast_slice_mut(row)[col] = f16::from_f32(value),
            Self::F32 => cast_slice_mut(row)[col] = value,
        }
    }

    /// Vectors of a row of them, from `col` on.
    ///
    /// # Safety
    /// The row has those columns.
    #[inline(always)]
    pub(super) unsafe fn load<V: Vector, const N: usize>(
        self,
        v: V,
        row: *const Word,
        col: usize,
    ) -> [V::F32; N] {
        let (narrow, wide) = (row.cast::<u16>(), row.cast::<f32>());
        // SAFETY: the caller's contract.
        unsafe {
            match self {
                Self::Bf16 => each!(j in ..N => v.load_bf16(narrow.add(col + j * V::LANES))),
                Self::F16 => each!(j in ..N => v.load_f16(narrow.add(col + j * V::LANES))),
                Self::F32 => each!(j in ..N => v.load(wide.add(col + j * V::LANES))),
            }
        }
    }
}

/// What one block of a panel holds. Lengths are in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub bits: usize,
    pub block_size: usize,
    /// The columns of a panel.
    pub width: usize,
    pub scale_type: ScaleType,
    pub has_zero_points: bool,
}

impl Format {
    inlined! {
        /// The zero point of a matrix that has none of its own.
        pub fn middle(self) -> f32 {
            (1 << (self.bits - 1)) as f32
        }

        /// The length of the row of scales, which is where that of zero points starts.
        pub fn scales_len(self) -> usize {
            if self.scale_type == ScaleType::F32 { self.width } else { self.width.div_ceil(2) }
        }

        /// Where the codes start.
        pub fn header_len(self) -> usize {
            self.scales_len() * (1 + usize::from(self.has_zero_points))
        }

        /// The rows of codes.
        pub fn code_rows(self) -> usize {
            self.block_size * self.bits / 32
        }

        pub fn block_len(self) -> usize {
            self.header_len() + self.code_rows() * self.width
        }
    }
}

/// Where the words of a block-quantised right-hand side lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuantizedLayout {
    pub(super) format: Format,
    pub(super) depth: usize,
    pub(super) cols: usize,
    /// The blocks in a column.
    pub(super) blocks: usize,
}

impl QuantizedLayout {
    /// For panels of `width` columns.
    pub(super) fn new(matrix: &QuantizedMatrix<'_>, width: usize) -> Result<Self> {
        let QuantizedMatrix { shape: [depth, cols], bits, block_size, .. } = *matrix;
        ensure!(matches!(bits, 4 | 8), "codes must have 4 or 8 bits, not {bits}");
        ensure!(
            (STEP..=1 << 24).contains(&block_size) && block_size.is_multiple_of(STEP),
            "a block's size must be a positive multiple of {STEP}, not {block_size}"
        );
        let blocks = depth.div_ceil(block_size);
        let count = blocks.saturating_mul(cols);
        ensure!(
            matrix.scales.len() == count
                && matrix.zero_points.is_none_or(|all| all.len() == count)
                && matrix.codes.len() == count.saturating_mul(block_size * bits / 8),
            "the codes, scales and zero points are not those of {count} blocks"
        );
        let scale_type = ScaleType::narrowest(matrix);
        let has_zero_points = matrix.zero_points.is_some();
        let format = Format { bits, block_size, width, scale_type, has_zero_points };
        Ok(Self { format, depth, cols, blocks })
    }

    /// The columns in a panel. A part of a result starts at a multiple of this.
    pub fn width(&self) -> usize {
        self.format.width
    }

    /// The words of storage, which start as zeros.
    pub fn storage_len(&self) -> usize {
        self.panel_len().saturating_mul(self.cols.div_ceil(self.width()))
    }

    pub(super) fn panel_len(&self) -> usize {
        self.blocks.saturating_mul(self.format.block_len())
    }

    /// Where the panel of column `col` starts.
    pub(super) fn panel_start(&self, col: usize) -> usize {
        col / self.width() * self.panel_len()
    }

    /// Fills `packed` from the matrix that the layout was made for.
    pub fn pack(&self, matrix: &QuantizedMatrix<'_>, packed: &mut [Word]) {
        let format @ Format { width, scale_type, .. } = self.format;
        if self.blocks == 0 {
            return;
        }
        let (words, rows) = (matrix.codes.as_chunks().0, format.code_rows());
        let panels = packed[..self.storage_len()].chunks_exact_mut(self.panel_len());
        for (panel, cols) in panels.zip(chunks(0..self.cols, width)) {
            for (index, block) in panel.chunks_exact_mut(format.block_len()).enumerate() {
                let (header, codes) = block.split_at_mut(format.header_len());
                for (within, col) in cols.clone().enumerate() {
                    let own = col * self.blocks + index;
                    scale_type.store(header, within, matrix.scales[own]);
                    if let Some(all) = matrix.zero_points {
                        scale_type.store(&mut header[format.scales_len()..], within, all[own]);
                    }
                    for (row, &bytes) in words[own * rows..][..rows].iter().enumerate() {
                        codes[row * width + within] = Word(u32::from_le_bytes(bytes));
                    }
                }
                match format.bits {
                    4 => codes.iter_mut().for_each(|word| word.0 = interleave_halves(word.0)),
                    _ => codes.iter_mut().for_each(|word| word.0 ^= SIGN_BITS),
                }
            }
        }
    }
}

/// Flipping these turns each byte of a word from a code of 8 bits to its packed form, and back.
pub(super) const SIGN_BITS: u32 = 0x8080_8080;

/// Takes nibbles from the low and the high half of a word in turn.
fn interleave_halves(word: u32) -> u32 {
    let swap = |word: u32, mask: u32, distance: u32| {
        let difference = (word ^ word >> distance) & mask;
        word ^ difference ^ difference << distance
    };
    swap(swap(word, 0x0000_ff00, 8), 0x00f0_00f0, 4)
}

/// The lowest bit of code `index` of a packed word.
#[inline(always)]
pub(super) const fn bit_of_code(bits: usize, index: usize) -> usize {
    index % 4 * 8 + index / 4 * bits
}
