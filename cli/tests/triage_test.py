"""A green run means no new bug: known lists, fixes, regressions, flaky failures and exit statuses."""

import contextlib
import os
import re
import sqlite3
import unittest
import unittest.mock
from typing import Any

from cli_testing import FAULT, HELLO, HHFUZZ, REGRESSIONS, TRIGGER, CliTest, listing, wait_until

# The reduced programs of both need a trait, which once made them one finding.
FAULT_A, SIGNATURE_A = "--fault=closure-writes-unseen", "claim:property-type:SetM"
FAULT_B, SIGNATURE_B = "--fault=const-static-stops-merge", "claim:property-type:SetS"
CAMPAIGN = ("fuzz", "--seed=1", "--jobs=1", "--cases=1500")
REPLAY = ("fuzz", "--cases=0")
# With these, finding both faults does not depend on what the generator draws.
TRIGGERS = tuple(f"--seeds={REGRESSIONS.parent}/faults/{fault.removeprefix('--fault=')}.hhas"
                 for fault in (FAULT_A, FAULT_B))
SMALL_CAMPAIGN = ("fuzz", "--seed=1", "--jobs=1", "--cases=8", "--size=100", "--no-reduce")
BAD_OPTIMIZER = "--optimizer=sed 's/^ *Add$/Sub/' {in}"
RUN = f"'{HHFUZZ}' run"


class KnownListTest(CliTest):
    def test_a_listed_signature_hides_no_other(self) -> None:
        known = ("--known", self.write("known.txt", SIGNATURE_A))
        for faults in ((FAULT_A, FAULT_B), (FAULT_B,)):
            findings = self.json(*CAMPAIGN, *TRIGGERS, *faults, *known, status=1)["findings"]
            for finding in findings:
                self.assertEqual(finding["status"] == "known", finding["signature"] == SIGNATURE_A)
            self.assertEqual(self.get_statuses()[SIGNATURE_B], "new")

    def test_a_group_is_known_only_as_far_as_it_is_listed(self) -> None:
        fault = "--fault=refinement-initialises-local"
        findings = self.json("fuzz", "--seed=1", "--cases=8000", fault, status=1)["findings"]
        member = max(findings, key=lambda finding: len(finding["duplicates"]))
        group = self.hhfuzz("findings", "group", member["id"]).stdout
        self.assertEqual(group.split(), [member["signature"], *member["duplicates"]])
        self.assertGreater(len(group.split()), 2)
        stored = {(finding["id"], finding["count"]) for finding in self.json("findings", "list")}
        self.assertEqual(stored, {(finding["id"], finding["count"]) for finding in findings})

        others = "".join(f"{f['signature']}\n" for f in findings if f["group"] != member["group"])
        replay = (*REPLAY, fault, "--no-reduce", "--known=known.txt")
        self.write("known.txt", others + member["signature"])
        self.hhfuzz(*replay, status=1)
        self.assertEqual({self.get_statuses()[other] for other in member["duplicates"]}, {"new"})
        self.write("known.txt", others + group)
        self.hhfuzz(*replay)

    def test_each_shard_reports_a_failing_file_and_one_counts_it(self) -> None:
        flags = (*REPLAY, FAULT, f"--seeds={TRIGGER}", "--no-reduce")
        reports = [self.json(*flags, f"--shard={i}/2", f"--db={i}.db", status=1) for i in (0, 1)]
        self.assertEqual(sorted(report["findings"][0]["count"] for report in reports), [0, 1])

    def test_no_command_is_silent_about_what_reducing_meets(self) -> None:
        others = self.json("reduce", TRIGGER, FAULT, "-o", "out.hhas", "--db=reduce.db")["others"]
        self.hhfuzz("findings", "import", TRIGGER, FAULT, "--db=import.db", status=1)
        columns = "signature, status, count, reduced_instructions"
        self.assertEqual(len(self.rows("reduce.db", columns)), 1 + len(others))
        self.assertEqual(self.rows("import.db", columns), self.rows("reduce.db", columns))
        notes = self.hhfuzz(*REPLAY, f"--seeds={TRIGGER}", FAULT, status=1).stderr
        self.assertTrue(others)
        for other in others:
            self.assertIn(f"{other['signature']} was met while reducing", notes)

    def test_the_summary_gives_the_sizes_of_the_store(self) -> None:
        faults = (FAULT, "--fault=seed-concatn-shrinks-to-concat")
        summary = self.hhfuzz("fuzz", "--seed=3", "--cases=5200", *faults, status=1).stdout
        sizes = dict(re.findall(r"(\w{8})  new .*reduced to (\d+) ", summary))
        stored = dict(re.findall(r"(\w{8})  new +\d+ +(\d+)", self.hhfuzz("findings", "list").stdout))
        self.assertGreater(len(sizes), 1)
        self.assertLessEqual(sizes.items(), stored.items())


class FixedNeedsEvidenceTest(CliTest):
    def test_one_fix_does_not_fix_another_finding(self) -> None:
        self.hhfuzz(*CAMPAIGN, *TRIGGERS, FAULT_A, FAULT_B, status=1)
        self.hhfuzz(*REPLAY, FAULT_B, status=1)
        statuses = self.get_statuses()
        self.assertEqual((statuses[SIGNATURE_A], statuses[SIGNATURE_B]), ("fixed", "new"))

    def test_another_backend_decides_nothing(self) -> None:
        self.write("add.hhas", HELLO)
        engines = (f"--engine={RUN} {{in}}", f"--engine=sed s/Add/Sub/ {{in}} | {RUN} -")
        self.hhfuzz("check", "add.hhas", BAD_OPTIMIZER, status=1)
        self.hhfuzz("check", "add.hhas", *engines, status=1)
        self.hhfuzz("check", TRIGGER, FAULT, status=1)
        for flags in (["--optimizer=cp {in} {out}"], engines[:1]):
            self.assertIn("it was found with --", self.hhfuzz(*REPLAY, *flags).stderr)
            self.assertEqual(list(self.get_statuses().values()), ["new"] * 3)
        self.hhfuzz(*REPLAY)
        self.assertEqual(sorted(self.get_statuses().values()), ["fixed", "new", "new"])

    def test_the_same_command_fixes_its_own_examples(self) -> None:
        self.write("add.hhas", HELLO)
        for name in ("first", "second"):
            self.write(name, "s/Add/Sub/")
            self.hhfuzz("check", "add.hhas", f"--optimizer=sed -f {name} {{in}}", status=1)
        for name, status in (("first", "new"), ("second", "fixed")):
            self.write(name, "")
            fixed = self.json(*REPLAY, f"--optimizer=sed -f {name} {{in}}")["fixed"]
            self.assertEqual(self.get_statuses(), {"optimizer:rewrite:Add-to-Sub": status})
            self.assertEqual(len(fixed), status == "fixed")

    def test_another_kind_of_build_decides_nothing(self) -> None:
        self.hhfuzz("check", TRIGGER, FAULT, status=1)
        self.sql("hhfuzz.db", "UPDATE examples SET build = 'thread'")
        self.assertIn("a build with thread", self.hhfuzz(*REPLAY).stderr)
        self.assertEqual(list(self.get_statuses().values()), ["new"])

    def test_every_example_must_pass(self) -> None:
        self.write("script", "s/Add/Sub/")
        optimizer = "--optimizer=sed -f script {in}"
        padded = listing("Int 7", "Int 1", "Add", "Print", "PopC", "Int 42", "Print", "RetC")
        for program in (padded, HELLO):
            self.hhfuzz("check", "-", optimizer, stdin=program, status=1)
        # Only the larger example still fails: first in the same way, and then in another.
        self.write("script", "/Int 7/,$s/Add/Sub/")
        self.hhfuzz(*REPLAY, optimizer, "--no-reduce", status=1)
        self.assertEqual(self.get_statuses(), {"optimizer:rewrite:Add-to-Sub": "new"})
        self.hhfuzz("repro", "optimizer:rewrite:Add-to-Sub", optimizer, status=1)
        self.write("script", "/Int 7/d")
        self.hhfuzz(*REPLAY, optimizer, "--no-reduce", status=1)
        self.assertEqual(
            self.get_statuses(), {"optimizer:rewrite:Add-to-Sub": "new", "optimizer:invalid-code": "new"}
        )

    def test_an_example_must_pass_the_property_checks_too(self) -> None:
        self.hhfuzz(*CAMPAIGN, "--semantics=4.165", "--fault=same-zero-pins-sign", status=1)
        report = self.json(*REPLAY, "--fault=intersection-drops-shared-null", status=1)
        self.assertEqual(report["fixed"], [])
        self.assertRegex(report["findings"][0]["signature"], "^non-monotone:")

    def test_an_inconclusive_example_is_no_evidence(self) -> None:
        endless = listing("Int 40", "Int 2", "Add", "Print", "PopC", "top:", "Jmp top")
        self.write("script", "s/Add/Sub/")
        optimizer = "--optimizer=sed -f script {in}"
        self.hhfuzz("check", "-", optimizer, "--steps=999", stdin=endless, status=1)
        self.write("script", "")
        self.assertIn("stays new: it is inconclusive", self.hhfuzz(*REPLAY, optimizer).stderr)
        self.hhfuzz(*REPLAY, optimizer, "--known", self.write("known.txt", "optimizer:rewrite:Add-to-Sub"))
        self.assertEqual(self.get_statuses(), {"optimizer:rewrite:Add-to-Sub": "known"})

    def test_a_longer_timeout_fixes_nothing(self) -> None:
        slow = "--optimizer=grep -q hello {in} || sleep 2; cat {in}"
        self.hhfuzz("check", "-", slow, "--timeout=1s", stdin=HELLO, status=1)
        self.hhfuzz(*REPLAY, slow, "--timeout=1m", "--no-reduce", status=1)
        self.assertEqual(self.get_statuses(), {"optimizer:timeout": "new"})

    def test_a_listed_finding_that_returns_is_a_regression_until_it_is_reopened(self) -> None:
        signature = self.json("check", TRIGGER, FAULT, status=1)["results"][0]["signature"]
        replay = (*REPLAY, "--no-reduce", "--known", self.write("known.txt", signature))
        self.assertIn("not regressed", self.hhfuzz("findings", "reopen", signature, status=2).stderr)
        self.hhfuzz(*replay)
        for _ in range(2):
            (finding,) = self.json(*replay, FAULT, status=1)["findings"]
            self.assertEqual(finding["status"], "regressed")
        self.hhfuzz("findings", "import", TRIGGER, FAULT, "--known=known.txt", "--time=1ms", status=1)
        self.assertEqual(self.get_statuses()[signature], "regressed")
        self.hhfuzz("findings", "reopen", signature)
        self.assertEqual(self.get_statuses()[signature], "known")


class ExitStatusTest(CliTest):
    def make_optimizer(self, calls: str, action: str) -> str:
        """A sound optimizer that runs `action` on the calls whose numbers match the pattern."""
        self.write("calls", "")
        return f"--optimizer=echo >>calls; case $(wc -l <calls) in {calls}) {action};; esac; cat {{in}}"

    def test_a_failure_that_does_not_repeat_is_flaky(self) -> None:
        for action, signature in (
            ("sleep 60", "optimizer:timeout"),
            ("kill -SEGV $$", "optimizer:crash:SIGSEGV"),
            ("exit 9", "optimizer:exit-9"),
        ):
            report = self.json(*SMALL_CAMPAIGN, self.make_optimizer("4", action), "--timeout=2s")
            self.assertEqual((report["cases"], report["findings"]), (8, []))
            self.assertEqual([failure["signature"] for failure in report["flaky"]], [signature])
            self.assertIn(f"# flaky: {signature}", self.hhfuzz("report").stdout)
        for command in (("check",), ("findings", "import")):
            optimizer = self.make_optimizer("2", "exit 9")
            self.assertIn("flaky", self.hhfuzz(*command, "-", optimizer, stdin=HELLO).stderr)
        self.assertEqual(self.get_statuses(), {})

    def test_a_flaky_crash_hides_no_real_one_in_its_batch(self) -> None:
        # Calls 2 to 5 are one batch, and the confirmations follow it.
        optimizer = self.make_optimizer("2|3|7", "exit 9")
        report = self.json(*SMALL_CAMPAIGN[:3], "--cases=4", "--no-reduce", optimizer, status=1)
        self.assertEqual([failure["count"] for failure in report["flaky"]], [1])
        self.assertEqual([finding["count"] for finding in report["findings"]], [1])

    def test_a_failure_of_the_harness_is_no_verdict(self) -> None:
        temporary = self.directory / "temporary"
        temporary.mkdir()
        with unittest.mock.patch.dict(os.environ, TMPDIR=str(temporary)):
            for command in (SMALL_CAMPAIGN, ("check", TRIGGER), ("reduce", TRIGGER, "-o-")):
                optimizer = self.make_optimizer("2", 'rm -r "$TMPDIR"/hhfuzz-*')
                self.assertIn("temporary directory", self.hhfuzz(*command, optimizer, status=2).stderr)
            temporary.rmdir()
            self.hhfuzz(*SMALL_CAMPAIGN, "--optimizer=cat {in}", status=2)
        self.assertEqual(self.get_statuses(), {})

    def test_over_half_inconclusive_is_status_3(self) -> None:
        def count_inconclusive(steps: int, status: int) -> Any:
            flags = ("--cases=300", "--without=feedback", f"--steps={steps}")
            return self.json("fuzz", "--seed=1", *flags, status=status)["inconclusive"]

        self.assertIn(count_inconclusive(60, 3), range(151, 300))
        self.assertIn(count_inconclusive(300, 0), range(1, 151))

    def test_a_campaign_that_checks_no_case_is_status_3(self) -> None:
        slow = "--optimizer=grep -q hello {in} || sleep 60; cat {in}"
        done = self.hhfuzz("fuzz", "--time=0.2s", slow, status=3)
        self.assertIn("no case was checked", done.stderr)

    def test_an_open_query_does_not_end_a_campaign(self) -> None:
        self.hhfuzz(*REPLAY)
        with contextlib.closing(sqlite3.connect(self.directory / "hhfuzz.db")) as connection:
            query = connection.execute("SELECT * FROM rule_counts")
            query.fetchone()
            process = self.start(*CAMPAIGN, FAULT)
            wait_until(lambda: process.poll() is not None)
            self.assertTrue(self.finish(process, 1)["findings"])
            self.assertTrue(self.get_statuses())
            self.assertIsNotNone(query.fetchone())


if __name__ == "__main__":
    unittest.main()
