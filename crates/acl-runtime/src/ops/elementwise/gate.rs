//! The gate of SwiGLU and its kin.

use acl_kernels::internal::Arithmetic;

use crate::engine::{Map, RowKernels, broadcast_info};
use crate::operator::prelude::*;

/// `function(gate) * value` on floats, in one pass. The inputs broadcast.
#[derive(Clone, Debug)]
pub struct Gate {
    function: Activation,
    kernels: RowKernels,
}

impl Gate {
    /// Picks the kernels.
    pub fn new(ctx: &Context, function: Activation) -> Self {
        Self { function, kernels: RowKernels::select(ctx.cpu()) }
    }
}

impl Definition for Gate {
    const NAME: &str = "Gate";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [gate, value] = planner.inputs()?;
        expect_float("the gate", gate)?;
        validate::data_type("the value", value, &[gate.data_type()])?;
        planner.output("dst", broadcast_info(&[gate, value], gate.data_type())?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([gate, value], [dst]) = run.operands();
        let map = Map::plain([DataType::F32; 2], DataType::F32);
        map.run(run.ctx, [Some(gate), Some(value)], dst, &|[gate, value], dst| {
            self.kernels.activation.run(&self.function, gate, dst);
            self.kernels.binary.run(Arithmetic::Mul, [None, value], dst);
        })
    }

    fn variant(&self) -> String {
        self.kernels.activation.name().into()
    }
}
