"""What one run of a command costs."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float  # Of processor time, its workers' included.
    mebibytes: float  # The peak of its largest process.

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.mebibytes:5.0f} MiB"


def measure(command: Sequence[str | Path], directory: str | Path,
            statuses: tuple[int, ...] = (0,)) -> Usage:
    """Runs it quietly in that directory. Any other exit status ends the benchmark."""
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in statuses:
        sys.exit(f"failed: {' '.join(map(str, command[:8]))}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
