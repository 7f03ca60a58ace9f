"""The models that the C++ tests read are what their script writes."""

import pytest

from tests.faults.write_models import FOLDER, MODELS


@pytest.mark.parametrize("file", MODELS)
def test_a_model_is_up_to_date(file):
    assert (FOLDER / file).read_bytes() == MODELS[file]()
