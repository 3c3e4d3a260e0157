"""Which of a module's test files a change bears on."""

import posixpath
import re
from collections.abc import Collection

from assay.ecosystems.base import ChangeView
from assay.ecosystems.go import gopath
from assay.ecosystems.go.modules import module_path
from assay.ecosystems.paths import nearest, relative
from assay.ecosystems.selection import SelectionRules, edited_blocks, users
from assay.history import Snapshot

REPORT_FORMAT = "go-test"
FUNCTION = re.compile(r"^(?:func (?:\([^)]*\) )?(\w+)|(?:var|const|type)\b)", re.M)
TEST_FUNCTION = re.compile(r"^func (?!TestMain\b)(?:Test|Example|Fuzz)\w*\(", re.M)
IGNORED_BY_GO = re.compile(r"(^|/)(testdata/|vendor/|[._])")


def _affected(change: ChangeView, files: Collection[str]) -> set[str]:
    commit = change.commit
    touched = [path for path in change.test_paths if path in files]
    chosen = {path for path in touched if TEST_FUNCTION.search(commit.text(path))}
    # A file with no test of its own holds helpers, or the methods of a suite that another file starts.
    helped = {posixpath.dirname(path) for path in touched if path not in chosen}
    chosen |= {path for path in files if posixpath.dirname(path) in helped}
    others = [path for path in change.test_paths if not path.endswith("_test.go")]
    return chosen | users(commit, files, others, surely=not chosen)


def _edited(change: ChangeView, project: str, selection: list[str]) -> set[str]:
    return {
        f"{import_path(change.commit, project, posixpath.dirname(file))}::{name}"
        for path in set(selection) & set(change.test_paths)
        for file in relative([path], project)
        for name in edited_blocks(change, path, FUNCTION)
    }


def import_path(snapshot: Snapshot, project: str, folder: str) -> str:
    root = module_path(snapshot, project) or gopath.import_root(snapshot)
    return posixpath.normpath(posixpath.join(root, folder))


def _test_files(change: ChangeView, snapshot: Snapshot) -> list[str]:
    return [path for path in snapshot.files if path.endswith("_test.go") and not IGNORED_BY_GO.search(path)]


def _owner(change: ChangeView, path: str) -> str | None:
    module = nearest(change.commit.files, path, "go.mod")
    return "" if module is None and gopath.has_a_place(change.commit) else module


def selected(change: ChangeView) -> set[str]:
    return _affected(change, _test_files(change, change.commit))


RULES = SelectionRules(
    test_files=_test_files,
    affected=_affected,
    owner=_owner,
    without_project="Go without a go.mod",
    command='assay-go-test "$@"',
    report_format=REPORT_FORMAT,
    edited=_edited,
    deliberate_skip=re.compile(r'^\t\w+\.Skipf?\("([^"%\\]+)', re.M),
    keys_of=lambda test: [re.sub(r"(::\w+)/.*", r"\1", test)],
)
