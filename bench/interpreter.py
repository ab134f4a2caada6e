#!/usr/bin/env python3
"""Compares the evaluator with the real HHVM that $HHVM names, on generated programs.

HHVM assembles, verifies and interprets each program. A listing that it refuses prints an error, and so
counts as a disagreement. A program on which the evaluator is inconclusive is counted, and not run.
A disagreement that a bug in corpus/hhvm/bugs.toml explains is counted, and not reported.
"""

import argparse
import hashlib
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import real_hhvm

BATCH_SIZE = 250
KNOWN_BUGS_FILE = Path(__file__).resolve().parent.parent / "corpus/hhvm/bugs.toml"
OPTION_MARKER = re.compile(rb"^# hhas-option: (.*)$", re.MULTILINE)
INCONCLUSIVE = re.compile(r"^inconclusive: (.*)", re.MULTILINE)
READER_WARNING = re.compile(rb"^\S+: warning: .*\n", re.MULTILINE)
UNIT_PATH = re.compile(rb'^\.filepath "([^/"]+)";$', re.MULTILINE)


@dataclass
class Case:
    name: str
    directory: Path
    listings: list[Path]  # The main unit is first.
    options: tuple[str, ...]
    evaluator_output: bytes
    inconclusive_reason: str | None
    hhvm_output: bytes = b""
    known_bug: str | None = None

    def read_listings(self) -> bytes:
        return b"\n".join(listing.read_bytes() for listing in self.listings)

    def outputs_agree(self) -> bool:
        return self.evaluator_output == self.hhvm_output


@dataclass
class KnownBug:
    name: str
    listing_pattern: re.Pattern[bytes]
    output_pattern: re.Pattern[bytes]

    def explains(self, case: Case) -> bool:
        """Whether HHVM's output has this bug's symptom, and equals the evaluator's up to there."""
        symptom = self.output_pattern.search(case.hhvm_output)
        return (symptom is not None and case.evaluator_output.startswith(case.hhvm_output[:symptom.start()])
                and self.listing_pattern.search(case.read_listings()) is not None)


def read_known_bugs() -> list[KnownBug]:
    return [KnownBug(name, re.compile(bug["listing"].encode()), re.compile(bug["output"].encode()))
            for name, bug in tomllib.loads(KNOWN_BUGS_FILE.read_text()).items()]


def load_case(hhfuzz: Path, name: str, directory: Path) -> Case:
    """Runs the evaluator on the program in `directory`."""
    main_file = directory / real_hhvm.MAIN_FILE
    listings = [main_file, *sorted(directory.glob("main.*.hhas"))]
    # The evaluator finds an included unit by its .filepath, and HHVM by its file name.
    for listing in listings[1:]:
        if path := UNIT_PATH.search(listing.read_bytes()):
            (directory / path[1].decode()).hardlink_to(listing)
    run = subprocess.run([hhfuzz, "run", main_file], capture_output=True, check=False)
    inconclusive = INCONCLUSIVE.search(run.stderr.decode(errors="replace"))
    # Warnings about the listing are the reader's, and no part of the program's output.
    errors = READER_WARNING.sub(b"", run.stderr)
    return Case(
        name, directory, listings,
        options=tuple(option.decode() for option in OPTION_MARKER.findall(main_file.read_bytes())),
        evaluator_output=run.stdout + errors,
        inconclusive_reason=inconclusive[1] if inconclusive else None,
    )


def generate_case(hhfuzz: Path, seed: int, number: int, scratch: Path) -> Case:
    name = f"{seed}-{number}"
    directory = scratch / name
    directory.mkdir()
    subprocess.run([hhfuzz, "gen", "--seed", str(seed), "--case", str(number), "--to", "2026",
                    "--several-units", "-o", directory / real_hhvm.MAIN_FILE], check=True)
    return load_case(hhfuzz, name, directory)


def write_unit_list(main_file: Path, unit_names: list[str]) -> None:
    if unit_names:
        Path(f"{main_file}.with").write_text("".join(f"{name}\n" for name in unit_names))


def copy_case(hhfuzz: Path, listing: Path, scratch: Path) -> Case:
    """Makes a case of `listing`, named X.hhas, and of its further units X.1.hhas, X.2.hhas and so on."""
    directory = scratch / listing.stem
    directory.mkdir()
    main_file = shutil.copyfile(listing, directory / real_hhvm.MAIN_FILE)
    units = [shutil.copyfile(unit, directory / unit.name.replace(listing.stem, "main", 1))
             for unit in sorted(listing.parent.glob(f"{listing.stem}.*.hhas"))]
    write_unit_list(main_file, [unit.name for unit in units])
    return load_case(hhfuzz, listing.stem, directory)


def split_into_batches(cases: list[Case]) -> Iterator[list[Case]]:
    """Yields lists of cases with equal runtime options, the most frequent options first."""
    groups: defaultdict[tuple[str, ...], list[Case]] = defaultdict(list)
    for case in cases:
        groups[case.options].append(case)
    for group in sorted(groups.values(), key=len, reverse=True):
        for start in range(0, len(group), BATCH_SIZE):
            yield group[start:start + BATCH_SIZE]


@dataclass
class Comparison:
    binary: str
    known_bugs: list[KnownBug]
    cache_directory: Path | None
    output_directory: Path | None

    def compare_batch(self, batch: list[Case]) -> None:
        """Sets each case's hhvm_output and known_bug, and reports the unexplained disagreements."""
        uncached = [case for case in batch if not self.read_cached_output(case)]
        self.run_on_hhvm(uncached)
        for case in uncached:
            # A request can see the static data of earlier ones, so a disagreement must repeat alone.
            if len(uncached) > 1 and not case.outputs_agree() and self.find_known_bug(case) is None:
                self.run_on_hhvm([case])
            if path := self.get_cache_path(case):
                path.write_bytes(case.hhvm_output)
        for case in batch:
            if not case.outputs_agree():
                case.known_bug = self.find_known_bug(case)
                if case.known_bug is None:
                    self.report_disagreement(case)

    def run_on_hhvm(self, cases: list[Case]) -> None:
        if not cases:
            return
        outputs = real_hhvm.run_programs(self.binary, [case.directory for case in cases], cases[0].options)
        for case, output in zip(cases, outputs, strict=True):
            case.hhvm_output = output

    def get_cache_path(self, case: Case) -> Path | None:
        if self.cache_directory is None:
            return None
        return self.cache_directory / hashlib.sha256(case.read_listings()).hexdigest()

    def read_cached_output(self, case: Case) -> bool:
        path = self.get_cache_path(case)
        if path is None or not path.exists():
            return False
        case.hhvm_output = path.read_bytes()
        return True

    def find_known_bug(self, case: Case) -> str | None:
        return next((bug.name for bug in self.known_bugs if bug.explains(case)), None)

    def report_disagreement(self, case: Case) -> None:
        line_pairs = itertools.zip_longest(case.evaluator_output.split(b"\n"), case.hhvm_output.split(b"\n"))
        first_difference = itertools.dropwhile(lambda pair: pair[0] == pair[1], line_pairs)
        sides = zip(*itertools.islice(first_difference, 3))
        report = [f"  {side:<10}{b' | '.join(filter(None, lines))[:240]!r}"
                  for side, lines in zip(("evaluator", "HHVM"), sides, strict=True)]
        print("\n".join([f"{case.name}:", *report]), flush=True)
        if self.output_directory:
            copy = shutil.copytree(case.directory, self.output_directory / case.name, dirs_exist_ok=True)
            (copy / "evaluator.out").write_bytes(case.evaluator_output)
            (copy / "hhvm.out").write_bytes(case.hhvm_output)


def get_features(case: Case) -> set[bytes]:
    """Returns the options, the words of the listings, and the output's lines without names and numbers."""
    code = re.sub(rb'"(?:\\.|[^"\\])*"|[$@_L]\w*\d\w*|\$\w+|\w*\d+\w*', b" ", case.read_listings())
    messages = re.findall(rb"[A-Z][A-Za-z]+:? [^\n]{15,}", case.hhvm_output)
    return {
        *(option.encode() for option in case.options),
        *re.findall(rb"[A-Za-z_.]{3,}", code),
        *(b" ".join(re.findall(rb"(?<![\w$])[a-z]{2,}(?![\w(])", message)) for message in messages),
    }


def distill_cases(cases: list[Case], count: int) -> list[Case]:
    """Chooses at most `count` cases greedily, by new features for each byte of listing."""
    candidates = [(case, get_features(case), sum(listing.stat().st_size for listing in case.listings))
                  for case in cases]
    chosen: list[Case] = []
    while candidates and len(chosen) < count:
        best, covered, _ = max(candidates, key=lambda entry: len(entry[1]) / entry[2])
        chosen.append(best)
        candidates = [(case, remaining, size) for case, features, size in candidates
                      if (remaining := features - covered)]
    return chosen


def save_case(case: Case, directory: Path) -> None:
    """Writes the case with HHVM's output, in the layout of `hhfuzz conform`."""
    names = [listing.name.replace("main", case.name, 1) for listing in case.listings]
    for listing, name in zip(case.listings, names, strict=True):
        shutil.copyfile(listing, directory / name)
    (directory / f"{names[0]}.expect").write_bytes(case.hhvm_output)
    write_unit_list(directory / names[0], names[1:])


def print_counts(title: str, counts: Counter[str]) -> None:
    print(f"{counts.total():6} {title}")
    for name, count in counts.most_common():
        print(f"{count:12} {name}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve())
    parser.add_argument("--programs", type=int, default=1000, help="how many to generate")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, nargs="+", metavar="NUMBER", help="only these of the seed")
    parser.add_argument("--files", type=Path, nargs="+", metavar="LISTING",
                        help="compare these programs, and generate none")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy each unexplained disagreement here")
    parser.add_argument("--cache", type=Path, metavar="DIR",
                        help="store the outputs of this HHVM binary here, and reuse them in later runs")
    parser.add_argument("--distill", type=Path, metavar="DIR",
                        help="write a varied sample here, with HHVM's outputs, for `hhfuzz conform`")
    parser.add_argument("--distill-count", type=int, default=300)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    comparison = Comparison(real_hhvm.get_binary(), read_known_bugs(), args.cache, args.keep)
    for directory in (args.cache, args.distill):
        if directory:
            directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        if args.files:
            all_cases = [copy_case(args.hhfuzz, listing, Path(scratch)) for listing in args.files]
        else:
            all_cases = list(pool.map(
                lambda number: generate_case(args.hhfuzz, args.seed, number, Path(scratch)),
                args.cases or range(args.programs)))
        cases = [case for case in all_cases if case.inconclusive_reason is None]
        list(pool.map(comparison.compare_batch, split_into_batches(cases)))
        agreements = [case for case in cases if case.outputs_agree()]
        if args.distill:
            for case in distill_cases(agreements, args.distill_count):
                save_case(case, args.distill)
    known_bugs = Counter(case.known_bug for case in cases if case.known_bug)
    unexplained_count = len(cases) - len(agreements) - known_bugs.total()
    print(f"{len(agreements):6} programs agree\n{unexplained_count:6} disagree, unexplained")
    print_counts("disagree because of a known bug of HHVM", known_bugs)
    print_counts("are inconclusive",
                 Counter(case.inconclusive_reason for case in all_cases if case.inconclusive_reason))
    return int(unexplained_count != 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
