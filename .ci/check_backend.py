"""Check that the convolutions and fully connected layers of some models run on one back end."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

PRODUCTS = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Words after -- go to inspect.")
    parser.add_argument("plait", type=Path, help="the command")
    parser.add_argument("backend")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--types", nargs="+", default=PRODUCTS, help="the operators to look at")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:cut])

    seen, strays = 0, 0
    for model in args.models:
        command = [args.plait.absolute(), "inspect", model, "--json", *sys.argv[cut + 1 :]]
        for operation in json.loads(subprocess.check_output(command))["operations"]:
            if operation["type"] not in args.types:
                continue
            seen += 1
            if operation["backend"] != args.backend:
                strays += 1
                print(f"FAIL {model}: {operation}")
    print(f"{seen - strays} of {seen} operators run on {args.backend}")
    return 1 if strays or not seen else 0


if __name__ == "__main__":
    sys.exit(main())
