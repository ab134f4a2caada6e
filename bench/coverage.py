"""Measures the share of the optimizer's lines that one campaign runs, with no fault on.

It needs the binary of the `coverage` preset. Every line that gcov counts is in the total: those of
seeded faults, of failed checks and of `opt --explain` too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

OPTIMIZER = Path(__file__).resolve().parents[1] / "optimizer"
GOAL = 0.9


def read_lines(notes: list[Path]) -> dict[Path, dict[int, bool]]:
    """Whether each line ran, in any of the places where it was compiled."""
    files: dict[Path, dict[int, bool]] = defaultdict(dict)
    gcov = subprocess.run(["gcov", "--json-format", "--stdout", *notes], check=True,
                          capture_output=True)
    for document in map(json.loads, gcov.stdout.splitlines()):
        for source in document["files"]:
            path = Path(document["current_working_directory"], source["file"]).resolve()
            if not path.is_relative_to(OPTIMIZER):
                continue
            lines = files[path.relative_to(OPTIMIZER)]
            for line in source["lines"]:
                number = line["line_number"]
                lines[number] = lines.get(number, False) or line["count"] > 0
    return files


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("--time", default="10m")
    parser.add_argument("--jobs", default="1")
    args = parser.parse_args()
    objects = args.hhfuzz.parent / "optimizer"
    notes = sorted(objects.rglob("*.gcno"))
    if not notes:
        sys.exit(f"{args.hhfuzz} was not built with the coverage preset")
    for counts in objects.rglob("*.gcda"):
        counts.unlink()
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--seed=1", f"--time={args.time}", f"--jobs={args.jobs}"]
        status = subprocess.run([args.hhfuzz, "fuzz", *flags], cwd=directory, check=False).returncode

    files = read_lines(notes)
    print("\nLines that never ran:")
    for path, lines in sorted(files.items()):
        if missed := sorted(number for number, ran in lines.items() if not ran):
            print(f"  {path}:", *missed)
    every = [ran for lines in files.values() for ran in lines.values()]
    share = sum(every) / len(every)
    print(f"\n{sum(every):,} of {len(every):,} lines ran: {share:.1%} (goal {GOAL:.0%})")
    return status or int(share < GOAL)


if __name__ == "__main__":
    sys.exit(main())
