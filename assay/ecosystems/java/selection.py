"""Choosing the test files to run for a change."""

import functools
import posixpath
import re
from collections import Counter

from assay.ecosystems.base import ChangeView, Failure, SelectedTests
from assay.ecosystems.java.builds import module_of
from assay.ecosystems.java.halves import is_code
from assay.ecosystems.paths import relative
from assay.ecosystems.sources import control_files, edited_blocks, users
from assay.history import Snapshot
from assay.records.verdict import Reason

REPORT_FORMAT = "java-junit"
NAMED_AS_TEST = re.compile(r"(^|/)(Test[A-Z]\w*|\w*(Tests?|TestCase|IT|Spec))\.\w+$")
HAS_TESTS = re.compile(
    r"@(\w+\.)*(\w*Test|TestFactory|TestTemplate|Theory|Property|RunWith|Suite|Nested)\b|\bvoid test\w*\(\)"
    r"|\bTest suite\(\)|\bclass \w+[^{;]*?(extends|implements|:) +\w*(Test|Spec|Base|Abstract)"
)
# A test with its annotations, which may hold its cases.
METHOD = re.compile(
    r"^(?:[ \t]*@.*\n(?:[ \t]*[\"'})].*\n)*)*[ \t]*(?:@?\w+ )*(?:void|fun|def) +[`\"']?([^(`\"'\n]+)", re.M
)
SOURCE_SET = re.compile(r"(?:^|/)src/([^/]+)/")
DATA = re.compile(r"(^|/)src/[^/]+/(resources|projects)\b|(^|/)src/it/.*src/")


def tests(change: ChangeView, everything: bool) -> SelectedTests | Failure:
    commit = change.commit
    owner = functools.cache(lambda folder: module_of(commit, posixpath.join(folder, "")))
    chosen = _chosen(change)
    owners = Counter(owner(posixpath.dirname(path)) for path in sorted(chosen))
    fixed = {owner(posixpath.dirname(path)) for path in change.source_paths}
    project = max(owners, key=lambda each: (each is not None, each in fixed, owners[each]), default="")
    if project is None:
        return Failure(Reason.UNSUPPORTED_LANGUAGE, "Java without Maven or Gradle")
    sets = source_sets(change, project)

    def own(paths: list[str]) -> list[str]:
        inside = (path for path in paths if owner(posixpath.dirname(path)) == project)
        return [path for path in inside if _source_set(path) in sets]

    def runnable(snapshot: Snapshot) -> list[str]:
        return [path for path in own(_test_code(change, snapshot)) if _runs(snapshot, path)]

    selection = runnable(commit) if everything else own(sorted(chosen))
    control = control_files(change, selection, lambda: runnable(change.parent))
    edited = {
        (_stem(path), name.strip())
        for path in change.test_paths
        if is_code(path)
        for name in edited_blocks(change, path, METHOD)
    }

    def is_edited(test: str) -> bool:
        owner, _, name = test.partition("::")
        return any((part, re.split(r"[(\[{]", name)[0].strip()) in edited for part in owner.split("."))

    return SelectedTests(
        project,
        relative(selection, project),
        relative(control, project),
        'assay-java-test "$@"',
        REPORT_FORMAT,
        is_edited,
    )


def source_sets(change: ChangeView, project: str) -> list[str]:
    """The folders under `src` whose tests may run. Others can have dependencies of their own."""
    changed = (path for path in change.test_paths if path.startswith(posixpath.join(project, "src/")))
    return sorted({"test", *map(_source_set, changed)})


def _chosen(change: ChangeView) -> set[str]:
    commit = change.commit
    code = _test_code(change, commit)
    touched = set(change.test_paths).intersection(code)
    chosen = {path for path in touched if _runs(commit, path)}
    # An abstract class holds tests that its subclasses run.
    inherited = [path for path in touched - chosen if HAS_TESTS.search(commit.text(path))]
    helpers = inherited if chosen else [path for path in change.test_paths if path in commit.files]
    named = [path for path in code if NAMED_AS_TEST.search(path) and path not in helpers]
    return chosen | {path for path in users(commit, named, helpers) if _runs(commit, path)}


def _test_code(change: ChangeView, snapshot: Snapshot) -> list[str]:
    code = (path for path in snapshot.files if is_code(path))
    return [path for path in code if change.is_test(path) and not DATA.search(path)]


def _runs(snapshot: Snapshot, path: str) -> bool:
    text = snapshot.text(path)
    abstract = re.search(rf"\b(abstract (\w+ )*class|interface) {re.escape(_stem(path))}\b", text)
    return not abstract and bool(HAS_TESTS.search(text) or (NAMED_AS_TEST.search(path) and "extends" in text))


def _source_set(path: str) -> str:
    found = SOURCE_SET.search(path)
    return found[1] if found else "test"


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
