"""Runs libFuzzer or AFL++ on one target, and gathers the inputs on which it crashes."""

import dataclasses
import hashlib
import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

# An input that takes this long is a hang.
HANG_SECONDS = 20
# Without a signature a crash cannot be made known, so an engine may meet it at every start.
MOST_UNSIGNED_CRASHES = 8
FINDING = re.compile(r"^hhfuzz finding (\w+): (.+)$", re.M)


class EngineError(Exception):
    """An engine failed for a reason other than a crashing input."""


@dataclasses.dataclass
class Crash:
    data: bytes
    log: str  # What the target printed.

    @property
    def id_and_signature(self) -> tuple[str, str] | None:
        """Nothing if the target died without naming a finding."""
        found = FINDING.search(self.log)
        return (found[1], found[2]) if found else None

    @property
    def kind(self) -> str:
        if self.id_and_signature:
            return self.id_and_signature[1]
        summary = re.search(r"^SUMMARY: .*", self.log, re.M)
        return summary[0] if summary else "a crash or a hang"


@dataclasses.dataclass
class Search:
    """What to run, and then what came of it."""

    target: Path
    flags: list[str]  # The target's.
    known: list[str]
    seeds: Path
    corpus: Path
    work: Path
    dictionary: Path | None
    afl_mutator: Path | None
    mutates_only_programs: bool
    seed: int
    jobs: int
    seconds: float
    stop_on_finding: bool

    crashes: dict[str, Crash] = dataclasses.field(default_factory=dict)  # By kind.
    cases: int = 0
    stability: float | None = None

    def add(self, crash: Crash) -> None:
        kept = self.crashes.get(crash.kind)
        if kept is None:
            print(f"new finding: {crash.kind}", file=sys.stderr)
        if kept is None or len(crash.data) < len(kept.data):
            self.crashes[crash.kind] = crash

    def command(self, job: int) -> list[str]:
        """The target, set to pass over what is known or has been found."""
        found = [crash.kind for crash in self.crashes.values() if crash.id_and_signature]
        known = self.work / f"known-{job}"
        known.write_text("".join(f"{line}\n" for line in self.known + found))
        return [str(self.target), *self.flags, f"--known={known}"]


class Job:
    """One process of an engine, with its output in a file."""

    def __init__(self, command: list[str], log: Path, env: dict[str, str] | None = None) -> None:
        self.log = log
        with log.open("wb") as output:
            # In a session of its own, so that Ctrl-C reaches only this script.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                env={**os.environ, **(env or {})}, start_new_session=True)

    def is_running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> str:
        """Returns its output."""
        self.process.terminate()
        try:
            self.process.wait(HANG_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        return self.log.read_text(errors="replace")

    def failure(self) -> EngineError:
        tail = "\n".join(self.stop().splitlines()[-25:])
        return EngineError(f"the engine ended with status {self.process.returncode}:\n{tail}")


def wait_for_one(jobs: list[Job], deadline: float) -> bool:
    """Whether one ended before the deadline and before any interrupt."""
    try:
        while time.monotonic() < deadline:
            if not all(job.is_running() for job in jobs):
                return True
            time.sleep(0.02)
    except KeyboardInterrupt:
        pass
    return False


def engine_seconds(deadline: float) -> int:
    """A limit by which an engine ends even if this script is killed."""
    return math.ceil(deadline - time.monotonic()) + HANG_SECONDS


def run_libfuzzer(search: Search) -> None:
    """libFuzzer ends at a crash, so each job is started again with that signature known."""
    deadline = time.monotonic() + search.seconds
    starts = unsigned = 0

    def start(job: int) -> Job:
        nonlocal starts
        starts += 1
        command = search.command(job) + [
            # Its seed has 32 bits, and 0 would mean the clock.
            f"-seed={(search.seed * 1000 + starts) % (2**32 - 1) + 1}",
            f"-max_total_time={engine_seconds(deadline)}", f"-timeout={HANG_SECONDS}",
            f"-exact_artifact_path={search.work}/crash-{job}", "-report_slow_units=1000",
            "-print_final_stats=1", "-verbosity=0",
            *([f"-dict={search.dictionary}"] if search.dictionary else []),
            str(search.corpus), str(search.seeds)]
        return Job(command, search.work / f"log-{job}")

    def finish(job: int) -> Crash | None:
        log = jobs[job].stop()
        search.cases += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
        artifact = search.work / f"crash-{job}"
        if not artifact.exists():
            return None
        crash = Crash(artifact.read_bytes(), log)
        artifact.unlink()
        search.add(crash)
        return crash

    jobs = {job: start(job) for job in range(search.jobs)}
    try:
        while wait_for_one(list(jobs.values()), deadline):
            job = next(job for job in jobs if not jobs[job].is_running())
            crash = finish(job)
            ended = jobs.pop(job)
            if crash is None:
                raise ended.failure()
            unsigned += crash.id_and_signature is None
            if search.stop_on_finding or unsigned == MOST_UNSIGNED_CRASHES:
                break
            jobs[job] = start(job)
    finally:
        for job in jobs:
            finish(job)


def replay(search: Search, path: Path) -> Crash | None:
    """AFL++ keeps no output, so this runs the input again."""
    try:
        result = subprocess.run([str(search.target), *search.flags, str(path)], check=False,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                timeout=HANG_SECONDS)
    except subprocess.TimeoutExpired:
        return Crash(path.read_bytes(), f"SUMMARY: still running after {HANG_SECONDS} seconds\n")
    if result.returncode == 0:
        return None
    return Crash(path.read_bytes(), result.stdout.decode(errors="replace"))


def afl_environment(search: Search) -> dict[str, str]:
    # The first three stand in for the system settings that AFL++ would ask for.
    env = dict.fromkeys(["AFL_SKIP_CPUFREQ", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
                         "AFL_NO_AFFINITY", "AFL_NO_UI", "AFL_FAST_CAL"], "1")
    if search.afl_mutator:
        env["AFL_CUSTOM_MUTATOR_LIBRARY"] = str(search.afl_mutator)
    if search.afl_mutator and search.mutates_only_programs:
        env["AFL_CUSTOM_MUTATOR_ONLY"] = "1"
    if search.stop_on_finding:
        env["AFL_BENCH_UNTIL_CRASH"] = "1"
    return env


def gather_afl_job(search: Search, directory: Path, log: str) -> None:
    # AFL++ only skips a seed that fails.
    seeds = re.findall(r"Test case '(.+)' results in a (?:crash|timeout)", log)
    paths = [directory / "queue" / name for name in seeds]
    for path in paths + sorted(directory.glob("crashes/id*")) + sorted(directory.glob("hangs/id*")):
        if crash := replay(search, path):
            search.add(crash)
        elif path.parent.name == "crashes":
            search.add(Crash(path.read_bytes(), "SUMMARY: a crash that did not happen again\n"))
    for path in directory.glob("queue/id*"):
        if ",orig:" not in path.name:
            data = path.read_bytes()
            (search.corpus / hashlib.sha1(data).hexdigest()).write_bytes(data)
    if (directory / "fuzzer_stats").exists():
        stats = dict(re.findall(r"^(\w+) *: (.*)$", (directory / "fuzzer_stats").read_text(), re.M))
        search.cases += int(stats["execs_done"])
        search.stability = min(search.stability or 100, float(stats["stability"].rstrip("%")))


def run_afl(search: Search) -> None:
    """AFL++ goes on after a crash by itself. Its jobs share their queues."""
    deadline = time.monotonic() + search.seconds
    output = search.work / "afl"
    jobs = [
        Job(["afl-fuzz", "-i", str(search.seeds), "-o", str(output), "-S", str(job),
             "-s", str(search.seed * 1000 + job), "-V", str(engine_seconds(deadline)),
             "-t", "5000", *(["-x", str(search.dictionary)] if search.dictionary else []),
             "--", *search.command(job)], search.work / f"log-{job}", afl_environment(search))
        for job in range(search.jobs)]
    wait_for_one(jobs, deadline)
    failed = [job for job in jobs if job.process.poll()]
    for number, log in enumerate([job.stop() for job in jobs]):
        gather_afl_job(search, output / str(number), log)
    if failed and not search.crashes:
        raise failed[0].failure()
