"""The jobs that Assay would give a sandbox, as folders that a container can replay."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, cast

from assay.cache import Cache
from assay.ecosystems.base import TOOLCHAIN
from assay.environments import Environment
from assay.gate.installs import COLLECT_PRODUCTS
from assay.history import ObjectStore
from assay.records.lock import Lock
from assay.records.task import CheckPlan
from assay.sandbox import STATE, Finished, Job, Layer, Sandbox, driver, pack
from assay.workers.context import WorkerContext

Files = dict[str, bytes]


@dataclass
class _Recorder:
    """Stands where a sandbox would, and runs nothing."""

    jobs: list[Job] = field(default_factory=list)
    copies_on_write = False

    def run(self, job: Job, output: IO[bytes]) -> Finished:
        self.jobs.append(job)
        output.write(pack({}))
        return Finished(0, None, collected=True, oversize=False, log="", seconds=0)


def record_check(
    cache: Cache, store: ObjectStore, plan: CheckPlan, lock: Lock, tree: str
) -> tuple[Job | None, Job]:
    """The job that builds the project from `tree`, if it needs one, and the job that runs the tests."""
    recorder = _Recorder()
    # No real environment has this key, so no stored install is found. An untrusted one is not stored.
    environment = Environment(lock, "recorded", toolchain_layers(lock))
    context = WorkerContext(cache, cast(Sandbox, recorder), store)
    context.checker.check(plan, environment, tree, trusted=False)
    *install, test = recorder.jobs
    return next(iter(install), None), test


def toolchain_layers(lock: Lock) -> tuple[Layer, ...]:
    return (placeholder(TOOLCHAIN),) if lock.toolchain else ()


def placeholder(target: str) -> Layer:
    """A layer that the image already holds."""
    return Layer("", Path(), target)


def job_folder(job: Job | None, installs: bool = False) -> Files:
    """Without its tree and products, which only the container knows."""
    if job is None:
        return {}
    command, *inputs = driver.archives(job)
    settings = {"seconds": job.limits.seconds} | ({"collect": COLLECT_PRODUCTS} if installs else {})
    files = {"run.sh": command.files()["command"], "job.json": as_json(settings)}
    for archive in inputs:
        if archive.target.startswith(f"{STATE}/"):
            files |= within(posixpath.join("state", archive.target[len(STATE) + 1 :]), archive.files())
    return files


def within(folder: str, files: Mapping[str, bytes]) -> Files:
    return {f"{folder}/{path}": content for path, content in files.items()}


def as_json(value: object) -> bytes:
    return f"{json.dumps(value, indent=2)}\n".encode()
