"""The parts of the benchmark, each for one model at one thread count. Outputs are checked first."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from bench.agreement import mismatch
from bench.cases import load_inputs, model_name
from bench.generation import Generation, is_decoder
from bench.runtime import Array, ModelInfo, Peer, Precision, RefusedError, Runtime, Work
from bench.start_up import first_result
from bench.timing import Rounds, alternate, cpu_ms_while_sleeping, time_runs

BATCH = 10
SPIN_SECONDS = 0.1  # thread pools spin for a while after a run
IDLE_SECONDS = 1.0

_REASON_LENGTH = 160  # it goes into a table's cell


class Part(StrEnum):
    SPEED = "speed"
    START_UP = "start-up"
    BATCH = "batch"
    IDLE = "idle"


@dataclass(frozen=True)
class Measured:
    part: Part
    model: str
    threads: int
    precision: Precision
    costs: dict[str, Rounds]  # plait's and the peer's; for the batch part, one input's and many's
    input_set: str = ""


@dataclass(frozen=True)
class LeftOut:
    part: Part
    model: str
    threads: int
    reason: str
    mismatch: bool  # otherwise one side refused the model
    input_set: str = ""

    @property
    def is_plaits_fault(self) -> bool:
        """A refusal's reason begins with the name of the runtime that gave it."""
        return self.mismatch or self.reason.startswith("plait")


Result = Measured | LeftOut


class _MismatchError(Exception):
    pass


@dataclass(frozen=True)
class _Case:
    model: Path
    info: ModelInfo
    inputs: Sequence[Array]
    threads: int

    @contextmanager
    def open(self, runtime: Runtime) -> Iterator[Work]:
        with runtime.open(self.model, self.inputs, self.threads) as session:
            yield Generation(session, self.info, self.inputs) if is_decoder(self.info) else session


@dataclass(frozen=True)
class Comparison:
    plait: Runtime
    peer: Peer
    rounds: int
    seconds: float  # for each side in each round

    def measure(self, part: Part, model: Path, threads: int, input_set: str = "") -> Result:
        measure_part = {
            Part.SPEED: self._speed,
            Part.START_UP: self._start_up,
            Part.BATCH: self._batch,
            Part.IDLE: self._idle,
        }[part]
        try:
            info = self.peer.describe(model)
            inputs = load_inputs(model, info.inputs, input_set)
            costs = measure_part(_Case(model, info, inputs, threads))
        except (RefusedError, _MismatchError) as error:
            reason = textwrap.shorten(str(error), _REASON_LENGTH, placeholder=" ...")
            wrong = isinstance(error, _MismatchError)
            return LeftOut(part, model_name(model), threads, reason, wrong, input_set)
        return Measured(part, model_name(model), threads, info.precision, costs, input_set)

    def _speed(self, case: _Case) -> dict[str, Rounds]:
        with self._checked(case) as (ours, theirs):
            return {"ms": time_runs(ours.run, theirs.run, self.rounds, self.seconds)}

    def _start_up(self, case: _Case) -> dict[str, Rounds]:
        with self._checked(case):
            pass  # which also brings the file into the page cache
        job = case.model, case.inputs, case.threads
        pairs = alternate(
            lambda: first_result(self.plait, *job),
            lambda: first_result(self.peer, *job),
            self.rounds,
        )
        return {
            unit: Rounds([(ours[index], theirs[index]) for ours, theirs in pairs])
            for index, unit in enumerate(["ms", "MiB"])
        }

    def _batch(self, case: _Case) -> dict[str, Rounds]:
        batch = replace(case, inputs=[_batch_of(values) for values in case.inputs])
        with self._checked(case) as (one, _), self._checked(batch) as (many, _):
            return {"ms": time_runs(one.run, many.run, self.rounds, self.seconds)}

    def _idle(self, case: _Case) -> dict[str, Rounds]:
        spinning, idle = zip(_idle_ms(self.plait, case), _idle_ms(self.peer, case), strict=True)
        return {"spinning ms": Rounds([spinning]), "idle ms": Rounds([idle])}

    @contextmanager
    def _checked(self, case: _Case) -> Iterator[tuple[Work, Work]]:
        """plait's work and the peer's, after a run on which they agree."""
        with case.open(self.peer) as theirs, case.open(self.plait) as ours:
            theirs.run()
            ours.run()
            if reason := mismatch(ours.outputs(), theirs.outputs(), case.info):
                raise _MismatchError(reason)
            yield ours, theirs


def _batch_of(values: Array) -> Array:
    """Each item is shifted differently, so that the check sees one taken for another."""
    return np.concatenate([np.roll(np.atleast_1d(values), shift) for shift in range(BATCH)])


def _idle_ms(runtime: Runtime, case: _Case) -> tuple[float, float]:
    with case.open(runtime) as work:
        work.run()
        return cpu_ms_while_sleeping(SPIN_SECONDS), cpu_ms_while_sleeping(IDLE_SECONDS)
