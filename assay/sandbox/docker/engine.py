"""The connection to a Docker or Podman engine, and the labels that mark what Assay made there."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docker
import requests
import urllib3
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import DockerException, NotFound
from docker.utils import kwargs_from_env

from assay.cache import Cache
from assay.errors import SandboxError
from assay.sandbox.protocol import USER_ID, AbsentError

MADE_BY_ASSAY = "assay.made"
CACHE_LABEL = "assay.cache"
OWNER_LABEL = "assay.owner"  # only on what must not outlive a command
FAULTS = (DockerException, requests.RequestException, urllib3.exceptions.HTTPError, ConnectionError)
FIRST_ANSWER_SECONDS = 30
LATER_ANSWER_SECONDS = 600
CONNECTIONS = 128
HOW_TO_START = "Start Docker, or Podman's service with `systemctl --user enable --now podman.socket`."


@contextlib.contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise SandboxError(f"The Docker engine failed: {error}", "Check it with `docker info`.") from error


def connect() -> docker.DockerClient:
    """The engine that DOCKER_HOST or the current context names, else the first on a usual socket."""
    if os.environ.get("DOCKER_HOST"):
        try:
            return _reach(dict(kwargs_from_env()), "DOCKER_HOST names")
        except DockerException as error:
            raise SandboxError(f"Docker's variables cannot be used: {error}") from None
    context = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    if context != "default":
        return _reach(_settings_of(context), f"the Docker context {context!r} names")
    faults = []
    for path in filter(os.path.exists, usual_sockets()):
        try:
            return _reach({"base_url": f"unix://{path}"})
        except SandboxError as error:
            faults.append(error)
    faults.sort(key=lambda error: isinstance(error, AbsentError))
    raise faults[0] if faults else AbsentError("No Docker engine answers.", HOW_TO_START)


def usual_sockets() -> list[Path]:
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR", "/run"))
    return [
        Path("/var/run/docker.sock"),
        Path.home() / ".docker/run/docker.sock",
        runtime / "docker.sock",
        runtime / "podman/podman.sock",
    ]


def _settings_of(name: str) -> dict[str, Any]:
    context = None
    with contextlib.suppress(Exception):  # the SDK raises a bare Exception for a damaged one
        context = ContextAPI.get_context(name)
    if context is None or not context.Host:
        raise SandboxError(
            f"The Docker context {name!r} is missing or damaged.", "Choose another with `docker context use`."
        )
    return {"base_url": context.Host, "tls": context.TLSConfig or False}


def _reach(settings: dict[str, Any], named_by: str = "") -> docker.DockerClient:
    address = settings["base_url"]
    place = f"{address}, which {named_by}" if named_by else address
    if address.startswith("ssh://"):
        raise SandboxError(
            f"Assay cannot reach an engine over SSH, at {place}.",
            "Forward it with `ssh -L /tmp/docker.sock:/var/run/docker.sock HOST`, and set DOCKER_HOST.",
        )
    try:
        client = docker.DockerClient(**settings, timeout=FIRST_ANSWER_SECONDS, max_pool_size=CONNECTIONS)
    except FAULTS as error:
        cause = _system_error(error)
        if isinstance(cause, PermissionError):
            raise SandboxError(
                f"You have no right to use the Docker engine at {place}.",
                "Run `sudo usermod -aG docker $USER` and log in again, or use rootless Docker.",
            ) from None
        if isinstance(cause, FileNotFoundError | ConnectionRefusedError):
            raise AbsentError(f"No Docker engine answers at {place}.", HOW_TO_START) from None
        raise SandboxError(f"The Docker engine at {place} cannot be used: {cause}") from None
    client.api.timeout = LATER_ANSWER_SECONDS
    return client


def _system_error(error: BaseException) -> BaseException:
    """The SDK, requests and urllib3 each wrap it."""
    while inner := error.__cause__ or error.__context__:
        error = inner
        if isinstance(error, OSError) and error.errno:
            break
    return error


def labels(cache: Cache) -> dict[str, str]:
    return {MADE_BY_ASSAY: "1", CACHE_LABEL: cache.id, OWNER_LABEL: cache.owner}


def remove_owned(client: docker.DockerClient, owner: str) -> None:
    owned = {"label": f"{OWNER_LABEL}={owner}"}
    for container in client.api.containers(all=True, filters=owned):
        with contextlib.suppress(NotFound):
            client.api.remove_container(container["Id"], v=True, force=True)
    for image in client.api.images(filters=owned):
        with contextlib.suppress(NotFound):
            client.api.remove_image(image["Id"], force=True)


@dataclass(frozen=True)
class Abilities:
    """What sets one engine apart from another: Podman's dialect, and the ceilings that it can enforce."""

    podman: bool
    cores: int
    cpu_quota: bool  # systemd before 252 gives a rootless engine no CPU controller

    @property
    def owned_by_user(self) -> str:
        """The options that give an empty in-memory folder to the sandbox's user."""
        return "U,notmpcopyup" if self.podman else f"uid={USER_ID},gid={USER_ID}"


def abilities(info: dict[str, Any]) -> Abilities:
    """From the engine's `info`. Raises for one that would run jobs and ignore their ceilings."""
    podman = "BuildahVersion" in info
    rootless = any("name=rootless" in option for option in info.get("SecurityOptions") or ())
    if info.get("OSType") != "linux":
        raise SandboxError("The Docker engine does not run Linux containers.", "Switch it to them.")
    # Podman answers with what the kernel has, which a rootless engine may not be allowed to use.
    controllers = info.get("MemoryLimit") and info.get("PidsLimit")
    if not controllers or (rootless and info.get("CgroupVersion") == "1"):
        raise SandboxError(
            "The engine cannot limit a container's memory and processes.",
            "A rootless engine needs cgroup v2 and a systemd user session.",
        )
    return Abilities(podman, info["NCPU"], bool(info.get("CpuCfsQuota")))
