"""Follows docs/extending.md: builds hhfuzz with the guide's rule, first wrong and then fixed."""

import json
import re
import shlex
import subprocess
import unittest
from pathlib import Path

import cli_testing
from cli_testing import CliTest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(cli_testing.HHFUZZ).parent
GUIDE = (ROOT / "docs" / "extending.md").read_text()


def blocks(language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


class Guide(CliTest):
    def overlay(self, name: str) -> Path:
        """A copy of a source file, which the compiler takes in its place."""
        copy = self.directory / "source" / name
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text((ROOT / name).read_text())
        return copy

    def apply(self, diff: str) -> str:
        header, *lines = diff.splitlines(keepends=True)
        name = header.removeprefix("--- ").strip()
        before, after = ("".join(x[1:] for x in lines if x[0] != mark) for mark in "+-")
        text = self.overlay(name).read_text()
        self.assertEqual(text.count(before), 1, f"{name} no longer has:\n{before}")
        self.overlay(name).write_text(text.replace(before, after))
        return name

    def compile(self, name: str) -> str:
        """Compiles the translation unit that has this source. In a unity build, it includes the source."""
        commands = json.loads((BUILD / "compile_commands.json").read_text())
        for entry in commands:
            unit = Path(entry["file"])
            text = unit.read_text() if unit.parent.name == "Unity" else f'#include "{unit}"\n'
            if f'"{ROOT / name}"' in text:
                break
        self.overlay(name)
        for copy in (self.directory / "source").rglob("*.cc"):
            text = text.replace(f'"{ROOT / copy.relative_to(self.directory / "source")}"', f'"{copy}"')
        source = self.directory / self.write(f"{unit.stem}.cc", text)
        compiler, *flags = shlex.split(entry["command"].partition(" -o ")[0])
        output = str(source.with_suffix(".o"))
        sources = [f"-I{self.directory / 'source'}", *flags, "-c", str(source)]
        subprocess.run([compiler, *sources, "-O0", "-w", "-o", output], cwd=BUILD, check=True)
        return output

    def link(self, objects: list[str]) -> None:
        """The objects come first, so the libraries' own versions of them are left out."""
        commands = subprocess.check_output(["ninja", "-t", "commands", "hhfuzz"], cwd=BUILD)
        compiler, *flags = shlex.split(commands.decode().splitlines()[-1].split("&&")[1])
        cli_testing.HHFUZZ = flags[flags.index("-o") + 1] = str(self.directory / "hhfuzz")
        subprocess.run([compiler, *set(objects), *flags], cwd=BUILD, check=True)

    def test_the_rule_is_caught_and_then_fixed(self) -> None:
        # At the end of the last table, the row renumbers no rule, so two files are all to rebuild.
        with self.overlay("optimizer/passes/rules.def").open("a") as table:
            table.write(blocks("cpp")[0])
        tables = self.compile("optimizer/tables.cc")
        mistake, fix = blocks("diff")
        fuzz = (*blocks("sh")[0].split()[1:], "--seed=1")

        self.link([tables, self.compile(self.apply(mistake))])
        (finding,) = self.json(*fuzz, status=1)["findings"]
        self.assertEqual(finding["culprit"], "multiply-by-zero")
        self.assertIn("Blamed on multiply-by-zero", self.hhfuzz("repro", finding["id"], status=1).stdout)

        self.link([tables, self.compile(self.apply(fix))])
        report = self.json(*fuzz)
        self.assertEqual([fixed["id"] for fixed in report["fixed"]], [finding["id"]])
        self.assertGreater(report["focus"]["ran"], 1000)


if __name__ == "__main__":
    unittest.main()
