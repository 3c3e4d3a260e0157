"""Choosing the test files to run for a change."""

import posixpath
import re
from collections import Counter

from assay.ecosystems.base import ChangeView, Failure, SelectedTests
from assay.ecosystems.go.modules import module_path
from assay.ecosystems.paths import nearest, relative
from assay.ecosystems.sources import control_files, edited_blocks, users
from assay.history import Snapshot
from assay.records.verdict import Reason

REPORT_FORMAT = "go-test"
FUNCTION = re.compile(r"^(?:func (?:\([^)]*\) )?(\w+)|(?:var|const|type)\b)", re.M)
TEST_FUNCTION = re.compile(r"^func (?!TestMain\b)(?:Test|Example|Fuzz)\w*\(", re.M)
IGNORED_BY_GO = re.compile(r"(^|/)(testdata/|vendor/|[._])")


def tests(change: ChangeView, everything: bool) -> SelectedTests | Failure:
    commit = change.commit
    files = _test_files(commit)
    touched = [path for path in change.test_paths if path in files]
    chosen = {path for path in touched if TEST_FUNCTION.search(commit.text(path))}
    # A file with no test of its own holds helpers, or the methods of a suite that another file starts.
    helped = {posixpath.dirname(path) for path in touched if path not in chosen}
    chosen |= {path for path in files if posixpath.dirname(path) in helped}
    others = [path for path in change.test_paths if not path.endswith("_test.go")]
    chosen |= users(commit, files, others, surely=not chosen)
    owners = Counter(nearest(commit.files, path, "go.mod") for path in sorted(chosen))
    project = owners.most_common(1)[0][0] if owners else ""
    if project is None:
        return Failure(Reason.UNSUPPORTED_LANGUAGE, "Go without a go.mod")

    def own(paths: list[str]) -> list[str]:
        return [path for path in paths if nearest(commit.files, path, "go.mod") == project]

    selection = own(files if everything else sorted(chosen))
    control = control_files(change, selection, lambda: own(_test_files(change.parent)))
    edited = {
        f"{import_path(commit, project, posixpath.dirname(file))}::{name}"
        for path in own(touched)
        for file in relative([path], project)
        for name in edited_blocks(change, path, FUNCTION)
    }
    return SelectedTests(
        project,
        relative(selection, project),
        relative(control, project),
        'assay-go-test "$@"',
        REPORT_FORMAT,
        lambda test: re.sub(r"(::\w+)/.*", r"\1", test) in edited,
    )


def import_path(snapshot: Snapshot, project: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join(module_path(snapshot, project), folder))


def _test_files(snapshot: Snapshot) -> list[str]:
    return [path for path in snapshot.files if path.endswith("_test.go") and not IGNORED_BY_GO.search(path)]
