"""One model at one thread count: check the outputs, then time."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from bench.agreement import mismatch
from bench.cases import load_inputs, model_name
from bench.runtime import Peer, Precision, RefusedError, Runtime
from bench.timing import Timing, alternate, median_ms

_REASON_LENGTH = 160  # it goes into a table's cell


@dataclass(frozen=True)
class Measured:
    model: str
    threads: int
    precision: Precision
    timing: Timing


@dataclass(frozen=True)
class LeftOut:
    model: str
    threads: int
    reason: str
    mismatch: bool  # otherwise one side refused the model


Result = Measured | LeftOut


@dataclass(frozen=True)
class Comparison:
    plait: Runtime
    peer: Peer
    rounds: int
    seconds: float  # for each side in each round

    def measure(self, model: Path, threads: int) -> Result:
        try:
            return self._check_and_time(model, threads)
        except RefusedError as error:
            reason = textwrap.shorten(str(error), _REASON_LENGTH, placeholder=" ...")
            return LeftOut(model_name(model), threads, reason, mismatch=False)

    def _check_and_time(self, model: Path, threads: int) -> Result:
        info = self.peer.describe(model)
        inputs = load_inputs(model, info.inputs)
        with (
            self.peer.open(model, inputs, threads) as theirs,
            self.plait.open(model, inputs, threads) as ours,
        ):
            theirs.run()
            ours.run()
            if reason := mismatch(ours.outputs(), theirs.outputs(), info):
                return LeftOut(model_name(model), threads, reason, mismatch=True)
            timing = alternate(
                lambda: median_ms(ours.run, self.seconds),
                lambda: median_ms(theirs.run, self.seconds),
                self.rounds,
            )
        return Measured(model_name(model), threads, info.precision, timing)
