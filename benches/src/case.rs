//! One thing to time.

use acl_core::{bf16, f16};
use acl_graph::Outputs;
use acl_graph::networks::ResNet;
use acl_runtime::{
    Context, DataType, Operator, Quantization, Result, Tensor, TensorInfo, TensorPack,
};

/// What one run must do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// The operations of its products by their definition, whatever the method.
    pub flops: u64,
    /// Its inputs, weights and outputs, each counted once.
    pub bytes: u64,
    /// The limit that binds it.
    pub limit: Limit,
}

/// What a case is held against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limit {
    /// The FMA peak.
    Peak,
    /// That of the instruction for 8-bit products.
    IntegerPeak,
    /// That of a copy.
    #[default]
    Bandwidth,
    /// That of reading alone.
    ReadBandwidth,
}

impl Limit {
    /// As the history has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Peak => "peak",
            Self::IntegerPeak => "int8 peak",
            Self::Bandwidth => "bandwidth",
            Self::ReadBandwidth => "read bandwidth",
        }
    }
}

impl Work {
    /// The ridge of today's cores lies near ten operations for a byte.
    fn new(flops: u64, bytes: u64) -> Self {
        Self {
            flops,
            bytes,
            limit: if flops > 10 * bytes { Limit::Peak } else { Limit::Bandwidth },
        }
    }
}

type Run = Box<dyn FnMut()>;

/// Something ready to run.
pub struct Case {
    /// What a run must do.
    pub work: Work,
    /// One run.
    pub run: Run,
    /// The plain way to do the same, and its name.
    pub rival: Option<(&'static str, Run)>,
}

/// Seeded values within ±1.
pub(crate) fn random(shape: &[usize]) -> Result<Tensor> {
    random_of(shape, DataType::F32)
}

/// [`random`] for any type of floats, or else [`random_bytes`].
pub(crate) fn random_of(shape: &[usize], data_type: DataType) -> Result<Tensor> {
    if !data_type.is_float() {
        return random_bytes(shape, data_type);
    }
    let mut tensor = Tensor::zeros(TensorInfo::new(shape, data_type)?)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut next = || rng.f32() * 2.0 - 1.0;
    match data_type {
        DataType::F16 => tensor.as_mut_slice()?.fill_with(|| f16::from_f32(next())),
        DataType::Bf16 => tensor.as_mut_slice()?.fill_with(|| bf16::from_f32(next())),
        _ => tensor.as_mut_slice()?.fill_with(next),
    }
    Ok(tensor)
}

/// Seeded bytes, with a scale.
pub(crate) fn random_bytes(shape: &[usize], data_type: DataType) -> Result<Tensor> {
    let info =
        TensorInfo::new(shape, data_type)?.with_quantization(Quantization::per_tensor(1e-3, 0)?)?;
    let mut tensor = Tensor::zeros(info)?;
    fastrand::Rng::with_seed(1).fill(tensor.as_bytes_mut());
    Ok(tensor)
}

impl Case {
    /// `operator` on `inputs`, into the outputs that it asks for.
    pub(crate) fn operator<const N: usize>(
        ctx: &Context,
        operator: impl Operator + 'static,
        inputs: [Tensor; N],
    ) -> Result<Self> {
        let infos = inputs.each_ref().map(|input| input.info().clone());
        let mut output = operator.output_infos(&infos)?.remove(0);
        // Sums of bytes are requantised, as they are within a network.
        if let (DataType::I32, Some(src)) = (output.data_type(), infos.first()) {
            output = src.dense_like(output.shape(), src.data_type())?;
        }
        let mut output = Tensor::zeros(output)?;
        let bytes: usize = infos.iter().chain([output.info()]).map(TensorInfo::storage_bytes).sum();
        let (ctx, work) = (ctx.clone(), Work::new(operator.flops(&infos), bytes as u64));
        let run = move || {
            let (inputs, mut outputs) = (inputs.each_ref().map(Tensor::view), [output.view_mut()]);
            operator
                .execute(&ctx, TensorPack::new(&inputs, &mut outputs))
                .expect("it was validated");
        };
        Ok(Self { work, run: Box::new(run), rival: None })
    }

    /// A built-in network on one image, whose weights have this many elements.
    pub(crate) fn network(ctx: &Context, network: ResNet, weights: u64) -> Result<Self> {
        let (model, image) = (network.seeded(1)?.compile(ctx)?, random(&[1, 3, 224, 224])?);
        let name = model.inputs().map(|input| input.name().to_owned()).collect::<String>();
        let work = Work::new(model.plan(&[(&name, image.view())])?.flops(), 4 * weights);
        let mut outputs = Outputs::default();
        let run =
            move || model.run_into(&[(&name, image.view())], &mut outputs).expect("it was planned");
        Ok(Self { work, run: Box::new(run), rival: None })
    }

    /// Counts the bytes of packed weights too.
    pub(crate) fn reading(mut self, weights: &Tensor) -> Self {
        self.work =
            Work::new(self.work.flops, self.work.bytes + weights.info().storage_bytes() as u64);
        self
    }

    pub(crate) fn held_to(mut self, limit: Limit) -> Self {
        self.work.limit = limit;
        self
    }

    pub(crate) fn against(self, name: &'static str, rival: impl FnMut() + 'static) -> Self {
        Self { rival: Some((name, Box::new(rival))), ..self }
    }
}
