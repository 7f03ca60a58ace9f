"""python -m plait.onnxruntime (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]

Runs a Python program, with plait in the place of onnxruntime.
"""

import os
import sys

from plait.onnxruntime._install import ALIAS_FOLDER


def interpreter_flags() -> list[str]:
    """Those before -m, which may be run together with them or with the module, as in -Oum."""
    *flags, last = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    with_m = last.removesuffix("plait.onnxruntime") or flags.pop()
    return flags if with_m == "-m" else [*flags, with_m.removesuffix("m")]


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(__doc__, end="", file=sys.stdout if sys.argv[1:] else sys.stderr)
        sys.exit(0 if sys.argv[1:] else 2)
    # Python itself then runs the program, and the processes that it starts find plait too.
    folders = [str(ALIAS_FOLDER), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    if sys.flags.ignore_environment:
        sys.exit("plait.onnxruntime: under -E and -I, call plait.onnxruntime.install() instead")
    os.execv(sys.executable, [sys.executable, *interpreter_flags(), *sys.argv[1:]])


if __name__ == "__main__":
    main()
