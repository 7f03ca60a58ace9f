"""A model together with the files that it came from, so that it can be pickled.

These are the very bytes that were imported, so a pickle holds the model that was loaded even if its
files have since been changed or deleted.
"""

import errno
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias

from plait import _core
from plait._errors import InvalidArgumentError, MissingFileError

PathLike: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview
ExternalData: TypeAlias = Literal["own", "folder"]


@dataclass(frozen=True)
class Source:
    model: _core.Model
    name: str  # the model's own among `files`; "." for a folder
    files: dict[str, _core.Content]
    ports: tuple[Sequence[str], Sequence[str]] = ((), ())

    def with_ports(self, overrides: Sequence[str], outputs: Sequence[str]) -> "Source":
        if not overrides and not outputs:
            return self
        ports = list(overrides), list(outputs)
        return replace(self, model=self.model.with_ports(*ports), ports=ports)

    def __reduce__(self) -> tuple[Callable[..., "Source"], tuple[Any, ...]]:
        files = {name: bytes(file) for name, file in self.files.items()}
        return restore, (self.name, files, *self.ports)


def open_source(model: PathLike | Bytes, external_data: ExternalData = "own") -> Source:
    if isinstance(model, bytes | bytearray | memoryview):
        return _of_content(_core.Content.copy_of(model))
    if "\0" in os.fspath(model):
        raise InvalidArgumentError("a path cannot hold a null character; give content as bytes")
    name = existing_path(model)
    if _is_pipe(Path(model)):  # it can be read only once
        return _of_content(_core.Content.of_file(name))
    return _of_path(Path(model), external_data)


def encoded_path(path: PathLike) -> bytes:
    name = os.fsencode(os.fspath(path))
    if b"\0" in name:
        raise InvalidArgumentError("a path cannot hold a null character")
    return name


def existing_path(path: PathLike) -> bytes:
    name = encoded_path(path)
    try:
        os.stat(name)  # noqa: PTH116 (a Path would take "" for the current folder)
    except FileNotFoundError:
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path)) from None
    except OSError:
        pass  # opening it says what is wrong
    return name


def restore(
    name: str, files: dict[str, bytes], overrides: Sequence[str] = (), outputs: Sequence[str] = ()
) -> Source:
    """Stored pickles call this by its name."""
    return _of_files(name, files).with_ports(overrides, outputs)


def _is_pipe(path: Path) -> bool:
    with suppress(OSError):
        return path.is_fifo()
    return False


def _of_files(name: str, files: dict[str, bytes]) -> Source:
    if list(files) == [name]:
        return open_source(files[name])
    # The model outlives the folder, which holds nothing but what it was once allowed to read.
    with tempfile.TemporaryDirectory(prefix="plait-") as folder:
        for relative, content in files.items():
            path = Path(folder, relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return open_source(Path(folder, name), "folder")


def _of_content(content: _core.Content) -> Source:
    return Source(_core.Model.of_content(content), "model", {"model": content})


def _of_path(path: Path, external_data: ExternalData) -> Source:
    model, files = _core.Model.of_file(bytes(path), str(external_data))
    name = "." if path.is_dir() else path.name
    return Source(model, name, {os.fsdecode(each): file for each, file in files.items()})
