//! What the stored elements of a block stand for.

use acl_core::{DataType, Quantization, TensorInfo};

/// What stored elements mean: for a quantised type, `scale * (stored - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    /// The stored type.
    pub data_type: DataType,
    /// The scale and the zero point, if the elements are quantised.
    pub affine: Option<(f32, i32)>,
}

impl Encoding {
    /// That of a tensor, unless it is quantised per channel or block.
    #[inline]
    pub fn of(info: &TensorInfo) -> Self {
        let affine = info.quantization().and_then(Quantization::as_per_tensor);
        Self { data_type: info.data_type(), affine }
    }

    /// The scale and the zero point, which for plain numbers are one and zero.
    #[inline]
    pub fn scale_and_zero_point(&self) -> (f32, i32) {
        self.affine.unwrap_or((1.0, 0))
    }

    /// Whether the elements are 8-bit integers, quantised or not.
    #[inline]
    pub fn is_bytes(&self) -> bool {
        matches!(self.data_type, DataType::U8 | DataType::I8)
    }

    /// Whether [`ConvertKernel`](crate::lowp::ConvertKernel) converts it to and from `f32`.
    #[inline]
    pub fn is_low_precision(&self) -> bool {
        match self.data_type {
            DataType::F16 | DataType::Bf16 => true,
            data_type => self.affine.is_some() && data_type.size() <= 2,
        }
    }
}

impl From<DataType> for Encoding {
    #[inline]
    fn from(data_type: DataType) -> Self {
        Self { data_type, affine: None }
    }
}
