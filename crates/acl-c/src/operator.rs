//! Models of one operator, which is named as in ONNX.

use std::ffi::{c_char, c_void};

use acl_onnx::{AttributeValue, CompileOptions, Context, Dim, Result, SingleNode};

use crate::context::acl_context;
use crate::model::acl_model;
use crate::pointers::{array, create, growable, invalid, reference, text, texts};
use crate::status::acl_status;
use crate::view::{ACL_ANY, acl_view, copy_of, size};

/// What an attribute's `values` point to. The numbers are ONNX's.
pub type acl_attribute_type = i32;
/// One `float`.
pub const ACL_ATTRIBUTE_FLOAT: acl_attribute_type = 1;
/// One `int64_t`.
pub const ACL_ATTRIBUTE_INT: acl_attribute_type = 2;
/// The characters of one text.
pub const ACL_ATTRIBUTE_STRING: acl_attribute_type = 3;
/// One `acl_view`.
pub const ACL_ATTRIBUTE_TENSOR: acl_attribute_type = 4;
/// An array of `float`.
pub const ACL_ATTRIBUTE_FLOATS: acl_attribute_type = 6;
/// An array of `int64_t`.
pub const ACL_ATTRIBUTE_INTS: acl_attribute_type = 7;
/// An array of `const char *`.
pub const ACL_ATTRIBUTE_STRINGS: acl_attribute_type = 8;

/// An attribute of an operator.
#[repr(C)]
pub struct acl_attribute {
    /// ONNX's name for it.
    pub name: *const c_char,
    /// What `values` points to.
    pub value_type: acl_attribute_type,
    /// The value, or the first of an array.
    pub values: *const c_void,
    /// The length of an array. The other types ignore it.
    pub count: usize,
}

/// Where an operand's elements come from.
pub type acl_operand_kind = i32;
/// An optional operand that is left out. Its view is ignored.
pub const ACL_OPERAND_ABSENT: acl_operand_kind = 0;
/// Each run is given them. Only the view's type and shape count, and sizes may be `ACL_ANY`.
pub const ACL_OPERAND_INPUT: acl_operand_kind = 1;
/// They are copied from the view and packed, once.
pub const ACL_OPERAND_CONSTANT: acl_operand_kind = 2;

/// What ONNX calls an input of an operator.
#[repr(C)]
pub struct acl_operand {
    /// Where its elements come from.
    pub kind: acl_operand_kind,
    /// Its type and shape, and a constant's elements.
    pub view: acl_view,
}

/// An operator, as a node of an ONNX file has it. Zero is the default of each field but `name`.
#[repr(C)]
pub struct acl_operator {
    /// `sizeof(acl_operator)`.
    pub struct_size: usize,
    /// Such as `Conv`. docs/onnx-operators.md lists them.
    pub name: *const c_char,
    /// Such as `com.microsoft`. Null is the standard domain.
    pub domain: *const c_char,
    /// The version of the standard domain. Zero is the newest.
    pub opset: usize,
    /// In any order.
    pub attributes: *const acl_attribute,
    /// The length of `attributes`.
    pub attribute_count: usize,
    /// In ONNX's order.
    pub operands: *const acl_operand,
    /// The length of `operands`.
    pub operand_count: usize,
    /// How many of its outputs are wanted. Zero is one.
    pub output_count: usize,
    /// If not zero, the axis that ONNX has second comes last: NHWC, and OHWI for weights. That
    /// holds for the first operand, the others of its rank, and the first output.
    pub channels_last: usize,
}

/// Makes a model of one operator. Its inputs are named `input0`, `input1` and so on, by their
/// positions among the operands, and its outputs `output0` and so on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acl_model_from_operator(
    context: *const acl_context,
    description: *const acl_operator,
    model: *mut *mut acl_model,
) -> acl_status {
    // SAFETY: the header's rules. The description is numbers and pointers.
    unsafe {
        create(model, "model", || {
            let ctx = &reference(context, "context")?.0;
            if description.is_null() {
                return invalid("description is null");
            }
            let graph = growable(description, "description")?.node(ctx)?.into_graph()?;
            acl_model::compile(ctx, graph, &CompileOptions::default())
        })
    }
}

impl acl_operator {
    /// # Safety
    /// Its pointers follow the header's rules.
    unsafe fn node(&self, ctx: &Context) -> Result<SingleNode> {
        // SAFETY: passed on from the caller.
        unsafe {
            let domain = if self.domain.is_null() { "" } else { text(self.domain, "domain")? };
            let mut node = SingleNode::new(domain, text(self.name, "name")?)
                .outputs(self.output_count.max(1))
                .channels_last(self.channels_last != 0);
            if self.opset != 0 {
                node = node.opset(self.opset.try_into().unwrap_or(i64::MAX));
            }
            for attribute in array(self.attributes, self.attribute_count, "attributes")? {
                let name = text(attribute.name, "an attribute's name")?;
                let value = attribute.value(ctx);
                let value =
                    value.map_err(|error| error.within(format_args!("attribute {name}")))?;
                node = node.attribute(name, value);
            }
            let operands = array(self.operands, self.operand_count, "operands")?;
            operands.iter().enumerate().try_fold(node, |node, (at, operand)| {
                let node = operand.add_to(node, at, ctx);
                node.map_err(|error| error.within(format_args!("operand {at}")))
            })
        }
    }
}

impl acl_attribute {
    /// # Safety
    /// `values` points to what `value_type` says.
    unsafe fn value(&self, ctx: &Context) -> Result<AttributeValue> {
        let (values, count, name) = (self.values, self.count, "values");
        // SAFETY: passed on from the caller.
        Ok(unsafe {
            match self.value_type {
                ACL_ATTRIBUTE_FLOAT => AttributeValue::Float(*reference(values.cast(), name)?),
                ACL_ATTRIBUTE_INT => AttributeValue::Int(*reference(values.cast(), name)?),
                ACL_ATTRIBUTE_STRING => AttributeValue::String(text(values.cast(), name)?.into()),
                ACL_ATTRIBUTE_TENSOR => {
                    let view = reference(values.cast::<acl_view>(), name)?.borrow()?;
                    AttributeValue::Tensor(copy_of(ctx, view)?.into())
                }
                ACL_ATTRIBUTE_FLOATS => {
                    AttributeValue::Floats(array(values.cast(), count, name)?.to_vec())
                }
                ACL_ATTRIBUTE_INTS => {
                    AttributeValue::Ints(array(values.cast(), count, name)?.to_vec())
                }
                ACL_ATTRIBUTE_STRINGS => {
                    let texts = texts(values.cast(), count, name)?;
                    AttributeValue::Strings(texts.into_iter().map(String::from).collect())
                }
                other => return invalid(format_args!("{other} is no type of attribute")),
            }
        })
    }
}

impl acl_operand {
    /// # Safety
    /// A constant's view follows the header's rules.
    unsafe fn add_to(&self, node: SingleNode, at: usize, ctx: &Context) -> Result<SingleNode> {
        let dim = |(axis, &given): (usize, &i64)| match given == i64::from(ACL_ANY) {
            true => Ok(Dim::Symbolic(format!("input{at}.{axis}"))),
            false => size(given).map(Dim::Fixed),
        };
        match self.kind {
            ACL_OPERAND_ABSENT => Ok(node.absent()),
            ACL_OPERAND_INPUT => {
                let dims = self.view.sizes()?.iter().enumerate().map(dim);
                Ok(node.input(self.view.data_type()?, dims.collect::<Result<Vec<_>>>()?))
            }
            ACL_OPERAND_CONSTANT => {
                // SAFETY: passed on from the caller.
                let view = unsafe { self.view.borrow() }?;
                Ok(node.constant(copy_of(ctx, view)?))
            }
            other => invalid(format_args!("{other} is no kind of operand")),
        }
    }
}
