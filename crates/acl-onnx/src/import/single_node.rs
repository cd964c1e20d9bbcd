//! A graph of one ONNX node, described in code and translated like a file's.

use std::io::Cursor;

use acl_core::{DataType, Error, Result, Tensor, bail, ensure};
use acl_graph::{Dim, Graph};

use super::{Frame, Functions, Importer, Names, Opsets};
use crate::attributes::{Attributes, Content};
use crate::decode::Source;
use crate::limits::{Counts, Tally};
use crate::tensors::{RAW_DATA, data_type};
use crate::{LoadOptions, proto};

/// Any operator that a file could name, with its attributes and operands.
///
/// Operands are added in ONNX's order. The graph's inputs are named `input0`, `input1` and so on,
/// by their positions among the operands, and its outputs `output0` and so on. Compiling it packs
/// the constants once.
///
/// ```
/// use acl_onnx::{AttributeValue, Context, DataType, SingleNode, Tensor, TensorView};
///
/// let graph = SingleNode::new("", "Gemm")
///     .attribute("alpha", AttributeValue::Float(10.0))
///     .input(DataType::F32, [1, 2])
///     .constant(Tensor::from_slice(&[3.0f32, 4.0], [2, 1])?)
///     .into_graph()?;
/// let model = graph.compile(&Context::default())?;
/// let outputs = model.run(&[("input0", TensorView::new(&[1.0f32, 2.0], [1, 2])?)])?;
/// assert_eq!(outputs[0].as_slice::<f32>()?, [110.0]);
/// # Ok::<(), acl_onnx::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct SingleNode {
    domain: String,
    name: String,
    opset: i64,
    attributes: Vec<(String, AttributeValue)>,
    operands: Vec<Option<Operand>>,
    outputs: usize,
    channels_last: bool,
}

/// What an attribute of a [`SingleNode`] holds.
#[derive(Debug)]
#[non_exhaustive]
pub enum AttributeValue {
    /// ONNX's `FLOAT`.
    Float(f32),
    /// ONNX's `INT`, which also serves for flags and element types.
    Int(i64),
    /// ONNX's `STRING`.
    String(String),
    /// ONNX's `TENSOR`. It must be contiguous.
    Tensor(Box<Tensor>),
    /// ONNX's `FLOATS`.
    Floats(Vec<f32>),
    /// ONNX's `INTS`.
    Ints(Vec<i64>),
    /// ONNX's `STRINGS`.
    Strings(Vec<String>),
}

#[derive(Debug)]
enum Operand {
    Input(DataType, Vec<Dim>),
    Constant(Box<Tensor>),
}

impl SingleNode {
    /// A node with one output, in the newest opset. The standard domain is `""` or `"ai.onnx"`.
    pub fn new(domain: &str, name: &str) -> Self {
        Self {
            domain: domain.into(),
            name: name.into(),
            opset: i64::MAX,
            attributes: Vec::new(),
            operands: Vec::new(),
            outputs: 1,
            channels_last: false,
        }
    }

    /// The version of the standard domain whose definition holds.
    pub fn opset(self, opset: i64) -> Self {
        Self { opset, ..self }
    }

    /// Adds an attribute. One that the operator does not have is refused.
    pub fn attribute(mut self, name: &str, value: AttributeValue) -> Self {
        self.attributes.push((name.into(), value));
        self
    }

    /// Adds an operand that each run is given.
    pub fn input(mut self, data_type: DataType, dims: impl IntoIterator<Item: Into<Dim>>) -> Self {
        let dims = dims.into_iter().map(Into::into).collect();
        self.operands.push(Some(Operand::Input(data_type, dims)));
        self
    }

    /// Adds an operand that is the same in every run, such as weights.
    pub fn constant(mut self, tensor: Tensor) -> Self {
        self.operands.push(Some(Operand::Constant(tensor.into())));
        self
    }

    /// Leaves out an optional operand, so that later ones keep their positions.
    pub fn absent(mut self) -> Self {
        self.operands.push(None);
        self
    }

    /// How many of the operator's outputs are wanted.
    pub fn outputs(self, outputs: usize) -> Self {
        Self { outputs, ..self }
    }

    /// Whether the axis that ONNX has second comes last instead: NHWC for images, and OHWI for a
    /// convolution's weights. That holds for the first operand, the others of its rank, and the
    /// first output. Attributes still count axes as ONNX does.
    pub fn channels_last(self, channels_last: bool) -> Self {
        Self { channels_last, ..self }
    }

    /// Translates the node. What depends on shapes is checked when the graph is compiled or run.
    pub fn into_graph(self) -> Result<Graph> {
        ensure!(self.outputs > 0, "{}: it must have an output", self.name);
        Counts::default().add(Tally::Edges, self.outputs as u64)?;
        let moved_rank = self.channels_last.then(|| self.image_rank()).transpose()?;
        // It stands for the file, and an empty file is refused.
        let mut elements = vec![0];
        let node = self.message(&mut elements)?;

        let (options, functions) = (LoadOptions::default(), Functions::new());
        let source = Source::new(Cursor::new(elements))?;
        let mut importer = Importer::new(source, None, &options, &functions);
        let mut names = Names::new();
        for (name, operand) in node.input.iter().zip(self.operands) {
            let Some(operand) = operand else { continue };
            let (graph, rank) = (&mut importer.graph, operand.rank());
            let mut value = match operand {
                Operand::Input(data_type, dims) => graph.input(name, data_type, dims),
                Operand::Constant(tensor) => graph.constant(*tensor),
            };
            if moved_rank == Some(rank) {
                value = importer.builder().channels_first(value, rank - 2);
            }
            names.insert(name, Some(value.into()));
        }

        let (opsets, attributes) = (&Opsets::new(), &Attributes::default());
        let frame = Frame { opsets, opset: Some(self.opset), attributes, depth: 0 };
        importer.nodes(std::slice::from_ref(&node), &mut names, &frame)?;
        importer.lacking.report()?;

        for (at, name) in node.output.iter().enumerate() {
            let Some(Some(datum)) = names.get(&**name) else { bail!("nothing makes {name}") };
            let mut value = datum.tensor(&mut importer.builder())?;
            if importer.tensors.small(value).is_some() {
                return Err(Error::unsupported("outputs of sub-byte or 8-bit float elements"));
            }
            if let Some(rank) = moved_rank.filter(|_| at == 0) {
                value = importer.builder().channels_last(value, rank - 2);
            }
            importer.graph.output(name, value);
        }
        Ok(importer.graph)
    }

    fn image_rank(&self) -> Result<usize> {
        let rank = self.operands.first().and_then(Option::as_ref).map_or(0, Operand::rank);
        ensure!(rank >= 3, "{}: channels last needs a first operand of rank 3 or more", self.name);
        Ok(rank)
    }

    /// The node as a file has it. `elements` receives those of its tensor attributes.
    fn message(&self, elements: &mut Vec<u8>) -> Result<proto::Node> {
        let input = |(at, operand): (usize, &Option<Operand>)| match operand {
            Some(_) => format!("input{at}"),
            None => String::new(),
        };
        let attributes = self.attributes.iter().map(|(name, value)| value.message(name, elements));
        Ok(proto::Node {
            input: self.operands.iter().enumerate().map(input).collect(),
            output: (0..self.outputs).map(|at| format!("output{at}")).collect(),
            name: self.name.clone(),
            op_type: self.name.clone(),
            attribute: attributes.collect::<Result<_>>()?,
            domain: self.domain.clone(),
            overload: String::new(),
        })
    }
}

impl Operand {
    fn rank(&self) -> usize {
        match self {
            Self::Input(_, dims) => dims.len(),
            Self::Constant(tensor) => tensor.info().rank(),
        }
    }
}

impl AttributeValue {
    fn message(&self, name: &str, elements: &mut Vec<u8>) -> Result<proto::Attribute> {
        use proto::Attribute;
        let typed = |r#type| Attribute { name: name.into(), r#type, ..Attribute::default() };
        Ok(match self {
            Self::Float(f) => Attribute { f: *f, ..typed(f32::CODE) },
            Self::Int(i) => Attribute { i: *i, ..typed(i64::CODE) },
            Self::String(s) => Attribute { s: s.clone().into(), ..typed(<&[u8]>::CODE) },
            Self::Floats(list) => Attribute { floats: list.clone(), ..typed(<&[f32]>::CODE) },
            Self::Ints(list) => Attribute { ints: list.clone(), ..typed(<&[i64]>::CODE) },
            Self::Strings(list) => {
                let strings = list.iter().map(|text| text.clone().into()).collect();
                Attribute { strings, ..typed(<&[Vec<u8>]>::CODE) }
            }
            Self::Tensor(tensor) => {
                let t = Some(tensor_message(tensor, elements)?.into());
                Attribute { t, ..typed(<&proto::Tensor>::CODE) }
            }
        })
    }
}

/// The importer reads a tensor's elements from its file, for which `elements` stands.
fn tensor_message(tensor: &Tensor, elements: &mut Vec<u8>) -> Result<proto::Tensor> {
    /// ONNX's higher codes are for types that no tensor has.
    const LAST_CODE: i32 = 16;
    let info = tensor.info();
    ensure!(info.is_contiguous(), "the attribute {info} is not contiguous");
    let code = (1..=LAST_CODE).find(|&code| data_type(code.into()) == Ok(info.data_type()));
    let Some(code) = code else { bail!("ONNX has no type for {info}") };

    let size = info.data_type().size();
    let bytes = tensor.as_bytes()[info.offset() * size..][..info.element_count() * size].to_vec();
    let start = elements.len() as u64;
    prost::encoding::bytes::encode(RAW_DATA as u32, &bytes, elements);
    Ok(proto::Tensor {
        dims: info.shape().iter().map(|&size| size as i64).collect(),
        data_type: code,
        places: vec![start, elements.len() as u64],
        ..proto::Tensor::default()
    })
}
