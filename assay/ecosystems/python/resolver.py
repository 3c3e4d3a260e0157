"""Turning a request into exact versions, with uv, as the index stood on a given day."""

import json
import re
import shlex
import tomllib
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from assay.ecosystems.protocol import SCRIPTS, TOOLCHAIN, Failure, Step, Workshop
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
UNDATED = re.compile(r"missing an upload date|has no publish time")
NAMED = re.compile(
    r"Failed to (?:download and )?build `([\w.-]+)|Because ([\w.-]+) was not found"
    r"|no versions? of ([\w.-]+)|only ([\w.-]+)[<>=]\S+ is available|Failed to download `([\w.-]+)"
    r"|Because (?:all versions of )?([\w.-]+)(?:[<>=]\S+)? (?:has|have)"
    r" (?:a non-PEP 625|no (?:usable )?wheels)"
)


@dataclass(frozen=True)
class Request:
    requirements: tuple[str, ...]
    constraints: tuple[str, ...]
    excluded: tuple[str, ...]
    cutoff: date


@dataclass(frozen=True)
class Resolution:
    packages: tuple[Package, ...] = ()
    from_source: bool = False
    dated: bool = True


def resolve(request: Request, base: Lock, workshop: Workshop) -> Resolution | Failure:
    if not request.requirements:
        return Resolution()
    key = digest("uv", {**asdict(request), "cutoff": cutoff_options(str(request.cutoff))}, base)
    answer = workshop.remember(key, lambda: _compile(request, base, workshop))
    if isinstance(answer, Failure):
        return answer
    found = json.loads(answer)
    return Resolution(
        tuple(Package(**package) for package in found["packages"]), found["from_source"], found["dated"]
    )


def cutoff_options(day: str | None) -> str:
    if day is None:
        return ""
    floors = [f"--exclude-newer-package {name}={floor}" for name, floor in FLOORS.items() if floor > day]
    return " ".join([f"--exclude-newer {shlex.quote(day)}", *floors])


def culprit(log: str) -> str | None:
    """The package that uv blames."""
    found = NAMED.search(" ".join(log.split()))
    return next(filter(None, found.groups())) if found else None


def _compile(request: Request, base: Lock, workshop: Workshop) -> bytes | Failure:
    lists = {"wanted": request.requirements, "constraints": request.constraints, "excluded": request.excluded}
    files = {f"{name}.txt": "\n".join(lines).encode() for name, lines in lists.items()}
    for day in (str(request.cutoff), None):
        script = (
            f"cd {SCRIPTS} && uv pip compile wanted.txt -c constraints.txt --excludes excluded.txt"
            f" --python {TOOLCHAIN}/bin/python {cutoff_options(day)} -o {OUT}/pylock.toml >/dev/null"
        )
        answer = workshop.ask(Step(script, files, helpers=(UV,)), base, online=True)
        if answer.succeeded:
            return _read(answer.files["pylock.toml"], dated=day is not None)
        if not UNDATED.search(" ".join(answer.log.split())):
            break
    name = culprit(answer.log)
    return Failure(
        Reason.RESOLVE_FAILED, f"could not resolve {name}" if name else "requirements conflict", answer.log
    )


def _read(pylock: bytes, dated: bool) -> bytes:
    listed = tomllib.loads(pylock.decode()).get("packages", [])
    packages = [_package(entry).model_dump() for entry in listed]
    from_source = not all(entry.get("wheels") for entry in listed)
    return json.dumps({"packages": packages, "from_source": from_source, "dated": dated}).encode()


def _package(entry: dict[str, Any]) -> Package:
    files = entry.get("wheels") or [entry.get("sdist") or entry.get("archive") or {}]
    hashes = sorted({f"sha256:{found}" for file in files if (found := file.get("hashes", {}).get("sha256"))})
    url = entry.get("archive", {}).get("url")
    if vcs := entry.get("vcs"):
        folder = f"#subdirectory={vcs['subdirectory']}" if vcs.get("subdirectory") else ""
        url = f"{vcs['type']}+{vcs['url']}@{vcs['commit-id']}{folder}"
    url = url and re.sub(r"(?<=://)[^/@]*:[^/@]*@", "", url)
    return Package(name=entry["name"], version=entry.get("version", ""), hashes=tuple(hashes), url=url)
