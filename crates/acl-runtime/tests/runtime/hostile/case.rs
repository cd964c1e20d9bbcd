//! One call of an operator with doubtful arguments: its tensors, and a run if they are small.

use std::cell::RefCell;
use std::ops::Deref;

use acl_runtime::ops::Weights;
use acl_runtime::{
    Context, DataType, Error, Layout, Operator, Quantization, Result, Tensor, TensorInfo,
    TensorPack, TensorView,
};

use super::choices::Choices;

/// The most elements of a tensor that is allocated.
const SMALL: usize = 1 << 12;

pub struct Case<'a> {
    pub ctx: &'a Context,
    choices: Choices<'a>,
    /// What most of the tensors have.
    usual: (DataType, Option<Quantization>, Layout),
    inputs: RefCell<Vec<TensorInfo>>,
}

impl<'a> Deref for Case<'a> {
    type Target = Choices<'a>;

    fn deref(&self) -> &Choices<'a> {
        &self.choices
    }
}

/// Weights that are constant, or else an input.
pub struct Operand(TensorInfo, Option<Tensor>);

impl Operand {
    pub fn weights(&self) -> Weights<'_> {
        self.view().map_or(Weights::RunTime(&self.0), Weights::from)
    }

    pub fn view(&self) -> Option<TensorView<'_>> {
        self.1.as_ref().map(|tensor| tensor.view().broadcast_to(self.0.shape()).unwrap())
    }
}

impl<'a> Case<'a> {
    pub fn new(ctx: &'a Context, bytes: &'a [u8]) -> Self {
        let c = Choices::new(bytes);
        let quantization = Quantization::per_tensor(c.any(), c.pick(&[0, 3, 127, -128])).ok();
        let usual = match c.one_in(4) {
            true => (c.pick(&[DataType::U8, DataType::I8, DataType::I16]), quantization, c.any()),
            false => (c.any(), None, c.any()),
        };
        Self { ctx, choices: c, usual, inputs: RefCell::default() }
    }

    /// The operator's next input, which usually has this shape and the type of the others.
    pub fn input(&self, dims: &[usize]) -> Result<TensorInfo> {
        self.input_of(self.usual.0, dims)
    }

    pub fn input_of(&self, data_type: DataType, dims: &[usize]) -> Result<TensorInfo> {
        self.info(data_type, dims).map(|info| self.added(info))
    }

    pub fn quantized_input(&self, data_type: DataType, dims: &[usize]) -> Result<TensorInfo> {
        let quantization = Quantization::per_tensor(self.any(), 0)?;
        Ok(self.added(self.info(data_type, dims)?.with_quantization(quantization)?))
    }

    fn added(&self, input: TensorInfo) -> TensorInfo {
        self.inputs.borrow_mut().push(input.clone());
        input
    }

    /// Like [`input`](Self::input), for one that is left out unless `given`.
    pub fn optional(&self, given: bool, dims: &[usize]) -> Result<Option<TensorInfo>> {
        given.then(|| self.input(dims)).transpose()
    }

    pub fn operand(&self, constant: bool, dims: &[usize]) -> Result<Operand> {
        match constant {
            true => self.constant(self.usual.0, dims),
            false => Ok(Operand(self.input(dims)?, None)),
        }
    }

    /// One that no memory could hold is a single element, broadcast.
    pub fn constant(&self, data_type: DataType, dims: &[usize]) -> Result<Operand> {
        let info = self.info(data_type, dims)?;
        let stored = match info.element_count() >= 1 << 40 {
            true => (0..info.rank()).try_fold(info.clone(), |it, axis| it.narrow(axis, 0..1))?,
            false => info.clone(),
        };
        Ok(Operand(info, Some(self.filled(stored)?)))
    }

    /// One number for each output of a product, in the type that goes with the inputs'.
    pub fn bias(&self, outputs: usize) -> Result<Option<Operand>> {
        let data_type = if self.usual.0.is_float() { self.usual.0 } else { DataType::I32 };
        self.one_in(2).then(|| self.constant(data_type, &[outputs])).transpose()
    }

    pub fn info(&self, data_type: DataType, dims: &[usize]) -> Result<TensorInfo> {
        let (mut dims, mut data_type) = (dims.to_vec(), data_type);
        let at = self.below(dims.len());
        match self.below(32) {
            28 => data_type = self.any(),
            29 => dims.insert(at, self.any()),
            30 => dims.truncate(at),
            31 if at < dims.len() => dims[at] = self.any(),
            _ => {}
        }
        let mut info = TensorInfo::new(&dims, data_type)?.with_layout(self.usual.2);
        if let Some(quantization) = self.usual.1.clone().filter(|_| data_type == self.usual.0) {
            info = info.with_quantization(quantization)?;
        }
        if !self.one_in(4) {
            return Ok(info);
        }
        let mut order = Vec::from_iter(0..dims.len());
        order.rotate_left(self.below(dims.len()));
        info.with_memory_order(&order)
    }

    /// Zeros, small numbers or any bits at all.
    pub fn filled(&self, info: TensorInfo) -> Result<Tensor> {
        if info.shape().iter().map(|&size| size.max(1)).product::<usize>() > SMALL {
            return Err(Error::unsupported("it is too large to try"));
        }
        let data_type = info.data_type();
        let (mut tensor, kind) = (Tensor::zeros(info)?, self.below(3));
        for element in tensor.as_bytes_mut().chunks_exact_mut(data_type.size()) {
            match (kind, data_type) {
                (0, _) => {}
                (1, DataType::F32) => element.copy_from_slice(&self.any::<f32>().to_le_bytes()),
                (1, _) => {
                    element.copy_from_slice(&self.any::<i64>().to_le_bytes()[..element.len()])
                }
                _ => element.fill_with(|| self.below(256) as u8),
            }
        }
        Ok(tensor)
    }

    /// Asks the operator all that a graph would, and runs it on the inputs so far.
    pub fn run(&self, operator: &dyn Operator) -> Result<()> {
        let inputs = self.inputs.take();
        let outputs = operator.output_infos(&inputs)?;
        operator.workspace_size(&inputs, &outputs, self.pick(&[1, 2, 64]))?;
        operator.flops(&inputs);
        let tensors = |infos: Vec<TensorInfo>| -> Result<Vec<_>> {
            infos.into_iter().map(|info| self.filled(info)).collect()
        };
        let (inputs, mut outputs) = (tensors(inputs)?, tensors(outputs)?);
        let reads = Vec::from_iter(inputs.iter().map(Tensor::view));
        let mut writes = Vec::from_iter(outputs.iter_mut().map(Tensor::view_mut));
        operator.execute(self.ctx, TensorPack::new(&reads, &mut writes))
    }
}
