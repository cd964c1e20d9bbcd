"""Operators on the shapes that kernels like least: few channels, short and long axes, large
windows, tiny batched matrices, and long sequences of batch 1."""

import numpy as np

from models.export import normal
from models.node import (
    Attributes,
    Case,
    Fed,
    Operand,
    boxes,
    fed,
    fed_as,
    floats,
    ints,
    picks,
    positive,
    shuffled,
    smooth,
    weights,
)

Cases = dict[str, Case]

GREY, PHOTO, SMALL_MAPS = (1, 1, 512, 512), (1, 3, 384, 384), (1, 1024, 7, 7)
SIGNAL, VOLUME = (1, 2, 160_000), (1, 4, 32, 48, 48)
IMAGES = {"grey": GREY, "photo": PHOTO, "small": SMALL_MAPS}
POINTS, COLUMNS = (100_000, 3), (3, 100_000)

# A shape and the axis to work along.
AXES = {
    "short": (POINTS, 1),
    "tens": ((15_000, 21), 1),
    "long": ((1, 300_000), 1),
    "down": (POINTS, 0),
    "across": (COLUMNS, 0),
    "channels": ((1, 21, 128, 128), 1),
    "middle": ((2000, 40, 4), 1),
}


def along_axes() -> Cases:
    cases: Cases = {}
    for label, (shape, axis) in AXES.items():
        x = fed(*shape)
        for name in ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2", "ReduceLogSumExp"):
            # One number is no test of anything, so a second row goes with a long one.
            cases[f"{name}-{label}"] = ([fed(2, 150_000) if label == "long" else x, ints(axis)], {})
        cases[f"ArgMax-{label}"] = ([fed(2, 150_000) if label == "long" else x], {"axis": axis})
        for name in ("Softmax", "LogSoftmax", "Hardmax", "LpNormalization"):
            cases[f"{name}-{label}"] = ([x], {"axis": axis})
        cases[f"CumSum-{label}"] = ([x, np.array(axis)], {})
        cases[f"TopK-{label}"] = ([x, ints(2)], {"axis": axis})
        cases[f"Concat-{label}"] = ([x, fed(*shape, seed=1)], {"axis": axis})
        cases[f"Gather-{label}"] = ([x, picks(shape[axis], shape[axis])], {"axis": axis})
        indices = picks(shape[axis], *shape)
        cases[f"GatherElements-{label}"] = ([x, indices], {"axis": axis})
        cases[f"Slice-{label}"] = ([x, ints(1), ints(shape[axis]), ints(axis)], {})
        pads = [int(at == axis) for at in range(len(shape))] * 2
        cases[f"Pad-{label}"] = ([x, ints(*pads)], {})
        cases[f"Tile-{label}"] = ([x, ints(*(1 + pad for pad in pads[: len(shape)]))], {})
        factors = [size if at == axis else 1 for at, size in enumerate(shape)]
        cases[f"Mul-{label}"] = ([x, fed(*factors, seed=1)], {})
    for label in ("short", "tens", "long"):
        shape = AXES[label][0]
        terms: list[Operand] = [normal(shape[1]), normal(shape[1], seed=1)]
        cases[f"LayerNormalization-{label}"] = ([fed(*shape), *terms], {})
    return cases


def window(*size: int, stride: int = 1, **more: object) -> Attributes:
    pads = [taps // 2 if stride < taps else 0 for taps in size] * 2
    return {"kernel_shape": size, "strides": [stride] * len(size), "pads": pads, **more}


def pools() -> Cases:
    windows = {
        "wide": (GREY, window(31, 31)),
        "grey": (GREY, window(3, 3)),
        "photo": (PHOTO, window(2, 2, stride=2)),
        "pyramid": ((1, 256, 20, 20), window(13, 13)),
        "small": (SMALL_MAPS, window(3, 3)),
        "patches": (PHOTO, window(16, 16, stride=16)),
        "signal": (SIGNAL, window(5, stride=2)),
        "volume": (VOLUME, window(3, 3, 3, stride=2)),
    }
    cases: Cases = {
        f"{name}-{label}": ([fed(*shape)], attributes)
        for name in ("MaxPool", "AveragePool")
        for label, (shape, attributes) in windows.items()
    }
    for label, shape in {"indices": (1, 64, 56, 56), "photo-indices": PHOTO}.items():
        cases[f"MaxPool-{label}"] = ([fed(*shape)], window(2, 2, stride=2, storage_order=0))
    cases["MaxPool-bytes"] = ([fed_as(np.uint8, *PHOTO)], window(3, 3, stride=2))
    for name in ("GlobalAveragePool", "GlobalMaxPool"):
        cases |= {f"{name}-photo": ([fed(*PHOTO)], {}), f"{name}-small": ([fed(*SMALL_MAPS)], {})}
    return cases


def conv(shape: tuple[int, ...], outputs: int, *size: int, stride: int = 1, group: int = 1) -> Case:
    kernel = weights(outputs, shape[1] // group, *size)
    return [fed(*shape), kernel, normal(outputs)], window(*size, stride=stride, group=group)


def convolutions() -> Cases:
    doubling: Attributes = {"strides": [2, 2], "pads": [1] * 4}
    return {
        "Conv-grey": conv(GREY, 1, 5, 5),
        "Conv-blur": conv(PHOTO, 3, 7, 7, group=3),
        "Conv-colours": conv(PHOTO, 3, 1, 1),
        "Conv-to-photo": conv((1, 32, 128, 128), 3, 3, 3),
        "Conv-to-mask": conv((1, 32, 128, 128), 1, 1, 1),
        "Conv-patches": conv(PHOTO, 96, 16, 16, stride=16),
        "Conv-signal": conv((1, 1, 64_000), 64, 10, stride=5),
        "Conv-sequence": conv((1, 64, 4000), 64, 7),
        "Conv-depthwise-sequence": conv((1, 256, 1000), 256, 31, group=256),
        "Conv-volume": conv(VOLUME, 8, 3, 3, 3),
        "Conv-pixel": conv((1, 960, 1, 1), 240, 1, 1),
        "ConvTranspose-to-photo": ([fed(1, 32, 64, 64), weights(32, 3, 4, 4)], doubling),
        "ConvTranspose-sequence": ([fed(1, 128, 500), weights(128, 64, 16)], {"strides": [8]}),
    }


def products() -> Cases:
    shapes = {
        "tiny": ((1000, 8, 8), (1000, 8, 8)),
        "rotations": ((10_000, 3, 3), (10_000, 3, 3)),
        "transforms": ((10_000, 4, 4), (10_000, 4, 1)),
        "points": (POINTS, (3, 3)),
        "covariance": (COLUMNS, POINTS),
        "row": ((1, 1024), (1024, 1024)),
        "column": ((1024, 1024), (1024, 1)),
        "outer": ((1024, 1), (1, 1024)),
        "heads": ((32, 1, 1000), (32, 1000, 64)),
        "large": ((2048, 2048), (2048, 2048)),
    }
    cases: Cases = {f"MatMul-{n}": ([fed(*a), fed(*b, seed=1)], {}) for n, (a, b) in shapes.items()}
    types: dict[str, type[np.generic]] = {"f64": np.float64, "i32": np.int32, "i64": np.int64}
    for label, dtype in types.items():
        sides: list[Operand] = [fed_as(dtype, 256, 256, seed=seed) for seed in range(2)]
        cases[f"MatMul-{label}"] = (sides, {})
    cases["Gemm-transposed"] = ([fed(512, 256), fed(384, 512, seed=1)], {"transA": 1, "transB": 1})
    cases["Einsum-dots"] = ([fed(*POINTS), fed(*POINTS, seed=1)], {"equation": "nd,nd->n"})
    for name, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        for label, hidden in (("long", 128), ("narrow", 16)):
            matrices = [weights(gates * hidden, hidden)[None]] * 2
            cases[f"{name}-{label}"] = ([fed(1000, 1, hidden), *matrices], {"hidden_size": hidden})
    return cases


def resized(shape: tuple[int, ...], *size: int, **attributes: object) -> Case:
    return [smooth(*shape), None, None, ints(*shape[: -len(size)], *size)], attributes


def images() -> Cases:
    cases: Cases = {
        "Resize-thumbnail": resized((1, 3, 3000, 4000), 224, 224, mode="linear"),
        "Resize-antialiased": resized((1, 3, 750, 1000), 224, 224, mode="linear", antialias=1),
        "Resize-cubic": resized(PHOTO, 224, 224, mode="cubic"),
        "Resize-nearest": resized((1, 64, 40, 40), 80, 80, mode="nearest"),
        "Resize-nearest-down": resized((1, 3, 1080, 1920), 224, 224, mode="nearest"),
        "Resize-mask": resized((1, 1, 64, 64), 1024, 1024, mode="linear"),
        "Resize-small": resized(SMALL_MAPS, 14, 14, mode="linear"),
        "Resize-signal": resized(SIGNAL, 220_500, mode="linear"),
        "Resize-interleaved": resized((1, 480, 640, 3), 224, 224, 3, mode="linear"),
        "GridSample-photo": ([fed(*PHOTO), Fed(normal(1, 256, 256, 2) / 2)], {}),
        "DepthToSpace-photo": ([fed(1, 27, 128, 128)], {"blocksize": 3, "mode": "CRD"}),
        "SpaceToDepth-photo": ([fed(*PHOTO)], {"blocksize": 2}),
        "Transpose-to-planes": ([fed(1, 384, 384, 3)], {"perm": [0, 3, 1, 2]}),
        "Transpose-to-pixels": ([fed(*PHOTO)], {"perm": [0, 2, 3, 1]}),
        "Transpose-tiny": ([fed(20_000, 4, 4)], {"perm": [0, 2, 1]}),
        "Transpose-pairs": ([fed(256, 256, 2)], {"perm": [1, 0, 2]}),
        "Transpose-large": ([fed(2048, 2048)], {}),
        "Slice-flip": ([fed(*PHOTO), ints(-1), ints(-999), ints(3), ints(-1)], {}),
        "RoiAlign-photo": (
            [fed(*PHOTO), Fed(boxes(20) * 6), picks(1, 20)],
            {"output_height": 64, "output_width": 64},
        ),
    }
    for label, shape in IMAGES.items():
        x, terms = fed(*shape), [positive(shape[1], seed=seed) for seed in range(4)]
        cases[f"BatchNormalization-{label}"] = ([x, *terms], {})
        cases[f"InstanceNormalization-{label}"] = ([x, *terms[:2]], {})
        cases[f"LRN-{label}"] = ([x], {"size": 3})
        cases[f"PRelu-{label}"] = ([x, positive(shape[1], 1, 1)], {})
        cases[f"Pad-{label}"] = ([x, ints(0, 0, 1, 1, 0, 0, 1, 1)], {"mode": "edge"})
    return cases


def others() -> Cases:
    rows = Fed(np.random.default_rng(0).permutation(100_000)[:30_000, None])
    return {
        "Add-outer": ([fed(100_000, 1), fed(1, 3, seed=1)], {}),
        "Add-i64": ([fed_as(np.int64, 512, 512), fed_as(np.int64, 512, seed=1)], {}),
        "Add-f64": ([fed_as(np.float64, 512, 512), fed_as(np.float64, 512, seed=1)], {}),
        "Pow-cube": ([fed(512, 512), floats(3)], {}),
        "Where-short": ([Fed(normal(100_000, 1) > 0), fed(*POINTS), floats(0)], {}),
        "Expand-short": ([fed(100_000, 1), ints(*POINTS)], {}),
        "ReduceSum-i64": ([fed_as(np.int64, 512, 512), ints(1)], {}),
        "ReduceSum-f64": ([fed_as(np.float64, 512, 512), ints(1)], {}),
        "ReduceMax-i32": ([fed_as(np.int32, 512, 512), ints(1)], {}),
        "ReduceSum-apart": ([fed(64, 32, 16, 8), ints(0, 2)], {}),
        "TopK-sort": ([fed(1, 30_000), ints(30_000)], {}),
        "GatherND-points": ([fed(512, 512), picks(512, 50_000, 2)], {}),
        "ScatterND-points": ([fed(*POINTS), rows, fed(30_000, 3, seed=1)], {}),
        "ScatterElements-short": ([fed(*POINTS), shuffled(*POINTS), fed(*POINTS)], {"axis": 1}),
        "OneHot-short": ([picks(3, 100_000), np.array(3), floats(0, 1)], {}),
        "NonZero-sparse": ([Fed(normal(1, 300_000) > 3)], {}),
        "Trilu-tiny": ([fed(20_000, 4, 4)], {}),
        "DFT-odd": ([fed(100, 400, 1)], {"onesided": 1}),
        "DFT-long": ([fed(1, 65_536, 2)], {}),
    }


CASES = along_axes() | pools() | convolutions() | products() | images() | others()
