"""A model together with the files that it came from, so that it can be pickled.

The files are mapped while loading, which takes no memory, and so a pickle holds the model that was
loaded even if they have since been deleted or replaced.
"""

import errno
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from plait import _core
from plait._errors import InvalidArgumentError, MissingFileError

PathLike: TypeAlias = str | os.PathLike[str]
Bytes: TypeAlias = bytes | bytearray | memoryview


@dataclass(frozen=True)
class Source:
    model: _core.Model
    name: str  # the model's own among `files`; "." for a folder
    files: dict[str, _core.Content]

    def __reduce__(self) -> tuple[Callable[..., "Source"], tuple[Any, ...]]:
        return restore, (self.name, {name: bytes(file) for name, file in self.files.items()})


def open_source(model: PathLike | Bytes) -> Source:
    if isinstance(model, bytes | bytearray | memoryview):
        return _of_content(_core.Content.copy_of(model))
    if "\0" in os.fspath(model):
        raise InvalidArgumentError("a path cannot hold a null character; give content as bytes")
    try:
        os.stat(model)  # noqa: PTH116 (a Path would take "" for the current folder)
    except FileNotFoundError:
        raise MissingFileError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(model)) from None
    except OSError:
        return _of_file(Path(model))  # which says what is wrong
    path = Path(model)
    if path.is_fifo():  # it can be read only once
        return _of_content(_core.Content.of_file(bytes(path)))
    return _of_folder(path) if path.is_dir() else _of_file(path)


def restore(name: str, files: dict[str, bytes]) -> Source:
    """Stored pickles call this by its name."""
    if list(files) == [name]:
        return open_source(files[name])
    # The model outlives the folder, since it maps the files.
    with tempfile.TemporaryDirectory(prefix="plait-") as folder:
        for relative, content in files.items():
            path = Path(folder, relative)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return open_source(Path(folder, name))


def _of_content(content: _core.Content) -> Source:
    return Source(_core.Model.of_content(content), "model", {"model": content})


def _of_file(path: Path) -> Source:
    model = _core.Model.of_file(bytes(path))
    content = _core.Content.of_file(bytes(path))
    data = {os.fsdecode(name): file for name, file in content.data_files(bytes(path)).items()}
    return Source(model, path.name, {path.name: content, **data})


def _of_folder(path: Path) -> Source:
    model = _core.Model.of_file(bytes(path))
    root = path.resolve()
    files = {
        str(file.relative_to(root)): _core.Content.of_file(bytes(file))
        for file in root.rglob("*")
        if os.access(file, os.R_OK) and file.is_file() and file.resolve().is_relative_to(root)
    }
    return Source(model, ".", files)
