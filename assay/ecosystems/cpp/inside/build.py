"""Builds what the selected files need, and writes down how to run it."""

import itertools
import json
import os
from pathlib import Path
from typing import Any

from . import cache
from .cases import CASE, is_dispensable, stands_alone
from .ctest import Registered, registered
from .ninja import Ninja, errors
from .targets import ConfigureError, Target, configure, programs_of, read

NO_PRODUCTS = (".o", ".o.d", ".a", ".gch", ".ninja_deps", ".ninja_log")
Stamps = dict[str, tuple[int, int]]


def main(work: str, products: str, jobs: str, *selection: str) -> None:
    before, build = stamps(work), new_build_folder()
    with cache.used_for(before):
        try:
            plan = _build(build, jobs, [os.path.abspath(path) for path in selection])
        except ConfigureError as error:
            plan = {"errors": {"": str(error)[:8000]}, "programs": [], "scripts": []}
    Path(os.environ["ASSAY_BUILT"]).write_text(json.dumps({"build": str(build), **plan}))
    list_products(work, before, products, NO_PRODUCTS)


def new_build_folder() -> Path:
    names = ("build" + "_" * count for count in itertools.count())
    return Path(next(name for name in names if not os.path.lexists(name))).absolute()


def list_products(work: str, before: Stamps, products: str, left_out: tuple[str, ...] = ()) -> None:
    written = (path for path, stamp in stamps(work).items() if before.get(path) != stamp)
    made = sorted(path for path in written if not path.endswith(left_out))
    with open(products, "ab") as listing:
        for path in (*made, os.environ["ASSAY_BUILT"]):
            # A folder stands for all that is in it, so only empty ones are listed.
            if os.path.islink(path) or not (os.path.isdir(path) and os.listdir(path)):
                listing.write(os.fsencode(path.lstrip("/")) + b"\0")


def stamps(work: str) -> Stamps:
    """Every path, with a stamp that any writing changes."""
    paths = (os.path.join(top, name) for top, folders, files in os.walk(work) for name in (*folders, *files))
    return {path: ((status := os.lstat(path)).st_ino, status.st_ctime_ns) for path in paths}


def _build(build: Path, jobs: str, selection: list[str]) -> dict[str, Any]:
    targets, ninja = configure(build), Ninja(build, jobs)
    for target in targets:
        if target.is_program:  # a tool may have left one, where a project builds into its source folders
            Path(target.artifact).unlink(missing_ok=True)
    selected: dict[Target, list[str]] = {}
    for source in selection:
        for program in programs_of(source, targets):
            selected.setdefault(program, []).append(source)
    scripts = [path for path in selection if not any(path in target.sources for target in targets)]
    others = {program: _unselected(program, sources, targets) for program, sources in selected.items()}
    needed = {source for program in selected for source in _sources(program, targets) - others[program]}
    ninja.hide(s for s in set[str]().union(*others.values()) - needed if is_dispensable(read(s)))
    ninja.make_programs(selected)
    ninja.restore_all()
    tests = [test for found in registered(str(build)).values() for test in found]
    ninja.make(_tools(targets, selected, scripts, tests))
    unloadable, programs = {}, []
    for program, sources in selected.items():
        built = os.path.exists(program.artifact)
        for source in sources:
            if source in ninja.uncompiled or not built:
                message = ninja.uncompiled.get(source) or errors(ninja.log)
                unloadable[f"{os.path.relpath(source)}::{program.name}"] = message
        if built:
            place = {"name": program.name, "path": program.artifact, "folder": program.folder}
            compiled = [source for source in sources if source not in ninja.uncompiled]
            programs.append({**place, "selected": compiled, "unselected": sorted(others[program])})
    failure = errors(ninja.log) if "FAILED: " in ninja.log else ""
    return {"errors": unloadable, "programs": programs, "scripts": scripts, "failure": failure}


def _sources(program: Target, targets: list[Target]) -> frozenset[str]:
    return program.sources.union(*(t.sources for t in targets if t.name in program.needs))


def _unselected(program: Target, sources: list[str], targets: list[Target]) -> set[str]:
    """The files whose cases are not wanted: none, if a selected file serves other files' cases."""
    if not all(stands_alone(read(source)) for source in sources):
        return set()
    return set(_sources(program, targets).difference(sources))


def _tools(
    targets: list[Target],
    selected: dict[Target, list[str]],
    scripts: list[str],
    tests: list[Registered],
) -> list[Target]:
    """The other targets that the tests may run. Which ones a script or a fixture runs cannot be told."""
    own = [test for test in tests if any(program.artifact in test.mentioned for program in selected)]
    others = [target for target in targets if target.artifact and target not in selected]
    has_scripts = any(not CASE.search(read(script)) for script in scripts)
    if has_scripts or any("FIXTURES_REQUIRED" in test.properties for test in own):
        programs = (target for target in others if target.is_program)
        return [each for each in programs if not any(CASE.search(read(s)) for s in each.sources)]
    return [target for target in others if any(target.artifact in test.mentioned for test in own)]
