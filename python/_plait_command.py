"""Starts the plait command. It is outside the package so that it need not import NumPy."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("plait") / "plait", ["plait", *sys.argv[1:]])
