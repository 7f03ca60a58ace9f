"""Whether plait's outputs agree with the peer's: the time of a wrong answer means nothing."""

from collections.abc import Sequence

import numpy as np

from bench.runtime import Array, ModelInfo, Precision

FLOAT_TOLERANCE = 1e-3
# Rounding differences grow through a quantized network: on real models LiteRT's own kernel sets
# differ by up to 0.22. This catches a broken network; the tight tests are those of each operator.
QUANTIZED_TOLERANCE = 0.3
# A rival gets more room, so that it is not left out of a race for its approximate functions.
RIVAL_TOLERANCE = 2e-3
# For a float model that is computed with 16-bit products.
NARROW_TOLERANCE = 0.06

# Differences this small pass whatever the size of the values.
_FLOAT_NOISE = 1e-6
_QUANTIZED_STEPS = 2


def mismatch(
    got: Sequence[Array],
    want: Sequence[Array],
    info: ModelInfo,
    float_tolerance: float = FLOAT_TOLERANCE,
) -> str | None:
    """Say what disagrees, if anything does. Outputs beyond those of `info` are not quantized."""
    if reason := type_mismatch(got, want):
        return reason
    tolerance = float_tolerance if info.precision == Precision.FLOAT else QUANTIZED_TOLERANCE
    zero_points = {index: output.zero_point for index, output in enumerate(info.outputs)}
    for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        error = _error(ours.astype(np.float64), theirs.astype(np.float64), zero_points.get(index))
        if not error <= tolerance:  # written so that NaN fails
            return f"output {index} has a relative error of {error:.3g}, allowed {tolerance:g}"
    return None


def in_types_of(got: Sequence[Array], want: Sequence[Array]) -> list[Array]:
    """For a runtime that narrows integers, or gives a scalar an axis."""
    if [values.size for values in got] != [values.size for values in want]:
        return list(got)
    return [a.astype(b.dtype).reshape(b.shape) for a, b in zip(got, want, strict=True)]


def type_mismatch(got: Sequence[Array], want: Sequence[Array]) -> str | None:
    if len(got) != len(want):
        return f"{len(got)} outputs, expected {len(want)}"
    for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        if _type_of(ours) != _type_of(theirs):
            return f"output {index} is {_type_of(ours)}, expected {_type_of(theirs)}"
    return None


def relative_error(got: Array, want: Array) -> float:
    """In the L2 norm."""
    exact = want.astype(np.float64)
    difference, size = float(np.linalg.norm(got - exact)), float(np.linalg.norm(exact))
    if size == 0:
        return 0 if difference == 0 else np.inf
    return difference / size


def _type_of(values: Array) -> str:
    return f"{values.dtype}{list(values.shape)}"


def _error(got: Array, want: Array, zero_point: int | None) -> float:
    """The relative L2 error; for indices, which have no distance, the share that differ."""
    largest = np.abs(got - want).max(initial=0)
    if largest <= (_FLOAT_NOISE if zero_point is None else _QUANTIZED_STEPS):
        return 0
    if zero_point is None and _is_whole(got) and _is_whole(want):
        return float(np.mean(got != want))
    return relative_error(got - (zero_point or 0), want - (zero_point or 0))


def _is_whole(values: Array) -> bool:
    return np.array_equal(values, np.round(values))
