"""The Rust, the crates and the features of a commit's day, and the few others that are worth a try."""

import re
from dataclasses import dataclass, replace
from datetime import date

from assay.ecosystems.ladders import Rungs, first_toolchain, new_lock, quarter_of, version_of
from assay.ecosystems.protocol import Failure, Rung, Subject, Symptom, Trouble, Workshop
from assay.ecosystems.rust import features, releases, vendoring
from assay.ecosystems.rust.registries import registries
from assay.ecosystems.rust.resolver import Resolved, Resolver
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


def rungs(subject: Subject, project: str, workshop: Workshop) -> Rungs:
    resolver, settings = Resolver(subject, project, workshop), subject.settings
    day = date.fromisoformat(settings.cutoff or subject.date[:10])
    quarter = day if settings.cutoff else quarter_of(day)
    minor = releases.minor_of(settings.toolchain or "") or releases.choices(subject, project)[0]
    base = Choice(minor, quarter, frozenset(features.needed(subject, project)))
    choice: Choice | None = base
    tried: list[Choice] = []
    ideas: list[Choice] = []
    while choice and len(tried) < MOST_RUNGS:
        tried.append(choice)
        symptom = yield _rung(resolver, choice)
        cures = _cures(resolver, choice, symptom)
        # A cure that the log asks for is built upon. Guesses are each made from where the guessing began.
        ideas = cures or ideas or _guesses(resolver, choice, symptom)
        if symptom.trouble is Trouble.PASSING:
            return
        choice = next((idea for idea in ideas if idea not in tried), None)
        ideas = [] if cures else ideas


def _cures(resolver: Resolver, choice: Choice, symptom: Symptom) -> list[Choice]:
    subject = resolver.subject
    has_lock = resolver.has_lock(subject.commit)
    if symptom.trouble is Trouble.UNRESOLVED and not has_lock and not subject.settings.cutoff:
        return [replace(choice, day=day) for day in (_day_after(subject), None)]
    if has_lock and LOCK_IS_STALE.search(symptom.log):
        return [replace(choice, mend=True)]
    if subject.settings.toolchain:
        return []
    _, newer, newest = releases.choices(subject, resolver.project)
    if (demand := max(map(int, WANTS_RELEASE.findall(symptom.log)), default=0)) > choice.minor:
        return [replace(choice, minor=max(newer, releases.at_least(demand)))]
    if WANTS_NEWER.search(symptom.log) and choice.minor < newest:
        return [replace(choice, minor=max(newer, releases.at_least(newest)))]
    return []


def _guesses(resolver: Resolver, choice: Choice, symptom: Symptom) -> list[Choice]:
    subject, project = resolver.subject, resolver.project
    every = replace(choice, features=frozenset(features.usable(subject, project)))
    if symptom.trouble is Trouble.SKIPPING:
        return [every] if "features" in symptom.log else []
    if symptom.trouble not in (Trouble.FAILING, Trouble.BROKEN):
        return []
    plain = replace(choice, features=frozenset())
    if symptom.trouble is Trouble.FAILING and not DOES_NOT_COMPILE.search(symptom.log):
        return [every, plain]
    _, newer, newest = releases.choices(subject, project)
    other = newest if symptom.trouble is Trouble.BROKEN else max(newer, choice.minor)
    release = choice if subject.settings.toolchain else replace(choice, minor=other)
    dated = resolver.has_lock(subject.commit) or subject.settings.cutoff or not choice.day
    later = release if dated else replace(release, day=_day_after(subject))
    return [plain, every, later] if symptom.trouble is Trouble.BROKEN else [every, later]


def _day_after(subject: Subject) -> date:
    return date.fromordinal(date.fromisoformat(subject.date[:10]).toordinal() + 1)


def _rung(resolver: Resolver, choice: Choice) -> Rung:
    subject, named = resolver.subject, ",".join(sorted(choice.features))
    crates = f"crates of {choice.day or 'today'}"
    if resolver.has_lock(subject.commit):
        crates = "its Cargo.lock, mended" if choice.mend else "its Cargo.lock"
    details = f", {crates}" + (f", with {named}" if named else "")
    ours = resolver.resolve(subject.commit, choice.minor, choice.day, choice.mend)
    if isinstance(ours, Failure):
        return Rung(f"Rust 1.{choice.minor}{details}", ours)
    # The control runs on the parent, and so does a tool that sees no tests.
    parents = resolver.resolve(subject.parent, choice.minor, choice.day, choice.mend)
    others = parents.packages if isinstance(parents, Resolved) else ()
    toolchain = first_toolchain(subject, resolver.workshop, _specs(subject, choice.minor, ours.packages))
    if isinstance(toolchain, Failure):
        return Rung(f"Rust 1.{choice.minor}{details}", toolchain)
    sources = registries(subject.commit, resolver.project, subject.settings.replace_indexes)
    return Rung(
        f"Rust {version_of(toolchain, 'rust')}{details}",
        new_lock("rust", subject, toolchain, **vendoring.lock_fields(ours.packages, others, sources)),
        variables={features.VARIABLE: named, **_compiler_variables(subject, resolver.project)},
        warnings=(ours.warning,) if ours.warning else (),
    )


def _compiler_variables(subject: Subject, project: str) -> dict[str, str]:
    variables = {
        "RUSTC_BOOTSTRAP": "1" if releases.wants_nightly(subject.commit, project) else "",
        "RUSTFLAGS": " ".join(f"--cfg {name}" for name in features.opt_ins(subject, project)),
    }
    return {name: value for name, value in variables.items() if value}


def _specs(subject: Subject, minor: int, packages: tuple[Package, ...]) -> list[list[str]]:
    """Libraries from a root of the user's own are linked by that root's compiler."""
    found = {spec for package in packages for spec in NATIVE.get(package.name, ())}
    extras = [["gcc 12.*", *sorted(found)], ["gcc 12.*"]] if subject.settings.root == Root() else [[]]
    version = subject.settings.toolchain
    near = [f"{version}.*"] if version else [f"1.{minor}.*", f">=1.{minor - 8},<1.{minor + 2}"]
    return [[f"rust {release}", *extra] for release in near for extra in extras]
