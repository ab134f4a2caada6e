"""Printing as 4.165, and reading 2017 and 2014, through the real binary."""

import re
import subprocess
import unittest
from pathlib import Path

from cli_testing import HHFUZZ, CliTest, listing

ROOT = Path(__file__).resolve().parents[2]
# The opcodes to which HHVM's verifier gives no exception edge.
NEVER_THROW = re.compile(r"AssertRAT\w+|Enter|Jmp|Fatal|IterFree|Ret\w+|Silence|String|UnsetL")
TERMINAL = re.compile(r"Jmp|Enter|S?Switch|Ret\w+|Throw|ThrowAsType\w+|Fatal|Exit|NativeImpl")
SHORTHANDS = {
    r"say (\w+)": r'String "\1\\n"\nPrint\nPopC',
    r"throw (\w+)": r'FPushCtorD 1 "Exception"\nString "\1"\nFPassC 0\nFCall 1\nPopR\nThrow',
    r"message": r'FPushObjMethodD 0 "getMessage" NullThrows\nFCall 0\nUnboxR\nshow',
    r"show": r'SetL $shown\nPopC\nFPushFuncD 1 "var_dump"\nFPassL 0 $shown\nFCall 1\nPopR',
}


def expand(text: str, dialect: str) -> str:
    for shorthand, code in SHORTHANDS.items():
        text = re.sub(f"(?m)^ *{shorthand}$", code, text)
    if "IncDecG" in text:  # Then .main may have no named local.
        text = text.replace("$shown", "_0")
    return text.replace(" NullThrows", "") if dialect == "2014" else text


def check_iterators_as_hhvm_does(body: str) -> None:
    """Raises unless all paths agree on the live iterators, with HHVM's exception edges."""
    code: list[list[str]] = []
    labels: dict[str, int] = {}
    handlers: dict[int, int] = {}
    start = 0
    for line in re.sub(r'"(\\.|[^"\\])*"', '""', body).splitlines()[1:]:
        words = line.split()
        if words[0] == ".try":
            start = len(code)
        elif ".catch" in words:
            handlers |= dict.fromkeys(range(start, len(code)), len(code))
        elif words[0].endswith(":"):
            labels[words[0][:-1]] = len(code)
        elif words[0][0] not in ".}":
            code.append(words)
    seen: dict[int, frozenset[str]] = {}
    entries = [0, *(labels[name] for name in re.findall(r"= (L\d+)", body.partition("\n")[0]))]
    pending = [(entry, frozenset[str]()) for entry in entries]
    while pending:
        index, live = pending.pop()
        if index in seen:
            assert seen[index] == live, f"iterators differ at {code[index]}"
            continue
        seen[index] = live
        opcode, *operands = code[index]
        if not NEVER_THROW.fullmatch(opcode):
            assert index in handlers or not live, f"{opcode} is unguarded"
            pending += [(handlers[index], live)] if index in handlers else []
        pending += [(labels[name], live) for name in re.findall(r"\bL\d+", " ".join(operands))]
        if opcode.startswith("Iter"):
            live = live ^ {operands[0]}
        if not TERMINAL.fullmatch(opcode):
            pending.append((index + 1, live))


class To4165Test(CliTest):
    def convert(self, text: str) -> str:
        """Converts it, and checks that the result is what HHVM takes and behaves alike."""
        old = self.hhfuzz("convert", "-", "--to", "4.165", stdin=text).stdout
        self.assertNotRegex(old, r"(?m)^ *(\.try_catch|\.numlocals|\.option)|unenforced")
        for match in re.finditer(r"(?ms)^(  )?\.(function|method) .*?^(?(1)  )\}$", old):
            check_iterators_as_hhvm_does(match[0])
        runs = [
            subprocess.run([HHFUZZ, "run", "-"], input=t.encode(), capture_output=True, check=False)
            for t in (text, old)
        ]
        self.assertEqual(runs[1].stdout, runs[0].stdout)
        self.assertEqual(runs[1].returncode, runs[0].returncode)
        return old

    def test_generated_programs_behave_alike(self) -> None:
        converted = 0
        for seed in range(40):
            text = self.hhfuzz("gen", "--seed", str(seed)).stdout
            if subprocess.run(
                [HHFUZZ, "convert", "-", "--to", "4.165"],
                input=text.encode(),
                capture_output=True,
                check=False,
            ).stderr.startswith((b"4.165 has no form for ", b"HHVM has no form for several units")):
                continue
            with self.subTest(seed=seed):
                self.convert(text)
            converted += 1
        self.assertGreater(converted, 15)

    def test_code_that_only_hhvm_thinks_may_throw_is_guarded(self) -> None:
        loop = "<BaseConst> 0 NK V:_1 _0"
        code = ["Int 1", "NewVec 1", "IterBase", "PopL _0", f"LIterInit {loop} done"]
        code += ["Int 2", "PopC", "LIterFree 0", "done:", "Null", "RetC"]
        old = self.convert(listing(".numiters 1;", *code))
        self.assertRegex(old, r"IterInit 0 NK V:_1 L\d+\s+\.try \{\s+Int 2")

    def test_passed_arguments_are_checked_before_a_default_with_an_effect(self) -> None:
        hint = '<"@int" "HH\\\\int" soft extended_hint>'
        function = f""".function f({hint} $a, {hint} $b = init) {{
            entry:\n Null\n RetC
            init:\n String "default"\n Print\n VerifyParamType $b\n PopL $b\n Enter entry\n }}"""
        call = ["NullUninit", "NullUninit", "True", 'FCallFuncD <> 1 1 "" "" - "" "f"', "RetC"]
        old = self.convert(listing(*call) + function)
        self.assertRegex(self.hhfuzz("run", "-", stdin=old).stdout, r"(?s)^\nWarning.*\ndefault$")

    def test_reified_allocations_come_back(self) -> None:
        old = """.adata T = \"""v:1:{D:1:{s:4:"kind";i:1;}}\""";
            .class ["__Reified"(\"""v:4:{i:1;i:0;i:0;i:0;}\""")] C {
              .method [protected] 86reifiedinit($types) { String "init"\n Print\n RetC } }
            .function ["__EntryPoint"(\"""v:0:{}\""")] main() { Vec @T\n NewObjRD "C"\n RetC }"""
        new = self.hhfuzz("convert", "-", "--to", "2024", stdin=old).stdout
        self.assertIn("86reifiedcheck", new)
        back = self.convert(new)
        self.assertIn('NewObjRD "C"', back)
        self.assertNotIn("86reifiedcheck", back)

    def test_what_4165_lacks_is_refused_by_name(self) -> None:
        loop = [".numiters 1;", "Null", "IterBase", "PopL _0", "LIterInit <> 0 NK V:_1 _0 done"]
        for name, code in {
            "EnumClassLabel, in main": ['EnumClassLabel "A"'],
            "ClassGetC ExplicitConversion": ['String "C"', "ClassGetC ExplicitConversion"],
            "an IterBase that": ["Null", "IterBase"],
            "an IterBase whose result is read": [*loop, "LIterFree 0", "done:", "CGetL _0"],
            "an LIterInit loop that changes": [*loop, "Null", "PopL _0", "LIterFree 0", "done:", "Null"],
        }.items():
            text = listing(*code, "RetC")
            done = self.hhfuzz("convert", "-", "--to", "4.165", stdin=text, status=2)
            self.assertIn(f"4.165 has no form for {name}", done.stderr)
            self.assertEqual(done.stdout, "")

    def test_units_and_options_are_kept(self) -> None:
        text = listing("Null", "RetC") + '.option "Eval.CheckPropTypeHints=2";\n.unit;\n.class C {}'
        self.write("in.hhas", text)
        self.assertIn("add -o", self.hhfuzz("convert", "in.hhas", "--to=4.165", status=2).stderr)
        self.hhfuzz("convert", "in.hhas", "--to=4.165", "-o", "out.hhas")
        self.assertIn(".class C", (self.directory / "out.1.hhas").read_text())
        first, second = (self.hhfuzz("convert", f, "--to=2024") for f in ("in.hhas", "out.hhas"))
        self.assertEqual(second.stdout, first.stdout)


class OldDialectsTest(CliTest):
    def test_cases(self) -> None:
        cases = (ROOT / "cli/tests/testdata/old_dialects.cases").read_text().split("\n=== ")[1:]
        self.assertGreater(len(cases), 20)
        for case in cases:
            title, _, rest = case.partition("\n")
            code, _, expected = rest.partition("\n--- ")
            ending, _, output = expected.partition("\n")
            feature = ending.partition("refused: ")[2]
            dialect = title[:4]
            text = expand(code, dialect)
            for flags in (list[str](), ["--optimize"]):
                with self.subTest(title, flags=flags):
                    status = 2 if feature else 0
                    done = self.hhfuzz(
                        "run", "-", "--from", dialect, *flags, stdin=text, status=status
                    )
                    self.assertEqual(done.stdout.strip(), output.strip())
                    self.assertIn(feature, done.stderr)

    def test_a_converted_program_still_stops(self) -> None:
        old = "# hhas-dialect: 2017\n.main {\nCGetL $x\nRetC\n}"
        for form in ("2024", "4.165", "binary"):
            self.hhfuzz("convert", "-", "--to", form, "-o", "new", stdin=old)
            self.assertIn("PHP's coercions", self.hhfuzz("run", "new", status=2).stderr)

    def test_old_text_without_the_flag_is_told_which_to_add(self) -> None:
        for dialect, code in {"2017": "ClsRefGetC 0", "2014": "AGetC"}.items():
            text = f'.function f() {{\nString "C"\n{code}\nNull\nRetC\n}}\n.main {{ Null\nRetC }}'
            self.assertIn(f"add --from {dialect}", self.hhfuzz("run", "-", stdin=text, status=2).stderr)

    def test_the_documented_fates_are_those_of_the_code(self) -> None:
        rows = re.findall(
            r'(?m)^HH_OLD\((\w+), k(\w+), "[^"]*", k(\w+), "(.*)"\)$',
            (ROOT / "bytecode/dialects/old/opcodes.def").read_text(),
        )
        plain = {"Same": "Unchanged", "Dropped": "Dropped", "Marker": "Region marker"}
        fates = {
            (dialect, name): f"Refused: {text}" if rule == "Refused" else plain.get(rule, "Lowered")
            for name, dialects, rule, text in rows
            for dialect in ("2017", "2014")
            if dialects in (dialect, "Both")
        }
        page = (ROOT / "docs/dialects.md").read_text()
        documented = [
            ((dialect, name), fate)
            for dialect, table in re.findall(r"(?ms)^### Of (\d+)\n(.*?)(?=^#|\Z)", page)
            for fate, names in re.findall(r"(?m)^\| (.*?) \| (`.*`) \|$", table)
            for name in re.findall(r"`(\w+)`", names)
        ]
        self.assertEqual(sorted(documented), sorted(fates.items()))
        for (dialect, name), fate in documented:
            if fate.startswith("Refused"):
                text = f".main {{\n  {name}\n}}"
                error = self.hhfuzz("verify", "-", "--from", dialect, stdin=text, status=2)
                feature = fate.removeprefix("Refused: ")
                self.assertRegex(error.stdout + error.stderr, f":2:3: {name} needs .*: {feature}\n")


if __name__ == "__main__":
    unittest.main()
