"""Puts damaged copies of listings, and of their binary forms, through each command that reads one.

No run may crash, hang or draw a sanitizer's report. A copy that does is kept in the current directory.
"""

import argparse
import concurrent.futures
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

STEPS = "--steps=1000000"
COMMANDS = (["verify"], ["run", STEPS], ["opt"], ["check", STEPS, "--jobs=1"])
SECONDS = 10
MEMORY_BYTES = 1 << 30
EXTREMES = [b"0", b"1", b"-1", b"255", b"65535", b"65536", b"2147483647", b"4294967296",
            b"9223372036854775807", b"-9223372036854775808"]
# `check` runs its programs in a worker, and reports that one's death as a finding.
DEATH = re.compile(rb"finding \w+: (crash|hang):|Sanitizer|runtime error:|terminate called")


def damage_bytes(data: bytes, chance: random.Random) -> bytes:
    at = chance.randrange(len(data))
    head, tail = data[:at], data[at + 1:]
    return chance.choice([
        head + bytes([data[at] ^ 1 << chance.randrange(8)]) + tail,
        head + bytes([(data[at] + chance.choice([1, -1])) % 256]) + tail,
        head + chance.randbytes(chance.randint(1, 4)) + tail,
        head + tail[chance.randrange(16):],
        head,
    ])


def damage_text(data: bytes, chance: random.Random) -> bytes:
    """Most of these leave a listing that can still be read."""
    lines = data.splitlines(keepends=True)
    here, there = chance.randrange(len(lines)), chance.randrange(len(lines))
    match chance.randrange(7):
        case 0:
            del lines[here]
        case 1:
            lines.insert(here, lines[there])
        case 2:
            lines[here], lines[there] = lines[there], lines[here]
        case 3:
            return replace_one(data, rb"-?\d+", EXTREMES, chance)
        case 4:
            return replace_one(data, rb'"[\w\\]+"', [], chance)
        case 5:
            return replace_one(data, rb"\$?\b[A-Za-z_]\w*", [], chance)
        case _:
            return damage_bytes(data, chance)
    return b"".join(lines)


def replace_one(text: bytes, pattern: bytes, extras: list[bytes], chance: random.Random) -> bytes:
    """Replaces one match by another, or by one of `extras`."""
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    old = chance.choice(matches)
    return text[:old.start()] + chance.choice([chance.choice(matches)[0], *extras]) + text[old.end():]


def make_copy(hhfuzz: Path, listing: Path, chance: random.Random) -> tuple[bytes, str]:
    data, damage, suffix = listing.read_bytes(), damage_text, ".hhas"
    if chance.random() < 0.3:
        binary = subprocess.run([hhfuzz, "convert", listing, "--to=binary"], capture_output=True,
                                check=False).stdout
        if binary:
            data, damage, suffix = binary, damage_bytes, ".bin"
    for _ in range(chance.choice([1, 1, 2, 3])):
        data = data and damage(data, chance)
    return data, suffix


def try_copy(args: argparse.Namespace, listings: list[Path], number: int) -> str:
    """Says what came of it."""
    chance = random.Random(f"{args.seed} {number}")
    data, suffix = make_copy(args.hhfuzz, chance.choice(listings), chance)
    cap = [] if args.sanitized else ["prlimit", f"--as={MEMORY_BYTES}"]
    outcome = "refused"
    with tempfile.TemporaryDirectory() as directory:
        copy = Path(directory, f"damaged-{number}{suffix}")
        copy.write_bytes(data)
        for command in COMMANDS:
            try:
                run = subprocess.run([*cap, args.hhfuzz, *command, copy.name], cwd=directory,
                                     capture_output=True, timeout=SECONDS, check=False)
                said = run.stderr + (run.stdout if command[0] == "check" else b"")
                failure = "crashed" if run.returncode < 0 or DEATH.search(said) else ""
            except subprocess.TimeoutExpired:
                failure = "hung"
            if failure or (command[0] == "check" and run.returncode == 1):
                Path(copy.name).write_bytes(data)
                print(f"{command[0]} {copy.name}: {failure or 'a finding'}", flush=True)
                return failure or "gave a finding"
            if command[0] == "verify" and run.returncode == 0:
                outcome = "accepted"
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("directory", type=Path, help="of listings")
    parser.add_argument("--copies", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parallel", type=int, default=1)
    parser.add_argument("--sanitized", action="store_true", help="lifts the cap on memory")
    args = parser.parse_args()
    listings = sorted(args.directory.rglob("*.hhas"))
    if not listings:
        sys.exit(f"there is no listing in {args.directory}")
    with concurrent.futures.ThreadPoolExecutor(args.parallel) as pool:
        outcomes = Counter(pool.map(lambda n: try_copy(args, listings, n), range(args.copies)))
    print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common()))
    return int(not outcomes.keys() <= {"accepted", "refused"})


if __name__ == "__main__":
    sys.exit(main())
