//! What a model says about itself, in structs that C can read.

use std::ffi::c_char;
use std::ptr;

use acl_onnx::{DataType, Dim, Model};

use crate::pointers::Strings;
use crate::view::{ACL_ANY, ACL_MAX_RANK, acl_data_type, code_of};

/// An input or an output of a model, as far as it is known before a run.
#[repr(C)]
pub struct acl_port {
    /// The name by which it is fed or selected.
    pub name: *const c_char,
    /// The type of the elements.
    pub data_type: acl_data_type,
    /// How many axes it has, or `ACL_ANY`.
    pub rank: i32,
    /// The size of each axis, or `ACL_ANY`.
    pub shape: [i64; ACL_MAX_RANK],
    /// The name of each size that is open, and null for the others.
    pub dim_names: [*const c_char; ACL_MAX_RANK],
}

/// One entry of a model's metadata.
#[repr(C)]
pub struct acl_property {
    /// Its name.
    pub key: *const c_char,
    /// Its text.
    pub value: *const c_char,
}

/// What a model takes, gives and says about itself. Text that the file leaves out is empty.
/// Later releases may add fields at the end.
#[repr(C)]
pub struct acl_model_info {
    /// What each run must be given.
    pub inputs: *const acl_port,
    /// The length of `inputs`.
    pub input_count: usize,
    /// What each run gives.
    pub outputs: *const acl_port,
    /// The length of `outputs`.
    pub output_count: usize,
    /// The name of its graph.
    pub name: *const c_char,
    /// What it is for.
    pub description: *const c_char,
    /// Whose it is.
    pub domain: *const c_char,
    /// Its own version.
    pub version: i64,
    /// The tool that wrote it.
    pub producer: *const c_char,
    /// The version of that tool.
    pub producer_version: *const c_char,
    /// Anything else, sorted by key.
    pub properties: *const acl_property,
    /// The length of `properties`.
    pub property_count: usize,
}

/// An info, and all that it points to.
pub(crate) struct Description {
    pub info: acl_model_info,
    _ports: [Vec<acl_port>; 2],
    _properties: Vec<acl_property>,
    _strings: Strings,
}

impl Description {
    pub(crate) fn of(model: &Model) -> Self {
        let (metadata, mut strings) = (model.metadata(), Strings::default());
        let inputs = Vec::from_iter(
            model.inputs().map(|it| port(it.name(), Some(it.data_type()), it.dims(), &mut strings)),
        );
        let outputs = Vec::from_iter(
            model.outputs().map(|it| port(it.name(), it.data_type(), it.dims(), &mut strings)),
        );
        let properties = Vec::from_iter(metadata.properties.iter().map(|(key, value)| {
            acl_property { key: strings.keep(key), value: strings.keep(value) }
        }));
        let info = acl_model_info {
            inputs: inputs.as_ptr(),
            input_count: inputs.len(),
            outputs: outputs.as_ptr(),
            output_count: outputs.len(),
            name: strings.keep(&metadata.name),
            description: strings.keep(&metadata.description),
            domain: strings.keep(&metadata.domain),
            version: metadata.version,
            producer: strings.keep(&metadata.producer),
            producer_version: strings.keep(&metadata.producer_version),
            properties: properties.as_ptr(),
            property_count: properties.len(),
        };
        Self { info, _ports: [inputs, outputs], _properties: properties, _strings: strings }
    }
}

fn port(
    name: &str,
    data_type: Option<DataType>,
    dims: Option<&[Dim]>,
    strings: &mut Strings,
) -> acl_port {
    let dims = dims.filter(|dims| dims.len() <= ACL_MAX_RANK);
    let (mut shape, mut dim_names) = ([0; ACL_MAX_RANK], [ptr::null(); ACL_MAX_RANK]);
    for (axis, dim) in dims.unwrap_or_default().iter().enumerate() {
        match dim {
            Dim::Fixed(size) => shape[axis] = *size as i64,
            open => {
                (shape[axis], dim_names[axis]) = (ACL_ANY.into(), strings.keep(&open.to_string()))
            }
        }
    }
    let rank = dims.map_or(ACL_ANY, |dims| dims.len() as i32);
    acl_port { name: strings.keep(name), data_type: code_of(data_type), rank, shape, dim_names }
}
