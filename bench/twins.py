#!/usr/bin/env python3
"""Times `hhfuzz run` against PHP on programs written in both languages.

Each X.hhas in the directories given needs an X.php beside it that prints the same. A time is the least
processor time of several runs of the whole process.
"""
import argparse
import resource
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str], runs: int) -> tuple[float, bytes]:
    times, output = [], b""
    for _ in range(runs):
        start = children_seconds()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        times.append(children_seconds() - start)
    return min(times), output.strip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", help="the binary")
    parser.add_argument("directories", nargs="*", type=Path, default=[HERE / "twins"])
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    print(f"{'program':<16}{'hhfuzz':>9}{'php':>9}{'ratio':>7}")
    for listing in sorted(path for directory in args.directories for path in directory.glob("*.hhas")):
        ours, our_output = measure([args.hhfuzz, "run", str(listing)], args.runs)
        theirs, their_output = measure(["php", str(listing.with_suffix(".php"))], args.runs)
        if our_output != their_output:
            print(f"{listing}: prints {our_output!r}, and PHP {their_output!r}", file=sys.stderr)
            return 1
        print(f"{listing.stem:<16}{ours:>8.3f}s{theirs:>8.3f}s{ours / theirs:>7.1f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
