//! The operators on optionals.

use acl_core::{Bool, Error, Result};

use super::Call;
use crate::import::Importer;
use crate::import::datum::{Datum, Optional, Sequence};
use crate::proto;
use crate::tensors::data_type;

pub(super) fn construct(
    importer: &mut Importer<'_, '_>,
    call: &mut Call<'_, '_>,
) -> Result<Vec<Datum>> {
    let declared: Option<&proto::Type> = call.attributes.take("type")?;
    if let Some(content) = call.optional_input(0) {
        return Ok(vec![content.clone()]);
    }
    let declared = declared.ok_or_else(|| Error::invalid("it has neither an input nor a type"))?;
    let item = declared.sequence_type.as_ref().and_then(|it| it.elem_type.as_ref());
    let Some(tensor) = &item.unwrap_or(declared).tensor_type else {
        return Err(Error::unsupported("of another type than a tensor or a sequence of tensors"));
    };
    let (mut node, data_type) = (importer.builder(), data_type(tensor.elem_type.into())?);
    let content = match item {
        Some(_) => Sequence::empty(&mut node, data_type).into(),
        None => node.no_elements(data_type).into(),
    };
    Ok(vec![Optional { is_present: node.graph.scalar(Bool::from(false)), content }.into()])
}

pub(super) fn has_element(
    importer: &mut Importer<'_, '_>,
    call: &mut Call<'_, '_>,
) -> Result<Vec<Datum>> {
    let is_present = match call.optional_input(0) {
        Some(Datum::Optional(optional)) => optional.is_present,
        other => importer.graph.scalar(Bool::from(other.is_some())),
    };
    Ok(vec![is_present.into()])
}

pub(super) fn get_element(
    importer: &mut Importer<'_, '_>,
    call: &mut Call<'_, '_>,
) -> Result<Vec<Datum>> {
    importer.count_items(call.optional_input(0))?;
    Ok(vec![call.input(0)?.content(&mut importer.builder())?])
}
