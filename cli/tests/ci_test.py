"""Drives the scripts of fuzz/ci as the workflows do."""

import os
import subprocess
import unittest
from pathlib import Path

from cli_testing import FAULT, HELLO, HHFUZZ, TIMEOUT_SECONDS, TRIGGER, CliTest

SCRIPTS = Path(__file__).resolve().parents[2] / "fuzz" / "ci"
CAMPAIGN = ("--seed=1", "--cases=3000", "--jobs=1", "--without=feedback")


class CiTest(CliTest):
    def script(self, name: str, *args: str, status: int = 0) -> None:
        env = os.environ | {"HHFUZZ": HHFUZZ, "GITHUB_STEP_SUMMARY": "job.md", "GITHUB_SHA": "c0de"}
        done = subprocess.run([SCRIPTS / name, *args], cwd=self.directory, env=env, text=True,
                              capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)

    def test_a_pull_request_fails_only_for_what_the_nightly_run_lacks(self) -> None:
        self.script("pull-request", "the state", "first", *CAMPAIGN, FAULT, status=1)
        self.assertIn("c0de", (self.directory / "job.md").read_text())
        self.assertTrue(list(self.directory.glob("first/listings/*.hhas")))

        for shard in "12":
            self.script("shard", "the state", shard, f"{shard}/2", *CAMPAIGN, FAULT)
        self.script("merge", "the state", "nightly", "1", "2", status=1)
        self.assertTrue((self.directory / "nightly/report.html").exists())

        store = (self.directory / "the state/hhfuzz.db").read_bytes()
        self.script("pull-request", "the state", "second", *CAMPAIGN, FAULT)
        self.assertEqual((self.directory / "the state/hhfuzz.db").read_bytes(), store)

    def test_a_missing_shard_fails_the_merge_but_not_its_report(self) -> None:
        self.script("shard", "state", "1", "1/2", *CAMPAIGN)
        self.script("merge", "state", "reports", "1", status=2)
        self.assertIn("1 of 2 shards", (self.directory / "reports/summary.md").read_text())
        self.script("shard", "state", "2", "2/2", *CAMPAIGN)
        self.script("merge", "state", "reports", "1", "2")

    def test_a_pull_request_fails_for_a_fixed_finding_that_returns(self) -> None:
        (self.directory / "state").mkdir()
        self.hhfuzz("check", TRIGGER, FAULT, "--db=state/hhfuzz.db", status=1)
        self.script("pull-request", "state", "open", "--cases=0", FAULT)
        self.hhfuzz("fuzz", "--cases=0", "--db=state/hhfuzz.db")
        self.script("pull-request", "state", "clean", "--cases=0")
        self.assertIn("No findings", (self.directory / "clean/summary.md").read_text())
        self.script("pull-request", "state", "back", "--cases=0", "--no-reduce", FAULT, status=1)
        self.assertIn("1 regressed finding", (self.directory / "back/summary.md").read_text())

    def test_a_pull_request_knows_each_signature_of_a_group(self) -> None:
        (self.directory / "state").mkdir()
        fault = "--fault=signed-zeros-are-one-type"
        campaign = ("--seed=1", "--cases=4000", fault)
        findings = self.json("fuzz", *campaign, "--db=state/hhfuzz.db", status=1)["findings"]
        self.assertTrue(any(finding["duplicates"] for finding in findings))
        self.script("pull-request", "state", "same", *campaign)
        self.script("pull-request", "state", "more", *campaign, FAULT, status=1)

    def test_merge_deletes_only_programs_that_the_set_covers(self) -> None:
        corpus = self.directory / "state/corpus"
        (corpus / "deep").mkdir(parents=True)
        self.hhfuzz("gen", "--seed=1", "--size=30000", "-o", "state/corpus/large.hhas")
        for name, text in {
            "README.md": "notes",
            ".hidden": "notes",
            "damaged.hhas": HELLO[:-9],
            "deep/main.hhas": HELLO,
            "deep/main.hhas.opts": "-vEval.CheckPropTypeHints=2",
        }.items():
            (corpus / name).write_text(text)
        uncovered = {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()}
        for copy in range(3):
            (corpus / f"copy{copy}.hhas").write_text(HELLO)
        self.script("shard", "state", "1", "1/1", "--seed=1", "--cases=300")
        count_features = ("fuzz", "--cases=0", "--seeds=state/corpus")
        expected = self.json(*count_features, "--seeds=1/corpus")["corpus"]["features"]
        self.script("merge", "state", "reports", "1")
        self.assertEqual({path: path.read_bytes() for path in uncovered}, uncovered)
        self.assertLessEqual(len(list(corpus.glob("copy*"))), 1)
        self.assertEqual(self.json(*count_features)["corpus"]["features"], expected)

    def test_a_single_artifact_is_merged_from_its_files(self) -> None:
        for shard, status in (("1/1", 1), ("1/4", 2)):
            name = shard.replace("/", "-of-")
            self.script("shard", f"{name}.state", name, shard, *CAMPAIGN, FAULT)
            files = sorted(f"{name}/{path.name}" for path in (self.directory / name).iterdir())
            self.script("merge", f"{name}.state", "reports", *files, status=status)
            self.assertTrue(self.json("findings", "list", f"--db={name}.state/hhfuzz.db"))

    def test_an_inconclusive_shard_is_no_pass(self) -> None:
        self.script("shard", "state", "1", "1/1", "--seed=1", "--cases=50", "--steps=1", status=3)
        self.script("merge", "state", "reports", "1", status=3)
        self.assertIn("inconclusive", (self.directory / "reports/summary.md").read_text())


if __name__ == "__main__":
    unittest.main()
