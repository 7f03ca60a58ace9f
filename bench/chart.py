"""The speed-ups as an SVG chart: bars that grow from 1, on a logarithmic axis."""

import math
from collections.abc import Iterator
from xml.sax.saxutils import escape

from bench.compare import Part
from bench.results import (
    Ratios,
    Run,
    against_the_fastest,
    by_case,
    by_set,
    mean,
    thread_counts,
    threads_label,
)

# Mid-tones, which read on both white and black, so the chart needs no background.
_INK = "#777f88"
_COLOURS = ["#2f81d6", "#d9822b", "#3a9e6f", "#a371d1"]

_TICKS = [0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4]  # a bar stops at the ends; its label does not
_WIDTH, _LEFT, _RIGHT, _TOP = 770, 250, 700, 60
_BAR, _ROW_GAP, _GROUP_GAP = 10, 6, 24


def to_svg(run: Run) -> str:
    results = run.of(Part.SPEED)
    counts = thread_counts(results)
    sets = by_set(results)
    groups = {
        "geometric means": {name: mean(its, against_the_fastest) for name, its in sets.items()}
    }
    for name, members in sets.items():
        groups[name] = {
            case: {threads: against_the_fastest(result).ratio for threads, result in at.items()}
            for case, at in by_case(members).items()
        }

    y, marks = _TOP, []
    for heading, rows in groups.items():
        y += _GROUP_GAP
        marks.append(_text(8, y - _GROUP_GAP / 2, heading, 'font-weight="bold"'))
        for name, ratios in rows.items():
            marks += _row(y, name, ratios, counts)
            y += _BAR * len(counts) + _ROW_GAP

    title = "plait's speed-up over the fastest peer on each model"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {y + 24}" '
        f'height="{y + 24}" role="img" font-family="sans-serif" font-size="12" fill="{_INK}">',
        f"<title>{escape(title)}</title>",
        _text(8, 16, title, 'font-size="15" font-weight="bold"'),
        *_legend(counts),
        *_axis(y),
        *marks,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _legend(counts: list[int]) -> Iterator[str]:
    for index, threads in enumerate(counts):
        x = _WIDTH - 95 * (len(counts) - index)
        yield _bar(x, x + 14, 11, index)
        yield _text(x + 19, 16, threads_label(threads))


def _axis(bottom: float) -> Iterator[str]:
    for tick in _TICKS:
        x = _position(tick)
        opacity = 1 if tick == 1 else 0.25
        yield f'<path d="M{x:.1f} {_TOP}V{bottom}" stroke="{_INK}" opacity="{opacity}"/>'
        for y in (_TOP - 10, bottom + 10):
            yield _text(x, y, f"{tick:g}", 'text-anchor="middle"')


def _row(top: float, name: str, ratios: Ratios, counts: list[int]) -> Iterator[str]:
    yield _text(20, top + _BAR * len(counts) / 2, name)
    for threads, ratio in ratios.items():
        index = counts.index(threads)
        y, end = top + _BAR * index, _position(ratio)
        yield _bar(min(_position(1), end), max(_position(1), end), y, index)
        x, anchor = (end + 4, "start") if ratio >= 1 else (end - 4, "end")
        label = f"{ratio:.2f}" + ("" if _TICKS[0] <= ratio <= _TICKS[-1] else " (cut)")
        yield _text(x, y + _BAR / 2 - 1, label, f'font-size="10" text-anchor="{anchor}"')


def _position(ratio: float) -> float:
    share = math.log(ratio / _TICKS[0], _TICKS[-1] / _TICKS[0])
    return _LEFT + (_RIGHT - _LEFT) * min(max(share, 0), 1)


def _bar(left: float, right: float, top: float, series: int) -> str:
    colour = _COLOURS[series % len(_COLOURS)]
    size = f'width="{max(right - left, 1):.1f}" height="{_BAR - 1}"'
    return f'<rect x="{left:.1f}" y="{top}" {size} fill="{colour}"/>'


def _text(x: float, middle: float, words: str, style: str = "") -> str:
    attributes = f'x="{x:.1f}" y="{middle + 4:g}" {style}'.strip()
    return f"<text {attributes}>{escape(words)}</text>"
