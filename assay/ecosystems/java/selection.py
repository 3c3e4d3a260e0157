"""Which of a module's test classes a change bears on."""

import posixpath
import re
from collections.abc import Collection, Iterator

from assay.ecosystems.base import ChangeView
from assay.ecosystems.java.builds import module_of
from assay.ecosystems.java.halves import is_code
from assay.ecosystems.selection import SelectionRules, edited_blocks, users
from assay.history import Snapshot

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


def source_sets(change: ChangeView, project: str) -> list[str]:
    """The folders under `src` whose tests may run. Others can have dependencies of their own."""
    changed = (path for path in change.test_paths if path.startswith(posixpath.join(project, "src/")))
    return sorted({"test", *map(_source_set, changed)})


def _affected(change: ChangeView, code: Collection[str]) -> set[str]:
    commit = change.commit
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


def _can_run(change: ChangeView, project: str, snapshot: Snapshot, path: str) -> bool:
    return _source_set(path) in source_sets(change, project) and _runs(snapshot, path)


def _edited(change: ChangeView, project: str, selection: list[str]) -> Iterator[tuple[str, str]]:
    for path in filter(is_code, change.test_paths):
        yield from ((_stem(path), name.strip()) for name in edited_blocks(change, path, METHOD))


def _keys_of(test: str) -> list[tuple[str, str]]:
    owner, _, name = test.partition("::")
    return [(part, re.split(r"[(\[{]", name)[0].strip()) for part in owner.split(".")]


RULES = SelectionRules(
    test_files=_test_code,
    affected=_affected,
    owner=lambda change, path: module_of(change.commit, posixpath.join(posixpath.dirname(path), "")),
    without_project="Java without Maven or Gradle",
    prefers_fixed_project=True,
    can_run=_can_run,
    command='assay-java-test "$@"',
    report_format=REPORT_FORMAT,
    edited=_edited,
    keys_of=_keys_of,
)
