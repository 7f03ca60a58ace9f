"""All but the one for Ray, which `make test-ray` runs."""

from tests.harness import ROOT
from tests.python.models import python

EXAMPLES = ROOT / "examples/python"
DEMO = ROOT / "examples/demo"


def test_classify():
    files = [DEMO / name for name in ("model.tflite", "star.png", "labels.txt")]
    assert python(EXAMPLES / "classify.py", *files).split()[1] == "star"


def test_from_litert():
    assert python(EXAMPLES / "from_litert.py", DEMO / "model.tflite").endswith(" (4, 6)\n")


def test_window_max():
    assert python(EXAMPLES / "window_max.py") == "[[5. 9. 7.]] [[1 0 2]]\n"
