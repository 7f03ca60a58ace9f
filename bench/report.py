"""The results as a JSON document, and that document as Markdown."""

import platform
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.compare import Comparison, LeftOut, Measured, Result
from bench.runtime import Precision
from bench.timing import SPEED_UP_CAP, mean_speed_up

Json = dict[str, Any]

_FORMAT_VERSION = 1


def summarize(comparison: Comparison, results: Sequence[Result]) -> Json:
    measured = [result for result in results if isinstance(result, Measured)]
    return {
        "version": _FORMAT_VERSION,
        "cpu": _cpu_name(),
        "plait_version": comparison.plait.version,
        "peer": comparison.peer.name,
        "peer_version": comparison.peer.version,
        "rounds": comparison.rounds,
        "seconds": comparison.seconds,
        "models": [_model(result) for result in measured],
        "means": list(geometric_means(measured)),
        "left_out": [asdict(result) for result in results if isinstance(result, LeftOut)],
    }


def geometric_means(measured: Sequence[Measured]) -> Iterator[Json]:
    """For each thread count: over all models, then over those of each precision."""
    for threads in sorted({result.threads for result in measured}):
        for group in ["all", *Precision]:
            speed_ups = [
                result.timing.speed_up
                for result in measured
                if result.threads == threads and group in ("all", result.precision)
            ]
            if speed_ups:
                mean = mean_speed_up(speed_ups)
                yield {
                    "threads": threads,
                    "group": group,
                    "count": len(speed_ups),
                    "speed_up": mean,
                }


def to_markdown(report: Json) -> str:
    title = (
        "plait {plait_version} beside {peer} {peer_version} on {cpu}; "
        "medians of {rounds} alternating rounds of {seconds:g} s."
    )
    blocks = [
        title.format(**report),
        _table(
            [
                "Model",
                "Precision",
                "Threads",
                "plait, ms",
                f"{report['peer']}, ms",
                "Speed-up (range)",
            ],
            "{model} | {precision} | {threads} | {plait_ms:.4g} | {peer_ms:.4g} | "
            "{speed_up:.2f} ({range[0]:.2f} to {range[1]:.2f})",
            report["models"],
        ),
        _table(
            ["Models", "Threads", f"Geometric mean of speed-ups, each capped at {SPEED_UP_CAP:g}"],
            "{group} ({count}) | {threads} | {speed_up:.2f}",
            report["means"],
        ),
    ]
    for heading, mismatch in [("Refused, and left out", False), ("Wrong outputs", True)]:
        rows = [row for row in report["left_out"] if row["mismatch"] == mismatch]
        blocks.append(_table([heading, "Threads", "Why"], "{model} | {threads} | {reason}", rows))
    return "\n\n".join(block for block in blocks if block)


def _model(result: Measured) -> Json:
    return {
        "model": result.model,
        "precision": result.precision,
        "threads": result.threads,
        "plait_ms": result.timing.plait_ms,
        "peer_ms": result.timing.peer_ms,
        "speed_up": result.timing.speed_up,
        "range": [result.timing.ratios[0], result.timing.ratios[-1]],
        "rounds": [asdict(each) for each in result.timing.rounds],
    }


def _table(headings: Sequence[str], row_format: str, rows: Sequence[Json]) -> str:
    lines = [" | ".join(headings), " | ".join("---" for _ in headings)]
    lines += [row_format.format(**row) for row in rows]
    return "\n".join(f"| {line} |" for line in lines) if rows else ""


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"^model name\s*: (.+)$", info.read_text() if info.exists() else "", re.M)
    return name[1].strip() if name else platform.machine()
