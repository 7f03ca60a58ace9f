"""Writes the fuzzer's first inputs: python -m tests.fuzz.seeds FOLDER

Most are the files that the project's own tests write. Those tests run here with the product taken
out: what they would have given it is kept, and nothing is checked.
"""

import hashlib
import random
import sys
from pathlib import Path

import pytest

from tests import harness
from tests.differential import test_against_litert
from tests.differential.case import Case
from tests.fuzz.extremes import with_extremes
from tests.language.models import Transformer, Type
from tests.onnx import models
from tflite_writer import Model

LARGEST = 16384
TESTS = ["tests/differential", "tests/import", "tests/onnx", "tests/cli/test_custom_ops.py"]
TESTS += [f"tests/cli/test_{name}.py" for name in ("detections", "inputs", "labels", "metadata")]
TESTS += ["tests/cli/test_pictures.py"]
# The first has models from outside the project. The second's generators are called directly.
LEFT_OUT = ["tests/onnx/test_node_cases.py", "tests/differential/test_against_litert.py"]

# By the parser's number in table_target.cpp. See StoredFile for the byte after that.
TABLES = [
    b"\0\xffADD\t200\t3.5\nCONV_2D\t4096\t1e3\n",
    b"\1\xff",
    b"\1\0plait placement 1\nexecutor\tparallel\n0\treference\n2\tcpu\nend\n",
    b"\2\xff",
    b'\2\0{"opencl": {"cpu": {"0": [[1, 2], [300, 9]]}}, "cpu": {"opencl": {"0": [[8, 1]]}}}',
    b"\3*=opencl;CONV_2D=cpu;3=reference",
    b"\3 0,0-1",
    b"\3opencl,cpu",
    b"\4\xfffloat32 1x4x4 1x1/1x1 8>9 = dense, specialized\n",
    b"\5\xff",
    b"\5\x20damaged\nbinary",
]


def targets_for(content):
    if content[4:8] in (b"TFL3", b"CIR0"):
        return ["tflite", "inputs"] if b"TFLITE_METADATA" in content else ["tflite"]
    return ["nnpackage"] if content.startswith(b"PK") else ["inputs"]


class Harvest:
    """Sorts files into a folder for each target."""

    def __init__(self, folder):
        self.folder = folder
        self.onnx_models = []

    def keep(self, content, *targets):
        for target in targets or targets_for(content):
            if len(content) <= LARGEST:
                (self.folder / target).mkdir(parents=True, exist_ok=True)
                (self.folder / target / hashlib.sha1(content).hexdigest()).write_bytes(content)

    def keep_package(self, folder):
        """In the form that LoosePackage reads."""
        patterns = ("metadata/MANIFEST", "metadata/*.cfg", "*.tflite")
        firsts = [min(folder.glob(pattern), default=None) for pattern in patterns]
        self.keep(b"\f".join(path.read_bytes() if path else b"" for path in firsts), "nnpackage")

    def keep_arguments(self, plait, *arguments, **_):
        for word in arguments:
            if isinstance(word, Model | bytes) or hasattr(word, "dtype"):
                plait.file(word)
        for path in plait.folder.iterdir():
            if path.is_dir():
                self.keep_package(path)
            elif path.is_file():
                self.keep(path.read_bytes())
        pytest.skip()

    def keep_onnx(self, model, *_, **__):
        if not isinstance(model, bytes):
            model = model.SerializeToString()
            self.onnx_models.append(model)
        self.keep(model, "onnx")

    def keep_onnx_and_stop(self, model, *_, **__):
        self.keep_onnx(model)
        pytest.skip()

    def replace_product(self):
        harness.COMMAND = Path(sys.executable)  # any file: it is never run
        harness.Plait.__call__ = lambda *arguments, **_: self.keep_arguments(*arguments)
        models.assert_agrees = self.keep_onnx
        models.run = models.run_in_onnxruntime = self.keep_onnx_and_stop


def generated_models():
    for operator, (generate, encodings) in test_against_litert.GENERATORS.items():
        for seed, encoding in enumerate(encodings * 2):
            case = Case(operator, encoding, seed)
            generate(case)
            yield case.model.to_bytes()


def nnapi_scripts():
    """One operation of each code, with operands that are much alike. See nnapi_model.cpp."""
    draw = random.Random(0)
    for code in range(128):
        for choices in ([1], [4], [1, 2], [0, 1, 4], [1, 2, 3, 4], range(256)):
            yield bytes([draw.randrange(4), 0, code, *draw.choices(choices, k=40)])


def gguf_files():
    keys = {"attention.sliding_window": 2, "rope.scaling.type": "yarn", "rope.scaling.factor": 2.0}
    sizes = {"layers": 1, "heads": 2, "cache_heads": 1, "vocabulary": 4, "keys": keys}
    for architecture in ("llama", "qwen2", "qwen3", "gemma3"):
        for kind in (Type.Q4_0, Type.Q5_1, Type.Q8_0, Type.IQ4_NL):
            yield Transformer(architecture, kind, metadata={"words": ["a"]}, **sizes).content()
        yield Transformer(architecture, Type.F16, hidden=4, size=2, **sizes).content()


def main(folder):
    harvest = Harvest(folder)
    for content in generated_models():
        harvest.keep(content)
    for path in harness.ROOT.glob("examples/*/*"):
        if path.suffix in (".tflite", ".png") or path.name == "labels.txt":
            harvest.keep(path.read_bytes())
    for content in gguf_files():
        harvest.keep(content, "gguf")
    for content in TABLES:
        harvest.keep(content, "tables")
    for content in nnapi_scripts():
        harvest.keep(content, "nnapi")
    harvest.replace_product()
    quiet = ["-p", "no:terminal", "-o", "addopts=", "--assert=plain", "-p", "no:cacheprovider"]
    status = pytest.main([*quiet, *TESTS, *(f"--ignore={path}" for path in LEFT_OUT)])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(f"the tests could not be run for their files: {status!r}")
    for content in with_extremes(each for each in harvest.onnx_models if len(each) <= LARGEST):
        harvest.keep(content, "onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
