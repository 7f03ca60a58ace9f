"""Whether plait's outputs agree with the peer's: the time of a wrong answer means nothing."""

from collections.abc import Sequence

import numpy as np

from bench.runtime import Array, ModelInfo, Precision

FLOAT_TOLERANCE = 1e-3
# Rounding differences grow through a quantized network: on real models LiteRT's own kernel sets
# differ by up to 0.22. This catches a broken network; the tight tests are those of each operator.
QUANTIZED_TOLERANCE = 0.3

# Differences this small pass whatever the size of the values.
_FLOAT_NOISE = 1e-6
_QUANTIZED_STEPS = 2


def mismatch(got: Sequence[Array], want: Sequence[Array], info: ModelInfo) -> str | None:
    """Say what disagrees, if anything does."""
    if len(got) != len(want):
        return f"{len(got)} outputs, expected {len(want)}"
    tolerance = FLOAT_TOLERANCE if info.precision == Precision.FLOAT else QUANTIZED_TOLERANCE
    for index, (ours, theirs, output) in enumerate(zip(got, want, info.outputs, strict=True)):
        if _type_of(ours) != _type_of(theirs):
            return f"output {index} is {_type_of(ours)}, expected {_type_of(theirs)}"
        error = _error(ours.astype(np.float64), theirs.astype(np.float64), output.zero_point)
        if not error <= tolerance:  # written so that NaN fails
            return f"output {index} has a relative error of {error:.3g}, allowed {tolerance:g}"
    return None


def _type_of(values: Array) -> str:
    return f"{values.dtype}{list(values.shape)}"


def _error(got: Array, want: Array, zero_point: int | None) -> float:
    """The relative L2 error; for indices, which have no distance, the share that differ."""
    difference = np.abs(got - want)
    if difference.max(initial=0) <= (_FLOAT_NOISE if zero_point is None else _QUANTIZED_STEPS):
        return 0
    if zero_point is None and _is_whole(got) and _is_whole(want):
        return float(np.mean(got != want))
    size = float(np.linalg.norm(want - (zero_point or 0)))
    return float(np.linalg.norm(difference)) / size if size else np.inf


def _is_whole(values: Array) -> bool:
    return np.array_equal(values, np.round(values))
