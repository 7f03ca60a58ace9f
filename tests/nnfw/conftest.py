import os
import subprocess

import pytest

from tests.harness import LIBRARIES, ROOT
from tests.nnfw.session import Session
from tflite_writer import Model


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example, built as its own author would build it for onert."""
    program = tmp_path_factory.mktemp("example") / "run_package"
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-I", ROOT / "include/plait/compat"]
    linking = ["-L", LIBRARIES, "-lonert", f"-Wl,-rpath,{LIBRARIES}"]
    source = ROOT / "examples/nnfw/run_package.c"
    subprocess.run(["cc", *flags, source, *linking, "-o", program], check=True)
    return program


@pytest.fixture
def run_package(example, plait):
    """Run the example in the test's folder, with keywords for the environment."""

    def run(package, numbers, status=0, **settings):
        done = subprocess.run(
            [example, package, *map(str, numbers)],
            cwd=plait.folder,
            env={**os.environ, **settings},
            capture_output=True,
            encoding="utf-8",
            timeout=60,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def load(plait, monkeypatch):
    monkeypatch.chdir(plait.folder)
    sessions = []

    def load(model, workspace=None):
        sessions.append(Session())
        if workspace:
            sessions[-1].set_workspace(workspace)
        path = plait.file(model) if isinstance(model, Model | bytes) else str(model)
        sessions[-1].load_model_from_file(path)
        return sessions[-1]

    yield load
    for session in sessions:
        session.close()


@pytest.fixture
def prepared(load):
    def prepared(model):
        session = load(model)
        session.prepare()
        return session

    return prepared
