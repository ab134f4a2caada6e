"""Runs clang-tidy on C++ sources, with the compile commands of a unity build or an ordinary one.

A unity file is checked in one run if all of its sources are requested, and otherwise each requested
source is checked separately with that file's flags. Headers are checked through their includers.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parents[1] / ".clang-tidy"
UNITY_INCLUDE = re.compile(r'^#include "(.*)"$', re.MULTILINE)


@dataclass(frozen=True)
class TranslationUnit:
    file: Path
    sources: frozenset[Path]
    directory: str
    flags: list[str]


def read_translation_units(build_directory: Path) -> list[TranslationUnit]:
    units = []
    for entry in json.loads((build_directory / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        paths = UNITY_INCLUDE.findall(file.read_text()) if file.parent.name == "Unity" else [file]
        sources = frozenset(Path(path).resolve() for path in paths)
        # CMake's commands are COMPILER FLAGS -o OBJECT -c FILE.
        arguments = shlex.split(entry["command"])
        flags = arguments[1 : arguments.index("-o")]
        units.append(TranslationUnit(file, sources, entry["directory"], flags))
    return units


def select_units(units: list[TranslationUnit], requested: set[Path]) -> list[TranslationUnit]:
    """Returns units that hold each requested source once. Exits if a source is in none of `units`."""
    remaining = set(requested)
    selected = []
    for unit in units:
        sources = unit.sources & remaining
        remaining -= sources
        if sources and sources == unit.sources:
            selected.append(unit)
        else:
            selected += [replace(unit, file=path, sources=frozenset([path])) for path in sources]
    if remaining:
        sys.exit("\n".join(f"{path}: no target compiles this file" for path in sorted(remaining)))
    return selected


def check_unit(unit: TranslationUnit) -> bool:
    """Prints the unit's diagnostics in one piece, and returns whether it is clean."""
    done = subprocess.run(
        ["clang-tidy-22", f"--config-file={CONFIGURATION}", "--quiet", str(unit.file), "--"]
        + [*unit.flags, "-fno-caret-diagnostics"],
        cwd=unit.directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    print(done.stdout, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="how many runs at a time")
    parser.add_argument("build_directory", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()

    # Huge pages save clang-tidy a tenth of its time.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    requested = {path.resolve() for path in args.sources}
    units = select_units(read_translation_units(args.build_directory), requested)
    # The largest go first, so that the last runs end together.
    units.sort(key=lambda unit: -sum(path.stat().st_size for path in unit.sources))
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(check_unit, units))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
