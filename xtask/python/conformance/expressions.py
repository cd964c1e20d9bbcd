"""Small models written as nested calls, whose expected outputs are ONNX Runtime's."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import tensor_files
from conformance.cases import Case
from models.export import reference
from models.node import Fed
from runner import largest
from tensor_files import Array, Tensors

# What the names of these cases begin with.
PREFIX = "ort_"
MICROSOFT = "com.microsoft"
# The error allowed in floats, as a share of the largest.
ERROR = 2e-5


class Call:
    """A node. The operators of ONNX Runtime's own domain have `ms.` before their names."""

    def __init__(
        self,
        operator: str,
        *operands: "Call | Fed | Array | None",
        outputs: int = 1,
        **attributes: object,
    ) -> None:
        self.operator, self.operands = operator, operands
        self.outputs, self.attributes = outputs, attributes
        self.error = 0.0

    def within(self, error: float) -> "Call":
        """The result as floats, which may be off by so much."""
        floats = Call("Cast", self, to=onnx.TensorProto.FLOAT)
        floats.error = error
        return floats


class Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: Tensors = {}

    def add(self, operand: Call | Fed | Array | None) -> list[str]:
        """The names of its values."""
        if operand is None:
            return [""]
        if isinstance(operand, Fed):
            self.inputs[name := f"input{len(self.inputs)}"] = np.asarray(operand.array)
            return [name]
        if not isinstance(operand, Call):
            name = f"constant{len(self.constants)}"
            self.constants.append(numpy_helper.from_array(np.asarray(operand), name))
            return [name]
        inputs = [self.add(it)[0] for it in operand.operands]
        outputs = [f"node{len(self.nodes)}.{at}" for at in range(operand.outputs)]
        domain, _, operator = operand.operator.rpartition(".")
        node = helper.make_node(operator, inputs, outputs, domain=MICROSOFT if domain else "")
        node.attribute.extend(helper.make_attribute(*it) for it in operand.attributes.items())
        self.nodes.append(node)
        return outputs

    def model(self, result: Call) -> onnx.ModelProto:
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.add(result)]
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(it.dtype), it.shape)
            for name, it in self.inputs.items()
        ]
        graph = helper.make_graph(self.nodes, "case", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 25), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=13)


def write(name: str, result: Call, cases: Path) -> Case:
    builder, folder = Builder(), cases / f"{PREFIX}{name}"
    folder.mkdir(exist_ok=True)
    onnx.save(builder.model(result), folder / "model.onnx")
    expected = reference(folder / "model.onnx", builder.inputs)
    tensor_files.save(folder / "inputs.safetensors", builder.inputs)
    tensor_files.save(folder / "expected.safetensors", expected)
    error = result.error or ERROR * largest(next(iter(expected.values())))
    return Case(folder.name, rtol=0, atol=error, expressible=True, is_dft=False)
