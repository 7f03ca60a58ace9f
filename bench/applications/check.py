"""Run published applications on ONNX Runtime and on plait, and compare their answers.

plait is installed from the wheel, into an environment without ONNX Runtime. sherpa-onnx, and a C++
program that is compiled against ONNX Runtime's own headers, get plait's libonnxruntime.so instead.
"""

import argparse
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bench.applications import files
from bench.applications.programs import PROGRAMS
from bench.runtime import Array

HERE = Path(__file__).resolve().parent
LIBRARY = HERE.parents[1] / "build/lib/onnxruntime/libonnxruntime.so"
HEADERS = "onnxruntime-cpp=1.24.2=*cpu"
TOLERANCE = 1e-3  # of the relative L2 error of floats. All other answers must be equal.
# Kokoro's STFT reads the sines of phases near 10,000, where float32 has steps of 0.001. So ONNX
# Runtime's own optimizer moves them by 0.0007, and it is the phases that can be held tightly.
TOLERANCES = {"phases": 1e-5, "input of the STFT": 1e-2}


class Place:
    """The folder that keeps the environments and the files from one check to the next."""

    def __init__(self, folder: Path) -> None:
        self.files, self.venv, self.theirs, self.relinked, self.headers = (
            folder.resolve() / name for name in ("files", "venv", "theirs", "relinked", "headers")
        )
        self.python = self.venv / "bin/python"

    def pip(self, *arguments: str | Path) -> None:
        quietly = ["--quiet", "--disable-pip-version-check", "--no-compile", "--no-warn-conflicts"]
        subprocess.run([self.python, "-m", "pip", "install", *quietly, *arguments], check=True)

    def prepare(self, wheel: Path) -> None:
        if not self.theirs.exists():
            subprocess.run([sys.executable, "-m", "venv", self.venv], check=True)
            self.pip("--no-deps", "--requirement", HERE / "requirements.txt")
            self.pip("--no-deps", "--target", self.theirs, f"onnxruntime=={version('onnxruntime')}")
        self.pip("--no-deps", "--force-reinstall", wheel)  # though its version is the same
        self.pip(wheel)
        (packages,) = self.venv.glob("lib/*/site-packages")
        self.relink_sherpa(packages)
        if not (self.files / "speech.npy").exists():
            self.files.mkdir(exist_ok=True)
            files.fetch(self.files)
            shutil.copy(packages / "silero_vad/data/silero_vad.onnx", self.files)
            spoken = self.answers("piper_tts", on_plait=False)
            np.save(
                self.files / "speech.npy",
                files.speech_from(spoken["audio"], int(spoken["lengths"][0])),
            )

    def relink_sherpa(self, packages: Path) -> None:
        """A copy of the wheel's files, but for one."""
        shutil.rmtree(self.relinked, ignore_errors=True)
        for name in ("sherpa_onnx", "sherpa_onnx.libs"):
            shutil.copytree(packages / name, self.relinked / name)
        (library := self.relinked / "sherpa_onnx/lib/libonnxruntime.so").unlink()
        library.symlink_to(LIBRARY)

    def answers(self, name: str, *, on_plait: bool) -> dict[str, Array]:
        output = self.files / "answers.npz"
        runner = ["-m", "plait.onnxruntime"] if on_plait else []
        environment = os.environ | {"PYTHONPATH": str(self.relinked if on_plait else self.theirs)}
        command = [
            str(self.python),
            *runner,
            str(HERE / "programs.py"),
            name,
            str(self.files),
            str(output),
        ]
        done = subprocess.run(
            command, env=environment, cwd=self.files, capture_output=True, text=True
        )
        if done.returncode != 0:
            sys.exit(f"{name} failed on {'plait' if on_plait else 'ONNX Runtime'}:\n{done.stderr}")
        return dict(np.load(output))

    def cpp_outputs(self) -> list[str]:
        """Of one program that is linked with ONNX Runtime: on that, and then on plait."""
        if not self.headers.exists():
            create = ["micromamba", "create", "--quiet", "--yes", "--no-deps", "-c", "conda-forge"]
            subprocess.run([*create, "--prefix", self.headers, HEADERS], check=True)
        (theirs,) = self.theirs.glob("onnxruntime/capi/libonnxruntime.so.*")
        program = self.files / "client"
        include = f"-I{self.headers}/include/onnxruntime/core/session"
        subprocess.run(["c++", include, HERE / "client.cpp", theirs, "-o", program], check=True)
        command = [program, self.files / "silero_vad.onnx"]
        return [
            subprocess.check_output(command, env={"LD_PRELOAD": library}, text=True)
            for library in (theirs, LIBRARY)
        ]


def verdict(expected: Array, actual: Array, tolerance: float) -> tuple[bool, str]:
    if expected.shape != actual.shape or expected.size == 0:
        return False, f"shapes {expected.shape} and {actual.shape}"
    if expected.dtype.kind != "f":
        is_equal = np.array_equal(expected, actual)
        return is_equal, "equal" if is_equal else f"{expected.tolist()} against {actual.tolist()}"
    error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
    return error <= tolerance, f"error {error:.1e}"


def check_program(place: Place, name: str) -> bool:
    theirs, ours = (place.answers(name, on_plait=each) for each in (False, True))
    print(f"{name}: {theirs.pop('seconds'):.1f} s, and on plait {ours.pop('seconds'):.1f} s")
    if not theirs.pop("used_theirs") or ours.pop("used_theirs"):
        sys.exit(f"{name} did not run on the library that it was given")
    verdicts = {
        key: verdict(theirs[key], ours[key], TOLERANCES.get(key, TOLERANCE)) for key in theirs
    }
    for key, (agrees, remark) in verdicts.items():
        print(f"  {'ok' if agrees else 'FAILED':6} {key}: {remark}")
    return all(agrees for agrees, _ in verdicts.values())


def check_cpp(place: Place) -> bool:
    (their_name, *theirs), (our_name, *ours) = (each.splitlines() for each in place.cpp_outputs())
    agrees = ours == theirs and our_name.startswith("plait") and their_name != our_name
    print(
        f"C++:\n  {'ok' if agrees else 'FAILED':6} {len(theirs)} lines",
        *([] if agrees else [theirs, ours]),
    )
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("build-applications"))
    parser.add_argument("--only", nargs="+", choices=[*PROGRAMS, "cpp"], default=[*PROGRAMS, "cpp"])
    arguments = parser.parse_args()
    place = Place(arguments.folder)
    place.prepare(arguments.wheel)
    passed = [
        check_cpp(place) if name == "cpp" else check_program(place, name) for name in arguments.only
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
