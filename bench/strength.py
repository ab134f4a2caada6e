"""Measures the share of instructions and of executed steps that the optimizer removes.

Type assertions are left out, since they only inform a JIT. A listing counts if `hhfuzz check`
agrees on it both before and after. Totals are dominated by a few long runs, so the mean of each
listing's own share is given too.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

NO_ASSERTIONS = ["--disable", "assert-local", "--disable", "assert-stack"]


def check(hhfuzz: Path, listings: list[Path]) -> list[dict[str, Any]]:
    command: list[str | Path] = [hhfuzz, "check", "--json", "--max-rewrites", "0", *listings]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    results: list[dict[str, Any]] = json.loads(output)["results"]
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=Path, help="the program to measure")
    parser.add_argument("directory", type=Path, help="holds the listings, at any depth")
    args = parser.parse_args()
    originals = []
    optimized = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, listing in enumerate(sorted(args.directory.rglob("*.hhas"))):
            output = Path(scratch) / f"{number}.hhas"
            command = [args.hhfuzz, "opt", listing, "-o", output, *NO_ASSERTIONS]
            if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                originals.append(listing)
                optimized.append(output)
        if not originals:
            sys.exit(f"{args.directory} holds no listing that can be optimized")
        results = zip(check(args.hhfuzz, originals), check(args.hhfuzz, optimized), strict=True)
    pairs = [(a, b) for a, b in results if a["verdict"] == b["verdict"] == "agree" and a["steps"]]
    print(f"{len(pairs):,} of {len(originals):,} listings\n")
    print("| | Before | After | Removed | Mean share removed |\n|---|---|---|---|---|")
    for key in ("instructions", "steps"):
        before = sum(a[key] for a, _ in pairs)
        after = sum(b[key] for _, b in pairs)
        mean = statistics.mean(1 - b[key] / a[key] for a, b in pairs)
        print(f"| {key} | {before:,} | {after:,} | {1 - after / before:.1%} | {mean:.1%} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
