"""The commands that work on given programs."""

import os
import signal
import unittest

from cli_testing import (
    ENDLESS,
    ENDLESS_STEPS,
    FAULT,
    HELLO,
    TRIGGER,
    CliTest,
    wait_for_busy_worker,
    listing,
)


class ProgramCommands(CliTest):
    def test_a_program_runs_the_same_in_every_form(self) -> None:
        self.write("a.hhas", HELLO)
        self.hhfuzz("convert", "a.hhas", "--to", "binary", "-o", "a.bin")
        self.hhfuzz("opt", "a.bin", "--explain", "-o", "b.hhas")
        self.assertIn("Int 42", self.hhfuzz("opt", "a.hhas").stdout)
        for args in (["a.hhas"], ["a.bin"], ["b.hhas"], ["a.hhas", "--optimize"], ["-"]):
            self.assertEqual(self.hhfuzz("run", *args, stdin=HELLO).stdout, "42")

    def test_run_exits_as_the_program_does(self) -> None:
        self.hhfuzz("run", "-", stdin=listing("Int 7", "Exit", "RetC"), status=7)
        fatal = self.hhfuzz("run", "-", stdin=listing('String "no"', "Fatal Runtime"), status=255)
        self.assertIn("Fatal error: no", fatal.stdout)
        endless = self.hhfuzz("run", "-", "--steps=1000", stdin=ENDLESS, status=3)
        self.assertIn("--steps", endless.stderr)

    def test_a_case_is_one_file(self) -> None:
        self.write("f.hhas", '.filepath "f";\n.function f() {\nString "f"\nRetC\n}\n')
        call = 'FCallFuncD <> 0 1 "" "" - "" "f"'
        self.write("a.hhas", listing("NullUninit", "NullUninit", call, "Print", "RetC"))
        option = "Eval.CheckPropTypeHints=3"
        whole = self.hhfuzz("convert", "a.hhas", "--with", "f.hhas", f"-v{option}", "--to=2024")
        self.assertIn(option, whole.stdout)
        self.assertEqual(self.hhfuzz("run", "-", "--optimize", stdin=whole.stdout).stdout, "f")

    def test_gen_depends_only_on_its_seed(self) -> None:
        first, again, other = (self.hhfuzz("gen", "--seed", seed).stdout for seed in "112")
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)
        self.hhfuzz("verify", "-", "--round-trip=binary", stdin=first)

    def test_tables_name_their_entries(self) -> None:
        for table, name in (("rules", "unused-read"), ("faults", "same-zero-pins-sign")):
            self.assertIn(name, [entry["name"] for entry in self.json(table)])

    def test_bad_input_is_located(self) -> None:
        self.write("syntax.hhas", listing("Frobnicate"))
        self.write("stack.hhas", listing("RetC"))
        self.hhfuzz("convert", "-", "--to=binary", "-o", "cut.bin", stdin=HELLO)
        os.truncate(self.directory / "cut.bin", 20)
        for command in (["verify"], ["run"], ["opt"], ["check"], ["convert", "--to=2024"]):
            for file in ("syntax.hhas", "stack.hhas", "cut.bin", "missing.hhas"):
                error = self.hhfuzz(*command, file, status=2).stderr
                self.assertRegex(error, rf"^{file}:\d+:\d+: \w")

    def test_a_cycle_is_named(self) -> None:
        alias = '.alias {} = <"{}"> (1,1) """D:1:{{s:4:\\"kind\\";i:1;}}""";\n'.format
        constant = '.const {0} = uninit;\n.function 86cinit_{0}() {{\nCnsE "{1}"\nRetC\n}}\n'.format
        for declare, title, status in (
            (".class {} extends {} {{\n}}\n".format, "inheritance", 255),
            (alias, "type aliases", 255),
            (constant, "constants", 0),
        ):
            chain = HELLO + declare("A", "B") + declare("B", "C")
            self.assertEqual(self.hhfuzz("verify", "-", stdin=chain).stderr, "")
            for command in ("verify", "run", "opt", "check"):
                expected = status if command == "run" else 0
                done = self.hhfuzz(command, "-", stdin=chain + declare("C", "B"), status=expected)
                self.assertEqual(done.stderr, f"-: warning: cyclic {title}: B -> C -> B\n")

    def test_bad_usage_names_its_cause(self) -> None:
        for args, cause in (
            (["findings"], "subcommand"),
            (["frobnicate"], "frobnicate"),
            (["fuzz", "--jobs=0"], "--jobs"),
            (["fuzz", "--cases", "-1"], "--cases"),
            (["fuzz", "--time=soon"], "soon"),
            (["fuzz", "--shard=5/4"], "5/4"),
            (["fuzz", "--without=luck"], "luck"),
            (["fuzz", "--fault=typo"], "typo"),
            (["fuzz", "--known=missing.txt"], "missing.txt"),
            (["fuzz", "--db=no/directory.db"], "no/directory.db"),
            (["run", TRIGGER, FAULT], "--optimize"),
            (["run", TRIGGER, "-vEval.Typo=1"], "Typo"),
            (["opt", TRIGGER, "--disable=typo"], "typo"),
            (["opt", TRIGGER, "-o", "no/directory.hhas"], "no/directory.hhas"),
            (["conform", "."], ".expect"),
            (["findings", "list"], "hhfuzz.db"),
        ):
            self.assertIn(cause, self.hhfuzz(*args, status=2).stderr)


class Conform(CliTest):
    def case(self, name: str, text: str, **beside: str) -> None:
        self.write(f"{name}.hhas", text)
        for extension, contents in beside.items():
            self.write(f"{name}.hhas.{extension}", contents)

    def test_each_failure_has_its_cause(self) -> None:
        self.case("plain", HELLO, expect="42\n")
        self.case("pattern", HELLO, expectf="%d", norepo="")
        self.case("helper", '.filepath "/helper";\n.function helper() {\nNull\nRetC\n}\n')
        include = listing('String "/helper"', "Req", "Print", "RetC")
        self.case("units", include, expect="1", **{"with": "helper.hhas\n"})
        self.case("wrong", HELLO, expect="43")
        self.case("endless", ENDLESS, expect="")
        self.case("option", HELLO, expect="42", opts="-vEval.Typo=1\n")

        ways = ["--jobs=1", "--round-trip=text", "--round-trip=binary"]
        ways += ["--optimize", "--optimize --twice"]
        for way in ways:
            done = self.hhfuzz("conform", ".", "--steps=9999", *way.split(), status=1)
            lines = done.stdout.splitlines()
            self.assertRegex(lines[0], "endless.hhas: step-budget")
            self.assertRegex(lines[1], "option.hhas: .*Typo")
            self.assertEqual(lines[2], "FAIL ./wrong.hhas: line 1: expected `43`, got `42`")
            skipped = int("--optimize" in way)
            self.assertEqual(lines[3], f"{3 - skipped} passed, 3 failed, {skipped} skipped")
        self.assertEqual(self.json("conform", "plain.hhas", "units.hhas")["passed"], 2)

    def test_a_crash_fails_only_its_case(self) -> None:
        self.case("a", ENDLESS, expect="")
        self.case("b", HELLO, expect="42")
        process = self.start("conform", ".", "--jobs=1", ENDLESS_STEPS)
        os.kill(wait_for_busy_worker(process), signal.SIGKILL)
        report = self.finish(process, 1)
        self.assertEqual(report["passed"], 1)
        self.assertEqual(report["failures"][0]["cause"], "crash:original-run:SIGKILL")


class Check(CliTest):
    def test_each_verdict_has_its_exit_status(self) -> None:
        endless = self.write("endless.hhas", ENDLESS)
        for args, verdicts, status in (
            ([TRIGGER], ["agree"], 0),
            ([TRIGGER, endless], ["agree", "inconclusive"], 3),
            ([TRIGGER, endless, FAULT], ["finding", "inconclusive"], 1),
            (["missing.hhas", TRIGGER, FAULT], ["bad-input", "finding"], 2),
        ):
            results = self.json("check", "--steps=9999", *args, status=status)["results"]
            self.assertEqual([result["verdict"] for result in results], verdicts)
        self.assertEqual([finding["count"] for finding in self.json("findings", "list")], [2])

    def test_expect_is_a_predicate(self) -> None:
        (result,) = self.json("check", TRIGGER, FAULT, "--db=a.db", status=1)["results"]
        signature = result["signature"]
        self.hhfuzz("check", TRIGGER, FAULT, "--expect", signature)
        self.hhfuzz("check", TRIGGER, FAULT, "--expect=parse-emit", status=1)
        self.hhfuzz("check", TRIGGER, "--expect", signature, status=1)
        for cure in ("--disable=unused-read", "--max-rewrites=0"):
            self.hhfuzz("check", TRIGGER, FAULT, cure, "--expect", signature, status=1)
        self.assertFalse((self.directory / "hhfuzz.db").exists())

    def test_a_hang_is_a_finding(self) -> None:
        args = ["check", "-", TRIGGER, ENDLESS_STEPS, "--timeout=1s"]
        results = self.json(*args, stdin=ENDLESS, status=1)["results"]
        self.assertEqual([result["signature"] for result in results], ["hang:original-run", None])
        self.assertIn("Jmp", self.hhfuzz("findings", "show", results[0]["id"]).stdout)

    def test_a_finding_that_cannot_be_stored_is_printed(self) -> None:
        done = self.hhfuzz("check", TRIGGER, FAULT, "--db", self.write("notes", "mine"), status=1)
        self.assertIn("CGetL $y", done.stdout)
        self.assertIn("notes: ", done.stderr)
        self.assertEqual((self.directory / "notes").read_text(), "mine")


if __name__ == "__main__":
    unittest.main()
