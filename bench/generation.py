"""Greedy generation with a decoder's key-value cache, for models with Optimum's tensor names."""

from collections.abc import Sequence

import numpy as np

from bench.runtime import Array, ModelInfo, Session

# More lengths than a Session remembers, so that no step finds a Plan from the generation before.
TOKENS = 40

Feed = dict[str, Array]


def is_decoder(info: ModelInfo) -> bool:
    """Whether each step's outputs give all that the next step needs."""
    inputs, outputs = ({tensor.name for tensor in side} for side in (info.inputs, info.outputs))
    cache = {name for name in inputs if name.startswith("past_key_values.")}
    return (
        bool(cache)
        and inputs - cache - {"position_ids"} == {"input_ids", "attention_mask"}
        and outputs >= {"logits", *map(_successor, cache)}
    )


class Generation:
    """A run is the whole generation, in one session, from the first step's inputs."""

    def __init__(self, session: Session, info: ModelInfo, inputs: Sequence[Array]) -> None:
        self._session = session
        self._first = {it.name: values for it, values in zip(info.inputs, inputs, strict=True)}
        self._output_names = [tensor.name for tensor in info.outputs]
        self._logits: list[Array] = []

    def run(self) -> None:
        inputs, self._logits = self._first, []
        for _ in range(TOKENS):
            results = self._session.call(list(inputs.values()))
            outputs = dict(zip(self._output_names, results, strict=True))
            self._logits.append(outputs["logits"])
            inputs = next_feed(inputs, outputs)

    def outputs(self) -> list[Array]:
        """Each step's logits, and then the tokens."""
        return [*self._logits, np.hstack([_likeliest(logits) for logits in self._logits])]


def next_feed(inputs: Feed, outputs: Feed) -> Feed:
    return {name: _next_input(name, values, outputs) for name, values in inputs.items()}


def _next_input(name: str, previous: Array, outputs: Feed) -> Array:
    match name:
        case "input_ids":
            return _likeliest(outputs["logits"]).astype(previous.dtype)
        case "attention_mask":
            return np.hstack([previous, np.ones_like(previous[:, :1])])
        case "position_ids":
            return np.add(previous[:, -1:], 1)
    return outputs[_successor(name)]


def _likeliest(logits: Array) -> Array:
    return np.asarray(logits[:, -1:].argmax(axis=-1))


def _successor(cache_input: str) -> str:
    return cache_input.replace("past_key_values", "present", 1)
