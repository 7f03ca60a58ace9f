"""A run of the benchmark: what was measured and on what, its means, and its JSON form."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from statistics import geometric_mean

from bench.cases import case_name
from bench.compare import LeftOut, Measured, Part
from bench.runtime import Precision
from bench.timing import RATIO_CAP, Rounds, mean_ratio

_FORMAT_VERSION = 3

# A model's or a mean's figure at each thread count.
Ratios = dict[int, float]
# Picks one of a result's costs.
Metric = Callable[[Measured], Rounds]


@dataclass(frozen=True)
class Run:
    machine: str
    plait: str  # the name, the version and any settings
    peers: dict[str, str]  # each one's version
    measured: list[Measured]
    left_out: list[LeftOut]
    arithmetic: str = "float32"

    def of(self, part: Part) -> list[Measured]:
        return [result for result in self.measured if result.part == part]

    def to_json(self) -> str:
        return json.dumps({"version": _FORMAT_VERSION, **asdict(self)}, indent=1) + "\n"

    @staticmethod
    def from_json(text: str) -> "Run":
        try:
            fields = json.loads(text)
            if (version := fields.pop("version")) != _FORMAT_VERSION:
                raise ValueError(f"the results have format {version}, not {_FORMAT_VERSION}")
            for row in fields["measured"]:
                row["costs"] = {
                    unit: Rounds([(first, second) for first, second in rounds["pairs"]])
                    for unit, rounds in row["costs"].items()
                }
            fields["measured"] = [Measured(**row) for row in fields["measured"]]
            fields["left_out"] = [LeftOut(**row) for row in fields["left_out"]]
            return Run(**fields)
        except (AttributeError, KeyError, TypeError, json.JSONDecodeError) as error:
            raise ValueError(f"these are not the benchmark's results: {error!r}") from error


def thread_counts(results: Sequence[Measured]) -> list[int]:
    return sorted({result.threads for result in results})


def against_the_fastest(result: Measured) -> Rounds:
    return result.costs[result.fastest_peer]


def under(key: str) -> Metric:
    return lambda result: result.costs[key]


def by_set(results: Sequence[Measured]) -> dict[str, list[Measured]]:
    names = dict.fromkeys(result.model_set for result in results)
    return {name: [it for it in results if it.model_set == name] for name in names}


def by_case(results: Sequence[Measured]) -> dict[str, dict[int, Measured]]:
    """Float models first, then the quantized ones, each by name."""
    cases: dict[str, dict[int, Measured]] = {}
    for result in sorted(results, key=lambda it: (list(Precision).index(it.precision), it.model)):
        cases.setdefault(case_name(result.model, result.input_set), {})[result.threads] = result
    return cases


def means(results: Sequence[Measured], metric: Metric, cap: float = RATIO_CAP) -> dict[str, Ratios]:
    """The geometric means over each precision, if there are several, and over all models."""
    groups = {str(kind): [it for it in results if it.precision == kind] for kind in Precision}
    groups = {name: group for name, group in groups.items() if 0 < len(group) < len(results)}
    return {
        f"mean of {name} ({len({it.model for it in group})})": mean(group, metric, cap)
        for name, group in {**groups, "all": results}.items()
    }


def mean(results: Sequence[Measured], metric: Metric, cap: float = RATIO_CAP) -> Ratios:
    return {
        threads: mean_ratio(
            _model_ratios([it for it in results if it.threads == threads], metric), cap
        )
        for threads in thread_counts(results)
    }


def lowest(results: Sequence[Measured], metric: Metric) -> Ratios:
    return {
        threads: min(metric(it).ratio for it in results if it.threads == threads)
        for threads in thread_counts(results)
    }


def _model_ratios(results: Sequence[Measured], metric: Metric) -> list[float]:
    """A model counts once, with the geometric mean over its sets of inputs."""
    return [
        geometric_mean(metric(it).ratio for it in results if it.model == model)
        for model in dict.fromkeys(it.model for it in results)
    ]


def threads_label(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"
