"""ACL_LAYOUT, on acl_cl over PoCL."""

import numpy as np
import pytest

from tests.harness import LIBRARIES
from tests.nnfw.packages import save_package
from tflite_writer import Model

SHIM = LIBRARIES.parent / "tests/pocl_shim"
SHAPE = (1, 2, 2, 3)
X = np.linspace(-1, 1, 12)


@pytest.mark.skipif(not (SHIM / "libOpenCL.so").exists(), reason="acl_cl was not built")
@pytest.mark.parametrize(
    ("in_package", "in_environment", "is_nchw"),
    [
        ("", {}, False),
        ("", {"ACL_LAYOUT": "NCHW"}, True),
        ("", {"ACL_LAYOUT": "other"}, False),
        ("acl_layout=nchw", {}, True),
    ],
)
@pytest.mark.parametrize("key", ["BACKENDS", "OP_BACKEND_ALLOPS"])
def test_the_layout(plait, run_package, key, in_package, in_environment, is_nchw):
    """A softmax needs the channels last, so in NCHW it is between two permutations."""
    model = Model()
    graph = model.main
    graph.operator("SOFTMAX", [graph.input("x", SHAPE)], [graph.output("y", SHAPE)], beta=1.0)
    package = save_package(plait, model, settings=in_package)
    settings = {key: "acl_cl", "TRACE_FILEPATH": "run.json", **in_environment}
    done = run_package(package, X, LD_LIBRARY_PATH=str(SHIM), **settings)

    powers = np.exp(X).reshape(-1, SHAPE[-1])
    expected = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.float32(done.stdout.split()), expected.ravel(), atol=1e-5)
    trace = (plait.folder / "run.json").read_text()
    assert "acl_cl" in trace
    assert ("permute + softmax + permute" in trace) == is_nchw
