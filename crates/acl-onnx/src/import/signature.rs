//! What a file declares about its inputs, its outputs and itself.

use acl_core::{MAX_RANK, Result, ensure};
use acl_graph::{Dim, Metadata};

use crate::proto;

pub(super) fn declared(value: &proto::ValueInfo) -> Option<&proto::TensorType> {
    value.r#type.as_ref()?.tensor_type.as_ref()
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
