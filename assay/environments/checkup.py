"""Trying each thing that mining needs of this machine."""

import io
import shutil
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial

from assay import toolchains
from assay.cache import Cache
from assay.ecosystems.base import Failure
from assay.ecosystems.python.resolver import UvRequest, resolve
from assay.environments.builder import READING_LIMITS, Environments
from assay.errors import AssayError
from assay.history.git import Git
from assay.records.lock import Lock
from assay.sandbox import Job, Sandbox, open_sandbox
from assay.sandbox.backends import BACKENDS

ROOMY_GB = 10


@dataclass(frozen=True)
class CheckupResult:
    name: str
    ok: bool
    note: str
    essential: bool = True


def checkup(cache: Cache) -> Iterator[CheckupResult]:
    yield _attempt("git", partial(_git, cache))
    free = shutil.disk_usage(cache.root).free / 1e9
    yield CheckupResult("cache", free >= ROOMY_GB, f"{cache.root}, {free:.0f} GB free", essential=False)
    usable = []
    for kind in BACKENDS:
        result = _attempt(kind, partial(_in_sandbox, cache, kind, _describe), essential=False)
        usable += [kind] if result.ok else []
        yield result
    yield CheckupResult(
        "sandbox", bool(usable), f"`--sandbox auto` uses {usable[0]}" if usable else "none can be used"
    )
    if usable:
        yield _attempt("compiler", partial(_in_sandbox, cache, usable[0], _compiler), essential=False)
        yield _attempt("packages", partial(_in_sandbox, cache, usable[0], partial(_packages, cache)))


def _attempt(name: str, probe: Callable[[], str], essential: bool = True) -> CheckupResult:
    try:
        return CheckupResult(name, True, probe(), essential)
    except AssayError as error:
        cause = textwrap.dedent(str(error).removeprefix("No sandbox can be used.\n"))
        return CheckupResult(name, False, cause.removeprefix(f"{name}: "), essential)


def _git(cache: Cache) -> str:
    return Git(cache.scratch).version()


def _in_sandbox(cache: Cache, kind: str, probe: Callable[[Sandbox], str]) -> str:
    with open_sandbox(cache, kind) as sandbox:
        return probe(sandbox)


def _describe(sandbox: Sandbox) -> str:
    finished = sandbox.run(Job("true", READING_LIMITS), io.BytesIO())
    root = (
        f"image {sandbox.info.image[:19]}" if sandbox.info.image else "the host's system folders, not pinned"
    )
    return f"starts in {finished.seconds:.2f} s; ceilings by {sandbox.info.ceilings}; root is {root}"


def _compiler(sandbox: Sandbox) -> str:
    finished = sandbox.run(Job("gcc --version", READING_LIMITS), io.BytesIO())
    if not finished.succeeded:
        raise AssayError("the sandbox has no gcc, so C extensions will not build; install build-essential.")
    return finished.log.splitlines()[0]


def _packages(cache: Cache, sandbox: Sandbox) -> str:
    toolchain = toolchains.solve(cache, ["python 3.12.*"])
    lock = Lock(ecosystem="python", platform=toolchains.host_platform(), toolchain=toolchain)
    # A constraint that no other request has, so that the index is asked and not the cache.
    request = UvRequest(("pytest",), (f"unused-{cache.owner}<1",), (), date(2024, 1, 1))
    found = resolve(request, lock, Environments(cache, sandbox))
    if isinstance(found, Failure):
        raise AssayError(f"the index cannot provide pytest: {found.log[-300:]}")
    return f"a toolchain runs, and the index answers {'with' if found.dated else 'WITHOUT'} upload dates"
