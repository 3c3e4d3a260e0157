"""The Go of a commit's day, and the few others that are worth a try."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple

from assay.ecosystems.base import (
    ChangeView,
    EnvironmentOption,
    EnvironmentOptions,
    EnvironmentProblem,
    Failure,
    FailureStage,
    Provisioner,
)
from assay.ecosystems.calendars import calendar
from assay.ecosystems.go import constraints, gopath, modules, steps
from assay.ecosystems.go.constraints import Build
from assay.ecosystems.go.selection import selected
from assay.ecosystems.search import (
    commit_day,
    first_toolchain,
    new_lock,
    quarter_of,
    resolve_once,
    version_of,
)
from assay.records.base import digest

PACKAGE = "go-nocgo"  # it builds with cgo too, given a C compiler
OLDEST = 15  # the first with GOMODCACHE; Go's compatibility promise lets it build older code
FOR_LATER_PACKAGES = 20  # builds the first releases of golang.org/x, which had none before 2022
TOO_LATE = "Some dependencies had no release by the commit's date, so they are later ones."
C_COMPILERS = ("gcc 12.*", "gxx 12.*", "pkg-config")
REQUIRES = re.compile(r"^\s*require\b", re.M)
WANTS_CGO = re.compile(r"\bcgo\b|CGO_ENABLED|build constraints exclude all Go files")
WANTS_NEWER = re.compile(r"requires (?:go >= |Go |go)1\.(\d+)")


class GoCause(NamedTuple):
    stage: FailureStage
    wants_cgo: bool
    wants_minor: int  # 0 where the log names no release


def diagnose(problem: EnvironmentProblem) -> GoCause:
    demanded = max(map(int, WANTS_NEWER.findall(problem.log)), default=0)
    return GoCause(problem.stage, bool(WANTS_CGO.search(problem.log)), demanded)


def options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    option = partial(_option, change, provisioner, _locked_files(change, project))
    if "go.mod" not in change.commit.within(project).files:
        option = partial(_in_gopath, change, provisioner)
    oldest = max(OLDEST, modules.oldest_go(change.commit, project))
    minor = max(oldest, calendar("go").newest_on(commit_day(change)))
    cgo = change.commit.within(project).mentions('^import "C"', ".go")
    usual = Build(minor, cgo)
    changed = [
        path for path in change.test_paths if path.endswith("_test.go") and path in change.commit.files
    ]
    widest = constraints.widest(usual, change.commit.within(project), _constraints(change, changed), oldest)
    # The usual build comes first, unless it would compile none of the tests.
    if widest == usual or any(
        constraints.holds(each, usual) for each in _constraints(change, selected(change))
    ):
        yield from _repaired(option, usual, oldest)
    if widest != usual:
        yield from _repaired(option, widest, oldest)


def _constraints(change: ChangeView, paths: Iterable[str]) -> list[str]:
    return [constraints.constraint(change.commit.text(path)) for path in paths]


def _repaired(option: Callable[[Build], EnvironmentOption], build: Build, oldest: int) -> EnvironmentOptions:
    cause = diagnose((yield (first := option(build))))
    if cause.wants_cgo and not build.cgo:
        build = build._replace(cgo=True)
        cause = diagnose((yield option(build)))
    if cause.wants_minor > build.minor:
        yield option(build._replace(minor=cause.wants_minor))
    elif first.undated and cause.stage is FailureStage.BROKEN and build.minor < FOR_LATER_PACKAGES:
        yield option(build._replace(minor=FOR_LATER_PACKAGES))
    elif cause.stage in (FailureStage.UNBUILT, FailureStage.BROKEN):
        # A project that has not yet moved to the day's release, or one that uses the next release's features.
        yield option(build._replace(minor=build.minor + (-1 if build.minor > oldest else 1)))


def _option(
    change: ChangeView, provisioner: Provisioner, files: dict[str, str], build: Build
) -> EnvironmentOption:
    series = [change.settings.toolchain] if change.settings.toolchain else _near(build.minor)
    specs = ([f"{PACKAGE} {version}.*", *(C_COMPILERS if build.cgo else ())] for version in series)
    toolchain = first_toolchain(change, provisioner, specs)
    if isinstance(toolchain, Failure):
        return EnvironmentOption(f"Go {series[0]}", toolchain)
    description = f"Go {version_of(toolchain, PACKAGE)}{' with cgo' if build.cgo else ''}"
    variables = {"CGO_ENABLED": "1", "CC": "gcc", "CXX": "g++"} if build.cgo else {"CGO_ENABLED": "0"}
    if build.tags:
        description += f", build tags {' '.join(build.tags)}"
        variables["GOFLAGS"] = f"-tags={','.join(build.tags)}"
    lock = new_lock("go", change, toolchain, files=files)
    return EnvironmentOption(description, lock, variables=variables, repairs=build.cgo + bool(build.tags))


def _in_gopath(change: ChangeView, provisioner: Provisioner, build: Build) -> EnvironmentOption:
    root, option = gopath.import_root(change.commit), _option(change, provisioner, {}, build)
    option = replace(
        option,
        description=f"{option.description}, in GOPATH as {root}",
        variables={**option.variables, gopath.ROOT: root},
    )
    imports = gopath.third_party(change.commit, root) | gopath.third_party(change.parent, root)
    if isinstance(option.lock, Failure) or not imports:
        return option
    cutoff = change.settings.cutoff
    day = date.fromisoformat(cutoff[:10]) if cutoff else quarter_of(commit_day(change))
    step = steps.resolve_gopath(root, day, imports, gopath.pins(change.parent) | gopath.pins(change.commit))
    key = digest("gopath", step.script, step.files)
    found = resolve_once(
        provisioner, key, step, option.lock, output=steps.GOPATH, cause=lambda log: "the module proxy failed"
    )
    if isinstance(found, Failure):
        return replace(option, lock=found)
    undated = b" undated" in found
    lock = option.lock.model_copy(update={"files": {steps.GOPATH: found.decode()}})
    return replace(option, lock=lock, undated=undated, warnings=(TOO_LATE,) * undated)


def _near(minor: int) -> list[str]:
    return [f"1.{minor + step}" for step in (0, 1, -1, 2, -2, -3)]


def _locked_files(change: ChangeView, project: str) -> dict[str, str]:
    """The parent's too, where they differ: the control runs there, and so does a tool that sees no tests."""
    commit, parent = (modules.manifests(side, project) for side in (change.commit, change.parent))
    has_dependencies = any(REQUIRES.search(text) for text in (*commit.values(), *parent.values()))
    if not has_dependencies or "vendor/modules.txt" in change.commit.within(project).files:
        return {}
    sides = {"commit": commit, "parent": parent if parent != commit else {}}
    files = {f"{side}/{path}": text for side, found in sides.items() for path, text in found.items()}
    return {**files, "project": project}
