"""Checks that a known bug hides no other, over random pairs of seeded faults.

For each pair, every signature of the first fault is listed, and a campaign runs with both. It must
fail exactly if it saw an unlisted signature; the same cases with no list and no store show which it
saw. Then the first fault is switched off, and each example of each finding that a replay marks as
fixed is checked on its own.
"""

import argparse
import contextlib
import json
import random
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

FIXED_EXAMPLES = """
SELECT signature, examples.program, examples.disabled_rules, examples.steps
FROM findings JOIN examples USING (signature) WHERE status = 'fixed'
"""


def check_pair(hhfuzz: Path, pair: list[str], seed: int, cases: int) -> Counter[str]:
    """Returns counts of what happened. Those whose names start with "wrong" are errors."""
    first, second = (f"--fault={name}" for name in pair)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as directory:

        def run(*arguments: str, stdin: str = "") -> tuple[int, Any]:
            done = subprocess.run([hhfuzz, *arguments, "--json", "--jobs=1"], cwd=directory,
                                  input=stdin, capture_output=True, text=True, check=False)
            if done.returncode == 2:
                sys.exit(f"{pair}: {done.stderr}")
            return done.returncode, json.loads(done.stdout)

        def get_signatures(report: Any) -> set[str]:
            return {finding["signature"] for finding in report["findings"]}

        campaign = ("fuzz", f"--seed={seed}", f"--cases={cases}")
        listed = get_signatures(run(*campaign, first)[1])
        Path(directory, "known.txt").write_text("".join(f"{name}\n" for name in listed))
        seen = get_signatures(run(*campaign, first, second, "--no-reduce", "--db=seen.db")[1])
        status, report = run(*campaign, first, second, "--known=known.txt")
        unlisted = (seen | get_signatures(report)) - listed
        counts["campaigns that saw an unlisted signature"] += bool(unlisted)
        counts["wrong exit statuses"] += status != bool(unlisted)

        run("fuzz", "--cases=0", "--no-reduce", second)
        with contextlib.closing(sqlite3.connect(Path(directory, "hhfuzz.db"))) as database:
            examples = database.execute(FIXED_EXAMPLES).fetchall()
        counts["findings marked fixed"] += len({example[0] for example in examples})
        for _, program, disabled_rules, steps in examples:
            flags = [f"--disable={rule}" for rule in disabled_rules.split()]
            check = ("check", "-", second, f"--steps={steps}", "--db=check.db", *flags)
            counts["examples of fixed findings"] += 1
            counts["wrongly fixed examples"] += run(*check, stdin=program)[0] != 0
    if any(count for name, count in counts.items() if name.startswith("wrong")):
        print(f"--seed={seed} {first} {second}: {dict(counts)}", flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--cases", type=int, default=1500, help="of each campaign")
    parser.add_argument("--seed", type=int, default=1, help="decides the pairs")
    parser.add_argument("--parallel", type=int, default=2)
    args = parser.parse_args()
    faults = json.loads(subprocess.check_output([args.hhfuzz, "faults", "--json"]))
    generator = random.Random(args.seed)
    pairs = [generator.sample([fault["name"] for fault in faults], 2) for _ in range(args.pairs)]
    totals: Counter[str] = Counter()
    with ThreadPoolExecutor(args.parallel) as pool:
        for counts in pool.map(
            lambda index: check_pair(args.hhfuzz, pairs[index], index, args.cases), range(args.pairs)
        ):
            totals.update(counts)
    print(f"{args.pairs} pairs")
    for name, count in totals.items():
        print(f"{count:6}  {name}")
    return int(any(count for name, count in totals.items() if name.startswith("wrong")))


if __name__ == "__main__":
    sys.exit(main())
