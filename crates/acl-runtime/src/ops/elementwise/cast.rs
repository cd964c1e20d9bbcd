//! Cast.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};

use super::{Map, Overflow, expect_output, map_rows};
use crate::numeric::for_integer_type;
use crate::operator::{configured, expect_infos, named};
use crate::ops::convert_values;
use crate::{Context, Operator};

const NAME: &str = "Cast";

/// Options of [`Cast`]. A bare [`DataType`] converts to this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CastOptions {
    /// The type of the result.
    pub to: DataType,
    /// What becomes of an integer that the result's integer type does not have.
    pub overflow: Overflow,
}

impl CastOptions {
    /// A conversion in which integers wrap.
    pub fn new(to: DataType) -> Self {
        Self { to, overflow: Overflow::Wrap }
    }
}

setters!(CastOptions { overflow: Overflow });

impl From<DataType> for CastOptions {
    fn from(to: DataType) -> Self {
        Self::new(to)
    }
}

/// Converts each element to another type, as ONNX's Cast does. Quantisation is ignored.
///
/// Integers wrap, unless the options say otherwise. Floats round to the nearest float, ties to even,
/// or towards zero to an integer, saturating, with NaN giving zero. Anything but zero is true.
///
/// ```
/// use acl_runtime::ops::Cast;
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[-1.9f32, 2.9, 300.0], [3])?;
/// let to = acl_runtime::DataType::I8;
/// let mut dst = Tensor::zeros(Cast::validate(src.info(), to)?)?;
/// Cast::new(&ctx, src.info(), to)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i8>()?, [-1, 2, 127]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cast {
    options: CastOptions,
}

/// Converts `src` to the type of `dst`, broadcasting it to that shape.
pub(crate) fn cast(ctx: &Context, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
    let (from, to) = (src.info().data_type(), dst.info().data_type());
    convert_values(ctx, &src.reinterpret(from)?, dst.reinterpret(to)?)
}

impl Cast {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: impl Into<CastOptions>) -> Result<TensorInfo> {
        let dst = src.dense_like(src.shape(), options.into().to)?;
        if dst.quantization().is_some() { dst.reinterpret(dst.data_type()) } else { Ok(dst) }
    }

    /// Keeps the options.
    pub fn new(_: &Context, src: &TensorInfo, options: impl Into<CastOptions>) -> Result<Self> {
        let options = options.into();
        configured(Self { options }, (src, options))
    }

    /// Writes the converted elements of `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    fn compute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        expect_output("dst", dst.info(), &Self::validate(src.info(), self.options)?)?;
        let (from, CastOptions { to, overflow }) = (src.info().data_type(), self.options);
        if overflow == Overflow::Wrap || !from.is_integer() || !to.is_integer() {
            return cast(ctx, src, dst);
        }
        Map::plain([from], from).run(ctx, [Some(src)], dst, &|src, dst| {
            for_integer_type!(from, T => {
                let (low, high) = overflow.bounds::<T>(to);
                map_rows(src, dst, |x: T| x.max(low).min(high))
            })
        })
    }
}

impl Operator for Cast {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, self.options)?])
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack))
    }
}
