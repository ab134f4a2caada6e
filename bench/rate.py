"""Compares hhfuzz's rate with that of Binaryen's fuzzer, on one core of this machine.

Both make a program, run it, optimize it, run it again and compare. The common unit is the size of
the programs checked: HHBC instructions for hhfuzz, and expression nodes for Binaryen. Binaryen
starts a process for each case, so it is measured at several sizes and credited with its best.
"""

import argparse
import dataclasses
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Bytes of random input, and how many modules to make of that size.
BINARYEN_WORKLOADS = [(512, 100), (20_000, 20), (400_000, 4)]


@dataclasses.dataclass
class Measurement:
    tool: str
    cases: int = 0
    instructions: int = 0
    seconds: float = 0.0

    @property
    def rate(self) -> float:
        return self.instructions / self.seconds


def wasm_opt(choices: Path, *flags: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        ["wasm-opt", "--translate-to-fuzz", str(choices), *flags],
        env=os.environ | {"BINARYEN_CORES": "1"},
        capture_output=True,
        check=False,
    )


def module_size(choices: Path) -> int:
    metrics = wasm_opt(choices, "--metrics")
    total = re.search(rb"\[total\] *: *(\d+)", metrics.stdout)
    if total is None:
        sys.exit(f"wasm-opt printed no metrics: {metrics.stderr.decode(errors='replace')}")
    return int(total[1])


def measure_binaryen(scratch: Path, size: int, modules: int) -> Measurement:
    result = Measurement(f"Binaryen, {size:,} bytes in", cases=modules)
    choices = scratch / "choices"
    for seed in range(modules):
        choices.write_bytes(random.Random(seed).randbytes(size))
        result.instructions += module_size(choices)
        began = time.perf_counter()
        # A failure would be a bug that it found, which is still a case checked.
        wasm_opt(choices, "-O2", "--fuzz-exec")
        result.seconds += time.perf_counter() - began
    return result


def measure_hhfuzz(scratch: Path, binary: str, duration: str) -> Measurement:
    command = [binary, "fuzz", "--jobs=1", "--seed=1", f"--time={duration}", "--json"]
    began = time.perf_counter()
    campaign = subprocess.run(
        [*command, f"--db={scratch / 'findings.db'}"], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - began
    if campaign.returncode != 0:
        sys.exit(f"the campaign did not end cleanly:\n{campaign.stderr}")
    counts = json.loads(campaign.stdout)
    return Measurement("hhfuzz, claims on", counts["cases"], counts["instructions"], seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", help="the binary")
    parser.add_argument("--time", default="10s", help="how long its campaign runs")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        peers = [measure_binaryen(Path(directory), *workload) for workload in BINARYEN_WORKLOADS]
        ours = measure_hhfuzz(Path(directory), args.hhfuzz, args.time)

    print(f"{'':28}{'mean size':>10}{'cases/s':>10}{'instructions/s':>16}")
    for row in [*peers, ours]:
        size, speed = row.instructions / row.cases, row.cases / row.seconds
        print(f"{row.tool:28}{size:10,.0f}{speed:10,.1f}{row.rate:16,.0f}")
    print(f"\nhhfuzz checks {ours.rate / max(p.rate for p in peers):.1f} times Binaryen's best.")


if __name__ == "__main__":
    main()
