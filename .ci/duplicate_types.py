"""Reports each type that two of the given C++ files define under one qualified name.

Such types break the one-definition rule: the linker keeps one copy of their inline members without a
diagnostic, and the program corrupts memory only with a compiler that does not inline them. The files
must be in clang-format's layout, which starts each namespace-scope definition in the first column.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

NAMESPACE_START = re.compile(r"namespace ?([\w:]*) \{$")
NAMESPACE_END = re.compile(r"\} +// namespace")
TYPE_DEFINITION = re.compile(
    r"(?:class|struct|union|enum|enum class) (?:\[\[\w+\]\] )?([\w:]+)(?: final)?(?: :| \{|$)"
)


def find_external_types(path: Path) -> Iterator[tuple[str, int]]:
    """Yields the qualified name and line number of each type outside anonymous namespaces."""
    namespaces: list[str] = []
    for line_number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if match := NAMESPACE_START.match(line):
            namespaces.append(match[1])
        elif NAMESPACE_END.match(line):
            del namespaces[-1:]
        elif (match := TYPE_DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, match[1]]), line_number


def main() -> int:
    definitions: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for path in sys.argv[1:]:
        for name, line_number in find_external_types(Path(path)):
            definitions[name][path] = line_number
    duplicates = {name: lines for name, lines in definitions.items() if len(lines) > 1}
    for name, lines in duplicates.items():
        for path, line_number in lines.items():
            print(f"{path}:{line_number}: {name} is defined in {len(lines)} files", file=sys.stderr)
    return int(bool(duplicates))


if __name__ == "__main__":
    sys.exit(main())
