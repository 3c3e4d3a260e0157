"""Which of a package's source files hold the tests that a change bears on."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from assay.ecosystems.base import ChangeView, Failure
from assay.ecosystems.paths import nearest, relative
from assay.ecosystems.rust.manifests import MANIFEST, targets
from assay.ecosystems.rust.modules import ModuleLocation, places, sources_matching
from assay.ecosystems.rust.syntax import TEST_ATTRIBUTE
from assay.ecosystems.selection import SelectionRules, edited_blocks, users
from assay.history import Snapshot
from assay.records.verdict import Reason

REPORT_FORMAT = "cargo-test"
WITHOUT_CARGO = "Rust without a Cargo.toml"
TEST_MACRO = r"\b\w*test\w*!\s*[({]\s*"
HOLDS_TESTS = f"{TEST_ATTRIBUTE}|^{TEST_MACRO}"
FUNCTION = re.compile(rf"(?:#\[.*\s+){{0,20}}(?:(?:pub\S* )?(?:async )?fn |{TEST_MACRO}(?=\w+,))(?:r#)?(\w+)")


def _affected(change: ChangeView, sources: Collection[str]) -> set[str]:
    commit = change.commit
    touched = [path for path in change.test_paths if path in sources]
    crates = {path: [place for place in places_of(commit, path) if place.declared] for path in touched}
    data = [path for path in change.test_paths if path in commit.files and not crates.get(path)]
    return (
        _with_tests(change, touched) | _reading(change, data, surely=False)
        or {root for helper, found in crates.items() for root in _root_paths(commit, helper, found)}
        or _reading(change, data, surely=True)
    )


def _unless_no_package(change: ChangeView, affected: list[str], everything: bool) -> Failure | None:
    if all(_owner(change.commit, path) is None for path in (*change.test_paths, *change.source_paths)):
        return Failure(Reason.UNSUPPORTED_LANGUAGE, WITHOUT_CARGO)
    return None


def _edited(change: ChangeView, project: str, selection: list[str]) -> Iterator[str]:
    for path in change.test_paths:
        if path.endswith(".rs"):
            yield from edited_blocks(change, path, FUNCTION)


def places_of(snapshot: Snapshot, path: str) -> list[ModuleLocation]:
    project = _owner(snapshot, path)
    if project is None:
        return []
    package = snapshot.within(project)
    return places(package, targets(package), relative([path], project)[0])


def _with_tests(change: ChangeView, touched: list[str]) -> set[str]:
    """Those that hold tests. One that `#[path]` or `include!` brings in is run with all of its crate."""
    chosen = set()
    for path in touched:
        found = places_of(change.commit, path)
        has_tests = re.search(HOLDS_TESTS, change.commit.text(path), re.M)
        if any(place.declared for place in found):
            if has_tests or not found[0].module or not change.is_test(path):
                chosen.add(path)
        elif has_tests and found and posixpath.dirname(found[0].target.root) != "tests":
            chosen.update(_root_paths(change.commit, path, found[:1]))
    return chosen


def _reading(change: ChangeView, data: list[str], surely: bool) -> set[str]:
    """The tests that use files of data. A crate inside `tests/` may itself be such data."""
    if not data:
        return set()
    commit = change.commit
    projects = {_owner(commit, re.sub(r"(^|/)tests/.*", r"\1tests", path)) for path in data}
    files = {root for project in projects if project is not None for root in _roots(commit, project)}
    files |= set(sources_matching(commit, HOLDS_TESTS))
    return _with_tests(change, sorted(users(commit, sorted(files - set(data)), data, surely)))


def _owner(snapshot: Snapshot, path: str) -> str | None:
    return nearest(snapshot.files, path, MANIFEST)


def _root_paths(snapshot: Snapshot, path: str, found: Iterable[ModuleLocation]) -> list[str]:
    return [posixpath.join(_owner(snapshot, path) or "", place.target.root) for place in found]


def _roots(snapshot: Snapshot, project: str) -> list[str]:
    return [posixpath.join(project, target.root) for target in targets(snapshot.within(project))]


RULES = SelectionRules(
    test_files=lambda change, tree: {path for path in tree.files if path.endswith(".rs")},
    affected=_affected,
    owner=lambda change, path: _owner(change.commit, path),
    without_project=WITHOUT_CARGO,
    prefers_fixed_project=True,
    command="assay-cargo-test",
    report_format=REPORT_FORMAT,
    edited=_edited,
    keys_of=lambda test: test.split("::")[1:],
    project=_unless_no_package,
    all_tests=lambda change, project, affected: _roots(change.commit, project) if affected else [],
    parent_tests=lambda change, project: _roots(change.parent, project)[:1],
)
