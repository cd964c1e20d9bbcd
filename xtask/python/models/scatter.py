"""A Llama checkpoint in the standard operators of opset 24, with a cache of a fixed size."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import tensor_files
from decoders.feeds import PAST, present
from tensor_files import Array

POSITIONS = 2048


class Llama:
    def __init__(self, checkpoint: Path) -> None:
        self.config = json.loads((checkpoint / "config.json").read_bytes())
        self.weights = tensor_files.load(checkpoint / "model.safetensors")
        self.head_size = self.config["hidden_size"] // self.config["num_attention_heads"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, TensorProto] = {}
        self.pasts: list[str] = []

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: float) -> str:
        output = output or f"{kind}{len(self.nodes)}"
        self.nodes.append(node := helper.make_node(kind, inputs, [output], name=output))
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        return output

    def constant(self, name: str, values: Array) -> str:
        self.constants[name] = numpy_helper.from_array(values, name)
        return name

    def weight(self, layer: str) -> Array:
        return self.weights[f"model.{layer}.weight"].astype(np.float32)

    def linear(self, x: str, layer: str) -> str:
        return self.node("MatMul", x, self.constant(layer, self.weight(layer).T))

    def norm(self, x: str, layer: str) -> str:
        scale = self.constant(layer, self.weight(layer))
        return self.node("RMSNormalization", x, scale, epsilon=self.config["rms_norm_eps"])

    def swap_heads_and_positions(self, x: str) -> str:
        output = self.node("Transpose", x)
        self.nodes[-1].attribute.append(helper.make_attribute("perm", [0, 2, 1, 3]))
        return output

    def heads(self, x: str, layer: str) -> str:
        shape = self.constant("split_heads", np.array([0, 0, -1, self.head_size]))
        return self.swap_heads_and_positions(self.node("Reshape", self.linear(x, layer), shape))

    def rotated(self, x: str) -> str:
        return self.node("RotaryEmbedding", x, "cos", "sin", "position_ids")

    def cached(self, x: str, name: str) -> str:
        self.pasts.append(past := PAST + name)
        return self.node("TensorScatter", past, x, "write_indices", output=present(past))

    def attention(self, x: str, index: int) -> str:
        layer = f"layers.{index}.self_attn"
        query, key, value = (self.heads(x, f"{layer}.{it}_proj") for it in "qkv")
        keys = self.cached(self.rotated(key), f"{index}.key")
        values = self.cached(value, f"{index}.value")
        operands = [self.rotated(query), keys, values, "", "", "", "nonpad_kv_seqlen"]
        x = self.swap_heads_and_positions(self.node("Attention", *operands, is_causal=1))
        x = self.node("Reshape", x, self.constant("join_heads", np.array([0, 0, -1])))
        return self.linear(x, f"{layer}.o_proj")

    def swiglu(self, x: str, layer: str) -> str:
        gate = self.linear(x, f"{layer}.gate_proj")
        gate = self.node("Mul", gate, self.node("Sigmoid", gate))
        x = self.node("Mul", gate, self.linear(x, f"{layer}.up_proj"))
        return self.linear(x, f"{layer}.down_proj")

    def add_layers(self) -> None:
        rates = self.config["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        angles = np.outer(np.arange(POSITIONS), rates)
        self.constant("cos", np.cos(angles).astype(np.float32))
        self.constant("sin", np.sin(angles).astype(np.float32))

        embedding = self.weight("embed_tokens")
        x = self.node("Gather", self.constant("embed_tokens", embedding), "input_ids")
        for index in range(self.config["num_hidden_layers"]):
            layer = f"layers.{index}"
            normed = self.norm(x, f"{layer}.input_layernorm")
            x = self.node("Add", x, self.attention(normed, index))
            normed = self.norm(x, f"{layer}.post_attention_layernorm")
            x = self.node("Add", x, self.swiglu(normed, f"{layer}.mlp"))
        head = self.constant("lm_head", embedding.T)
        self.node("MatMul", self.norm(x, "norm"), head, output="logits")


def write(checkpoint: Path, path: Path) -> None:
    """The checkpoint's output layer must be tied to its embedding."""
    net = Llama(checkpoint)
    net.add_layers()
    info, f32, i64 = helper.make_tensor_value_info, TensorProto.FLOAT, TensorProto.INT64
    tokens = ["batch", "length"]
    cache = ["batch", net.config["num_key_value_heads"], POSITIONS, net.head_size]
    inputs = [
        *(info(name, i64, tokens) for name in ("input_ids", "position_ids")),
        *(info(name, i64, ["batch"]) for name in ("write_indices", "nonpad_kv_seqlen")),
        *(info(name, f32, cache) for name in net.pasts),
    ]
    outputs = [
        info("logits", f32, [*tokens, net.config["vocab_size"]]),
        *(info(present(name), f32, cache) for name in net.pasts),
    ]
    graph = helper.make_graph(net.nodes, "llama", inputs, outputs, list(net.constants.values()))
    opsets = [helper.make_opsetid("", 24)]
    onnx.save(helper.make_model_gen_version(graph, opset_imports=opsets), path)
