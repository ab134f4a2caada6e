"""Holds hhfuzz to HHVM's tests. conformance.json has the fewest cases that must pass."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

FLOORS = Path(__file__).with_suffix(".json")
OLD_DIALECTS = ("2017", "2014")
INVALID_DIRECTORIES = ("invalid", "2024/invalid", "2026-hhas/invalid")
NO_FORM_IN_2026 = "2026 has no form for"
REFUSALS = ("needs a feature that today", "unsupported: PHP")


class Checks:
    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.problems: list[str] = []

    def run(self, *args: str | Path) -> Any:
        done = subprocess.run([self.binary, *args, "--json"], capture_output=True, check=False)
        if done.returncode < 0 or not done.stdout:
            sys.exit(f"{args[0]} ended with status {done.returncode}: {done.stderr!r}")
        return json.loads(done.stdout)

    def conform(self, directory: Path, floors: dict[str, int]) -> dict[str, int]:
        """Returns the counts. A case that passes plainly must pass in every other way, or be
        refused by the name of a feature that the assembler of 2026 lacks."""
        dialect = "4.165" if directory.name.startswith("4.165") else "2026"
        reports = {
            "plain": self.run("conform", directory),
            "optimized": self.run("conform", directory, "--optimize"),
            "optimized twice": self.run("conform", directory, "--optimize", "--twice"),
            "through text": self.run("conform", directory, "--round-trip=text"),
            "through binary": self.run("conform", directory, "--round-trip=binary"),
            f"through {dialect}": self.run("conform", directory, f"--round-trip={dialect}"),
        }
        failing_anyway = {failure["file"] for failure in reports["plain"]["failures"]}
        for way, report in reports.items():
            passed, floor = report["passed"], floors.get(way, 0)
            print(f"{directory.name}, {way}: {passed} pass, {report['failed']} fail")
            if passed < floor:
                self.problems.append(f"{directory.name}, {way}: {passed} pass, down from {floor}")
            self.problems += [
                f"{failure['file']}, {way}: {failure['cause']}"
                for failure in report["failures"]
                if passed < floor or not (
                    failure["file"] in failing_anyway or NO_FORM_IN_2026 in failure["cause"])
            ]
        return {way: reports[way]["passed"] for way in floors}

    def conform_old(self, directory: Path, floors: dict[str, int]) -> dict[str, int]:
        """Returns the counts. A case that does not pass must be refused by a feature's name."""
        counts = {}
        ways: dict[str, list[str]] = {"plain": [], "optimized": ["--optimize"]}
        for way, flags in ways.items():
            report = self.run("conform", directory, f"--from={directory.name}", *flags)
            counts[way] = report["passed"]
            print(f"{directory.name}, {way}: {report['passed']} pass, {report['failed']} are refused")
            if counts[way] < floors[way]:
                self.problems.append(f"{directory.name}, {way}: fewer than {floors[way]} pass")
            self.problems += [
                f"{failure['file']}, {way}: {failure['cause']}"
                for failure in report["failures"]
                if not any(words in failure["cause"] for words in REFUSALS)
            ]
        return counts

    def check(self, directory: Path) -> None:
        """Every listing verifies, and none gives a finding."""
        listings = sorted(path for path in directory.rglob("*.hhas") if path.parent.name != "invalid")
        with tempfile.TemporaryDirectory() as scratch:
            results = self.run("check", *listings, f"--db={scratch}/findings.db")["results"]
        agreeing = sum(result["verdict"] == "agree" for result in results)
        print(f"{directory.name}, oracle: {agreeing} of {len(results)} listings agree")
        self.problems += [
            f"{result['file']}: {result['signature'] or result['error']}"
            for result in results
            if result["verdict"] not in ("agree", "inconclusive")
        ]

    def refuse(self, directory: Path) -> None:
        results = self.run("verify", *sorted(directory.glob("*.hhas")))["results"]
        accepted = [result["file"] for result in results if result["verified"]]
        print(f"{directory.name}: {len(results) - len(accepted)} of {len(results)} are refused")
        self.problems += [f"{file}: verifies, but is invalid" for file in accepted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", help="the binary")
    parser.add_argument("tests", type=Path, help="the directory that holds 4.165/ and invalid/")
    parser.add_argument("--update", action="store_true", help="make today's counts the floors")
    args = parser.parse_args()

    checks = Checks(args.hhfuzz)
    counts = {}
    for name, floors in json.loads(FLOORS.read_text()).items():
        if name in OLD_DIALECTS:
            counts[name] = checks.conform_old(args.tests / name, floors)
            continue
        counts[name] = checks.conform(args.tests / name, floors)
        checks.check(args.tests / name)
    for name in INVALID_DIRECTORIES:
        checks.refuse(args.tests / name)
    if args.update:
        FLOORS.write_text(json.dumps(counts, indent=2) + "\n")
    if checks.problems:
        sys.exit("\n".join(checks.problems))


if __name__ == "__main__":
    main()
