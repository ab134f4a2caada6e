"""Times the reader on a directory of listings, and `hhfuzz check` on each as a whole process."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL_MILLISECONDS = 10
GOAL_MEGABYTES_A_SECOND = 50


def seconds_of(command: list[str | Path], directory: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   check=False)
    return time.perf_counter() - began


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("directory", type=lambda path: Path(path).resolve())
    args = parser.parse_args()
    listings = sorted(args.directory.rglob("*.hhas"))
    if len(listings) < 2:
        sys.exit(f"there are too few listings in {args.directory}")
    megabytes = sum(listing.stat().st_size for listing in listings) / 1e6
    with tempfile.TemporaryDirectory() as scratch:
        verify = [args.hhfuzz, "verify", *listings]
        rate = megabytes / statistics.median(seconds_of(verify, scratch) for _ in range(5))
        times = [1000 * seconds_of([args.hhfuzz, "check", each], scratch) for each in listings]
    deciles = statistics.quantiles(times, n=10)
    print(f"verify: {megabytes:.1f} MB at {rate:.0f} MB a second (goal {GOAL_MEGABYTES_A_SECOND})")
    print(f"check: {len(times):,} listings, median {deciles[4]:.1f} ms, 90% within"
          f" {deciles[8]:.1f} ms (goal {GOAL_MILLISECONDS}), longest {max(times):.0f} ms")
    return int(rate < GOAL_MEGABYTES_A_SECOND or deciles[8] >= GOAL_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
