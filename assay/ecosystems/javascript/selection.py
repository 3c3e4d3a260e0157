"""Which of a package's test files a change bears on, and which runner they are for."""

import functools
import re
from collections import Counter

from assay.ecosystems.base import ChangeView, Failure
from assay.ecosystems.file_kinds import is_data, is_inert
from assay.ecosystems.javascript import runners
from assay.ecosystems.javascript.commands import RunnerCall
from assay.ecosystems.javascript.halves import TEST_NAMES, is_code
from assay.ecosystems.javascript.packages import dependencies, manifest
from assay.ecosystems.paths import ancestors, matcher, relative
from assay.ecosystems.selection import SelectionRules, edited_blocks, users
from assay.history import Snapshot
from assay.records.verdict import Reason

DECLARES_TESTS = re.compile(
    r"(?<![\w.$])(describe|it|test|suite|specify|tape|t\.test|tap\.\w+)(\.\w+)*\s*[(`]"
)
TITLE = re.compile(
    r"""(?<![\w.$])(?:it|test|specify|describe|tape|\w+\.test)(?:\.\w+)*\(\s*(?:["'`](.*?)["'`]\s*,)?"""
)
EXPORTS = re.compile(r"^(module\.exports|exports\.\w+|export) ", re.M)
NEVER_TESTS = re.compile(r"(^|/)(_*fixtures?_*|__mocks__|__snapshots__|testdata)/|\.d\.[cm]?ts$")
SNAPSHOT = re.compile(r"(?:(?:__snapshots__|snapshots)/)?([^/]+)\.snap(?:shot)?$")


def _project(change: ChangeView, affected: list[str], everything: bool) -> str | Failure:
    if not affected and not (everything and _test_files(change, change.commit)):
        return ""
    project, call = _runner(change)
    if isinstance(call, str) and not change.settings.test_command:
        return Failure(Reason.UNSUPPORTED_LANGUAGE, f"JavaScript tested with {call}")
    return project


@functools.lru_cache(maxsize=8)
def _runner(change: ChangeView) -> tuple[str, RunnerCall | str]:
    """The project with most affected files for one runner, and its call or an unknown runner's name."""
    files = _test_files(change, change.commit)
    owners = {path: _owner(change, path) for path in _affected(change) or files}
    kinds = Counter(
        (owner, runners.demanded_runner(change.commit, owner, path, files[path]))
        for path, owner in sorted(owners.items())
    )
    project, imported = max(kinds, key=lambda kind: (kind[1] not in runners.OTHERS, kinds[kind]))
    own = [path for path in owners if owners[path] == project]
    return project, runners.choose(change.commit, project, imported, own)


def _can_run(change: ChangeView, project: str, snapshot: Snapshot, path: str) -> bool:
    _, call = _runner(change)
    runner = call if isinstance(call, str) else call.runner
    demanded = runners.demanded_runner(change.commit, project, path, _test_files(change, snapshot)[path])
    return demanded == runner or (demanded is None and runner != "karma")


def needs_browser(change: ChangeView) -> bool:
    call = _runner(change)[1] if _test_files(change, change.commit) else ""
    return not isinstance(call, str) and call.runner == "karma"


def _command(change: ChangeView, project: str, files: tuple[str, ...]) -> str:
    call = _runner(change)[1] if files else ""
    return "" if isinstance(call, str) else runners.command(change.commit, project, call)


def _edited(change: ChangeView, project: str, selection: list[str]) -> set[tuple[str, str]]:
    return {
        (file, re.sub(r"\\(.)", r"\1", title))
        for path in set(selection) & set(change.test_paths)
        for file in relative([path], project)
        for title in edited_blocks(change, path, TITLE)
    }


@functools.lru_cache(maxsize=8)
def _test_files(change: ChangeView, snapshot: Snapshot) -> dict[str, str]:
    """With their texts."""
    paths = [
        path
        for path in snapshot.files
        if change.is_test(path) and is_code(path) and not NEVER_TESTS.search(path)
    ]
    contents = snapshot.store.read_many([snapshot.files[path].oid for path in paths])
    texts = {path: content.decode(errors="replace") for path, content in zip(paths, contents, strict=True)}
    return {path: text for path, text in texts.items() if _is_named(path) or DECLARES_TESTS.search(text)}


def _is_named(path: str) -> bool:
    return matcher(TEST_NAMES)(path)


@functools.lru_cache(maxsize=8)
def _affected(change: ChangeView) -> list[str]:
    files = _test_files(change, change.commit)
    touched = {SNAPSHOT.sub(r"\1", path) for path in change.test_paths}
    chosen = touched & files.keys()
    shared = {path for path in chosen if not _is_named(path) and EXPORTS.search(files[path])}
    data = set(filter(is_data, touched - chosen))
    helpers = {path for path in data if not is_inert(path)} if chosen else {*data, *filter(is_code, touched)}
    return sorted(chosen | users(change.commit, files, sorted(shared | helpers)))


def _owner(change: ChangeView, path: str) -> str:
    """A manifest may only set the module type of its folder, or be a test's data."""
    for folder in filter(None, ancestors(path)):
        if f"{folder}/package.json" in change.commit.files:
            package = manifest(change.commit, folder)
            is_fixture = change.is_test(f"{folder}/package.json") and "scripts" not in package
            if not is_fixture and ("name" in package or "scripts" in package or dependencies(package)):
                return folder
    return ""


RULES = SelectionRules(
    test_files=_test_files,
    affected=lambda change, files: _affected(change),
    owner=_owner,
    can_run=_can_run,
    command=_command,
    report_format="events",
    edited=_edited,
    keys_of=lambda test: [(test.partition("::")[0], test.rpartition("::")[2])],
    deliberate_skip=re.compile(r"""\b(?:skip:|todo[:(]) *["'`]([^"'`\\$]+)"""),
    project=_project,
)
