"""Alternating rounds and their statistics. On a shared machine only side-by-side ratios hold."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean, median
from typing import TypeVar

MIN_ROUNDS = 5
# So that a few slow paths of the peer cannot carry the mean.
RATIO_CAP = 2.0

_MIN_RUNS = 3
_WARM_UP_SHARE = 0.2
_IDLE_PROBE_SECONDS = 0.02
_IDLE_CPU_MS = 1
_IDLE_PROBES = 100


T = TypeVar("T")


@dataclass(frozen=True)
class Rounds:
    """A cost, such as a time, measured on two sides in each of several rounds."""

    pairs: list[tuple[float, float]]

    @property
    def medians(self) -> list[float]:
        return [median(side) for side in zip(*self.pairs, strict=True)]

    @property
    def ratios(self) -> list[float]:
        """The second side over the first. They lie far apart when the machine was busy."""
        return sorted(second / first for first, second in self.pairs)

    @property
    def ratio(self) -> float:
        return median(self.ratios)


def mean_ratio(ratios: Iterable[float], cap: float = RATIO_CAP) -> float:
    return geometric_mean(min(ratio, cap) for ratio in ratios)


def alternate(first: Callable[[], T], second: Callable[[], T], rounds: int) -> list[tuple[T, T]]:
    """Measure each side in each round. Who goes first alternates, to cancel drift."""
    return [
        (second(), first())[::-1] if index % 2 else (first(), second()) for index in range(rounds)
    ]


def time_runs(
    first: Callable[[], None], second: Callable[[], None], rounds: int, seconds: float
) -> Rounds:
    """In each round, each side's median milliseconds."""
    return Rounds(
        alternate(lambda: median_ms(first, seconds), lambda: median_ms(second, seconds), rounds)
    )


def take_turns(
    runs: Mapping[str, Callable[[], None]], rounds: int, seconds: float
) -> list[dict[str, float]]:
    """In each round, every side's median milliseconds."""
    return rotate({name: partial(median_ms, run, seconds) for name, run in runs.items()}, rounds)


def rotate(sides: Mapping[str, Callable[[], T]], rounds: int) -> list[dict[str, T]]:
    """Measure every side in each round. Each round starts one side later."""
    names = list(sides)
    orders = [names[start % len(names) :] + names[: start % len(names)] for start in range(rounds)]
    return [{name: sides[name]() for name in order} for order in orders]


def cpu_ms_while_sleeping(seconds: float) -> float:
    """What the process's other threads use meanwhile."""
    before = time.process_time() - time.thread_time()
    time.sleep(seconds)
    return max(time.process_time() - time.thread_time() - before, 0) * 1e3


def median_ms(run: Callable[[], None], seconds: float) -> float:
    """The median time of a warm run, undisturbed by whatever ran before."""
    wait_until_idle()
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


def wait_until_idle() -> None:
    """Thread pools spin for a while after a run, and would take cores from the other side."""
    for _ in range(_IDLE_PROBES):
        if cpu_ms_while_sleeping(_IDLE_PROBE_SECONDS) < _IDLE_CPU_MS:
            return
    raise RuntimeError("a runtime's threads never went to sleep, so no fair timing is possible")
