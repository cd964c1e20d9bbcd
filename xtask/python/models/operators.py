"""Single operators, for timing beside ONNX Runtime's: each on a usual shape, and the awkward."""

from functools import partial

import numpy as np

from models import awkward
from models.export import Exporter, normal
from models.node import (
    Attributes,
    Case,
    Fed,
    Operand,
    boxes,
    fed,
    floats,
    ints,
    picks,
    positive,
    shuffled,
    weights,
    write,
)

IMAGE, TOKENS = (1, 64, 56, 56), (4, 128, 768)
UNARY = "Relu Sigmoid Tanh Erf Gelu Exp Sin Tan Celu Selu Mish Softsign Softplus HardSwish Round"
REDUCTIONS = "ReduceSum ReduceMean ReduceMax ReduceL2 ReduceLogSumExp"
WINDOW: Attributes = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
CHANNELS: list[Operand] = [positive(64, seed=seed) for seed in range(4)]


def cell(gates: int) -> Case:
    matrices = [weights(gates * 256, 256)[None]] * 2
    return [fed(64, 4, 256), *matrices], {"hidden_size": 256}


CASES: dict[str, Case] = {
    **{name: ([fed(*TOKENS)], {}) for name in UNARY.split()},
    **{name: ([fed(*TOKENS), fed(768, seed=1)], {}) for name in ("Add", "Div", "PRelu", "Less")},
    **{name: ([fed(*TOKENS), ints(-1)], {}) for name in REDUCTIONS.split()},
    **{name: ([fed(*TOKENS)], {"axis": -1}) for name in ("Softmax", "LogSoftmax", "Hardmax")},
    **{name: ([fed(*TOKENS)], {"axis": -1}) for name in ("ArgMax", "LpNormalization")},
    **{name: ([fed(*IMAGE)], WINDOW) for name in ("MaxPool", "AveragePool", "LpPool")},
    **{name: ([fed(*IMAGE)], {"blocksize": 2}) for name in ("DepthToSpace", "SpaceToDepth")},
    **{name: cell(gates) for name, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4))},
    "BitwiseXor": ([picks(999, *TOKENS), picks(999, 768)], {}),
    "Where": ([normal(128, 768) > 0, fed(*TOKENS), fed(*TOKENS, seed=1)], {}),
    "CumSum": ([fed(*TOKENS), np.array(2)], {}),
    "TopK": ([fed(8, 32000), ints(50)], {}),
    "LayerNormalization": ([fed(*TOKENS), normal(768), normal(768)], {}),
    "BatchNormalization": ([fed(*IMAGE), *CHANNELS], {}),
    "InstanceNormalization": ([fed(*IMAGE), *CHANNELS[:2]], {}),
    "GroupNormalization": ([fed(*IMAGE), *CHANNELS[:2]], {"num_groups": 8}),
    "MeanVarianceNormalization": ([fed(*IMAGE)], {}),
    "LRN": ([fed(*IMAGE)], {"size": 5}),
    "GlobalAveragePool": ([fed(1, 512, 28, 28)], {}),
    "ConvTranspose": ([fed(*IMAGE), weights(64, 32, 4, 4)], {"strides": [2, 2]}),
    "MatMul": ([fed(12, 197, 64), fed(12, 64, 197, seed=1)], {}),
    "Einsum": ([fed(12, 197, 64), fed(12, 197, 64, seed=1)], {"equation": "hqd,hkd->hqk"}),
    "Transpose": ([fed(4, 128, 12, 64)], {"perm": [0, 2, 3, 1]}),
    "Concat": ([fed(*IMAGE), fed(*IMAGE, seed=1)], {"axis": 1}),
    "Pad": ([fed(*IMAGE), ints(0, 0, 2, 2, 0, 0, 2, 2)], {"mode": "reflect"}),
    "Tile": ([fed(128, 768), ints(2, 2)], {}),
    "Slice": ([fed(*IMAGE), ints(0, 0), ints(56, 56), ints(2, 3), ints(2, 2)], {}),
    "Trilu": ([fed(512, 512)], {}),
    "Gather": ([normal(8000, 384), picks(8000, 4, 128)], {}),
    "GatherElements": ([fed(512, 512), shuffled(512, 512)], {"axis": 1}),
    "ScatterElements": ([fed(512, 512), shuffled(512, 512), fed(512, 512, seed=1)], {"axis": 1}),
    "OneHot": ([picks(1000, 256), np.array(1000), floats(0, 1)], {}),
    "NonZero": ([Fed(np.maximum(normal(512, 512), 0))], {}),
    "Resize": ([fed(*IMAGE), None, floats(1, 1, 2, 2)], {"mode": "linear"}),
    "GridSample": ([fed(*IMAGE), Fed(normal(1, 56, 56, 2) / 2)], {}),
    "Col2Im": ([fed(1, 32 * 9, 54 * 54), ints(56, 56), ints(3, 3)], {}),
    "DFT": ([fed(100, 512, 1)], {"onesided": 1}),
    "RoiAlign": (
        [fed(*IMAGE), Fed(boxes(100)), picks(1, 100)],
        {"output_height": 7, "output_width": 7, "sampling_ratio": 2},
    ),
    "NonMaxSuppression": ([Fed(boxes(2000)[None]), fed(1, 8, 2000), ints(100), floats(0.5)], {}),
}

EXPORTERS: dict[str, Exporter] = {
    f"op-{name}": partial(write, name, case) for name, case in (CASES | awkward.CASES).items()
}
