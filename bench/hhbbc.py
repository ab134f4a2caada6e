"""Measures the HHBBC backend on the real HHVM that $HHVM names.

    batching   Whether programs get the same type assertions in a batch as alone.
    campaign   The rate of a campaign beside that of one invocation for each program, and HHVM's share
               of the CPU time.
"""

import argparse
import json
import re
import resource
import shlex
import subprocess
import tempfile
from pathlib import Path

import real_hhvm

# Runs HHVM, and logs its CPU time. A dump that is kept is replaced by its input, so that no
# miscompilation takes time to be confirmed.
WRAPPER = """#!/bin/bash
TIMEFORMAT='%U %S'
{{ time {hhvm} "$@" 2>&3; }} 3>&2 2>>{directory}/times
status=$?
if [[ -n $DUMP_DIRECTORY ]]; then
  for file in case*.hhas; do
    cp "dump/php/$file.hhas" "$DUMP_DIRECTORY/$$-$file" 2>/dev/null && cp "$file" "dump/php/$file.hhas"
  done
fi
((status <= 128 || status > 159)) || kill -$((status - 128)) $$
exit $status
"""


class Harness:
    def __init__(self, hhfuzz: str, directory: Path) -> None:
        self.hhfuzz = hhfuzz
        self.directory = directory
        wrapper = directory / "hhvm"
        wrapper.write_text(WRAPPER.format(hhvm=shlex.quote(real_hhvm.get_binary()), directory=directory))
        wrapper.chmod(0o755)

    def run_hhfuzz(self, *arguments: str, dump_directory: str = "") -> str:
        command = ["env", f"DUMP_DIRECTORY={dump_directory}", self.hhfuzz, *arguments]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True, check=False).stdout

    def take_hhvm_seconds(self) -> list[float]:
        """The CPU time of each invocation since the last call."""
        log = self.directory / "times"
        times = re.findall(r"(?m)^([\d.]+) ([\d.]+)$", log.read_text())
        log.unlink()
        return [float(user) + float(system) for user, system in times]

    def generate_programs(self, seed: int, count: int) -> list[str]:
        """Programs of one unit with the default options, which therefore share an invocation."""
        files = []
        for case in range(count):
            listing = self.run_hhfuzz("gen", f"--seed={seed}", f"--case={case}", "--to=2026")
            files.append(f"{case}.hhas")
            (self.directory / files[-1]).write_text(re.sub(r"# hhas-option.*\n", "", listing))
        return files

    def list_assertions(self, files: list[str]) -> dict[str, list[str]]:
        """Those of each program, without symbol prefixes. A program is named by its first lines."""
        with tempfile.TemporaryDirectory() as dumps:
            self.run_hhfuzz("check", "--hhvm=./hhvm", "--expect=none", *files, dump_directory=dumps)
            texts = [re.sub(r"Z\d+_", "", path.read_text("latin-1")) for path in Path(dumps).iterdir()]
        return {
            str(sorted(re.findall(r"(?m)^\.function .*?(\(\d+,\d+\))", text))): sorted(re.findall("AssertRAT.*", text))
            for text in texts
        }


def measure_batching(harness: Harness, options: argparse.Namespace) -> None:
    files = harness.generate_programs(options.seed, options.programs)
    batched = harness.list_assertions(files)
    pairs = [
        (assertions, batched[key])
        for file in files[: options.sample]
        for key, assertions in harness.list_assertions([file]).items()
        if key in batched
    ]
    print(f"{sum(alone == together for alone, together in pairs)} of {len(pairs)} programs have the same "
          f"assertions alone and among {len(files)} ({sum(len(alone) for alone, _ in pairs)} assertions)")


def measure_campaign(harness: Harness, options: argparse.Namespace) -> None:
    harness.run_hhfuzz("check", "--hhvm=./hhvm", "--expect=none", *harness.generate_programs(options.seed, 1))
    single_seconds = max(harness.take_hhvm_seconds())
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = json.loads(harness.run_hhfuzz(
        "fuzz", "--hhvm=./hhvm", f"--seed={options.seed}", f"--cases={options.programs}", "-j1", "--no-reduce", "--json",
        *options.fuzz_flags))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    total_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    hhvm_seconds = harness.take_hhvm_seconds()
    print(f"{report['cases']} cases, {len(hhvm_seconds)} invocations and {total_seconds:.0f} s of CPU time, "
          f"of which HHVM had {sum(hhvm_seconds) / total_seconds:.1%}")
    print(f"{report['cases'] / total_seconds * single_seconds:.0f} times the rate of one invocation "
          f"({single_seconds:.1f} s) for each program")
    for finding in report["findings"]:
        print(finding["count"], finding["signature"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hhfuzz", type=Path)
    parser.add_argument("measure", choices=("batching", "campaign"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--programs", type=int, default=2048)
    parser.add_argument("--sample", type=int, default=20, help="how many programs are also optimized alone")
    parser.add_argument("--fuzz-flag", dest="fuzz_flags", action="append", default=[], metavar="FLAG",
                        help="passed to the campaign, as in --fuzz-flag=--known=ABSOLUTE_PATH")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        harness = Harness(str(options.hhfuzz.resolve()), Path(directory))
        (measure_batching if options.measure == "batching" else measure_campaign)(harness, options)


if __name__ == "__main__":
    main()
