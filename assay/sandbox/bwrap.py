"""The bubblewrap back end."""

import contextlib
import io
import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from assay import toolchains
from assay.cache import Cache
from assay.errors import InputError, SandboxError
from assay.records.base import digest
from assay.records.sandbox import Image, Root, SandboxInfo
from assay.sandbox import cgroups, host_root, rlimits, user_namespaces
from assay.sandbox.bwrap_process import launch
from assay.sandbox.protocol import (
    HOST_NAME,
    PROBE,
    USER_ID,
    WORK,
    WRITABLE,
    AbsentError,
    Finished,
    Job,
    Layer,
)
from assay.sandbox.supervisor import MB, Box, supervise

CGROUP_RECORD = "cgroups.json"
ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", str(USER_ID), "--gid", str(USER_ID), "--cap-drop", "ALL"),
    *("--as-pid-1", "--die-with-parent", "--new-session", "--hostname", HOST_NAME),
    *("--setenv", "PATH", "/usr/bin:/bin:/usr/sbin:/sbin", "--chdir", "/"),
)


class Bubblewrap:
    def __init__(self, cache: Cache, use_cgroups: bool = True) -> None:
        if not sys.platform.startswith("linux"):
            raise AbsentError("bubblewrap needs Linux.")
        self._cache = cache
        self._program = shutil.which("bwrap") or _provide(cache)
        self._help = subprocess.run([self._program, "--help"], capture_output=True, text=True).stdout
        self._root = host_root.arguments(cache.scratch)
        self._serial = itertools.count()
        self._cgroup_parents = _usable_cgroups(cache) if use_cgroups else None
        self.info = SandboxInfo(kind="bwrap", ceilings="cgroups" if self._cgroup_parents else "rlimits")
        self.copies_on_write = self._probe()

    def image(self, root: Root, recorded: Image | None = None) -> None:
        if root != Root():
            raise InputError(
                "`image`, `dockerfile` and `system_packages` need Docker, and the sandbox is bubblewrap.",
                "Use `--sandbox docker`, or ask for the programs with `conda_packages`.",
            )

    def run(self, job: Job, output: IO[bytes]) -> Finished:
        self.image(job.root)
        return supervise(partial(self._start, job), job, output, self._cache.cancellation)

    def _probe(self) -> bool:
        """Raise unless a sandbox starts; say whether it can have an overlay, which needs Linux 5.11."""
        with self._cache.temporary() as empty, contextlib.suppress(SandboxError):
            return self.run(Job("true", PROBE, base=Layer("probe", empty, WORK)), io.BytesIO()).succeeded
        try:
            self.run(Job("true", PROBE), io.BytesIO())
        except SandboxError as error:
            raise user_namespaces.explained(error) from None
        return False

    @contextlib.contextmanager
    def _start(self, job: Job, script: str) -> Iterator[Box]:
        serial = next(self._serial)
        with contextlib.ExitStack() as stack:
            ceilings: cgroups.ControlGroup | rlimits.Polled = rlimits.Polled(job.limits)
            if self._cgroup_parents:
                name = f"assay-{self._cache.owner}-{serial}"
                ceilings = stack.enter_context(cgroups.group(self._cgroup_parents, name, job.limits))
            disk = stack.enter_context(self._cache.temporary()) if job.on_disk else None
            arguments = self._arguments(job, disk)
            if job.hosts:
                folder = stack.enter_context(self._cache.temporary())
                arguments += host_root.hosts_arguments(folder, job.hosts)
            box = stack.enter_context(launch([*arguments, "--remount-ro", "/"], script, ceilings))
            try:
                _confine(box.pid, job, serial)
                ceilings.admit(box.pid)
            except ProcessLookupError:
                pass  # it failed while starting, and its own message says why
            yield box

    def _arguments(self, job: Job, disk: Path | None) -> list[str]:
        arguments = [self._program, *ISOLATION, *self._root]
        if "--disable-userns" in self._help:
            arguments.append("--disable-userns")
        size = ["--size", str(job.limits.disk_mb * MB)] if "--size" in self._help else []
        arguments += ["--proc", "/proc", "--dev", "/dev", *size, "--tmpfs", "/dev/shm"]
        for folder in WRITABLE:
            if folder == WORK and job.base:
                arguments += ["--overlay-src", str(job.base.source), "--tmp-overlay", WORK]
            elif disk:
                (backing := disk / Path(folder).name).mkdir()
                arguments += ["--bind", str(backing), folder]
            else:
                arguments += [*size, "--tmpfs", folder]
        for layer in job.layers:
            arguments += ["--ro-bind", str(layer.source), layer.target]
        return arguments


def _confine(pid: int, job: Job, serial: int) -> None:
    """Affinity also makes programs that count cores see the ceiling."""
    os.sched_setaffinity(pid, rlimits.share_of(sorted(os.sched_getaffinity(0)), job.limits.cpus, serial))
    rlimits.lower(pid, resource.RLIMIT_CORE, 0)


def _usable_cgroups(cache: Cache) -> dict[str, Path] | None:
    try:
        under = cgroups.parents()
        (cache.scratch / CGROUP_RECORD).write_text(json.dumps([str(folder) for folder in under.values()]))
        with (
            cgroups.group(under, f"assay-{cache.owner}-probe", PROBE) as group,
            subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle,
        ):
            group.admit(idle.pid)
    except (OSError, KeyError):
        return None
    return under


def clear_cgroups(cache: Cache, owner: str) -> None:
    """A killed command's sandboxes die with it, but their empty groups stay."""
    with contextlib.suppress(OSError, ValueError):
        for parent in json.loads((cache.root / "scratch" / owner / CGROUP_RECORD).read_text()):
            for folder in Path(parent).glob(f"assay-{owner}-*"):
                cgroups.remove(folder)


def _provide(cache: Cache) -> str:
    packages = toolchains.solve(cache, ["bubblewrap >=0.11"])
    folder = cache.entry("toolchains", digest(packages)[:24], partial(toolchains.install, cache, packages))
    return str(folder / "bin" / "bwrap")
