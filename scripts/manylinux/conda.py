"""Usage: conda.py FOLDER PLATFORM SPEC...

Installs packages of conda-forge, for any platform, into FOLDER. Nothing of them is run.
"""

import asyncio
import sys
from pathlib import Path

import rattler
from rattler.package import BuildString

GLIBC = rattler.GenericVirtualPackage(
    rattler.PackageName("__glibc"), rattler.Version("2.28"), BuildString("0")
)


async def install(folder: Path, platform: str, specs: list[str]) -> None:
    subdirs = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=subdirs, virtual_packages=[GLIBC]
    )
    await rattler.install(records, folder, show_progress=False)


def main(folder: Path, platform: str, specs: list[str]) -> None:
    # The stamp is written last, so an interrupted run is taken up again.
    stamp, wanted = folder / "stamp", " ".join([platform, *specs])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"conda: installing into {folder}, for {wanted}", file=sys.stderr)
    asyncio.run(install(folder, platform, specs))
    stamp.write_text(wanted)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
