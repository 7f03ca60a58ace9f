"""One exception for each status of the C API. Each is also the built-in one that fits."""


class Error(Exception):
    """The base of all of plait's exceptions."""


class InvalidArgumentError(Error, ValueError):
    """A wrong call, option or input."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """The model's file does not exist."""


class InvalidModelError(Error, ValueError):
    """Not a model, or a damaged one."""


class UnsupportedError(Error, NotImplementedError):
    """A sound model that needs something plait lacks, or a back end that cannot start."""


class OutOfMemoryError(Error, MemoryError):
    """The host or a device has too little memory."""


class RunError(Error, RuntimeError):
    """A kernel or a device failed, or a loop passed its limit."""


class CancelledError(RunError):
    """The run was ended by `cancel`."""


# The extension raises these, by plait_status.
BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: FileError,
    3: InvalidModelError,
    4: UnsupportedError,
    5: OutOfMemoryError,
    6: RunError,
    7: CancelledError,
}
