"""How closely a network's outputs must follow ONNX Runtime's."""

from pathlib import Path

import numpy as np

from runner import Outcome, Verdict, judge, largest
from tensor_files import Array, Tensors

# Kokoro feeds the phases of a spectrum to its layers. They wrap, so the least rounding error gives
# another waveform, and in 8 bits another duration.
BY_SPECTRUM = ("kokoro", "kokoro-int8")
MAX_DECIBELS = 3.0
MAX_STRETCH = 0.05
FRAME = 512


def tolerance(model: Path) -> float:
    """The error allowed in a network's output, as a share of its largest element.

    In 8 bits, a sum that lands on the other side of a tie is a whole step off, and the layers after
    it spread that to the size of the quantisation's own noise. The `-int4` file has 8-bit
    activations too. Vocoders magnify errors, so that ONNX Runtime differs from itself by 1e-4 on
    Piper and by 8e-3 on Kokoro without its phases.
    """
    kinds = {"int8": 0.15, "int4": 0.15, "f16": 0.02, "piper": 1e-3, "phaseless": 0.02}
    return kinds.get(model.name.split("-")[-1], 1e-4)


def octave_levels(waveform: Array) -> Array:
    """The decibels of each octave in its louder frames. The very loudest may be bursts."""
    frames = np.lib.stride_tricks.sliding_window_view(waveform.ravel(), FRAME)[:: FRAME // 2]
    power = np.abs(np.fft.rfft(frames * np.hanning(FRAME))) ** 2
    octaves = np.add.reduceat(power, 2 ** np.arange(1, 8), axis=1)
    return np.asarray(10 * np.log10(np.quantile(octaves, 0.75, axis=0)))


def judge_sound(got: Array, want: Array) -> Outcome:
    if abs(got.size / want.size - 1) > MAX_STRETCH:
        return Outcome(Verdict.WRONG, f"{got.size} samples, expected {want.size}")
    decibels = np.abs(octave_levels(got) - octave_levels(want)).max()
    detail = f"octaves within {decibels:.1f} dB, {got.size} samples for {want.size}"
    return Outcome(Verdict.PASSED if decibels <= MAX_DECIBELS else Verdict.WRONG, detail)


def judge_network(model: Path, actual: Tensors, expected: Tensors, allowed: float) -> Outcome:
    """`allowed` is a share of each output's largest element."""
    if model.name in BY_SPECTRUM:
        return judge_sound(*actual.values(), *expected.values())
    outcome = judge(actual, expected, lambda want: allowed * largest(want))
    if outcome.verdict != Verdict.PASSED:
        return outcome
    filled = {name: it for name, it in expected.items() if it.size}
    error = max(largest(actual[name] - it) / largest(it) for name, it in filled.items())
    return Outcome(Verdict.PASSED, f"error {error:.1e}")
