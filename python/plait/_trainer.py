"""`Trainer`, which fine-tunes a model's file."""

from __future__ import annotations  # or help() would spell out every alias

import inspect
import operator
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plait import _core
from plait._arrays import Array, TensorInfo, conform, with_batch
from plait._errors import InvalidArgumentError
from plait._options import Option, options_help, settings_for
from plait._source import ExternalData, PathLike, encoded_path, existing_path

Arrays: TypeAlias = Array | Sequence[ArrayLike | None] | Mapping[str, ArrayLike]


class Trainer:
    """A TFLite, circle or ONNX model whose weights learn, a batch at a time.

    A call that raises leaves the weights as they were. Calls from several threads take turns.

    loss: "cross_entropy", on logits or after a softmax; or "squared_error"
    optimizer: "sgd", with `momentum`; or "adam", with `betas` and `epsilon`
    layers: what learns: by default every weight; or so many of the last layers; or a list of names.
        A name is a weight's, in which * and ? are wildcards, or else a layer's, such as "fc" for
        "fc.weight" and "fc.bias".
    frozen: names of the same kind, for what is then left out
    class_axis: the outputs' axis of classes, where the shapes and a softmax leave it in doubt
    external_data: the files that an ONNX model may read: "own", or any in its "folder"
    """

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]

    def __init__(
        self,
        model: PathLike,
        *,
        loss: Literal["cross_entropy", "squared_error"] = "cross_entropy",
        optimizer: Literal["sgd", "adam"] = "sgd",
        learning_rate: float = 0.001,
        momentum: float = 0.0,
        betas: tuple[float, float] = (0.9, 0.999),
        epsilon: float = 1e-8,
        layers: int | str | Iterable[str] | None = None,
        frozen: str | Iterable[str] = (),
        class_axis: int | None = None,
        external_data: ExternalData = "own",
        **options: Option,
    ) -> None:
        if isinstance(model, bytes | bytearray | memoryview):
            raise InvalidArgumentError("a Trainer takes the path of a model, not its content")
        if unknown := options.keys() - {key.replace("-", "_") for key, _ in _core.options()}:
            raise InvalidArgumentError(f"there is no setting {min(unknown)!r}; see help(Trainer)")
        recipe = {
            "loss": str(loss),
            "optimizer": str(optimizer),
            "learning_rate": float(learning_rate),
            "momentum": float(momentum),
            "beta1": float(betas[0]),
            "beta2": float(betas[1]),
            "epsilon": float(epsilon),
            "class_axis": None if class_axis is None else operator.index(class_axis),
        }
        choice = *_choice(layers), [frozen] if isinstance(frozen, str) else list(frozen)
        self._native = _core.Trainer.open(
            existing_path(model), external_data, recipe, *choice, settings_for(options)
        )
        self._turn = threading.Lock()
        self.inputs, self.outputs = (
            tuple(TensorInfo._of(*tensor) for tensor in tensors)
            for tensors in self._native.model().edges(None)
        )

    def __repr__(self) -> str:
        return f"<plait.Trainer after {self.steps} steps>"

    def step(self, inputs: Arrays, targets: Arrays) -> float:
        """Update the weights once, and return the batch's mean loss from before that.

        Each argument is a list in the model's order, a mapping from names, or a lone array. Where
        the file fixes an input's first axis, any multiple of it will do. An output without a target
        takes no part in the loss. For cross_entropy, a target holds the indices of the classes, or
        else rows of probabilities such as one-hot ones.

        It raises RunError if the loss or a gradient is not finite. The first batch of each shape is
        compiled, and an operator without a gradient raises UnsupportedError then.
        """
        return self._run(inputs, targets, learns=True)

    def evaluate(self, inputs: Arrays, targets: Arrays) -> float:
        """The loss alone, without an update."""
        return self._run(inputs, targets, learns=False)

    def predictions(self) -> list[Array]:
        """The model's outputs in the latest `step` or `evaluate`."""
        with self._turn:
            return self._native.outputs()

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """A copy of each weight that learns, in the order of their use."""
        with self._turn:
            return self._native.weights()

    @property
    def steps(self) -> int:
        """How many updates there have been."""
        return self._native.steps()

    @property
    def learning_rate(self) -> float:
        """It may be set between steps."""
        return self._native.learning_rate()

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        with self._turn:
            self._native.set_learning_rate(float(rate))

    def save(self, path: PathLike) -> None:
        """Write the model's file with the new weights, in the format that it came in."""
        with self._turn:
            self._native.save(encoded_path(path))

    def save_checkpoint(self, path: PathLike) -> None:
        """Write all that training has changed, with the optimizer's state and the learning rate."""
        with self._turn:
            self._native.save_checkpoint(encoded_path(path))

    def load_checkpoint(self, path: PathLike) -> None:
        """Go on exactly where a trainer with the same layers and optimizer had got to."""
        with self._turn:
            self._native.load_checkpoint(existing_path(path))

    def _run(self, inputs: Arrays, targets: Arrays, *, learns: bool) -> float:
        given = _in_order(inputs, self.inputs, "input")
        arrays = [_input(value, tensor) for value, tensor in zip(given, self.inputs, strict=True)]
        labels = [_target(value) for value in _in_order(targets, self.outputs, "target")]
        with self._turn:
            return self._native.run(arrays, labels, learns)


Trainer.__doc__ = inspect.cleandoc(Trainer.__doc__ or "") + options_help()


def _choice(layers: int | str | Iterable[str] | None) -> tuple[int, list[str]]:
    if layers is None:
        return 0, []
    if isinstance(layers, str):
        return 0, [layers]
    count, names = (0, list(layers)) if isinstance(layers, Iterable) else (layers, [])
    if operator.index(count) < 1 and not names:
        raise InvalidArgumentError(f"layers is {layers!r}, so nothing would learn")
    return min(operator.index(count), 2**31), names


def _in_order(values: Arrays, tensors: Sequence[TensorInfo], role: str) -> list[ArrayLike | None]:
    names = [tensor.name for tensor in tensors]
    if isinstance(values, Mapping):
        if unknown := [name for name in values if name not in names]:
            raise InvalidArgumentError(f"got a {role} for {unknown[0]!r}; the model has {names}")
        return [values.get(name) for name in names]
    listed: list[ArrayLike | None] = list(values) if isinstance(values, Sequence) else [values]
    if len(listed) > len(names):
        raise InvalidArgumentError(
            f"got {len(listed)} {role}s; expected a list with one array for each of {names}"
        )
    return listed + [None] * (len(names) - len(listed))


def _input(value: ArrayLike | None, tensor: TensorInfo) -> Array:
    role = f"input {tensor.name!r}"
    if value is None:
        raise InvalidArgumentError(f"{role} is missing")
    return with_batch(conform(value, tensor, role), tensor)


def _target(value: ArrayLike | None) -> Array | None:
    if value is None:
        return None
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise InvalidArgumentError(f"a target is {array.dtype}; expected integers or floats")
    return np.require(array, np.int64 if array.dtype.kind in "iu" else np.float32, ["C", "A"])
