"""Measures `hhfuzz reduce` on the first finding of each seeded fault, and on a large program.

Each result must fail with the same signature while the fault is on, and agree while it is off.
With --cvise, C-Vise reduces the text of some of the same findings, with `check --expect` as its
predicate. Both get one job. Times are processor time, children included.
"""

import argparse
import concurrent.futures
import contextlib
import dataclasses
import fnmatch
import json
import math
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

LARGE_INSTRUCTIONS = 10_000
# Without this, each endless candidate would cost C-Vise half a billion steps.
CVISE_STEPS = 200_000
INVALID = "has another signature, or does not agree without the fault"


@dataclasses.dataclass
class Result:
    fault: str
    original: int
    instructions: int
    size: int  # In bytes, as hhfuzz prints it.
    seconds: float
    is_valid: bool
    finished: bool


def timed(command: list[str], directory: Path, limit: float = 600) -> tuple[bytes, float, bool]:
    """Gives its output, its processor time, and whether it ended before `limit` on the clock."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        alarm = threading.Timer(limit, process.send_signal, [signal.SIGINT])
        alarm.start()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        in_time = alarm.is_alive()
        alarm.cancel()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return output.read(), usage.ru_utime + usage.ru_stime, in_time


class Bench:
    def __init__(self, hhfuzz: Path, directory: Path) -> None:
        self.hhfuzz = str(hhfuzz.resolve())
        self.directory = directory.resolve()

    def run(self, *args: str) -> bytes:
        return timed([self.hhfuzz, *args], self.directory)[0]

    def json(self, *args: str) -> Any:
        return json.loads(self.run(*args, "--json"))

    def check(self, listing: Path, *flags: str) -> Any:
        # With --expect, nothing is stored.
        return self.json("check", str(listing), "--expect=none", *flags)["results"][0]

    def first_finding(self, name: str, fault: str, *flags: str) -> Path | None:
        """The program as the campaign found it. An empty file records that there was none."""
        listing = self.directory / f"{name}.hhas"
        if not listing.exists():
            with tempfile.TemporaryDirectory() as scratch:
                store = f"--db={scratch}/store.db"
                search = ["fuzz", f"--fault={fault}", "--seed=1", "--jobs=1", store, *flags]
                found = self.json(*search, "--stop-on-finding", "--no-reduce")["findings"]
                show = ["findings", "show", "--program", store]
                listing.write_bytes(self.run(*show, found[0]["id"]) if found else b"")
        return listing if listing.stat().st_size else None

    def judge(self, fault: str, listing: Path, reduced: Path, seconds: float, done: bool) -> Result:
        before = self.check(listing, f"--fault={fault}")
        after = self.check(reduced, f"--fault={fault}")
        sound = self.check(reduced)["verdict"] == "agree"
        return Result(
            fault,
            original=before["instructions"],
            instructions=after.get("instructions", 0),
            size=len(self.run("convert", str(reduced), "--to=2024")),
            seconds=seconds,
            is_valid=sound and after["signature"] == before["signature"],
            finished=done,
        )

    def reduce(self, fault: str, listing: Path) -> Result | None:
        """Gives nothing unless the listing fails, and does so because of the fault."""
        if self.check(listing)["verdict"] == "finding":
            print(f"{fault:46} fails without the fault too, which is a real bug", flush=True)
            return None
        with tempfile.TemporaryDirectory() as scratch:
            command = [self.hhfuzz, "reduce", str(listing), f"--fault={fault}", "--json"]
            output, seconds, _ = timed([*command, "--time=10m"], Path(scratch))
        if not output:
            return None
        report = json.loads(output)
        return self.judge(fault, listing, Path(report["output"]), seconds, report["finished"])

    def cvise(self, fault: str, listing: Path, limit: float) -> Result:
        signature = self.check(listing, f"--fault={fault}")["signature"]
        predicate = [self.hhfuzz, "check", "case.hhas", f"--fault={fault}", f"--expect={signature}"]
        with tempfile.TemporaryDirectory() as scratch:
            case = Path(shutil.copy(listing, Path(scratch, "case.hhas")))
            test = Path(scratch, "test.sh")
            test.write_text(f"#!/bin/sh\nexec {shlex.join(predicate)} --steps={CVISE_STEPS}\n")
            test.chmod(0o755)
            command = ["cvise", "--not-c", "--n=1", "--tidy", str(test), case.name]
            _, seconds, finished = timed(command, Path(scratch), limit)
            return self.judge(fault, listing, case, seconds, finished)


def show(result: Result, tool: str = "") -> None:
    remarks = ("" if result.finished else "  cut short") + ("" if result.is_valid else f"  {INVALID}")
    print(
        f"{result.fault:46} {tool:7}{result.original:6} ->{result.instructions:4} instructions"
        f"{result.size:6} bytes{result.seconds:7.2f} s{remarks}",
        flush=True,
    )


def summarize(results: list[Result]) -> bool:
    sizes = sorted(result.instructions for result in results)
    median, ninetieth = statistics.median(sizes), sizes[math.ceil(0.9 * len(sizes)) - 1]
    seconds = statistics.median(result.seconds for result in results)
    valid = sum(result.is_valid for result in results)
    print(
        f"\n{len(results)} findings: median {median:g} instructions (goal 15) in {seconds:.2f} s"
        f" (goal 1); 90% at most {ninetieth} (goal 30); largest {sizes[-1]};"
        f" {valid} keep their signature and agree without the fault\n"
    )
    return median <= 15 and seconds < 1 and ninetieth <= 30 and valid == len(results)


def measure_large(bench: Bench, faults: list[str], count: int) -> bool:
    results: list[Result] = []
    for fault in faults:
        if len(results) == count:
            break
        flags = [f"--size={LARGE_INSTRUCTIONS * 5 // 4}", "--cases=30"]
        listing = bench.first_finding(f"large-{fault}", fault, *flags)
        if listing is None or bench.check(listing)["instructions"] < LARGE_INSTRUCTIONS:
            continue
        if result := bench.reduce(fault, listing):
            show(result)
            results.append(result)
    return len(results) == count and all(r.is_valid and r.seconds < 30 for r in results)


def compare_with_cvise(bench: Bench, ours: list[Result], limit: float, parallel: int) -> bool:
    def run(mine: Result) -> Result:
        return bench.cvise(mine.fault, bench.directory / f"{mine.fault}.hhas", limit)

    ratios = []
    no_larger = cut_short = 0
    pool = concurrent.futures.ThreadPoolExecutor(parallel)
    for mine, theirs in zip(ours, pool.map(run, ours), strict=True):
        show(mine, "hhfuzz")
        show(theirs, "C-Vise")
        ratios.append(theirs.seconds / mine.seconds)
        no_larger += mine.instructions <= theirs.instructions
        cut_short += not theirs.finished
    print(
        f"\nC-Vise took {min(ratios):.0f} to {max(ratios):.0f} times as long (goal 20), median"
        f" {statistics.median(ratios):.0f}; ours is no larger in {no_larger} of {len(ours)};"
        f" {cut_short} of its runs were stopped after {limit:g} s on the clock"
    )
    return min(ratios) >= 20 and no_larger == len(ours)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=Path)
    parser.add_argument("--faults", default="*", help="a pattern for their names")
    parser.add_argument("--cases", type=int, default=30_000, help="to search for each")
    parser.add_argument("--keep", type=Path, help="a directory for the listings, reused next time")
    parser.add_argument("--large", type=int, default=3, help="how many large programs to reduce")
    parser.add_argument("--cvise", type=int, default=0, help="on how many findings to compare")
    parser.add_argument("--cvise-time", type=float, default=600, help="seconds for each")
    parser.add_argument("--parallel", type=int, default=1, help="how many runs of C-Vise at a time")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.hhfuzz, args.keep or Path(scratch))
        bench.directory.mkdir(parents=True, exist_ok=True)
        results = []
        for fault in fnmatch.filter([row["name"] for row in bench.json("faults")], args.faults):
            listing = bench.first_finding(fault, fault, f"--cases={args.cases}")
            if result := listing and bench.reduce(fault, listing):
                show(result)
                results.append(result)
            elif not listing:
                print(f"{fault:46} not found", flush=True)
        if not results:
            sys.exit("no fault was found")
        met = summarize(results)
        met &= measure_large(bench, [result.fault for result in results], args.large)
        if args.cvise:
            evenly_spaced = results[:: max(1, len(results) // args.cvise)][: args.cvise]
            met &= compare_with_cvise(bench, evenly_spaced, args.cvise_time, args.parallel)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
