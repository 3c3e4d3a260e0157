"""Lock and install conda packages, by way of a worker process that has a deadline."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from assay.cache import Cache
from assay.errors import AssayError, DiskFullError, NetworkError
from assay.records.base import digest
from assay.records.lock import CondaPackage

DEADLINE_SECONDS = 1800
WORKER = Path(__file__).with_name("conda_worker.py")
EXIT_UNSOLVABLE = 4


class UnavailableError(AssayError):
    """The channel answered, and has nothing that meets the request."""


def host_platform() -> str:
    """Sandboxes run Linux on the host's processor, also where the host is macOS."""
    return "linux-aarch64" if platform.machine().lower() in ("aarch64", "arm64") else "linux-64"


def solve(cache: Cache, specs: Sequence[str], as_of: date | None = None) -> tuple[CondaPackage, ...]:
    """Exact packages for `specs`. The answer is cached, so that neighbouring commits share it.

    With `as_of` they are the newest of that day, or else the oldest that the channel has.
    """
    dated = {"as_of": as_of.isoformat()} if as_of else {}

    def build(folder: Path) -> None:
        (folder / "packages.json").write_bytes(_work(cache, {"specs": list(specs), **dated}))

    folder = cache.entry("solutions", digest(sorted(specs), host_platform(), *dated.values())[:24], build)
    return tuple(CondaPackage(**fields) for fields in json.loads((folder / "packages.json").read_bytes()))


def install(cache: Cache, packages: Sequence[CondaPackage], folder: Path, prefix: str | None = None) -> None:
    """Fill `folder` with packages that will work once it is mounted at `prefix`. No package script runs."""
    listed = [package.model_dump() for package in packages]
    with cache.locked("conda-packages"):  # the worker removes those that are damaged
        _work(cache, {"packages": listed, "folder": str(folder), "prefix": prefix})


def _work(cache: Cache, request: dict[str, object]) -> bytes:
    channel = os.environ.get("ASSAY_CONDA_CHANNEL") or "conda-forge"
    request |= {"channel": channel, "platform": host_platform(), "cache": str(cache.shared("conda"))}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(
            [sys.executable, "-P", str(WORKER)], stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        ) as worker,
        cache.cancellation.stopping(worker.kill),
    ):
        try:
            answer, complaint = worker.communicate(json.dumps(request).encode(), DEADLINE_SECONDS)
        except subprocess.TimeoutExpired:
            raise NetworkError(f"The toolchain channel took over {DEADLINE_SECONDS} s.") from None
        finally:
            worker.kill()
    if worker.returncode == 0:
        return answer
    cause = re.sub(r"\w+://[^\s)]+", "<channel>", complaint.decode(errors="replace").strip()[-600:])
    if worker.returncode == EXIT_UNSOLVABLE:
        raise UnavailableError(f"conda-forge cannot provide the toolchain: {cause}")
    if DiskFullError.shows_in(cause):
        raise DiskFullError(f"The disk that holds {cache.root} is full.")
    raise NetworkError(
        f"A toolchain could not be fetched: {cause}",
        "Check the network, or point ASSAY_CONDA_CHANNEL at a mirror of conda-forge.",
    )
