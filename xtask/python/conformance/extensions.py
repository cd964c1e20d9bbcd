"""Cases for what ONNX's node tests leave out: ONNX Runtime's operators, and small element types."""

from collections.abc import Iterator

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper

from conformance.expressions import Call
from models.export import normal
from models.node import Fed, fed, ints, positive
from tensor_files import Array

Cases = Iterator[tuple[str, Call]]
Operands = tuple[Fed | Array | None, ...]

SCALE = np.array(0.05, np.float32)


def codes(dtype: type, *shape: int, seed: int = 0) -> Array:
    """Integers of the type's whole range."""
    limits = ml_dtypes.iinfo(dtype)
    values = np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape)
    return np.asarray(values).astype(dtype)


def words(*values: object) -> Fed:
    return Fed(np.array(values, np.int32))


def fused() -> Cases:
    x, bias = fed(2, 3, 8), normal(8, seed=1)
    yield "gelu", Call("ms.Gelu", x)
    yield "bias_gelu", Call("ms.BiasGelu", x, bias)
    yield "fast_gelu", Call("ms.FastGelu", x)
    yield "fast_gelu_bias", Call("ms.FastGelu", x, bias)
    yield "skip_norm", Call("ms.SkipLayerNormalization", x, x, bias, bias, outputs=4)
    yield "quick_gelu", Call("ms.QuickGelu", x)
    yield "fused_matmul", Call("ms.FusedMatMul", x, normal(5, 8), transB=1, alpha=0.5)
    yield "fused_matmul_vector", Call("ms.FusedMatMul", x, fed(8), transB=1)
    a, b = fed(4, 2, 3, 5), fed(6, 2, 3, 4, seed=1)
    flags = {"transA": 1, "transB": 1, "transBatchA": 1, "transBatchB": 1}
    yield "fused_matmul_batch", Call("ms.FusedMatMul", a, b, **flags)
    image, filters = fed(1, 3, 6, 6), normal(8, 3, 3, 3, seed=2)
    for name, parameters in [("Relu", 0), ("LeakyRelu", 1), ("Clip", 2), ("HardSigmoid", 2)]:
        conv = Call("ms.FusedConv", image, filters, bias, fed(1, 8, 4, 4), activation=name)
        conv.attributes |= {"activation_params": [0.25, 0.75][:parameters]} if parameters else {}
        yield f"fused_conv_{name}", conv
    for name in ("Tanh", "LeakyRelu"):
        gemm = Call("ms.FusedGemm", fed(3, 5), normal(8, 5), bias, transB=1, activation=name)
        gemm.attributes |= {"activation_alpha": 0.3} if name == "LeakyRelu" else {}
        yield f"fused_gemm_{name}", gemm


def attention() -> Cases:
    x, weights, bias = fed(2, 4, 6), normal(6, 24, seed=1) / 2, normal(24, seed=2)
    masks = {
        "none": None,
        "ends": words(4, 2),
        "ends_and_starts": words(4, 3, 1, 0),
        "flags": words([1, 1, 1, 0], [0, 1, 1, 1]),
        "one_flag": words([1]),
        "rows": Fed(np.tril(np.ones((2, 4, 4), np.int32))),
    }
    for name, mask in masks.items():
        yield f"attention_{name}", Call("ms.Attention", x, weights, bias, mask, num_heads=2)
    widths, addend = [6, 6, 12], fed(1, 2, 4, 4)
    operands = (x, weights, bias, None, None, addend)
    yield "attention_widths", Call("ms.Attention", *operands, num_heads=2, qkv_hidden_sizes=widths)
    past, mask = fed(2, 2, 2, 3, 4, seed=3), words(7, 6)
    for name, cache in [("past", (mask, past)), ("first", ())]:
        options = {"num_heads": 2, "unidirectional": 1, "scale": 0.3}
        yield (
            f"attention_{name}",
            Call("ms.Attention", x, weights, bias, *cache, outputs=2, **options),
        )
    for name, shape in [("one_scale", ()), ("scales", (24,))]:
        factors = (Fed(codes(np.uint8, 2, 4, 6)), codes(np.int8, 6, 24), bias, Fed(SCALE / 4))
        zeros = (Fed(codes(np.uint8)), codes(np.int8, *shape, seed=1) // 8)
        rest = (positive(*shape) / 200, masks["flags"], *zeros)
        yield f"qattention_{name}", Call("ms.QAttention", *factors, *rest, num_heads=2)


def embeddings() -> Cases:
    ids, segments = words([3, 0, 9], [1, 1, 2]), words([0, 1, 1], [1, 0, 0])
    mask, shapes = words([1, 1, 0], [1, 1, 1]), [(10, 8), (5, 8), (2, 8), (8,), (8,)]
    tables = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    yield "embed", Call("ms.EmbedLayerNormalization", ids, segments, *tables, mask, outputs=3)
    others: Operands = (*tables[:2], None, *tables[3:], None, words([4, 0, 2]))
    yield "embed_positions", Call("ms.EmbedLayerNormalization", ids, None, *others, outputs=2)
    quantized = [codes(np.uint8, *shape, seed=seed) for seed, shape in enumerate(shapes)]
    scales = [positive(seed=seed) / 50 for seed in range(5)]
    zeros = [codes(np.uint8, seed=seed) for seed in range(5)]
    operands: Operands = (ids, segments, *quantized, mask, *scales, *zeros)
    yield "qembed", Call("ms.QEmbedLayerNormalization", *operands, outputs=2)


def integer_products() -> Cases:
    a, a_zero = Fed(codes(np.uint8, 2, 3, 20)), Fed(codes(np.uint8))
    for name, shape, each in [
        ("one", (20, 5), ()),
        ("columns", (20, 5), (5,)),
        ("batches", (2, 20, 5), (2, 1, 5)),
    ]:
        b, zeros, scales = (
            codes(np.uint8, *shape),
            codes(np.uint8, *each, seed=1),
            positive(*each) / 99,
        )
        for kind in ("constant", "fed"):
            right = [Fed(it) if kind == "fed" else it for it in (b, scales, zeros)]
            label = f"{name}_{kind}"
            yield f"matmul_integer_{label}", Call("MatMulInteger", a, right[0], a_zero, right[2])
            linear = Call("QLinearMatMul", a, SCALE, a_zero, *right, SCALE * 8, codes(np.uint8))
            yield f"qlinear_matmul_{label}", linear.within(1)
            operands: Operands = (a, right[0], Fed(SCALE), right[1], a_zero, right[2], normal(5))
            yield f"matmul_to_float_{label}", Call("ms.MatMulIntegerToFloat", *operands)
            dynamic = Call("ms.DynamicQuantizeMatMul", fed(2, 3, 20), *right, normal(5))
            yield f"dynamic_matmul_{label}", dynamic
    rows = (a, codes(np.int8, 20, 5), positive(3, 1), SCALE)
    yield "matmul_to_float_rows", Call("ms.MatMulIntegerToFloat", *rows)
    square = (a, codes(np.int8, 20, 3), Fed(positive(3)), SCALE)
    yield "matmul_to_float_listed", Call("ms.MatMulIntegerToFloat", *square)

    left, steps = (
        (Fed(codes(np.uint8, 3, 20)), SCALE, codes(np.uint8)),
        codes(np.int16, 5).astype(np.int32),
    )
    matrix = (codes(np.int8, 5, 20), positive(5) / 99, np.zeros(5, np.int8))
    yield "qgemm_floats", Call("ms.QGemm", *left, *matrix, steps[:, None].T, transB=1, alpha=0.5)
    yield "qgemm", Call("ms.QGemm", *left, *matrix, steps, SCALE * 8, left[2], transB=1).within(1)
    for name, each in [("one_scale", (2,)), ("scales", (2, 16))]:
        weights = (codes(np.int8, 2, 6, 16), codes(np.int8, 2, 4, 16, seed=1), normal(2, 32))
        parameters = (positive(*each) / 500, np.zeros(each, np.int8)) * 2
        operands = (fed(5, 3, 6), *weights, None, None, None, None, *parameters)
        lstm = Call("ms.DynamicQuantizeLSTM", *operands, hidden_size=4, direction="bidirectional")
        # ONNX Runtime rounds the activations, and acl does not.
        yield f"dynamic_lstm_{name}", lstm.within(0.01)


def qlinear() -> Cases:
    for dtype in (np.uint8, np.int8):
        a = (Fed(codes(dtype, 2, 4, 5, 6)), SCALE, codes(dtype, seed=1))
        b = (Fed(codes(dtype, 2, 4, 5, 6, seed=2)), SCALE / 2, codes(dtype, seed=3))
        result, window = (
            (SCALE * 2, codes(dtype, seed=4)),
            {"kernel_shape": [3, 2], "pads": [1, 0, 1, 0]},
        )
        shares = (np.array(1 / 256, np.float32), np.array(np.iinfo(dtype).min, dtype))
        calls = {
            "add": Call("ms.QLinearAdd", *a, *b, *result),
            "add_broadcast": Call("ms.QLinearAdd", *a, codes(dtype, 6), *b[1:], *result),
            "mul": Call("ms.QLinearMul", *a, *b, *result),
            "sigmoid": Call("ms.QLinearSigmoid", *a, *shares),
            "leaky_relu": Call("ms.QLinearLeakyRelu", *a, *result, alpha=0.2),
            "softmax": Call("ms.QLinearSoftmax", *a, *shares, axis=1, opset=13),
            "softmax_flat": Call("ms.QLinearSoftmax", *a, *shares, axis=2, opset=11),
            "concat": Call("ms.QLinearConcat", *result, *a, *b, axis=1),
            "where": Call("ms.QLinearWhere", Fed(normal(5, 6) > 0), *a, *b, *result),
            "max_pool": Call("ms.NhwcMaxPool", a[0], kernel_shape=[3, 2], strides=[1, 2]),
        }
        filters = (codes(np.int8, 3, 6, 2, 2), SCALE / 40, np.zeros((), np.int8))
        calls["conv"] = Call("ms.QLinearConv", *a, *filters, *result, channels_last=1)
        for last in (0, 1):
            average = Call("ms.QLinearAveragePool", *a, *result, channels_last=last)
            average.attributes |= window
            calls[f"average_{last}"] = average
            calls[f"global_{last}"] = Call(
                "ms.QLinearGlobalAveragePool", *a, *result, channels_last=last
            )
        for name, call in calls.items():
            yield f"qlinear_{name}_{dtype.__name__}", call.within(1)


def blocks() -> Cases:
    x, sizes = fed(3, 80), {"K": 80, "N": 7, "block_size": 32}
    for bits in (2, 4, 8):
        weights = (codes(np.uint8, 7, 3, 4 * bits), normal(7, 3, seed=1))
        zeros = codes(np.uint8, 7, -(-3 * bits // 8), seed=2)
        groups = np.random.default_rng(0).integers(0, 3, 96, np.int32)
        rests = {"bare": (), "zeros": (zeros,)} | ({"groups": (None, groups)} if bits == 4 else {})
        for name, rest in rests.items():
            yield (
                f"nbits_{bits}_{name}",
                Call("ms.MatMulNBits", x, *weights, *rest, bits=bits, **sizes),
            )
        table = (codes(np.uint8, 9, 6 * bits), Fed(ints(8, 0, -2)), normal(9, 3))
        for name, rest in {"bare": (), "zeros": (codes(np.uint8, 9, zeros.shape[1]),)}.items():
            yield (
                f"table_{bits}_{name}",
                Call("ms.GatherBlockQuantized", *table, *rest, bits=bits, block_size=16),
            )
    for kind in (0, 1):
        for depth in (128, 80, 21):
            weights = (codes(np.uint8, -(-7 * depth // 2)), positive(-(-7 * depth // 64)))
            options = {"K": depth, "N": 7, "block_size": 64, "quant_type": kind}
            yield (
                f"bnb4_{kind}_{depth}",
                Call("ms.MatMulBnb4", fed(3, depth), *weights, **options),
            )


def small_integers() -> Cases:
    for dtype in (ml_dtypes.int4, ml_dtypes.uint4, np.uint8):
        name = dtype.__name__
        for label, zeros in [("bare", None), ("zeros", codes(dtype, 3, 7, seed=1))]:
            operands = (codes(dtype, 75, 7), normal(3, 7), zeros)
            weights = Call("DequantizeLinear", *operands, axis=0, block_size=32)
            yield f"blocked_{name}_{label}", Call("MatMul", fed(2, 75), weights)
            turned = (None if it is None else it.T for it in operands)
            weights = Call("DequantizeLinear", *turned, axis=1, block_size=32)
            yield (
                f"blocked_gemm_{name}_{label}",
                Call("Gemm", fed(2, 75), weights, normal(7), transB=1),
            )
    for dtype in (ml_dtypes.int4, ml_dtypes.uint4):
        name, picks = dtype.__name__, Fed(ints(2, 0, -1))
        for width, axis in [(40, 0), (41, 0), (40, 1)]:
            for label, zeros in [("bare", None), ("zeros", codes(dtype, 9, 3, seed=1))]:
                table = (codes(dtype, 9, width), picks, normal(9, 3), zeros)
                gather = Call("ms.GatherBlockQuantized", *table, gather_axis=axis, block_size=16)
                yield f"table_{name}_{width}_{axis}_{label}", gather
    for dtype in (ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2):
        parameters = (positive(5) / 8, codes(dtype, 5))
        rounded = Call("QuantizeLinear", fed(3, 5, 7), *parameters)
        yield f"round_trip_{dtype.__name__}", Call("DequantizeLinear", rounded, *parameters)
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        cast = Call("Cast", Fed(np.arange(-20, 20, dtype=np.int32)), to=to)
        yield f"cast_{dtype.__name__}", Call("Cast", cast, to=TensorProto.INT32)


def small_floats() -> Cases:
    # Every tie of every format, and what is just beside it.
    ties = (np.arange(1, 33)[:, None] * 2.0 ** np.arange(-20, 14)).astype(np.float32)
    numbers = np.stack([ties, ties * np.float32(1.001), ties * np.float32(-0.999)])
    for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"):
        dtype = np.dtype(getattr(ml_dtypes, f"float8_{name}"))
        values = Call("Cast", np.arange(256, dtype=np.uint8).view(dtype), to=TensorProto.FLOAT)
        yield f"decode_{name}", Call("Div", values, Fed(np.ones(1, np.float32))).within(1e-30)
        # Without saturation, ONNX Runtime departs from the specification just beyond the range.
        cast = Call("Cast", Fed(numbers), to=helper.np_dtype_to_tensor_dtype(dtype))
        yield f"cast_{name}", cast.within(1e-30)
        weights = Call("DequantizeLinear", normal(20, 5).astype(dtype), positive(5))
        yield f"weights_{name}", Call("MatMul", fed(3, 20), weights)
        parameters = (positive(3) / 200, np.zeros(3, dtype))
        rounded = Call("QuantizeLinear", fed(3, 5, 7), *parameters, axis=-3)
        yield f"round_trip_{name}", Call("DequantizeLinear", rounded, *parameters, axis=0)
        table = (normal(9, 40).astype(dtype), Fed(ints(2, 0)), positive(9, 3))
        yield f"table_{name}", Call("ms.GatherBlockQuantized", *table, block_size=16)


FAMILIES = (
    fused,
    attention,
    embeddings,
    integer_products,
    qlinear,
    blocks,
    small_integers,
    small_floats,
)
