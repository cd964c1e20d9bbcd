//! Taking a pack apart for operators that may overwrite their first input.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{ensure, validate};

use crate::numeric::is_quantized;

/// The tensors of one run, in place or not.
pub(crate) struct Operands<'p, 'a> {
    /// The first input, or `None` when `dst` holds it.
    pub src: Option<&'p TensorView<'a>>,
    /// The other inputs.
    pub rest: &'p [TensorView<'a>],
    /// The first output.
    pub dst: TensorViewMut<'p>,
    /// The other outputs.
    pub extra: &'p mut [TensorViewMut<'a>],
    pub workspace: Option<&'p mut [u8]>,
}

impl<'p, 'a> Operands<'p, 'a> {
    /// `inputs` and `outputs` are how many the operator has, each at least one.
    pub(crate) fn new(
        pack: TensorPack<'p, 'a>,
        in_place: bool,
        [inputs, outputs]: [usize; 2],
    ) -> Result<Self> {
        let (expected, given) = (inputs - usize::from(in_place), pack.inputs.len());
        ensure!(given == expected, "expected {expected} inputs, but got {given}");
        let given = pack.outputs.len();
        ensure!(given == outputs, "expected {outputs} outputs, but got {given}");
        let (src, rest) = pack.inputs.split_at(usize::from(!in_place));
        let (dst, extra) = pack.outputs.split_at_mut(1);
        let dst = dst[0].view_mut();
        Ok(Self { src: src.first(), rest, dst, extra, workspace: pack.workspace })
    }

    /// The first input, wherever it is.
    pub(crate) fn src(&self) -> TensorView<'_> {
        self.src.map_or_else(|| self.dst.view(), TensorView::clone)
    }
}

/// An output has exactly the type and the shape of `expected`, dynamic axes included, and is
/// quantised if that is.
pub(crate) fn expect_output(name: &str, info: &TensorInfo, expected: &TensorInfo) -> Result<()> {
    validate::matches(name, info, expected)?;
    let has_scale = is_quantized(info) || !is_quantized(expected);
    ensure!(has_scale, "{name} must have a scale and a zero point, as the input has");
    validate::shape(name, info, &expected.shape())
}

/// The elements are floats or quantised numbers that are computed in f32.
pub(crate) fn expect_float(name: &str, info: &TensorInfo) -> Result<()> {
    if is_quantized(info) {
        return Ok(());
    }
    validate::data_type(name, info, &[DataType::F32, DataType::F16, DataType::Bf16])
}

/// The result of broadcasting `inputs` together, laid out like the first of the largest.
pub(super) fn broadcast_info<const N: usize>(
    inputs: [&TensorInfo; N],
    data_type: DataType,
) -> Result<TensorInfo> {
    let (mut shape, mut main) = (inputs[0].shape(), inputs[0]);
    for input in &inputs[1..] {
        shape = shape.broadcast(&input.shape())?;
        if input.element_count() > main.element_count() {
            main = input;
        }
    }
    main.dense_like(shape, data_type)
}
