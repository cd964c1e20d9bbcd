//! What a pass may ask about a value.

use std::rc::Rc;

use acl_core::{DataType, Quantization, Shape, TensorInfo};
use acl_runtime::internal::Encoding;

use super::Editor;
use crate::ir::{Constant, ValueId};
use crate::passes::inference::{Extent, Size};
use crate::passes::methods::guessing::Guessing;

/// A copy of so few bytes is not worth avoiding.
const SMALL_CONSTANT: usize = 16 << 10;

impl Editor<'_> {
    pub fn constant(&self, value: ValueId) -> Option<&Constant> {
        self.program.constant(value)
    }

    pub fn integers(&self, value: ValueId) -> Option<Vec<i64>> {
        self.constant(value)?.integers().ok().map(|list| list.into_vec())
    }

    /// Whether it is still in use, of a value that had a type.
    pub fn exists(&self, value: ValueId) -> bool {
        self.type_of(value).is_some()
    }

    /// Whether the node that makes it has accepted its inputs, at the assumed sizes.
    pub fn is_accepted(&self, value: ValueId) -> bool {
        self.samples.is_accepted(&self.program, value)
    }

    /// It is `None` also for the result of a node that refuses its inputs in every run.
    pub fn type_of(&self, value: ValueId) -> Option<DataType> {
        self.info(value, Extent::Type).map(TensorInfo::data_type)
    }

    pub fn is_f32(&self, value: ValueId) -> bool {
        self.type_of(value) == Some(DataType::F32)
    }

    /// Whether it is f32, or a low-precision float that layers widen to f32.
    pub fn is_float(&self, value: ValueId) -> bool {
        matches!(self.type_of(value), Some(DataType::F32 | DataType::F16 | DataType::Bf16))
    }

    /// The rank, if it is the same in every run.
    pub fn rank(&self, value: ValueId) -> Option<usize> {
        self.info(value, Extent::Rank).map(TensorInfo::rank)
    }

    /// A formula for each size, if the rank is the same in every run.
    pub fn sizes(&self, value: ValueId) -> Option<Rc<[Size]>> {
        self.samples.sizes(&self.program, value)
    }

    /// A formula for each element of a short list of sizes.
    pub fn elements(&self, list: ValueId) -> Option<Rc<[Size]>> {
        self.samples.elements(&self.program, list)
    }

    /// The shape, if it is the same in every run.
    pub fn fixed_shape(&self, value: ValueId) -> Option<Shape> {
        self.info(value, Extent::Shape).map(TensorInfo::shape)
    }

    /// The scales and zero points of an annotated value, if they are the same in every run.
    pub fn quantization(&self, value: ValueId) -> Option<&Quantization> {
        self.info(value, Extent::Rank)?.quantization()
    }

    /// What an annotated value means, if it has one scale that is the same in every run.
    pub fn encoding(&self, value: ValueId) -> Option<Encoding> {
        self.info(value, Extent::Rank).map(Encoding::of).filter(|it| it.affine.is_some())
    }

    /// The info for the assumed sizes. It may decide how a result is computed, but never what.
    pub fn guess(&self, value: ValueId, _: &Guessing) -> Option<&TensorInfo> {
        self.info(value, Extent::Type)
    }

    /// Whether a changed copy of these weights would add to memory, and not take their place.
    pub fn is_shared(&self, weights: ValueId) -> bool {
        self.constant(weights).is_some_and(|Constant { storage, info }| {
            // Other views of the storage may be of other parts, and are taken to be as large.
            let bytes = info.element_count().saturating_mul(info.data_type().size());
            let users = self.uses(weights).max(1) * storage.holders();
            bytes > SMALL_CONSTANT && bytes.saturating_mul(users) > storage.as_bytes().len()
        })
    }

    fn info(&self, value: ValueId, extent: Extent) -> Option<&TensorInfo> {
        self.samples.info(&self.program, value, extent)
    }
}
