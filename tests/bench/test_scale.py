"""The graphs of the scaling benchmark, at a size that takes no time."""

import numpy as np
import pytest

from bench.libplait import Plait
from bench.scale import FORMATS, GRAPHS, SETTINGS
from tests.harness import LIBRARIES

ROW = np.linspace(-1, 1, 16, dtype=np.float32)[None]
KERNELS = {"TANH": np.tanh, "ADD": np.add, "CONCATENATION": lambda *rows: np.vstack(rows)}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("graph", GRAPHS)
def test_a_model_computes_its_sketch(tmp_path, graph, suffix):
    sketch = GRAPHS[graph](20)
    assert len(sketch.operators) == 20
    values = [ROW]
    for name, inputs in sketch.operators:
        values.append(KERNELS[name](*(values[each] for each in inputs)))
    FORMATS[suffix](sketch, tmp_path / "model")
    for settings in SETTINGS.values():
        runtime = Plait(LIBRARIES / "libplait.so", {**settings, "cache-dir": ""})
        with runtime.open(tmp_path / "model", [ROW], 1) as session:
            got = session.call([ROW])
        np.testing.assert_allclose(got, [values[each] for each in sketch.outputs], atol=1e-4)
