"""`reduce` and `repro`, end to end."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from cli_testing import (
    ENDLESS_STEPS,
    FAULT,
    HELLO,
    HHFUZZ,
    TRIGGER,
    CliTest,
    listing,
    wait_until,
)

PADDING = [line for n in range(30) for line in (f"Int {n}", "Print", "PopC")]
UNSET_READ = listing(".declvars $y;", *PADDING, "CGetL $y", "PopC", *PADDING, "Null", "RetC")


def call(name: str, *arguments: str) -> list[str]:
    instruction = f'FCallFuncD <> {len(arguments)} 1 "" "" - "" "{name}"'
    return ["NullUninit", "NullUninit", *arguments, instruction]


def function(name: str, *code: str) -> str:
    return f"# hhas-dialect: 2024\n.function {name}() {{\n" + "\n".join(code) + "\n}\n"


def is_running(pid: str) -> bool:
    return Path("/proc", pid).exists()


class ReduceTest(CliTest):
    def text(self, name: str) -> str:
        return (self.directory / name).read_text()

    def signature(self, *args: str) -> str:
        return str(self.json("repro", *args, status=1)["results"][0]["signature"])

    def script(self, body: str, name: str = "test.sh") -> str:
        (self.directory / self.write(name, f"#!/bin/sh\n{body}\n")).chmod(0o755)
        return f"./{name}"

    def test_the_result_fails_alike_and_the_original_is_untouched(self) -> None:
        self.write("case.hhas", UNSET_READ)
        report = self.json("reduce", "case.hhas", FAULT)
        self.assertLessEqual(report["instructions"], 4)
        self.assertTrue(report["finished"])
        self.assertEqual(self.text("case.hhas"), UNSET_READ)
        self.assertEqual(self.text("case.reduced.hhas"), report["program"])
        self.assertEqual(report["signature"], self.signature("case.hhas", FAULT))
        self.hhfuzz("check", "case.reduced.hhas", FAULT, "--expect", report["signature"])
        self.hhfuzz("check", "case.reduced.hhas")

        again = self.hhfuzz("reduce", "case.hhas", FAULT, "--jobs=3", "-o", "-").stdout
        self.assertEqual(again, report["program"])
        self.assertIn("CGetL", self.hhfuzz("reduce", "-", FAULT, stdin=UNSET_READ).stdout)

    def test_refusals_write_nothing(self) -> None:
        self.write("case.hhas", UNSET_READ)
        (self.directory / "link.hhas").symlink_to("case.hhas")
        for args, message in [
            (["case.hhas"], "does not fail"),
            (["case.hhas", FAULT, "-o", "link.hhas"], "never changed"),
            (["case.hhas", FAULT, "-o", "absent/out.hhas"], "cannot write"),
            (["case.hhas", "--test", "echo because; false"], "exit-1\nbecause"),
            (["case.hhas", "--test", "true", FAULT], "excludes"),
            (["absent.hhas"], "no such file"),
        ]:
            with self.subTest(args):
                self.assertIn(message, self.hhfuzz("reduce", *args, status=2).stderr)
                self.assertEqual(sorted(os.listdir(self.directory)), ["case.hhas", "link.hhas"])
                self.assertEqual(self.text("case.hhas"), UNSET_READ)

    def test_a_stored_finding_gets_its_reduced_program(self) -> None:
        self.write("case.hhas", UNSET_READ)
        found = self.json("check", "case.hhas", FAULT, status=1)["results"][0]["id"]
        self.assertIn(f"Next: hhfuzz reduce {found}", self.hhfuzz("repro", found, status=1).stdout)
        self.hhfuzz("reduce", found)
        shown = self.hhfuzz("findings", "show", found, "--program").stdout
        self.assertEqual(shown, self.text(f"{found}.reduced.hhas"))
        self.assertIn("--explain --fault", self.hhfuzz("repro", found, status=1).stdout)

    def test_units_and_an_option_become_one_file(self) -> None:
        self.write("a.hhas", listing(*call("second"), "RetC"))
        self.write("b.hhas", function("second", *call("third", "Int 1"), "RetC"))
        self.write("c.hhas", function("third", "Int 3", "RetC"))
        fault = "--fault=fold-with-surplus-arguments"
        units = ["a.hhas", "--with=b.hhas", "--with=c.hhas", fault]
        self.hhfuzz("repro", *units)
        options = ["-vEval.WarnOnTooManyArguments=1", "-vEval.CheckPropTypeHints=3"]
        report = self.json("reduce", *units, *options)
        self.assertEqual(report["program"].count(".filepath"), 1)
        self.assertEqual(report["program"].count(".option"), 1)

        self.directory = self.directory / "empty"
        self.directory.mkdir()
        alone = self.write("alone.hhas", report["program"])
        self.assertEqual(self.signature(alone, fault), report["signature"])

    def test_4165_stays_4165(self) -> None:
        self.hhfuzz("convert", "-", "--to=4.165", "-o", "old.hhas", stdin=UNSET_READ)
        for how in ([FAULT], ["--test", "grep -q CGetL old.hhas && ! grep -q 2024 old.hhas"]):
            with self.subTest(how):
                self.assertLessEqual(self.json("reduce", "old.hhas", *how)["instructions"], 4)
                self.assertNotIn("2024", self.text("old.reduced.hhas"))
                self.hhfuzz("verify", "old.reduced.hhas", "--from=4.165")

    def test_a_hang_is_reduced(self) -> None:
        self.write("case.hhas", listing(*PADDING, "top:", *PADDING[:1], "PopC", "Jmp top"))
        report = self.json("reduce", "case.hhas", ENDLESS_STEPS, "--timeout=0.3s")
        self.assertEqual((report["signature"], report["instructions"]), ("hang:original-run", 1))

    def test_a_crash_is_reduced(self) -> None:
        def short_of_memory(*args: str) -> subprocess.CompletedProcess[bytes]:
            command = ["sh", "-c", 'ulimit -v 300000; exec "$@"', "sh", HHFUZZ, *args, "--json"]
            return subprocess.run(command, cwd=self.directory, capture_output=True, check=False)

        if short_of_memory("repro", self.write("hello.hhas", HELLO)).returncode != 0:
            self.skipTest("this build needs more address space, as one with sanitizers does")
        greedy = call("str_repeat", 'String "a"', "Int 400000000")
        self.write("case.hhas", listing(*PADDING, *greedy, "RetC"))
        report = json.loads(short_of_memory("reduce", "case.hhas").stdout)
        self.assertEqual(report["signature"], "crash:original-run:SIGABRT")
        self.assertEqual(report["instructions"], 6)

    def test_a_script_is_found_whatever_its_directory_is_called(self) -> None:
        self.directory = self.directory / "it's $(a) directory"
        self.directory.mkdir()
        self.write("my case.hhas", UNSET_READ)
        test = self.script('[ "$(ls -A)" = "my case.hhas" ] && grep -q "$1" "my case.hhas"')
        report = self.json("reduce", "my case.hhas", "--test", f"{test} 'Int 17'", "--jobs=2")
        self.assertEqual(report["instructions"], 2)

    def test_an_interrupt_leaves_a_failing_file_and_nothing_else(self) -> None:
        self.write("case.hhas", UNSET_READ)
        log = shlex.quote(str(self.directory / "log"))
        test = self.script(
            "grep -q CGetL case.hhas || exit 1\n"
            "[ $(grep -c Print case.hhas) -gt 20 ] && exit 0\n"
            f'setsid sleep 1000 & echo "$! $PWD" >> {log}; wait'
        )
        process = self.start("reduce", "case.hhas", "--test", test, "--jobs=1", "--timeout=1h")
        wait_until(lambda: (self.directory / "log").exists() and self.text("log"))
        os.killpg(process.pid, signal.SIGINT)
        self.assertFalse(self.finish(process, 0)["finished"])
        self.assertIn("CGetL", self.text("case.reduced.hhas"))
        sleeper, scratch = self.text("log").strip().split(" ", 1)
        self.assertFalse(is_running(sleeper))
        self.assertTrue(scratch.startswith(os.path.realpath(tempfile.gettempdir())))
        self.assertFalse(Path(scratch).parent.exists())

    def test_limits_of_time(self) -> None:
        self.write("case.hhas", UNSET_READ)
        slow = self.hhfuzz("reduce", "case.hhas", "--test=sleep 1000", "--timeout=0.1s", status=2)
        self.assertIn("timeout", slow.stderr)
        report = self.json("reduce", "case.hhas", FAULT, "--time=0.000001s")
        self.assertFalse(report["finished"])
        self.assertEqual(self.signature("case.reduced.hhas", FAULT), report["signature"])


class ReproTest(CliTest):
    def test_it_explains_a_failure(self) -> None:
        text = self.hhfuzz("repro", TRIGGER, FAULT, "--without=claims", status=1).stdout
        self.assertRegex(text, r"finding [0-9a-f]{8}: rule:")
        self.assertRegex(text, r"\n> +\d+ +(CGetL|PopC)")
        self.assertRegex(text, r"(?s)--- original\n\+\+\+ optimized\n.*-[^\n]*Undefined.*\n\+done")
        self.assertIn("Next: hhfuzz opt", text)

    def test_not_reproducing_says_whether_the_rule_fires(self) -> None:
        args = [TRIGGER, FAULT, "--without=claims"]
        found = self.json("check", *args, status=1)["results"][0]
        self.assertEqual(
            self.json("repro", found["id"], status=1)["results"][0]["signature"], found["signature"]
        )
        quiet = self.hhfuzz("repro", found["id"], "--max-rewrites=0", "--without=claims").stdout
        self.assertIn("does not reproduce", quiet)
        self.assertIn("no longer fires", quiet)

        noted = self.write("noted.hhas", HELLO + "\n# rule:fold-arithmetic:output\n")
        self.assertIn("still fires", self.hhfuzz("repro", noted).stdout)

    def test_a_stored_command_is_never_run(self) -> None:
        self.write("case.hhas", UNSET_READ)
        tool = "--optimizer=sed s/^.*CGetL.*/Null/ {in} > {out}"
        found = self.json("check", "case.hhas", tool, status=1)["results"][0]
        for command in ("repro", "reduce"):
            self.assertIn("needs --optimizer", self.hhfuzz(command, found["id"], status=2).stderr)
        report = self.json("reduce", found["id"], tool)
        self.assertEqual((report["signature"], report["instructions"]), (found["signature"], 2))

    def test_kinds_of_file(self) -> None:
        self.hhfuzz("convert", TRIGGER, "--to=binary", "-o", "crash-1")
        binary = (self.directory / "crash-1").read_bytes()
        cases: list[tuple[bytes, list[str], int]] = [
            (binary, [FAULT], 1),
            (binary, [], 0),
            (binary[:40], [], 2),
            (binary[:40], ["--target=differential"], 3),
            (binary[:40], ["--target=decoder"], 0),
            (HELLO.encode(), [], 0),
            (HELLO.encode()[:-9], [], 2),
            (HELLO.encode()[:-9], ["--target=reader"], 0),
            (bytes(range(256)), [], 3),
            (b"", [], 3),
            (b"", ["--target=absent"], 2),
        ]
        for data, args, status in cases:
            with self.subTest(data=data, args=args):
                (self.directory / "crash-2").write_bytes(data)
                self.hhfuzz("repro", "crash-2", *args, status=status)
        self.assertEqual(sorted(os.listdir(self.directory)), ["crash-1", "crash-2"])


if __name__ == "__main__":
    unittest.main()
