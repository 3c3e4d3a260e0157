"""Which of a project's test files a change bears on."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterator

from assay.ecosystems.base import ChangeView, Failure
from assay.ecosystems.cpp import own_builds, scripted_tests
from assay.ecosystems.cpp.cmake import CMakeProject
from assay.ecosystems.cpp.inside.cases import CASE, MACRO, MAIN
from assay.ecosystems.cpp.names import HEADERS, LISTS, SOURCES, TEST_FILES, is_cmake
from assay.ecosystems.cpp.own_builds import OwnBuild
from assay.ecosystems.cpp.steps import REPORT_FORMAT
from assay.ecosystems.cpp.vendored import is_vendored
from assay.ecosystems.file_kinds import is_inert
from assay.ecosystems.paths import TEST_FOLDERS, ancestors, matcher, relative
from assay.ecosystems.selection import SelectionRules, edited_blocks, users
from assay.history import Snapshot
from assay.records.verdict import Reason

NAMED_CASE = re.compile(rf'^[ \t]*{MACRO}\s*\(\s*(?:[\w:<>]+\s*,\s*)?"?((?<=")[^"\n]*|\w+)', re.M)
UNKNOWN_BUILD = Failure(Reason.UNSUPPORTED_LANGUAGE, "C or C++ without CMake, Meson or Make")
OTHER_BUILDS = re.compile(r"(^|/)(BUILD|WORKSPACE|Makefile[^/]*|meson\.build)$|\.(bazel|bzl|gn|vcxproj)$")


def _affected(change: ChangeView, files: Collection[str]) -> list[str]:
    if _project(change) is None:
        return []
    commit, changed = change.commit, _changed(change)
    if own_build(change):
        return scripted_tests.affected(change, changed, _runnable(change, commit))
    chosen = [*_scripts(change), *_having_tests(commit, [path for path in changed if path in files])]
    return chosen or _using(change, changed, _having_tests(commit, files))


def _changed(change: ChangeView) -> list[str]:
    commit = change.commit
    return [path for path in change.test_paths if path in commit.files and not is_vendored(commit, path)]


@functools.lru_cache(maxsize=8)
def _scripts(change: ChangeView) -> list[str]:
    """The changed files that CTest is given by name."""
    cmake, changed = CMakeProject(change.commit.within(_project(change) or "")), _changed(change)
    named = {_base(word) for command in cmake.named("add_test") for word in command.arguments}
    scripts = [path for path in changed if not path.endswith(SOURCES) and _base(path) in named]
    if scripts or not set(changed).isdisjoint(_test_files(change, change.commit)):
        return scripts
    # One file stands for a folder of inputs that a test is given.
    inputs = (path for path in changed if not is_cmake(path) and _base(posixpath.dirname(path)) in named)
    return [path for path in inputs if not path.endswith((*SOURCES, *HEADERS))][:1]


def _all_tests(change: ChangeView, project: str, affected: list[str]) -> list[str]:
    return sorted({*(affected if own_build(change) else _scripts(change)), *_runnable(change, change.commit)})


def _runnable(change: ChangeView, snapshot: Snapshot) -> list[str]:
    sources = _having_tests(snapshot, _test_files(change, snapshot))
    build = own_build(change)
    return [*sources, *scripted_tests.scripts(change, snapshot, build.folder)] if build else sources


def _edited(change: ChangeView, project: str, selection: list[str]) -> Iterator[str]:
    for path in _changed(change):
        if path.endswith(SOURCES):
            yield from edited_blocks(change, path, NAMED_CASE)
        if own_build(change):
            yield from scripted_tests.new_names(change, path)


def registered_sources(tip: Snapshot) -> list[str]:
    """Files such as xmltest.cpp, whose names alone would not do: latest.cpp is no test."""
    cmake = CMakeProject(tip)
    run = {word for command in cmake.named("add_test") for word in command.arguments}
    programs = (command.arguments for command in cmake.named("add_executable"))
    stems = {name for name, *_ in programs if name in run and name.endswith(("test", "tests"))}
    known = matcher((*TEST_FOLDERS, *TEST_FILES))
    sources = (path for path in tip.files if stems and path.endswith(SOURCES))
    return [path for path in sources if _base(path).partition(".")[0] in stems and not known(path)]


@functools.lru_cache(maxsize=8)
def own_build(change: ChangeView) -> OwnBuild | None:
    """The build of the changed tests, where no CMake project holds them."""
    changed, cmake = _changed(change), _cmake_project(change)
    if cmake is not None and (not changed or any(cmake in ancestors(path) for path in changed)):
        return None
    return own_builds.around(change.commit, changed)


def _project(change: ChangeView) -> str | None:
    return build.folder if (build := own_build(change)) else _cmake_project(change)


@functools.lru_cache(maxsize=8)
def _cmake_project(change: ChangeView) -> str | None:
    """The outermost that takes in the first file's folder; one that stands apart is its own."""
    commit, changed = change.commit, _changed(change)
    for path in [path for path in changed if path.endswith(SOURCES)] or [*changed, *change.source_paths]:
        folders = [folder for folder in ancestors(path) if posixpath.join(folder, LISTS) in commit.files]
        if folders and not path.endswith(SOURCES):
            return folders[-1]
        for folder in reversed(folders):
            cmake = CMakeProject(commit.within(folder))
            is_unclear = any("$" in command.arguments[0] for command in cmake.named("add_subdirectory"))
            if is_unclear or relative([posixpath.join(folders[0], LISTS)], folder)[0] in cmake.files:
                return folder if cmake.named("project") else folders[-1]
    return None


def _test_files(change: ChangeView, snapshot: Snapshot) -> list[str]:
    project = _project(change)
    inside = (path for path in snapshot.files if path.startswith(f"{project}/" if project else ""))
    return [
        path
        for path in inside
        if path.endswith(SOURCES) and change.is_test(path) and not is_vendored(snapshot, path)
    ]


def _having_tests(snapshot: Snapshot, files: Collection[str]) -> list[str]:
    """Those that declare cases, and programs of their own; where there is neither, macros may hide them."""
    texts = {path: snapshot.text(path) for path in files}
    programs = [path for path, text in texts.items() if MAIN.search(text) and not _only_starts(text)]
    return [path for path, text in texts.items() if CASE.search(text) or path in programs] or list(files)


def _only_starts(source: str) -> bool:
    return bool(re.search(r"RUN_ALL_TESTS|Catch::Session|doctest::Context|_CONFIG_(MAIN|IMPLEMENT)", source))


def _using(change: ChangeView, changed: list[str], files: list[str]) -> list[str]:
    """The tests that use a changed header or data file, or that a changed CMake file newly names."""
    helpers = [
        path for path in changed if not (is_cmake(path) or OTHER_BUILDS.search(path) or is_inert(path))
    ]
    new_words = {
        word
        for path in filter(is_cmake, changed)
        for word in _words(change.commit.text(path)) - _words(change.parent.text(path))
    }
    named = [path for path in files if _base(path).partition(".")[0] in new_words]
    headers = [path for path in helpers if path.endswith(HEADERS)]
    # With no test program, the helpers can only be scripts or inputs that CTest is given.
    return [*named, *users(change.commit, files, headers or helpers)] if files else helpers


def _base(word: str) -> str:
    return posixpath.basename(word)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", text))


def _spellings(test: str) -> tuple[str, ...]:
    """How its source may name it: frameworks add suites, parameters and types."""
    bare = test.split("::", 2)[-1].removeprefix("Scenario: ").strip()
    return bare, bare.rpartition(" - ")[0], bare.partition("<")[0], bare.rpartition(".")[2].partition("/")[0]


RULES = SelectionRules(
    test_files=_test_files,
    affected=_affected,
    owner=lambda change, path: _project(change),
    command=lambda change, project, files: (
        'assay-make-test "$@"' if own_build(change) else 'assay-ctest "$@"'
    ),
    report_format=REPORT_FORMAT,
    edited=_edited,
    keys_of=_spellings,
    deliberate_skip=re.compile(rf'^{MACRO}.*\s*\{{\s*(?:GTEST_SKIP\(\) *<<|SKIP\() *"([^"\\]+)', re.M),
    project=lambda change, affected, everything: (
        UNKNOWN_BUILD if _project(change) is None else _project(change)
    ),
    all_tests=_all_tests,
    parent_tests=lambda change, project: _runnable(change, change.parent),
)
