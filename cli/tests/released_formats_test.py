"""What users stored with the released version still opens whole.

Every file in testdata/released was written by hhfuzz at commit eb1e596, and must never change.
every_status.json.gz is that version's `report --json` of every_status.db.
"""

import gzip
import json
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any

from cli_testing import HHFUZZ, CliTest

RELEASED = Path(__file__).resolve().parent / "testdata" / "released"
# In both *_group.db files, the released version merged these into one finding.
FIRST, SECOND = "claim:property-type:SetM", "claim:property-type:SetS"
SECOND_FAULT = "--fault=const-static-stops-merge"


class ReleasedFormatsTest(CliTest):
    def copy_database(self, name: str) -> None:
        shutil.copy(RELEASED / name, self.directory / "hhfuzz.db")

    def assert_contains(self, actual: Any, expected: Any, path: str = "") -> None:
        """Keys may have been added since, at any depth."""
        if isinstance(expected, dict):
            for key, value in expected.items():
                self.assert_contains(actual[key], value, f"{path}/{key}")
        elif isinstance(expected, list):
            self.assertEqual(len(actual), len(expected), path)
            for index, value in enumerate(expected):
                self.assert_contains(actual[index], value, f"{path}/{index}")
        else:
            self.assertEqual(actual, expected, path)

    def test_a_database_is_read_and_upgraded_whole(self) -> None:
        expected = json.loads(gzip.decompress((RELEASED / "every_status.json.gz").read_bytes()))
        del expected["version"]
        statuses = {finding["status"] for finding in expected["findings"]}
        self.assertEqual(statuses, {"regressed", "new", "known", "fixed"})
        self.copy_database("every_status.db")
        self.assert_contains(self.json("report"), expected)
        original = (RELEASED / "every_status.db").read_bytes()
        self.assertEqual((self.directory / "hhfuzz.db").read_bytes(), original)

        # To merge a copy of itself upgrades the file, and must add nothing.
        (self.directory / "copy.db").write_bytes(original)
        self.hhfuzz("findings", "merge", "copy.db")
        self.assertNotEqual((self.directory / "hhfuzz.db").read_bytes(), original)
        self.assert_contains(self.json("report"), expected)

    def test_stored_findings_still_reproduce(self) -> None:
        self.copy_database("every_status.db")
        for finding in self.json("report")["findings"]:
            command = self.hhfuzz("findings", "show", finding["id"]).stdout.splitlines()[-1]
            done = self.run_shell(command.removeprefix("To see it again: "), status=1)
            self.assertIn(finding["signature"], done.stdout)

    def test_a_merged_signature_is_no_longer_known_by_another(self) -> None:
        self.copy_database("known_group.db")
        self.assertEqual(self.get_statuses(), {FIRST: "known", SECOND: "new"})
        self.assertEqual(self.json("findings", "group", FIRST), [FIRST, SECOND])

    def test_a_mark_that_may_be_inherited_is_dropped(self) -> None:
        self.copy_database("known_group.db")
        # As if the second had been seen again after the merge.
        self.sql("hhfuzz.db", "UPDATE sightings SET known = 1")
        self.assertEqual(self.get_statuses(), {FIRST: "new", SECOND: "new"})

    def test_a_merged_signature_is_no_longer_fixed_by_another(self) -> None:
        self.copy_database("fixed_group.db")
        self.assertEqual(self.get_statuses(), {FIRST: "fixed", SECOND: "new"})
        self.hhfuzz("fuzz", "--cases=0", "--no-reduce", SECOND_FAULT, status=1)
        self.assertEqual(self.get_statuses(), {FIRST: "fixed", SECOND: "new"})

    def test_every_file_of_a_corpus_loads(self) -> None:
        file_count = len(list((RELEASED / "corpus").iterdir()))
        corpus = self.json("fuzz", "--cases=0", f"--seeds={RELEASED / 'corpus'}")["corpus"]
        self.assertEqual((corpus["loaded"], corpus["skipped"]), (file_count, 0))
        self.assertGreater(file_count, 10)

    def test_binary_programs_and_listings_mean_what_they_did(self) -> None:
        binaries = sorted(RELEASED.glob("programs/*.bin"))
        self.assertEqual(len(binaries), 3)
        for binary in binaries:
            listing = binary.with_suffix(".hhas")
            for program in (binary, listing):
                self.hhfuzz("convert", str(program), "--to=2024", "-o", "copy.hhas")
                self.assertEqual((self.directory / "copy.hhas").read_bytes(), listing.read_bytes())
                done = subprocess.run([HHFUZZ, "run", program], capture_output=True, check=False)
                self.assertEqual(done.stdout, binary.with_suffix(".out").read_bytes())


if __name__ == "__main__":
    unittest.main()
