"""No command loses a file, and what a command prints is text that runs as pasted."""

import os
import re
import resource
import stat
import subprocess
import unittest
from pathlib import Path

from cli_testing import FAULT, HELLO, HHFUZZ, TRIGGER, CliTest

# Each writes the file that is appended to it.
WRITERS = (
    ("gen", "--seed=3", "--size=2000", "-o"),
    ("convert", "in.hhas", "--to=binary", "-o"),
    ("opt", "in.hhas", "-o"),
    ("reduce", "in.hhas", FAULT, "--db=reduce.db", "-o"),
    ("report", "-o"),
)
UNIT = '# hhas-dialect: 2024\n.filepath "/{0}.php";\n.function {0}() {{\nNull\nRetC\n}}\n'


class OutputFileTest(CliTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("in.hhas", Path(TRIGGER).read_text())
        self.hhfuzz("check", "in.hhas", FAULT, status=1)

    def read_files(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.directory.iterdir()}

    def assert_refused(self, *args: str, cause: str) -> None:
        before = self.read_files()
        self.assertIn(cause, self.hhfuzz(*args, status=2).stderr, args)
        self.assertEqual(self.read_files(), before, args)

    def test_a_failed_write_keeps_the_old_contents(self) -> None:
        self.write("out", "old")
        for command in WRITERS:
            done = subprocess.run(
                [HHFUZZ, *command, "out"],
                cwd=self.directory,
                capture_output=True,
                check=False,
                # SIGXFSZ stays ignored, so a write past the limit fails as on a full disk.
                restore_signals=False,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
            )
            self.assertEqual(done.returncode, 2, command)
            self.assertEqual((self.directory / "out").read_text(), "old")
            self.assertEqual(list(self.directory.glob(".*")), [])

    def test_the_mode_and_a_link_are_kept(self) -> None:
        target = self.directory / "target"
        (self.directory / "link").symlink_to("target")
        self.hhfuzz(*WRITERS[0], "link")
        for command, mode in zip(WRITERS, (0o600, 0o640, 0o755, 0o666, 0o604)):
            target.write_text("old")
            target.chmod(mode)
            self.hhfuzz(*command, "link")
            self.assertNotEqual(target.read_bytes(), b"old")
            self.assertEqual(stat.S_IMODE(target.stat().st_mode), mode, command)
            self.assertTrue((self.directory / "link").is_symlink())

    def test_a_descriptor_or_a_pipe_is_written_through(self) -> None:
        os.mkfifo(self.directory / "pipe")
        for command in WRITERS:
            words = " ".join(command)
            self.run_shell(
                f"hhfuzz {words} file; echo earlier >log; hhfuzz {words} /dev/fd/3 3>>log;"
                f"cat pipe >piped & hhfuzz {words} pipe; wait"
            )
            expected = (self.directory / "file").read_bytes()
            self.assertEqual((self.directory / "log").read_bytes(), b"earlier\n" + expected)
            self.assertEqual((self.directory / "piped").read_bytes(), expected)

    def test_a_database_is_never_replaced(self) -> None:
        self.sql("other.sqlite", "CREATE TABLE notes (x)")
        os.link(self.directory / "hhfuzz.db", self.directory / "alias")
        for command in WRITERS:
            for name in ("hhfuzz.db", "other.sqlite", "alias", "hhfuzz.db-wal"):
                self.assert_refused(*command, name, cause="is a database")
        self.assert_refused(*WRITERS[3], "reduce.db", cause="never changed")

    def test_another_input_is_never_replaced(self) -> None:
        self.write("in.hhas.with", self.write("listed.hhas", UNIT.format("listed")))
        self.write("in.hhas.opts", "-vEval.CheckPropTypeHints=2")
        unit = "--with=" + self.write("given.hhas", UNIT.format("given"))
        for command in WRITERS[1:4]:
            for name in ("listed.hhas", "./given.hhas", "in.hhas.with", "in.hhas.opts"):
                self.assert_refused(*command, name, unit, cause="is an input")
            # The result holds every unit, so the list beside it would be stale.
            self.assert_refused(*command, "in.hhas", cause="choose another name")
        self.assert_refused(*WRITERS[3], "k", "--known", self.write("k", ""), cause="an input")
        self.assert_refused("reduce", "in.hhas", "--test=sh k", "-o", "k", cause="an input")

    def test_a_file_is_converted_in_place(self) -> None:
        self.hhfuzz("convert", "in.hhas", "--to=binary", "-o", "in.hhas")
        self.hhfuzz("check", "in.hhas", FAULT, status=1)
        self.assertNotIn(b".function", (self.directory / "in.hhas").read_bytes())

    def test_further_files_replace_only_their_own_and_leave_nothing_stale(self) -> None:
        def convert(unit_count: int, dialect: str = "4.165") -> tuple[str, ...]:
            units = [f"--with=u{index}" for index in range(unit_count - 1)]
            return ("convert", "in.hhas", *units, f"--to={dialect}", "-o", "out.hhas")

        for index in range(2):
            self.write(f"u{index}", UNIT.format(f"f{index}"))
        for name in ("out.2.hhas", "out.hhas.with", "out.hhas.opts"):
            self.write(name, "mine\n")
            self.assert_refused(*convert(3), cause=name)
            (self.directory / name).unlink()
        for unit_count, dialect, names in (
            (3, "4.165", ["out.1.hhas", "out.2.hhas", "out.hhas", "out.hhas.with"]),
            (2, "4.165", ["out.1.hhas", "out.hhas", "out.hhas.with"]),
            (3, "2024", ["out.hhas"]),
        ):
            self.hhfuzz(*convert(unit_count, dialect))
            self.assertEqual(sorted(path.name for path in self.directory.glob("out*")), names)
            text = self.hhfuzz("convert", "out.hhas", "--to=2024").stdout
            self.assertEqual(text.count(".filepath"), unit_count)

    def test_processes_with_one_id_share_a_corpus(self) -> None:
        container = "unshare --user --map-root-user --pid --fork"
        if subprocess.run([*container.split(), "true"], check=False).returncode != 0:
            self.skipTest("this machine allows no PID namespace")
        campaign = f"{container} hhfuzz fuzz -j1 --cases=1500 --corpus=shared --json"
        done = self.run_shell(f"for s in 1 2; do {campaign} --seed=$s --db=$s.db & done; wait")
        self.assertNotIn("cannot", done.stderr)
        saved = [int(count) for count in re.findall(r'"saved": (\d+)', done.stdout)]
        self.assertEqual(len(saved), 2)
        self.assertEqual(len(list((self.directory / "shared").iterdir())), sum(saved))


class PrintedTextTest(CliTest):
    def test_each_printed_command_reproduces_its_finding(self) -> None:
        self.write("it's a.sed", "s/^ *Add$/Sub/")
        database = "--db=my $tore.db"
        optimizer = '--optimizer=sed -f "it\'s a.sed" {in}\t# a tab'
        campaign = ("fuzz", "--seed=1", "--cases=8", "--size=200", "--no-reduce", database)
        text = self.hhfuzz(*campaign, optimizer, "--corpus=a b", "--without=feedback", status=1).stdout
        text += self.hhfuzz("findings", "show", "optimizer:rewrite:Add-to-Sub", database).stdout
        text += self.hhfuzz("report", "--listings=the listings", database).stdout
        commands = re.findall(r"^(?:Next: |To see it again: )?(hhfuzz .*)", text, re.MULTILINE)
        self.assertEqual([command.split()[1] for command in commands],
                         ["findings", "repro", "repro", "repro", "fuzz"])
        for command in commands:
            status = 0 if command.split()[1] == "findings" else 1
            no_reduce = " --no-reduce" if command.split()[1] == "fuzz" else ""
            self.assertIn("optimizer:rewrite:Add-to-Sub", self.run_shell(command + no_reduce, status).stdout)

    def test_an_external_finding_is_never_tested_on_the_built_in_optimizer(self) -> None:
        self.hhfuzz("check", "-", "--optimizer=sed s/Add/Sub/ {in}", stdin=HELLO, status=1)
        self.hhfuzz("report", "--listings=.")
        (listing,) = self.directory.glob("*.hhas")
        for command in ("repro", "reduce"):
            for operand in (listing.name, listing.stem):
                self.assertIn("needs --optimizer", self.hhfuzz(command, operand, status=2).stderr)

    def test_a_commands_output_is_escaped(self) -> None:
        noisy = r"printf '\033[31m\302\233' | tee /dev/stderr"
        name = self.write("\x1b[2J.hhas", HELLO)
        engine = f"--engine=grep -q hello {{in}} && printf hello || {noisy}"
        for args, status in (
            (("check", name, engine), 1),
            (("repro", name, engine), 1),
            (("findings", "show", "engine:output"), 0),
            (("findings", "import", name, engine, "--time=1ms"), 1),
            (("check", name, f"--optimizer={noisy}; : {{in}}"), 2),
            (("reduce", name, f"--test={noisy}; false"), 2),
            (("verify", name), 0),
        ):
            done = self.hhfuzz(*args, status=status)
            self.assertIn(r"\x1b[", done.stdout + done.stderr, args)
            self.assertNotRegex(done.stdout + done.stderr, "[\x1b\x9b]", args)


if __name__ == "__main__":
    unittest.main()
