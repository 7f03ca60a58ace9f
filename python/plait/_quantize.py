"""plait.quantize.

It runs the package's own `plait quantize`, which holds the decoders of pictures and sounds. So both
write the same file from the same samples, and the memory of calibration is given back at the end.
"""

import json
import os
import re
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plait import _core
from plait._errors import BY_STATUS, InvalidArgumentError, RunError
from plait._options import Option, settings_for
from plait._source import Bytes, PathLike, existing_path

Scheme: TypeAlias = Literal[
    "int8", "int16", "weights-int8", "weights-int4", "float16", "uint8", "weights-int16"
]
Sample: TypeAlias = PathLike | ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]

_WRONG_USAGE = 2


@dataclass(frozen=True)
class LayerLoss:
    """The error that quantizing one layer causes. `QuantizationReport.layers` lists these."""

    layer: str
    """The layer's description, such as "operator 3 (CONV_2D)"."""
    error: float | None
    """The model's error when only this layer is quantized. If there are no calibration samples, it
    is the error of the layer's weights."""
    written_as: str
    """How the new file stores the layer: the name of a scheme, or "float32"."""


@dataclass(frozen=True)
class QuantizationReport:
    """The result of `plait.quantize`, which compares the new model with the original."""

    bytes_before: int
    """The size of the original model in bytes."""
    bytes_after: int
    """The size of the new file in bytes."""
    median_ms_before: float | None
    """The original model's median latency in milliseconds, or None if it could not be timed."""
    median_ms_after: float | None
    """The new model's median latency in milliseconds, or None if it could not be timed."""
    samples: int
    """The number of calibration samples."""
    error: float | None
    """The error of the worst output over all samples, or None if there are no samples. For a float
    output it is `norm(quantized - float) / norm(float)`. For an integer output it is the fraction
    of values that differ."""
    layers: list[LayerLoss]
    """The error that each layer causes, with the worst layer first."""
    inputs: dict[str, tuple[int, ...]]
    """The shape of each input of the new file, by name."""
    notes: list[str]
    """Remarks that qualify the figures, such as the reason why a file did not shrink."""


def quantize(
    model: PathLike | Bytes,
    output: PathLike,
    *,
    to: Scheme = "int8",
    calibrate: PathLike | Iterable[Sample] | None = None,
    max_error: float | None = None,
    integer_io: bool = False,
    shapes: Mapping[str, int | Sequence[int]] | None = None,
    progress: bool = False,
    **options: Option,
) -> QuantizationReport:
    """Quantize a float TFLite, circle or ONNX model, write the result, and report the error.

    Raises InvalidArgumentError for a wrong argument or sample, and otherwise fails as
    `plait.convert` does. docs/quantizing.md is the guide.

    model: The path or the bytes of the model.
    output: The TFLite file to write. It is a circle file if the name ends in ".circle".
    to: The quantization scheme. Schemes that quantize activations, such as "int8" and "int16", need
        calibration samples.
    calibrate: The calibration samples. Schemes that quantize activations need at least 4. Give a
        folder of pictures, sounds or arrays, or an iterable of samples. Each sample is a path or an
        array, or for a model with several inputs, a list or a dictionary of arrays.
    max_error: A limit on the error, as a fraction below 1. plait raises the precision of the worst
        layers until the model meets it. If only the float model would, the call fails.
    integer_io: Whether to quantize the inputs and outputs too. By default they stay float.
    shapes: The inputs' shapes, or the lengths of named dimensions, by name. By default the shapes
        come from the samples.
    progress: Whether to show a progress bar and notes on standard error. Otherwise notes are issued
        as Python warnings.
    options: `normalize`, or `mean` and `std`, for pictures, and any option of `plait.load`.
    """
    with tempfile.TemporaryDirectory(prefix="plait-") as scratch:
        if isinstance(model, bytes | bytearray | memoryview):
            content, model = model, Path(scratch, "model")
            model.write_bytes(content)
        existing_path(model)
        names = {}
        if calibrate is not None and not isinstance(calibrate, str | os.PathLike):
            samples, calibrate = calibrate, Path(scratch, "calibrate")
            names = _save_samples(samples, calibrate)
        names |= {scratch + os.sep: "", "--shape:": "shapes:"}
        limit = None if max_error is None else str(max_error)
        settings = settings_for(
            {"to": to, "output": output, "calibrate": calibrate, "max_error": limit, **options}
        )
        flags = [f"--{key}={os.fsdecode(value)}" for key, value in settings.items()]
        for name, shape in (shapes or {}).items():
            flags.append(f"--shape={name}={'x'.join(map(str, np.atleast_1d(shape)))}")
        if integer_io:
            flags.append("--integer-io")
        fields = _run_command([*flags, "--", os.fspath(model)], progress, names)
    layers = [LayerLoss(**each) for each in fields.pop("layers")]
    inputs = {each["name"]: tuple(each["shape"]) for each in fields.pop("inputs")}
    return QuantizationReport(**fields, layers=layers, inputs=inputs)


def _save_samples(samples: Iterable[Sample], folder: Path) -> dict[str, str]:
    """They are read several times over, and a generator gives them only once.

    Returns the caller's name for each file.
    """
    folder.mkdir()
    if isinstance(samples, Mapping):  # of a stack for each input
        return {_save_arrays(samples, folder / "stacks.npz"): "calibrate"}
    names = {}
    for index, sample in enumerate(samples):
        if isinstance(sample, str | os.PathLike):
            path = Path(sample)
            if not path.exists():
                raise InvalidArgumentError(f"calibrate[{index}]: there is no file '{path}'")
            link = folder / f"{index:09}{path.suffix}"
            link.symlink_to(path.resolve())
            names[str(link)] = str(path)
        else:
            names[_save_arrays(sample, folder / f"{index:09}.npz")] = f"calibrate[{index}]"
    if not names:
        raise InvalidArgumentError("there are no samples: `calibrate` is empty")
    return names


def _save_arrays(sample: Sample, path: Path) -> str:
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in _arrays_by_name(sample).items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, np.asarray(array), allow_pickle=False)
    return str(path)


def _arrays_by_name(sample: Any) -> Mapping[str, ArrayLike]:
    if isinstance(sample, Mapping):
        return sample
    is_several = isinstance(sample, list | tuple) and any(hasattr(each, "shape") for each in sample)
    return {f"arr_{i}": each for i, each in enumerate(sample if is_several else [sample])}


def _for_caller(message: str, names: Mapping[str, str]) -> str:
    """The command names flags and temporary files, where the caller gave keywords and samples."""
    for path, name in names.items():
        message = message.replace(path, name)
    return re.sub(r"^--([a-z-]+):", lambda flag: flag[1].replace("-", "_") + ":", message)


def _run_command(
    arguments: list[str], shows_progress: bool, names: Mapping[str, str]
) -> dict[str, Any]:
    if any("\0" in each for each in arguments):
        raise InvalidArgumentError("a path or an option cannot hold a null character")
    done = subprocess.run(
        [Path(_core.__file__).with_name("plait"), "quantize", "--json", *arguments],
        stdout=subprocess.PIPE,
        stderr=None if shows_progress else subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    lines = (done.stderr or "").splitlines()
    notes = [_for_caller(line.removeprefix("plait: "), names) for line in lines]
    if done.returncode == _WRONG_USAGE:
        raise InvalidArgumentError(notes[0] if notes else "wrong arguments")
    if not done.stdout:
        raise RunError(notes[-1] if notes else f"quantizing ended with status {done.returncode}")
    fields: dict[str, Any] = json.loads(done.stdout)
    if done.returncode != 0:
        raise BY_STATUS[fields["status"]](_for_caller(fields["message"], names))
    for note in notes:
        warnings.warn(note.removeprefix("note: "), stacklevel=3)
    return fields
