"""Tells scikit-build-core what the package needs beyond that which pyproject.toml lists."""

import os
from collections.abc import Mapping


def dynamic_metadata(
    _settings: Mapping[str, object], _project: Mapping[str, object]
) -> dict[str, list[str]]:
    # One extension serves every Python if the part of nanobind that differs is installed apart.
    return {"dependencies": ["nanobind-backend>=1,<2"] if os.getenv("PLAIT_MANYLINUX") else []}
