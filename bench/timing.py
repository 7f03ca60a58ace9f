"""Alternating rounds and their statistics. On a shared machine only side-by-side ratios hold."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import geometric_mean, median

MIN_ROUNDS = 5
# So that a few slow paths of the peer cannot carry the mean.
SPEED_UP_CAP = 2.0

_MIN_RUNS = 3
_WARM_UP_SHARE = 0.2
_IDLE_PROBE_SECONDS = 0.02
_IDLE_PROBES = 100


@dataclass(frozen=True)
class Round:
    """The median time of a run on each side."""

    plait_ms: float
    peer_ms: float


@dataclass(frozen=True)
class Timing:
    rounds: list[Round]

    @property
    def plait_ms(self) -> float:
        return median(each.plait_ms for each in self.rounds)

    @property
    def peer_ms(self) -> float:
        return median(each.peer_ms for each in self.rounds)

    @property
    def ratios(self) -> list[float]:
        """Sorted. They lie far apart when something else was using the machine."""
        return sorted(each.peer_ms / each.plait_ms for each in self.rounds)

    @property
    def speed_up(self) -> float:
        return median(self.ratios)


def mean_speed_up(speed_ups: Iterable[float]) -> float:
    return geometric_mean(min(speed_up, SPEED_UP_CAP) for speed_up in speed_ups)


def alternate(plait: Callable[[], float], peer: Callable[[], float], rounds: int) -> Timing:
    """Take a time from each side in each round. Who goes first alternates, to cancel drift."""
    results = []
    for index in range(rounds):
        if index % 2 == 0:
            results.append(Round(plait_ms=plait(), peer_ms=peer()))
        else:
            results.append(Round(peer_ms=peer(), plait_ms=plait()))
    return Timing(results)


def median_ms(run: Callable[[], None], seconds: float) -> float:
    """The median time of a warm run, undisturbed by whatever ran before."""
    _wait_until_idle()
    _sample(run, seconds * _WARM_UP_SHARE, 1)
    return median(_sample(run, seconds, _MIN_RUNS)) * 1e3


def _sample(run: Callable[[], None], seconds: float, min_runs: int) -> list[float]:
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < min_runs or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return times


def _wait_until_idle() -> None:
    """Thread pools spin for a while after a run, and would take cores from the other side."""
    for _ in range(_IDLE_PROBES):
        before = time.process_time()
        time.sleep(_IDLE_PROBE_SECONDS)
        if time.process_time() - before < _IDLE_PROBE_SECONDS / 20:
            return
    raise RuntimeError("a runtime's threads never went to sleep, so no fair timing is possible")
