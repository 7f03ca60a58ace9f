"""plait.convert."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from plait import _core
from plait._source import Bytes, ExternalData, PathLike, encoded_path


def convert(
    model: PathLike | Bytes,
    output: PathLike,
    *,
    shapes: Mapping[str, int | Sequence[int]] | Sequence[Sequence[int]] = (),
    custom_libraries: PathLike | Sequence[PathLike] = (),
    external_data: ExternalData = "own",
) -> None:
    """Write `model` as a TFLite file at fixed shapes, or as circle if `output` ends in ".circle".

    shapes: those of the inputs, in order or by name, or the lengths of named dimensions. An open
        batch that is given no length becomes 1.
    custom_libraries: shared libraries of custom operators, which tell the shapes of their results
    external_data: the files that an ONNX model may read: "own", or any in its "folder"
    """
    named = shapes.items() if isinstance(shapes, Mapping) else [("", each) for each in shapes]
    lengths = [(name, np.atleast_1d(shape).tolist()) for name, shape in named]
    if isinstance(custom_libraries, str | os.PathLike):
        custom_libraries = [custom_libraries]
    with tempfile.TemporaryDirectory(prefix="plait-") as scratch:
        if isinstance(model, bytes | bytearray | memoryview):
            content, model = model, Path(scratch, "model")
            model.write_bytes(content)
        paths = [encoded_path(each) for each in (model, output, *custom_libraries)]
        _core.convert(paths[0], paths[1], lengths, paths[2:], external_data)
