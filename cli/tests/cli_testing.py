"""The base of the tests that drive the real binary, which $HHFUZZ names, as a user would."""

import contextlib
import json
import os
import shlex
import sqlite3
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

HHFUZZ = os.path.abspath(os.environ.get("HHFUZZ", "build/release/hhfuzz"))
REGRESSIONS = Path(__file__).resolve().parents[2] / "corpus" / "regressions"
TRIGGER = str(REGRESSIONS / "unused-read-of-maybe-unset-local.hhas")
FAULT = "--fault=unused-read-of-unset-local"
# Only a broken build waits this long.
TIMEOUT_SECONDS = 300
ENDLESS_STEPS = f"--steps={10**15}"


def listing(*code: str) -> str:
    head = '# hhas-dialect: 2024\n.function ["__EntryPoint"("""v:0:{}""")] main() {\n'
    return head + "\n".join(code) + "\n}\n"


HELLO = listing("Int 40", "Int 2", "Add", "Print", "RetC")
ENDLESS = listing("top:", "Jmp top")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def wait_for_busy_worker(parent: subprocess.Popen[str]) -> int:
    """Waits for a child of `parent` that has had a fifth of a second of processor time."""
    found: list[int] = []

    def look() -> list[int]:
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                if int(fields[1]) == parent.pid and int(fields[11]) >= os.sysconf("SC_CLK_TCK") / 5:
                    found.append(int(stat.parent.name))
        return found

    wait_until(look)
    return found[0]


class CliTest(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def write(self, name: str, text: str) -> str:
        (self.directory / name).write_text(text)
        return name

    def hhfuzz(
        self, *args: str, status: int = 0, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        return self.run_command([HHFUZZ, *args], status, stdin)

    def run_shell(self, script: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs `script` as if it were pasted into a shell that has hhfuzz on its PATH."""
        path = shlex.quote(os.path.dirname(HHFUZZ))
        return self.run_command(["bash", "-c", f"PATH={path}:$PATH; {script}"], status)

    def run_command(
        self, command: list[str], status: int, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            command,
            cwd=self.directory,
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stdout[-2000:] + done.stderr)
        return done

    def json(self, *args: str, status: int = 0, stdin: str = "") -> Any:
        return json.loads(self.hhfuzz(*args, "--json", status=status, stdin=stdin).stdout)

    def start(self, *args: str, stderr: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [HHFUZZ, *args, "--json"],
            cwd=self.directory,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            env=os.environ | {"TERM": "xterm"},
            start_new_session=True,
        )
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], status: int) -> Any:
        output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
        self.assertEqual(process.returncode, status, output)
        return json.loads(output)

    def get_statuses(self) -> dict[str, str]:
        return {found["signature"]: found["status"] for found in self.json("findings", "list")}

    def sql(self, database: str, statement: str, *parameters: object) -> list[Any]:
        with contextlib.closing(sqlite3.connect(self.directory / database)) as connection:
            with connection:
                return list(connection.execute(statement, parameters))

    def rows(self, database: str, columns: str) -> list[Any]:
        with contextlib.closing(sqlite3.connect(self.directory / database)) as connection:
            connection.text_factory = bytes
            return list(connection.execute(f"SELECT {columns} FROM findings ORDER BY signature"))
