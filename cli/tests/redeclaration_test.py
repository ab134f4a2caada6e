"""A declaration with the name of a builtin, through `run`, `run --optimize`, `opt` and `check`.

HHVM raises a fatal error when it loads the unit, and its compiler builds no repo that contains it.
"""

import unittest
from typing import NamedTuple

from cli_testing import CliTest

FATAL_STATUS = 255
INCONCLUSIVE_STATUS = 3
INCLUDE_LINE = 20


class Redeclaration(NamedTuple):
    source: str
    message: str
    # HHVM reports a type at its declaration, and a function or a constant at the include.
    is_type: bool


def declare_function(name: str, attributes: str = "") -> str:
    return f".function [{attributes}] (7,7) {name}($value) {{\nInt 99\nRetC\n}}"


def declare_alias(name: str, hint: str = "int") -> str:
    return rf'.alias {name} = <"HH\\{hint}"> (7,7) """D:1:{{s:4:\"kind\";i:1;}}""";'


def redeclare_function(name: str) -> Redeclaration:
    return Redeclaration(declare_function(name), f"Cannot redeclare {name}()", is_type=False)


def redeclare_constant(name: str) -> Redeclaration:
    source = f'.const {name} = """i:99;""";'
    return Redeclaration(source, f"Constant {name} already defined", is_type=False)


def redeclare_class(name: str, attributes: str = "", rest: str = "{}") -> Redeclaration:
    source = f".class [{attributes}] {name} (7,7) {rest}"
    return Redeclaration(source, f"Class already declared: {name}", is_type=True)


def redeclare_alias_as_class(name: str) -> Redeclaration:
    message = f"Cannot declare class with the same name ({name}) as an existing type"
    return Redeclaration(f".class {name} (7,7) {{}}", message, is_type=True)


def redeclare_class_as_alias(name: str) -> Redeclaration:
    message = f"The name {name} is already defined as a class"
    return Redeclaration(declare_alias(name), message, is_type=True)


ENUM_BODY = 'extends HH\\BuiltinEnum {\n.enum_ty <"HH\\\\int" extended_hint>;\n}'
CLOSURE_BODY = "extends Closure {\n.method [public] __invoke() isClosureBody {\nNull\nRetC\n}\n}"

REDECLARATIONS = [
    redeclare_function("strlen"),
    redeclare_function("StrLen"),
    redeclare_constant("PHP_INT_SIZE"),
    redeclare_class("Exception"),
    redeclare_class("EXCEPTION", rest="extends RuntimeException {}"),
    redeclare_class("Exception", rest="extends DateTime {}"),
    redeclare_class("Exception", rest=CLOSURE_BODY),
    redeclare_class("throwable", "interface"),
    redeclare_class("Exception", "trait"),
    redeclare_class("HH\\TypeStructureKind", "enum", ENUM_BODY),
    redeclare_alias_as_class("HH\\typename"),
    redeclare_class_as_alias("exception"),
    Redeclaration(
        declare_alias("HH\\TypeName"),
        "The type HH\\TypeName is already defined to an incompatible type",
        is_type=True,
    ),
    # HHVM's library has the remaining names, and ours lacks them.
    redeclare_function("Curl_Init"),
    redeclare_function("HH\\Asio\\vw"),
    redeclare_constant("SIGHUP"),
    redeclare_class("datetime"),
    redeclare_class("SplObserver", "interface"),
    redeclare_alias_as_class("HH\\ParseTree"),
    redeclare_class_as_alias("DateTime"),
]

# Prints a value that depends on each of the builtins above that our library has.
USE_BUILTINS = r"""
NullUninit
NullUninit
String "abc"
FCallFuncD <> 1 1 "" "" - "" "strlen"
CnsE "PHP_INT_SIZE"
NewObjD "RuntimeException"
InstanceOfD "Exception"
CastInt
NewObjD "Exception"
InstanceOfD "Throwable"
CastInt
ConcatN 4
ClsCnsD "OF_STRING" "HH\\TypeStructureKind"
NullUninit
NullUninit
String "x"
FCallFuncD <> 1 1 "" "" - "" "take_typename"
ConcatN 3
Print
PopC
"""
BUILTIN_OUTPUT = "38114x"
INCLUDE = f'.srcloc {INCLUDE_LINE}:1,{INCLUDE_LINE}:1;\nString "other.php"\nReq\nPopC\n'


def format_program(main_unit: str = "", other_unit: str = "", code: str = "") -> str:
    return rf'''# hhas-dialect: 2024
.filepath "/main.php";
{main_unit}
.function take_typename(<"HH\\typename" "HH\\typename"> $name) {{
CGetL $name
RetC
}}
.function ["__EntryPoint"("""v:0:{{}}""")] main() {{
{USE_BUILTINS}{code}
Null
RetC
}}
.unit;
.filepath "/other.php";
{other_unit}
'''


def format_fatal(message: str, file: str = "", line: int = 7) -> str:
    location = f" in {file} on line {line}" if file else ""
    return f"\nFatal error: {message}{location}\n"


class RedeclarationTest(CliTest):
    def assert_output(self, file: str, *flags: str, expected: str) -> None:
        status = FATAL_STATUS if "Fatal error" in expected else 0
        self.assertEqual(self.hhfuzz("run", file, *flags, status=status).stdout, expected)

    def assert_program(self, program: str, expected: str, expected_in_repo_mode: str) -> None:
        file = self.write("program.hhas", program)
        self.assert_output(file, expected=expected)
        self.assert_output(file, "--optimize", expected=expected_in_repo_mode)
        # Outside repo mode the optimized code runs, which shows how the optimizer resolved names.
        optimized_file = self.write("optimized.hhas", self.hhfuzz("opt", file).stdout)
        self.assert_output(optimized_file, expected=expected)
        self.assertEqual(self.json("check", file)["results"][0]["verdict"], "agree")

    def test_main_unit_fails_before_the_entry_point(self) -> None:
        for source, message, is_type in REDECLARATIONS:
            with self.subTest(source):
                fatal = format_fatal(message, "/main.php" if is_type else "")
                self.assert_program(format_program(main_unit=source), fatal, fatal)

    def test_unit_that_is_not_included_fails_only_in_repo_mode(self) -> None:
        for source, message, is_type in REDECLARATIONS:
            with self.subTest(source):
                fatal = format_fatal(message, "/other.php" if is_type else "")
                self.assert_program(format_program(other_unit=source), BUILTIN_OUTPUT, fatal)

    def test_included_unit_fails_at_the_include(self) -> None:
        for source, message, is_type in REDECLARATIONS:
            with self.subTest(source):
                at_declaration = format_fatal(message, "/other.php")
                at_include = format_fatal(message, "/main.php", INCLUDE_LINE)
                self.assert_program(
                    format_program(other_unit=source, code=INCLUDE),
                    BUILTIN_OUTPUT + (at_declaration if is_type else at_include),
                    at_declaration if is_type else format_fatal(message),
                )

    def test_alias_with_the_same_type_fails_only_in_repo_mode(self) -> None:
        self.assert_program(
            format_program(main_unit=declare_alias("HH\\typename", "string")),
            BUILTIN_OUTPUT,
            format_fatal("More than one type alias with the name HH\\typename", "/main.php"),
        )

    def test_alias_that_our_library_lacks_is_unsupported_outside_repo_mode(self) -> None:
        file = self.write("program.hhas", format_program(main_unit=declare_alias("HH\\ParseTree")))
        result = self.hhfuzz("run", file, status=INCONCLUSIVE_STATUS)
        self.assertIn("unsupported: alias HH\\ParseTree", result.stderr)
        fatal = format_fatal("More than one type alias with the name HH\\ParseTree", "/main.php")
        self.assert_output(file, "--optimize", expected=fatal)

    def test_declarations_that_do_not_conflict(self) -> None:
        for source in [
            '.const php_int_size = """i:99;""";',
            ".class strlen {}",
            declare_function("Exception"),
            declare_function("Mine\\strlen"),
            declare_function("HH\\Lib\\Mine\\map"),
            declare_function("strlen", "is_meth_caller"),
        ]:
            with self.subTest(source):
                program = format_program(main_unit=source)
                self.assert_program(program, BUILTIN_OUTPUT, BUILTIN_OUTPUT)

    def test_other_link_errors_precede_a_class_redeclaration(self) -> None:
        classes = ".class Exception (7,7) {}\n.class [final] A {}\n.class B (9,9) extends A {}"
        file = self.write("program.hhas", format_program(main_unit=classes))
        message = "Class B may not inherit from final class (A)"
        self.assert_output(file, expected=format_fatal(message, "/main.php", 9))


if __name__ == "__main__":
    unittest.main()
