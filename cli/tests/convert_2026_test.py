"""Writing programs for today's HHVM, and the flags that select it.

The tests that need a real HHVM take it from $HHVM, and are skipped without it.
"""

import os
import re
import shlex
import unittest

from cli_testing import FAULT, HELLO, HHFUZZ, CliTest, listing

HHVM = os.environ.get("HHVM", "")
needs_hhvm = unittest.skipUnless(HHVM, "HHVM does not name a binary of today's HHVM")
HHVM_SETTINGS = ("Eval.Jit=0", "PHP7.all=false", "Eval.AllowHhas=true", "Eval.PerfPidMap=false")
TOOL = shlex.quote(HHFUZZ)
REMOVED_OPCODES = re.compile(
    r"(?m)^ *(LIter\w+|VerifyRet(TypeC|NonNullC)|SetG|BreakTraceHint|FCallClsMethodS?)\b"
)
ABBREVIATIONS = {
    " / ": "\n",
    "MAIN": '.function ["__EntryPoint"("""v:0:{}""")] main() {',
    "FRAME": "NullUninit\nNullUninit",
    "ARGS0": '<> 0 1 "" "" - ""',
    "ARGS1": '<> 1 1 "" "" - ""',
    "ECHO": "Print\nPopC",
    "END": "Null\nRetC\n}",
    "INT": '<"HH\\\\int" "HH\\\\int">',
}
# An error handler that throws, so that a failed return check can be caught.
THROWING_HANDLER = """.function fail(...$all) { / NewObjD "Exception" / Throw / }"""
SET_HANDLER = 'FRAME / ResolveFunc "fail" / FCallFuncD ARGS1 "set_error_handler" / PopC'
ENDLESS_ITERATOR = """.class It implements (HH\\Iterator) {
.method [public] rewind() { / END
.method [public] next() { / END
.method [public] key() { / END
.method [public] valid() { / True / RetC / }
.method [public] current() { / NewObjD "Exception" / Throw / }
}"""

# Each is a listing in the dialect 2024, and its output.
CONVERTIBLE = {
    "a loop with keys": (
        '''.adata A = """D:2:{s:1:"a";i:1;s:1:"b";i:2;}"""; / MAIN / .numiters 1; / .declvars $k $v;
        Dict @A / PopL _2 / LIterInit <BaseConst> 0 K:$k V:$v _2 done / top: / .try_catch free {
        CGetL $k / ECHO / CGetL $v / ECHO / LIterNext <BaseConst> 0 K:$k V:$v _2 top / }
        done: / Null / RetC / free: / LIterFree 0 / Throw / }''',
        "a1b2",
    ),
    "an exception from the first element": (
        ENDLESS_ITERATOR + """ / MAIN / .numiters 1; / .declvars $v; / NewObjD "It" / PopL _1
        .try_catch caught { / LIterInit <> 0 NK V:$v _1 done / } / LIterFree 0
        done: / Null / RetC / caught: / PopC / String "caught" / ECHO / END""",
        "caught",
    ),
    "a failed return check in a loop": (
        THROWING_HANDLER + ''' / .adata A = """v:1:{s:1:"x";}""";
        .function INT f() { / .numiters 1; / .declvars $v; / Vec @A / PopL _1
        .try_catch caught { / LIterInit <> 0 NK V:$v _1 done / .try_catch free {
        CGetL $v / VerifyRetTypeC / LIterFree 0 / UnsetL _1 / RetC / }
        free: / LIterFree 0 / Throw / }
        caught: / PopC / Int 7 / VerifyRetTypeC / RetC / done: / Int 0 / RetC / }
        MAIN / ''' + SET_HANDLER + ' / FRAME / FCallFuncD ARGS0 "f" / ECHO / END',
        "7",
    ),
    "stores to a global": (
        """MAIN / String "g" / Int 1 / SetG / PopC / String "g" / CGetG / ECHO
        BreakTraceHint / String "g" / Int 2 / SetG / ECHO / String "g" / CGetG / ECHO / END""",
        "122",
    ),
    "a class without generics": (
        '''.adata T = """D:2:{s:4:"kind";i:101;s:9:"classname";s:1:"C";}"""; / .class C {}
        MAIN / Dict @T / ClassGetTS / IsTypeC Null / ECHO / ClassName / ECHO
        Dict @T / ClassGetTS / PopC / ClassName / ECHO / END''',
        "1CC",
    ),
    "literal method names": (
        """.class C { / .method [public static] name() { / SelfCls / LazyClassFromClass / RetC / }
        .method [public static] call() { / FRAME / String "name" / FCallClsMethodS ARGS0 "" SelfCls
        RetC / } / } / MAIN / FRAME / String "call" / String "C" / ClassGetC Normal
        FCallClsMethod ARGS0 "" LogAsDynamicCall / ECHO / END""",
        "C",
    ),
    "an unenforced hint": (
        """.function f(<"HH\\\\int" "HH\\\\int" unenforced> $x) { / CGetL $x / RetC / }
        MAIN / FRAME / String "text" / FCallFuncD ARGS1 "f" / ECHO / END""",
        "text",
    ),
    "locals that errors report by other names": (
        '''.adata A = """v:1:{i:4;}"""; / MAIN / .declvars $all $key; / Vec @A / PopL $all
        Int 0 / PopL _2 / BaseL $all Warn Any / QueryM 0 CGet EL:_2;"key" Any / ECHO
        .try_catch first { / BaseL $all Warn Any / QueryM 0 CGet EL:$key;"index" Any / }
        first: / NullUninit / FCallObjMethodD ARGS0 "" NullThrows "getMessage" / ECHO
        .try_catch second { / CGetL _3;"gone" / }
        second: / NullUninit / FCallObjMethodD ARGS0 "" NullThrows "getMessage" / ECHO / END''',
        "4Undefined variable: indexUndefined variable: gone",
    ),
    "unreachable code and misread assertions": (
        """MAIN / .declvars $x; / Int 1 / PopL $x / AssertRATL $x UninitInt / CGetL $x
        SSwitch <-:end> / Silence _1 Start / end: / Int 5 / ECHO / END""",
        "5",
    ),
}

# In the dialect 4.165. Line 30 passes too few generics.
REIFIED_ALLOCATION = '''.adata NONE = """v:0:{}""";
.adata ONE = """v:1:{D:1:{s:4:"kind";i:1;}}""";
.class ["__Reified"("""v:4:{i:1;i:0;i:0;i:0;}""")] C (1,2) {
.method [protected] 86reifiedinit($generics) { / String "init " / ECHO / END
}
.function ["__Memoize"("""v:1:{s:9:"KeyedByIC";}""")] f() { / .ismemoizewrapper; / END
MAIN / Vec @ONE / NewObjRD "C" / PopC / .srcloc 30:1,30:1; / Vec @NONE / NewObjRD "C" / RetC / }'''

# Keyed by the name that the error must give.
NOT_CONVERTIBLE = {
    "Silence": "MAIN / Silence _0 Start / Silence _0 End / END",
    "IncDecG": 'MAIN / String "g" / IncDecG PreInc / RetC / }',
    "UnsetM of a property": 'MAIN / BaseL _0 Unset Any / UnsetM 0 PT:"p" Any / END',
    "VerifyRetTypeC": "MAIN / Null / VerifyRetTypeC / ECHO / END",
    "computed method name": """MAIN / FRAME / CGetQuietL _0 / FCallClsMethodS ARGS0 "" SelfCls
        RetC / }""",
    "Eval.EnforceGenericsUB": '.option "Eval.EnforceGenericsUB=0"; / MAIN / END',
}


def expand(compact: str) -> str:
    for abbreviation, text in ABBREVIATIONS.items():
        compact = compact.replace(abbreviation, text)
    return f"# hhas-dialect: 2024\n{compact}\n"


class Conversion(CliTest):
    def convert(self, text: str) -> str:
        return self.hhfuzz("convert", "-", "--to=2026", stdin=text).stdout

    def test_removed_opcodes_are_replaced_and_behavior_is_kept(self) -> None:
        for name, (compact, expected) in CONVERTIBLE.items():
            with self.subTest(name):
                self.assertEqual(self.hhfuzz("run", "-", stdin=expand(compact)).stdout, expected)
                converted = self.convert(expand(compact))
                self.assertIn("# hhas-semantics: 4.165\n", converted)
                self.assertNotRegex(converted, REMOVED_OPCODES)
                self.assertEqual(self.hhfuzz("run", "-", stdin=converted).stdout, expected)

    @needs_hhvm
    def test_hhvm_runs_the_converted_programs(self) -> None:
        for name, (compact, expected) in CONVERTIBLE.items():
            with self.subTest(name):
                converted = self.convert(expand(compact))
                settings = [*HHVM_SETTINGS, *re.findall(r"(?m)^# hhas-option: (.*)", converted)]
                path = self.write("case.hhas", converted)
                command = [HHVM, "--no-config", *(f"-v{setting}" for setting in settings), "--file", path]
                self.assertEqual(self.run_command(command, status=0).stdout, expected)

    def test_a_reified_allocation_keeps_its_checks_and_their_line(self) -> None:
        text = expand(REIFIED_ALLOCATION).removeprefix("# hhas-dialect: 2024\n")
        expected = self.hhfuzz("run", "-", stdin=text, status=255).stdout
        self.assertRegex(expected, r"(?s)^init .*requires 1 generics but 0 given.*:30\n")
        converted = self.convert(text)
        self.assertEqual(self.hhfuzz("run", "-", stdin=converted, status=255).stdout, expected)
        # HHVM aborts on each of these.
        self.assertNotRegex(converted, r'builtin|s:9:\\"KeyedByIC')
        self.assertRegex(converted, r'noreifiedinit.* C .*\["__T0"\]')

    def test_a_soft_hint_still_only_warns(self) -> None:
        text = ('.function f(<"@HH\\\\int" "HH\\\\int" extended_hint soft> $a) {\nNull\nRetC\n}\n'
                '.function ["__EntryPoint"("""v:0:{}""")] main() {\nNullUninit\nNullUninit\nTrue\n'
                'FCallFuncD <> 1 1 "" "" - "" "f"\nRetC\n}\n')
        converted = self.convert(f"# hhas-dialect: 2024\n{text}")
        self.assertIn("Warning: Argument 1 to f()", self.hhfuzz("run", "-", stdin=converted).stdout)

    def test_what_2026_lacks_is_refused_by_name(self) -> None:
        for feature, compact in NOT_CONVERTIBLE.items():
            done = self.hhfuzz("convert", "-", "--to=2026", stdin=expand(compact), status=2)
            self.assertRegex(done.stderr, f"2026 has no form for .*{feature}")

    def test_older_dialects_refuse_newer_features_by_name(self) -> None:
        header = "# hhas-dialect: hhfuzz\n"
        for feature, text in {
            "IterInit": ".function f($a) {\n.numiters 1;\nIterInit <> 0 $a end\nIterFree 0\n"
            "end: Null\nRetC None\n}",
            "RetC": ".function f() {\nNull\nRetC All\n}",
            "named": ".function f(named $a) {\nNull\nRetC None\n}",
            "this as": ".class [trait] T {\n.require this as <C>;\n}",
        }.items():
            for dialect in ("2024", "4.165"):
                done = self.hhfuzz("convert", "-", "--to", dialect, stdin=header + text, status=2)
                self.assertRegex(done.stderr, f"{dialect} has no form for .*{feature}")


class Flags(CliTest):
    def generate(self, seed: int, *flags: str) -> str:
        return self.hhfuzz("gen", f"--seed={seed}", *flags).stdout

    def test_generated_and_optimized_programs_convert(self) -> None:
        for seed in range(12):
            text = self.generate(seed, "--to=2026")
            self.assertNotIn("hhas-semantics", text)
            original = self.write("original.hhas", text)
            self.hhfuzz("opt", original, "-o", "optimized.hhas")
            self.hhfuzz("verify", original, "optimized.hhas", "--round-trip=2026")

    def test_the_semantics_follow_the_flags(self) -> None:
        marker = "# hhas-semantics: 2026"
        self.assertEqual({marker in self.generate(seed) for seed in range(12)}, {False, True})
        for seed in range(4):
            self.assertIn(marker, self.generate(seed, "--semantics=2026"))
            for flag in ("--semantics=4.165", "--to=2024", "--to=4.165"):
                self.assertNotIn("hhas-semantics", self.generate(seed, flag))
        for command in (["gen", "--seed=1", "--to=2024"], ["fuzz", "--optimizer=cat {in}"]):
            done = self.hhfuzz(*command, "--semantics=2026", status=2)
            self.assertIn("--semantics 2026 conflicts with --to 2024", done.stderr)

    def test_a_tool_gets_only_its_own_dialect_and_semantics(self) -> None:
        for dialect_flags, required, forbidden in (
            ("--to=2026", "RetC [NA]", "hhas-semantics|hhas-dialect: [h4]"),
            ("", "hhas-dialect: 2024", "hhas-semantics|RetC [NA]"),
        ):
            guard = f"! grep -aqE '{forbidden}' {{in}} && cat {{in}} | tee -a seen"
            self.hhfuzz("fuzz", "--cases=12", "--seed=1", "--size=100", "-j1", "--optimizer", guard,
                        *dialect_flags.split())
            self.assertRegex((self.directory / "seen").read_text(errors="replace"), required)

    def test_a_tool_for_2026_is_compared_under_its_own_semantics(self) -> None:
        # 4.165 prints the digit, and today's HHVM throws.
        program = listing("Null", "Int 1", "Concat", "Print", "RetC")
        engine = f"grep -v hhas-semantics {{in}} | {TOOL} run -"
        self.hhfuzz("check", "-", "--engine", engine, "--to=2026", stdin=program)
        result = self.json("check", "-", "--engine", engine, "--to=2026", status=3,
                           stdin=expand(NOT_CONVERTIBLE["Silence"]))["results"][0]
        self.assertEqual(result["reason"], "no-2026-form")

    def test_a_finding_keeps_its_semantics_and_reduces_in_its_dialect(self) -> None:
        self.hhfuzz("fuzz", "--semantics=2026", "--seed=1", "-j1", "--cases=20000", FAULT,
                    "--stop-on-finding", "--no-reduce", status=1)
        finding_id = self.json("findings", "list")[0]["id"]
        self.hhfuzz("repro", finding_id, status=1)
        own = self.json("reduce", finding_id, "-o", "own.hhas")
        self.assertIn("# hhas-semantics: 2026", own["program"])
        self.assertLessEqual(own["instructions"], 12)
        self.hhfuzz("reduce", "own.hhas", FAULT, "--to=2026", "-o", "today.hhas")
        again = self.json("reduce", "today.hhas", FAULT, "-o", "again.hhas")
        self.assertNotRegex(again["program"], "hhas-semantics|hhas-dialect: [h4]")
        self.assertEqual(again["signature"], own["signature"])
        self.hhfuzz("repro", "again.hhas", FAULT, status=1)


if __name__ == "__main__":
    unittest.main()
