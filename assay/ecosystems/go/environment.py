"""The Go of a commit's day, and the few others that are worth a try."""

import re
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
from assay.ecosystems.go import modules
from assay.ecosystems.search import commit_day, first_toolchain, new_lock, version_of

PACKAGE = "go-nocgo"  # it builds with cgo too, given a C compiler
OLDEST = 15  # the first with GOMODCACHE; Go's compatibility promise lets it build older code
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
    oldest = max(OLDEST, modules.oldest_go(change.commit, project))
    minor = max(oldest, calendar("go").newest_on(commit_day(change)))
    cgo = change.commit.within(project).mentions('^import "C"', ".go")
    cause = diagnose((yield option(minor, cgo)))
    if cause.wants_cgo and not cgo:
        cgo = True
        cause = diagnose((yield option(minor, cgo)))
    if cause.wants_minor > minor:
        yield option(cause.wants_minor, cgo)
    elif cause.stage in (FailureStage.UNBUILT, FailureStage.BROKEN):
        # A project that has not yet moved to the day's release, or one that uses the next release's features.
        yield option(minor - 1 if minor > oldest else minor + 1, cgo)


def _option(
    change: ChangeView, provisioner: Provisioner, files: dict[str, str], minor: int, cgo: bool
) -> EnvironmentOption:
    series = [change.settings.toolchain] if change.settings.toolchain else _near(minor)
    specs = ([f"{PACKAGE} {version}.*", *(C_COMPILERS if cgo else ())] for version in series)
    toolchain = first_toolchain(change, provisioner, specs)
    if isinstance(toolchain, Failure):
        return EnvironmentOption(f"Go {series[0]}", toolchain)
    return EnvironmentOption(
        f"Go {version_of(toolchain, PACKAGE)}{' with cgo' if cgo else ''}",
        new_lock("go", change, toolchain, files=files),
        variables={"CGO_ENABLED": "1", "CC": "gcc", "CXX": "g++"} if cgo else {"CGO_ENABLED": "0"},
    )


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
