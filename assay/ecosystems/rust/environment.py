"""The Rust, the crates and the features of a commit's day, and the few others that are worth a try."""

import re
from dataclasses import dataclass, replace
from datetime import date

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
from assay.ecosystems.rust.resolver import Resolved, Resolver
from assay.ecosystems.search import first_toolchain, new_lock, quarter_of, version_of
from assay.records.lock import Package
from assay.records.sandbox import Root

MOST_RUNGS = 5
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
class Choice:
    minor: int
    day: date | None
    features: frozenset[str]
    mend: bool = False


def rungs(change: ChangeView, project: str, provisioner: Provisioner) -> EnvironmentOptions:
    resolver, settings = Resolver(change, project, provisioner), change.settings
    day = date.fromisoformat(settings.cutoff or change.date[:10])
    quarter = day if settings.cutoff else quarter_of(day)
    minor = releases.minor_of(settings.toolchain or "") or releases.choices(change, project)[0]
    base = Choice(minor, quarter, frozenset(features.needed(change, project)))
    choice: Choice | None = base
    tried: list[Choice] = []
    ideas: list[Choice] = []
    while choice and len(tried) < MOST_RUNGS:
        tried.append(choice)
        problem = yield _rung(resolver, choice)
        cures = _cures(resolver, choice, problem)
        # A cure that the log asks for is built upon. Guesses are each made from where the guessing began.
        ideas = cures or ideas or _guesses(resolver, choice, problem)
        if problem.stage is FailureStage.PASSING:
            return
        choice = next((idea for idea in ideas if idea not in tried), None)
        ideas = [] if cures else ideas


def _cures(resolver: Resolver, choice: Choice, problem: EnvironmentProblem) -> list[Choice]:
    change = resolver.change
    has_lock = resolver.has_lock(change.commit)
    if problem.stage is FailureStage.UNRESOLVED and not has_lock and not change.settings.cutoff:
        return [replace(choice, day=day) for day in (_day_after(change), None)]
    if has_lock and LOCK_IS_STALE.search(problem.log):
        return [replace(choice, mend=True)]
    if change.settings.toolchain:
        return []
    _, newer, newest = releases.choices(change, resolver.project)
    if (demand := max(map(int, WANTS_RELEASE.findall(problem.log)), default=0)) > choice.minor:
        return [replace(choice, minor=max(newer, releases.at_least(demand)))]
    if WANTS_NEWER.search(problem.log) and choice.minor < newest:
        return [replace(choice, minor=max(newer, releases.at_least(newest)))]
    return []


def _guesses(resolver: Resolver, choice: Choice, problem: EnvironmentProblem) -> list[Choice]:
    change, project = resolver.change, resolver.project
    every = replace(choice, features=frozenset(features.usable(change, project)))
    if problem.stage is FailureStage.SKIPPING:
        return [every] if "features" in problem.log else []
    if problem.stage not in (FailureStage.FAILING, FailureStage.BROKEN):
        return []
    plain = replace(choice, features=frozenset())
    if problem.stage is FailureStage.FAILING and not DOES_NOT_COMPILE.search(problem.log):
        return [every, plain]
    _, newer, newest = releases.choices(change, project)
    other = newest if problem.stage is FailureStage.BROKEN else max(newer, choice.minor)
    release = choice if change.settings.toolchain else replace(choice, minor=other)
    dated = resolver.has_lock(change.commit) or change.settings.cutoff or not choice.day
    later = release if dated else replace(release, day=_day_after(change))
    return [plain, every, later] if problem.stage is FailureStage.BROKEN else [every, later]


def _day_after(change: ChangeView) -> date:
    return date.fromordinal(date.fromisoformat(change.date[:10]).toordinal() + 1)


def _rung(resolver: Resolver, choice: Choice) -> EnvironmentOption:
    change, named = resolver.change, ",".join(sorted(choice.features))
    crates = f"crates of {choice.day or 'today'}"
    if resolver.has_lock(change.commit):
        crates = "its Cargo.lock, mended" if choice.mend else "its Cargo.lock"
    details = f", {crates}" + (f", with {named}" if named else "")
    ours = resolver.resolve(change.commit, choice.minor, choice.day, choice.mend)
    if isinstance(ours, Failure):
        return EnvironmentOption(f"Rust 1.{choice.minor}{details}", ours)
    # The control runs on the parent, and so does a tool that sees no tests.
    parents = resolver.resolve(change.parent, choice.minor, choice.day, choice.mend)
    others = parents.packages if isinstance(parents, Resolved) else ()
    toolchain = first_toolchain(change, resolver.provisioner, _specs(change, choice.minor, ours.packages))
    if isinstance(toolchain, Failure):
        return EnvironmentOption(f"Rust 1.{choice.minor}{details}", toolchain)
    sources = registries(change.commit, resolver.project, change.settings.replace_indexes)
    return EnvironmentOption(
        f"Rust {version_of(toolchain, 'rust')}{details}",
        new_lock("rust", change, toolchain, **vendoring.lock_fields(ours.packages, others, sources)),
        variables={features.VARIABLE: named, **_compiler_variables(change, resolver.project)},
        warnings=(ours.warning,) if ours.warning else (),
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
