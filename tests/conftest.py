import pytest

pytest.register_assert_rewrite("tests.harness")

from tests.harness import COMMAND, Plait  # noqa: E402 (only after the registration)


@pytest.fixture
def plait(tmp_path):
    assert COMMAND.is_file(), f"{COMMAND} is missing; run `make build` or set PLAIT"
    return Plait(tmp_path)
