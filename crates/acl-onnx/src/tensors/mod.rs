//! Reading a tensor's elements, from whichever of ONNX's places holds them.

mod external;
mod sized;
mod small;

use std::collections::HashMap;
use std::ops::Range;

use acl_core::{DataType, Error, Result, Shape, Tensor, TensorInfo, bail, ensure};
use acl_graph::Graph;
use acl_graph::internal::{Inputs, Op, QuantizedOp, add_node};
pub(crate) use external::{ExternalData, memory_key};
use sized::sized;
pub(crate) use small::{Small, SmallType};

use crate::decode::{Number, Source, Value};
use crate::proto;

/// The tag of a tensor's bytes.
pub(crate) const RAW_DATA: u64 = 9;

// ONNX is little-endian, and elements are read straight into memory.
const _: () = assert!(cfg!(target_endian = "little"));

/// The element type that ONNX gives this number.
pub(crate) fn data_type(code: i64) -> Result<DataType> {
    let lacking = |name: &str| Err(Error::unsupported(format_args!("{name} elements")));
    Ok(match code {
        1 => DataType::F32,
        2 => DataType::U8,
        3 => DataType::I8,
        4 => DataType::U16,
        5 => DataType::I16,
        6 => DataType::I32,
        7 => DataType::I64,
        9 => DataType::Bool,
        10 => DataType::F16,
        11 => DataType::F64,
        12 => DataType::U32,
        13 => DataType::U64,
        16 => DataType::Bf16,
        8 => return lacking("string"),
        14 | 15 => return lacking("complex"),
        17..=20 | 24 => return lacking("8-bit float"),
        21.. => return lacking("sub-byte"),
        _ => bail!("{code} is not an element type"),
    })
}

pub(crate) struct TensorReader<'a> {
    pub source: Source<'a>,
    pub external: ExternalData<'a>,
    pub smalls: HashMap<acl_graph::Value, Small>,
}

impl TensorReader<'_> {
    /// Makes a constant of `graph`.
    pub(crate) fn add_to(
        &mut self,
        graph: &mut Graph,
        tensor: &proto::Tensor,
    ) -> Result<acl_graph::Value> {
        let Some(kind) = SmallType::of(tensor.data_type.into()) else {
            return Ok(graph.constant(self.read(tensor)?));
        };
        let shape = shape_of(tensor)?;
        let count = TensorInfo::new(shape, DataType::U8)?.element_count();
        let bytes = TensorInfo::new([count.div_ceil(8 / kind.bits() as usize)], DataType::U8)?;
        let bytes = graph.constant(self.elements(tensor, bytes)?);
        let operands = Inputs::of([bytes, graph.constant(kind.table()?)]);
        let values = add_node(graph, Op::Quantized(QuantizedOp::LookUp), operands, 1)[0];
        let operands = Inputs::of([values, graph.list(&[0i64]), graph.list(&[count as i64])]);
        let values = add_node(graph, Op::Slice, operands, 1)[0];
        let operands = Inputs::of([values, graph.list(&tensor.dims)]);
        let value = add_node(graph, Op::Reshape { allow_zero: true }, operands, 1)[0];
        self.smalls.insert(value, Small { kind, stored: Some((bytes, shape)) });
        Ok(value)
    }

    pub(crate) fn small(&self, value: acl_graph::Value) -> Option<Small> {
        self.smalls.get(&value).copied()
    }

    pub(crate) fn read(&mut self, tensor: &proto::Tensor) -> Result<Tensor> {
        let info = TensorInfo::new(shape_of(tensor)?, data_type(tensor.data_type.into())?)?;
        self.elements(tensor, info)
    }

    fn elements(&mut self, tensor: &proto::Tensor, info: TensorInfo) -> Result<Tensor> {
        if tensor.is_external {
            return self.external.read(&tensor.external_data, info);
        }
        let (list, number) = list_of(info.data_type());
        let (mut raw, mut listed) = (None::<Range<u64>>, 0);
        self.visit(tensor, |source, tag, value| {
            match value {
                Value::Bytes(place) if tag == RAW_DATA => raw = Some(place),
                value if tag == list => listed += source.count(number, &value)?,
                _ => {}
            }
            Ok(())
        })?;
        // Some writers leave empty raw data beside a list.
        if let Some(raw) = raw.filter(|raw| !raw.is_empty() || listed == 0) {
            let mut elements = sized(info, raw.end - raw.start)?;
            self.source.read(raw.start, elements.as_bytes_mut())?;
            return Ok(elements);
        }
        let needed = info.element_count();
        ensure!(needed as u64 == listed, "{info} needs {needed} elements, but has {listed}");
        self.listed(tensor, info)
    }

    /// Elements from a list of numbers that may be wider, and hold each element in their low bytes.
    fn listed(&mut self, tensor: &proto::Tensor, info: TensorInfo) -> Result<Tensor> {
        let ((list, number), size) = (list_of(info.data_type()), info.data_type().size());
        let mut elements = Tensor::zeros(info)?;
        let mut rest = elements.as_bytes_mut();
        let mut next = |bytes: u64| {
            let room = usize::try_from(bytes).ok().and_then(|bytes| rest.split_off_mut(..bytes));
            room.ok_or_else(|| Error::invalid("the file changed while it was read"))
        };
        self.visit(tensor, |source, tag, value| {
            let mut push = |bits: u64| {
                next(size as u64).map(|room| room.copy_from_slice(&bits.to_le_bytes()[..size]))
            };
            match value {
                _ if tag != list => {}
                Value::Number(_, bits) => push(bits)?,
                Value::Bytes(mut packed) if number == Number::Varint => {
                    while !packed.is_empty() {
                        push(source.number(number, &mut packed)?)?;
                    }
                }
                Value::Bytes(packed) => {
                    source.read(packed.start, next(packed.end - packed.start)?)?
                }
            }
            Ok(())
        })?;
        Ok(elements)
    }

    /// Calls `body` with the tag and the value of each field that the tensor has in the file.
    fn visit(
        &mut self,
        tensor: &proto::Tensor,
        mut body: impl FnMut(&mut Source<'_>, u64, Value) -> Result<()>,
    ) -> Result<()> {
        for &[start, end] in tensor.places.as_chunks().0 {
            let mut rest = start..end;
            while let Some((tag, value)) = self.source.field(&mut rest)? {
                body(&mut self.source, tag, value)?;
            }
        }
        Ok(())
    }
}

fn shape_of(tensor: &proto::Tensor) -> Result<Shape> {
    let dims = tensor.dims.iter().map(|&size| usize::try_from(size));
    let Ok(dims) = dims.collect::<Result<Vec<_>, _>>() else {
        bail!("shape {:?} has a negative size", tensor.dims);
    };
    Shape::new(dims)
}

/// The tag of the list that holds elements of a type, and its kind of number.
fn list_of(data_type: DataType) -> (u64, Number) {
    match data_type {
        DataType::F32 => (4, Number::Fixed32),
        DataType::I64 => (7, Number::Varint),
        DataType::F64 => (10, Number::Fixed64),
        DataType::U32 | DataType::U64 => (11, Number::Varint),
        _ => (5, Number::Varint),
    }
}
