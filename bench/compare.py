"""The parts of the benchmark, each for one model at one thread count. Outputs are checked first."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.agreement import FLOAT_TOLERANCE, RIVAL_TOLERANCE, in_types_of, mismatch
from bench.cases import Case, load_inputs, model_name
from bench.rivals import Entrant, enter
from bench.runtime import Array, Peer, Precision, RefusedError, Rival, Runtime, Subject, Work
from bench.start_up import first_result
from bench.timing import Rounds, alternate, cpu_ms_while_sleeping, median_ms, rotate, time_runs

BATCH = 10
SPIN_SECONDS = 0.1  # thread pools spin for a while after a run
IDLE_SECONDS = 1.0

_OURS = "plait"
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
    # plait's and a peer's: for the speed part under each peer's name, and otherwise under a unit.
    # For the batch part they are one input's and many's.
    costs: dict[str, Rounds]
    peer: str  # the format's own
    input_set: str = ""
    model_set: str = ""
    sat_out: dict[str, str] = field(default_factory=dict)  # rivals, with the reasons

    @property
    def fastest_peer(self) -> str:
        """Of the speed part."""
        return min(self.costs, key=lambda peer: self.costs[peer].ratio)


@dataclass(frozen=True)
class LeftOut:
    part: Part
    model: str
    threads: int
    reason: str
    mismatch: bool  # otherwise one side refused the model
    input_set: str = ""
    model_set: str = ""

    @property
    def is_plaits_fault(self) -> bool:
        """A refusal's reason begins with the name of the runtime that gave it."""
        return self.mismatch or self.reason.startswith("plait")


Result = Measured | LeftOut


class _MismatchError(Exception):
    pass


@dataclass(frozen=True)
class Comparison:
    plait: Subject
    peer: Peer
    rounds: int
    seconds: float  # for each side in each round
    rivals: Sequence[Rival] = ()
    float_tolerance: float = FLOAT_TOLERANCE

    def measure(self, part: Part, model: Path, threads: int, input_set: str = "") -> Result:
        sat_out: dict[str, str] = {}
        parts: dict[Part, Callable[[Case], dict[str, Rounds]]] = {
            Part.SPEED: partial(self._speed, sat_out=sat_out),
            Part.START_UP: self._start_up,
            Part.BATCH: self._batch,
            Part.IDLE: self._idle,
        }
        subject = part, model_name(model), threads
        try:
            info = self.peer.describe(model)
            inputs = load_inputs(model, info.inputs, input_set)
            costs = parts[part](Case(model.absolute(), info, inputs, threads))
        except (RefusedError, _MismatchError) as error:
            return LeftOut(*subject, _briefly(error), isinstance(error, _MismatchError), input_set)
        return Measured(*subject, info.precision, costs, self.peer.name, input_set, sat_out=sat_out)

    def _speed(self, case: Case, sat_out: dict[str, str]) -> dict[str, Rounds]:
        with self._checked(case) as (ours, theirs), ExitStack() as processes:
            want, tolerance = theirs.outputs(), max(self.float_tolerance, RIVAL_TOLERANCE)
            timers: dict[str, Callable[[], float]] = {
                _OURS: partial(median_ms, ours.run, self.seconds),
                self.peer.name: partial(median_ms, theirs.run, self.seconds),
            }
            for rival in (it for it in self.rivals if case.model.suffix in it.suffixes):
                with _noting_failure(rival.name, sat_out):
                    entrant = processes.enter_context(enter(rival, case))
                    _check(in_types_of(entrant.outputs, want), want, case, tolerance)
                    timers[rival.name] = partial(self._time, entrant, rival.name, sat_out)
            rounds = rotate(timers, self.rounds)
        peers = [name for name in timers if name != _OURS and name not in sat_out]
        return {peer: Rounds([(it[_OURS], it[peer]) for it in rounds]) for peer in peers}

    def _time(self, entrant: Entrant, name: str, sat_out: dict[str, str]) -> float:
        if name not in sat_out:
            with _noting_failure(name, sat_out):
                return entrant.median_ms(self.seconds)
        return np.nan

    def _start_up(self, case: Case) -> dict[str, Rounds]:
        with self._checked(case):
            pass  # which also brings the file into the page cache
        job = case.model, case.inputs, case.threads

        def ours() -> tuple[float, ...]:
            with TemporaryDirectory() as cache:
                first, second = (
                    first_result(self.plait.with_cache(Path(cache)), *job) for _ in range(2)
                )
            return first[0], second[0], first[1]

        def theirs() -> tuple[float, ...]:
            """It keeps nothing between processes, so all its starts are alike."""
            milliseconds, mebibytes = first_result(self.peer, *job)
            return milliseconds, milliseconds, mebibytes

        pairs = alternate(ours, theirs, self.rounds)
        return {
            unit: Rounds([(a[index], b[index]) for a, b in pairs])
            for index, unit in enumerate(["first ms", "second ms", "MiB"])
        }

    def _batch(self, case: Case) -> dict[str, Rounds]:
        batch = replace(case, inputs=[_batch_of(values) for values in case.inputs])
        with self._checked(case) as (one, _), self._checked(batch) as (many, _):
            return {"ms": time_runs(one.run, many.run, self.rounds, self.seconds)}

    def _idle(self, case: Case) -> dict[str, Rounds]:
        spinning, idle = zip(_idle_ms(self.plait, case), _idle_ms(self.peer, case), strict=True)
        return {"spinning ms": Rounds([spinning]), "idle ms": Rounds([idle])}

    @contextmanager
    def _checked(self, case: Case) -> Iterator[tuple[Work, Work]]:
        """plait's work and the peer's, after a run on which they agree."""
        with case.open(self.peer) as theirs, case.open(self.plait) as ours:
            theirs.run()
            ours.run()
            _check(ours.outputs(), theirs.outputs(), case, self.float_tolerance)
            yield ours, theirs


def _check(got: Sequence[Array], want: Sequence[Array], case: Case, tolerance: float) -> None:
    if reason := mismatch(got, want, case.info, tolerance):
        raise _MismatchError(reason)


@contextmanager
def _noting_failure(rival: str, sat_out: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except (RefusedError, _MismatchError) as error:
        sat_out[rival] = _briefly(error)


def _briefly(error: Exception) -> str:
    return textwrap.shorten(str(error), _REASON_LENGTH, placeholder=" ...")


def _batch_of(values: Array) -> Array:
    """Each item is shifted differently, so that the check sees one taken for another."""
    return np.concatenate([np.roll(np.atleast_1d(values), shift) for shift in range(BATCH)])


def _idle_ms(runtime: Runtime, case: Case) -> tuple[float, float]:
    with case.open(runtime) as work:
        work.run()
        return cpu_ms_while_sleeping(SPIN_SECONDS), cpu_ms_while_sleeping(IDLE_SECONDS)
