"""Other people's optimizers and engines, played by hhfuzz itself and by shell commands."""

import os
import shlex
import unittest
import unittest.mock
from typing import Any

from cli_testing import FAULT, HELLO, HHFUZZ, TRIGGER, CliTest, listing

TOOL = shlex.quote(HHFUZZ)
RUN = f"{TOOL} run {{in}}"
# Swaps two opcodes, and then runs the listing.
CORRUPT = f"sed 's/^\\( *\\)Add$/\\1Sub/' {{in}} | {TOOL} run -"


def unless_trivial(command: str, otherwise: str) -> str:
    return f"if grep -q hello {{in}}; then {otherwise}; else {command}; fi"


class External(CliTest):
    def setUp(self) -> None:
        super().setUp()
        # A path that a shell would split, expand and run.
        self.scratch = self.directory / "a $(touch ran) 'b"
        self.scratch.mkdir()
        patch = unittest.mock.patch.dict(os.environ, TMPDIR=str(self.scratch))
        patch.start()
        self.addCleanup(patch.stop)

    def tearDown(self) -> None:
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertFalse((self.directory / "ran").exists())

    def check(self, *args: str, status: int = 1, program: str = HELLO) -> Any:
        return self.json("check", "-", *args, stdin=program, status=status)["results"][0]

    def test_sound_tools_agree(self) -> None:
        for tool in (
            ["--optimizer", "cp {in} {out}"],
            ["--optimizer", "cat '{in}' > \"{out}\""],
            ["--optimizer", f"{TOOL} opt {{in}}"],
            ["--optimizer", "grep -qv dialect {in} && cp {in} {out}", "--to=4.165"],
            ["--engine", RUN, "--engine", RUN],
        ):
            self.assertEqual(self.check(*tool, status=0)["verdict"], "agree")

    def test_each_failure_of_an_optimizer_has_its_signature(self) -> None:
        for command, signature in (
            ("sh -c 'kill -SEGV $$'", "optimizer:crash:SIGSEGV"),
            ("exit 7", "optimizer:exit-7"),
            ("sleep 1000", "optimizer:timeout"),
            ("yes", "optimizer:endless-output"),
            ("yes > {out}", "optimizer:endless-output"),
            ("echo nonsense > {out}", "optimizer:unreadable-output"),
            ("true", "optimizer:unreadable-output"),
            ("grep -v Add {in} > {out}", "optimizer:invalid-code"),
            ("sed s/Add/Mul/ {in} > {out}", "optimizer:rewrite:Add-to-Mul"),
            ("sed 's/Add/&\\nAssertRATStk 0 Str/' {in} > {out}", "claim:assertion:Add:int"),
        ):
            optimizer = unless_trivial(command, "cp {in} {out}")
            timeout = "--timeout=2s" if "sleep" in command else "--timeout=1m"
            self.assertEqual(self.check("--optimizer", optimizer, timeout)["signature"], signature)

    def test_two_engines_say_who_stands_alone(self) -> None:
        other = CORRUPT.replace("Sub", "Mul")
        for engines, signature in (
            ([CORRUPT], "engine:output"),
            ([unless_trivial(f"{RUN}; exit 139", RUN)], "engine:exit-status"),
            ([CORRUPT, RUN], "engine:first:output"),
            ([RUN, CORRUPT], "engine:second:output"),
            ([CORRUPT, CORRUPT], "engine:evaluator:output"),
            ([CORRUPT, other], "engine:all:output"),
        ):
            flags = [f"--engine={engine}" for engine in engines]
            self.assertEqual(self.check(*flags)["signature"], signature)

    def test_a_campaign_finds_and_reduces_a_corrupt_opcode(self) -> None:
        campaign = ["fuzz", "--seed=1", "--cases=20", "--size=400"]
        self.assertEqual(self.json(*campaign, f"--engine={RUN}")["findings"], [])
        report = self.json(*campaign, f"--engine={CORRUPT}", "--stop-on-finding", status=1)
        [finding] = report["findings"]
        self.assertLessEqual(finding["reduced_instructions"], 10)
        self.assertIn("Add", self.hhfuzz("findings", "show", finding["id"], "--program").stdout)

    def test_a_tool_that_fails_on_a_trivial_program_is_bad_usage(self) -> None:
        for flags, cause in (
            (["--optimizer", "no-such-tool {in} {out}"], "no-such-tool: not found"),
            (["--optimizer", "cat"], "{in}"),
            (["--engine", "echo wrong {in}"], "only prints a word"),
            (["--engine", RUN] * 3, "one or two"),
            (["--engine", RUN, FAULT], "excludes"),
        ):
            self.assertIn(cause, self.hhfuzz("check", TRIGGER, *flags, status=2).stderr)

    def test_a_program_that_the_dialect_lacks_is_inconclusive(self) -> None:
        program = listing('EnumClassLabel "A"', "RetC")
        result = self.check("--engine", RUN, "--to=4.165", program=program, status=3)
        self.assertEqual(result["reason"], "no-4.165-form")


if __name__ == "__main__":
    unittest.main()
