"""ONNX Runtime's interface. Where a test takes `ort`, it must also pass on ONNX Runtime itself."""

import json
import queue
import subprocess
import sys
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_array_equal

import acl_ml
import models
from models import node, value

FEED = {"a": np.array([1, 2], np.float32), "b": np.array([3, 5], np.float32)}
SUM, PRODUCT = [4, 7], [3, 10]

onnxruntime.disable_telemetry_events()
on_both = pytest.mark.parametrize("ort", [acl_ml, onnxruntime], ids=["acl", "onnxruntime"])


@on_both
def test_a_model_is_loaded_from_bytes_or_any_path(ort: Any, tmp_path: Path) -> None:
    path = tmp_path / "modèle.onnx"
    path.write_bytes(models.arithmetic())
    for source in (path, str(path), path.read_bytes()):
        session = ort.InferenceSession(source, disabled_optimizers=["ConstantFolding"])
        assert_array_equal(session.run(None, FEED), [SUM, PRODUCT])


@on_both
def test_outputs_come_in_the_order_of_their_names(ort: Any) -> None:
    session = ort.InferenceSession(models.arithmetic())
    for _ in range(2):
        assert_array_equal(session.run(["product", "sum"], FEED), [PRODUCT, SUM])
        assert_array_equal(session.run(output_names=("product",), input_feed=FEED), [PRODUCT])
        assert_array_equal(session.run([], {"a": [1, 2], "b": [3.0, 5.0]}), [SUM, PRODUCT])


def test_an_output_may_be_named_twice_and_the_feed_may_be_any_mapping() -> None:
    session = acl_ml.InferenceSession(models.arithmetic())
    assert_array_equal(session.run(["sum", "sum"], MappingProxyType(FEED)), [SUM, SUM])


@on_both
def test_inputs_and_outputs_are_described(ort: Any) -> None:
    shape: list[int | str | None] = ["batch", None, 3]
    cast = node("Cast", ["x"], ["y"], to=onnx.TensorProto.DOUBLE)
    file = models.file_of([cast], [value("x", shape)], [value("y", shape, onnx.TensorProto.DOUBLE)])
    session = ort.InferenceSession(file)
    described = [(a.name, a.type, a.shape) for a in session.get_inputs() + session.get_outputs()]
    assert described == [("x", "tensor(float)", shape), ("y", "tensor(double)", shape)]
    assert ort.InferenceSession(models.identity()).get_inputs()[0].shape == []


@on_both
def test_metadata_is_the_files(ort: Any) -> None:
    model = onnx.load_from_string(models.identity())
    model.producer_name, model.domain, model.doc_string = "tool", "org.example", "Does nothing."
    model.model_version = 7
    onnx.helper.set_model_props(model, {"rate": "16000"})
    meta = ort.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version) == ("tool", "org.example", 7)
    assert (meta.graph_name, meta.description) == ("graph", "Does nothing.")
    assert meta.custom_metadata_map == {"rate": "16000"}


@on_both
def test_the_cpu_stands_in_for_other_providers(ort: Any) -> None:
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(models.identity(), providers=providers)
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert "CPUExecutionProvider" in ort.get_available_providers()
    assert ort.get_device() == "CPU"


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_onnx_runtimes_attributes_and_defaults(name: str) -> None:
    ours, theirs = getattr(acl_ml, name)(), getattr(onnxruntime, name)()
    for attribute in dir(theirs):
        default = None if attribute.startswith("_") else getattr(theirs, attribute)
        if default is not None and not callable(default):
            assert getattr(ours, attribute) == getattr(default, "value", default), attribute


def test_the_version_is_that_of_the_interface() -> None:
    assert acl_ml.__version__ == onnxruntime.__version__
    assert acl_ml.acl_version in acl_ml.get_build_info()


@on_both
def test_config_entries_are_kept(ort: Any) -> None:
    options = ort.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    kept = ort.InferenceSession(models.identity(), options).get_session_options()
    assert kept.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    with pytest.raises(RuntimeError):
        options.get_session_config_entry("absent")


@pytest.mark.parametrize("threads", [1, 3])
def test_the_thread_count_takes_effect(threads: int) -> None:
    options = acl_ml.SessionOptions(intra_op_num_threads=threads)
    assert acl_ml.InferenceSession(models.identity(), options).threads == threads


def test_the_optimisation_level_takes_effect() -> None:
    nodes = [node("Sin", ["x"], ["p"]), node("Sin", ["x"], ["q"]), node("Div", ["p", "q"], ["y"])]
    file = models.file_of(nodes, [value("x", [1])], [value("y", [1])])

    def steps(level: acl_ml.GraphOptimizationLevel) -> int:
        options = acl_ml.SessionOptions(graph_optimization_level=level)
        return len(acl_ml.InferenceSession(file, options).profile(None, {"x": [1]}).steps)

    levels = acl_ml.GraphOptimizationLevel
    assert steps(levels.ORT_ENABLE_BASIC) < steps(levels.ORT_DISABLE_ALL)


def test_a_seed_repeats_random_numbers() -> None:
    noise = node("RandomNormalLike", ["x"], ["y"])
    file = models.file_of([noise], [value("x", [4])], [value("y", [4])])

    def draw(seed: int) -> Any:
        acl_ml.set_seed(seed)
        return acl_ml.InferenceSession(file).run(None, {"x": [0] * 4})[0].tolist()

    assert draw(1) == draw(1) != draw(-2)


@on_both
def test_external_data_may_come_from_memory(ort: Any) -> None:
    graph = models.graph([node("Add", ["x", "w"], ["y"])], [value("x", [2])], [value("y", [2])])
    weights = graph.initializer.add(name="w", data_type=models.FLOAT, dims=[2])
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="w.bin")
    options, contents = ort.SessionOptions(), FEED["b"].tobytes()
    options.add_external_initializers_from_files_in_memory(["w.bin"], [contents], [len(contents)])
    session = ort.InferenceSession(models.model(graph).SerializeToString(), options)
    assert_array_equal(session.run(None, {"x": FEED["a"]}), [SUM])


@on_both
def test_a_trace_has_an_event_for_each_node_of_each_run(ort: Any, tmp_path: Path) -> None:
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "trace")
    session = ort.InferenceSession(models.arithmetic(), options)
    for _ in range(2):
        assert_array_equal(session.run(None, FEED), [SUM, PRODUCT])
    path = Path(session.end_profiling())
    names = [event["name"] for event in json.loads(path.read_bytes())]
    assert path.parent == tmp_path
    assert (names.count("model_run"), names.count("times_kernel_time")) == (2, 2)


def test_a_profile_has_only_the_steps_that_its_outputs_need() -> None:
    profile = acl_ml.InferenceSession(models.arithmetic()).profile(["product"], FEED)
    assert_array_equal(profile.outputs, [PRODUCT])
    assert [(step.node, step.outputs) for step in profile.steps] == [("times", ["f32[2]"])]
    assert "'times'" in str(profile)


@on_both
def test_ort_values_go_in_and_come_out(ort: Any) -> None:
    feed = {name: ort.OrtValue.ortvalue_from_numpy(array) for name, array in FEED.items()}
    [result] = ort.InferenceSession(models.arithmetic()).run_with_ort_values(["sum"], feed)
    assert feed["a"].data_ptr() == FEED["a"].ctypes.data
    assert (result.shape(), result.data_type(), result.element_type()) == ([2], "tensor(float)", 1)
    assert_array_equal(result.numpy(), SUM)


@on_both
def test_a_binding_reads_and_writes_the_callers_memory(ort: Any) -> None:
    session = ort.InferenceSession(models.arithmetic())
    binding, product = session.io_binding(), np.zeros(2, np.float32)
    binding.bind_cpu_input("a", FEED["a"])
    binding.bind_input("b", "cpu", 0, np.float32, [2], FEED["b"].ctypes.data)
    binding.bind_output("product", "cpu", 0, np.float32, [2], product.ctypes.data)
    binding.bind_output("sum")
    session.run_with_iobinding(binding)
    assert_array_equal(product, PRODUCT)
    assert_array_equal(binding.copy_outputs_to_cpu(), [PRODUCT, SUM])


def test_an_asynchronous_run_reports_outputs_or_an_error() -> None:
    session = acl_ml.InferenceSession(models.arithmetic())
    calls: queue.Queue[Any] = queue.Queue()
    session.run_async(["sum"], FEED, lambda *call: calls.put(call), "mine")
    outputs, data, error = calls.get()
    assert (outputs[0].tolist(), data, error) == (SUM, "mine", "")
    session.run_async(None, {}, lambda *call: calls.put(call), None)
    assert "is missing" in calls.get()[2]


def test_it_can_be_imported_under_onnx_runtimes_name() -> None:
    program = """
import sys, acl_ml
sys.modules["onnxruntime"] = acl_ml
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
print(InvalidArgument is acl_ml.InvalidArgument)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"
