"""Times `hhfuzz opt` on programs of two sizes and of shapes that strain different parts of it.

The time and the memory are those of the whole command: reading, verifying and printing too. The
exit status is 1 if a program of a million instructions takes 5 s or 1 GiB, or if ten times the size
costs more than 15 times the time.
"""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from usage import Usage, measure

MAX_SECONDS = 5.0
MAX_MIB = 1024
MAX_GROWTH = 15.0
LOCALS = 60_000
STACK_CELLS = 30_000

# Shapes yield text in which ';' also ends a line, so directives use '!' for their own.
Shape = Callable[[int], Iterator[str]]

PRELUDE = "# hhas-dialect: 2024; .function noisy($x) {; CGetL $x; Print; PopC; CGetL $x; RetC; }"


def call(name: str) -> str:
    return f'NullUninit; NullUninit; CGetL $x; FCallFuncD <> 1 1 "" "" - "" "{name}"'


def local(number: int) -> str:
    return f"_{2 + number % LOCALS}"


def one_function(body: Shape) -> Shape:
    def shape(size: int) -> Iterator[str]:
        yield ".function f($x, $y) {; .numiters 1!"
        yield from body(size)
        yield "CGetQuietL _2; RetC; }"

    return shape


def small_functions(size: int) -> Iterator[str]:
    for i in range(size // 14):
        yield f".function f{i}($x) {{; {call('noisy')}; JmpZ no; Int {i}; Int 2; Mul; RetC"
        yield f"no:; CGetL $x; Int {i}; NewVec 2; PopC; Null; RetC; }}"


def tiny_functions(size: int) -> Iterator[str]:
    for i in range(size // 2):
        yield f".function f{i}() {{; Int {i}; RetC; }}"


def call_chain(size: int) -> Iterator[str]:
    """Each function's type depends on that of the next, and the last is declared last."""
    count = size // 7
    for i in range(count):
        yield f".function f{i}($x) {{; {call(f'f{i + 1}')}; Int 1; Add; RetC; }}"
    yield f".function f{count}($x) {{; Int 0; RetC; }}"


def call_cycle(size: int) -> Iterator[str]:
    count = size // 11
    for i in range(count):
        yield f".function f{i}($x) {{; CGetL $x; JmpZ end; {call(f'f{(i + 1) % count}')}"
        yield f"NewVec 1; RetC; end:; Int {i}; RetC; }}"


def class_hierarchy(size: int) -> Iterator[str]:
    """One line of descent. Each class overrides a method, and adds one that calls the first's."""
    method = 'This; NullUninit; FCallObjMethodD <> 0 1 "" "" - "" "" NullThrows'
    for i in range(size // 16):
        yield f".class C{i} {f'extends C{i - 1} ' if i else ''}{{"
        yield f'.property [private] p{i} = """i:{i}!"""!'
        yield f'.method [public] m() {{; CheckThis; BaseH; QueryM 0 CGet PT:"p{i}" Any; RetC; }}'
        yield f'.method [public] own{i}() {{; {method} "m"; {method} "own0"; NewVec 2'
        yield f'This; InstanceOfD "C{i // 2}"; NewVec 2; SetL _0; RetC; }}; }}'


def method_family(size: int) -> Iterator[str]:
    """Many classes override one method, and each calls it on any of them."""
    yield ".class [interface] I {; .method [public abstract] m($x) {; Null; RetC; }; }"
    for i in range(size // 10):
        yield f'.class C{i} implements (I) {{; .method [public] m(<"I" "I"> $x) {{'
        yield 'CGetL $x; NullUninit; This; FCallObjMethodD <> 1 1 "" "" - "" "" NullThrows "m"'
        yield f'Dup; InstanceOfD "I"; PopC; Int {i}; Add; RetC; }}; }}'


def wide_class(size: int) -> Iterator[str]:
    """Each method copies one private property into the one before it."""
    count = size // 8
    yield ".class C {"
    for i in range(count + 1):
        yield f'.property [private] p{i} = """{"N" if i == count else f"i:{i}"}!"""!'
    for i in range(count):
        yield f'.method [public] m{i}() {{; CheckThis; BaseH; QueryM 0 CGet PT:"p{i + 1}" Any'
        yield f'CheckThis; BaseH; SetM 0 PT:"p{i}" Any; NewVec 1; RetC; }}'
    yield "}"


@one_function
def growing_constants(size: int) -> Iterator[str]:
    """A dict, a vec and a string that are each known after every step."""
    yield "NewDictArray 0"
    for i in range(size // 9):
        yield f"Int {i}; Int {i}; AddElemC"
    yield 'String ""'
    for i in range(size // 6):
        yield f'String "{i}"; Concat'
    yield "NewVec 2; PopL _2"
    for i in range(size // 12):
        yield f"Int {i}; BaseL _2 Define Any; SetM 0 W; PopC"


@one_function
def chain_of_tests(size: int) -> Iterator[str]:
    for i in range(size // 7):
        yield f"CGetL $x; Int {i}; Same; JmpNZ case{i}"
    for i in range(size // 7):
        yield f"Jmp end; case{i}:; Int {i}; PopL _2"
    yield "end:"


@one_function
def straight_line(size: int) -> Iterator[str]:
    for i in range(size // 8):
        yield f"{call('noisy')}; CGetQuietL {local(7 * i)}; NewVec 2; SetL {local(i)}; PopC"


@one_function
def branches(size: int) -> Iterator[str]:
    for i in range(size // 12):
        yield f"{call('noisy')}; JmpZ else{i}; CGetQuietL {local(7 * i)}; PopL {local(i)}"
        yield f"Jmp end{i}; else{i}:; CGetL $y; Int {i}; NewVec 2; PopL {local(i + 1)}; end{i}:"


@one_function
def decided_branches(size: int) -> Iterator[str]:
    for i in range(size // 11):
        yield f"{call('noisy')}; JmpZ no{i}; True; Jmp test{i}; no{i}:; False; test{i}:"
        yield f"JmpZ end{i}; CGetL $y; PopL {local(i)}; end{i}:"


@one_function
def nested_loops(size: int) -> Iterator[str]:
    depth = size // 10
    for i in range(depth):
        yield f"head{i}:; {call('noisy')}; JmpZ exit{i}; CGetQuietL {local(7 * i)}; PopL {local(i)}"
    for i in reversed(range(depth)):
        yield f"Jmp head{i}; exit{i}:; CGetL $y; PopL {local(i + 3)}"


@one_function
def guarded_loops(size: int) -> Iterator[str]:
    for i in range(size // 16):
        operands = f"<BaseConst> 0 NK V:_{4 + i % LOCALS} _3"
        yield f"CGetL $y; CastVec; PopL _2; CGetL _2; IterBase; PopL _3"
        yield f"LIterInit {operands} end{i}"
        yield f".try {{; body{i}:; CGetL _{4 + i % LOCALS}; Print; PopC"
        yield f"LIterNext {operands} body{i}; Jmp end{i}"
        yield f"}} .catch {{; LIterFree 0; UnsetL _3; Throw; }}; end{i}:; UnsetL _3"


@one_function
def deep_stack(size: int) -> Iterator[str]:
    """Every branch is taken with the same cells beneath it."""
    depth = min(size // 10, STACK_CELLS)
    for i in range(depth):
        yield f"Int {i}"
    for i in range((size - 2 * depth) // 7):
        yield f"CGetL $x; JmpZ end{i}; {call('noisy')}; PopL $x; end{i}:"
    yield from ["NewVec 2"] * (depth - 1)
    yield "PopL _2"


SHAPES: dict[str, Shape] = {
    "small-functions": small_functions,
    "tiny-functions": tiny_functions,
    "call-chain": call_chain,
    "call-cycle": call_cycle,
    "class-hierarchy": class_hierarchy,
    "method-family": method_family,
    "wide-class": wide_class,
    "growing-constants": growing_constants,
    "chain-of-tests": chain_of_tests,
    "straight-line": straight_line,
    "branches": branches,
    "decided-branches": decided_branches,
    "nested-loops": nested_loops,
    "guarded-loops": guarded_loops,
    "deep-stack": deep_stack,
}


def measure_shape(hhfuzz: Path, shape: Shape, size: int, scratch: Path) -> Usage:
    """The quickest of three runs."""
    listing = scratch / "input.hhas"
    with listing.open("w") as out:
        for text in itertools.chain([PRELUDE], shape(size)):
            out.write(text.replace("; ", "\n").replace("!", ";") + "\n")
    return min(measure([hhfuzz, "opt", listing], scratch) for _ in range(3))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hhfuzz", type=lambda path: Path(path).resolve(), help="the program to measure")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="by default, all")
    parser.add_argument("--size", type=int, default=1_000_000, help="of the larger program")
    args = parser.parse_args()
    print(f"| Shape | {args.size // 10:,} | {args.size:,} | Growth | Memory |")
    print("|---|---|---|---|---|")
    within_limits = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.shape or SHAPES:
            small, _ = measure_shape(args.hhfuzz, SHAPES[name], args.size // 10, Path(scratch))
            large, mib = measure_shape(args.hhfuzz, SHAPES[name], args.size, Path(scratch))
            growth = large / small
            print(
                f"| {name} | {small:.2f} s | {large:.2f} s | {growth:.1f} | {mib:.0f} MiB |",
                flush=True,
            )
            within_limits &= large < MAX_SECONDS and mib < MAX_MIB and growth <= MAX_GROWTH
    return 0 if within_limits else 1


if __name__ == "__main__":
    sys.exit(main())
