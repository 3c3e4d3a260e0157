"""Where a task's graded tests differ from its row's. Each benchmark's log parser spells ids its own way."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

from assay.ecosystems.report import EXIT_STATUS
from assay.exchange.instances.reading import Instance
from assay.history import Snapshot
from assay.records.benchmark import TargetDifferences
from assay.records.task import Task

_UNITTEST = re.compile(r"(\w+) \(([\w.]+?)(?:\.\1)?\)")  # test_a (module.Class), or (module.Class.test_a)
_SOURCE_SUFFIX = re.compile(r"\.(py|[cm]?[jt]sx?|rs|java|cc|cpp)(?=::)")


def compare_targets(instance: Instance, task: Task, tests: Snapshot) -> TargetDifferences:
    """`tests` is the task's tree with its tests."""
    known = _OurTests(task, tests)
    ours = {name: known.named(name) for name in instance.fail_to_pass}
    targets, steady = set(task.fail_to_pass), set(task.pass_to_pass)
    others = [name for name, found in ours.items() if not found & targets]
    matched = targets.intersection(test for found in ours.values() for test in found)
    # A program fails along with any of its tests, so its status says nothing more.
    implied = {f"{test.partition('::')[0]}::{EXIT_STATUS}" for test in matched}
    return TargetDifferences(
        pass_without_fix=tuple(name for name in others if ours[name] & steady),
        not_graded=tuple(name for name in others if not ours[name] & steady),
        not_published=tuple(sorted(targets - matched - implied)),
        pass_to_pass_not_graded=tuple(name for name in instance.pass_to_pass if not known.named(name)),
    )


class _OurTests:
    def __init__(self, task: Task, tests: Snapshot) -> None:
        self._ids = {*task.fail_to_pass, *task.pass_to_pass}
        self._by_ending: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for test in self._ids:
            name = test.removesuffix(f"::{EXIT_STATUS}")  # a whole program is published under its own name
            words = _words(_SOURCE_SUFFIX.sub("", f"{task.project}/{name}"))
            for start in range(len(words)):
                self._by_ending[words[start:]].add(test)
        self._by_description: dict[str, set[str]] = defaultdict(set)
        for path in {test.partition("::")[0] for test in self._ids}:
            source = tests.within(task.project).read(path) if path.endswith(".py") else None
            for description, name in _descriptions(source or b""):
                self._by_description[description] |= {f"{path}::{name}"} & self._ids

    def named(self, published: str) -> set[str]:
        """A published name may leave out the file or the class, but says nothing that our id does not."""
        if published in self._ids:
            return {published}
        if published.count("[") > published.count("]"):  # SWE-bench's parser cuts pytest's ids at a space
            return {test for test in self._ids if f"/{test.partition(' ')[0]}".endswith(f"/{published}")}
        if described := self._by_description.get(published.strip()):
            return described
        if found := _UNITTEST.fullmatch(published):
            published = f"{found[2]}.{found[1]}"
        return self._by_ending.get(_words(_SOURCE_SUFFIX.sub("", published)), set())


def _words(name: str) -> tuple[str, ...]:
    """Parameters count as one word, since `[-1]` and `[1]` are two tests."""
    return tuple(re.findall(r"\[.*\]$|\w+", name))


def _descriptions(source: bytes) -> Iterator[tuple[str, str]]:
    """unittest logs the first line of a test's docstring, and that is what gets published."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    for owner in (node for node in module.body if isinstance(node, ast.ClassDef)):
        for method in owner.body:
            if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef) and (
                text := ast.get_docstring(method)
            ):
                yield text.partition("\n")[0].strip(), f"{owner.name}::{method.name}"
