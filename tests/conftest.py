import pytest

pytest.register_assert_rewrite("tests.harness", "tests.onnx.draft")

from tests.harness import COMMAND, Plait  # noqa: E402 (only after the registration)


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Keep plait out of the user's own cache, and PoCL too unless POCL_CACHE_DIR is set."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("caches")))
        yield


@pytest.fixture
def plait(tmp_path):
    assert COMMAND.is_file(), f"{COMMAND} is missing; run `make build` or set PLAIT"
    return Plait(tmp_path)
