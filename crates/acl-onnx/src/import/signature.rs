//! What a file declares about its inputs, its outputs and itself.

use acl_core::{DataType, MAX_RANK, Result, TensorInfo, ensure};
use acl_graph::{Dim, Metadata};

use crate::proto;
use crate::tensors::data_type;

pub(super) fn declared(value: &proto::ValueInfo) -> Option<&proto::TensorType> {
    value.r#type.as_ref()?.tensor_type.as_ref()
}

pub(super) fn is_optional(value: &proto::ValueInfo) -> bool {
    value.r#type.as_ref().is_some_and(|it| it.optional_type.is_some())
}

pub(super) fn declared_type(value: &proto::ValueInfo) -> Result<Option<DataType>> {
    let code = declared(value).map(|tensor| tensor.elem_type).filter(|&code| code != 0);
    code.map(|code| data_type(code.into())).transpose()
}

/// None, too, if the rank is left open.
pub(super) fn declared_dims(value: &proto::ValueInfo) -> &[proto::Dimension] {
    declared(value).and_then(|tensor| tensor.shape.as_ref()).map_or(&[], |shape| &shape.dim)
}

/// Whether it has an element type, and a size for each axis.
pub(super) fn is_fully_declared(value: &proto::ValueInfo) -> bool {
    declared(value).is_some_and(|tensor| tensor.elem_type != 0 && tensor.shape.is_some())
        && declared_dims(value).iter().all(|dim| dim.dim_value.is_some_and(|size| size >= 0))
}

/// No items of the declared type and shape. What is not declared is f32, or of size zero.
pub(super) fn empty_stack(item: &proto::ValueInfo) -> Result<TensorInfo> {
    let dims = declared_dims(item).iter();
    let sizes = dims.map(|dim| dim.dim_value.and_then(|size| size.try_into().ok()).unwrap_or(0));
    let data_type = declared_type(item)?.unwrap_or(DataType::F32);
    TensorInfo::new(Vec::from_iter([0].into_iter().chain(sizes)), data_type)
}

/// A dimension that has neither a size nor a name is named after its tensor.
pub(super) fn dims(value: &proto::ValueInfo) -> Result<Option<Vec<Dim>>> {
    let Some(shape) = declared(value).and_then(|it| it.shape.as_ref()) else { return Ok(None) };
    let rank = shape.dim.len();
    ensure!(rank <= MAX_RANK, "rank {rank} is above the limit of {MAX_RANK}");
    let dim = |(axis, dim): (usize, &proto::Dimension)| match dim
        .dim_value
        .and_then(|size| usize::try_from(size).ok())
    {
        Some(size) => Dim::Fixed(size),
        None if dim.dim_param.is_empty() => Dim::Symbolic(format!("{}.{axis}", value.name)),
        None => Dim::Symbolic(dim.dim_param.clone()),
    };
    Ok(Some(shape.dim.iter().enumerate().map(dim).collect()))
}

/// Descriptions change no result, so bytes that are no UTF-8 do not make a file fail.
pub(super) fn metadata(model: &proto::Model) -> Metadata {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut metadata = Metadata::default();
    metadata.name = model.graph.as_ref().map(|graph| text(&graph.name)).unwrap_or_default();
    metadata.description = text(&model.doc_string);
    metadata.domain = text(&model.domain);
    metadata.version = model.model_version;
    metadata.producer = text(&model.producer_name);
    metadata.producer_version = text(&model.producer_version);
    metadata
        .properties
        .extend(model.metadata_props.iter().map(|it| (text(&it.key), text(&it.value))));
    metadata
}
