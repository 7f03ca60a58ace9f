"""`load_decoder`, and the decoder that it gives."""

from __future__ import annotations  # or help() would spell out every alias

import inspect
import operator
import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plait import _core
from plait._errors import InvalidArgumentError, RunError
from plait._options import Option, options_help, settings_for
from plait._source import Bytes, ExternalData, PathLike, open_source


class Decoder:
    """One sequence of tokens on a language model, from `load_decoder`.

    A call that raises leaves it as it was. Calls from several threads take turns.
    """

    def __init__(self, program: _core.Program, context: int | None, seed: int | None) -> None:
        self._program = program
        self._native = program.decoder(0 if context is None else _whole("context", context, 1))
        self._turn = threading.Lock()
        self._cancellation = _core.Cancellation()
        self._process = os.getpid()
        self.seed(secrets.randbits(64) if seed is None else seed)

    def __repr__(self) -> str:
        return f"<plait.Decoder at {self.position} of {self.context} tokens>"

    @property
    def context(self) -> int:
        """The most tokens that it can hold."""
        return self._native.context()

    @property
    def vocabulary(self) -> int:
        """How many different tokens there are."""
        return self._native.vocabulary()

    @property
    def position(self) -> int:
        """How many tokens it holds."""
        return self._native.position()

    def feed(self, tokens: ArrayLike) -> NDArray[np.float32]:
        """Append the tokens, and return the logits for the one that comes next."""
        array = self._token_array(tokens)
        with self._alone():
            self._cancellation = _core.Cancellation()
            return self._native.feed(array, self._cancellation)

    def sample(self, *, temperature: float = 1.0, top_k: int = 0, top_p: float = 1.0) -> int:
        """Draw a token by the logits of the latest `feed`. It is not fed.

        temperature: divides the logits; 0 takes the likeliest token
        top_k: keeps only so many of the likeliest; 0 keeps all
        top_p: then keeps the fewest that together have this share of the probability
        """
        with self._alone():
            return self._native.sample(float(temperature), _whole("top_k", top_k), float(top_p))

    def seed(self, seed: int) -> None:
        """Make `sample` draw the same tokens from the same logits again."""
        with self._alone():
            self._native.seed(_whole("seed", seed))

    def rewind(self, position: int) -> None:
        """Keep only so many of the first tokens. The next `feed` goes on from there."""
        with self._alone():
            self._native.rewind(_whole("position", position))

    def reset(self) -> None:
        """Forget all tokens."""
        self.rewind(0)

    def cancel(self) -> None:
        """Make a `feed` that another thread has begun raise CancelledError."""
        self._cancellation.request()

    def clone(self, *, context: int | None = None, seed: int | None = None) -> Decoder:
        """An empty decoder that shares this one's weights, and by default has as long a context."""
        return Decoder(self._program, self.context if context is None else context, seed)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if os.getpid() != self._process and (self._turn.locked() or self._program.uses_device()):
            raise RunError("the decoder did not survive the fork; load it again")
        self._process = os.getpid()
        with self._turn:
            yield

    def _token_array(self, tokens: ArrayLike) -> NDArray[np.int32]:
        given = np.atleast_1d(np.asarray(tokens))
        if given.ndim > 1 or (given.size > 0 and given.dtype.kind not in "iu"):
            kind = f"{given.dtype}{list(given.shape)}"
            raise InvalidArgumentError(f"the tokens are {kind}; expected a list of integers")
        array = given.astype(np.int32)
        if (wrapped := given[array != given]).size > 0:
            raise InvalidArgumentError(
                f"the token {wrapped[0]} is out of range for a vocabulary of {self.vocabulary}"
            )
        return array


def load_decoder(
    model: PathLike | Bytes,
    *,
    context: int | None = None,
    seed: int | None = None,
    external_data: ExternalData = "own",
    **options: Option,
) -> Decoder:
    """Open and compile a GGUF language model or an ONNX decoder, from its path or its bytes.

    context: the most tokens that it can hold; by default 4,096, or fewer if a GGUF file says so
    seed: for `sample`; by default a random one
    external_data: the files that an ONNX model may read: "own", or any in its "folder"
    """
    program = open_source(model, external_data).model.compile(settings_for(options))
    return Decoder(program, context, seed)


load_decoder.__doc__ = inspect.cleandoc(load_decoder.__doc__ or "") + options_help()


def _whole(name: str, value: int, least: int = 0) -> int:
    number = operator.index(value)
    if not least <= number < 2**64:
        raise InvalidArgumentError(f"{name} is {number}; expected {least} to 2**64 - 1")
    return number
