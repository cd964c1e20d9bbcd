//! Operators that combine the elements along axes.

use acl_graph::internal::Op;
use acl_graph::internal::ports::reduce;
use acl_graph::ops::{ArgReduceOptions, ReduceOp};

use crate::node::{Node, Translation};

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let op = match (operator, reduction(operator)) {
        ("ArgMax" | "ArgMin", _) => {
            let new =
                if operator == "ArgMax" { ArgReduceOptions::max } else { ArgReduceOptions::min };
            let options = new(node.int("axis", 0)?).keep_dims(node.flag("keepdims", true)?);
            Op::ArgReduce(options.last_index(node.flag("select_last_index", false)?))
        }
        ("CumSum", _) => Op::CumSum {
            exclusive: node.flag("exclusive", false)?,
            reverse: node.flag("reverse", false)?,
        },
        ("Einsum", _) => Op::Einsum(String::from_utf8_lossy(node.required("equation")?).into()),
        (_, Some(op)) => {
            node.list_as_input("axes", reduce::AXES)?;
            let empty_means_all = !node.flag("noop_with_empty_axes", false)?;
            Op::Reduce { op, keep_dims: node.flag("keepdims", true)?, empty_means_all }
        }
        _ => return Ok(None),
    };
    node.emit(op).map(Some)
}

fn reduction(operator: &str) -> Option<ReduceOp> {
    Some(match operator.strip_prefix("Reduce")? {
        "L1" => ReduceOp::L1,
        "L2" => ReduceOp::L2,
        "LogSum" => ReduceOp::LogSum,
        "LogSumExp" => ReduceOp::LogSumExp,
        "Max" => ReduceOp::Max,
        "Mean" => ReduceOp::Mean,
        "Min" => ReduceOp::Min,
        "Prod" => ReduceOp::Prod,
        "Sum" => ReduceOp::Sum,
        "SumSquare" => ReduceOp::SumSquare,
        _ => return None,
    })
}
