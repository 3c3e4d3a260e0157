"""The Docker back end: one container for each job."""

import contextlib
import io
import itertools
import socket
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any

import docker
from docker.types import LogConfig
from docker.utils.socket import SocketError, frames_iter

from assay.cache import Cache
from assay.errors import SandboxError
from assay.records.sandbox import Ceiling, Image, Root, SandboxInfo
from assay.sandbox import driver
from assay.sandbox.backends import USED_DOCKER, prove
from assay.sandbox.cgroups import is_thrashing
from assay.sandbox.docker.engine import (
    CACHE_LABEL,
    FAULTS,
    OWNER_LABEL,
    abilities,
    connect,
    engine_faults,
    labels,
    remove_owned,
)
from assay.sandbox.docker.images import RootImages
from assay.sandbox.docker.layers import EngineLayers
from assay.sandbox.docker.proxies import PROXY_VARIABLES
from assay.sandbox.protocol import HOST_NAME, USER_ID, WORK, WRITABLE, Finished, Job
from assay.sandbox.rlimits import share_of
from assay.sandbox.supervisor import MB, Box, supervise

INSPECT_SECONDS = 2


@contextlib.contextmanager
def open_docker(cache: Cache) -> Iterator["Docker"]:
    with contextlib.closing(connect()) as client:
        (cache.scratch / USED_DOCKER).touch()
        try:
            with engine_faults():
                sandbox = Docker(client, cache)
            yield sandbox
        finally:
            with contextlib.suppress(*FAULTS):
                remove_owned(client, cache.owner)


class Docker:
    copies_on_write = True

    def __init__(self, client: docker.DockerClient, cache: Cache) -> None:
        self._api, self._cache = client.api, cache
        self._engine = abilities(client.info())
        self._images = RootImages(client, cache, self._run_forwarder, self._engine.podman)
        self._layers = EngineLayers(client, cache, self._engine)
        self._serial = itertools.count()
        self._images.get(Root())
        # Containers that could not be removed because the engine was down at the time.
        for container in self._api.containers(all=True, filters={"label": f"{CACHE_LABEL}={cache.id}"}):
            if not cache.is_running(owner := container["Labels"][OWNER_LABEL]):
                remove_owned(client, owner)
        if self._engine.podman or not self._engine.cpu_quota:
            self._probe()

    def _probe(self) -> None:
        """Podman claims a CPU quota that it may not be allowed to set, and only a job finds that out."""
        try:
            prove(self)
        except SandboxError:
            if not self._engine.cpu_quota:
                raise
            self._engine = replace(self._engine, cpu_quota=False)
            prove(self)

    @property
    def info(self) -> SandboxInfo:
        return SandboxInfo(kind="docker", ceilings="cgroups", image=self.image(Root()).id)

    def image(self, root: Root, recorded: Image | None = None) -> Image:
        with engine_faults():
            return self._images.get(root, recorded)

    def run(self, job: Job, output: IO[bytes]) -> Finished:
        with engine_faults():
            start = partial(self._start, job, self._images.get(job.root).id, self._engine.cpu_quota)
            return supervise(start, job, output, self._cache.cancellation)

    def _run_forwarder(self, image: str, job: Job, started: Callable[[str], None]) -> Finished:
        @contextlib.contextmanager
        def start(script: str) -> Iterator[Box]:
            # It may run before `_probe` has found out whether a quota can be set.
            with self._start(job, image, False, script) as box:
                started(box.id)
                yield box

        return supervise(start, job, io.BytesIO(), self._cache.cancellation)

    @contextlib.contextmanager
    def _start(self, job: Job, image: str, cpu_quota: bool, script: str) -> Iterator["_Container"]:
        container = self._api.create_container(
            self._layers.based_on(job.base, image) if job.base else image,
            ["sh", "-c", self._preamble(job) + script],
            environment=dict.fromkeys(PROXY_VARIABLES, ""),  # or Podman would copy in its own
            user=f"{USER_ID}:{USER_ID}",
            hostname=HOST_NAME,
            working_dir="/",
            stdin_open=True,
            labels=labels(self._cache),
            host_config=self._host_config(job, image, cpu_quota),
            use_config_proxy=False,  # the SDK would copy proxy credentials into every container
        )["Id"]
        try:
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            with contextlib.closing(_Container(self._api, container, job, streams)) as box:
                self._api.start(container)
                yield box
        finally:
            with contextlib.suppress(*FAULTS):
                self._api.remove_container(container, v=True, force=True)

    def _preamble(self, job: Job) -> str:
        # Not through the engine: given one limit, Podman forgets the user's defaults for the others.
        lines = f"ulimit -c 0\nunset {' '.join(PROXY_VARIABLES)}\n"
        if not self._engine.cpu_quota:
            cores = share_of(range(self._engine.cores), job.limits.cpus, next(self._serial))
            lines += f"taskset -pc {','.join(map(str, cores))} $$ >/dev/null 2>&1\n"
        return lines

    def _host_config(self, job: Job, image: str, cpu_quota: bool) -> Any:
        limits = job.limits
        options = f"rw,exec,nosuid,nodev,size={limits.disk_mb}m,mode=755,{self._engine.owned_by_user}"
        in_memory = [folder for folder in WRITABLE if not job.on_disk and not (job.base and folder == WORK)]
        if self._engine.podman:
            in_memory.append("/run/secrets")  # where Red Hat's systems would mount the host's subscription
        mounts = [self._layers.volume(layer, image) for layer in job.layers]
        return self._api.create_host_config(
            network_mode="none",
            extra_hosts=dict.fromkeys((HOST_NAME, *job.hosts), "127.0.0.1"),
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            read_only=not (job.on_disk or job.base),
            tmpfs=dict.fromkeys(in_memory, options),
            shm_size=limits.disk_mb * MB,
            mounts=mounts,
            mem_limit=limits.memory_mb * MB,
            memswap_limit=limits.memory_mb * MB,
            nano_cpus=min(limits.cpus, self._engine.cores) * 10**9 if cpu_quota else None,
            pids_limit=limits.processes,
            log_config=LogConfig(type="none"),
        )


class _Container:
    def __init__(self, api: docker.APIClient, container: str, job: Job, streams: dict[str, int]) -> None:
        self._api, self.id, self._job = api, container, job
        self._attached: Any = api.attach_socket(container, params=streams)
        self._socket = self._attached._sock if isinstance(self._attached, io.IOBase) else self._attached  # type: ignore[attr-defined]
        self._socket.settimeout(None)
        self._inspected = time.monotonic()
        self._ended = self._killed = False

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        try:
            yield from frames_iter(self._attached, tty=False)  # type: ignore[no-untyped-call]
        except ConnectionResetError:
            return  # it ended with input unread; `wait` finds out if the engine is gone
        except (SocketError, OSError) as error:
            if not self._killed:
                raise SandboxError(f"The Docker engine dropped a running container: {error}") from error

    def breached(self) -> Ceiling | None:
        if self._ended:
            return Ceiling.MEMORY if self._api.inspect_container(self.id)["State"]["OOMKilled"] else None
        if time.monotonic() - self._inspected < INSPECT_SECONDS:
            return None
        self._inspected = time.monotonic()
        with contextlib.suppress(*FAULTS, LookupError, TypeError):  # it may end at any moment
            usage: Any = self._api.stats(self.id, stream=False, one_shot=True)
            if usage["pids_stats"]["current"] >= self._job.limits.processes:
                return Ceiling.PROCESSES
            if is_thrashing(usage["memory_stats"].get("stats", {}), self._job.limits):
                return Ceiling.MEMORY
            if (
                self._job.base and not self._job.on_disk
            ):  # WORK is in the container's layer, which has no quota
                listed = self._api.containers(size=True, filters={"id": self.id})
                if listed[0]["SizeRw"] > self._job.limits.disk_mb * MB:
                    return Ceiling.DISK
        return None

    def time_up(self) -> None:
        with contextlib.suppress(*FAULTS):  # by name, as the engine's system may number them differently
            self._api.kill(self.id, driver.TIME_UP.name)

    def kill(self) -> None:
        self._killed = True
        with contextlib.suppress(OSError):  # the engine's kill waits for unread output, so hang up first
            self._socket.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(*FAULTS):
            self._api.kill(self.id)

    def wait(self) -> int:
        code = int(self._api.wait(self.id)["StatusCode"])
        self._ended = True
        return code

    def close(self) -> None:
        self._attached.close()
        self._socket.close()
