"""What a manylinux wheel must do in the bare root of scripts/manylinux/test.sh."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import files

import numpy as np
from numpy.testing import assert_allclose

import plait

MODEL = "examples/demo/model.tflite"


def refusal(kind, *arguments, **options):
    try:
        plait.load(*arguments, **options)
    except kind as error:
        return str(error)
    raise AssertionError(f"{arguments} with {options} was not refused")


assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"

x = np.random.default_rng(0).uniform(-1, 1, plait.load(MODEL).inputs[0].shape).astype(np.float32)
(expected,) = plait.load(MODEL, backends="reference").run(x)
for options in ({"threads": 2}, {"executor": "parallel"}, {"backends": "auto"}):
    with ThreadPoolExecutor(2) as pool:
        for (scores,) in pool.map(plait.load(MODEL, **options).run, [x, x]):
            assert_allclose(scores, expected, atol=1e-5)

# Exceptions cross from the core and from the plug-ins, which load though no driver is here.
assert "absent.tflite" in refusal(plait.FileError, "absent.tflite")
assert "install NVIDIA's driver" in refusal(plait.UnsupportedError, MODEL, backends="cuda")
assert "install an OpenCL loader" in refusal(plait.UnsupportedError, MODEL, backends="opencl")

licenses = {file.name for file in files("plait") if "licenses" in file.parts}
assert {"LICENSE", "libjpeg62-turbo.txt", "nanobind.txt", "zlib1g.txt"} <= licenses
