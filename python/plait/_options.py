"""Keyword arguments as the text that the core's one table of options parses."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from plait import _core

Option: TypeAlias = (
    str | int | bool | os.PathLike[str] | Iterable[str | int] | Mapping[Any, str] | None
)


def settings_for(options: Mapping[str, Option]) -> dict[str, bytes]:
    return {
        keyword.replace("_", "-"): os.fsencode(_text_of(value))
        for keyword, value in options.items()
        if value is not None
    }


def options_help() -> str:
    return "".join(f"\n{key.replace('-', '_')}: {text}" for key, text in _core.options())


def _text_of(value: Option) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ";".join(f"{operator}={backend}" for operator, backend in value.items())
    if isinstance(value, Iterable):
        return ",".join(map(str, value))
    return str(value)
