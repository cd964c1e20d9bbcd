//! Cast.

use super::Overflow;
use crate::engine::{Map, cast, map_rows};
use crate::numeric::for_integer_type;
use crate::operator::prelude::*;

options! {
    /// Options of [`Cast`]. A bare [`DataType`] converts to this.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct CastOptions {
        /// The type of the result.
        pub to: DataType,
        /// What becomes of an integer that the result's integer type does not have.
        pub overflow: Overflow = Overflow::Wrap,
    }

    /// A conversion in which integers wrap.
    pub fn new(to: DataType);
    impl From<DataType>;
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

typed_methods!(Cast(src; options: impl Into<CastOptions>), |_| Self { options: options.into() });

impl Definition for Cast {
    const NAME: &str = "Cast";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let ([src], to) = (planner.inputs()?, self.options.to);
        let dst = src.dense_like(src.shape(), to)?;
        let plain = if dst.quantization().is_some() { dst.reinterpret(to)? } else { dst };
        planner.output("dst", plain).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let (from, CastOptions { to, overflow }) = (src.info().data_type(), self.options);
        if overflow == Overflow::Wrap || !from.is_integer() || !to.is_integer() {
            return cast(run.ctx, src, dst);
        }
        Map::plain([from], from).run(run.ctx, [Some(src)], dst, &|src, dst| {
            for_integer_type!(from, T => {
                let (low, high) = overflow.bounds::<T>(to);
                map_rows(src, dst, |x: T| x.max(low).min(high))
            })
        })
    }
}
