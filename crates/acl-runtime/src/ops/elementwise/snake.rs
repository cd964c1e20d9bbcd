//! The periodic activation of vocoders (Ziyin, Hartwig and Ueda).

use acl_kernels::MathFunction;
use acl_kernels::internal::Arithmetic;

use crate::engine::{Map, RowKernels, broadcast_info};
use crate::numeric::{TileBuffer, tile_shape, tiles};
use crate::operator::prelude::*;

/// `x + gain * sin(frequency * x)²` on floats, in one pass. The three inputs broadcast.
#[derive(Clone, Debug)]
pub struct Snake {
    kernels: RowKernels,
}

impl Snake {
    /// Picks the kernels.
    pub fn new(ctx: &Context) -> Self {
        Self { kernels: RowKernels::select(ctx.cpu()) }
    }
}

impl Definition for Snake {
    const NAME: &str = "Snake";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let inputs @ [x, frequency, gain] = planner.inputs()?;
        expect_float("x", x)?;
        validate::data_type("the frequency", frequency, &[x.data_type()])?;
        validate::data_type("the gain", gain, &[x.data_type()])?;
        planner.output("dst", broadcast_info(&inputs, x.data_type())?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (x, [frequency, gain]) = (run.in_out(Alias::FIRST), [1, 2].map(|at| run.input(at)));
        let RowKernels { binary, unary, .. } = &self.kernels;
        Map::vector(4).run(run.ctx, [x.src, Some(frequency), Some(gain)], x.dst, &|inputs, dst| {
            let (shape, mut buffer) = (dst.as_block().shape(), TileBuffer::default());
            for tile in tiles(shape, tile_shape(shape, TileBuffer::CAPACITY, false)) {
                let [x, frequency, gain] = inputs.map(|input| Some(input?.part(&tile)));
                let mut dst = dst.part(&tile);
                let mut wave = buffer.blank(DataType::F32, dst.as_block().shape());
                binary.run(Arithmetic::Mul, [x.or(Some(dst.as_block())), frequency], &mut wave);
                unary.run(MathFunction::Sin, None, &mut wave);
                binary.run(Arithmetic::Mul, [None, None], &mut wave);
                binary.run(Arithmetic::Mul, [None, gain], &mut wave);
                binary.run(Arithmetic::Add, [x, Some(wave.as_block())], &mut dst);
            }
        })
    }

    fn variant(&self) -> String {
        self.kernels.unary.name().into()
    }
}
