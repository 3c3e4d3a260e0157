"""Toolchains and environments as cached, read-only layers. Every build runs in the sandbox."""

import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from assay import toolchains
from assay.cache import Cache
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import (
    DOWNLOADS,
    ENVIRONMENT,
    HELPERS,
    SCRIPTS,
    TOOLCHAIN,
    Failure,
    Step,
    StepResult,
)
from assay.environments.failures import KnownFailures
from assay.errors import InputError, SandboxError
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import CondaPackage, Lock
from assay.records.sandbox import Limits, Root
from assay.records.verdict import Reason
from assay.sandbox import (
    STATE,
    WORK,
    Archive,
    ArchiveFile,
    Finished,
    Job,
    Layer,
    Sandbox,
    pack,
    unpack,
    unpack_into,
)
from assay.sandbox.archives import pack_folder
from assay.sandbox.rlimits import cores
from assay.services.installing import Servers
from assay.services.running import Server

if TYPE_CHECKING:
    from assay.environments.relay import Relay

PERL = "/opt/assay/perl"
BUILD_LIMITS = Limits(seconds=3600, memory_mb=8192, cpus=cores(), processes=4096, disk_mb=8192, output_mb=64)
READING_LIMITS = BUILD_LIMITS.model_copy(update={"seconds": 120})
LARGEST_ENVIRONMENT_MB = 32 * 1024
BUILD_VARIABLES = {
    "UV_CACHE_DIR": f"{DOWNLOADS}/uv",
    **dict.fromkeys(("UV_NO_CONFIG", "UV_NO_PROGRESS", "UV_NO_WRAP", "NO_COLOR"), "1"),
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_CONCURRENT_DOWNLOADS": "8",  # each connection costs the relay two handshakes
}


@dataclass(frozen=True)
class Environment:
    lock: Lock
    key: str  # of this build, which also depends on the root that it was built on
    layers: tuple[Layer, ...]
    # When set, every build starts from this tar file of WARM, and none from what another build left.
    warm: ArchiveFile | None = None
    servers: tuple[Server, ...] = ()  # they run beside the tests, and are no part of a build


class _FailedError(Exception):
    """Carries a failure out of a cache entry's build, so that no entry is made."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def step_job(step: Step, limits: Limits, lock: Lock, layers: tuple[Layer, ...]) -> Job:
    return Job(
        step.script,
        limits,
        path=(SCRIPTS, *(f"{layer.target}/bin" for layer in layers if layer.target != ENVIRONMENT)),
        inputs=(Archive(SCRIPTS, pack(step.files)),) if step.files else (),
        layers=layers,
        root=lock.root,
    )


class Environments:
    """The `Provisioner` that ecosystems lock with, and the builder of what they lock."""

    def __init__(self, cache: Cache, sandbox: Sandbox) -> None:
        self._cache, self._sandbox = cache, sandbox
        self._failures = KnownFailures()
        self._unavailable: dict[str, Failure] = {}
        self._has_perl: dict[Root, bool] = {}
        self.servers = Servers(cache, sandbox)

    @cached_property
    def _relay(self) -> "Relay":
        from assay.environments.relay import Relay  # slow to import, and most commands build nothing

        return Relay(self._cache, self._sandbox)

    def toolchain(self, specs: Sequence[str]) -> tuple[CondaPackage, ...] | Failure:
        key = digest(specs)
        try:
            return self._unavailable.get(key) or toolchains.solve(self._cache, specs)
        except toolchains.UnavailableError as error:
            failure = Failure(Reason.RESOLVE_FAILED, f"no toolchain for {', '.join(specs)}", str(error))
            return self._unavailable.setdefault(key, failure)

    def toolchain_layer(
        self, packages: Sequence[CondaPackage], target: str, finish: Step | None = None
    ) -> Layer:
        def build(folder: Path) -> None:
            toolchains.install(self._cache, packages, folder, target)
            if finish:
                self._finish(folder, finish)

        key = digest(packages, target, finish is not None)[:24]
        return Layer(key, self._cache.entry("toolchains", key, build), target)

    def ask(self, step: Step, lock: Lock, snapshot: Snapshot | None = None, *, online: bool) -> StepResult:
        if online:
            job = self._online_job(step, lock)
        else:
            job = step_job(step, READING_LIMITS, lock, self._toolchain_layers(lock))
        if snapshot:
            job = replace(job, inputs=(*job.inputs, Archive(WORK, snapshot.store.archive(snapshot.tree))))
        output = io.BytesIO()
        finished = self._run(job, step, lock, output, online)
        return StepResult(finished.succeeded, finished.log, unpack(output.getvalue()))

    def remember(self, key: str, work: Callable[[], bytes | Failure]) -> bytes | Failure:
        def build(folder: Path) -> Failure | None:
            answer = work()
            if isinstance(answer, Failure):
                return answer
            (folder / "answer").write_bytes(answer)
            return None

        # Another index may give another answer.
        indexes = [f"{origin}{path}" for origin, path in self._relay.settings.indexes]
        found = self._entry("resolutions", digest(key, indexes)[:24], build)
        return found if isinstance(found, Failure) else (found / "answer").read_bytes()

    def build(self, lock: Lock) -> Environment | Failure:
        if lock.platform != toolchains.host_platform():
            return Failure(
                Reason.BUILD_FAILED, f"it is locked for {lock.platform}, which this machine is not"
            )
        if lock.ecosystem not in ECOSYSTEMS:
            raise InputError(f"This release of Assay has no ecosystem {lock.ecosystem!r}.", "Upgrade Assay.")
        if lock.services:
            return self._with_servers(lock)
        image = self._sandbox.image(lock.root)
        key = f"{lock.key}-{digest(image.id)[:8] if image else 'host'}"
        step = ECOSYSTEMS[lock.ecosystem].build(lock)
        found = self._entry("environments", key, lambda folder: self.build_into(folder, step, lock))
        if isinstance(found, Failure):
            return found
        return Environment(lock, key, (*self._toolchain_layers(lock), Layer(key, found, ENVIRONMENT)))

    def _with_servers(self, lock: Lock) -> Environment | Failure:
        built = self.build(lock.model_copy(update={"services": ()}))
        if isinstance(built, Failure):
            return built
        servers = []
        for service in lock.services:
            if isinstance(server := self.servers.install(service, lock.root), Failure):
                return server
            servers.append(server)
        return replace(built, lock=lock, servers=tuple(servers))

    def build_into(
        self, folder: Path, step: Step, lock: Lock, layers: tuple[Layer, ...] = ()
    ) -> Failure | None:
        """Run an online step, and keep what it left in STATE."""
        collect = f"tar -c -C {STATE} --anchored --exclude=./.job --exclude=./scripts ."  # they name indexes
        job = replace(
            self._online_job(step, lock, layers), collect=collect, collect_mb=LARGEST_ENVIRONMENT_MB
        )
        with tempfile.TemporaryFile(dir=self._cache.scratch) as archive:
            finished = self._run(job, step, lock, archive, online=True)
            if not finished.succeeded:
                cause = ECOSYSTEMS[lock.ecosystem].build_failure(finished.log)
                return Failure(
                    Reason.BUILD_FAILED,
                    f"the build hit its {finished.ceiling} ceiling" if finished.ceiling else cause,
                    finished.log,
                )
            archive.seek(0)
            unpack_into(archive, folder, pool=self._cache.root / "files")
        return None

    def _run(self, job: Job, step: Step, lock: Lock, output: IO[bytes], online: bool) -> Finished:
        finished, source_faltered = (
            self._relay.run(job, step, lock, output) if online else (self._sandbox.run(job, output), False)
        )
        self._failures.note(finished, source_faltered)
        return finished

    def _entry(self, kind: str, key: str, build: Callable[[Path], Failure | None]) -> Path | Failure:
        def attempt(folder: Path) -> None:
            if failure := self._failures.attempt(key, lambda: build(folder)):
                raise _FailedError(failure)

        try:
            return self._cache.entry(kind, key, attempt)
        except _FailedError as error:
            return error.failure

    def _toolchain_layers(self, lock: Lock) -> tuple[Layer, ...]:
        finish = ECOSYSTEMS[lock.ecosystem].finish_toolchain()
        return (self.toolchain_layer(lock.toolchain, TOOLCHAIN, finish),) if lock.toolchain else ()

    def _finish(self, folder: Path, step: Step) -> None:
        job = Job(step.script, BUILD_LIMITS, inputs=(Archive(SCRIPTS, pack(step.files)),), collect_mb=1024)
        if self._sandbox.info.kind == "bwrap":
            job = replace(job, layers=(Layer("unfinished", folder, WORK),))
        else:  # the engine would keep a layer, and this one is about to change
            copy = ArchiveFile.empty(self._cache)
            with copy.path.open("wb") as file:
                pack_folder(folder, file)
            job = replace(job, inputs=(*job.inputs, Archive(WORK, copy)))
        with tempfile.TemporaryFile(dir=self._cache.scratch) as output:
            finished = self._sandbox.run(job, output)
            if not finished.succeeded:
                raise SandboxError(f"A new toolchain does not run in the sandbox: {finished.log[-500:]}")
            output.seek(0)
            unpack_into(output, folder)

    def _online_job(self, step: Step, lock: Lock, layers: tuple[Layer, ...] = ()) -> Job:
        layers += self._toolchain_layers(lock)
        if step.helpers:
            layers += (self.toolchain_layer(toolchains.solve(self._cache, step.helpers), HELPERS),)
        if perl := self.perl(lock.root):
            layers += (perl,)
        return replace(step_job(step, BUILD_LIMITS, lock, layers), on_disk=True, variables=BUILD_VARIABLES)

    def perl(self, root: Root) -> Layer | None:
        """The forwarder runs on it. Nearly every root has its own, which spares a download."""
        if root not in self._has_perl:
            probe = Job("perl -MErrno -MSocket -e 1", READING_LIMITS, root=root)
            self._has_perl[root] = self._sandbox.run(probe, io.BytesIO()).succeeded
        if self._has_perl[root]:
            return None
        return self.toolchain_layer(toolchains.solve(self._cache, ["perl 5.*"]), PERL)
