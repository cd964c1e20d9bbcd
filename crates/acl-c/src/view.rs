//! Descriptions of the caller's memory, and the Rust views that they become.

use std::ffi::c_void;
use std::ops::Range;

use acl_onnx::ops::TensorCopy;
use acl_onnx::{Context, DataType, Result, Tensor, TensorInfo, TensorView, TensorViewMut};

use crate::pointers::{array, invalid};

/// The most axes that a tensor has.
pub const ACL_MAX_RANK: usize = 8;
const _: () = assert!(ACL_MAX_RANK == acl_onnx::MAX_RANK);

/// Stands for a size or a rank that is left open.
pub const ACL_ANY: i32 = -1;

/// The type of a tensor's elements. The numbers are ONNX's.
pub type acl_data_type = i32;
/// The type of an output that only a run can tell.
pub const ACL_UNKNOWN_TYPE: acl_data_type = 0;
/// `float`.
pub const ACL_F32: acl_data_type = 1;
/// `uint8_t`.
pub const ACL_U8: acl_data_type = 2;
/// `int8_t`.
pub const ACL_I8: acl_data_type = 3;
/// `uint16_t`.
pub const ACL_U16: acl_data_type = 4;
/// `int16_t`.
pub const ACL_I16: acl_data_type = 5;
/// `int32_t`.
pub const ACL_I32: acl_data_type = 6;
/// `int64_t`.
pub const ACL_I64: acl_data_type = 7;
/// One byte, true when it is not zero.
pub const ACL_BOOL: acl_data_type = 9;
/// IEEE half precision.
pub const ACL_F16: acl_data_type = 10;
/// `double`.
pub const ACL_F64: acl_data_type = 11;
/// `uint32_t`.
pub const ACL_U32: acl_data_type = 12;
/// `uint64_t`.
pub const ACL_U64: acl_data_type = 13;
/// The upper 16 bits of a `float`.
pub const ACL_BF16: acl_data_type = 16;

const DATA_TYPES: [(acl_data_type, DataType); DataType::ALL.len()] = [
    (ACL_F32, DataType::F32),
    (ACL_U8, DataType::U8),
    (ACL_I8, DataType::I8),
    (ACL_U16, DataType::U16),
    (ACL_I16, DataType::I16),
    (ACL_I32, DataType::I32),
    (ACL_I64, DataType::I64),
    (ACL_BOOL, DataType::Bool),
    (ACL_F16, DataType::F16),
    (ACL_F64, DataType::F64),
    (ACL_U32, DataType::U32),
    (ACL_U64, DataType::U64),
    (ACL_BF16, DataType::Bf16),
];

/// A tensor in memory that acl only reads.
#[repr(C)]
pub struct acl_view {
    /// The element whose indices are all zero, aligned to its size. It may be null if none exists.
    pub data: *const c_void,
    /// The type of the elements.
    pub data_type: acl_data_type,
    /// How many axes it has.
    pub rank: i32,
    /// The size of each axis, outermost first.
    pub shape: [i64; ACL_MAX_RANK],
    /// The step along each axis, in elements and of any sign. Null means row-major with no gaps.
    pub strides: *const isize,
}

/// A tensor in memory that acl writes. No two of its indices may name one element.
#[repr(C)]
pub struct acl_view_mut {
    /// As in `acl_view`.
    pub data: *mut c_void,
    /// As in `acl_view`.
    pub data_type: acl_data_type,
    /// As in `acl_view`.
    pub rank: i32,
    /// As in `acl_view`.
    pub shape: [i64; ACL_MAX_RANK],
    /// As in `acl_view`.
    pub strides: *const isize,
}

pub(crate) fn code_of(data_type: Option<DataType>) -> acl_data_type {
    let row = DATA_TYPES.iter().find(|(_, other)| Some(*other) == data_type);
    row.map_or(ACL_UNKNOWN_TYPE, |(code, _)| *code)
}

impl acl_view {
    /// The description of a row-major tensor at `data`.
    pub(crate) fn row_major(data: *const u8, info: &TensorInfo) -> Self {
        let mut shape = [0; ACL_MAX_RANK];
        shape.iter_mut().zip(info.shape().iter()).for_each(|(to, &size)| *to = size as i64);
        Self {
            data: data.cast(),
            data_type: code_of(Some(info.data_type())),
            rank: info.rank() as i32,
            shape,
            strides: std::ptr::null(),
        }
    }

    pub(crate) fn data_type(&self) -> Result<DataType> {
        match DATA_TYPES.iter().find(|(code, _)| *code == self.data_type) {
            Some((_, data_type)) => Ok(*data_type),
            None => invalid(format_args!("{} is no data type", self.data_type)),
        }
    }

    pub(crate) fn sizes(&self) -> Result<&[i64]> {
        match usize::try_from(self.rank).ok().and_then(|rank| self.shape.get(..rank)) {
            Some(sizes) => Ok(sizes),
            None => invalid(format_args!("rank {} is not from 0 to {ACL_MAX_RANK}", self.rank)),
        }
    }

    /// # Safety
    /// The strides and the elements are valid, and nothing writes them, for `'a`.
    pub(crate) unsafe fn borrow<'a>(&self) -> Result<TensorView<'a>> {
        let (data_type, sizes) = (self.data_type()?, self.sizes()?);
        let mut shape = [0; ACL_MAX_RANK];
        for (to, &given) in shape.iter_mut().zip(sizes) {
            *to = size(given)?;
        }
        let (shape, has_strides) = (&shape[..sizes.len()], !self.strides.is_null());
        // SAFETY: passed on from the caller.
        unsafe {
            let strides = has_strides.then(|| array(self.strides, shape.len(), "strides"));
            TensorView::from_raw_parts(self.data.cast(), data_type, shape, strides.transpose()?)
        }
    }
}

impl acl_view_mut {
    /// # Safety
    /// The strides and the elements are valid for `'a`. Nothing else touches the elements while
    /// the view is used.
    pub(crate) unsafe fn borrow<'a>(&self) -> Result<TensorViewMut<'a>> {
        let Self { data, data_type, rank, shape, strides } = *self;
        // SAFETY: passed on from the caller. The shared view only serves to check the fields.
        unsafe {
            let checked = acl_view { data, data_type, rank, shape, strides }.borrow()?;
            let (info, first) = (checked.info(), data.cast());
            TensorViewMut::from_raw_parts(
                first,
                info.data_type(),
                &info.shape(),
                Some(info.strides()),
            )
        }
    }
}

pub(crate) fn size(given: i64) -> Result<usize> {
    usize::try_from(given).or_else(|_| invalid(format_args!("{given} is no size of an axis")))
}

/// Whether the stretches of memory from the lowest to the highest element of each view meet.
pub(crate) fn may_overlap(a: &TensorView<'_>, b: &TensorView<'_>) -> bool {
    let (a, b) = (addresses(a), addresses(b));
    a.start.max(b.start) < a.end.min(b.end)
}

fn addresses(view: &TensorView<'_>) -> Range<usize> {
    let info = view.info();
    let lowest = view.as_ptr().addr() - info.offset() * info.data_type().size();
    lowest..lowest + info.storage_bytes()
}

/// A row-major copy.
pub(crate) fn copy_of(ctx: &Context, view: TensorView<'_>) -> Result<Tensor> {
    let mut copy = Tensor::zeros(TensorInfo::new(view.shape(), view.info().data_type())?)?;
    TensorCopy::new(ctx, view.info())?.run(ctx, view, copy.view_mut())?;
    Ok(copy)
}
