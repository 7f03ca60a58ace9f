"""A compiled model that any thread may run, also in a child of fork().

Without state, each run borrows an idle session, so threads run side by side. With state there is
one session, and they take turns.
"""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from plait import _core
from plait._arrays import Array, Shape
from plait._custom import CustomOps, Kernels
from plait._errors import Error, RunError
from plait._source import PathLike, Source

if TYPE_CHECKING:
    from typing_extensions import Self

_Result = TypeVar("_Result")
# Each keeps its working memory, which a burst of threads should not leave behind for good.
_MOST_IDLE_SESSIONS = max(4, os.cpu_count() or 1)


class Engine:
    """`entry`, below, is a signature's position, or None for the main graph."""

    def __init__(
        self,
        source: Source,
        settings: dict[str, bytes],
        custom_ops: CustomOps,
        libraries: Sequence[PathLike],
    ) -> None:
        """Takes over `source`. Compiles nothing yet."""
        self.source = source
        self._settings = settings
        self._custom_ops = dict(custom_ops)
        self._libraries = [Path(library).absolute() for library in libraries]
        self._kernels = Kernels(custom_ops)
        for name, kernel in self._kernels.by_name.items():
            source.model.add_kernel(name, kernel)
        for library in self._libraries:
            source.model.load_kernels(bytes(library))
        self._has_state = source.model.has_state()
        self.stream = 0  # the cudaStream_t that runs wait for; set before the first
        self._forget_program()

    def __reduce__(self) -> tuple[type["Self"], tuple[Any, ...]]:
        # A copy, or a clone in the same pickle would come back to take over the same source.
        return type(self), (replace(self.source), self._settings, self._custom_ops, self._libraries)

    @property
    def needs_reset(self) -> bool:
        """Whether a failed run or a fork may have left the state in doubt."""
        return self._last_run_failed or self._state_is_lost

    def compile(self) -> None:
        self._call(self._compiled)

    def clone(self) -> "Self":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin._forget_sessions()
        if not self._has_state:
            twin._idle = self._idle
        return twin

    def forecast(self, entry: int | None, shapes: list[Shape]) -> list[Shape | None]:
        return self._call(lambda: self._compiled().forecast(entry, shapes))

    def run(
        self, entry: int | None, arrays: list[Array], cancellation: _core.Cancellation | None = None
    ) -> list[Array]:
        cancellation = cancellation or _core.Cancellation()
        try:
            self._cancellations.add(cancellation)
            return self._call(self._run, entry, arrays, cancellation)
        finally:
            self._cancellations.discard(cancellation)

    def cancel(self) -> None:
        for cancellation in self._cancellations.copy():
            cancellation.request()

    def reset(self) -> None:
        if self._has_state:
            self._call(self._reset)

    def reset_recurrent_state(self, entry: int | None) -> None:
        self._call(self._reset_recurrent_state, entry)

    def release_memory(self, *, keeps_plans: bool = False) -> None:
        self._call(self._release_memory, keeps_plans)

    def after_fork(self) -> None:
        """A GPU driver is lost in a fork, and so are threads, with whatever they had locked."""
        if self._uses_device or self._calls:
            state_is_lost = self._has_state and self._has_run
            self._forget_program()
            self._state_is_lost = state_is_lost

    def _forget_program(self) -> None:
        self._program: _core.Program | None = None
        self._uses_device = False
        self._calls: list[None] = []  # an item for each in progress, here or in a clone
        self._forget_sessions()

    def _forget_sessions(self) -> None:
        self._idle: deque[_core.Session] = deque(maxlen=_MOST_IDLE_SESSIONS)
        self._cancellations: set[_core.Cancellation] = set()  # one for each run in progress
        self._turn: AbstractContextManager[Any] = (
            threading.Lock() if self._has_state else nullcontext()
        )
        self._has_run: bool = False
        self._state_is_lost = False
        self._last_run_failed = False
        _engines.add(self)

    def _call(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        self._kernels.refuse_reentry()
        calls = self._calls
        calls.append(None)
        try:
            with self._turn:
                return work(*arguments)
        except Error as error:
            if (failure := self._kernels.failures.behind(error)) is error:
                del failure  # or the traceback would keep this frame, and it the traceback
                raise
        finally:
            calls.pop()
        raise failure  # out here, so that it keeps its own cause and context

    def _compiled(self) -> _core.Program:
        if self._program is None:
            program = self.source.model.compile(self._settings)
            self._kernels.failures.raise_any_exit()
            self._uses_device = program.uses_device()
            self._program = program
        return self._program

    def _run(
        self, entry: int | None, arrays: list[Array], cancellation: _core.Cancellation
    ) -> list[Array]:
        if self._state_is_lost:
            raise RunError("the model's state did not survive the fork; reset it first")
        try:
            session = self._idle.pop()
        except IndexError:
            session = self._compiled().session()
            session.set_stream(self.stream)
        try:
            self._has_run = self._last_run_failed = True
            outputs = session.run(entry, arrays, cancellation)
            self._last_run_failed = False
            return outputs
        finally:
            self._idle.append(session)

    def _release_memory(self, keeps_plans: bool) -> None:
        if not self._has_state:
            self._idle.clear()
        elif self._idle:
            self._idle[0].release_memory()
        if self._program is not None and not keeps_plans:
            self._program.release_memory()

    def _reset(self) -> None:
        self._has_run = self._state_is_lost = self._last_run_failed = False
        for session in self._idle:
            session.reset()

    def _reset_recurrent_state(self, entry: int | None) -> None:
        for session in self._idle:
            session.reset_recurrent_state(entry)


_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


def _after_fork() -> None:
    for engine in list(_engines):
        engine.after_fork()


os.register_at_fork(after_in_child=_after_fork)
