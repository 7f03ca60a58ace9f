"""A run as Markdown: one section for each part."""

from collections.abc import Sequence

from bench.cases import case_name
from bench.compare import BATCH, IDLE_SECONDS, SPIN_SECONDS, LeftOut, Measured, Part
from bench.results import Run, by_case, lowest, means, thread_counts, threads_label

Row = list[str]


def sections(run: Run) -> dict[Part, str]:
    """Each says where it was measured, since a page may gather those of several runs."""
    setting = f"{run.plait} beside {run.peer} {run.peer_version} on {run.machine}."
    writers = {Part.SPEED: _speed, Part.START_UP: _start_up, Part.BATCH: _batch, Part.IDLE: _idle}
    texts = {}
    for part, write in writers.items():
        blocks = write(run, run.of(part)) if run.of(part) else []
        if blocks := blocks + _left_out(run, part):
            heading = f"## {part.capitalize()}{' on ONNX models' if run.is_onnx else ''}"
            texts[part] = "\n\n".join([heading, setting, *blocks])
    return texts


def _speed(run: Run, results: Sequence[Measured]) -> list[str]:
    return [
        f"plait's time for a run, and {run.peer}'s time divided by it. The means are geometric.",
        _model_table(results, {"ms": "Speed-up"}),
    ]


def _start_up(run: Run, results: Sequence[Measured]) -> list[str]:
    return [
        "plait's time from opening the file to the first result, and the peak memory that this "
        f"adds to the process.\nEach ratio is {run.peer}'s figure divided by plait's.",
        _model_table(results, {"ms": "Ratio", "MiB": "Ratio"}),
    ]


def _batch(_: Run, results: Sequence[Measured]) -> list[str]:
    rows = []
    for result in results:
        times = result.costs["ms"]
        rows.append([*_case(result), *map(_number, times.medians), f"{times.ratio:.2f}"])
    return [_table(["Model", "Threads", "Batch 1, ms", f"Batch {BATCH}, ms", "Ratio"], rows)]


def _idle(run: Run, results: Sequence[Measured]) -> list[str]:
    rows = [
        [name, *_case(result), *(f"{cost.medians[side]:.1f}" for cost in result.costs.values())]
        for result in results
        for side, name in enumerate(["plait", run.peer])
    ]
    periods = [f"First {SPIN_SECONDS:g} s, ms", f"Next {IDLE_SECONDS:g} s, ms"]
    return [
        "The CPU time that an open session uses after a run.",
        _table(["Runtime", "Model", "Threads", *periods], rows, text_columns=2),
    ]


def _left_out(run: Run, part: Part) -> list[str]:
    rows = [
        [*_case(it), "**wrong outputs**" if it.mismatch else "refused", it.reason]
        for it in run.left_out
        if it.part == part
    ]
    return [_table(["Left out", "Threads", "Why", "Detail"], rows, text_columns=4)] if rows else []


def _model_table(results: Sequence[Measured], ratio_headings: dict[str, str]) -> str:
    """A row for each model, with plait's cost and the ratio for each unit and thread count."""
    columns = [(unit, threads) for unit in ratio_headings for threads in thread_counts(results)]
    headings = ["Model", "Type"]
    for unit, threads in columns:
        headings += [f"{threads_label(threads)}, {unit}", ratio_headings[unit]]

    rows = []
    for case, at in by_case(results).items():
        rows.append(row := [case, next(iter(at.values())).precision])
        for unit, threads in columns:
            cost = at[threads].costs[unit] if threads in at else None
            row += [_number(cost.medians[0]), f"{cost.ratio:.2f}"] if cost else ["", ""]

    summaries = {
        unit: {**means(results, unit), "lowest": lowest(results, unit)} for unit in ratio_headings
    }
    for group in summaries["ms"]:
        rows.append(row := [f"**{group}**", ""])
        for unit, threads in columns:
            ratio = summaries[unit][group].get(threads)
            row += ["", f"**{ratio:.2f}**" if ratio else ""]
    return _table(headings, rows, text_columns=2)


def _case(result: Measured | LeftOut) -> Row:
    return [case_name(result.model, result.input_set), str(result.threads)]


def _number(value: float) -> str:
    """Three digits, and no exponent for large values."""
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def _table(headings: Row, rows: Sequence[Row], text_columns: int = 1) -> str:
    rule = "|---" * text_columns + "|--:" * (len(headings) - text_columns) + "|"
    head, *body = (f"| {' | '.join(row)} |" for row in [headings, *rows])
    return "\n".join([head, rule, *body])
