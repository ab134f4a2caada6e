"""Times each command on large stores, in processor seconds, with its peak memory."""

import argparse
import contextlib
import sqlite3
import tempfile
from pathlib import Path

from usage import measure

TRIGGER = (
    Path(__file__).resolve().parent.parent
    / "corpus/regressions/unused-read-of-maybe-unset-local.hhas"
)
CHECK = ["check", str(TRIGGER), "--fault=unused-read-of-unset-local"]
COMMANDS = [
    ["findings", "list"],
    ["findings", "list", "--json"],
    ["findings", "show", "rule:copy-7:output"],
    *(["report", f"--format={name}"] for name in ("html", "markdown", "junit", "json")),
    ["findings", "merge", "small.db"],
    ["findings", "merge", "hhfuzz.db", "--db=merged.db"],
    CHECK,
    ["fuzz", "--time=1s", "--jobs=1"],
]

# Copies the one finding of a store under other signatures.
MULTIPLY = """
CREATE TEMPORARY TABLE copies AS
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {count})
SELECT 'rule:copy-' || n || ':output' AS name FROM numbers;
INSERT INTO signatures SELECT name, lower(hex(randomblob(4))), name FROM copies;
INSERT INTO sightings SELECT name, run, count, first_seen, last_seen, known, NULL, 0
FROM copies, sightings;
INSERT INTO examples SELECT name, name, {example_columns} FROM copies, examples;
INSERT INTO summaries SELECT name, status, count, first_seen, last_seen, name, NULL
FROM copies, summaries;
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("--findings", type=int, nargs="+", default=[10_000, 100_000])
    args = parser.parse_args()
    for count in args.findings:
        with tempfile.TemporaryDirectory() as directory:
            for name in ("hhfuzz.db", "small.db"):
                measure([args.hhfuzz, *CHECK, f"--db={name}"], directory, (1,))
            store = Path(directory, "hhfuzz.db")
            with contextlib.closing(sqlite3.connect(store)) as database:
                columns = [row[1] for row in database.execute("PRAGMA table_info(examples)")]
                database.executescript(
                    MULTIPLY.format(count=count, example_columns=", ".join(columns[2:]))
                )
            print(f"{count:,} findings, {store.stat().st_size >> 20} MiB")
            for command in COMMANDS:
                label = "check FILE" if command is CHECK else " ".join(command)
                usage = measure([args.hhfuzz, *command], directory, (0, 1))
                print(f"  {label:44}{usage}", flush=True)


if __name__ == "__main__":
    main()
