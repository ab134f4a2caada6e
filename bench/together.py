"""Runs campaigns with ten seeded faults on at once, and counts the groups and the faults they show.

A fault counts as reported if some finding's program, as found or as reduced, fails with that fault
alone. Each seed draws its own ten from the historical faults.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

FAULTS_AT_ONCE = 10
MIN_REPORTED = 9
MAX_GROUPS = 30


def measure(hhfuzz: Path, seed: int, flags: list[str], directory: Path) -> bool:
    def run(*arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([hhfuzz, *arguments], cwd=directory, capture_output=True, check=False)

    names = sorted(fault["name"] for fault in json.loads(run("faults", "--json").stdout))
    historical = [name for name in names if not name.startswith("seed-")]
    faults = [f"--fault={name}" for name in random.Random(seed).sample(historical, FAULTS_AT_ONCE)]
    findings = json.loads(run("fuzz", "--json", f"--seed={seed}", *flags, *faults).stdout)["findings"]

    listings: list[str] = []
    for finding in findings:
        for form in (["--program"], ["--program", "--original"]):
            listings.append(f"{len(listings)}.hhas")
            shown = run("findings", "show", finding["id"], *form)
            (directory / listings[-1]).write_bytes(shown.stdout)
    check = ["check", *listings, "--steps=200000", "--db=alone.db", "--json"]

    def failures(*fault: str) -> set[str]:
        results = json.loads(run(*check, *fault).stdout)["results"]
        return {result["file"] for result in results if result["verdict"] == "finding"}

    real = failures()
    missed = [fault.removeprefix("--fault=") for fault in faults if not failures(fault) - real]
    reported = FAULTS_AT_ONCE - len(missed)
    group_count = len({finding["group"] for finding in findings})
    print(f"seed {seed}: {reported} faults in {group_count} groups", *missed, sep="; missed ")
    if real:
        print(f"  {len(real)} programs fail with no fault on, which is a real bug")
    return reported >= MIN_REPORTED and group_count <= MAX_GROUPS and not real


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    parser.add_argument("--time", default="1m")
    parser.add_argument("--jobs", default="1")
    parser.add_argument("--keep", type=Path, help="a new directory for the stores")
    args = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for seed in args.seeds:
            directory = Path(args.keep or scratch, str(seed))
            directory.mkdir(parents=True)
            met &= measure(args.hhfuzz, seed, [f"--time={args.time}", f"--jobs={args.jobs}"], directory)
            sys.stdout.flush()
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
