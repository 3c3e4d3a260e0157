"""Which runner a project's tests are for, and the folder that it starts in."""

import functools
import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from assay.ecosystems.javascript import karma
from assay.ecosystems.javascript.commands import RunnerCall, calls
from assay.ecosystems.javascript.halves import RARER_SETTINGS, SETTINGS
from assay.ecosystems.javascript.packages import dependencies, has_runner, lineage, manifest
from assay.ecosystems.paths import matcher
from assay.history import Snapshot

IMPORTED = {
    **{name: name for name in ("vitest", "mocha", "ava", "tape", "tap")},
    **dict.fromkeys(("blue-tape", "tape-promise/tape"), "tape"),
    "node:test": "node",
    "@jest/globals": "jest",
}
WITHOUT_GLOBALS = ("node", "ava", "tape", "tap")
OTHERS = ("uvu", "bun:test", "@playwright/test", "@hapi/lab", "qunit")
IMPORT = re.compile(rf"""(?:from\s*|require\()["']({"|".join(map(re.escape, (*IMPORTED, *OTHERS)))})["']""")
INCLUDED = re.compile(r"""\b(?:include|testMatch|roots|spec|files|dir)["']?\s*:\s*(\[[^]]*|\S+)""")
QUOTED = re.compile(r"""["'`]([^"'`\s]+)["'`]""")
OUTPUT_FOLDER = re.compile(r'^[^/\n]*"outDir"\s*:\s*"([^"]+)"', re.M)


def imported_runner(source: str) -> str | None:
    """A test of a runner's plugin may import that runner too, so only an import with `test` in it counts."""
    for found in IMPORT.finditer(source):
        statement = re.split(
            r"\b(?:import|const|var|let)\b", source[max(found.start() - 400, 0) : found.start()]
        )
        if re.search(r"\b(t|test|anyTest|ava|tap|tape|it|describe|suite)\b", statement[-1]):
            return IMPORTED.get(found[1], found[1])
    return None


def demanded_runner(snapshot: Snapshot, project: str, path: str, source: str) -> str | None:
    """The only one that can run a test file, where that can be told."""
    if imported := imported_runner(source):
        return imported
    folder, is_for_browser = _browser_tests(snapshot, project)
    return "karma" if is_for_browser(posixpath.relpath(f"/{path}", f"/{folder}")) else None


@functools.lru_cache(maxsize=64)
def _browser_tests(snapshot: Snapshot, project: str) -> tuple[str, Callable[[str], bool]]:
    """A folder, and which paths from there are karma's. Node is quicker, so it keeps those of both."""
    folder = home(snapshot, project)
    package, scripted = snapshot.within(folder), calls(manifest(snapshot, folder))
    others = runners_of(snapshot, folder) - {"karma", *WITHOUT_GLOBALS}
    installed = {name for each in lineage(folder) for name in dependencies(manifest(snapshot, each))}
    if "karma" not in installed or others & {"jest", "vitest"}:
        return folder, lambda path: False
    is_listed = karma.listed(package, scripted)
    is_called = any(call.runner == "karma" for call in scripted)
    is_alone = not others and (is_called or installed.isdisjoint((*SETTINGS, "jasmine")))

    def is_for_browser(path: str) -> bool:
        by_default = "mocha" in others and posixpath.dirname(path) == "test"
        in_node = by_default or any(_fit(call.words, [path]) for call in scripted if call.runner != "karma")
        return (is_alone or is_listed(path)) and not in_node

    return folder, is_for_browser


def home(snapshot: Snapshot, project: str) -> str:
    """The nearest package that sets a runner up; failing that, the nearest one that depends on a runner."""
    folders = [folder for folder in lineage(project) if manifest(snapshot, folder)]
    set_up = (f for f in folders if runners_of(snapshot, f))
    depending = (f for f in folders if has_runner(snapshot, f))
    return next(set_up, next(depending, project))


def runners_of(snapshot: Snapshot, folder: str) -> set[str]:
    """Those that the package's scripts call, or that it has settings for."""
    return {*(call.runner for call in calls(manifest(snapshot, folder))), *_configured(snapshot, folder)}


def choose(snapshot: Snapshot, project: str, imported: str | None, files: Sequence[str]) -> RunnerCall | str:
    """How to run the files, or else the name of a runner that Assay cannot drive."""
    if imported in OTHERS:
        return imported
    folder = home(snapshot, project)
    scripted = calls(manifest(snapshot, folder))
    installed = [name for each in lineage(project) for name in dependencies(manifest(snapshot, each))]
    candidates = [
        *(call.runner for call in scripted),
        *_configured(snapshot, folder),
        *(name for name in (*SETTINGS, "jasmine", "ava", "tape", "tap") if name in installed),
    ]
    # Tests that import no runner use its globals, unless a helper imports it for them.
    in_node = (name for name in candidates if name != "karma")
    runner = imported or min(in_node, key=WITHOUT_GLOBALS.__contains__, default=None)
    if runner == "karma":
        return karma.call(snapshot.within(folder), scripted) or "karma, with settings that were not found"
    if runner is None:
        return next((name for name in OTHERS if name in installed), "an unknown runner")
    paths = [posixpath.relpath(f"/{path}", f"/{folder}") for path in files]
    package = snapshot.within(folder)
    call = _best_call(
        package, [each for each in scripted if each.runner == runner] or [RunnerCall(runner)], paths
    )
    if runner == "mocha" and not _fit(call.words, paths) and _has_default_helpers(package, call):
        return replace(call, options=(*call.options, "test"))
    return call


def command(snapshot: Snapshot, project: str, call: RunnerCall) -> str:
    folder = home(snapshot, project)
    start = ["--from", posixpath.relpath(f"/{folder}", f"/{project}")] if folder != project else []
    if output := _compiled_into(snapshot.within(folder), call):
        start += ["--compiled", output]
    return f'{shlex.join(["assay-js-test", *start, *call.variables, call.program, *call.options])} -- "$@"'


def _compiled_into(package: Snapshot, call: RunnerCall) -> str | None:
    """TypeScript's output folder, where the script runs the tests from there."""
    texts = (package.text(path) for path in package.files if re.fullmatch(r"(\w+/)?tsconfig[^/]*", path))
    outputs = [posixpath.normpath(path) for text in texts for path in OUTPUT_FOLDER.findall(text)]
    named = [posixpath.normpath(word) + "/" for word in call.words]
    return next((folder for folder in outputs if any(word.startswith(f"{folder}/") for word in named)), None)


def _has_default_helpers(package: Snapshot, call: RunnerCall) -> bool:
    """Given no files, mocha loads all of test/, and tests may rely on the set-up files there."""
    settings = [package.text(path) for path in package.files if matcher(SETTINGS["mocha"])(path)]
    settings += [str(manifest(package, "").get("mocha", "")), *call.words]
    names_files = any(re.search(r"""\*|\bspec["']?\s*:""", text) for text in settings)
    return not names_files and any(re.fullmatch(r"test/[^/]+\.[cm]?js", path) for path in package.files)


def _configured(snapshot: Snapshot, folder: str) -> list[str]:
    names = [path for path in snapshot.within(folder).files if "/" not in path]
    package = manifest(snapshot, folder)
    settings = (SETTINGS | RARER_SETTINGS).items()
    return [name for name, files in settings if name in package or any(map(matcher(files), names))]


def _best_call(package: Snapshot, suitable: list[RunnerCall], paths: list[str]) -> RunnerCall:
    """A first call that names no place runs every test. It yields only to one for these tests' folder."""
    places = {call: [*call.words, *_included(package, call)] for call in suitable}
    best, usual = max(suitable, key=lambda call: _fit(places[call], paths)), suitable[0]
    if any("/" in word for word in places[usual]):
        return best
    is_special_run = best.options == usual.options and not set(paths).isdisjoint(best.words)
    return usual if is_special_run or 2 * _fit(places[best], paths) < len(paths) else best


def _included(package: Snapshot, call: RunnerCall) -> list[str]:
    """The places that are listed as holding tests, in a settings file that the call names."""
    named = (posixpath.normpath(word.rpartition("=")[2]) for word in call.options)
    lists = (found for path in named for found in INCLUDED.findall(package.text(path)))
    return [place.removeprefix("<rootDir>/") for found in lists for place in QUOTED.findall(found)]


def _fit(words: Sequence[str], paths: list[str]) -> int:
    """Of `test:unit` and `test:integration`, the one that names the files' folder."""
    starts = [re.split(r"[*{]", word.removeprefix("./"))[0] for word in words]
    return sum(any(path.startswith(start) for start in starts if start) for path in paths)
