"""The Rust, the crates and the features of a commit's day, and the few others that are worth a try."""

import re
from dataclasses import dataclass, replace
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
from assay.ecosystems.rust import features, releases, vendoring
from assay.ecosystems.rust.registries import registries
from assay.ecosystems.rust.resolver import has_lock, resolve
from assay.ecosystems.search import (
    commit_day,
    day_after,
    first_toolchain,
    first_untried,
    new_lock,
    quarter_of,
    version_of,
)
from assay.records.lock import Package
from assay.records.sandbox import Root

MOST_OPTIONS = 5
# What a locked crate's build script looks for.
NATIVE = {
    "cc": ("gxx 12.*", "binutils", "make"),
    "pkg-config": ("pkg-config",),
    "cmake": ("cmake 3.*",),
    "openssl-sys": ("openssl 3.*",),
    "prost-build": ("libprotobuf",),
}
WANTS_RELEASE = re.compile(r"requires rustc 1\.(\d+)")
WANTS_NEWER = re.compile(
    r"E0658|feature `[\w-]+` is required|failed to parse (manifest|lock)|-Znext-lockfile"
)
DOES_NOT_COMPILE = re.compile(r"could not compile|failed to run custom build")
LOCK_IS_STALE = re.compile(r"no matching package|failed to select a version")


@dataclass(frozen=True)
class RustChoice:
    minor: int
    day: date | None  # of the crates; None for today's
    features: frozenset[str]
    update_lock: bool = False


class RustCause(NamedTuple):
    stage: FailureStage
    wants_minor: int  # 0 where the log names no release
    wants_newer: bool
    wants_features: bool
    stale_lock: bool
    does_not_compile: bool


def diagnose(problem: EnvironmentProblem) -> RustCause:
    return RustCause(
        problem.stage,
        wants_minor=max(map(int, WANTS_RELEASE.findall(problem.log)), default=0),
        wants_newer=bool(WANTS_NEWER.search(problem.log)),
        wants_features="features" in problem.log,
        stale_lock=bool(LOCK_IS_STALE.search(problem.log)),
        does_not_compile=bool(DOES_NOT_COMPILE.search(problem.log)),
    )


def options(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    settings = change.settings
    day = date.fromisoformat(settings.cutoff) if settings.cutoff else quarter_of(commit_day(change))
    minor = releases.minor_of(settings.toolchain or "") or releases.choices(change, project)[0]
    choice: RustChoice | None = RustChoice(minor, day, frozenset(features.needed(change, project)))
    tried: list[RustChoice] = []
    guesses: list[RustChoice] = []
    while choice and len(tried) < MOST_OPTIONS:
        tried.append(choice)
        cause = diagnose((yield _option(change, project, provisioner, choice)))
        if cause.stage is FailureStage.PASSING:
            return
        # A repair that the log asks for is built upon. Guesses are each made from where the guessing began.
        repairs = _repairs(change, project, choice, cause)
        guesses = [] if repairs else guesses or _guesses(change, project, choice, cause)
        choice = first_untried(repairs or guesses, tried)


def _repairs(change: ChangeView, project: str, choice: RustChoice, cause: RustCause) -> list[RustChoice]:
    locked = has_lock(change.commit, project)
    if cause.stage is FailureStage.UNRESOLVED and not locked and not change.settings.cutoff:
        return [replace(choice, day=day) for day in (day_after(change), None)]
    if locked and cause.stale_lock:
        return [replace(choice, update_lock=True)]
    if change.settings.toolchain:
        return []
    _, newer, newest = releases.choices(change, project)
    if cause.wants_minor > choice.minor:
        return [replace(choice, minor=max(newer, releases.at_least(cause.wants_minor)))]
    if cause.wants_newer and choice.minor < newest:
        return [replace(choice, minor=max(newer, releases.at_least(newest)))]
    return []


def _guesses(change: ChangeView, project: str, choice: RustChoice, cause: RustCause) -> list[RustChoice]:
    every = replace(choice, features=frozenset(features.usable(change, project)))
    if cause.stage is FailureStage.SKIPPING:
        return [every] if cause.wants_features else []
    if cause.stage not in (FailureStage.FAILING, FailureStage.BROKEN):
        return []
    plain = replace(choice, features=frozenset())
    if cause.stage is FailureStage.FAILING and not cause.does_not_compile:
        return [every, plain]
    _, newer, newest = releases.choices(change, project)
    other = newest if cause.stage is FailureStage.BROKEN else max(newer, choice.minor)
    release = choice if change.settings.toolchain else replace(choice, minor=other)
    dated = has_lock(change.commit, project) or change.settings.cutoff or not choice.day
    later = release if dated else replace(release, day=day_after(change))
    return [plain, every, later] if cause.stage is FailureStage.BROKEN else [every, later]


def _option(
    change: ChangeView, project: str, provisioner: Provisioner, choice: RustChoice
) -> EnvironmentOption:
    named, crates = ",".join(sorted(choice.features)), f"crates of {choice.day or 'today'}"
    if has_lock(change.commit, project):
        crates = "its Cargo.lock, mended" if choice.update_lock else "its Cargo.lock"
    details = f", {crates}" + (f", with {named}" if named else "")
    crates_of = partial(resolve, change, project, provisioner, choice.minor, choice.day, choice.update_lock)
    ours = crates_of(change.commit)
    if isinstance(ours, Failure):
        return EnvironmentOption(f"Rust 1.{choice.minor}{details}", ours)
    # The control runs on the parent, and so does a tool that sees no tests.
    parents = crates_of(change.parent)
    others = () if isinstance(parents, Failure) else parents.packages
    toolchain = first_toolchain(change, provisioner, _specs(change, choice.minor, ours.packages))
    if isinstance(toolchain, Failure):
        return EnvironmentOption(f"Rust 1.{choice.minor}{details}", toolchain)
    sources = registries(change.commit, project, change.settings.replace_indexes)
    return EnvironmentOption(
        f"Rust {version_of(toolchain, 'rust')}{details}",
        new_lock("rust", change, toolchain, **vendoring.lock_fields(ours.packages, others, sources)),
        variables={features.VARIABLE: named, **_compiler_variables(change, project)},
        warnings=(ours.warning,) if ours.warning else (),
        undated=bool(ours.warning),
    )


def _compiler_variables(change: ChangeView, project: str) -> dict[str, str]:
    variables = {
        "RUSTC_BOOTSTRAP": "1" if releases.wants_nightly(change.commit, project) else "",
        "RUSTFLAGS": " ".join(f"--cfg {name}" for name in features.opt_ins(change, project)),
    }
    return {name: value for name, value in variables.items() if value}


def _specs(change: ChangeView, minor: int, packages: tuple[Package, ...]) -> list[list[str]]:
    """Libraries from a root of the user's own are linked by that root's compiler."""
    found = {spec for package in packages for spec in NATIVE.get(package.name, ())}
    extras = [["gcc 12.*", *sorted(found)], ["gcc 12.*"]] if change.settings.root == Root() else [[]]
    version = change.settings.toolchain
    near = [f"{version}.*"] if version else [f"1.{minor}.*", f">=1.{minor - 8},<1.{minor + 2}"]
    return [[f"rust {release}", *extra] for release in near for extra in extras]
