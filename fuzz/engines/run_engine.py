#!/usr/bin/env python3
"""Fuzzes one target with libFuzzer or AFL++, then stores and reduces what it finds.

The exit status is 0 for no finding, 1 for a finding, and 2 for an error.
"""

import argparse
import hashlib
import json
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from searches import EngineError, Search, run_afl, run_libfuzzer

ROOT = Path(__file__).resolve().parents[2]
HHFUZZ = ROOT / "build/release/hhfuzz"
ENGINES = {"libfuzzer": run_libfuzzer, "afl": run_afl}
TARGETS = ("differential", "reader", "decoder", "lattice")
# Their inputs are binary programs.
PROGRAM_TARGETS = ("differential", "decoder")


def duration(text: str) -> float:
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
    part = r"(\d+(?:\.\d+)?)(ms|s|m|h|$)"
    seconds = sum(float(number) * units[unit] for number, unit in re.findall(part, text))
    if not re.fullmatch(f"(?:{part})+", text) or seconds <= 0:
        raise ValueError(text)
    return seconds


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    engine = sys.argv[1] if len(sys.argv) > 1 else ""
    if engine not in ENGINES:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(ENGINES)} [ARGS]")
    parser = argparse.ArgumentParser(prog=f"./run {engine}", description=__doc__)
    parser.set_defaults(engine=engine)
    add = parser.add_argument
    add("target", nargs="?", choices=TARGETS, default=TARGETS[0])
    add("--time", type=duration, default=60, help="such as 30s or 1h30m; by default 1m")
    add("--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="by default all cores")
    add("--seed", type=int, default=random.randrange(10**6), help="of the engine's choices")
    add("--corpus", type=Path, metavar="DIR", help="start from this directory, and add to it")
    add("--db", default="hhfuzz.db", metavar="FILE", help="the store; by default hhfuzz.db")
    add("--crashes", type=Path, default=Path("hhfuzz-crashes"), metavar="DIR",
        help="for crash files, logs and reduced listings; by default hhfuzz-crashes")
    add("--known", type=Path, metavar="FILE", help="signatures or IDs to pass over")
    add("--fault", action="append", default=[], metavar="NAME", help="switch a seeded fault on")
    add("--disable", action="append", default=[], metavar="RULE", help="switch a rule off")
    add("--without", action="append", default=[], choices=("claims", "mutator", "seeds"))
    add("--stop-on-finding", action="store_true")
    add("--no-store", action="store_true", help="only keep the crash files")
    add("--json", action="store_true", help="print one JSON document")
    add("--engine-preset", default=engine, help=argparse.SUPPRESS)
    add("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args(sys.argv[2:])


def hhfuzz(*arguments: str | Path) -> str:
    """Its standard output. Status 1 and 3 are verdicts, not errors."""
    result = subprocess.run([HHFUZZ, *arguments], check=False, capture_output=True, text=True,
                            errors="replace")
    if result.returncode not in (0, 1, 3):
        raise EngineError(f"hhfuzz {arguments[0]} failed: {result.stderr.strip()}")
    return result.stdout


def optimizer_flags(args: argparse.Namespace) -> list[str]:
    return [f"--fault={name}" for name in args.fault] + [f"--disable={n}" for n in args.disable]


def gather_seeds(args: argparse.Namespace, seeds: Path) -> None:
    seeds.mkdir()
    own = [] if "seeds" in args.without else sorted(ROOT.glob("corpus/*/"))
    kept = [args.corpus] if args.corpus and any(args.corpus.iterdir()) else []
    if args.target in PROGRAM_TARGETS:
        if own + kept:
            hhfuzz("distill", *own, *kept, "-o", seeds)
    else:
        listings = [path for directory in own for path in directory.glob("*.hhas")]
        paths = [path for directory in kept for path in directory.iterdir() if path.is_file()]
        for number, path in enumerate(paths + (listings if args.target == "reader" else [])):
            shutil.copyfile(path, seeds / str(number))
    # AFL++ needs a seed that does not crash.
    (seeds / "zeros").write_bytes(bytes(64))


def run_search(args: argparse.Namespace, work: Path) -> tuple[Search, float]:
    corpus = args.corpus or work / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    gather_seeds(args, work / "seeds")
    has_mutator = args.target in PROGRAM_TARGETS and "mutator" not in args.without
    search = Search(
        target=ROOT / "build" / args.engine_preset / f"fuzz_{args.target}",
        flags=optimizer_flags(args) + [f"--without={x}" for x in args.without if x != "seeds"],
        known=args.known.read_text(errors="replace").splitlines() if args.known else [],
        seeds=work / "seeds", corpus=corpus, work=work,
        dictionary=ROOT / "corpus/hhas.dict" if args.target == "reader" else None,
        afl_mutator=HHFUZZ.with_name("libafl_mutator.so") if has_mutator else None,
        mutates_only_programs=args.target == "differential",
        seed=abs(args.seed), jobs=args.jobs, seconds=args.time,
        stop_on_finding=args.stop_on_finding)
    # The target explains a bad flag better than the engine's log would.
    trial = subprocess.run([*search.command(0), os.devnull], check=False, capture_output=True)
    if trial.returncode == 2:
        raise EngineError(trial.stderr.decode(errors="replace").strip())
    print(f"{args.engine} on the {args.target} target: seed {args.seed}, {args.jobs} job(s), "
          f"{args.time:g} s", file=sys.stderr)
    start = time.monotonic()
    ENGINES[args.engine](search)
    return search, time.monotonic() - start


def save_crashes(args: argparse.Namespace, search: Search) -> list[dict[str, str]]:
    findings = []
    for crash in search.crashes.values():
        args.crashes.mkdir(parents=True, exist_ok=True)
        path = args.crashes / f"crash-{hashlib.sha1(crash.data).hexdigest()[:12]}"
        path.write_bytes(crash.data)
        path.with_suffix(".log").write_text(f"preset: {args.engine_preset}\n{crash.log}")
        finding_id, signature = crash.id_and_signature or ("", crash.kind)
        findings.append({"id": finding_id, "signature": signature, "file": str(path)})
    return findings


def store(args: argparse.Namespace, finding: dict[str, str]) -> None:
    """Imports and reduces it, and adds what the store calls it and its reduced listing."""
    imported = json.loads(hhfuzz("findings", "import", finding["file"], "--target", args.target,
                                 *optimizer_flags(args), "--db", args.db, "--json"))
    [result] = imported["results"]
    if result["verdict"] != "finding":
        print(f"{finding['file']} did not fail again, so it is not stored", file=sys.stderr)
        return
    finding.update(id=result["id"], signature=result["signature"])
    # A reader's finding is not reduced, and may show only in the crash file.
    if all(stored["reduced_instructions"] is None for stored in imported["findings"]):
        return
    listing = hhfuzz("findings", "show", result["id"], "--program", "--db", args.db)
    path = args.crashes / f"{result['id']}.reduced.hhas"
    path.write_text(listing)
    finding["reduced"] = str(path)


def print_summary(args: argparse.Namespace, search: Search, seconds: float,
                  findings: list[dict[str, str]]) -> None:
    if args.json:
        print(json.dumps({"cases": search.cases, "seconds": seconds, "seed": args.seed,
                          "stability": search.stability, "findings": findings}, indent=2))
        return
    stability = "" if search.stability is None else f", stability {search.stability:.2f}%"
    print(f"{search.cases} cases in {seconds:.1f} s{stability}, {len(findings)} finding(s)")
    preset = ["--preset", "asan"] if args.engine_preset.endswith("asan") else []
    for finding in findings:
        repro = ["./run", *preset, "repro", finding["file"], "--target", args.target]
        print(f"{finding['id']} {finding['signature']}".strip())
        print(f"  replay: {shlex.join(repro + optimizer_flags(args))}")
        if "reduced" in finding:
            print(f"  reduced: {finding['reduced']}")


def main() -> int:
    args = parse_arguments()
    if args.check_arguments:
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Crashes are expected, and their dumps would fill the caller's directory.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        with tempfile.TemporaryDirectory(prefix="hhfuzz-") as work:
            search, seconds = run_search(args, Path(work))
        findings = save_crashes(args, search)
        for finding in [] if args.no_store else findings:
            store(args, finding)
    except (EngineError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 2
    print_summary(args, search, seconds, findings)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
