"""Times each command that takes programs, on one input and on ten times as much.

The exit status is 1 if ten times the input costs more than 15 times the time or the memory.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from usage import Usage, measure

MAX_GROWTH = 15.0
# Each takes a generated program of the given size. The first two write it.
ON_A_PROGRAM = [
    "gen --seed={seed} --size={size} -o large.hhas",
    "convert large.hhas --to=binary -o large.bin",
    "convert large.bin --to=2024",
    "verify large.hhas",
    "verify large.hhas --round-trip=text",
    "run large.hhas",
    "opt large.hhas",
    "opt large.hhas --explain",
    "check large.hhas",
    "check large.hhas --fault={fault}",
    "repro large.hhas --fault={fault}",
    "reduce large.hhas --fault={fault} -o reduced.hhas",
    "fuzz --seed={seed} --size={size} --cases=10 --jobs=1 --db=sizes.db",
]
# Each takes a directory of that many small programs, each with its output.
ON_A_DIRECTORY = [
    "verify FILES",
    "check FILES --jobs=1",
    "conform small --jobs=1",
    "distill small -o distilled --jobs=1",
    "fuzz --seeds=small --cases=0 --jobs=1 --db=counts.db",
]


def fill_directory(hhfuzz: Path, directory: Path, count: int) -> list[str]:
    directory.mkdir()
    for seed in range(count):
        measure([hhfuzz, "gen", f"--seed={seed}", f"--output={seed}.hhas"], directory)
        # A test that fails costs as much as one that passes.
        (directory / f"{seed}.hhas.expect").write_text("")
    return [f"{directory.name}/{seed}.hhas" for seed in range(count)]


def measure_all(args: argparse.Namespace, scale: int) -> list[Usage]:
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        files = fill_directory(args.hhfuzz, Path(scratch, "small"), scale * args.files)
        for line in ON_A_PROGRAM + ON_A_DIRECTORY:
            words = line.format(seed=args.seed, size=scale * args.size, fault=args.fault).split()
            command = [part for word in words for part in (files if word == "FILES" else [word])]
            # A generated program may end in a fatal error.
            results.append(measure([args.hhfuzz, *command], scratch, (0, 1, 3, 255)))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("--size", type=int, default=20_000, help="of the smaller program")
    parser.add_argument("--files", type=int, default=300, help="in the smaller directory")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fault", default="refinement-initialises-local",
                        help="one that both programs show")
    args = parser.parse_args()
    worst = 0.0
    for line, small, large in zip(ON_A_PROGRAM + ON_A_DIRECTORY, measure_all(args, 1),
                                  measure_all(args, 10), strict=True):
        growth = max(large.seconds / small.seconds, large.mebibytes / small.mebibytes)
        print(f"{line[:50]:50}{small}{large}{growth:6.1f} times")
        worst = max(worst, growth)
    return int(worst > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
