"""Turning a request into exact versions, with uv, as the index stood on a given day."""

import json
import re
import shlex
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any

from packaging.utils import canonicalize_name

from assay.ecosystems.base import SCRIPTS, TOOLCHAIN, Failure, Provisioner, Step, StepResult
from assay.ecosystems.python import old, uv_settings
from assay.ecosystems.python.old import pip_steps
from assay.ecosystems.python.old.requirements import merged
from assay.ecosystems.python.origins import Dependency, PackageIndex, Provenance, name_of
from assay.ecosystems.python.requirement_files import ARCHIVE
from assay.ecosystems.search import resolve_once, version_of
from assay.errors import InputError, NetworkError
from assay.records.base import digest
from assay.records.lock import Lock, Package
from assay.records.verdict import Reason
from assay.sandbox import OUT

UV = "uv 0.12.*"
# Packages that may be newer than the commit, and the earliest day that each is taken from.
FLOORS = {
    # Before this, installers could not build standard wheels.
    **dict.fromkeys(("setuptools", "wheel", "pip"), "2019-12-01"),
    "poetry-core": "2021-09-01",
    # Its old releases were deleted. Without it, the resolver falls back to a pytest from early 2018.
    "atomicwrites": "2022-07-09",
}
UNDATED_FILE = re.compile(r"(\S+) is missing an upload date")
MOST_DATED_TRIES = 12
# A constraint to a file that is not there. If uv needs the package, it stops and asks no index.
NOWHERE = "{name} @ file:///assay-nowhere/{module}-0-py3-none-any.whl"
NEEDED = re.compile(r"/assay-nowhere/(\w+)-0-")
UNBUILT = re.compile(r"^Does not build: (\S+)$|Failed to (?:download and )?build `([\w.-]+)", re.M)
NAMED = re.compile(
    r"Failed to (?:download and )?build `([\w.-]+)|Because ([\w.-]+) was not found"
    r"|no versions? of ([\w.-]+)|only ([\w.-]+)[<>=]\S+ is available|Failed to download `([\w.-]+)"
    r"|Because (?:all versions of )?([\w.-]+)(?:[<>=]\S+)? (?:has|have)"
    r" (?:a non-PEP 625|no (?:usable )?wheels)|Failed to resolve `([\w.-]+) @"
)


@dataclass(frozen=True)
class UvRequest:
    requirements: tuple[str, ...]
    constraints: tuple[str, ...]
    excluded: tuple[str, ...]
    cutoff: date
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True)
class Resolution:
    packages: tuple[Package, ...] = ()
    from_source: bool = False
    dated: bool = True  # false where the index has no dates at all
    sources: uv_settings.LockedIndexes = field(default_factory=uv_settings.LockedIndexes)
    # The first day of the cutoff's month on which all its files were there. Later ones would lock no more.
    complete_on: date = date.min


def resolve(request: UvRequest, base: Lock, provisioner: Provisioner) -> Resolution | Failure:
    if not request.requirements:
        return Resolution()
    if old.holds_old(base.toolchain):
        answer = _by_old_pip(request, base, provisioner)
    else:
        key = digest("uv", {**asdict(request), "cutoff": cutoff_options(str(request.cutoff))}, base)
        answer = provisioner.remember(key, _Compilation(request, base, provisioner).run)
    if isinstance(answer, Failure):
        return answer
    found = json.loads(answer)
    packages = tuple(Package(**package) for package in found["packages"])
    locked, provenance = {package.name for package in packages}, request.provenance
    sources = uv_settings.LockedIndexes(
        searched=provenance.searched,
        pinned={name: index for name, index in provenance.pinned.items() if name in locked},
        undated=tuple(sorted(locked.intersection(found["undated"]))),
    )
    cutoff = request.cutoff
    uploaded = map(date.fromisoformat, found.get("uploaded", [str(cutoff)]))  # old pip does not say
    complete_on = max([cutoff.replace(day=1), *(day for day in uploaded if day <= cutoff)])
    return Resolution(packages, found["from_source"], found["dated"], sources, complete_on)


def _by_old_pip(request: UvRequest, base: Lock, provisioner: Provisioner) -> bytes | Failure:
    python = ".".join(version_of(base.toolchain, "python").split(".")[:2])
    # It could not keep a name that has a source of its own from being looked up anywhere else.
    if request.provenance != Provenance() or any(Dependency(line).url for line in request.requirements):
        detail = f"on Python {python}, packages can come only from this machine's indexes"
        return Failure(Reason.RESOLVE_FAILED, detail)
    lists = {
        "requirements": merged(request.requirements, python, request.excluded),
        "constraints": merged(request.constraints, python, request.excluded),
        "excluded": request.excluded,
    }
    step = pip_steps.locking(lists, str(request.cutoff), FLOORS)
    key = digest("pip", step.files, base)
    return resolve_once(provisioner, key, step, base, output=pip_steps.LOCKED, cause=_unresolved)


def _unresolved(log: str) -> str:
    return f"could not resolve {name}" if (name := culprit(log)) else "requirements conflict"


def cutoff_options(day: str | None, undated: Collection[str] = ()) -> str:
    if day is None:
        return ""
    own = {name: floor for name, floor in FLOORS.items() if floor > day} | dict.fromkeys(
        sorted(undated), "false"
    )
    options = (f"--exclude-newer-package {shlex.quote(f'{name}={value}')}" for name, value in own.items())
    return " ".join([f"--exclude-newer {shlex.quote(day)}", *options])


def culprit(log: str) -> str | None:
    """The package that uv blames."""
    found = NEEDED.search(log) or NAMED.search(" ".join(log.split()))
    return canonicalize_name(next(filter(None, found.groups()))) if found else None


def unbuilt(log: str) -> frozenset[str]:
    """The packages whose source did not build, usually for want of a C library."""
    return frozenset(canonicalize_name("".join(found)) for found in UNBUILT.findall(log))


class _Compilation:
    """uv tells of a package with no date, or of a pinned one that another needs, only as it comes to it."""

    def __init__(self, request: UvRequest, base: Lock, provisioner: Provisioner) -> None:
        self._request, self._base, self._provisioner = request, base, provisioner
        self._provenance = request.provenance
        self._day: str | None = str(request.cutoff)
        self._undated: set[str] = set()

    def run(self) -> bytes | Failure:
        lines = self._request.requirements
        # uv looks no further than the first index with a package, so what passes here stays confined below.
        for confined in self._provenance.confined:
            own = [line for line in lines if name_of(Dependency(line)) in confined.names]
            if not (answer := self._settle(own, confined.indexes, only=True)).succeeded:
                return self._failure(answer.log, confined.indexes)
        if not (answer := self._settle(lines, self._provenance.searched, only=False)).succeeded:
            return self._failure(answer.log, ())
        listed = _listed(answer)
        found = {
            "packages": [_package(entry).model_dump() for entry in listed],
            "from_source": not all(entry.get("wheels") for entry in listed),
            "uploaded": sorted({day for entry in listed for day in _upload_days(entry)}),
            "dated": self._day is not None,
            "undated": sorted(self._undated) if self._day else [],
        }
        return json.dumps(found).encode()

    def _settle(self, lines: Sequence[str], indexes: Sequence[PackageIndex], only: bool) -> StepResult:
        lines, tries = list(lines), 0
        while True:
            answer = self._ask(lines, indexes, only)
            needed = culprit(answer.log) if NEEDED.search(answer.log) else None
            archives = filter(None, map(ARCHIVE.fullmatch, UNDATED_FILE.findall(answer.log)))
            undated = {canonicalize_name(archive[1]) for archive in archives} - self._undated
            if answer.succeeded:  # it may have gone round one, by taking older releases of what needs it
                undated -= {entry["name"] for entry in _listed(answer)}
            if needed and needed in self._provenance.pinned and needed not in lines:
                lines.append(needed)
            elif undated and self._day:
                self._undated.update(undated)
                # An index that has no dates for pytest has none at all.
                if "pytest" in undated or (tries := tries + 1) == MOST_DATED_TRIES:
                    self._day = None
            else:
                return answer

    def _ask(self, lines: Sequence[str], indexes: Sequence[PackageIndex], only: bool) -> StepResult:
        request, provenance = self._request, self._provenance
        named = {line: name_of(Dependency(line)) for line in lines}
        pinned = {name: index for name, index in provenance.pinned.items() if name in named.values()}
        unwanted = sorted({*provenance.paths, *provenance.pinned} - {*pinned, *request.excluded})
        nowhere = [NOWHERE.format(name=name, module=name.replace("-", "_")) for name in unwanted]
        lists = {
            "wanted": [line for line in lines if named[line] not in pinned],
            "constraints": [*request.constraints, *provenance.urls, *nowhere],
            "excluded": request.excluded,
        }
        script, files = uv_settings.searching(
            f"uv pip compile wanted.txt {'pyproject.toml ' if pinned else ''}-c constraints.txt"
            f" --excludes excluded.txt --python {TOOLCHAIN}/bin/python"
            f" {cutoff_options(self._day, self._undated)} -o {OUT}/pylock.toml >/dev/null",
            "indexes",
            indexes,
            only,
        )
        files |= {f"{name}.txt": "\n".join(listed).encode() for name, listed in lists.items()}
        if pinned:
            files["pyproject.toml"] = uv_settings.pinning((x for x in lines if named[x] in pinned), pinned)
        used = [*indexes, *pinned.values()]
        step = Step(f"cd {SCRIPTS} && {script}", files, helpers=(UV,), indexes=uv_settings.reached(used))
        try:
            return self._provisioner.ask(step, self._base, online=True)
        except (InputError, NetworkError) as error:
            at_fault = next((index for index in used if index.url.split("/")[2] in error.cause), None)
            if at_fault is None:
                raise
            raise type(error)(error.cause, f"{error.remedy}\n{uv_settings.remedy(at_fault)}") from None

    def _failure(self, log: str, indexes: Sequence[PackageIndex]) -> Failure:
        name, provenance = culprit(log), self._provenance
        if name is None:
            detail = "requirements conflict"
        elif name in provenance.paths:
            detail = f"{name} comes from the path {provenance.paths[name]}, which is no project of this tree"
        else:
            own = [provenance.pinned[name]] if name in provenance.pinned else indexes
            detail = " from ".join([f"could not resolve {name}", *(index.url for index in own[-1:])])
        return Failure(Reason.RESOLVE_FAILED, detail, log)


def _listed(answer: StepResult) -> list[dict[str, Any]]:
    return list(tomllib.loads(answer.files["pylock.toml"].decode()).get("packages", []))


def _upload_days(entry: dict[str, Any]) -> set[str]:
    files = [*entry.get("wheels", ()), entry.get("sdist", {})]
    return {str(file["upload-time"].date()) for file in files if "upload-time" in file}


def _package(entry: dict[str, Any]) -> Package:
    files = entry.get("wheels") or [entry.get("sdist") or entry.get("archive") or {}]
    hashes = sorted({f"sha256:{found}" for file in files if (found := file.get("hashes", {}).get("sha256"))})
    url = entry.get("archive", {}).get("url")
    if vcs := entry.get("vcs"):
        folder = f"#subdirectory={vcs['subdirectory']}" if vcs.get("subdirectory") else ""
        url = f"{vcs['type']}+{vcs['url']}@{vcs['commit-id']}{folder}"
    url = url and re.sub(r"(?<=://)[^/@]*:[^/@]*@", "", url)
    return Package(name=entry["name"], version=entry.get("version", ""), hashes=tuple(hashes), url=url)
