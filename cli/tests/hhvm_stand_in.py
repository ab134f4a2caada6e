#!/usr/bin/env python3
"""Takes HHVM's place for `--hhvm`, and refuses the arguments that HHVM would refuse or misread.

By default it simulates HHVM. Its optimizer applies the substitutions of $STAND_IN_REWRITES, a JSON
list of patterns and replacements, and aborts on a listing that matches $STAND_IN_ABORT. Programs run on
hhfuzz's evaluator, after the substitutions of $STAND_IN_VM_REWRITES.

If $STAND_IN_RECORDING names a file, it replays the invocations in that file instead. If
$STAND_IN_REAL_HHVM is set too, it runs that binary, and records.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

REQUIRED_SETTINGS = ("PHP7.all=false", "Eval.AllowHhas=true", "Eval.FoldLazyClassKeys=false")
VERSION = "HipHop VM 6.79.0-dev ({})\nCompiler: heads/master-0-g0123456789a\n"


def refuse(message: str) -> NoReturn:
    print(f"stand-in: error: {message}")
    sys.exit(255)


def get_value(arguments: list[str], flag: str) -> str:
    return arguments[arguments.index(flag) + 1]


def get_settings(arguments: list[str], prefix: str) -> list[str]:
    settings = [word.removeprefix(prefix) for word in arguments if word.startswith(prefix)]
    for setting in REQUIRED_SETTINGS:
        if setting not in settings:
            refuse(f"{prefix}{setting} is missing")
    return [s for s in settings if s.startswith("Eval.") and not s.startswith("Eval.DumpHhas")]


def rewrite_listing(listing: str, variable: str) -> str:
    for pattern, replacement in json.loads(os.environ.get(variable, "[]")):
        listing = re.sub(pattern, replacement, listing, flags=re.MULTILINE)
    return listing


def read_inputs(arguments: list[str]) -> dict[str, str]:
    names = Path(get_value(arguments, "--input-list")).read_text().split()
    return {name: Path(name).read_text(encoding="latin-1") for name in names}


def check_inputs(listings: dict[str, str]) -> None:
    declared: set[str] = set()
    for name, listing in listings.items():
        paths = re.findall(r'^\.filepath "(.*)";', listing, re.MULTILINE)
        if os.path.isabs(name) or not name.endswith(".hhas") or paths not in ([], [name]):
            refuse(f"{name} has the wrong path")
        for symbol in re.findall(r"^\.class (?:\S+ )*?([A-Z][\w$]*) \(\d", listing, re.MULTILINE):
            if symbol in declared:
                refuse(f"{symbol} is declared twice")
            declared.add(symbol)


def remove_aborting_listings(listings: dict[str, str]) -> dict[str, str]:
    """Reports an abort for each listing that matches $STAND_IN_ABORT, with the match as its assertion."""
    survives = "STAND_IN_SURVIVES" in os.environ and "thread_restart.so" in os.environ.get("LD_PRELOAD", "")
    remaining = dict(listings)
    for name, listing in listings.items():
        if not (match := re.search(os.environ.get("STAND_IN_ABORT", "$^."), listing)):
            continue
        # HHVM prints only its first failed assertion.
        if len(remaining) == len(listings):
            print(f"Assertion failure: /src/dce.cpp:7: void run(): assertion `{match[0]}' failed.")
        print(f"in {name}", flush=True)
        if not survives:
            os.abort()
        print(f"hhfuzz: crash with signal 6 {match[0].encode().hex()}")
        del remaining[name]
    return remaining


def build_repo(arguments: list[str]) -> None:
    settings = get_settings(arguments, "-vRuntime.")
    listings = read_inputs(arguments)
    check_inputs(listings)
    if {"-vUseLocalHHBBC=true", "-vUseExternWorkerForFullAnalysis=true"} <= set(arguments):
        refuse("the local index excludes the distributed analysis")
    if "-vUseHHBBC=true" in arguments:
        listings = remove_aborting_listings(listings)
        if os.environ.get("STAND_IN_MODE_FLAG", "-vUseHHBBC=true") in arguments:
            listings = {name: rewrite_listing(text, "STAND_IN_REWRITES") for name, text in listings.items()}
    output_directory = Path(get_value(arguments, "-o"))
    (output_directory / "php").mkdir(parents=True)
    if "hhas" not in arguments:
        (output_directory / "hhvm.hhbc").write_text(json.dumps([settings, listings]))
        return
    has_lines = {"-vRuntime.Repo.DebugInfo=true", "-vRuntime.Eval.DumpHhas=-1"} <= set(arguments)
    for name, listing in listings.items():
        dump = listing if has_lines else re.sub(r"\.srcloc .*", "", listing)
        (output_directory / "php" / f"{name}.hhas").write_text(dump, encoding="latin-1")


def run_program(arguments: list[str]) -> NoReturn:
    settings = [s for s in get_settings(arguments, "-v") if s != "Eval.Jit=0"]
    main_file = get_value(arguments, "--file")
    listings = {main_file: Path(main_file).read_text(encoding="latin-1")}
    for word in arguments:
        if word.startswith("-vRepo.Path="):
            repo_settings, listings = json.loads(Path(word.partition("=")[2]).read_text())
            if "-vRepo.Authoritative=true" not in arguments or repo_settings != settings:
                refuse("the repo was built with other settings")
    command = [os.environ["HHFUZZ"], "run", "--from=2026", *(f"-v{s}" for s in settings)]
    for name, listing in listings.items():
        listing = rewrite_listing(listing, "STAND_IN_VM_REWRITES")
        # A release build ignores assertions.
        Path(f"run-{name}").write_text(re.sub(r"AssertRAT.*", "", listing), encoding="latin-1")
        command += [f"run-{name}"] if name == main_file else ["--with", f"run-{name}"]
    status = subprocess.run(command, check=False).returncode
    sys.exit(1 if status == 255 and "-vRepo.Authoritative=true" in arguments else status)


def hash_invocation(arguments: list[str]) -> str:
    """The same for the same arguments and listings, in any directory."""
    digest = hashlib.sha256(" ".join(arguments).replace(os.getcwd(), ".").encode())
    for listing in sorted(Path().glob("*.hhas")):
        digest.update(listing.read_bytes())
    return digest.hexdigest()[:16]


def replay_invocation(arguments: list[str], recording_file: Path) -> NoReturn:
    recording = json.loads(recording_file.read_text()) if recording_file.exists() else {}
    key = hash_invocation(arguments)
    if real_hhvm := os.environ.get("STAND_IN_REAL_HHVM"):
        done = subprocess.run([real_hhvm, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              encoding="latin-1", check=False)
        recording[key] = {
            "status": done.returncode,
            "output": done.stdout.replace(os.getcwd() + "/", ""),
            # The other dumps are of HHVM's system library, which must not be copied into this project.
            "dumps": {str(path): path.read_text(encoding="latin-1")
                      for listing in Path().glob("*.hhas") for path in Path("dump/php").glob(f"{listing}.hhas")},
        }
        recording_file.write_text(json.dumps(recording, indent=1, sort_keys=True) + "\n")
    if key not in recording:
        refuse("this invocation is not recorded; run the test with $HHVM and HHFUZZ_UPDATE_GOLDEN=1")
    for name, text in recording[key]["dumps"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="latin-1")
    sys.stdout.buffer.write(recording[key]["output"].encode("latin-1"))
    sys.stdout.flush()
    if recording[key]["status"] < 0:
        os.kill(os.getpid(), -recording[key]["status"])
    sys.exit(recording[key]["status"])


def main(arguments: list[str]) -> None:
    if log_file := os.environ.get("STAND_IN_LOG"):
        with open(log_file, "a", encoding="utf-8") as log:
            print(*arguments, file=log)
    if recording_file := os.environ.get("STAND_IN_RECORDING"):
        replay_invocation(arguments, Path(recording_file))
    if arguments == ["--version"]:
        print(VERSION.format(os.environ.get("STAND_IN_BUILD", "rel")))
    elif arguments[0] == "--hphp":
        build_repo(arguments)
    else:
        run_program(arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
