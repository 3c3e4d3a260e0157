"""Which runner a project's tests are for, and the folder that it starts in."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from assay.ecosystems.javascript.commands import RunnerCall, calls
from assay.ecosystems.javascript.halves import SETTINGS
from assay.ecosystems.javascript.packages import dependencies, has_runner, lineage, manifest
from assay.ecosystems.paths import matcher
from assay.history import Snapshot

IMPORTED = {"node:test": "node", "vitest": "vitest", "@jest/globals": "jest", "mocha": "mocha"}
OTHERS = (
    "ava",
    "tape",
    "tap",
    "uvu",
    "bun:test",
    "@playwright/test",
    "@hapi/lab",
    "qunit",
    "jasmine",
    "karma",
)
IMPORT = re.compile(rf"""(?:from\s*|require\()["']({"|".join(map(re.escape, (*IMPORTED, *OTHERS)))})["']""")
OUTPUT_FOLDER = re.compile(r'^[^/\n]*"outDir"\s*:\s*"([^"]+)"', re.M)


def imported_runner(source: str) -> str | None:
    """A test of a runner's plugin may import that runner too, so only an import with `test` in it counts."""
    for found in IMPORT.finditer(source):
        statement = re.split(
            r"\b(?:import|const|var|let)\b", source[max(found.start() - 400, 0) : found.start()]
        )
        if re.search(r"\b(test|tap|tape|it|describe|suite)\b", statement[-1]):
            return IMPORTED.get(found[1], found[1])
    return None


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
    # Tests that import no runner use its globals, and node's has none.
    candidates = [
        *(call.runner for call in scripted if call.runner != "node"),
        *_configured(snapshot, folder),
        *(name for name in SETTINGS if name in installed),
        *(call.runner for call in scripted),
    ]
    runner = imported or next(iter(candidates), None)
    if runner is None:
        return next((name for name in OTHERS if name in installed), "an unknown runner")
    paths = [posixpath.relpath(f"/{path}", f"/{folder}") for path in files]
    suitable = (call for call in scripted if call.runner == runner)
    call = max(suitable, key=lambda call: _fit(call, paths), default=RunnerCall(runner))
    if runner == "mocha" and not _fit(call, paths) and _has_default_helpers(snapshot.within(folder), call):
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
    return [name for name, files in SETTINGS.items() if name in package or any(map(matcher(files), names))]


def _fit(call: RunnerCall, paths: list[str]) -> int:
    """Of `test:unit` and `test:integration`, the one that names the files' folder."""
    starts = [re.split(r"[*{]", word.removeprefix("./"))[0] for word in call.words]
    return sum(any(path.startswith(start) for start in starts if start) for path in paths)
