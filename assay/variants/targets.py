"""From the ids of a task's targets to the tests in its files."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from assay.syntax import LiteralValue, Outline, Span, TestCase

_PLACEHOLDER = re.compile(r"%[a-zA-Z#]|\$\{[^}]*\}|\$[\w.]+|\\.")  # in a title


@dataclass(frozen=True)
class ChangedFile:
    path: str
    before: bytes
    after: Outline

    def new_lines(self) -> set[int]:
        spare, new = Counter(map(bytes.strip, self.before.split(b"\n"))), set()
        for number, line in enumerate(map(bytes.strip, self.after.content.split(b"\n")), 1):
            spare[line] -= 1
            if spare[line] < 0 and re.search(rb"\w", line):
                new.add(number)
        return new

    def added_literals(self) -> list[LiteralValue]:
        lines, added, line, position = self.new_lines(), [], 1, 0
        for literal in self.after.literals:
            line += self.after.content.count(b"\n", position, literal.span.start)
            position = literal.span.start
            if line in lines:
                added.append(literal)
        return added

    def source_literals(self) -> list[LiteralValue]:
        tests = self.after.tests
        return [each for each in self.after.literals if not any(test.span.holds(each.span) for test in tests)]


@dataclass(frozen=True)
class TargetTest:
    path: str
    code: Outline
    test: TestCase
    ids: tuple[str, ...]
    new_lines: frozenset[int]
    is_edited: bool
    is_named: bool = True  # if not, it is part of a program that is judged whole, and a copy would have no id

    def is_new(self, span: Span) -> bool:
        return not self.new_lines.isdisjoint(range(self.code.line(span.start), self.code.line(span.end) + 1))


def find_targets(files: Iterable[ChangedFile], ids: Sequence[str]) -> list[TargetTest]:
    """The tests behind these ids, those that the change wrote first."""
    found, unnamed = [], []
    for file in files:
        new_lines = frozenset(file.new_lines())
        # Where ids name files, a namesake in another file is no target.
        own = [each for each in ids if _names_file(each, file.path)]
        for test in (*file.after.tests, *file.after.programs):
            is_edited = file.after.content[slice(*test.span)] not in file.before
            target = TargetTest(file.path, file.after, test, tuple(own or ids), new_lines, is_edited)
            named = tuple(filter(_id_pattern(test.name).search, target.ids))
            if named and test not in file.after.programs:
                found.append(replace(target, ids=named))
            else:
                unnamed.append(replace(target, is_named=False))
    return sorted(found or unnamed, key=lambda target: not target.is_edited)


def _names_file(test_id: str, path: str) -> bool:
    return f"/{path}".endswith("/" + test_id.partition("::")[0])


def _id_pattern(name: str) -> re.Pattern[str]:
    spelt = ".*".join(map(re.escape, _PLACEHOLDER.split(name)))
    return re.compile(rf"(::|\.){spelt}($|[\[(/{{]|::)", re.S)
