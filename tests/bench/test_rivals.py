"""The race against further peers, on made-up ones that fail in each way that the real ones do."""

import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from bench.agreement import in_types_of
from bench.compare import Comparison, Part
from bench.litert import LiteRt

DEMO_MODEL = Path(__file__).parents[2] / "examples/demo/model.tflite"


@dataclass
class Imitator:
    name: str
    suffixes: tuple = (".tflite",)
    error: float = 0
    crashes_at_run: int | None = None
    refuses: bool = False

    @contextmanager
    def open(self, *arguments):
        if self.refuses:
            raise NotImplementedError("too odd")
        runs = count()
        with LiteRt().open(*arguments) as session:

            def run():
                if next(runs) == self.crashes_at_run:
                    os.kill(os.getpid(), signal.SIGKILL)
                session.run()

            yield SimpleNamespace(run=run, outputs=lambda: [session.outputs()[0] + self.error])


def test_a_rival_that_refuses_strays_or_crashes_sits_out_and_the_others_race():
    rivals = [
        Imitator("refuser", refuses=True),
        Imitator("strayer", error=1),
        Imitator("early", crashes_at_run=0),
        Imitator("late", crashes_at_run=6),
        Imitator("sound"),
        Imitator("other format", suffixes=(".onnx",)),
    ]
    result = Comparison(LiteRt(), LiteRt(), 2, 0, rivals).measure(Part.SPEED, DEMO_MODEL, 1)
    assert {name: len(it.pairs) for name, it in result.costs.items()} == {"LiteRT": 2, "sound": 2}
    assert "relative error" in result.sat_out.pop("strayer")
    assert result.sat_out == {
        "refuser": "NotImplementedError: too odd",
        "early": "it crashed",
        "late": "it crashed",
    }


def test_a_rival_may_differ_in_types_and_axes_but_not_in_size():
    want = [np.array(7, np.int64)]
    np.testing.assert_array_equal(
        in_types_of([np.array([7], np.int32)], want)[0], want[0], strict=True
    )
    assert in_types_of([np.zeros(2)], want)[0].shape == (2,)
