"""Measures how soon each seeded fault is found, and how well it is blamed.

Each run has one fault on, one core, an empty corpus and an empty store, and stops at its first
finding. Times are processor time, from the start of the process, unless --clock is given. One
further run of each fault goes on for ten seconds, to count its signatures.
"""

import argparse
import concurrent.futures
import dataclasses
import fnmatch
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

SITES = Path(__file__).with_name("fault_sites.toml")
ENGINE_DRIVER = Path(__file__).resolve().parents[1] / "fuzz/engines/run_engine.py"
PARTS = ("claims", "feedback", "swarm")
# A fault counts as found if this share of the seeds find it.
QUORUM = 0.8


@dataclasses.dataclass
class Run:
    """One search for one fault."""

    processor_seconds: float
    clock_seconds: float
    cases: int
    signature: str | None = None  # Of the first finding.
    culprit: str | None = None
    signatures: int = 0
    findings: int = 0  # Once those that are the same have been merged.


@dataclasses.dataclass
class Task:
    hhfuzz: Path
    fault: str
    seed: int
    seconds: float
    stop_on_finding: bool


Searcher = Callable[[Task], Run]


def run_for_json(command: list[str]) -> tuple[Any, float, float]:
    """Runs it in an empty directory. Gives its JSON, and its time on processors and on the clock."""
    with tempfile.TemporaryDirectory() as directory:
        output, errors = Path(directory, "output"), Path(directory, "errors")
        began = time.perf_counter()
        with output.open("wb") as out, errors.open("wb") as err:
            process = subprocess.Popen(command, cwd=directory, stdout=out, stderr=err)
            # Unlike getrusage, this counts only the one process and its workers.
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        clock = time.perf_counter() - began
        if process.returncode not in (0, 1):
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read_text(errors='replace')}")
        return json.loads(output.read_bytes()), usage.ru_utime + usage.ru_stime, clock


def campaign(*flags: str) -> Searcher:
    def search(task: Task) -> Run:
        command = [str(task.hhfuzz), "fuzz", "--json", "--jobs=1", f"--fault={task.fault}", *flags]
        command += [f"--seed={task.seed}", f"--time={task.seconds}s"]
        if task.stop_on_finding:
            command += ["--stop-on-finding", "--no-reduce"]
        report, processor, clock = run_for_json(command)
        run = Run(processor, clock, report["cases"])
        if found := report["findings"]:
            run.signature, run.culprit = found[0]["signature"], found[0]["culprit"]
            run.findings = len(found)
            run.signatures = sum(1 + len(finding["duplicates"]) for finding in found)
        return run

    return search


def external(task: Task) -> Run:
    """The faulty optimizer is another process. A finding counts only once it has been reduced."""
    optimizer = f"{shlex.quote(str(task.hhfuzz))} opt --fault {task.fault} {{in}} -o {{out}}"
    command = [str(task.hhfuzz), "fuzz", "--json", "--jobs=1", f"--optimizer={optimizer}"]
    command += [f"--seed={task.seed}", f"--time={task.seconds}s"]
    report, processor, clock = run_for_json(command + ["--stop-on-finding"] * task.stop_on_finding)
    found = [finding for finding in report["findings"] if finding["reduced_instructions"]]
    first = found[0]["signature"] if found else None
    return Run(processor, clock, report["cases"], first, None, len(found), len(found))


def engine(name: str, *flags: str) -> Searcher:
    """Its target must have been built. Its processor time includes the driver's start."""

    def search(task: Task) -> Run:
        command = [sys.executable, str(ENGINE_DRIVER), name, "--json", "--jobs=1", "--no-store"]
        command += [f"--fault={task.fault}", f"--seed={task.seed}", f"--time={task.seconds}s"]
        command += ["--without=seeds", *flags]
        if task.stop_on_finding:
            command.append("--stop-on-finding")
        report, processor, _ = run_for_json(command)
        found = report["findings"]
        first = found[0]["signature"] if found else None
        return Run(processor, report["seconds"], report["cases"], first, None, len(found), len(found))

    return search


# Each is a column of the report.
COLUMNS: dict[str, Searcher] = {
    "campaign": campaign(),
    **{f"without-{part}": campaign(f"--without={part}") for part in PARTS},
    "external": external,
    "libfuzzer": engine("libfuzzer"),
    "libfuzzer-bytes": engine("libfuzzer", "--without=mutator"),
    "afl": engine("afl"),
}
GROUPS = {
    "parts": ["campaign", *(f"without-{part}" for part in PARTS)],
    "engines": ["campaign", "libfuzzer", "libfuzzer-bytes", "afl"],
}


def read_sites() -> dict[str, set[str]]:
    table = tomllib.loads(SITES.read_text())

    def expand(words: str) -> set[str]:
        names: set[str] = set()
        for word in words.split():
            names |= expand(table["groups"][word[1:]]) if word.startswith("@") else {word}
        return names

    return {fault: expand(words) for fault, words in table["faults"].items()}


def blamed(run: Run) -> str:
    """The opcode or the rule that the first finding names, or else its signature."""
    match (run.signature or "").split(":"):
        case ["rule", rule, _]:
            return rule
        case ["claim", _, origin] | ["non-monotone", origin]:
            return origin.removeprefix("branch-on-").removeprefix("throw-from-")
        case ["check", name] if run.culprit not in (None, name):
            return str(run.culprit)
    return run.signature or ""


@dataclasses.dataclass
class Row:
    """All runs of one fault in one column."""

    fault: str
    site: set[str] | None
    runs: list[Run]
    long_run: Run | None = None

    @property
    def hits(self) -> list[Run]:
        return [run for run in self.runs if run.signature]

    @property
    def is_found(self) -> bool:
        return len(self.hits) >= QUORUM * len(self.runs)

    @property
    def right_blames(self) -> int:
        return sum(bool({blamed(run), run.signature} & (self.site or set())) for run in self.hits)

    def median(self, measure: str) -> float:
        return statistics.median(
            float(getattr(run, measure)) if run.signature else math.inf for run in self.runs
        )


def show_seconds(seconds: float) -> str:
    return "missed" if math.isinf(seconds) else f"{seconds:.2f}"


def print_table(lines: list[list[str]]) -> None:
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    for line in [lines[0], ["-" * width for width in widths], *lines[1:]]:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(cells)} |")
    print()


def describe(row: Row) -> list[str]:
    oracles = Counter((run.signature or "").partition(":")[0] for run in row.hits)
    culprits = Counter(blamed(run) for run in row.hits)
    counted = row.long_run
    return [
        row.fault,
        f"{len(row.hits)}/{len(row.runs)}",
        show_seconds(row.median("processor_seconds")),
        show_seconds(row.median("clock_seconds")),
        " ".join(name for name, _ in oracles.most_common()),
        " ".join(name for name, _ in culprits.most_common()),
        "no site" if row.site is None else f"{row.right_blames}/{len(row.hits)}",
        f"{counted.signatures} ({counted.findings})" if counted else "",
    ]


def summarize(name: str, rows: list[Row], measure: str) -> list[str]:
    scored = [row for row in rows if row.hits and row.site is not None]
    counts = [row.long_run.signatures for row in rows if row.long_run and row.long_run.signatures]
    return [
        name,
        f"{sum(row.is_found for row in rows)}/{len(rows)}",
        show_seconds(statistics.median(row.median(measure) for row in rows)),
        f"{sum(2 * row.right_blames > len(row.hits) for row in scored)}/{len(scored)}",
        f"{statistics.median(counts):g}" if counts else "",
    ]


def report(results: dict[str, list[Row]], measure: str) -> None:
    first, *others = results
    heading = ["Fault", "Found", "CPU s", "Clock s", "Oracle", "Blamed", "Right"]
    heading += ["Signatures (findings)", *others]
    lines = [
        describe(row) + [show_seconds(results[name][i].median(measure)) for name in others]
        for i, row in enumerate(results[first])
    ]
    print_table([heading, *lines])
    heading = ["", "Faults found", "Median s", "Rightly blamed", "Median signatures"]
    print_table([heading, *(summarize(name, rows, measure) for name, rows in results.items())])


def measure_all(args: argparse.Namespace, faults: list[str]) -> dict[str, list[Row]]:
    sites = read_sites()
    seeds = range(args.first_seed, args.first_seed + args.seeds)

    def measure_row(column: str, fault: str) -> Row:
        search = COLUMNS[column]
        runs = [search(Task(args.hhfuzz, fault, seed, args.limit, True)) for seed in seeds]
        row = Row(fault, sites.get(fault), runs)
        if args.signature_time > 0 and column == args.columns[0] and row.hits:
            row.long_run = search(Task(args.hhfuzz, fault, seeds[0], args.signature_time, False))
        print(column, *describe(row), sep="  ", file=sys.stderr, flush=True)
        return row

    pool = concurrent.futures.ThreadPoolExecutor(args.parallel)
    try:
        jobs = {c: [pool.submit(measure_row, c, fault) for fault in faults] for c in args.columns}
        return {column: [job.result() for job in rows] for column, rows in jobs.items()}
    finally:
        pool.shutdown(cancel_futures=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("hhfuzz", type=lambda path: Path(path).resolve(), help="the binary")
    add("--faults", nargs="+", default=["*"], metavar="PATTERN", help="by default all")
    add("--columns", nargs="+", default=["campaign"], choices=[*COLUMNS, *GROUPS])
    add("--seeds", type=int, default=5, metavar="N", help="how many; by default 5")
    add("--first-seed", type=int, default=1, metavar="S")
    add("--limit", type=float, default=60, metavar="SECONDS", help="of a run, on the clock")
    add("--signature-time", type=float, default=10, metavar="SECONDS", help="0 skips that run")
    add("--parallel", type=int, default=1, metavar="N", help="how many runs at a time")
    add("--clock", action="store_true", help="compare columns by the clock")
    add("--json", type=Path, metavar="FILE", help="also write every run there")
    args = parser.parse_args()
    if args.seeds < 1 or args.parallel < 1:
        parser.error("--seeds and --parallel must be at least 1")
    args.columns = list(dict.fromkeys(c for name in args.columns for c in GROUPS.get(name, [name])))
    return args


def main() -> None:
    args = parse_arguments()
    names = [fault["name"] for fault in run_for_json([str(args.hhfuzz), "faults", "--json"])[0]]
    for pattern in args.faults:
        if not fnmatch.filter(names, pattern):
            sys.exit(f"no fault matches {pattern}")
    faults = [name for name in names if any(fnmatch.fnmatch(name, p) for p in args.faults)]

    results = measure_all(args, faults)
    report(results, "clock_seconds" if args.clock else "processor_seconds")
    if args.json:
        document = {c: [dataclasses.asdict(row) for row in rows] for c, rows in results.items()}
        args.json.write_text(json.dumps(document, indent=1, default=sorted) + "\n")


if __name__ == "__main__":
    main()
