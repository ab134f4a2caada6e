"""Runs many programs on the real HHVM that $HHVM names, in few processes."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

MAIN_FILE = "main.hhas"

# The settings of HHVM's test runner, which the evaluator assumes.
BASE_OPTIONS = (
    "Eval.Jit=0", "PHP7.all=false", "Eval.PerfPidMap=false", "Debug.CoreDumpReport=false",
    "Eval.AllowHhas=true", "Eval.EnableArgsInBacktraces=false", "Eval.FoldLazyClassKeys=false",
    "Eval.EnableIntrinsicsExtension=true", "Eval.EnableLogBridge=false",
)

# With --count, HHVM runs one file name as that many requests, each with its own definitions and object
# numbers. This prelude starts each request by changing to the next program's directory.
PRELUDE = """<<__EntryPoint>>
function hhfuzz_enter_next_directory(): void {
  $found = false;
  $index = apc_fetch('hhfuzz_index', inout $found);
  $index = $found ? $index : 0;
  apc_store('hhfuzz_index', $index + 1);
  chdir(__DIR__.'/'.$index);
}
"""
SEPARATOR = "\n== end of request 5f0c1e ==\n"
TIMEOUT_SECONDS = 60
TIMEOUT_SECONDS_PER_PROGRAM = 1


def get_binary() -> str:
    binary = os.environ.get("HHVM")
    if not binary:
        sys.exit("set HHVM to the path of an HHVM binary")
    return os.path.abspath(binary)


def run_until_crash(binary: str, directories: Sequence[Path], options: Sequence[str]) -> list[bytes]:
    """Returns the outputs of a prefix of `directories`. It ends early if HHVM crashes or times out."""
    with tempfile.TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        for index, directory in enumerate(directories):
            (scratch / str(index)).symlink_to(directory)
        prelude = scratch / "prelude.hack"
        prelude.write_text(PRELUDE)
        command = [
            binary, "--no-config", *(f"-v{option}" for option in (*BASE_OPTIONS, *options)),
            # ReqDoc searches the source root, which must follow the prelude's change of directory.
            "-vServer.SourceRoot=.",
            f"-vEval.PreludePath={prelude}", "--count", str(len(directories)), "--file", MAIN_FILE,
        ]
        try:
            process = subprocess.run(
                command, cwd=directories[0], env={**os.environ, "HHVM_MULTI_COUNT_SEP": SEPARATOR},
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False,
                timeout=TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_PROGRAM * len(directories),
            )
            output = process.stdout
            if process.returncode < 0:
                output += f"\n(HHVM received {signal.Signals(-process.returncode).name})\n".encode()
        except subprocess.TimeoutExpired as timeout:
            output = (timeout.stdout or b"") + b"\n(HHVM timed out)\n"
    return output.split(SEPARATOR.encode())


def run_programs(binary: str, directories: Sequence[Path], options: Sequence[str]) -> list[bytes]:
    """Returns the merged standard output and error of MAIN_FILE in each of `directories`."""
    outputs: list[bytes] = []
    while len(outputs) < len(directories):
        outputs += run_until_crash(binary, directories[len(outputs):], options)
    return outputs
