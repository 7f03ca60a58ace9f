"""A tensor of a TFLite file, in the dictionaries by which LiteRT describes one."""

from typing import TYPE_CHECKING, Any

import numpy as np

from plait._arrays import Array, Shape

if TYPE_CHECKING:
    from plait._core import FileTensor

Details = dict[str, Any]

# What LiteRT reports for the types that NumPy lacks.
_STAND_INS: dict[str, type[np.generic]] = {
    "string": np.bytes_,
    "int2": np.int8,
    "int4": np.int8,
    "uint4": np.uint8,
}


def scalar_type(tensor: "FileTensor") -> type[np.generic]:
    name = tensor["type"]
    return _STAND_INS.get(name) or np.sctypeDict.get(name, np.object_)


def details_of(tensor: "FileTensor", index: int, shape: Shape) -> Details:
    scales = tensor["scales"]
    zero_points = tensor["zero_points"] if scales else []
    if len(zero_points) < 2:
        zero_points = (zero_points or [0]) * len(scales)
    return {
        "name": tensor["name"],
        "index": index,
        "shape": _integers(shape),
        "shape_signature": _integers(tensor["shape_signature"] or shape),
        "dtype": scalar_type(tensor),
        "quantization": (scales[0], zero_points[0]) if len(scales) == 1 else (0.0, 0),
        "quantization_parameters": {
            "scales": np.array(scales, np.float32),
            "zero_points": _integers(zero_points),
            "quantized_dimension": tensor["quantized_axis"] if scales else 0,
            "block_size": tensor["block_size"],
        },
        "sparsity_parameters": _sparsity_of(tensor) if tensor["levels"] else {},
    }


def _sparsity_of(tensor: "FileTensor") -> Details:
    levels = [
        {"format": 1, "array_segments": _integers(segments), "array_indices": _integers(indices)}
        if is_compressed
        else {"format": 0, "dense_size": size}
        for is_compressed, size, segments, indices in tensor["levels"]
    ]
    blocks = {"block_map": _integers(tensor["block_map"])} if tensor["block_map"] else {}
    return {
        "traversal_order": _integers(tensor["traversal_order"]),
        **blocks,
        "dim_metadata": levels,
    }


def _integers(values: list[int] | Shape) -> Array:
    return np.array(values, np.int64).astype(np.int32)
