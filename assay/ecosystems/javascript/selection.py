"""Choosing the test files to run for a change."""

import re
from collections import Counter
from collections.abc import Callable

from assay.ecosystems.base import ChangeView, Failure, SelectedTests
from assay.ecosystems.file_kinds import is_data, is_inert
from assay.ecosystems.javascript import runners
from assay.ecosystems.javascript.layout import TEST_NAMES, is_code
from assay.ecosystems.javascript.packages import dependencies, manifest
from assay.ecosystems.paths import ancestors, matcher, relative
from assay.ecosystems.sources import control_files, edited_blocks, users
from assay.history import Snapshot
from assay.records.verdict import Reason

DECLARES_TESTS = re.compile(r"(?<![\w.$])(describe|it|test|suite|specify)(\.\w+)*\s*[(`]")
TITLE = re.compile(r"""(?<![\w.$])(?:it|test|specify|describe)(?:\.\w+)*\(\s*(?:["'`](.*?)["'`]\s*,)?""")
EXPORTS = re.compile(r"^(module\.exports|exports\.\w+|export) ", re.M)
NEVER_TESTS = re.compile(r"(^|/)(_*fixtures?_*|__mocks__|__snapshots__|testdata)/|\.d\.[cm]?ts$")
SNAPSHOT = re.compile(r"(?:__snapshots__/)?([^/]+)\.snap(?:shot)?$")


def tests(change: ChangeView, everything: bool) -> SelectedTests | Failure:
    commit = change.commit
    files = _test_files(commit, change.is_test)
    chosen = _affected(change, files)
    if not chosen and not (everything and files):
        return SelectedTests("", (), (), "", "events", lambda test: False)
    owners = {path: _owner(commit, path, change.is_test) for path in chosen or files}
    kinds = Counter((owners[path], runners.imported_runner(files[path])) for path in sorted(owners))
    project, imported = max(kinds, key=lambda kind: (kind[1] not in runners.OTHERS, kinds[kind]))
    call = runners.choose(commit, project, imported, [path for path in owners if owners[path] == project])
    if isinstance(call, str) and not change.settings.test_command:
        return Failure(Reason.UNSUPPORTED_LANGUAGE, f"JavaScript tested with {call}")
    runner = call if isinstance(call, str) else call.runner

    def own(texts: dict[str, str]) -> list[str]:
        suited = (path for path, text in texts.items() if runners.imported_runner(text) in (None, runner))
        return [path for path in suited if _owner(commit, path, change.is_test) == project]

    selection = own(files if everything else {path: files[path] for path in chosen})
    control = control_files(change, selection, lambda: own(_test_files(change.parent, change.is_test)))
    edited = {
        (file, re.sub(r"\\(.)", r"\1", title))
        for path in set(selection) & set(change.test_paths)
        for file in relative([path], project)
        for title in edited_blocks(change, path, TITLE)
    }
    return SelectedTests(
        project,
        relative(selection, project),
        relative(control, project),
        "" if isinstance(call, str) else runners.command(commit, project, call),
        "events",
        lambda test: (test.partition("::")[0], test.rpartition("::")[2]) in edited,
    )


def _test_files(snapshot: Snapshot, is_test: Callable[[str], bool]) -> dict[str, str]:
    """With their texts."""
    paths = [
        path for path in snapshot.files if is_test(path) and is_code(path) and not NEVER_TESTS.search(path)
    ]
    contents = snapshot.store.read_many([snapshot.files[path].oid for path in paths])
    texts = {path: content.decode(errors="replace") for path, content in zip(paths, contents, strict=True)}
    return {path: text for path, text in texts.items() if _is_named(path) or DECLARES_TESTS.search(text)}


def _is_named(path: str) -> bool:
    return matcher(TEST_NAMES)(path)


def _affected(change: ChangeView, files: dict[str, str]) -> list[str]:
    touched = {SNAPSHOT.sub(r"\1", path) for path in change.test_paths}
    chosen = touched & files.keys()
    shared = {path for path in chosen if not _is_named(path) and EXPORTS.search(files[path])}
    data = set(filter(is_data, touched - chosen))
    helpers = {path for path in data if not is_inert(path)} if chosen else {*data, *filter(is_code, touched)}
    return sorted(chosen | users(change.commit, files, sorted(shared | helpers)))


def _owner(snapshot: Snapshot, path: str, is_test: Callable[[str], bool]) -> str:
    """A manifest may only set the module type of its folder, or be a test's data."""
    for folder in filter(None, ancestors(path)):
        if f"{folder}/package.json" in snapshot.files:
            package = manifest(snapshot, folder)
            is_fixture = is_test(f"{folder}/package.json") and "scripts" not in package
            if not is_fixture and ("name" in package or "scripts" in package or dependencies(package)):
                return folder
    return ""
