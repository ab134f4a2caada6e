"""The store loses nothing: through kills, crowds, failing disks, upgrades and merges."""

import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
import unittest
from pathlib import Path
from typing import Any

from cli_testing import FAULT, HELLO, HHFUZZ, TIMEOUT_SECONDS, TRIGGER, CliTest

SCHEMA_1 = Path(__file__).resolve().parents[2] / "reports" / "store" / "schema_1.sql"
CAMPAIGN = ("fuzz", "--jobs=1", FAULT, "--fault=same-zero-pins-sign")
# Set it to 100 for the long form.
KILLS = int(os.environ.get("KILLS", "5"))
NOBODY = 65534

OLD_ROW = {
    "id": b"296230c0",
    "signature": b"a",
    "status": b"known",
    "count": 7,
    "first_seen": b"2024-01-31T23:59:59Z",
    "last_seen": b"2024-02-01T00:00:01Z",
    "explanation": b"why",
    "origin": b"gen --seed 1",
    "program": HELLO.encode(),
    "instructions": 5,
    "faults": b"f g",
    "disabled_rules": b"r",
    "max_rewrites": 0,
    "original_ending": b"returned",
    "original_exit_status": 0,
    "original_output": b"\0\xff42",
    "optimized_ending": None,
    "optimized_exit_status": None,
    "optimized_output": None,
}


class StoreCase(CliTest):
    def contents(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.directory.iterdir()}

    def add_finding(self, database: str = "hhfuzz.db") -> None:
        self.hhfuzz("check", TRIGGER, FAULT, f"--db={database}", status=1)

    def write_version_1(self, database: str, **changes: object) -> None:
        self.sql(database, SCHEMA_1.read_text())
        self.sql(database, "PRAGMA application_id = 0x6868667a")
        self.sql(database, "PRAGMA user_version = 1")
        row = OLD_ROW | changes
        values = ", ".join(["CAST(? AS TEXT)"] * len(row))
        self.sql(database, f"INSERT INTO findings VALUES ({values})", *row.values())


class NothingIsLostTest(StoreCase):
    def test_a_killed_campaign_has_stored_what_it_printed(self) -> None:
        moments = random.Random(1)
        for kill in range(KILLS):
            # Most start from nothing, so that every finding is a new one.
            database = f"{kill * 3 // 4}.db"
            with subprocess.Popen(
                [HHFUZZ, *CAMPAIGN, f"--seed={kill}", f"--db={database}"],
                cwd=self.directory,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            ) as process:
                assert process.stdout
                printed = ""
                # Every other kill comes hard upon a printed finding.
                while kill % 2 == 0 and not re.search(r"\b[0-9a-f]{8}\b", printed):
                    printed += next(process.stdout)
                time.sleep(moments.random() ** 3 * 0.5)
                os.killpg(process.pid, signal.SIGKILL)
                printed += process.stdout.read()
            if (self.directory / database).exists():
                self.hhfuzz("findings", "list", f"--db={database}")
            self.assertEqual(self.sql(database, "PRAGMA integrity_check"), [("ok",)])
            for finding in set(re.findall(r"\b[0-9a-f]{8}\b", printed)):
                stored = self.json("findings", "show", finding, f"--db={database}")
                self.hhfuzz("verify", "-", stdin=stored["program"])

    def test_eight_campaigns_share_a_file(self) -> None:
        processes = [self.start(*CAMPAIGN, "--cases=300", f"--seed={seed}") for seed in range(8)]
        reports = [self.finish(process, status=1) for process in processes]
        counted = sum(finding["count"] for report in reports for finding in report["findings"])
        self.assertEqual(self.sql("hhfuzz.db", "SELECT sum(count) FROM findings"), [(counted,)])
        self.assertEqual(
            self.sql("hhfuzz.db", "SELECT count(*), sum(cases) FROM campaigns"), [(8, 2400)]
        )

    def assert_prints_what_it_cannot_store(
        self, cause: str, binary: str = HHFUZZ, **how: Any
    ) -> None:
        before = self.contents()
        done = subprocess.run(
            [binary, "check", "-", FAULT],
            cwd=self.directory,
            input=Path(TRIGGER).read_text(),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
            **how,
        )
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, f"hhfuzz.db: .*{cause}")
        for part in ("could not be stored", ".function", "--- optimized run"):
            self.assertIn(part, done.stdout)
        self.assertEqual(self.contents(), before)

    def test_a_disk_that_takes_no_more(self) -> None:
        self.add_finding()
        self.assert_prints_what_it_cannot_store(
            "disk",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
            restore_signals=False,  # So SIGXFSZ stays ignored, and the write fails instead.
        )

    def test_a_store_is_readable_on_a_full_disk(self) -> None:
        self.add_finding()
        before = self.contents()
        listed = self.run_shell("trap '' XFSZ; ulimit -f 4; hhfuzz findings list").stdout
        self.assertIn("rule:unused-read", listed)
        self.assertEqual(self.contents(), before)

    def test_a_read_only_directory(self) -> None:
        # Nothing is read-only to root, and another user may not reach the build directory.
        binary = shutil.copy(HHFUZZ, self.directory)
        user: dict[str, Any] = {"user": NOBODY} if os.geteuid() == 0 else {}
        self.directory.chmod(0o555)
        self.assert_prints_what_it_cannot_store("cannot write in its directory", binary, **user)
        self.directory.chmod(0o755)
        self.add_finding()
        self.write_version_1("old.db")
        self.directory.chmod(0o555)
        for mode, cause in ((0o666, "cannot write in its directory"), (0o444, "read-only")):
            (self.directory / "hhfuzz.db").chmod(mode)
            self.assert_prints_what_it_cannot_store(cause, binary, **user)
        for database in ("hhfuzz.db", "old.db"):
            report = subprocess.check_output(
                [binary, "report", "--db", database], cwd=self.directory, **user
            )
            self.assertRegex(report, rb"1 (new|known) finding")

    def test_a_file_that_is_not_ours_is_left_alone(self) -> None:
        self.add_finding("good.db")
        self.write("notes.db", "some notes\n")
        self.sql("foreign.db", "CREATE TABLE findings (x)")
        self.add_finding("newer.db")
        self.sql("newer.db", "PRAGMA user_version = 1000")
        causes = {
            "notes": "not a database",
            "foreign": "not an hhfuzz database",
            "newer": "1000, newer",
        }
        for name, cause in causes.items():
            shutil.copy(self.directory / f"{name}.db", self.directory / "hhfuzz.db")
            self.assert_prints_what_it_cannot_store(cause)
            before = self.contents()
            for command in ("fuzz", "report", "findings list", "findings merge good.db"):
                with self.subTest(name=name, command=command):
                    self.assertIn(cause, self.hhfuzz(*command.split(), status=2).stderr)
                    self.assertEqual(self.contents(), before)


class UpgradeTest(StoreCase):
    def test_version_1_is_read_untouched_and_upgraded_whole(self) -> None:
        self.write_version_1("hhfuzz.db")
        before = self.contents()
        shown = self.json("findings", "show", "a")
        self.assertEqual((shown["status"], shown["count"], shown["program"]), ("known", 7, HELLO))
        self.assertEqual(self.contents(), before)

        self.add_finding()
        self.assertEqual(self.sql("hhfuzz.db", "PRAGMA user_version"), [(3,)])
        self.assertEqual(self.rows("hhfuzz.db", ", ".join(OLD_ROW))[0], tuple(OLD_ROW.values()))
        self.assertEqual(self.json("findings", "show", "a"), shown)

    def test_old_files_merge_without_counting_twice(self) -> None:
        self.write_version_1("a.db")
        self.write_version_1("b.db", origin="gen --seed 2", count=10)
        shutil.copy(self.directory / "a.db", self.directory / "upgraded.db")
        self.add_finding("upgraded.db")
        self.hhfuzz("findings", "merge", "a.db", "b.db", "upgraded.db", "a.db")
        self.assertEqual(self.rows("hhfuzz.db", "count"), [(17,), (1,)])


class MergeTest(StoreCase):
    def test_shards_of_a_cached_store_add_only_what_is_theirs(self) -> None:
        self.add_finding("cache.db")
        shards = ["shard 1.db", "shard é.db", "shard 3.db"]
        for shard in shards:
            shutil.copy(self.directory / "cache.db", self.directory / shard)
            self.add_finding(shard)
        sources = self.contents()
        for order in (shards, [*reversed(shards), "cache.db", "hhfuzz.db"]):
            self.assertEqual(self.json("findings", "merge", *order)["findings"], 1)
            self.assertEqual(self.rows("hhfuzz.db", "count"), [(4,)])
        self.assertLessEqual(sources.items(), self.contents().items())

    def test_bad_input_changes_nothing(self) -> None:
        self.add_finding()
        for name in ("good.db", "newer.db", "no-table.db", "orphans.db"):
            self.add_finding(name)
        self.sql("newer.db", "PRAGMA user_version = 1000")
        self.sql("no-table.db", "DROP TABLE samples")
        self.sql("orphans.db", "DELETE FROM signatures")
        self.write("notes.db", "some notes\n")
        whole = (self.directory / "good.db").read_bytes()
        (self.directory / "cut.db").write_bytes(whole[: len(whole) // 2])
        before = self.contents()
        for bad in (
            "absent.db",
            "newer.db",
            "no-table.db",
            "orphans.db",
            "notes.db",
            "cut.db",
            ".",
        ):
            for target in ("hhfuzz.db", "fresh.db"):
                with self.subTest(bad=bad, target=target):
                    done = self.hhfuzz(
                        "findings", "merge", "good.db", bad, "--db", target, status=2
                    )
                    self.assertTrue(done.stderr.startswith(f"{bad}: "), done.stderr)
                    self.assertEqual(self.contents(), before)


class ImportTest(StoreCase):
    def test_a_directory_of_crash_files_is_stored_and_reduced(self) -> None:
        (self.directory / "crashes").mkdir()
        self.hhfuzz("convert", TRIGGER, "--to=binary", "-o", "crashes/crash-1")
        self.write("crashes/crash-1.log", "SUMMARY: libFuzzer: deadly signal\n")
        self.write("crashes/passes.hhas", HELLO)
        report = self.json("findings", "import", "crashes", FAULT, status=1)
        self.assertEqual([result["verdict"] for result in report["results"]], ["finding", "agree"])
        found = self.json("findings", "show", report["results"][0]["id"])
        self.assertLess(found["reduced_instructions"], found["instructions"])
        programs = {
            self.hhfuzz("findings", "show", found["id"], *flags.split()).stdout
            for flags in ("--program", "--program --original")
        }
        self.assertEqual(len(programs), 2)
        for program in programs:
            self.hhfuzz("check", "-", FAULT, "--expect", found["signature"], stdin=program)

        self.write("known.txt", found["id"])
        self.hhfuzz("findings", "import", "crashes", FAULT, "--known=known.txt")
        (known,) = self.json("findings", "list", "--status=known")
        self.assertEqual((known["id"], known["count"]), (found["id"], 2))

    def test_a_sanitizers_finding_keeps_its_report_and_program(self) -> None:
        summary = "SUMMARY: AddressSanitizer: heap-buffer-overflow /src/pool.cc:1:2 in f()"
        self.write("crash-1", "raw choices")
        self.assertIn(
            "does not reproduce", self.hhfuzz("findings", "import", "crash-1", status=3).stdout
        )
        self.write("crash-1.log", f"preset: libfuzzer-asan\nRunning\n{summary}\n")
        self.hhfuzz("findings", "import", "crash-1", status=1)
        found = self.json("findings", "show", "sanitizer:heap-buffer-overflow:pool.cc")
        self.assertEqual(found["sanitizer_report"], summary)
        self.assertIn("libfuzzer-asan", found["explanation"])
        self.hhfuzz("verify", "-", stdin=found["program"])

    def test_a_bad_file_does_not_stop_the_others(self) -> None:
        damaged = self.write("damaged.hhas", HELLO[:-5])
        report = self.json("findings", "import", damaged, "absent", TRIGGER, FAULT, status=2)
        verdicts = [result["verdict"] for result in report["results"]]
        self.assertEqual(verdicts, ["bad-input", "bad-input", "finding"])
        self.hhfuzz("findings", "show", report["results"][2]["id"])


if __name__ == "__main__":
    unittest.main()
