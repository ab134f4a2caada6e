"""What building and `cmake --install` give."""

import re
import subprocess
import unittest
from pathlib import Path

from cli_testing import HHFUZZ, CliTest, listing

LAY_OUT = Path(__file__).resolve().parents[2] / "cmake" / "lay_out.sh"


class Install(CliTest):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.directory / "prefix"
        build = Path(HHFUZZ).parent
        # A package is stripped.
        subprocess.check_output(["cmake", "--install", build, "--strip", "--prefix", self.prefix])

    def test_the_binary_fuzzes_in_an_empty_directory(self) -> None:
        empty = self.directory / "empty"
        empty.mkdir()
        hhfuzz = self.prefix / "bin" / "hhfuzz"
        subprocess.run([hhfuzz, "fuzz", "--seed=1", "--cases=500"], cwd=empty, check=True)
        self.assertTrue((empty / "hhfuzz.db").exists())

    def test_the_man_page_has_every_command(self) -> None:
        usage = self.hhfuzz("--help").stdout.partition("Subcommands:")[2]
        page = (self.prefix / "share" / "man" / "man1" / "hhfuzz.1").read_text()
        section = page.partition(".SH COMMANDS")[2].partition(".SH")[0]
        documented = re.findall(r'^\.TP\n\.B\w? "?(\w+)', section, re.MULTILINE)
        self.assertCountEqual(documented, re.findall(r"^  (\w+)", usage, re.MULTILINE))


class Dependencies(CliTest):
    def check_includes(self, name: str, header: str, status: int) -> str:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#include <string>\n#include "{header}"\n')
        script = LAY_OUT.with_name("CheckIncludes.cmake")
        done = self.run_command(["cmake", f"-DROOT={self.directory}", "-P", str(script)], status)
        path.unlink()
        return " ".join(done.stderr.split())

    def test_an_include_against_the_design_fails_the_build(self) -> None:
        for name, header in (
            ("support/a.h", "bytecode/formats.h"),
            ("evaluator/link/a.cc", "optimizer/optimizer.h"),
            ("generators/a.cc", "evaluator/evaluator.h"),
            ("oracle/differential/a.cc", "optimizer/optimizer.h"),
            ("oracle/a.cc", "oracle/backends/builtin/builtin_backend.h"),
            ("reports/a.cc", "oracle/oracle.h"),
            ("fuzz/engines/a.cc", "reports/store/store.h"),
            ("cli/a.cc", "optimizer/optimizer.h"),
        ):
            self.assertIn(f"{name}: includes {header}", self.check_includes(name, header, 1))
        self.check_includes("evaluator/a.cc", "../optimizer/optimizer.h", 1)
        self.check_includes("oracle/backends/builtin/a.cc", "optimizer/optimizer.h", 0)
        self.check_includes("reports/a.cc", "oracle/findings/finding.h", 0)


class Layout(CliTest):
    def test_a_stripped_binary_fuzzes_and_unwinds(self) -> None:
        subprocess.run(["strip", "-o", self.directory / "stripped", HHFUZZ], check=True)
        self.run_command(["./stripped", "fuzz", "--seed=1", "--cases=500"], status=0)
        two_dicts = ("NewDictArray 0", "NewDictArray 0")
        program = self.write("a.hhas", listing(*two_dicts, "Lt", "RetC"))
        for binary in (HHFUZZ, "./stripped"):
            command = [binary, "check", program, "--fault=throwing-compare-escapes-folder"]
            self.assertIn("check:folder-threw", self.run_command(command, status=1).stdout)

    def test_a_failure_leaves_the_binary_as_it_was_linked(self) -> None:
        binary = self.directory / self.write("hhfuzz", "linked")
        done = subprocess.run([LAY_OUT, "false", binary], capture_output=True, text=True, check=True)
        self.assertIn("stays as it was linked", done.stderr)
        self.assertEqual(list(self.directory.iterdir()), [binary])
        self.assertEqual(binary.read_text(), "linked")


if __name__ == "__main__":
    unittest.main()
