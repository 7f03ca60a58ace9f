"""The peers beside a format's own. Each runs in a process of its own, which it may well crash."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from multiprocessing.connection import Connection
from tempfile import TemporaryDirectory
from typing import Any

from bench.cases import Case
from bench.runtime import Array, RefusedError, Rival
from bench.timing import median_ms, wait_until_idle

_PATIENCE_SECONDS = 600


class Entrant:
    """A rival that has run a case once. Whatever becomes of it, it raises RefusedError."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self.outputs: list[Array] = self._answer()

    def median_ms(self, seconds: float) -> float:
        wait_until_idle()
        return float(self._answer(seconds))

    def _answer(self, request: float | None = None) -> Any:
        try:
            if request is not None:
                self._pipe.send(request)
            if not self._pipe.poll(_PATIENCE_SECONDS):
                raise RefusedError(f"it gave no answer in {_PATIENCE_SECONDS} s")
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise RefusedError("it crashed") from error
        if isinstance(answer, RefusedError):
            raise answer
        return answer


@contextmanager
def enter(rival: Rival, case: Case) -> Iterator[Entrant]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with ours, TemporaryDirectory() as folder:
        process = context.Process(target=_serve, args=(theirs, rival, case, folder))
        process.start()
        theirs.close()  # so that the pipe ends with the process
        try:
            yield Entrant(ours)
        finally:
            process.kill()
            process.join()


def _serve(pipe: Connection, rival: Rival, case: Case, folder: str) -> None:
    """Each answer waits until this process's threads sleep. What it prints or writes is lost."""
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    try:
        with chdir(folder), case.open(rival) as work:
            work.run()
            answer: object = work.outputs()
            while True:
                wait_until_idle()
                pipe.send(answer)
                answer = median_ms(work.run, pipe.recv())
    except Exception as error:  # the wheels' errors have no nearer base
        pipe.send(RefusedError(f"{type(error).__name__}: {error}"))
