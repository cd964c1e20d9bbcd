//! Conditions of an operator that only a run can test, and that its expansion would let pass.

use acl_core::{Bool, DataType, Result, TensorInfo, ensure};
use acl_graph::ops::BinaryOp;
use acl_graph::{Context, Operator, TensorPack, Value};

use super::Node;

/// Gives a zero if all elements of its input are true, and else fails.
#[derive(Debug)]
struct Check {
    complaint: &'static str,
}

impl Operator for Check {
    fn name(&self) -> &str {
        "Check"
    }

    fn output_infos(&self, _: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        Ok(vec![TensorInfo::new([], DataType::I64)?])
    }

    fn execute(&self, _: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([conditions], [mut zero]) = (pack.expect_inputs()?, pack.take_outputs()?);
        let holds = conditions.rows::<Bool>()?.all(|row| row.iter().all(bool::from));
        ensure!(holds, "{}", self.complaint);
        zero.set(&[], 0i64)
    }
}

impl Node<'_, '_> {
    /// `integers`, which are `i64`. A run that needs them fails unless all of `conditions` hold.
    pub(crate) fn checked(
        &mut self,
        integers: Value,
        conditions: Value,
        complaint: &'static str,
    ) -> Value {
        let [zero] = self.graph.operator(Check { complaint }, &[conditions]);
        self.graph.binary(integers, zero, BinaryOp::Add)
    }

    /// `sizes`. A run that needs them fails unless they are the `others`.
    pub(crate) fn checked_equal(
        &mut self,
        sizes: Value,
        others: Value,
        complaint: &'static str,
    ) -> Value {
        let are_equal = self.graph.binary(sizes, others, BinaryOp::Equal);
        self.checked(sizes, are_equal, complaint)
    }
}
