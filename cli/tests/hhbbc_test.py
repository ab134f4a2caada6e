"""`--hhvm`, on a stand-in, on recorded invocations, and on the real binary if $HHVM names one."""

import json
import os
import tomllib
import unittest
import unittest.mock
from pathlib import Path
from typing import Any

from cli_testing import HHFUZZ, CliTest

TESTS = Path(__file__).resolve().parent
STAND_IN = f"--hhvm={TESTS / 'hhvm_stand_in.py'}"
RECORDED = TESTS / "testdata" / "hhbbc"
BUG_DIRECTORIES = sorted(path.parent for path in (TESTS.parents[1] / "corpus" / "hhbbc").glob("*/bug.toml"))
REAL_HHVM = os.environ.get("HHVM", "")
ADD_TO_SUB = [["^ *Add$", "Sub"]]
FALSE_ASSERTION = [["^ *Print$", "AssertRATStk 0 Str\nPrint"]]


def make_listing(*code: str, declarations: str = "") -> str:
    head = '.function ["__EntryPoint"("""v:0:{}""")] (1,9) N main() {\n.srcloc 2:1,2:1;\n'
    return head + "\n".join(code) + "\nRetC None\n}\n" + declarations


SUM = make_listing("Int 40", "Int 2", "Add", "Print")


class HhbbcTest(CliTest):
    def setUp(self) -> None:
        super().setUp()
        self.log = self.directory / "invocations"
        self.scratch = self.directory / "scratch directory"
        self.scratch.mkdir()
        patch = unittest.mock.patch.dict(
            os.environ, HHFUZZ=HHFUZZ, STAND_IN_LOG=str(self.log), TMPDIR=str(self.scratch)
        )
        patch.start()
        self.addCleanup(patch.stop)

    def tearDown(self) -> None:
        self.assertEqual(list(self.scratch.iterdir()), [])

    def configure(self, **settings: object) -> None:
        for name, value in settings.items():
            os.environ[f"STAND_IN_{name.upper()}"] = value if isinstance(value, str) else json.dumps(value)

    def check(self, program: str, *args: str, status: int = 1) -> Any:
        return self.json("check", "-", STAND_IN, *args, stdin=program, status=status)["results"][0]

    def count_dumps(self) -> int:
        """Of the invocations since the last call."""
        count = self.log.read_text().count("-f hhas")
        self.log.unlink()
        return count


class StandInTest(HhbbcTest):
    def test_a_wrong_binary_is_refused_with_the_cause(self) -> None:
        for script, cause in (
            ("echo PHP 8", "it is not HHVM"),
            ("echo 'HipHop VM 4.165.0 (rel)'", "it is HHVM 4.165.0"),
            ("echo 'HipHop VM 6.33.0 (rel)'", "does not run a listing of late 2026"),
            ('[ $1 != --hphp ] || exit 1; exec "$STAND_IN" "$@"', "HHBBC of HHVM 6.79.0-dev"),
        ):
            (self.directory / self.write("hhvm", f"#!/bin/sh\n{script}\n")).chmod(0o755)
            os.environ["STAND_IN"] = STAND_IN.partition("=")[2]
            self.assertIn(cause, self.hhfuzz("fuzz", "--cases=9", "--hhvm=./hhvm", status=2).stderr)
        self.assertIn("not found", self.hhfuzz("fuzz", "--hhvm=./missing", status=2).stderr)
        self.assertIn("unknown mode", self.hhfuzz("fuzz", STAND_IN, "--mode=fast", status=2).stderr)

    def test_a_campaign_batches_its_programs(self) -> None:
        report = self.json("fuzz", STAND_IN, "--seed=1", "--cases=150", "-j1")
        self.assertEqual((report["findings"], report["cases"]), ([], 150))
        self.assertLessEqual(self.count_dumps(), 2)

    def test_an_abort_costs_only_its_own_program(self) -> None:
        self.configure(abort="Int 13", rewrites=ADD_TO_SUB)
        programs = [make_listing(f"Int {number}", "Print") for number in range(10, 30)] + [SUM]
        files = [self.write(f"{index}.hhas", program) for index, program in enumerate(programs)]
        results = self.json("check", STAND_IN, *files, status=1)["results"]
        self.assertEqual(
            {result["file"]: result["signature"] for result in results if result["verdict"] != "agree"},
            {"3.hhas": "optimizer:crash:SIGABRT:dce.cpp:Int13", "20.hhas": "optimizer:rewrite:Add-to-Sub"},
        )
        self.assertLessEqual(self.count_dumps(), 5)

    def test_each_survived_abort_gets_its_own_assertion(self) -> None:
        self.configure(abort="Int [12]", survives="")
        files = [self.write(f"{number}.hhas", make_listing(f"Int {number}", "Print")) for number in range(10, 40)]
        results = self.json("check", STAND_IN, *files, status=1)["results"]
        self.assertEqual(
            {result["file"]: result["signature"] for result in results if result["verdict"] != "agree"},
            {f"{number}.hhas": f"optimizer:crash:SIGABRT:dce.cpp:Int{number // 10}" for number in range(10, 30)},
        )

    def test_confirmation_says_which_run_stands_alone(self) -> None:
        self.configure(rewrites=ADD_TO_SUB)
        self.assertIn("the run with HHBBC stands alone", self.check(SUM)["explanation"])
        self.configure(vm_rewrites=[["^ *Sub$", "Add"]])
        self.assertEqual(self.check(SUM)["signature"], "engine:optimized-run:optimizer:rewrite:Add-to-Sub")
        self.configure(vm_rewrites=[["^ *Add$", "Mul"]])
        self.assertEqual(self.check(SUM)["signature"], "engine:original-run:optimizer:rewrite:Add-to-Sub")

    def test_a_run_that_ends_in_an_error_is_confirmed_despite_the_exit_status_of_a_repo(self) -> None:
        self.configure(rewrites=ADD_TO_SUB)
        failing = make_listing("Int 40", "Int 2", "Add", "CastString", "Fatal Runtime").replace("RetC None", "")
        self.assertEqual(self.check(failing)["signature"], "optimizer:rewrite:Add-to-Sub")

    def test_a_false_assertion_is_made_visible_on_a_release_build(self) -> None:
        self.configure(rewrites=FALSE_ASSERTION)
        result = self.check(SUM)
        self.assertEqual(result["signature"], "claim:assertion:Add:int")
        self.assertIn("no output shows this one", result["explanation"])
        self.configure(rewrites=[["^ *IsTypeC Int$", "PopC\nFalse"], *FALSE_ASSERTION])
        self.assertIn("with a type test of that value", self.check(SUM)["explanation"])
        # A debug build would have aborted.
        self.configure(build="dbg")
        self.assertEqual(self.check(SUM)["signature"], "engine:optimized-run:claim:assertion:Add:int")
        self.configure(rewrites=[["^ *Print$", "AssertRATStk 0 VecN(Str)\nPrint"]])
        printed_vec = make_listing("Int 1", "NewVec 1", "Print")
        self.assertEqual(self.check(printed_vec)["signature"], "claim:assertion:NewVec:vec-elements")

    def test_a_finding_keeps_the_mode_that_it_needs(self) -> None:
        self.configure(rewrites=ADD_TO_SUB, mode_flag="-vUseExternWorkerForFullAnalysis=true")
        self.check(SUM, status=0)
        finding_id = self.check(SUM, "--mode=distributed")["id"]
        self.assertIn("--mode distributed", self.hhfuzz("repro", finding_id, STAND_IN, status=1).stdout)
        self.assertEqual(self.json("fuzz", STAND_IN, "--cases=0", "--no-reduce", status=1)["fixed"], [])
        self.configure(rewrites=[])
        self.assertEqual(len(self.json("fuzz", STAND_IN, "--cases=0")["fixed"]), 1)

    def test_a_listed_miscompilation_is_not_confirmed_again(self) -> None:
        self.configure(rewrites=[["^ *Same$", "NSame"]])
        campaign = ("fuzz", STAND_IN, "--seed=1", "--cases=20", "-j1", "--no-reduce")
        signatures = [finding["signature"] for finding in self.json(*campaign, status=1)["findings"]]
        self.assertIn("-vRepo.Authoritative=true", self.log.read_text())
        self.log.unlink()
        report = self.json(*campaign, "--db=other.db", "--known", self.write("known", "\n".join(signatures)))
        self.assertEqual([finding["signature"] for finding in report["findings"]], signatures)
        self.assertNotIn("-vRepo.Authoritative=true", self.log.read_text())

    def test_a_campaign_reduces_in_batches_and_marks_the_optimized_code(self) -> None:
        self.configure(rewrites=[["^ *Same$", "NSame"]])
        report = self.json("fuzz", STAND_IN, "--seed=1", "--cases=40", "-j1", "--stop-on-finding", status=1)
        finding = report["findings"][0]
        self.assertEqual(finding["signature"], "optimizer:rewrite:Same-to-NSame")
        self.assertLessEqual(finding["reduced_instructions"], 10)
        self.assertLessEqual(self.count_dumps(), 40)
        self.assertRegex(self.hhfuzz("findings", "show", finding["id"]).stdout, r"\n> +NSame\n")
        self.assertRegex(self.hhfuzz("repro", finding["id"], STAND_IN, status=1).stdout, r"\n> +\d+ +NSame\n")
        self.assertIn("--hhvm", self.hhfuzz("repro", finding["id"], status=2).stderr)


class RecordedTest(HhbbcTest):
    def test_recorded_invocations_give_the_real_verdicts(self) -> None:
        recording = RECORDED / "invocations.json"
        self.configure(recording=str(recording))
        if REAL_HHVM and os.environ.get("HHFUZZ_UPDATE_GOLDEN"):
            recording.unlink(missing_ok=True)
            self.configure(real_hhvm=os.path.abspath(REAL_HHVM))
        files = [str(RECORDED / name) for name in ("folded_sum.hhas", "negative_zero.hhas")]
        passing, failing = self.json("check", STAND_IN, *files, status=1)["results"]
        self.assertEqual(passing["verdict"], "agree")
        self.assertEqual(failing["signature"], "optimizer:rewrite:branch-on-value:float")
        self.assertIn("Confirmed on HHVM 6.79.0-dev (ad3114001e1)", failing["explanation"])


class CorpusTest(HhbbcTest):
    def test_each_bug_is_listed_and_has_a_valid_program(self) -> None:
        self.assertTrue(BUG_DIRECTORIES)
        known = (BUG_DIRECTORIES[0].parent / "known.txt").read_text().splitlines()
        for directory in BUG_DIRECTORIES:
            with self.subTest(directory.name):
                self.assertIn(tomllib.loads((directory / "bug.toml").read_text())["signature"], known)
                self.assertNotEqual(*((directory / f"{run}optimized.txt").read_bytes() for run in ("un", "")))
                self.hhfuzz("verify", str(directory / "program.hhas"))

    @unittest.skipUnless(REAL_HHVM, "$HHVM names no HHVM binary")
    def test_the_real_binary_confirms_each_bug(self) -> None:
        for directory in BUG_DIRECTORIES:
            bug = tomllib.loads((directory / "bug.toml").read_text())
            with self.subTest(directory.name):
                self.hhfuzz("check", str(directory / "program.hhas"), f"--hhvm={os.path.abspath(REAL_HHVM)}",
                            f"--mode={bug.get('mode', 'local')}", f"--expect={bug['signature']}")


if __name__ == "__main__":
    unittest.main()
