"""Decoding in ONNX Runtime, with no copy of the cache that the file does not ask for."""

from pathlib import Path

import numpy as np
import onnxruntime

from compare.worker import onnxruntime_session
from decoders.feeds import Signature, next_cache, present
from tensor_files import Array


class Decoder:
    def __init__(self, folder: Path, threads: int) -> None:
        self.session = onnxruntime_session(onnxruntime, folder / "model.onnx", threads)
        self.signature = Signature(self.session, folder)
        self.outputs = [output.name for output in self.session.get_outputs()]

    def reset(self, mask: Array, room: int) -> None:
        batch, length = mask.shape
        self.mask = np.pad(mask, [(0, 0), (0, room - length)], constant_values=1)
        self.length = 0
        self.cache = self.signature.empty_cache(batch, room * self.signature.can_share)
        if self.signature.can_share:
            self.binding = self.session.io_binding()
            self.binding.bind_output("logits")
            for name, array in self.cache.items():
                # Zeros that were never written have no pages yet.
                array[:, :, :room] = 0
                buffer = onnxruntime.OrtValue.ortvalue_from_numpy(array)
                self.binding.bind_ortvalue_input(name, buffer)
                self.binding.bind_ortvalue_output(present(name), buffer)

    def feed(self, ids: Array) -> Array:
        self.length += ids.shape[1]
        inputs = self.signature.inputs(ids, self.mask[:, : self.length])
        if self.signature.can_share:
            for name, array in inputs.items():
                self.binding.bind_cpu_input(name, array)
            self.binding.bind_output("logits")
            self.session.run_with_iobinding(self.binding)
            logits = self.binding.get_outputs_as_ortvaluevector()[0].numpy()
        else:
            # The arrays that go in and come out are views of ONNX Runtime's tensors.
            values = self.session.run(self.outputs, inputs | self.cache)
            outputs = dict(zip(self.outputs, values, strict=True))
            logits, self.cache = outputs["logits"], next_cache(self.cache, outputs)
        return np.asarray(logits)[:, -1]
