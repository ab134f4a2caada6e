"""The evaluator prints what the real HHVM printed for the generated programs in corpus/interpreter, and
the expected output for the programs in corpus/hhvm, which reproduce HHVM's bugs.
"""

import os
import subprocess
import sys
import tomllib
import unittest
from pathlib import Path

from cli_testing import HHFUZZ, REGRESSIONS, CliTest

RECORDED = REGRESSIONS.with_name("interpreter")
HHVM_BUGS = REGRESSIONS.with_name("hhvm")
BUG_NAMES = sorted(tomllib.loads((HHVM_BUGS / "bugs.toml").read_text()))
COMPARISON = Path(__file__).resolve().parents[2] / "bench" / "interpreter.py"


class RecordedOutputTest(CliTest):
    def test_the_evaluator_prints_each_recorded_output(self) -> None:
        report = self.json("conform", str(RECORDED))
        self.assertEqual(report["failures"], [])
        self.assertGreaterEqual(report["passed"], 300)

    def test_the_output_ends_as_hhvms_does(self) -> None:
        # `conform` ignores white space at the end.
        output = self.hhfuzz("run", str(RECORDED / "fatal-in-to-string.hhas"), status=255).stdout
        self.assertEqual(output, (RECORDED / "fatal-in-to-string.hhas.expect").read_text())

    def test_the_evaluator_has_none_of_the_bugs_of_hhvm(self) -> None:
        report = self.json("conform", *(str(HHVM_BUGS / f"{name}.hhas") for name in BUG_NAMES))
        self.assertEqual((report["failures"], report["passed"]), ([], len(BUG_NAMES)))

    @unittest.skipUnless(os.environ.get("HHVM"), "HHVM does not name a binary of today's HHVM")
    def test_the_comparison_attributes_each_reproducer_to_its_bug(self) -> None:
        for name in BUG_NAMES:
            reproducer = str(HHVM_BUGS / f"{name}.hhas")
            command = [sys.executable, "-B", str(COMPARISON), HHFUZZ, "--files", reproducer]
            report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            self.assertRegex(report, rf"(?m)^ +1 {name}$")


if __name__ == "__main__":
    unittest.main()
